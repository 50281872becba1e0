"""The gate's comparison with a baseline: which cases broke, which of them were only flaky, and what is not known."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from workbench.analysis import slices
from workbench.analysis.comparison import PairedComparison
from workbench.analysis.doubts import Doubt, LikeWithLike
from workbench.analysis.flakiness import Flakiness, fell_beyond_chance
from workbench.analysis.metrics import SPENDING
from workbench.analysis.runs import MarkedRun
from workbench.cases.schema import SENT, subject
from workbench.running.retrials import TRIES, Retrials
from workbench.wording import LISTED, count, listing, percent, quote

_ROUNDING = 1e-9


@dataclass
class Findings:
    """`obstacles` kept the gate from being judged. `shortfalls` are how it failed."""

    obstacles: list[str] = field(default_factory=list)
    shortfalls: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)
    """The cases that changed, and changed back."""
    calls: int = 0


class AgainstBaseline:
    def __init__(self, baseline: MarkedRun, run: MarkedRun, retrials: Retrials | None) -> None:
        self._retrials, self._like = retrials, LikeWithLike(baseline, run, retrials)
        self._comparison, self._old = self._like.comparison, self._like.comparison.before.name
        guards = (pc.field("kind") == "regression") | (pc.field("label") == "safety")
        tables = (table for each in (baseline, run) for table in (each.stored.table, each.table))
        both = pa.concat_tables(table.select(["id", "kind", "label"]) for table in tables)
        self._guarded = set(both.filter(guards)["id"].to_pylist())

    def judge(self, found: Findings, max_drop: float, confirm: bool | None, bounded: Mapping[str, bool | None]) -> None:
        """Add to what has been found so far. If that fails the gate anyway, the target is not called again.

        `bounded` says, of the metrics that the gate has a bound on, whether lower is better.
        """
        comparison, old = self._comparison, self._old
        has_only_metrics = all(run.has_only_metrics for run in comparison.runs)
        watched = bounded.keys() - set(SPENDING) if has_only_metrics else ()
        if cause := incomparable(comparison, watched):
            found.obstacles.append(cause)
            return
        self._judge_moves(found, bounded, watched)
        if has_only_metrics:
            return
        ids = [comparison.after.ids[case] for case in comparison.new]
        changes = {id: change for id, change in zip(ids, comparison.differences.tolist(), strict=True) if change}
        guarded, doubts = self._guarded, self._like.doubts()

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
        if sum(falls.values()) > allowed and fell_beyond_chance(comparison):
            found.notes.append("So many more tries failed that no case is put down to flakiness.")
        elif sum(falls.values()) > allowed:
            unconfirmed = self._why_not_again(found, confirm)
            if self._retrials and not unconfirmed:
                # Fixes that are beyond chance as a whole need not each hold every time.
                fixed = [id for id, change in changes.items() if change > 0 and comparison.estimate.verdict != "better"]
                flakiness = Flakiness(comparison, self._retrials)
                flakiness.find(falls, fixed, allowed)
                found.flaky, found.calls, unconfirmed = flakiness.flaky, self._retrials.calls, flakiness.cut_short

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

    def _judge_moves(self, found: Findings, bounded: Mapping[str, bool | None], watched: Collection[str]) -> None:
        """Cost is left to a bound, since a better answer may well cost more. `watched` stand for a pass rate."""
        comparison, worse, others = self._comparison, [], []
        for move in slices.moves(comparison):
            lower_is_better: bool | None = False
            if move.by == "metric" and not comparison.runs[-1].metric(move.group).is_share:
                lower_is_better = None if move.group in SPENDING else bounded.get(move.group)
            is_loss = move.by != "criterion" and lower_is_better == (move.delta > 0)
            if is_loss and move.fragile and move.by == "metric":
                found.obstacles.append(f"{move.sentence}, unless errors hide a gain. Run those cases again.")
            elif is_loss and move.verdict != "cannot tell":
                worse.append(f"{move.sentence}.")
            elif move.verdict == "worse" or (move.by == "metric" and move.verdict != "cannot tell"):
                others.append(f"{move.sentence}.")
        for name in (name for name in watched if name in comparison.shared_metrics and bounded[name] is not None):
            on_it = slices.moves(PairedComparison(comparison.runs, name, lower_is_better=bounded[name]))
            worse += [f"{name}: {m.sentence}." for m in on_it if m.by in slices.SLICED_BY and m.verdict == "worse"]
        if worse:
            found.shortfalls.append(listing(f"It is worse than {self._old}, beyond chance, in these:", worse))
        if others:
            found.notes.append(listing("These also moved beyond chance:", others))
        for name in slices.changed_metrics(comparison):
            said = found.obstacles if name in bounded else found.notes
            said.append(f"{name} was measured in another way in {self._old}. Rescore one to compare it.")

    def _why_not_again(self, found: Findings, confirm: bool | None) -> str | None:
        if found.obstacles or found.shortfalls:
            return "the gate fails anyway, so no case was called again"
        if confirm is False:
            return "confirm is off"
        return self._retrials.why_not(bool(confirm)) if self._retrials else "the target is not at hand"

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
                f"{row['id']}: {quote(subject(row), 60)}: {row['reason_after'] or 'marked as failing'}"
                for row in comparison.cases(shown).to_pylist()
            ]
            yield listing(f"{count(len(broken), 'case')} broken since {old}:", lines, len(broken))
        if found.calls:
            yield f"Calling the changed cases again, up to {TRIES} times each, took {count(found.calls, 'call')}."
        if found.flaky:
            table = comparison.runs[-1].shown.select(["id", *SENT]).filter(pc.field("id").isin(found.flaky))
            inputs = {row["id"]: subject(row) for row in table.to_pylist()}
            lines = [f"{id}: {quote(text, 60)}" for id, text in inputs.items()]
            were = "was" if len(found.flaky) == 1 else "were"
            yield listing(
                f"{count(len(found.flaky), 'case')} {were} only flaky, and not counted:", lines, len(found.flaky)
            )
        if unused := comparison.unused_marks(0) + comparison.unused_marks(-1):
            yield f"{count(unused, 'mark')} left out of the comparison, for cases that only one run has marks on."
        if regraded := len(self._like.regraded):
            yield f"The criteria of {count(regraded, 'case')} changed, so {old}'s outputs were scored by the new."
        if excluded := comparison.pairs.excluded:
            yield f"{count(len(excluded), 'case')} could not be compared with {old}."


def incomparable(comparison: PairedComparison, metrics: Collection[str] = ()) -> str | None:
    """Runs that have no verdicts can be compared on one of these `metrics`."""
    old, new = comparison.before.name, comparison.after.name
    if comparison.scoring_changes:
        return f"{old} and {new} were scored with different {' and '.join(comparison.scoring_changes)}. Rescore one."
    for side in (comparison.before, comparison.after):
        if not side.info.finished:
            return f"{side.name} is unfinished. Run it again with reuse."
    shared = (name for name in metrics if name in comparison.shared_metrics)
    if comparison.estimate.delta is None and not any(len(comparison.on_metric(name).differences) for name in shared):
        return f"No case can be compared between {old} and {new}. Run both on the same cases."
    return None
