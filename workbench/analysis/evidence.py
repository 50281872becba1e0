"""The paired differences of two runs' values, and what can be concluded from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from workbench.analysis import statistics
from workbench.analysis.groups import Ints, Mask
from workbench.analysis.pairing import Pairs, Side
from workbench.analysis.scales import Scale
from workbench.analysis.statistics import ALPHA, Floats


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


class PairedValues:
    """More is better in all of them: `scale` turns one back into what was measured."""

    def __init__(self, before: Side, after: Side, pairs: Pairs, scale: Scale) -> None:
        self.before, self.after, self.pairs, self.scale = before, after, pairs, scale
        measured = ~np.isnan(before.mean[pairs.before] - after.mean[pairs.after])
        self.old, self.new = pairs.before[measured], pairs.after[measured]
        self.differences = _minus(after.mean[self.new], before.mean[self.old])

    def tested(self) -> Estimate:
        seen, span = self.evidence, self.scale.span
        # The results that errors took may have gone either way, so the interval takes in both extremes.
        extremes = [evidence.known() for evidence in self._extremes] if self.lost else []
        lows, highs = zip(*(evidence.interval(span) for evidence in (seen, *extremes)), strict=True)
        low, high = min(lows), max(highs)
        if seen.p_value >= ALPHA:
            sums, sizes = seen.families
            needed = statistics.cases_needed(sums, len(self.differences) / len(sizes))
            return Estimate("cannot tell", seen.delta, (low, high), seen.p_value, cases_needed=needed)
        if low <= 0 <= high:
            return Estimate("cannot tell", seen.delta, (low, high), seen.p_value, fragile=True)
        return Estimate("better" if seen.delta > 0 else "worse", seen.delta, (low, high), seen.p_value)

    def among(self, pairs: Ints | None = None) -> Evidence:
        return self.evidence if pairs is None else self._seen.of(pairs).known()

    def p_despite_errors(self, pairs: Ints | None = None) -> float:
        """Of all the pairs or of these, if the results that errors took had gone against what is seen."""
        own = self.among(pairs)
        if not self.lost:
            return own.p_value
        adverse = self._extremes[own.delta < 0]
        adverse = (adverse if pairs is None else adverse.of(pairs)).known()
        return max(own.p_value, adverse.p_value) if adverse.delta * own.delta > 0 else 1.0

    @cached_property
    def _extremes(self) -> tuple[Evidence, Evidence]:
        """Against a gain, and against a fall."""
        worst, best = self.scale.worst, self.scale.best
        return self.evidence_if(best, worst), self.evidence_if(worst, best)

    @cached_property
    def _seen(self) -> Evidence:
        return self.evidence_if(np.nan, np.nan)

    @cached_property
    def evidence(self) -> Evidence:
        return self._seen.known()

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
        family = self.after.run.family[self.after.first[self.pairs.after]]
        return Evidence(_minus(whole[1], whole[0]), _minus(balanced[1], balanced[0]), family)

    @property
    def means(self) -> tuple[float, float]:
        return float(self.before.mean[self.old].mean()), float(self.after.mean[self.new].mean())

    @cached_property
    def lost(self) -> int:
        """How many results of unchanged cases were left out for an error that was not the target's."""
        sides = ((self.before, self.pairs.before), (self.after, self.pairs.after))
        return sum(int(np.isin(side.case[side.lost], cases).sum()) for side, cases in sides)


def _minus(after: Floats, before: Floats) -> Floats:
    """Means of the same grades in another order can differ in the last bit, which is no difference."""
    return np.where(np.abs(after - before) < 1e-9, 0.0, after - before)
