"""The last of some runs against the first: the verdict, and the cases behind it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.analysis import groups, means, pairing, rates, statistics
from workbench.analysis.evidence import Estimate, PairedValues
from workbench.analysis.groups import Ints
from workbench.analysis.means import Mean
from workbench.analysis.metrics import Measured
from workbench.analysis.pairing import Side
from workbench.analysis.preferences import Preferences
from workbench.analysis.rates import Rate
from workbench.analysis.runs import ROW_SHAPES, MarkedRun
from workbench.analysis.scales import OF_VERDICTS, Scale, scale_of
from workbench.analysis.scoring_changes import metric_changed, scoring_changes
from workbench.analysis.statistics import ALPHA
from workbench.analysis.usage import PerResult, per_result
from workbench.cases import columns
from workbench.cases.selection import HoldOut
from workbench.errors import WorkbenchError, nearest
from workbench.running.retrials import Retrials
from workbench.wording import quote

Movement = Literal["broken", "fixed", "excluded"]


@dataclass(frozen=True)
class Listed:
    """A case that was fixed, broken or excluded, with the row of each run that shows it best."""

    id: str
    before: int | None
    value_before: float | None
    after: int | None
    value_after: float | None
    reason: str | None


class PairedComparison(PairedValues):
    def __init__(
        self,
        runs: Sequence[MarkedRun],
        on: str | Preferences = "pass",
        holdout: PairedComparison | None = None,
        retrials: Retrials | None = None,
        lower_is_better: bool | None = None,
    ) -> None:
        """`retrials` are the last run's, if its checks are at hand."""
        self.preferences = on if isinstance(on, Preferences) else None
        self.on = on if isinstance(on, str) else "preference"
        self.runs, self.holdout, self.lower_is_better = runs, holdout, lower_is_better
        self.names = distinct_names(runs)
        self.by_people = pairing.judged_by_people([runs[0], runs[-1]])
        self.scale = self._scale()
        before, after = (self._side(end, self.by_people) for end in (0, -1))
        super().__init__(before, after, pairing.pair(before, after, self.on), self.scale)
        if self.on in ("pass", "score"):
            self.scoring_changes = scoring_changes(before, after, self.pairs, retrials)
        else:
            self.scoring_changes = ["metrics"] if self.is_on_a_metric and metric_changed(self) else []

    def _scale(self) -> Scale:
        if self.is_on_a_metric:
            if not any(self.on in run.metrics for run in self.runs):
                known = [*OF_VERDICTS, *dict.fromkeys(name for run in self.runs for name in run.metrics)]
                raise WorkbenchError(f"These runs cannot be compared on={quote(self.on)}. {nearest(self.on, known)}")
            return scale_of([run.metric(self.on) for run in self.runs], self.lower_is_better)
        if self.lower_is_better is not None:
            raise WorkbenchError("lower_is_better= is for a metric. Name one with on=, or leave it out.")
        if self.on == "score" and not self.has_scores:
            raise WorkbenchError(
                f"on='score' needs a judge's scores, and neither {self.names[0]!r} nor {self.names[-1]!r} has any. "
                "Leave it out to compare pass rates."
            )
        return OF_VERDICTS[self.on]

    def _side(self, place: int, by_people: set[str]) -> Side:
        side = Side(self.runs[place], self.names[place], by_people)
        if self.preferences:
            return side.with_values(*self.preferences.values[place])
        if self.is_on_a_metric:
            return side.on_metric(side.run.metric(self.on), self.scale)
        return side.on_score() if self.on == "score" else side

    @property
    def is_on_a_metric(self) -> bool:
        return self.on not in OF_VERDICTS

    @property
    def has_scores(self) -> bool:
        return any(self.runs[end].mean_score is not None for end in (0, -1))

    @property
    def shared_metrics(self) -> list[str]:
        return [name for name in self.runs[-1].metrics if name in self.runs[0].metrics]

    def on_metric(self, name: str) -> PairedValues:
        metric = self.runs[0].metric(name), self.runs[-1].metric(name)
        scale = scale_of(metric)
        return PairedValues(
            self.before.on_metric(metric[0], scale), self.after.on_metric(metric[1], scale), self.pairs, scale
        )

    @cached_property
    def estimate(self) -> Estimate:
        """Latency drifts for a whole run at once, which a test of its cases would take for a difference."""
        anything = -self.scale.span, self.scale.span
        if not len(self.differences):
            return Estimate("cannot tell", None, anything, 1.0)
        if self.on == "latency":
            return Estimate("cannot tell", self.evidence.delta, anything, 1.0)
        if self.scoring_changes:
            return Estimate("cannot tell", self.evidence.delta, anything, self.evidence.p_value)
        return self.tested()

    @property
    def spending(self) -> tuple[PerResult, PerResult]:
        """What a result took in each of the two runs, on the paired cases."""
        old, new = (
            per_result(side.table, np.isin(side.case, cases))
            for side, cases in ((self.before, self.old), (self.after, self.new))
        )
        return old, new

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
            given = self.preferences.reasons if self.preferences else {}
            reasons = {(id := self.after.ids[case]): given.get(id) for case in moved}
        before = _shown(self.before, self.before.best if change == "broken" else self.before.worst)
        after = _shown(self.after, self.after.best if change == "fixed" else self.after.worst)
        absent: tuple[int | None, float | None] = (None, None)
        return [Listed(id, *before.get(id, absent), *after.get(id, absent), why) for id, why in reasons.items()]

    def cases(self, listed: Sequence[Listed]) -> pa.Table:
        """The listed cases as the later run knew them, with what each run made of them."""
        about, said = (
            ["id", "input", "files", "user_goal", "expected", "label", "category"],
            ["output", "status", "reason"],
        )
        earlier, later = (
            pa.array([getattr(case, side) for case in listed], pa.int64()) for side in ("before", "after")
        )
        old, new = self.before.table.select(said).take(earlier), self.after.table.select([*about, *said]).take(later)
        table = {name: new[name] for name in about}
        if later.null_count:
            gone = self.before.table.select(about).take(earlier)
            table = {name: pc.if_else(later.is_valid(), new[name], gone[name]) for name in about}
        table["reason"] = pa.array([case.reason for case in listed], pa.large_string())
        for name in said:
            table |= {f"{name}_before": old[name], f"{name}_after": new[name]}
        for name, values in (("before", [c.value_before for c in listed]), ("after", [c.value_after for c in listed])):
            table[name] = pa.array([value and self.scale.as_measured(value) for value in values], pa.float64())
        return pa.table(table)

    def frame(self, change: Movement) -> pd.DataFrame:
        frame = columns.to_frame(self.cases(self.on_request(change)), ROW_SHAPES)
        if change != "excluded":
            return frame if self.preferences else frame.drop(columns="reason")
        shown = set(frame["id"])
        if hidden := [id for id in self.pairs.excluded if id not in shown]:
            return pd.concat([frame, pd.DataFrame({"id": hidden, "reason": "held out"})], ignore_index=True)
        return frame

    @cached_property
    def shared(self) -> list[tuple[Side, Ints, Ints]]:
        """Each run's rows for the cases that all the runs can be compared on, and those cases' rows in the last."""
        by_people = pairing.judged_by_people(self.runs)
        if len(self.runs) == 2:
            paired, after = [(self.before, self.pairs)], self.after
        else:
            *earlier, after = (self._side(place, by_people) for place in range(len(self.runs)))
            paired = [(side, pairing.pair(side, after, self.on)) for side in earlier]
        common = self.new
        for _, pairs in paired:
            common = np.intersect1d(common, pairs.after[pairs.measured])
        shared = []
        for side, own, last in (*((s, p.before, p.after) for s, p in paired), (after, common, common)):
            partner = np.full(len(side.ids), -1)
            partner[own] = last
            rows = np.flatnonzero(np.isin(partner[side.case], common) & ~side.lost)
            shared.append((side, rows, self.after.first[partner[side.case[rows]]]))
        return shared

    def grouped(self, by: str, depth: int | None = None) -> dict[str, dict[str, Rate]]:
        """From group to run to pass rate, greatest fall first."""
        found = {
            side.name: rates.grouped(table, family, by, depth) for side, _, table, family in self._grouped(by, depth)
        }
        return self._by_group(found, Rate(), attrgetter("rate"))

    def grouped_means(self, by: str, depth: int | None = None) -> dict[str, dict[str, Mean]]:
        """The same for what the runs are compared on."""
        found = {
            side.name: means.grouped(self.measured(side, rows), table, family, groups.members(table, by, depth))
            for side, rows, table, family in self._grouped(by, depth)
        }
        return self._by_group(found, Mean(), attrgetter("mean"))

    def measured(self, side: Side, rows: Ints) -> Measured:
        is_share = side.run.metric(self.on).is_share if self.is_on_a_metric else self.scale.is_rate
        return Measured(self.on, self.scale.sign * side.value[rows], side.lost[rows], is_share)

    def _grouped(self, by: str, depth: int | None) -> Iterator[tuple[Side, Ints, pa.Table, Ints]]:
        """Each run's shared rows, with their groups and families. A relabelled case goes by its latest label."""
        column, last = groups.column_for(by, depth), self.runs[-1]
        listable = last.may_be_quoted if groups.quotes_cases(by) else np.ones(last.table.num_rows, bool)
        for side, every, latest in self.shared:
            rows, latest = every[listable[latest]], latest[listable[latest]]
            own = groups.ready_for(by, side.table, side.info)
            cells = own[column].take(rows) if by == "criterion" else last.table[column].take(latest)
            yield (
                side,
                rows,
                side.table.select(["id", "status"]).take(rows).append_column(column, cells),
                last.family[latest],
            )

    def _by_group[Figure](
        self, found: dict[str, dict[str, Figure]], absent: Figure, value: Callable[[Figure], float | None]
    ) -> dict[str, dict[str, Figure]]:
        every = dict.fromkeys(group for run in reversed(found.values()) for group in run)
        table = {group: {name: run.get(group, absent) for name, run in found.items()} for group in every}

        def gain(group: str) -> float:
            return self.scale.sign * (_change([value(each) for each in table[group].values()]) or 0)

        return {group: table[group] for group in sorted(table, key=gain)}

    @property
    def shows_pass_rates(self) -> bool:
        return self.on in ("pass", "score")

    def rates(self, by: str, depth: int | None = None) -> pd.DataFrame:
        found: dict[str, list[tuple[float | None, int]]]
        if self.shows_pass_rates:
            found = {g: [(r.rate, r.cases) for r in runs.values()] for g, runs in self.grouped(by, depth).items()}
        else:
            found = {g: [(m.mean, m.cases) for m in runs.values()] for g, runs in self.grouped_means(by, depth).items()}
        rows = []
        for runs in found.values():
            values = [value for value, _ in runs]
            rows.append((*values, _change(values), max(cases for _, cases in runs)))
        frame = pd.DataFrame(rows, pd.Index(list(found), name=by), [*self.names, "delta", "cases"], float)
        return frame.astype({"cases": int})


def _change(values: Sequence[float | None]) -> float | None:
    before, after = values[0], values[-1]
    return None if before is None or after is None else round(after - before, 12)


def _shown(side: Side, rows: Ints) -> dict[str, tuple[int | None, float | None]]:
    return dict(zip(side.ids, zip(rows.tolist(), side.means.values(), strict=True), strict=True))


def distinct_names(runs: Sequence[MarkedRun]) -> list[str]:
    """That can stand as column names: numbered by position if any is taken twice."""
    names = [run.info.name for run in runs]
    taken = [*names, "delta", "cases"]
    return names if len(set(taken)) == len(taken) else [f"{name} #{place}" for place, name in enumerate(names, 1)]
