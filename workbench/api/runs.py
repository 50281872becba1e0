"""A set's runs, by name."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from workbench.api.run import Run
from workbench.errors import WorkbenchError, nearest
from workbench.store.case_store import CaseStore
from workbench.store.run_store import StoredRun, list_runs

if TYPE_CHECKING:
    import pandas as pd
    from plotly.graph_objects import Figure

    from workbench.analysis.runs import Point


class NoSuchRun(WorkbenchError, KeyError):
    __str__ = WorkbenchError.__str__  # KeyError's would put the message in quotes.


class Runs(Mapping[str, Run]):
    """`runs["v1"]` is the latest run of that name. A filtered or hold-out run does not displace a full one.

    Display it for a table of every run and the trend of the full ones.
    """

    def __init__(self, store: CaseStore) -> None:
        self._store = store
        self._stored = list_runs(store.folder)
        self._named: dict[str, StoredRun] = {}
        for run in self._stored:
            held = self._named.get(run.info.name)
            if held is None or run.info.covers_dev or not held.info.covers_dev:
                self._named[run.info.name] = run

    @property
    def all(self) -> list[Run]:
        """Every run, oldest first, those that a later one of the same name displaced included."""
        return [Run(self._store, run) for run in self._stored]

    def to_frame(self) -> pd.DataFrame:
        """A row for each run in `all`, with its counts, rate and interval. `scope` is "full" for those in the trend.

        `cost` is the mean for a result, in dollars, and `latency` the median, in seconds.
        """
        import pandas as pd

        from workbench.analysis.runs import RATE_COLUMNS, points

        rows = (
            {"name": p.info.name, "started": pd.Timestamp(p.info.started), "version": p.info.version}
            | {"scope": p.scope, "pinned": p.pinned, **vars(p.total)}
            | {"model": p.info.model, "cost": p.taken.cost, "latency": p.taken.latency}
            for p in points(self._store, self._stored)
        )
        names = ["name", "started", "version", "scope", "pinned", *RATE_COLUMNS, "model", "cost", "latency"]
        return pd.DataFrame(rows, columns=names).astype({"cost": float, "latency": float})

    def chart(self) -> Figure:
        """The pass rate of each full run as a Plotly figure, marked where the set changed.

        >>> tickets.runs.chart()
        """
        from workbench.views.trend import trend_chart

        return trend_chart(self._latest())

    def _latest(self) -> list[Point]:
        from workbench.analysis.runs import points
        from workbench.views.trend import LATEST

        return points(self._store, self._stored[-LATEST:])

    def __getitem__(self, name: str) -> Run:
        if name not in self._named:
            raise NoSuchRun(f"{self._store.folder.path} has no run named {name!r}. {nearest(name, self._named)}")
        return Run(self._store, self._named[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._named)

    def __len__(self) -> int:
        return len(self._named)

    def __repr__(self) -> str:
        from workbench.views.trend import text

        return text(self._latest(), len(self._stored))

    def _repr_html_(self) -> str:
        from workbench.views.trend import table_html

        return table_html(self._latest(), len(self._stored), headed=True)

    def _ipython_display_(self) -> None:
        from workbench.widgets.results import show_trend

        show_trend(self._latest(), len(self._stored))
