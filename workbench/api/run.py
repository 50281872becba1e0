"""A finished run."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workbench.analysis.outcome import Outcome
from workbench.store.case_store import CaseStore
from workbench.store.run_store import StoredRun

if TYPE_CHECKING:
    import pandas as pd
    from plotly.graph_objects import Figure


class Run:
    """What a target did on a set. Display it for the rate, the charts and the results.

    >>> v1 = tickets.run(my_app, name="v1")
    >>> v1.pass_rate, v1.interval
    >>> v1.failures
    """

    def __init__(self, store: CaseStore, stored: StoredRun) -> None:
        self._store, self._stored = store, stored
        self._outcome = Outcome(stored)

    @property
    def name(self) -> str:
        return self._stored.info.name

    @property
    def version(self) -> str:
        """The version of the set that was run."""
        return self._stored.info.version

    @property
    def finished(self) -> bool:
        """False if the run was stopped before every case had a result."""
        return self._stored.info.finished

    @property
    def results(self) -> pd.DataFrame:
        """A row for each case and repeat."""
        return self._outcome.frame.copy()

    @property
    def failures(self) -> pd.DataFrame:
        """The rows of `results` that failed or errored."""
        frame = self._outcome.frame
        return frame[frame["status"].isin(["fail", "error"])]

    @property
    def pass_rate(self) -> float | None:
        """Passes over passes, fails and errors. None if every case is unscored."""
        return self._outcome.total.rate

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% Wilson interval of the pass rate, counting cases and not calls."""
        total = self._outcome.total
        return None if total.low is None or total.high is None else (total.low, total.high)

    @property
    def mean_score(self) -> float | None:
        """The mean of the judge's 1 to 10 scores. None if nothing was judged."""
        return self._outcome.mean_score

    def rates(self, by: str = "label", *, depth: int | None = None) -> pd.DataFrame:
        """Counts, rate and interval by label, category, kind, difficulty, source, tags or criterion.

        >>> v1.rates(by="category", depth=1)
        """
        return self._outcome.rates(by, depth)

    def chart(self, by: str = "label", *, depth: int | None = None) -> Figure:
        """`rates` as a Plotly figure, worst first."""
        from workbench.views.charts import rates_chart

        return rates_chart(self._outcome, by, depth)

    def __repr__(self) -> str:
        from workbench.views.runs import headline

        return headline(self._outcome)

    def _repr_html_(self) -> str:
        from workbench.views.runs import static_html

        return static_html(self._outcome)

    def _ipython_display_(self) -> None:
        from workbench.widgets.run_panel import show

        show(self._outcome)
