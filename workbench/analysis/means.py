"""A metric's mean with its interval, over a whole run or by group."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.analysis import groups, statistics
from workbench.analysis.groups import Ints, Members
from workbench.analysis.metrics import SPENDING, Measured
from workbench.analysis.statistics import Floats

MEAN_COLUMNS = ("mean", "low", "high", "cases", "errors")


@dataclass(frozen=True)
class Mean:
    """`mean` is None if errors took values that could have been anything. `partial` is then that of the rest."""

    mean: float | None = None
    low: float | None = None
    high: float | None = None
    cases: int = 0
    errors: int = 0
    partial: float | None = None


def overall(metric: Measured, table: pa.Table, family: Ints) -> Mean:
    return grouped(metric, table, family, groups.whole(table))[""]


def grouped(metric: Measured, table: pa.Table, family: Ints, members: Members) -> dict[str, Mean]:
    """Lowest first, unless lower is better. A case counts once, however many repeats it has."""
    size, values = len(members.names), metric.counted[members.row]
    errors = np.bincount(members.group, metric.errors[members.row], size).astype(int)
    known = ~np.isnan(values)
    if not known.any():
        return {name: Mean(errors=lost) for name, lost in zip(members.names, errors.tolist(), strict=True)}
    row, group = members.row[known], members.group[known]
    first, pair = _distinct(group, groups.coded(table["id"])[0][row])
    per_case = np.bincount(pair, values[known]) / np.bincount(pair)
    leader, kin = _distinct(group[first], family[row[first]])
    sample = statistics.Clustered(
        np.bincount(kin, per_case), np.bincount(kin).astype(float), group[first][leader], size
    )
    lows, highs = statistics.mean_interval(sample, *_reach(metric, per_case))

    found = {}
    columns = (sample.means, lows, highs, sample.cases, errors)
    for name, mean, low, high, cases, lost in zip(members.names, *(c.tolist() for c in columns), strict=True):
        if not cases or (lost and not metric.is_share):
            found[name] = Mean(cases=int(cases), errors=lost, partial=mean if cases else None)
        else:
            found[name] = Mean(mean, None if np.isnan(low) else low, None if np.isnan(high) else high, int(cases), lost)
    sign = -1 if metric.lower_is_better else 1
    return dict(sorted(found.items(), key=lambda item: (item[1].mean is None, sign * (item[1].mean or 0), item[0])))


def _distinct(one: Ints, other: Ints) -> tuple[Ints, Ints]:
    """Where each distinct pair first comes, and which pair each entry is."""
    return np.unique(one * (other.max() + 1) + other, return_index=True, return_inverse=True)[1:]


def _reach(metric: Measured, values: Floats) -> tuple[float, float, bool]:
    """How low and how high a value that has not been seen might be, and whether that is known."""
    least, most, mean = float(values.min()), float(values.max()), float(values.mean())
    looks_like_a_share = least >= 0 and most <= 1 and (least == 0 or most == 1) and metric.name not in SPENDING
    if metric.is_share or looks_like_a_share:
        return 0.0, 1.0, True
    lowest = 2 * least - mean
    return max(lowest, 0.0) if least >= 0 else lowest, 2 * most - mean, False


def frame(found: Mapping[str, Mean], index: str) -> pd.DataFrame:
    rows = pd.DataFrame(map(vars, found.values()), pd.Index(list(found), name=index), MEAN_COLUMNS)
    return rows.astype({"mean": float, "low": float, "high": float, "cases": int, "errors": int})
