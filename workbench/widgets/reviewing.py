"""The outputs of a run in the order of a review, and all that a person can do with one."""

from collections.abc import Mapping
from typing import Any

from workbench.analysis.outcome import Outcome
from workbench.analysis.review import mark_row, review_order
from workbench.cases.cells import to_typed
from workbench.cases.schema import CRITERIA, SENT, Case
from workbench.errors import WorkbenchError
from workbench.store import disk
from workbench.store.case_store import CaseStore
from workbench.store.marks import read_marks
from workbench.store.run_store import StoredRun
from workbench.store.undo import Step
from workbench.views import review as views
from workbench.views.results import Row, row_at
from workbench.widgets.sheet import Cells, Sheet

EDITABLE = ("label", *CRITERIA)


class Review:
    """An output is known by its position in the run's file, which is never rewritten."""

    def __init__(self, store: CaseStore, run: StoredRun) -> None:
        self._store, self._run, self._sheet = store, run, Sheet(store)
        self._order = review_order(run)
        self._read: tuple[disk.Stamp, Any] | None = None

    def route(self) -> tuple[list[int], int]:
        """The outputs that have a mark and then the others, and where those begin. Equal repeats are there once."""
        order = self._order
        if self._run.info.repeats > 1:
            columns = (self._run.table[name].take(order).to_pylist() for name in ("id", "output", "context", "trace"))
            first: dict[tuple[Any, ...], int] = {}
            for position, said in zip(order, zip(*columns, strict=True), strict=True):
                first.setdefault(said, position)
            order = list(first.values())
        how = self._table["marked"].to_pylist()
        marked = [position for position in order if how[position]]
        return marked + [position for position in order if not how[position]], len(marked)

    def reach(self, position: int | None) -> None:
        """The draw has come to an output, or to its end. The marks that it passed on the way join the sample."""
        how = self._table["marked"].to_pylist()
        if position is not None and how[position]:
            return
        passed = self._order if position is None else self._order[: self._order.index(position)]
        for row in [self.row(earlier) for earlier in passed if how[earlier] not in (None, "sampled")]:
            mark_row(self._store.folder, self._run.info, row, row["status"] == "pass", row.get("mark_note"), True)

    def row(self, position: int) -> Row:
        return row_at(self._table, position)

    def answer(self, position: int, passed: bool | None, note: str = "") -> None:
        """Going back to change a mark that was picked by hand does not make it a random draw."""
        row = self.row(position)
        mark_row(self._store.folder, self._run.info, row, passed, note or None, row.get("marked") != "picked")

    def edit(self, position: int, cells: Cells, seen: Cells) -> None:
        """Set fields of an output's case from typed text: all of them, or none if one is bad."""
        id = self.row(position)["id"]
        self._sheet.write([(id, cells)], {id: seen})
        self._store.flush()

    def take_as_reference(self, position: int, seen: Mapping[str, str]) -> None:
        row = self.row(position)
        if not row.get("output", "").strip():
            raise WorkbenchError("This output is empty, so it cannot be a reference. Type one under Edit criteria.")
        if any(self._case(row).get(name) != row.get(name) for name in SENT):
            raise WorkbenchError(f"Case {row['id']!r} has changed what it sends since this output. Run it again first.")
        self.edit(position, {"reference": row["output"]}, seen)

    def undo(self, position: int) -> None:
        """The latest edit that was made here to this output's case."""
        if step := self._last_edit(self.row(position)["id"]):
            step.id = str(position)
            self._sheet.steps.undo(step.id)
            self._store.flush()

    def _last_edit(self, id: str) -> Step | None:
        return next((step for step in reversed(self._sheet.steps.done) if step.changes[0].after["id"] == id), None)

    def page(self, position: int) -> dict[str, Any]:
        """All that the browser is told of an output. An automatic verdict is in it only if the output has a mark."""
        row = self.row(position)
        case = self._case(row)
        return {
            "position": position,
            "html": views.output_html(row, case, self._run.info),
            "previous": views.previous_html(row),
            "cells": {name: to_typed(name, case.get(name)) for name in EDITABLE},
            "passed": row["status"] == "pass" if "marked" in row else None,
            "note": row.get("mark_note", ""),
            "undoable": self._last_edit(row["id"]) is not None,
        }

    def progress(self) -> dict[str, Any]:
        total = len(self._order)
        marked = total - self._table["marked"].take(self._order).null_count if total else 0
        finished = views.finished_html(marked, total)
        return {"total": total, "marked": marked, "finished": finished}

    @property
    def _table(self) -> Any:
        stamp = disk.stamp(self._store.folder.marks)
        if self._read is None or self._read[0] != stamp:
            self._read = stamp, Outcome(self._run, read_marks(self._store.folder)).table
        return self._read[1]

    def _case(self, row: Row) -> Case:
        """The row's case as it is now, which may differ from what was run."""
        return self._store.current().get(row["id"], row)
