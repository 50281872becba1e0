"""Runs compared case by case."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workbench.api.run import Run
from workbench.errors import WorkbenchError
from workbench.wording import quote

if TYPE_CHECKING:
    import os
    from pathlib import Path

    import pandas as pd
    from plotly.graph_objects import Figure

    from workbench.analysis.comparison import PairedComparison


def compare(a: Run, b: Run, *more: Run, on: str = "pass") -> Comparison:
    """Whether the last run is better than the first, on the cases that are the same in both.

    `on="score"` compares the judge's 1 to 10 scores in place of passes.

        change = wb.compare(v1, v2)
        change.verdict      # "better", "worse" or "cannot tell"
        change.broken       # the cases that v2 broke, with both outputs
    """
    from workbench.analysis.comparison import PairedComparison
    from workbench.analysis.holdout import holdout_run

    runs = (a, b, *more)
    for run in runs:
        if not isinstance(run, Run):
            raise WorkbenchError(
                f"compare takes runs, and was given {quote(run)}. Pass what .run() returned, or a set's .runs[name]."
            )
    held = [
        Run(each._store, stored)._run
        for each in (a, runs[-1])
        if (stored := holdout_run(each._store.folder, each._stored.info))
    ]
    both = len(held) == 2 and held[0].info.id != held[1].info.id
    scored = on != "score" or all(run.mean_score is not None for run in held)
    holdout = PairedComparison(held, on) if both and scored else None
    return Comparison(PairedComparison([run._run for run in runs], on, holdout, runs[-1]._retrials))


class Comparison:
    """What `compare` found. Display it for the verdict, the charts and the cases that changed."""

    def __init__(self, comparison: PairedComparison) -> None:
        self._comparison = comparison

    @property
    def verdict(self) -> str:
        """The last run against the first: "better", "worse" or "cannot tell"."""
        return self._comparison.estimate.verdict

    @property
    def delta(self) -> float | None:
        """The change in pass rate (0.1 is ten points) or in mean score. None if no case can be compared."""
        return self._comparison.estimate.delta

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of `delta`. It takes in zero exactly when the verdict is "cannot tell"."""
        return self._comparison.estimate.interval

    @property
    def p_value(self) -> float:
        """From a two-sided sign-flip test on the per-case differences."""
        return self._comparison.estimate.p_value

    @property
    def holdout(self) -> Comparison | None:
        """The same comparison on the hold-out, if both versions have been run there under the same names."""
        return Comparison(self._comparison.holdout) if self._comparison.holdout else None

    @property
    def holdout_verdict(self) -> str | None:
        """Beside `holdout`: "overfitting", "agrees" or "too small to tell"."""
        from workbench.analysis.holdout import agreement

        return agreement(self._comparison, self._comparison.holdout) if self._comparison.holdout else None

    @property
    def fixed(self) -> pd.DataFrame:
        """The cases that did better in the last run, with `output_before` and `output_after`."""
        return self._comparison.frame("fixed")

    @property
    def broken(self) -> pd.DataFrame:
        """The cases that did worse in the last run, with `output_before` and `output_after`."""
        return self._comparison.frame("broken")

    @property
    def excluded(self) -> pd.DataFrame:
        """The cases that could not be compared, each with its `reason`."""
        return self._comparison.frame("excluded")

    @property
    def slices(self) -> pd.DataFrame:
        """Each label and category with its own `verdict`, greatest fall first. `p_value` allows for their number."""
        import pandas as pd

        from workbench.analysis.slices import Move, moves

        return pd.DataFrame(map(vars, moves(self._comparison)), columns=list(Move.__annotations__))

    def rates(self, by: str = "label", *, depth: int | None = None) -> pd.DataFrame:
        """Each run's pass rate by group on the paired cases, with `delta` and `cases`, greatest fall first.

        change.rates(by="category", depth=1)
        """
        return self._comparison.rates(by, depth)

    def chart(self, by: str = "label", *, depth: int | None = None) -> Figure:
        """`rates` as a Plotly figure, with each bar's count and interval."""
        from workbench.views.charts import comparison_chart

        return comparison_chart(self._comparison, by, depth)

    def markdown(self) -> str:
        """The verdict, the slices that moved and the broken cases, ready to paste in a pull request.

        >>> print(change.markdown())
        """
        from workbench.views.markdown import comparison_markdown

        return comparison_markdown(self._comparison)

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write one HTML file that needs no network, with the charts and searchable results. Returns its path.

        >>> change.report("change.html")
        """
        from workbench.views import report

        return report.save(report.destination(path), report.comparison_report(self._comparison))

    def __repr__(self) -> str:
        from workbench.views.comparisons import sentence

        return sentence(self._comparison)

    def _repr_html_(self) -> str:
        from workbench.views.comparisons import static_html

        return static_html(self._comparison)

    def _ipython_display_(self) -> None:
        from workbench.widgets.results import show_comparison

        show_comparison(self._comparison)
