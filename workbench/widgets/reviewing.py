"""Where a person is in a review, and all that they can do from it. Nothing here needs a browser."""

from collections.abc import Mapping
from typing import Any

from workbench.analysis.outcome import Outcome
from workbench.analysis.review import mark_row, review_order
from workbench.cases.cells import from_cell, to_cell
from workbench.cases.schema import CRITERIA, SENT, Case
from workbench.errors import WorkbenchError
from workbench.store import edits
from workbench.store.case_store import CaseStore
from workbench.store.marks import read_marks
from workbench.store.run_store import StoredRun
from workbench.views import review as views
from workbench.views.results import Row, row_at

EDITABLE = ("label", *CRITERIA)


class Review:
    """`place` counts along the drawn order, and is one past its end when there is nothing more to ask."""

    place: int

    def __init__(self, store: CaseStore, run: StoredRun) -> None:
        self._store, self._run = store, run
        self._order = review_order(run)
        self.resume()

    @property
    def row(self) -> Row | None:
        return self._row(self.place) if self.place < len(self._order) else None

    def resume(self) -> None:
        """Go to the first output that has no mark."""
        self._move_on(0)

    def answer(self, passed: bool, note: str = "") -> None:
        place = self.place
        mark_row(self._store.folder, self._run.info, self._shown(), passed, note or None, sampled=True)
        self._move_on(place + 1)
        self._answered: int | None = place

    def skip(self) -> None:
        self._move_on(min(self.place + 1, len(self._order)))

    def back(self) -> None:
        self._read_marks()
        self.place, self._answered = max(self.place - 1, 0), None

    def edit(self, cells: Mapping[str, Any]) -> None:
        """Set fields of the shown case from typed text: all of them, or none if one is bad."""
        edits.edit(self._store, {self._shown()["id"]: {name: from_cell(name, cell) for name, cell in cells.items()}})
        self._store.flush()

    def take_as_reference(self) -> None:
        row = self._shown()
        if not row.get("output", "").strip():
            raise WorkbenchError("This output is empty, so it cannot be a reference. Type one under Edit criteria.")
        case = self._case(row)
        if any(case.get(name) != row.get(name) for name in SENT):
            raise WorkbenchError(f"Case {row['id']!r} has changed what it sends since this output. Run it again first.")
        self.edit({"reference": row["output"]})

    def view(self) -> dict[str, Any]:
        """All that the browser is told. An automatic verdict is in it only for a row that has a mark."""
        row, total = self.row, len(self._order)
        answered = None if self._answered is None else self._row(self._answered)
        marked = total - self._table["marked"].take(self._order).null_count if total else 0
        view = {"place": self.place, "total": total, "marked": marked, "previous": views.previous_html(answered)}
        if row is None:
            return view | {"page": views.finished_html(marked, total), "cells": None, "note": ""}
        case = self._case(row)
        return view | {
            "page": views.output_html(row, case, self._run.info),
            "cells": {name: to_cell(name, case.get(name)) for name in EDITABLE},
            "note": row.get("mark_note", ""),
        }

    def _move_on(self, place: int) -> None:
        """Stop at the next row with no mark. A mark that the draw lands on becomes part of the sample."""
        self._read_marks()
        how = self._table["marked"].to_pylist()
        while place < len(self._order) and (made := how[self._order[place]]):
            if made != "sampled":
                row = self._row(place)
                passed = row["status"] == "pass"
                mark_row(self._store.folder, self._run.info, row, passed, row.get("mark_note"), sampled=True)
            place += 1
        self.place, self._answered = place, None

    def _read_marks(self) -> None:
        self._table = Outcome(self._run, read_marks(self._store.folder)).table

    def _row(self, place: int) -> Row:
        return row_at(self._table, self._order[place])

    def _shown(self) -> Row:
        if (row := self.row) is None:
            raise WorkbenchError("No output is showing. Go back to one first.")
        return row

    def _case(self, row: Row) -> Case:
        """The row's case as it is now, which may differ from what was run."""
        return self._store.current().get(row["id"], row)
