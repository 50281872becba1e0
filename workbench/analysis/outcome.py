"""A stored run as it is read: every figure, chart and comparison starts from here."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from workbench.cases import columns
from workbench.cases.results import MARK_SHAPES, RESULT_SHAPES
from workbench.cases.schema import SHAPES
from workbench.store.marks import Mark
from workbench.store.run_store import StoredRun

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from workbench.analysis.rates import Rate

ROW_SHAPES = SHAPES | RESULT_SHAPES | MARK_SHAPES
RATE_COLUMNS = ("passed", "failed", "errors", "unscored", "rate", "low", "high")


class Outcome:
    def __init__(self, stored: StoredRun, marks: Sequence[Mark] = ()) -> None:
        self.stored, self.info, self._marks = stored, stored.info, marks

    @cached_property
    def table(self) -> pa.Table:
        """A row for each case and repeat. A person's mark, where there is one, sets its status."""
        from workbench.analysis.marked import with_marks

        return with_marks(self.stored, self._marks)

    @property
    def marked(self) -> int:
        return int(self.table.num_rows - self.table["marked"].null_count)

    @property
    def reviewed(self) -> bool:
        """Whether a person marked this run itself, and not only another that gave the same outputs."""
        return bool(self.marked) and any(mark.run == self.info.id for mark in self._marks)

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
