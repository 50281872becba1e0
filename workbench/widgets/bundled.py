"""A widget whose front end is one of the bundles in `views/static`."""

import json
from functools import cache
from importlib.resources import files
from typing import Any, ClassVar

from anywidget import AnyWidget
from traitlets import Unicode

from workbench.cases.values import digest
from workbench.errors import WorkbenchError


@cache
def _source(bundle: str) -> str:
    return (files("workbench.views") / "static" / f"{bundle}.js").read_text(encoding="utf-8")


@cache
def _edition(bundle: str) -> str:
    return f"{bundle}-{digest(_source(bundle))}"


class Bundled(AnyWidget):
    """In the browser, `await ask("name", payload)` calls `on_name(payload)` here and gives what it returns.

    A WorkbenchError comes back as `{"problem": message}`. Only a small loader travels with each widget: a page asks
    for each bundle once.
    """

    _esm = _source("loader")
    bundle: ClassVar[str] = "panels"
    drawn_by: ClassVar[str]
    """The function that the bundle exports for this widget."""
    edition = Unicode().tag(sync=True)
    export = Unicode().tag(sync=True)
    home = Unicode().tag(sync=True)
    """Names what is being edited. Unsaved text passes from a widget that is gone to the next with the same home."""

    def __init__(self, **traits: Any) -> None:
        super().__init__(edition=_edition(self.bundle), export=self.drawn_by, **traits)
        self._parts: dict[str, bytearray] = {}
        self.on_msg(self._answer)
        if self.comm is not None:
            # With comms over subshells, ipykernel would answer on any thread, and a request could overtake an earlier
            # one, or a cell could overtake an edit. None is the shell that runs cells.
            self.comm._reply_subshell_for = lambda data, default: None

    def on_bundle(self, _: object) -> str:
        return _source(self.bundle)

    def _answer(self, _: object, request: dict[str, Any], buffers: list[memoryview]) -> None:
        if buffers:  # A large payload comes in parts before its request, since Jupyter drops a message of over 10 MB.
            self._parts.setdefault(request["id"], bytearray()).extend(buffers[0])
            return
        reply: Any = {"problem": "Something went wrong in the kernel. View ▸ Show Log Console has the details."}
        try:
            payload = request["payload"] if "payload" in request else json.loads(self._parts.pop(request["id"]))
            reply = getattr(self, f"on_{request['action']}")(payload)
        except WorkbenchError as error:
            reply = {"problem": str(error)}
        finally:
            self.send({"id": request["id"], "reply": reply})
