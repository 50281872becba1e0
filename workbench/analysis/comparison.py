"""The last of some runs against the first: the verdict, and the cases behind it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.analysis import groups, pairing, rates, statistics
from workbench.analysis.groups import Ints
from workbench.analysis.pairing import SCALES, Mask, Side
from workbench.analysis.rates import Rate
from workbench.analysis.runs import ROW_SHAPES, MarkedRun
from workbench.analysis.scoring_changes import scoring_changes
from workbench.analysis.statistics import ALPHA, Floats
from workbench.analysis.usage import PerResult, per_result
from workbench.cases import columns
from workbench.cases.selection import HoldOut
from workbench.errors import WorkbenchError
from workbench.running.retrials import Retrials
from workbench.wording import quote

Movement = Literal["broken", "fixed", "excluded"]


@dataclass(frozen=True)
class Estimate:
    """`fragile` means that the test found a difference, which the results lost to errors could overturn."""

    verdict: Literal["better", "worse", "cannot tell"]
    delta: float | None
    interval: tuple[float, float]
    p_value: float
    fragile: bool = False
    cases_needed: int | None = None


@dataclass(frozen=True)
class Listed:
    """A case that was fixed, broken or excluded, with the row of each run that shows it best."""

    id: str
    before: int | None
    value_before: float | None
    after: int | None
    value_after: float | None
    reason: str | None


@dataclass(frozen=True)
class Evidence:
    """Each pair's difference, and the same over only as many repeats as both runs have of that case.

    The test reads the second: if one side has more repeats, even equal targets differ more often in one direction.
    """

    differences: Floats
    balanced: Floats
    family: Ints

    def of(self, pairs: Ints | Mask) -> Evidence:
        return Evidence(self.differences[pairs], self.balanced[pairs], self.family[pairs])

    def known(self) -> Evidence:
        return self.of(~np.isnan(self.differences))

    @cached_property
    def delta(self) -> float:
        return round(float(self.differences.mean()), 12) + 0.0

    @cached_property
    def families(self) -> tuple[Floats, Floats]:
        """Each one's sum and size. A family is one piece of evidence."""
        return statistics.by_family(self.balanced, self.family)

    @cached_property
    def p_value(self) -> float:
        return statistics.sign_flip(self.families[0]) if self.delta * self.balanced.sum() > 0 else 1.0

    def interval(self, span: float) -> tuple[float, float]:
        low, high = statistics.difference_interval(*self.families, span, self.p_value)
        return min(low, self.delta), max(high, self.delta)


class PairedComparison:
    def __init__(
        self,
        runs: Sequence[MarkedRun],
        on: str = "pass",
        holdout: PairedComparison | None = None,
        retrials: Retrials | None = None,
    ) -> None:
        """`retrials` are the last run's, if its checks are at hand."""
        if on not in tuple(SCALES):
            raise WorkbenchError(f"Runs cannot be compared on={quote(on)}. Use 'pass' or 'score'.")
        self.runs, self.on, self.holdout = runs, on, holdout
        self.names = _distinct([run.info.name for run in runs])
        if on == "score" and not self.has_scores:
            raise WorkbenchError(
                f"on='score' needs a judge's scores, and neither {self.names[0]!r} nor {self.names[-1]!r} has any. "
                "Leave it out to compare pass rates."
            )
        self.by_people = pairing.judged_by_people([runs[0], runs[-1]])
        self.before, self.after = (Side(runs[end], self.names[end], on, self.by_people) for end in (0, -1))
        self.pairs = pairing.pair(self.before, self.after, on)
        self.scoring_changes = scoring_changes(self.before, self.after, self.pairs, retrials)
        self.old, self.new = self.pairs.before[self.pairs.measured], self.pairs.after[self.pairs.measured]
        self.differences = _minus(self.after.mean[self.new], self.before.mean[self.old])

    @property
    def has_scores(self) -> bool:
        return any(self.runs[end].mean_score is not None for end in (0, -1))

    @cached_property
    def estimate(self) -> Estimate:
        worst, best = SCALES[self.on]
        span = best - worst
        if not len(self.differences):
            return Estimate("cannot tell", None, (-span, span), 1.0)
        seen = self.evidence
        if self.scoring_changes:
            return Estimate("cannot tell", seen.delta, (-span, span), seen.p_value)
        # The results that errors took may have gone either way, so the interval takes in both extremes.
        extremes = [self.evidence_if(*lost).known() for lost in ((best, worst), (worst, best)) if self.lost]
        lows, highs = zip(*(evidence.interval(span) for evidence in (seen, *extremes)), strict=True)
        low, high = min(lows), max(highs)
        if seen.p_value >= ALPHA:
            sums, sizes = seen.families
            needed = statistics.cases_needed(sums, len(self.differences) / len(sizes))
            return Estimate("cannot tell", seen.delta, (low, high), seen.p_value, cases_needed=needed)
        if low <= 0 <= high:
            return Estimate("cannot tell", seen.delta, (low, high), seen.p_value, fragile=True)
        return Estimate("better" if seen.delta > 0 else "worse", seen.delta, (low, high), seen.p_value)

    @cached_property
    def evidence(self) -> Evidence:
        return self.evidence_if(np.nan, np.nan).known()

    def evidence_if(self, before: float, after: float) -> Evidence:
        """For every pair, if the results that each run lost to errors had these values. NaN where it has none."""
        sides = ((self.before, self.pairs.before, before), (self.after, self.pairs.after, after))
        common = np.minimum(*(side.tries_if(assumed)[cases] for side, cases, assumed in sides))
        whole, balanced = [], []
        for side, cases, assumed in sides:
            most = np.zeros(len(side.ids), np.int64)
            most[cases] = common
            whole.append(side.mean_if(assumed)[cases])
            balanced.append(side.mean_if(assumed, most)[cases])
        family = self.runs[-1].family[self.after.first[self.pairs.after]]
        return Evidence(_minus(whole[1], whole[0]), _minus(balanced[1], balanced[0]), family)

    @property
    def spending(self) -> tuple[PerResult, PerResult]:
        """What a result took in each of the two runs, on the paired cases."""
        old, new = (
            per_result(side.table, np.isin(side.case, cases))
            for side, cases in ((self.before, self.old), (self.after, self.new))
        )
        return old, new

    @property
    def means(self) -> tuple[float, float]:
        return float(self.before.mean[self.old].mean()), float(self.after.mean[self.new].mean())

    @cached_property
    def lost(self) -> int:
        """How many results of unchanged cases were left out for an error that was not the target's."""
        sides = ((self.before, self.pairs.before), (self.after, self.pairs.after))
        return sum(int(np.isin(side.case[side.lost], cases).sum()) for side, cases in sides)

    @cached_property
    def lapsed(self) -> int:
        """How many of the excluded cases passed in the first run, and do not in the last."""
        before, after = self.before.means, self.after.means
        return sum(bool(before.get(id)) and id in after and not after[id] for id in self.pairs.excluded)

    @property
    def may_be_worse(self) -> bool:
        """It would be, if those had broken."""
        differences = np.append(self.evidence.families[0], -np.ones(self.lapsed))
        return self.on == "pass" and bool(differences.sum() < 0) and statistics.sign_flip(differences) < ALPHA

    def unused_marks(self, end: Literal[0, -1]) -> int:
        """How many of the first or the last run's marks have none in the other to be compared with."""
        table = (self.before, self.after)[end].table
        return int(self.runs[end].marked - (table.num_rows - table["marked"].null_count))

    @property
    def looks_at_hold_out(self) -> bool:
        return any(run.looks_at_hold_out for run in self.runs)

    def shown(self, change: Movement) -> list[Listed]:
        held = HoldOut(self.runs[0].hold_out.ids | self.runs[-1].hold_out.ids)
        return [case for case in self.listed(change) if not held.hides(case.id)]

    def on_request(self, change: Movement) -> list[Listed]:
        return self.listed(change) if self.looks_at_hold_out else self.shown(change)

    def listed(self, change: Movement) -> list[Listed]:
        """Hold-out cases too, so it is for counting."""
        reasons: Mapping[str, str | None]
        if change == "excluded":
            reasons = self.pairs.excluded
        else:
            moved = self.new[self.differences > 0 if change == "fixed" else self.differences < 0]
            reasons = dict.fromkeys(self.after.ids[case] for case in moved)
        before = _shown(self.before, self.before.best if change == "broken" else self.before.worst)
        after = _shown(self.after, self.after.best if change == "fixed" else self.after.worst)
        absent: tuple[int | None, float | None] = (None, None)
        return [Listed(id, *before.get(id, absent), *after.get(id, absent), why) for id, why in reasons.items()]

    def cases(self, listed: Sequence[Listed]) -> pa.Table:
        """The listed cases as the later run knew them, with what each run made of them."""
        old, new = (
            self.before.table.take(pa.array([case.before for case in listed], pa.int64())),
            self.after.table.take(pa.array([case.after for case in listed], pa.int64())),
        )
        in_later = new["id"].is_valid()
        table = {
            name: pc.if_else(in_later, new[name], old[name])
            for name in ("id", "input", "files", "user_goal", "expected", "label", "category")
        }
        table["reason"] = pa.array([case.reason for case in listed], pa.large_string())
        for name in ("output", "status", "reason"):
            table |= {f"{name}_before": old[name], f"{name}_after": new[name]}
        table["before"] = pa.array([case.value_before for case in listed], pa.float64())
        table["after"] = pa.array([case.value_after for case in listed], pa.float64())
        return pa.table(table)

    def frame(self, change: Movement) -> pd.DataFrame:
        frame = columns.to_frame(self.cases(self.on_request(change)), ROW_SHAPES)
        if change != "excluded":
            return frame.drop(columns="reason")
        shown = set(frame["id"])
        if hidden := [id for id in self.pairs.excluded if id not in shown]:
            return pd.concat([frame, pd.DataFrame({"id": hidden, "reason": "held out"})], ignore_index=True)
        return frame

    @cached_property
    def shared(self) -> list[tuple[Side, Ints, Ints]]:
        """Each run's rows for the cases that all the runs can be compared on, and those cases' rows in the last."""
        between = zip(self.runs[1:-1], self.names[1:-1], strict=True)
        middle = [Side(run, name, self.on, self.by_people) for run, name in between]
        paired = [(self.before, self.pairs), *((side, pairing.pair(side, self.after, self.on)) for side in middle)]
        common = self.new
        for _, pairs in paired:
            common = np.intersect1d(common, pairs.after[pairs.measured])
        shared = []
        for side, own, last in (*((s, p.before, p.after) for s, p in paired), (self.after, common, common)):
            partner = np.full(len(side.ids), -1)
            partner[own] = last
            rows = np.flatnonzero(np.isin(partner[side.case], common) & ~side.lost)
            shared.append((side, rows, self.after.first[partner[side.case[rows]]]))
        return shared

    def grouped(self, by: str, depth: int | None = None) -> dict[str, dict[str, Rate]]:
        """From group to run to pass rate, greatest fall first. A relabelled case goes by its label in the last run."""
        column = groups.column_for(by, depth)
        found = {}
        for side, rows, latest in self.shared:
            own = groups.ready_for(by, side.table, side.info)
            cells = own[column].take(rows) if by == "criterion" else self.after.table[column].take(latest)
            table = side.table.select(["id", "status"]).take(rows).append_column(column, cells)
            found[side.name] = rates.grouped(table, self.runs[-1].family[latest], by, depth)
        every = dict.fromkeys(group for run in reversed(found.values()) for group in run)
        table = {group: {name: run.get(group, Rate()) for name, run in found.items()} for group in every}
        return dict(sorted(table.items(), key=lambda item: self._gain(item[1]) or 0))

    def rates(self, by: str, depth: int | None = None) -> pd.DataFrame:
        found = self.grouped(by, depth)
        rows = [
            (*(rate.rate for rate in runs.values()), self._gain(runs), max(rate.cases for rate in runs.values()))
            for runs in found.values()
        ]
        frame = pd.DataFrame(rows, pd.Index(list(found), name=by), [*self.names, "delta", "cases"], float)
        return frame.astype({"cases": int})

    def _gain(self, runs: dict[str, Rate]) -> float | None:
        before, after = runs[self.before.name].rate, runs[self.after.name].rate
        return None if before is None or after is None else round(after - before, 12)


def _minus(after: Floats, before: Floats) -> Floats:
    """Means of the same grades in another order can differ in the last bit, which is no difference."""
    return np.where(np.abs(after - before) < 1e-9, 0.0, after - before)


def _shown(side: Side, rows: Ints) -> dict[str, tuple[int | None, float | None]]:
    return dict(zip(side.ids, zip(rows.tolist(), side.means.values(), strict=True), strict=True))


def _distinct(names: list[str]) -> list[str]:
    """Run names that can stand as column names: numbered by position if any is taken twice."""
    taken = [*names, "delta", "cases"]
    return names if len(set(taken)) == len(taken) else [f"{name} #{place}" for place, name in enumerate(names, 1)]
