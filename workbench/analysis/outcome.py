"""A stored run as it is read: every figure, chart and comparison starts from here."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from workbench.cases import columns
from workbench.cases.results import RESULT_SHAPES
from workbench.cases.schema import SHAPES
from workbench.store.run_store import StoredRun

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from workbench.analysis.rates import Rate

ROW_SHAPES = SHAPES | RESULT_SHAPES
RATE_COLUMNS = ("passed", "failed", "errors", "unscored", "rate", "low", "high")


class Outcome:
    def __init__(self, stored: StoredRun) -> None:
        self.stored, self.info = stored, stored.info

    @property
    def table(self) -> pa.Table:
        """A row for each case and repeat. Nothing else in the analysis reads the stored table."""
        return self.stored.table

    @cached_property
    def frame(self) -> pd.DataFrame:
        return columns.to_frame(self.table, ROW_SHAPES)

    @cached_property
    def total(self) -> Rate:
        from workbench.analysis import rates

        return rates.overall(self.table)

    @cached_property
    def mean_score(self) -> float | None:
        """The mean of the judge's scores, with repeats averaged per case first."""
        per_case = self.table.select(["id", "score"]).group_by("id", use_threads=False).aggregate([("score", "mean")])
        scores = per_case["score_mean"].drop_null().to_pylist()
        return sum(scores) / len(scores) if scores else None

    def rates(self, by: str, depth: int | None = None) -> pd.DataFrame:
        """A row for each group, worst first. A group with nothing scored has no rate and no interval."""
        import pandas as pd

        from workbench.analysis import rates

        found = rates.grouped(self.table, by, depth)
        frame = pd.DataFrame(map(vars, found.values()), pd.Index(list(found), name=by), RATE_COLUMNS)
        return frame.astype({"rate": float, "low": float, "high": float})
