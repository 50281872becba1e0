"""The review, in which a person passes or fails one output at a time: what they can do, the panel and its pages."""

from collections.abc import Mapping
from typing import Any

import msgspec
from traitlets import List

from workbench.analysis.review import mark_row, review_order
from workbench.analysis.runs import MarkedRun
from workbench.cases.cells import to_typed
from workbench.cases.matching import with_match
from workbench.cases.results import ANSWERED
from workbench.cases.schema import CRITERIA, FIELDS, LABELS, SPECIALISED, TESTED, Case, differing, same_request
from workbench.errors import WorkbenchError
from workbench.store.case_store import CaseStore
from workbench.store.folder import Folder
from workbench.store.run_store import RunInfo, StoredRun
from workbench.store.undo import Step
from workbench.views import html
from workbench.views.reader import read
from workbench.views.results import Row, row_at
from workbench.widgets import display
from workbench.widgets.bundled import Bundled
from workbench.widgets.sheet import Cells, Sheet
from workbench.wording import count

EDITABLE = ("label", *CRITERIA)
# Named one by one, so that no column added later can give the verdict away.
BLIND = ("id", *TESTED, *ANSWERED, "opening", "stop_reason", "refusal", "notes")


class Review:
    """An output is known by its position in the run's file, which is never rewritten."""

    def __init__(self, store: CaseStore, run: StoredRun) -> None:
        self._store, self._run, self._sheet = store, run, Sheet(store)
        self._marked = MarkedRun(store, run)
        self._order = review_order(self._marked)

    def route(self) -> tuple[list[int], int]:
        """The outputs that have a mark and then the others, and where those begin. Equal repeats are there once."""
        order = self._order
        if self._run.info.repeats > 1:
            columns = (self._run.table[name].take(order).to_pylist() for name in ("id", *ANSWERED))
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
        if not same_request(self._case(row), row):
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
            "html": output_html(row, with_match(case, self._store.folder.match), self._run.info, self._store.folder),
            "previous": previous_html(row),
            "cells": {name: to_typed(name, case.get(name)) for name in EDITABLE},
            "passed": row["status"] == "pass" if "marked" in row else None,
            "note": row.get("mark_note", ""),
            "undoable": self._last_edit(row["id"]) is not None,
        }

    def progress(self) -> dict[str, Any]:
        total = len(self._order)
        marked = total - self._table["marked"].take(self._order).null_count if total else 0
        finished = finished_html(marked, total)
        return {"total": total, "marked": marked, "finished": finished}

    @property
    def _table(self) -> Any:
        self._marked = self._marked.current()
        return self._marked.table

    def _case(self, row: Row) -> Case:
        """The row's case as it is now, which may differ from what was run."""
        return self._store.current().get(row["id"], row)


class Action(msgspec.Struct):
    """What a person did to the output at `position`, and what the browser is looking at since."""

    name: str
    position: int = 0
    passed: bool | None = None
    note: str = ""
    cells: dict[str, str] = {}
    seen: dict[str, str] = {}
    showing: int | None = None
    wanted: list[int] = []


class ReviewWidget(Bundled):
    """The browser walks the route by itself and holds the next outputs, so that a busy kernel holds nobody up."""

    drawn_by = "review"
    labels = List(list(LABELS)).tag(sync=True)
    criteria = List([[name, FIELDS[name].help] for name in CRITERIA if name not in SPECIALISED]).tag(sync=True)

    def __init__(self, review: Review, home: str) -> None:
        super().__init__(home=home)
        self._review = review

    def on_route(self, _: object) -> dict[str, Any]:
        route, start = self._review.route()
        return {"route": route, "start": start}

    def on_act(self, payload: dict[str, Any]) -> dict[str, Any]:
        review, action = self._review, msgspec.convert(payload, Action)
        match action.name:
            case "answer":
                review.answer(action.position, action.passed, action.note)
            case "edit":
                review.edit(action.position, action.cells, action.seen)
            case "reference":
                review.take_as_reference(action.position, action.seen)
            case "undo":
                review.undo(action.position)
        review.reach(action.showing)
        return {"pages": list(map(review.page, action.wanted)), "progress": review.progress()}


class ReviewPanel:
    """Display it to review. Each display takes up the marks as they are then."""

    def __init__(self, store: CaseStore, run: StoredRun) -> None:
        self._store, self._run = store, run

    def __repr__(self) -> str:
        return f"A review of {self._run.info.name!r}. Display it in a notebook, or use .mark() on the run."

    def _ipython_display_(self) -> None:
        widget = ReviewWidget(Review(self._store, self._run), home=self._run.info.id)
        display.show(widget, static_html(self._run.info), repr(self))


def output_html(row: Row, case: Case, info: RunInfo, folder: Folder) -> str:
    """An output beside what was asked of it. The automatic verdict is left out until the row has a mark."""
    return html.render(
        "review.html",
        view=read({name: row[name] for name in BLIND if name in row}, folder),
        answered=row if "marked" in row else None,
        rubric=(info.judge or {}).get("rubric"),
        checks=[check["name"] for check in info.checks],
        changed={name: case.get(name) for name in differing(case, row, (*CRITERIA, "match"))},
    )


def previous_html(row: Row) -> str:
    """The answer just given, beside the automatic verdict."""
    return html.render("review_previous.html", row=row) if "marked" in row else ""


def finished_html(marked: int, total: int) -> str:
    advice = "Call .calibration() on this run to see how far its automatic verdicts can be trusted."
    if not total:
        lead, advice = "This run has no outputs to review.", "Its .failures say what went wrong."
    elif marked < total:
        lead = f"{count(marked, 'output')} marked, {total - marked:,} skipped."
    else:
        lead = "Every output is marked."
    return html.render("summary.html", statements=[(lead, [advice])], notes=[])


def static_html(info: RunInfo) -> str:
    """What a saved notebook shows in place of the panel."""
    advice = "Run this cell in a live notebook to pass or fail its outputs, one at a time."
    return html.render("summary.html", statements=[(f"Review of {info.name}.", [advice])], notes=[])
