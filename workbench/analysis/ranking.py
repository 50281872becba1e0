"""Several runs, best first, and which of them are shown to be worse."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations

import numpy as np
import pandas as pd

from workbench.analysis import means, rates
from workbench.analysis.comparison import PairedComparison
from workbench.analysis.groups import Ints
from workbench.analysis.pairing import Side
from workbench.analysis.statistics import ALPHA
from workbench.analysis.usage import per_result
from workbench.wording import count


@dataclass(frozen=True)
class Standing:
    name: str
    value: float | None
    low: float | None
    high: float | None
    cases: int
    model: str | None
    cost: float | None
    """The mean for a result, in dollars."""
    latency: float | None
    """The median, in seconds."""
    worse: bool = False
    note: str = ""


@lru_cache(maxsize=1)
def ranking(comparison: PairedComparison) -> list[Standing]:
    """The figures are of the cases that all the runs share. Each test takes all that its two runs share."""
    standings = [_standing(comparison, *shared) for shared in comparison.shared]
    lost = [int(side.lost.sum()) for side, _, _ in comparison.shared]
    order = sorted(range(len(lost)), key=lambda at: (-comparison.scale.sign * (standings[at].value or 0), lost[at]))
    # Any run might have come top, so every pair counts as a test.
    alpha = ALPHA / (len(order) * (len(order) - 1) / 2)
    # If the runs differ in their cases or their scoring, the top one cannot stand for all the others.
    top_will_do = all(len(side.case) == len(rows) for side, rows, _ in comparison.shared)
    winners = set()
    for one, other in combinations(order, 2):
        if (one == order[0] or not top_will_do) and not (standings[one].worse and standings[other].worse):
            sign, obstacle = _against(comparison, one, other, alpha)
            top_will_do = top_will_do and not obstacle
            if sign:
                winner, loser = (one, other) if sign < 0 else (other, one)
                winners.add(standings[winner].name)
                standings[loser] = replace(standings[loser], worse=True, note="")
            elif obstacle and one == order[0]:
                standings[other] = replace(standings[other], note=f"{obstacle} {standings[one].name}")
    for place, errors in enumerate(lost):
        if errors and not (standings[place].worse or standings[place].note):
            standings[place] = replace(standings[place], note=f"{count(errors, 'error')} left out")
    return sorted(
        (standings[place] for place in order),
        key=lambda each: (each.worse, not each.worse and each.name not in winners),
    )


def frame(standings: Sequence[Standing], value: str = "rate") -> pd.DataFrame:
    rows = pd.DataFrame(map(vars, standings)).set_index("name").drop(columns="note").rename(columns={"value": value})
    return rows.astype(dict.fromkeys((value, "low", "high", "cost", "latency"), float))


def _standing(comparison: PairedComparison, side: Side, rows: Ints, latest: Ints) -> Standing:
    table, family = side.table.select(["id", "status"]).take(rows), comparison.runs[-1].family[latest]
    if not len(rows):
        return Standing(side.name, None, None, None, 0, side.info.model, None, None)
    if comparison.on == "pass":
        rate = rates.overall(table, family)
        figures = rate.rate, rate.low, rate.high, rate.cases
    else:
        mean = means.overall(comparison.measured(side, rows), table, family)
        figures = mean.mean, mean.low, mean.high, mean.cases
    taken = per_result(side.table, np.isin(np.arange(side.table.num_rows), rows))
    return Standing(side.name, *figures, side.info.model, taken.cost, taken.latency)


def _against(comparison: PairedComparison, top: int, other: int, alpha: float) -> tuple[int, str]:
    """1 if the other is shown to be better, and -1 if worse. With 0 comes whatever kept them from being compared."""
    pair, runs = comparison, [comparison.runs[place] for place in sorted((top, other))]
    if {top, other} != {0, len(comparison.runs) - 1}:
        if comparison.on == "score" and all(run.mean_score is None for run in runs):
            return 0, "no score to compare with"
        pair = PairedComparison(runs, comparison.on, lower_is_better=comparison.lower_is_better)
    if pair.scoring_changes:
        return 0, f"scored with different {' and '.join(pair.scoring_changes)} than"
    if pair.estimate.delta is None:
        return 0, "no case to compare with"
    if pair.estimate.verdict == "cannot tell" or pair.p_despite_errors() >= alpha:
        return 0, ""
    return (1 if (pair.estimate.verdict == "better") == (other > top) else -1), ""
