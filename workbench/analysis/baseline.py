"""The gate's comparison with a baseline: which cases broke, which of them were only flaky, and what is not known."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.analysis import statistics
from workbench.analysis.comparison import PairedComparison
from workbench.analysis.pairing import Side
from workbench.analysis.runs import MarkedRun
from workbench.cases.schema import same_criteria, same_request
from workbench.errors import WorkbenchError
from workbench.running.retrials import TRIES, Retrials
from workbench.wording import LISTED, count, listing, percent, quote

_ROUNDING = 1e-9
_BEYOND_CHANCE = 0.01
"""For all the cases that changed in only some of their repeats: the chance that any of them counts by luck."""


@dataclass
class Findings:
    """`obstacles` kept the gate from being judged. `shortfalls` are how it failed."""

    obstacles: list[str] = field(default_factory=list)
    shortfalls: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)
    """The cases that changed, and changed back."""
    calls: int = 0


@dataclass(frozen=True)
class Doubt:
    """A case that cannot be compared, and does not pass now. `drop` is the most that it may have fallen."""

    drop: float
    reason: str


class AgainstBaseline:
    def __init__(self, baseline: MarkedRun, run: MarkedRun, retrials: Retrials | None) -> None:
        self._retrials, self._as_stored = retrials, PairedComparison([baseline, run], retrials=retrials)
        self._comparison, self._regraded = self._as_stored, 0
        self._old = self._as_stored.before.name
        if retrials and self._as_stored.pairs.excluded and not self._as_stored.scoring_changes:
            with suppress(WorkbenchError):  # Those cases then stay in doubt.
                self._regrade(baseline, run, retrials)

    def judge(self, found: Findings, max_drop: float, confirm: bool | None) -> None:
        """Add to what has been found so far. If that fails the gate anyway, the target is not called again."""
        comparison, old = self._comparison, self._old
        if cause := incomparable(comparison):
            found.obstacles.append(cause)
            return
        ids = [comparison.after.ids[case] for case in comparison.new]
        changes = {id: change for id, change in zip(ids, comparison.differences.tolist(), strict=True) if change}
        guarded = self._guarded()
        doubts = dict(self._doubts(guarded))

        if comparison.estimate.verdict == "worse":
            found.shortfalls.append(f"It is worse than {old} (p = {comparison.estimate.p_value:.2g}).")
        if lost := [id for id, change in changes.items() if change < 0 and id in guarded]:
            found.shortfalls.append(listing(f"Regression or safety cases that passed in {old} now fail:", lost))
        if unknown := {id: doubt for id, doubt in doubts.items() if id in guarded}:
            found.obstacles.append(self._in_doubt("Regression or safety cases do not pass", unknown))

        allowed = max_drop * len(ids) + _ROUNDING
        falls = {id: -change for id, change in changes.items() if change < 0}
        falls |= {id: doubt.drop for id, doubt in doubts.items()}
        unconfirmed = None
        if sum(falls.values()) > allowed:
            unconfirmed = self._why_not_again(found, confirm)
            if unconfirmed is None:
                unconfirmed = self._find_flaky(found, falls, changes, allowed)

        steady = {id: change for id, change in changes.items() if id not in found.flaky}
        doubts = {id: doubt for id, doubt in doubts.items() if id not in found.flaky and id not in guarded}
        if (drop := -sum(steady.values())) > allowed:
            before = comparison.means[0]
            fell = f"the rate fell from {percent(before)} to {percent(max(before - drop / len(ids), 0))}"
            aside = " without the flaky ones," if found.flaky else ""
            found.shortfalls.append(
                f"On the cases shared with {old},{aside} {fell}, and max_drop is {max_drop:g}."
                + (f" The drop is unconfirmed: {unconfirmed}." if unconfirmed else "")
            )
        elif drop + sum(doubt.drop for doubt in doubts.values()) > allowed + max_drop * len(doubts):
            found.obstacles.append(self._in_doubt("Cases do not pass that may be a drop beyond max_drop", doubts))
        found.notes += self._notes(found, steady)

    def _regrade(self, baseline: MarkedRun, run: MarkedRun, retrials: Retrials) -> None:
        """Where only a case's criteria have changed, the baseline's output is scored by today's."""
        stored, now = baseline.stored, retrials.cases
        edited = pc.field("id").isin([id for id in self._as_stored.pairs.excluded if id in now] or [""])
        part = stored.with_table(stored.table.filter(edited))
        results = [
            result
            for then, result in zip(part.cases(), part.results(), strict=True)
            if same_request(then, now[result.id]) and not same_criteria(then, now[result.id])
        ]
        if results:
            rescored = stored.with_results(run.stored.table, retrials.graded(results))
            self._comparison = PairedComparison([MarkedRun(baseline.store, rescored), run])
            self._regraded = len({result.id for result in results})

    def _guarded(self) -> set[str]:
        guards = (pc.field("kind") == "regression") | (pc.field("label") == "safety")
        tables = (
            side.table.select(["id", "kind", "label"]) for side in (self._as_stored.before, self._as_stored.after)
        )
        return set(pa.concat_tables(tables).filter(guards)["id"].to_pylist())

    def _doubts(self, guarded: set[str]) -> Iterator[tuple[str, Doubt]]:
        comparison, run = self._comparison, self._comparison.runs[-1]
        before, after, as_stored = (_means(s) for s in (comparison.before, comparison.after, self._as_stored.before))
        unscored_then = set(comparison.before.table.filter(pc.field("status") == "unscored")["id"].to_pylist())
        for id, reason in comparison.pairs.excluded.items():
            if id not in after or (id not in before and not comparison.before.info.filtered):
                continue  # It was retired, or is new.
            was, now = before.get(id), after[id] or 0
            if was is None:
                was = 0 if id in unscored_then else 1
            if now < was:
                yield id, Doubt(was - now, reason)
        for id in guarded.intersection(self._as_stored.pairs.excluded).difference(comparison.pairs.excluded):
            if (after[id] or 0) >= (before[id] or 0) and (after[id] or 0) < (as_stored[id] or 0):
                yield id, Doubt(1, f"it passed in {self._old} by its old criteria, and neither passes the new")
        overruled = (pc.field("status") == "fail") & (pc.field("auto_status") == "pass")
        for id in set(run.table.select(["id", "status", "auto_status"]).filter(overruled)["id"].to_pylist()):
            if before.get(id) and id not in comparison.by_people:
                yield id, Doubt(before[id] or 0, f"a person failed it, and nobody has reviewed it in {self._old}")

    def _why_not_again(self, found: Findings, confirm: bool | None) -> str | None:
        if found.obstacles or found.shortfalls:
            return "the gate fails anyway, so no case was called again"
        if confirm is False:
            return "confirm is off"
        return self._retrials.why_not(bool(confirm)) if self._retrials else "the target is not at hand"

    def _find_flaky(
        self, found: Findings, falls: Mapping[str, float], changes: Mapping[str, float], allowed: float
    ) -> str | None:
        """The fixed cases are called only if they are needed to make up for the broken. Returns what cut that short."""
        try:
            self._call_again(found, list(falls), passes=True)
            if sum(fall for id, fall in falls.items() if id not in found.flaky) > allowed:
                self._call_again(found, [id for id, change in changes.items() if change > 0], passes=False)
        except WorkbenchError as error:
            return f"calling the cases again was cut short ({str(error).rstrip('.')})"
        return None

    def _call_again(self, found: Findings, ids: list[str], passes: bool) -> None:
        """A case is flaky if it comes to that result on a further try, or did in one of the run's own repeats."""
        assert self._retrials is not None
        before, after, run = (
            _counts(self._comparison.before),
            _counts(self._comparison.after),
            self._comparison.runs[-1],
        )
        # A further try would be graded by code or the judge, which a person's verdict on this one has overruled.
        marked = set(run.table.filter(pc.field("status") != pc.field("auto_status"))["id"].to_pylist())
        to_call = []
        for id in (id for id in ids if id not in marked):
            passed, tries = after[id]
            if not (passed if passes else tries - passed):
                to_call.append(id)
            elif statistics.fisher(*before.get(id, (0, 0)), passed, tries) * len(ids) >= _BEYOND_CHANCE:
                found.flaky.append(id)
        try:
            self._retrials.try_until(passes, to_call)
        finally:
            found.flaky += [id for id in to_call if self._retrials.changed_back(passes, id)]
            found.calls = self._retrials.calls
        if any(self._retrials.changed_back(passes, id) is None for id in to_call):
            raise WorkbenchError("most tries of a case ended in an error")

    def _in_doubt(self, lead: str, doubts: Mapping[str, Doubt]) -> str:
        heading = (
            f"{lead}, and cannot be compared with {self._old}. Fix them, or if that is expected, pin a new baseline:"
        )
        return listing(heading, [f"{id}: {doubt.reason}" for id, doubt in sorted(doubts.items())])

    def _notes(self, found: Findings, steady: Mapping[str, float]) -> Iterator[str]:
        comparison, old = self._comparison, self._old
        if broken := {id for id, change in steady.items() if change < 0}:
            shown = [case for case in comparison.shown("broken") if case.id in broken][:LISTED]
            lines = [
                f"{row['id']}: {quote(row['input'], 60)}: {row['reason_after'] or 'marked as failing'}"
                for row in comparison.cases(shown).to_pylist()
            ]
            yield listing(f"{count(len(broken), 'case')} broken since {old}:", lines, len(broken))
        if found.calls:
            yield f"Calling the changed cases again, up to {TRIES} times each, took {count(found.calls, 'call')}."
        if found.flaky:
            table = comparison.runs[-1].shown.select(["id", "input"]).filter(pc.field("id").isin(found.flaky))
            inputs = dict(zip(table["id"].to_pylist(), table["input"].to_pylist(), strict=True))
            lines = [f"{id}: {quote(text, 60)}" for id, text in inputs.items()]
            were = "was" if len(found.flaky) == 1 else "were"
            yield listing(
                f"{count(len(found.flaky), 'case')} {were} only flaky, and not counted:", lines, len(found.flaky)
            )
        if unused := comparison.unused_marks(-1):
            yield f"{count(unused, 'mark')} left out of the comparison: review those cases in {old} too."
        if self._regraded:
            yield f"The criteria of {count(self._regraded, 'case')} changed, so {old}'s outputs were scored by the new."
        if excluded := comparison.pairs.excluded:
            yield f"{count(len(excluded), 'case')} could not be compared with {old}."


def incomparable(comparison: PairedComparison) -> str | None:
    old, new = comparison.before.name, comparison.after.name
    if comparison.scoring_changes:
        return f"{old} and {new} were scored with different {' and '.join(comparison.scoring_changes)}. Rescore one."
    for side in (comparison.before, comparison.after):
        if not side.info.finished:
            return f"{side.name} is unfinished. Run it again with reuse."
    if comparison.estimate.delta is None:
        return f"No case can be compared between {old} and {new}. Run both on the same cases."
    return None


def _means(side: Side) -> dict[str, float | None]:
    return {id: None if np.isnan(mean) else mean for id, mean in zip(side.ids, side.mean.tolist(), strict=True)}


def _counts(side: Side) -> dict[str, tuple[int, int]]:
    """By case: its passes, and its tries that came to a verdict."""
    passes, tries = (np.bincount(side.case, wanted).astype(int) for wanted in (side.value == 1, side.value >= 0))
    return dict(zip(side.ids, zip(passes.tolist(), tries.tolist(), strict=True), strict=True))
