"""Suggested cases, which are not in the set until they are accepted."""

from typing import Any, Self

import pandas as pd

from workbench.cases import columns
from workbench.cases.results import RESULT_SHAPES
from workbench.cases.schema import SHAPES, Case, Shape, clean_fields
from workbench.explore.batch import Batch, Request
from workbench.views import exploring
from workbench.views.progress import progress
from workbench.wording import tell

_MEASURES: dict[str, Shape] = {"diversity": "float", "novelty": "float"}
RESULTS = {name: RESULT_SHAPES[name] for name in ("output", "status", "error_in", "score", "reason", "criteria")}


def frame_of(rows: list[Case], extra: dict[str, Shape]) -> pd.DataFrame:
    shapes = {"id": SHAPES["id"], "input": SHAPES["input"]} | extra | SHAPES
    return columns.to_frame(columns.to_table(rows, shapes), shapes)


class Suggestions:
    """Display it to read, edit and accept them in a table.

    >>> found = tickets.suggest(my_app, guide="Angry customers with two problems at once")
    >>> found.accept(*found.rows.query("status == 'fail'")["id"])
    """

    def __init__(self, batch: Batch, request: Request) -> None:
        self._batch, self._request = batch, request

    @property
    def rows(self) -> pd.DataFrame:
        """Those not yet accepted or dismissed.

        `diversity` is the cosine distance from the batch's mean direction, and `novelty` that from the nearest case.
        """
        return frame_of(self._batch.rows(), (RESULTS if self._batch.scores.target is not None else {}) | _MEASURES)

    @property
    def held_back(self) -> pd.DataFrame:
        """What was not offered, for being a near-copy of a case or of another suggestion."""
        return columns.cases_frame(self._batch.held_back())

    def __len__(self) -> int:
        return len(self._batch.pending)

    def accept(self, *ids: str) -> list[str]:
        """Add these to the set, and return their ids."""
        return self._batch.accept(ids)

    def accept_all(self) -> list[str]:
        return self._batch.accept(row["id"] for row in self._batch.rows())

    def dismiss(self, *ids: str) -> None:
        self._batch.dismiss(ids)

    def edit(self, id: str, **fields: Any) -> None:
        """Change a suggestion before accepting it. Its verdict is brought up to date."""
        self._batch.edit({id: clean_fields(fields)})
        with progress("Scoring") as watch:
            self._batch.evaluate(watch)

    def sort(self, by: str) -> Self:
        """By "diversity" (the default), "failures" first, or "novelty"."""
        self._batch.sort(by)
        return self

    def regenerate(self) -> Self:
        """Replace these with others, but keep the edited ones. If it stops midway, the rows that arrived stay."""
        try:
            with progress("Suggesting") as watch:
                self._batch.fill(self._request, watch)
        except KeyboardInterrupt:
            if not self._batch.arrived:
                raise
        if len(self._batch.arrived) < self._request.n:
            tell(self._batch.summary())
        return self

    def __repr__(self) -> str:
        return self._batch.summary()

    def _repr_html_(self) -> str:
        return exploring.suggestions_html(self._batch)

    def _ipython_display_(self) -> None:
        from workbench.widgets.suggestion_table import show

        show(self._batch)
