"""The panel in which a person passes or fails one output at a time."""

from typing import Any

import msgspec
from traitlets import List

from workbench.cases.schema import CRITERIA, FIELDS, LABELS
from workbench.store.case_store import CaseStore
from workbench.store.run_store import StoredRun
from workbench.views.review import static_html
from workbench.widgets import display
from workbench.widgets.bundled import Bundled
from workbench.widgets.reviewing import Review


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
    criteria = List([[name, FIELDS[name].help] for name in CRITERIA]).tag(sync=True)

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
