"""Runs compared case by case."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workbench.api.run import Run
from workbench.cases.selection import held_out
from workbench.errors import WorkbenchError
from workbench.wording import quote

if TYPE_CHECKING:
    import os
    from pathlib import Path

    import pandas as pd
    from plotly.graph_objects import Figure

    from workbench.analysis.contrast import Contrast


def compare(a: Run, b: Run, *more: Run, on: str = "pass") -> Comparison:
    """Whether the last run is better than the first, on the cases that are the same in both.

    `on="score"` compares the judge's 1 to 10 scores in place of passes.

        change = wb.compare(v1, v2)
        change.verdict      # "better", "worse" or "cannot tell"
        change.broken       # the cases that v2 broke, with both outputs
    """
    from workbench.analysis.contrast import Contrast
    from workbench.analysis.overfitting import holdout_run

    runs = (a, b, *more)
    for run in runs:
        if not isinstance(run, Run):
            raise WorkbenchError(
                f"compare takes runs, and was given {quote(run)}. Pass what .run() returned, or a set's .runs[name]."
            )
    held = [
        Run(run._store, stored)._outcome
        for run in (a, runs[-1])
        if (stored := holdout_run(run._store.folder, run._stored.info))
    ]
    both = len(held) == 2 and held[0].info.id != held[1].info.id
    scored = on != "score" or all(outcome.mean_score is not None for outcome in held)
    holdout = Contrast(held, on) if both and scored else None
    return Comparison(Contrast([run._outcome for run in runs], on, holdout, held_out(a._store.snapshot().cases)))


class Comparison:
    """What `compare` found. Display it for the verdict, the charts and the cases that changed."""

    def __init__(self, contrast: Contrast) -> None:
        self._contrast = contrast

    @property
    def verdict(self) -> str:
        """The last run against the first: "better", "worse" or "cannot tell"."""
        return self._contrast.finding.verdict

    @property
    def delta(self) -> float | None:
        """The change in pass rate (0.1 is ten points) or in mean score. None if no case can be compared."""
        return self._contrast.finding.delta

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of `delta`. It takes in zero exactly when the verdict is "cannot tell"."""
        return self._contrast.finding.interval

    @property
    def p_value(self) -> float:
        """From a two-sided sign-flip test on the per-case differences."""
        return self._contrast.finding.p_value

    @property
    def holdout(self) -> Comparison | None:
        """The same comparison on the hold-out, if both versions have been run there under the same names."""
        return Comparison(self._contrast.holdout) if self._contrast.holdout else None

    @property
    def holdout_verdict(self) -> str | None:
        """Beside `holdout`: "overfitting", "agrees" or "too small to tell"."""
        from workbench.analysis.overfitting import agreement

        return agreement(self._contrast, self._contrast.holdout) if self._contrast.holdout else None

    @property
    def fixed(self) -> pd.DataFrame:
        """The cases that did better in the last run, with `output_before` and `output_after`."""
        return self._contrast.frame("fixed")

    @property
    def broken(self) -> pd.DataFrame:
        """The cases that did worse in the last run, with `output_before` and `output_after`."""
        return self._contrast.frame("broken")

    @property
    def excluded(self) -> pd.DataFrame:
        """The cases that could not be compared, each with its `reason`."""
        return self._contrast.frame("excluded")

    @property
    def slices(self) -> pd.DataFrame:
        """Each label and category with its own `verdict`, greatest fall first. `p_value` allows for their number."""
        import pandas as pd

        from workbench.analysis.slices import Move, moves

        return pd.DataFrame(map(vars, moves(self._contrast)), columns=list(Move.__annotations__))

    def rates(self, by: str = "label", *, depth: int | None = None) -> pd.DataFrame:
        """Each run's pass rate by group on the paired cases, with `delta` and `cases`, greatest fall first.

        change.rates(by="category", depth=1)
        """
        return self._contrast.rates(by, depth)

    def chart(self, by: str = "label", *, depth: int | None = None) -> Figure:
        """`rates` as a Plotly figure, with each bar's count and interval."""
        from workbench.views.charts import comparison_chart

        return comparison_chart(self._contrast, by, depth)

    def markdown(self) -> str:
        """The verdict, the slices that moved and the broken cases, ready to paste in a pull request.

        >>> print(change.markdown())
        """
        from workbench.views.markdown import comparison_markdown

        return comparison_markdown(self._contrast)

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write one HTML file that needs no network, with the charts and searchable results. Returns its path.

        >>> change.report("change.html")
        """
        from workbench.views import report

        return report.save(report.destination(path), report.comparison_report(self._contrast))

    def __repr__(self) -> str:
        from workbench.views.comparisons import sentence

        return sentence(self._contrast)

    def _repr_html_(self) -> str:
        from workbench.views.comparisons import static_html

        return static_html(self._contrast)

    def _ipython_display_(self) -> None:
        from workbench.widgets.comparison_panel import show

        show(self._contrast)
