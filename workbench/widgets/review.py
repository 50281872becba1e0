"""The review, in which a person passes or fails one output at a time: what they can do, the panel and its pages."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any

import msgspec
from traitlets import List

from workbench.analysis.marking import Opinion
from workbench.analysis.regressions import make_case
from workbench.analysis.review import Marker, picked_verdicts, review_order, rows_where
from workbench.analysis.runs import MarkedRun
from workbench.cases.cells import to_typed
from workbench.cases.matching import with_match
from workbench.cases.results import ANSWERED
from workbench.cases.schema import CRITERIA, FIELDS, LABELS, SPECIALISED, TESTED, Case, differing, same_request
from workbench.cases.selection import Where
from workbench.errors import WorkbenchError
from workbench.scoring.judge import by_name
from workbench.store.case_store import CaseStore
from workbench.store.marks import add_marks, keys_of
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
    """One person's. An output is known by its position in the run's file, which is never rewritten."""

    def __init__(
        self, store: CaseStore, run: StoredRun, where: Where = None, by: str | None = None, criterion: str | None = None
    ) -> None:
        self._store, self._run, self._sheet = store, run, Sheet(store)
        self._marked, self._marker = MarkedRun(store, run), Marker(store.folder, run, by, criterion)
        wanted = rows_where(self._marked, where)
        order = review_order(self._marked, criterion)
        self._order = [position for position in order if position in wanted]
        self._picked = picked_verdicts(self._marked, set(order) - wanted, criterion)
        self._labels: dict[str, None] = {}

    @property
    def home(self) -> str:
        return f"{self._run.info.id} {self._marker.by} {self._marker.criterion}"

    def route(self) -> tuple[list[int], int]:
        """The outputs that this person has been through and then the others, and where those begin.

        Equal repeats are there once.
        """
        order, mine = self._order, self._mine()
        if self._run.info.repeats > 1:
            ids = self._run.table["id"].to_pylist()
            first: dict[tuple[str, str], int] = {}
            for position, key in zip(order, keys_of(self._run, order), strict=True):
                first.setdefault((ids[position], key), position)
            order = list(first.values())
        done = {position for position, said in mine.items() if said.passed is not None}
        return sorted(order, key=lambda position: position not in done), len(done.intersection(order))

    def reach(self, position: int | None) -> None:
        """The draw has come to an output, or to its end. The marks that it passed on the way join the sample."""
        given = {at: said for at, said in self._mine().items() if said.passed is not None}
        if position in given:
            return
        passed = self._order if position is None else self._order[: self._order.index(position)]
        marked = (at for at in passed if at in given and self._is_random(at))
        joining = {id(given[at]): at for at in marked if not self._is_drawn(given[at])}.values()
        add_marks(
            self._store.folder, [self._marker.verdict(at, given[at].passed, given[at].note, True) for at in joining]
        )

    def row(self, position: int) -> Row:
        return row_at(self._current.table, position)

    def answer(self, position: int, passed: bool | None, note: str = "") -> None:
        """Going back to change a mark that was picked by hand does not make it a random draw."""
        said = self._mine().get(position)
        was_picked = said is not None and said.passed is not None and not self._is_drawn(said)
        written = note if note or (said and said.note) else None
        add_marks(
            self._store.folder,
            [self._marker.verdict(position, passed, written, self._is_random(position) and not was_picked)],
        )

    def note(self, position: int, note: str) -> None:
        add_marks(self._store.folder, [self._marker.note(position, note)])

    def make_case(self, position: int, turn: int) -> None:
        make_case(self._current, position, turn, {})
        self._store.flush()

    def _mine(self) -> dict[int, Opinion]:
        """A mark of format 1 is anyone's."""
        return {
            row: said
            for output in self._current.marked_outputs
            for said in output.on(self._marker.criterion)
            if said.by in (None, self._marker.by)
            for row in output.rows
        }

    def _is_random(self, position: int) -> bool:
        return self._marker.verdicts[position] not in self._picked

    def _is_drawn(self, said: Opinion) -> bool:
        return any(mark.sampled and mark.run == self._run.info.id for mark in said.marks)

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
        """All that the browser is told of an output. Until the person has answered, it has nobody's verdict."""
        row, said = row_at(self._run.table, position), self._mine().get(position) or Opinion(None, None)
        case, verdicts = self._case(row), self._verdicts(position, row, said)
        today = with_match(case, self._store.folder.match)
        return {
            "position": position,
            "html": self._output_html(row, today, verdicts),
            "previous": html.render("review_previous.html", row=row, verdicts=verdicts) if verdicts else "",
            "cells": {name: to_typed(name, case.get(name)) for name in EDITABLE},
            "passed": said.passed,
            "note": said.note or "",
            "undoable": self._last_edit(row["id"]) is not None,
        }

    def progress(self) -> dict[str, Any]:
        mine, total = self._mine(), len(self._order)
        said = [mine[position] for position in self._order if position in mine]
        marked, noted = sum(each.passed is not None for each in said), sum(bool(each.note) for each in said)
        # A label keeps its key for as long as the panel is open.
        used = Counter(case["label"] for case in self._store.shown() if "label" in case)
        self._labels |= dict.fromkeys(label for label, _ in used.most_common())
        finished = finished_html(marked, noted, total)
        return {"total": total, "marked": marked, "finished": finished, "labels": list(self._labels)}

    def _verdicts(self, position: int, row: Row, mine: Opinion) -> dict[str, Any] | None:
        if mine.passed is None:
            return None
        criterion = self._marker.criterion
        (output,) = (each for each in self._current.marked_outputs if position in each.rows)
        return {
            "mine": "pass" if mine.passed else "fail",
            "automatic": self._marker.verdicts[position],
            "reasons": [
                each for each in row.get("criteria", ()) if each.get("reason") and criterion in (None, each["name"])
            ],
            "others": [said for said in output.on(criterion) if said is not mine and said.passed is not None],
        }

    def _output_html(self, row: Row, case: Case, verdicts: dict[str, Any] | None) -> str:
        info, criterion = self._run.info, self._marker.criterion
        rubric = by_name((info.judge or {}).get("rubric"))
        return html.render(
            "review.html",
            view=read({name: row[name] for name in BLIND if name in row}, self._store.folder),
            row=row if verdicts else None,
            verdicts=verdicts,
            criterion=criterion,
            rubric={name: text for name, text in rubric.items() if criterion in (None, name, f"judge_{name}")},
            checks=[check["name"] for check in info.checks],
            changed={name: case.get(name) for name in differing(case, row, (*CRITERIA, "match"))},
        )

    @property
    def _current(self) -> MarkedRun:
        self._marked = self._marked.current()
        return self._marked

    def _case(self, row: Row) -> Case:
        """The row's case as it is now, which may differ from what was run."""
        return self._store.current().get(row["id"], row)


class Action(msgspec.Struct):
    """What a person did to the output at `position`, and what the browser is looking at since."""

    name: str
    position: int = 0
    passed: bool | None = None
    note: str = ""
    turn: int = 0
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
            case "note":
                review.note(action.position, action.note)
            case "case":
                review.make_case(action.position, action.turn)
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

    def __init__(self, store: CaseStore, run: StoredRun, where: Where, by: str | None, criterion: str | None) -> None:
        self._run, self._review = run, partial(Review, store, run, where, by, criterion)
        self._review()  # A misspelt filter is an error now, and not when it is displayed.

    def __repr__(self) -> str:
        return f"A review of {self._run.info.name!r}. Display it in a notebook, or use .mark() on the run."

    def _ipython_display_(self) -> None:
        review = self._review()
        display.show(ReviewWidget(review, home=review.home), static_html(self._run.info), repr(self))


def finished_html(marked: int, noted: int, total: int) -> str:
    advice = ["Call .calibration() on this run to see how far its automatic verdicts can be trusted."]
    if noted:
        advice.append("Its .patterns() groups your notes into kinds of failure.")
    if not total:
        lead, advice = "This run has no outputs to review.", ["Its .failures say what went wrong."]
    elif marked < total:
        lead = f"{count(marked, 'output')} marked, {total - marked:,} skipped."
    else:
        lead = "Every output is marked."
    return html.render("summary.html", statements=[(lead, advice)], notes=[])


def static_html(info: RunInfo) -> str:
    """What a saved notebook shows in place of the panel."""
    advice = "Run this cell in a live notebook to pass or fail its outputs, one at a time."
    return html.render("summary.html", statements=[(f"Review of {info.name}.", [advice])], notes=[])
