"""A small form. A button sends the fields as they stand with the press, so it can never overtake what was typed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import msgspec
from traitlets import Dict

from workbench.widgets.bundled import Bundled

Values = dict[str, Any]


@dataclass(frozen=True)
class Field:
    name: str
    title: str
    kind: Literal["text", "number", "choice", "check"] = "text"
    value: str | bool = ""
    options: Sequence[tuple[str, str]] = ()
    """For a choice: each value with its title."""
    placeholder: str = ""
    flex: str = "none"


@dataclass(frozen=True)
class Submit:
    title: str
    act: Callable[[Values], object]
    help: str = ""
    enabled: bool = True
    on_enter: bool = False
    clears: bool = False
    """The typed fields are emptied if it succeeds."""


class Form(Bundled):
    """`page` is HTML that goes between the fields and the buttons. `changed` is called when a choice is made."""

    drawn_by = "form"
    view = Dict().tag(sync=True)

    def __init__(self, changed: Callable[[Values], object] = lambda values: None, home: str = "") -> None:
        super().__init__(home=home)
        self._changed = changed
        self.show()

    def show(self, fields: Sequence[Field] = (), buttons: Sequence[Submit] = (), page: str = "") -> None:
        self._buttons = {button.title: button for button in buttons}
        drawn = [{name: value for name, value in vars(button).items() if name != "act"} for button in buttons]
        self.view = {"fields": msgspec.to_builtins(fields), "buttons": drawn, "page": page}

    def on_press(self, payload: dict[str, Any]) -> dict[str, Any]:
        if button := self._buttons.get(payload["title"]):
            button.act(payload["values"])
        return {}

    def on_change(self, payload: dict[str, Any]) -> dict[str, Any]:
        self._changed(payload["values"])
        return {}
