"""Runs compared case by case."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from workbench.api.run import Run
from workbench.errors import WorkbenchError
from workbench.scoring.judge import Judge
from workbench.store.marks import author
from workbench.views.progress import progress
from workbench.wording import quote

if TYPE_CHECKING:
    import os
    from pathlib import Path

    import pandas as pd
    from plotly.graph_objects import Figure

    from workbench.analysis.comparison import PairedComparison
    from workbench.analysis.preferences import Duel, Preferences


def compare(
    a: Run, b: Run, *more: Run, on: str = "pass", lower_is_better: bool | None = None, judge: Any = None
) -> Comparison:
    """Whether the last run is better than the first, on the cases that are the same in both. More are also ranked.

    on: "score" for the judge's 1 to 10 scores, a metric's name, or "preference" to ask `judge` which output is better.
    lower_is_better: for a metric. By default that holds only for cost.
    judge: a Judge or a model, or "people" for the choices made in `.review()`.

        change = wb.compare(v1, v2)
        change.verdict      # "better", "worse" or "cannot tell"
        change.broken       # the cases that v2 broke, with both outputs
    """
    from workbench.analysis.comparison import PairedComparison

    runs = (a, b, *more)
    for run in runs:
        if not isinstance(run, Run):
            raise WorkbenchError(
                f"compare takes runs, and was given {quote(run)}. Pass what .run() returned, or a set's .runs[name]."
            )
    if not isinstance(on, str):
        raise WorkbenchError(f"Runs cannot be compared on={quote(on)}. Use 'pass', 'score' or a metric's name.")
    if on == "preference":
        return Comparison(PairedComparison([a._run, b._run], _preferences(runs, judge), None, None, lower_is_better))
    if judge is not None:
        raise WorkbenchError("judge= is for on='preference'. To grade a run with another judge, use its .rescore().")
    if on == "pass" and all(run._run.has_only_metrics for run in runs):
        shares = (name for name, metric in a._run.metrics.items() if metric.is_share)
        on = next((name for name in shares if all(name in run._run.metrics for run in runs)), on)
    holdout = _on_the_hold_out(a, runs[-1], on, lower_is_better)
    return Comparison(PairedComparison([run._run for run in runs], on, holdout, runs[-1]._retrials, lower_is_better))


def _on_the_hold_out(a: Run, b: Run, on: str, lower_is_better: bool | None) -> PairedComparison | None:
    from workbench.analysis.comparison import PairedComparison
    from workbench.analysis.holdout import holdout_run

    found = ((run._store, holdout_run(run._store.folder, run._stored.info)) for run in (a, b))
    held = [Run(store, stored)._run for store, stored in found if stored]
    if len(held) < 2 or held[0].info.id == held[1].info.id or on == "latency":
        return None
    if not all(on == "pass" or (run.mean_score is not None if on == "score" else on in run.metrics) for run in held):
        return None
    return PairedComparison(held, on, lower_is_better=lower_is_better)


def _preferences(runs: Sequence[Run], judge: Any) -> Preferences:
    from workbench.analysis.preferences import PEOPLE, by_judge, by_people

    if len(runs) > 2:
        raise WorkbenchError("A preference is between two runs. Compare them a pair at a time.")
    marked = [run._run for run in runs]
    if isinstance(judge, str) and judge == PEOPLE:
        return by_people(marked)
    return by_judge(marked, judge if isinstance(judge, Judge) else Judge(judge), progress)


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
        """The change in pass rate (0.1 is ten points) or in the mean. None if no case can be compared.

        For a preference it is the share of wins less the share of losses.
        """
        delta = self._comparison.estimate.delta
        return None if delta is None else self._comparison.scale.as_measured(delta)

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of `delta`. It takes in zero exactly when the verdict is "cannot tell"."""
        low, high = sorted(map(self._comparison.scale.as_measured, self._comparison.estimate.interval))
        return low, high

    @property
    def p_value(self) -> float:
        """From a two-sided sign-flip test on the per-case differences."""
        return self._comparison.estimate.p_value

    @property
    def wins(self) -> int:
        """How many cases the last run did better on."""
        return int((self._comparison.differences > 0).sum())

    @property
    def losses(self) -> int:
        return int((self._comparison.differences < 0).sum())

    @property
    def ties(self) -> int:
        return int((self._comparison.differences == 0).sum())

    @property
    def changed_mind(self) -> int | None:
        """For a preference: on how many pairs the judge's answer depended on the order."""
        return found.changed_mind if (found := self._comparison.preferences) else None

    @property
    def ranking(self) -> pd.DataFrame:
        """A row for each run, best first, on the cases that all share. `worse` marks those not in `best`.

        `cost` is the mean for a result, in dollars, and `latency` the median, in seconds.
        """
        from workbench.analysis.ranking import frame, ranking

        return frame(ranking(self._comparison), "rate" if self._comparison.on == "pass" else "mean")

    @property
    def best(self) -> list[str]:
        """The top run, and those not shown to be worse than it, allowing for how many were tried."""
        from workbench.analysis.ranking import ranking

        return [standing.name for standing in ranking(self._comparison) if not standing.worse]

    @property
    def outputs(self) -> pd.DataFrame:
        """A row for each case and a column for each run. The cases on which their verdicts differ come first."""
        from workbench.analysis.lineup import frame, lineup

        return frame(lineup(self._comparison), self._comparison.names)

    def tradeoff(self, against: str | None = None) -> Figure:
        """The ranking against "cost" or "latency", as a Plotly figure. By default, cost if every run's is known."""
        from workbench.analysis.ranking import ranking
        from workbench.views import rankings

        standings = ranking(self._comparison)
        if (against := against or rankings.axis_for(standings) or "latency") not in ("cost", "latency"):
            raise WorkbenchError(f"Runs cannot be charted against={quote(against)}. Use 'cost' or 'latency'.")
        return rankings.chart(standings, self._comparison.scale, against)

    def review(self) -> Any:
        """A panel in which you pick the better of two outputs, without knowing which run gave which."""
        from workbench.widgets.preference import PreferencePanel

        return PreferencePanel([self._comparison.runs[end].current() for end in (0, -1)])

    def prefer(self, id: str, run: str | None, *, repeat: int = 0, by: str | None = None) -> None:
        """Store which run's output for a case you prefer: its name, "tie", or None to take a choice back.

        >>> change.prefer("k3f09a61c2d7", "v2")
        >>> wb.compare(v1, v2, on="preference", judge="people")
        """
        from workbench.analysis.preferences import prefer

        if (duel := self._duels.get((id, repeat))) is None:
            raise WorkbenchError(f"These runs do not have two different outputs for case {id!r}. See `.outputs`.")
        names = self._comparison.before.name, self._comparison.after.name
        winners: dict[str | None, str | None] = {
            None: None,
            "tie": "tie",
            **dict(zip(names, duel.digests, strict=True)),
        }
        if run not in winners:
            raise WorkbenchError(f"{quote(run)} is neither run. Pass {names[0]!r}, {names[1]!r}, 'tie' or None.")
        folder = self._comparison.runs[-1].store.folder
        prefer(folder, duel, winners[run], author(folder, by))

    @cached_property
    def _duels(self) -> dict[tuple[str, int], Duel]:
        from workbench.analysis.preferences import Preferences

        duels = Preferences([self._comparison.runs[end] for end in (0, -1)]).duels
        return {(duel.case["id"], duel.repeat): duel for duel in duels}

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
        moves = self.moves
        return moves[moves["by"].isin(["label", "category"])].drop(columns=["before", "after"]).reset_index(drop=True)

    @property
    def moves(self) -> pd.DataFrame:
        """`slices`, and the classes, criteria and metrics in which enough cases changed for a test."""
        import pandas as pd

        from workbench.analysis.slices import Move, moves

        names = [name for name in Move.__annotations__ if name not in ("scale", "fragile")]
        return pd.DataFrame(map(vars, moves(self._comparison)), columns=names)

    def rates(self, by: str = "label", *, depth: int | None = None) -> pd.DataFrame:
        """Each run's pass rate or mean by group on the paired cases, with `delta` and `cases`, greatest fall first.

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
