"""A set's cases edited as the text of cells, with undo. Nothing here needs a browser."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from workbench.cases.cells import from_cell, to_cell
from workbench.cases.schema import FIELDS, Case, derive_id
from workbench.errors import WorkbenchError
from workbench.formats.reading import Reading
from workbench.store import edits
from workbench.store.case_store import CaseStore, Change
from workbench.widgets.grid import CELL_LENGTH
from workbench.wording import clip, quote

_MEANT_AS_JSON = re.compile(r"""\s*\[?\s*\{\s*["']""")
Key = str | float
"""A case's id, or the number by which the browser knows a blank row."""
Cells = Mapping[str, str]


def parse_block(text: str) -> list[list[str]]:
    """The cells that a spreadsheet put on the clipboard. It quotes only those with a tab, line break or quote."""
    try:
        block = list(csv.reader(io.StringIO(text, newline=""), "excel-tab", strict=True))
    except csv.Error:  # Plain text that merely starts with a quotation mark.
        block = [line.removesuffix("\r").split("\t") for line in text.removesuffix("\n").split("\n")]
    return [row or [""] for row in block] or [[""]]


def cleaned(rows: Sequence[Cells]) -> list[Case]:
    cases = []
    for number, cells in enumerate(rows, 1):
        try:
            cases.append({name: from_cell(name, text) for name, text in cells.items()})
            if isinstance(answer := cases[-1].get("expected"), str) and _MEANT_AS_JSON.match(answer):
                raise WorkbenchError(
                    f'expected: {quote(answer)} is not valid JSON. Write it as {{"name": "value"}}, with double quotes.'
                )
        except WorkbenchError as error:
            raise WorkbenchError(f"Nothing was changed. Row {number}, {error}") if len(rows) > 1 else error from None
    return cases


class Sheet:
    def __init__(self, store: CaseStore) -> None:
        self._store = store
        self._blanks: dict[Key, str] = {}
        self.undoable: list[list[Change]] = []
        self.redoable: list[list[Change]] = []
        self.defaults: Case = {}
        """Values that a new row starts with."""

    def id_of(self, key: Key) -> Key:
        return self._blanks.get(key, key)

    def write(self, rows: Sequence[tuple[Key, Cells]], seen: Mapping[str, Cells]) -> list[Change]:
        """All or nothing. `seen` is what the user was looking at: a value that has changed since is not replaced."""
        changes: dict[str, Case] = {}
        new: dict[str, Case] = {}
        blanks = {}
        for (key, _), fields in zip(rows, cleaned([cells for _, cells in rows]), strict=True):
            if isinstance(id := self.id_of(key), str):
                changes[id] = fields
            elif any(value not in (None, "") for value in fields.values()):
                blanks[key] = id = fields.get("id") or derive_id(fields)
                if id in new or id in self._store.current() or not fields.get("input"):
                    blanks[key] = id = edits.fresh_id()
                new[id] = self.defaults | fields | {"id": id}
        done = edits.edit(self._store, changes, new.values(), "table", partial(_refuse_if_changed, seen))
        self._blanks |= blanks
        return self._did(done)

    def duplicate(self, ids: Sequence[str]) -> list[Change]:
        originals = [edits.find(self._store.current(), id) for id in ids]
        copies = [{n: case.get(n) for n in FIELDS} | {"id": edits.fresh_id(), "reviewed": None} for case in originals]
        return self.add(copies)

    def add(self, cases: Sequence[Case]) -> list[Change]:
        return self._did(edits.edit(self._store, {}, cases, "table"))

    def take_in(self, found: Reading) -> list[Change]:
        return self._did(edits.take_in(self._store, found.cases, found.exported_from, found.fields, found.tabular))

    def retire(self, ids: Sequence[str]) -> list[Change]:
        return self._did(edits.retire(self._store, ids))

    def undo(self) -> list[Change]:
        return self._revert(self.undoable, self.redoable)

    def redo(self) -> list[Change]:
        return self._revert(self.redoable, self.undoable)

    def _revert(self, source: list[list[Change]], sink: list[list[Change]]) -> list[Change]:
        if not source:
            return []
        sink.append(edits.revert(self._store, source.pop()))
        return sink[-1]

    def _did(self, changes: list[Change]) -> list[Change]:
        if changes:
            self.undoable.append(changes)
            self.redoable.clear()
        return changes


def _refuse_if_changed(seen: Mapping[str, Cells], case: Case, fields: Mapping[str, Any]) -> None:
    for name, shown in seen.get(case["id"], {}).items():
        now = to_cell(name, case.get(name))
        if name in fields and shown not in (now, clip(now, CELL_LENGTH)) and fields[name] != case.get(name):
            raise WorkbenchError(f"{name} was changed elsewhere to {quote(now)}. Save yours again to replace it.")
