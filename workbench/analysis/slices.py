"""Which labels, categories, classes, criteria and metrics moved between two runs, allowing for their number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.analysis import groups, statistics
from workbench.analysis.classes import classes_in
from workbench.analysis.comparison import PairedComparison
from workbench.analysis.evidence import Evidence, PairedValues
from workbench.analysis.groups import Ints
from workbench.analysis.scales import PASS, Scale
from workbench.analysis.scoring_changes import metric_changed
from workbench.analysis.statistics import ALPHA
from workbench.wording import clip, count

NOTABLE_FALL = 0.1
"""Of the scale: ten points of pass rate."""
SLICED_BY = ("label", "category")
_FEWEST_CHANGES = 6
"""With fewer, no test comes below 0.05. Such a test cannot mislead, so the others need not allow for it."""
Kind = Literal["label", "category", "class", "criterion", "metric"]


@dataclass(frozen=True)
class Move:
    """One thing that was tested, with its values as measured. `p_value` is after Holm's correction over them all."""

    by: Kind
    group: str
    cases: int
    fixed: int
    broken: int
    delta: float
    p_value: float
    verdict: Literal["better", "worse", "higher", "lower", "cannot tell"]
    """A user's own metric is only higher or lower."""
    before: float
    after: float
    scale: Scale
    fragile: bool
    """It moved beyond chance, but the results that errors took could overturn that."""

    @property
    def gain(self) -> float:
        return self.delta * self.scale.sign

    @property
    def sentence(self) -> str:
        name = clip(self.group, 40)
        what = {"class": f"Recall of {name}", "metric": f"Mean {name}"}.get(self.by, f"The {self.by} {name}")
        before, after = self.scale.written(self.before), self.scale.written(self.after)
        return f"{what} {'rose' if self.delta > 0 else 'fell'} from {before} to {after} on {count(self.cases, 'case')}"


@dataclass
class _Test:
    by: Kind
    group: str
    values: PairedValues
    pairs: Ints | None = None

    @cached_property
    def seen(self) -> Evidence:
        return self.values.among(self.pairs)

    @property
    def could_tell(self) -> bool:
        return bool(np.count_nonzero(self.seen.families[0]) >= _FEWEST_CHANGES)


@lru_cache(maxsize=1)
def moves(comparison: PairedComparison) -> list[Move]:
    """Greatest fall first. Runs that were scored differently have none."""
    if comparison.scoring_changes:
        return []
    every = (*_slices(comparison), *_criteria(comparison), *_metrics(comparison))
    tests = [test for test in every if len(test.seen.differences) and (test.by in SLICED_BY or test.could_tell)]
    sure = _adjusted(tests, [test.values.p_despite_errors(test.pairs) for test in tests])
    seen = _adjusted(tests, [test.seen.p_value for test in tests])
    found = map(partial(_move, comparison), tests, sure, seen, strict=True)
    return sorted(found, key=lambda move: (move.gain / move.scale.span, -move.cases))


def _adjusted(tests: Sequence[_Test], p_values: list[float]) -> list[float]:
    """A label or a category allows for them all. The others need allow only for those that could have told."""
    given, could_tell = np.array(p_values), np.array([test.could_tell for test in tests], bool)
    adjusted = statistics.holm(given)
    is_slice = np.array([test.by in SLICED_BY for test in tests], bool)
    adjusted[~is_slice] = statistics.holm(given[could_tell])[~is_slice[could_tell]]
    return [float(p) for p in adjusted]


def hidden_loss(comparison: PairedComparison, found: Sequence[Move]) -> tuple[Move, list[Move]] | None:
    """The label that gained most, and the labels whose loss it keeps out of the total."""
    labels = [move for move in found if move.by == "label"]
    gain = max(labels, key=lambda move: move.gain * move.cases, default=None)
    if gain is None or gain.gain <= 0 or comparison.estimate.verdict == "worse":
        return None
    losses = [move for move in labels if move.verdict == "worse"]
    if not losses and (comparison.estimate.delta or 0) >= 0:
        losses = [move for move in labels if move.gain <= -NOTABLE_FALL * comparison.scale.span]
    return (gain, losses) if losses else None


def changed_metrics(comparison: PairedComparison) -> list[str]:
    """Those that the two runs measured in different ways."""
    return [name for name in comparison.shared_metrics if metric_changed(comparison.on_metric(name))]


def _move(comparison: PairedComparison, test: _Test, p_value: float, p_without_errors: float) -> Move:
    values, scale, seen = test.values, test.values.scale, test.seen
    chosen = slice(None) if test.pairs is None else test.pairs
    old, new = values.before.mean[values.pairs.before[chosen]], values.after.mean[values.pairs.after[chosen]]
    before, after = (scale.as_measured(float(side[~np.isnan(old - new)].mean())) for side in (old, new))
    fixed, broken = int((seen.differences > 0).sum()), int((seen.differences < 0).sum())
    verdict: Literal["better", "worse", "higher", "lower", "cannot tell"] = "cannot tell"
    if p_value < ALPHA and test.by == "metric" and comparison.runs[-1].metric(test.group).lower_is_better is None:
        verdict = "higher" if seen.delta > 0 else "lower"
    elif p_value < ALPHA:
        verdict = "better" if seen.delta > 0 else "worse"
    counts, delta = (len(seen.differences), fixed, broken), scale.as_measured(seen.delta)
    return Move(
        test.by, test.group, *counts, delta, p_value, verdict, before, after, scale, p_without_errors < ALPHA <= p_value
    )


def _slices(comparison: PairedComparison) -> Iterator[_Test]:
    if comparison.on != "latency":
        for by in ("label", "category"):
            yield from _split(by, comparison, comparison.after.table.select([by, "status"]))


def _split(by: Kind, values: PairedValues, table: pa.Table) -> Iterator[_Test]:
    """By the table's first column. A grouping with one group would only repeat the verdict."""
    members = groups.members(table.take(values.after.first[values.pairs.after]), table.column_names[0])
    if len(members.names) > 1:
        places = np.split(members.group.argsort(kind="stable"), np.bincount(members.group).cumsum()[:-1])
        yield from (_Test(by, name, values, own) for name, own in zip(members.names, places, strict=True))


def _criteria(comparison: PairedComparison) -> Iterator[_Test]:
    """A class's recall is the share of its cases that meet `expected`."""
    before, after = comparison.before, comparison.after
    if not comparison.shows_pass_rates:
        return
    columns = [name for name in after.table.column_names if name in before.table.column_names]
    names = [name.removeprefix("check.") for name in columns if name.startswith("check.")]
    for name in names:
        values = PairedValues(before.on_criterion(name), after.on_criterion(name), comparison.pairs, PASS)
        if len(names) > 1:
            yield _Test("criterion", name, values)
        if name == "expected" and classes_in(after.table):
            listable = pc.if_else(after.run.may_be_quoted, after.table["expected"], None)
            of_classes = _split("class", values, pa.table({"expected": listable, "status": after.table["status"]}))
            yield from (test for test in of_classes if test.group != groups.NONE)


def _metrics(comparison: PairedComparison) -> Iterator[_Test]:
    for name in comparison.shared_metrics:
        if name not in (comparison.on, "latency") and not metric_changed(values := comparison.on_metric(name)):
            yield _Test("metric", name, values)
