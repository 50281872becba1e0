"""The editable table of a set's cases."""

from base64 import b64decode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, repeat
from random import random
from typing import Any

from ipywidgets import VBox

from workbench.cases.cells import to_cell
from workbench.cases.schema import CRITERIA, FIELDS, Case, has_criteria
from workbench.cases.selection import select
from workbench.cases.values import is_prose
from workbench.errors import WorkbenchError
from workbench.formats.names import ALIASES, ANSWER, spelled
from workbench.formats.reading import Reading
from workbench.formats.table import check_bytes
from workbench.store.case_store import CaseStore, Change
from workbench.store.versions import Snapshot
from workbench.views import cases as views
from workbench.views import changes as change_views
from workbench.widgets import display
from workbench.widgets.grid import Button, Column, Grid, Payload
from workbench.widgets.listing import Row, Test
from workbench.widgets.sheet import Key, Sheet, parse_block
from workbench.widgets.upload import Upload
from workbench.wording import count

_WIDTHS = {"input": 260, "rubric": 220, "reference": 220, "notes": 200, "history": 180, "vars": 160, "checks": 160}
_WIDTHS |= {"must_contain": 130, "must_not_contain": 140, "label": 148, "category": 130, "kind": 95, "difficulty": 95}
_ALWAYS, _ON_REQUEST = {"input", "label", "category", "kind"}, {"id", "reviewed", "split"}


def case_column(name: str) -> Column:
    field = FIELDS[name]
    choice = field.shape in ("choice", "bool") or name == "tags"
    return Column(name, name, _WIDTHS.get(name, 110), choice=choice, editable=name != "id", help=field.help)


def fitted(column: Column, rows: Sequence[Row]) -> Column:
    """An answer column is as wide as the first answers call for: a class needs little room, and JSON much."""
    if column.name != "expected":
        return column
    longest = max((len(to_cell("expected", row.get("expected"))) for row in rows[:200]), default=0)
    return replace(column, width=110 if longest <= 14 else 160 if longest <= 30 else 260)


def _field_of(at: int, block: list[list[str]]) -> str:
    """The field that a pasted column's heading names, if any. A right reply would fail a sentence as `expected`."""
    if (name := ALIASES.get(spelled(block[0][at]), "")) != ANSWER:
        return name
    return "reference" if any(is_prose(row[at]) for row in block[1:] if row[at:]) else "expected"


def show(store: CaseStore, text: str) -> None:
    table = CaseTable(store)
    update = display.show(VBox([table.upload, table]), views.static_html(store), text)
    table.saved = lambda: update(views.static_html(store))


class CaseTable(Grid):
    """Every change goes through a Sheet, is in the journal before it is confirmed, and is answered with a page."""

    def __init__(self, store: CaseStore, extra: Sequence[Column] = (), presets: Mapping[str, Test] = {}) -> None:
        own = [case_column(name) for name in (*list(FIELDS)[1:], "id")]
        empty = "Type in the blank row to add a case, paste rows from a spreadsheet, or upload a file."
        presets = {**presets, "No criteria": self.lacks_criteria}
        super().__init__([], [own[0], *extra, *own[1:]], detail=self.detail, presets=presets, empty=empty)
        self.store, self.sheet = store, Sheet(store)
        self.saved: Callable[[], None] = lambda: None
        self._used = set(_ALWAYS) | {column.name for column in extra}
        self._snapshot: Snapshot | None = None
        self._written = False
        self.upload, self._uploaded = Upload(self._import), bytearray()
        self._refresh()
        store.listen(self._flushed)

    def rows_for(self, cases: list[Case]) -> Sequence[Row]:
        return cases

    def detail(self, row: Row) -> str:
        return views.detail_html(row)

    def lacks_criteria(self, row: Row) -> bool:
        return not has_criteria(row)

    def buttons(self) -> list[Button]:
        return [
            Button("add", "＋ Add", "Add a case"),
            Button("duplicate", "Duplicate", "Copy the selected cases", on_rows=True),
            Button("retire", "Retire", "Take the selected cases out of the set. They stay on file", on_rows=True),
            Button("field", "Set field", "Give all selected cases one value", on_rows=True),
            Button("upload", "Upload", "Bring in a file of cases, after a preview"),
            Button("undo", "Undo", "Ctrl+Z", enabled=bool(self.sheet.undoable)),
            Button("redo", "Redo", "Ctrl+Y", enabled=bool(self.sheet.redoable)),
        ]

    def sent(self, key: Any, row: Row, columns: Sequence[Column]) -> Payload:
        return super().sent(key, row, columns) | {"_flag": "no criteria" * self.lacks_criteria(row)}

    def on_page(self, payload: Payload) -> Payload:
        self._refresh()
        note = f"{count(self._held_out, 'hold-out case')} not shown" if self._held_out else ""
        return super().on_page(payload) | {"blank": True, "note": note}

    def on_set(self, payload: Payload) -> Payload:
        cells = dict.fromkeys(payload["names"], str(payload["text"]))
        return self._changed(payload, self.sheet.write([(k, cells) for k in self.selected(payload)], payload["seen"]))

    def on_paste(self, payload: Payload) -> Payload:
        """One value fills the selection. A block starts at its corner, and rows under field names are new cases."""
        block = parse_block(payload["text"])
        if len(block) == len(block[0]) == 1:
            return self.on_set(payload | {"text": block[0][0]})
        names = [_field_of(at, block) for at in range(len(block[0]))]
        first, order = self.sheet.id_of(payload["keys"][0]), self.order(payload)
        keys: list[Key] = order[order.index(first) :] if first in order else []
        if "input" in names and all(names) and len(set(names)) == len(names):
            block, keys = block[1:], []
        else:
            names = payload["onward"]
        if (width := max(map(len, block), default=0)) > len(names):
            raise WorkbenchError(
                f"The block has {width} columns, and there is room for {len(names)} from here. "
                "Show more columns, start further left, or copy a first row of field names with it."
            )
        places = zip(chain(keys, (random() for _ in repeat(0))), block, strict=False)
        rows = [(key, dict(zip(names, cells, strict=False))) for key, cells in places]
        return self._changed(payload, self.sheet.write(rows, payload["seen"]))

    def on_upload(self, payload: Payload) -> Payload:
        """A file comes in parts, since Jupyter drops a message of over 10 MB."""
        check_bytes(payload["name"], payload["size"])
        self._uploaded[payload["at"] :] = b64decode(payload["data"])
        if len(self._uploaded) == payload["size"]:
            data, self._uploaded = bytes(self._uploaded), bytearray()
            self.upload.preview(payload["name"], data)
        return {}

    def _import(self, found: Reading) -> str:
        changes = self.sheet.take_in(found)
        self.store.flush()
        counts = change_views.tally(changes, len(found.cases))
        return f"{change_views.import_summary(*counts, found.columns, found.tool)} Undo takes it back."

    def on_duplicate(self, payload: Payload) -> Payload:
        return self._changed(payload, self.sheet.duplicate(self._ids(payload)), "Duplicated", reveal=True)

    def on_retire(self, payload: Payload) -> Payload:
        return self._changed(payload, self.sheet.retire(self._ids(payload)), "Retired")

    def on_undo(self, payload: Payload) -> Payload:
        return self._changed(payload, self.sheet.undo(), "Undid a change to", reveal=True)

    def on_redo(self, payload: Payload) -> Payload:
        return self._changed(payload, self.sheet.redo(), "Redid a change to", reveal=True)

    def answered(self) -> None:
        if self._written:
            self._written = False
            self.store.flush()

    def _ids(self, payload: Payload) -> list[str]:
        return [id for key in self.selected(payload) if isinstance(id := self.sheet.id_of(key), str)]

    def _changed(self, payload: Payload, changes: list[Change], verb: str = "Saved", reveal: bool = False) -> Payload:
        ids = [change.after["id"] for change in changes]
        self._written = True
        self._refresh()
        self._listing.include(ids)
        shown = ids[0] if ids and reveal else None
        said = f"{verb} {count(len(ids), 'case')}" if ids else ""
        return self.on_page(payload | {"reveal": shown}) | {"said": said, "reveal": shown}

    def _flushed(self) -> None:
        self._refresh()
        self.saved()

    def _refresh(self) -> None:
        snapshot = self.store.snapshot()
        with self._lock:
            if snapshot is self._snapshot:
                return
            self._snapshot, cases = snapshot, select(snapshot.cases, split="dev")
            self._held_out = len(snapshot.cases) - len(cases)
            # A column that has been in use stays, so that clearing its last value does not take it from under the user.
            self._used |= set[str]().union(*cases) - _ON_REQUEST
            self._used |= set() if self._used.intersection(CRITERIA) else {"expected"}
            self.columns = [fitted(replace(c, shown=c.name in self._used), cases) for c in self.columns]
            self.set_rows(self.rows_for(cases))
