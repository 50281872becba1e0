"""Two runs case by case: what each case is worth in each, and why some cannot be compared."""

import math
from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.analysis import groups
from workbench.analysis.groups import ERROR, PASS, UNSCORED, Ints, Mask, holds
from workbench.analysis.metrics import Measured
from workbench.analysis.runs import MarkedRun
from workbench.analysis.scales import SCORE, Scale
from workbench.analysis.statistics import Floats
from workbench.cases import columns
from workbench.cases.schema import JUDGED, TESTED, TESTED_SHAPES, differing
from workbench.cases.trials import NO_ANSWER
from workbench.cases.values import known_to_differ


class Side:
    """One run's values. `value` and `lost` have an entry for each result, `ids` and `mean` for each case.

    People's marks count for the cases in `by_people`, and every other case has its automatic verdict.
    """

    def __init__(self, run: MarkedRun, name: str, by_people: Collection[str] = ()) -> None:
        """The values are 1 for a pass and 0 for a fail."""
        self.run, self.name, self.info, self.table = run, name, run.info, run.with_marks_on(by_people)
        self.case, self.ids = groups.coded(self.table["id"])
        self.first = np.unique(self.case, return_index=True)[1]
        status = groups.statuses(self.table)
        self.crashed = (status == ERROR) & holds(pc.equal(self.table["error_in"], "target"))
        # An error of the provider, the simulated user, a check or the judge says nothing about the target.
        self.lost = (status == ERROR) & ~self.crashed
        self.crashes = int(self.crashed.sum())
        self.value = np.where(self.lost | (status == UNSCORED), np.nan, status == PASS)

    def with_values(self, value: Floats, lost: Mask, crashes: int = 0) -> Side:
        """`crashes` is how many of the values stand for an error in the target."""
        side = copy(self)
        for cached in ("mean", "means", "worst", "best"):
            vars(side).pop(cached, None)
        side.value, side.lost, side.crashes = np.where(lost, np.nan, value), lost, crashes
        return side

    def on_score(self) -> Side:
        judged = self.judged()
        crashed = self.crashed & judged
        value = np.where(crashed, SCORE.worst, self.table["score"].to_numpy())
        return self.with_values(value, judged & np.isnan(value), int(crashed.sum()))

    def on_metric(self, metric: Measured, scale: Scale) -> Side:
        """A share is 0 where the target gave nothing to measure. Any other metric's worst is not known."""
        not_its_doing = holds(pc.is_in(self.table["error_in"], pa.array(["provider", "simulator"], pa.large_string())))
        nothing = metric.errors & ~not_its_doing & metric.is_share
        value = scale.sign * np.where(nothing, 0.0, metric.values)
        return self.with_values(value, metric.errors & ~nothing, int(nothing.sum()))

    def on_criterion(self, name: str) -> Side:
        """An output that a person passed meets every criterion."""
        cells = self.table[f"check.{name}"]
        met = holds(cells) | (self.value == 1)
        value = np.where(self.crashed, 0.0, np.where(holds(cells.is_valid()), met, np.nan))
        return self.with_values(value, self.lost & np.isnan(value))

    @cached_property
    def mean(self) -> Floats:
        return self.mean_if(np.nan)

    @cached_property
    def means(self) -> dict[str, float | None]:
        return {id: None if math.isnan(mean) else mean for id, mean in zip(self.ids, self.mean.tolist(), strict=True)}

    def tries_if(self, assumed: float) -> Ints:
        """How many of each case's repeats have a value, if those lost to errors had this one."""
        return np.bincount(self.case, ~np.isnan(np.where(self.lost, assumed, self.value))).astype(np.int64)

    def mean_if(self, assumed: float, most: Ints | None = None) -> Floats:
        """Each case's mean over its repeats, or the first `most` of them, likewise. NaN where there is none."""
        value = np.where(self.lost, assumed, self.value)
        known = ~np.isnan(value)
        if most is not None:
            earlier = known.cumsum() - known  # A case's rows are next to each other.
            known &= earlier - earlier[self.first][self.case] < most[self.case]
        totals, counts = np.bincount(self.case, np.where(known, value, 0)), np.bincount(self.case, known)
        return np.where(counts > 0, totals / np.maximum(counts, 1), np.nan)

    @cached_property
    def worst(self) -> Ints:
        """The row of each case's worst repeat, or of one that was lost if all were."""
        return self._leading(self.value)

    @cached_property
    def best(self) -> Ints:
        return self._leading(-self.value)

    def _leading(self, key: Floats) -> Ints:
        order = np.lexsort((key, self.case))
        return order[np.unique(self.case[order], return_index=True)[1]]

    def judged(self) -> Mask:
        own = np.any([holds(self.table[name].is_valid()) for name in (*JUDGED, "score")], axis=0)
        return np.asarray(own | bool((self.info.judge or {}).get("rubric")))


@dataclass(frozen=True)
class Pairs:
    """Cases that are the same in both runs, by their place in each, and the reason for each id left out."""

    before: Ints
    after: Ints
    measured: Mask
    excluded: dict[str, str]


def judged_by_people(runs: Sequence[MarkedRun]) -> set[str]:
    """The cases whose marks can be compared: in none of the runs is an output left to the automatic verdict."""
    marked: set[str] = set()
    automatic: set[str] = set()
    for run in runs if any(run.marked for run in runs) else ():
        rows, is_marked = run.table.select(["id", "status", "marked"]), pc.field("marked").is_valid()
        marked.update(rows.filter(is_marked)["id"].to_pylist())
        automatic.update(rows.filter(~is_marked & pc.field("status").isin(["pass", "fail"]))["id"].to_pylist())
    return marked - automatic


def pair(before: Side, after: Side, on: str) -> Pairs:
    places = {id: place for place, id in enumerate(before.ids)}
    partner = np.array([places.get(id, -1) for id in after.ids], np.int64)
    new = np.flatnonzero(partner >= 0)
    old = partner[new]
    edits = _edits(before.table, before.first[old], after.table, after.first[new])
    excluded = {after.ids[new[at]]: f"{', '.join(fields)} changed between the runs" for at, fields in edits.items()}
    if before.info.user and after.info.user and known_to_differ(before.info.user, after.info.user):
        simulated = np.flatnonzero(holds(after.table["user_goal"].is_valid())[after.first[new]]).tolist()
        excluded |= {after.ids[new[at]]: "the runs had different simulated users" for at in simulated}
        edits |= {at: [] for at in simulated}
    old, new = np.delete(old, list(edits)), np.delete(new, list(edits))
    measured = ~np.isnan(before.mean[old] - after.mean[new])
    for a, b in zip(old[~measured], new[~measured], strict=True):
        gaps = [_gap(side, case, on) for side, case in ((before, a), (after, b)) if np.isnan(side.mean[case])]
        excluded[after.ids[b]] = "; ".join(dict.fromkeys(gaps))
    for side, other in ((before, set(after.ids)), (after, set(before.ids))):
        excluded |= {id: f"only in {side.name}" for id in side.ids if id not in other}
    return Pairs(old, new, measured, excluded)


def _edits(before: pa.Table, old: Ints, after: pa.Table, new: Ints) -> dict[int, list[str]]:
    edits: dict[int, list[str]] = {}
    for name in (name for name in TESTED if any(t[name].null_count < t.num_rows for t in (before, after))):
        a, b = columns.taken(before.select([name]), old.tolist()), columns.taken(after.select([name]), new.tolist())
        same = holds(pc.equal(a[name], b[name])) | holds(pc.and_(a[name].is_null(), b[name].is_null()))
        unlike = np.flatnonzero(~same)
        # Unlike text may still be the same JSON, with its keys in another order.
        cells = (columns.to_rows(table.take(unlike), {name: TESTED_SHAPES[name]}) for table in (a, b))
        for at, was, now in zip(unlike.tolist(), *cells, strict=True):
            if differing(was, now, [name]):
                edits.setdefault(at, []).append(name)
    return edits


def _gap(side: Side, case: int, on: str) -> str:
    row = side.worst[case]
    if side.lost[row]:
        if on == "preference" and side.table["error_in"][row].as_py() not in NO_ANSWER:
            return "the judge gave no preference"
        place = side.table["error_in"][row].as_py() or ("judge" if on == "score" else on)
        return f"{place} error in {side.name}"
    return {
        "pass": f"no criteria and no mark in {side.name}",
        "score": "no score from a judge",
        "preference": "no preference was given",
    }.get(on, f"no {on} in {side.name}")
