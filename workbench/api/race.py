"""Several targets that were raced."""

from dataclasses import replace

import numpy as np
import pandas as pd

from workbench.analysis import ranking
from workbench.analysis.race import Contest
from workbench.analysis.ranking import Standing
from workbench.analysis.rates import overall
from workbench.analysis.usage import per_result
from workbench.api.run import Run
from workbench.store.case_store import CaseStore
from workbench.views import rankings
from workbench.wording import count


class Race:
    """Display it for the winner, the standings and what was saved.

    >>> race = tickets.race({"short": short_prompt, "long": long_prompt})
    >>> race.best, race.calls
    """

    def __init__(self, store: CaseStore, contest: Contest) -> None:
        self._contest = contest
        self.runs = {
            rival.name: Run(store, stored, replace(rival.recording.entrant.plan, resumed=False))
            for rival in contest.rivals
            if (stored := rival.recording.stored)
        }
        """By name. One that was stopped early is unfinished, and `run(target, name=..., reuse=True)` completes it."""
        self.calls = sum(rival.calls for rival in contest.rivals)
        """How many outputs were asked of the targets."""

    @property
    def best(self) -> list[str]:
        """The names of those that were not shown to be worse than another. Several are tied."""
        return [standing.name for standing in self._standings() if not standing.worse]

    @property
    def ranking(self) -> pd.DataFrame:
        """A row for each target, best first. Each rate is of the cases that the target ran."""
        return ranking.frame(self._standings())

    def _standings(self) -> list[Standing]:
        found = []
        for rival in self._contest.rivals:
            standing = Standing(rival.name, None, None, None, 0, rival.recording.info.model, None, None)
            if rival.results:
                run = self.runs[rival.name]._run
                reached = np.array([id not in rival.waiting for id in run.table["id"].to_pylist()])
                rate, taken = overall(run.table.filter(reached), run.family[reached]), per_result(run.table)
                figures = rate.rate, rate.low, rate.high, rate.cases
                standing = Standing(rival.name, *figures, standing.model, taken.cost, taken.latency)
            if rival.beaten_by:
                note = f"behind {rival.beaten_by} after {count(rival.reached, 'case')}"
                standing = replace(standing, worse=True, note=note)
            found.append(((standing.worse, -rival.reached, -(standing.value or 0)), standing))
        return [standing for _, standing in sorted(found, key=lambda item: item[0])]

    def __repr__(self) -> str:
        return rankings.race_text(self._contest, self._standings())

    def _repr_html_(self) -> str:
        return rankings.race_html(self._contest, self._standings())
