"""The panel in which a person passes or fails one output at a time."""

from collections.abc import Callable
from typing import Any

from traitlets import Dict, List

from workbench.cases.schema import CRITERIA, FIELDS, LABELS
from workbench.errors import WorkbenchError
from workbench.store.case_store import CaseStore
from workbench.store.run_store import StoredRun
from workbench.views.review import static_html
from workbench.widgets import display
from workbench.widgets.bundled import Bundled
from workbench.widgets.reviewing import Review


class ReviewWidget(Bundled):
    bundle = "review"
    view = Dict().tag(sync=True)
    labels = List(list(LABELS)).tag(sync=True)
    criteria = List([[name, FIELDS[name].help] for name in CRITERIA]).tag(sync=True)

    def __init__(self, review: Review) -> None:
        super().__init__(view=review.view())
        self._review = review

    def on_act(self, payload: dict[str, Any]) -> dict[str, Any]:
        """Do one thing to the row that the browser was showing."""
        review = self._review
        actions: dict[str, Callable[[], None]] = {
            "pass": lambda: review.answer(True, payload["note"]),
            "fail": lambda: review.answer(False, payload["note"]),
            "skip": review.skip,
            "back": review.back,
            "resume": review.resume,
            "edit": lambda: review.edit(payload["cells"]),
            "reference": review.take_as_reference,
        }
        if payload["place"] != review.place:
            raise WorkbenchError("The review had moved on in another view, so nothing was changed.")
        actions[payload["action"]]()
        self.view = review.view()
        return {}


class ReviewPanel:
    """Display it to review. Each display takes up the marks as they are then."""

    def __init__(self, store: CaseStore, run: StoredRun) -> None:
        self._store, self._run = store, run

    def __repr__(self) -> str:
        return f"A review of {self._run.info.name!r}. Display it in a notebook, or use .mark() on the run."

    def _ipython_display_(self) -> None:
        display.show(ReviewWidget(Review(self._store, self._run)), static_html(self._run.info), repr(self))
