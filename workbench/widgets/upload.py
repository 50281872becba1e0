"""An uploaded file on its way into a set: how its columns are read, and a preview."""

from collections.abc import Callable

import ipywidgets as w

from workbench.cases.schema import FIELDS
from workbench.errors import WorkbenchError
from workbench.formats import reading, sources
from workbench.formats.table import Table
from workbench.views import cases as views
from workbench.views.exploring import note_html

_BOTH = "expected and category"
_MOST_COLUMNS = 40


class Upload(w.VBox):  # type: ignore[misc]
    """Empty until a file is opened. Nothing is stored until Import is pressed, which calls `take`."""

    def __init__(self, take: Callable[[reading.Reading], str]) -> None:
        super().__init__()
        self._take = take
        self.add_class("wb-forms")

    def preview(self, name: str, data: bytes) -> None:
        self._table: Table = sources.from_bytes(name, data)
        self._choices = {column: self._choice(column) for column in list(self._table.columns)[:_MOST_COLUMNS]}
        self._preview = w.HTML()
        self._go, cancel = (
            w.Button(description=title, layout=w.Layout(width="auto")) for title in ("Import", "Cancel")
        )
        self._go.on_click(self._import)
        cancel.on_click(lambda _: setattr(self, "children", []))
        self._read()
        choices = w.Box(list(self._choices.values()), layout=w.Layout(flex_flow="row wrap"))
        self.children = [choices, self._preview, w.HBox([self._go, cancel])]

    def _choice(self, column: str) -> w.Dropdown:
        options = [("automatic", ""), *((name, name) for name in (*FIELDS, _BOTH))]
        choice = w.Dropdown(description=column, tooltip=column, options=options, style={"description_width": "110px"})
        choice.observe(self._read, "value")
        return choice

    def _read(self, _: object = None) -> None:
        asked: dict[str, list[str]] = {}
        for column, choice in self._choices.items():
            for name in choice.value.split(" and ") if choice.value else ():
                asked.setdefault(name, []).append(column)
        self._go.disabled = True
        try:
            self._found = reading.interpret(self._table, asked)
        except WorkbenchError as error:
            self._preview.value = note_html(f"{error}\nHere, choose each column's field above.", problem=True)
        else:
            self._preview.value = views.preview_html(self._table.name, self._found)
            self._go.disabled = not self._found.cases

    def _import(self, _: object) -> None:
        try:
            self.children = [w.HTML(note_html(self._take(self._found)))]
        except WorkbenchError as error:
            self._preview.value = note_html(str(error), problem=True)
