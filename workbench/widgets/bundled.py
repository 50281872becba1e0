"""A widget whose front end is one of the bundles in `views/static`."""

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
    bundle: ClassVar[str]
    edition = Unicode().tag(sync=True)

    def __init__(self, **traits: Any) -> None:
        super().__init__(edition=_edition(self.bundle), **traits)
        self.on_msg(self._answer)

    def on_bundle(self, _: object) -> str:
        return _source(self.bundle)

    def answered(self) -> None:
        """Work that a request leaves, and that the browser need not wait for."""

    def _answer(self, _: object, request: dict[str, Any], __: object) -> None:
        reply: Any = {"problem": "Something went wrong in the kernel. View ▸ Show Log Console has the details."}
        try:
            reply = getattr(self, f"on_{request['action']}")(request["payload"])
        except WorkbenchError as error:
            reply = {"problem": str(error)}
        finally:
            self.send({"id": request["id"], "reply": reply})
        self.answered()
