"""How well the automatic verdicts agree with people's marks, and the pass rate corrected for their mistakes."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from workbench.analysis.marking import MarkedOutput
from workbench.analysis.review import automatic_verdicts
from workbench.analysis.runs import MarkedRun
from workbench.analysis.samples import Sample, Stratum, samples_in
from workbench.analysis.statistics import ALPHA, Floats, Z, typical_size, wilson

_DRAWS = 4000
Cell = tuple[float, Mapping[tuple[bool, ...], float]]
"""A stratum's size, and its marks by automatic verdict and person's. It has a key for each verdict that it may hold."""


class Share(NamedTuple):
    rate: float
    low: float
    high: float
    marks: int


@dataclass(frozen=True)
class Agreement:
    counts: Counter[tuple[bool, bool]]
    """Outputs by whether one side passed them, and whether the other did."""

    @property
    def compared(self) -> int:
        return self.counts.total()

    @property
    def agreed(self) -> int:
        return self.counts[True, True] + self.counts[False, False]

    @property
    def share(self) -> float | None:
        return self.agreed / self.compared if self.compared else None

    @property
    def kappa(self) -> float | None:
        """Cohen's. None if both sides gave one and the same verdict throughout."""
        n, counts = self.compared, self.counts
        one, other = counts[True, True] + counts[True, False], counts[True, True] + counts[False, True]
        by_chance = one * other + (n - one) * (n - other)
        return (n * self.agreed - by_chance) / (n * n - by_chance) if by_chance < n * n else None

    @property
    def beats_chance(self) -> bool:
        """By Fisher's exact test, one-sided."""
        from scipy.stats import fisher_exact

        table = [[self.counts[one, other] for other in (True, False)] for one in (True, False)]
        return bool(fisher_exact(table, alternative="greater").pvalue < ALPHA)


class Calibrated:
    """A run's automatic verdicts, on whole outputs or on one criterion, against what people agree on."""

    def __init__(self, run: MarkedRun, criterion: str | None = None, samples: list[Sample] | None = None) -> None:
        """`samples` are those of the run that this one scores again."""
        self.run, self.criterion = run, criterion
        self.verdicts = automatic_verdicts(run.stored, criterion)
        self.sizes = Counter(filter(None, self.verdicts))
        self.marked = [output for output in run.marked_outputs if self.verdicts[output.rows[0]]]
        self.disputed = sum(len(output.verdicts(criterion)) > 1 for output in self.marked)
        self.samples = samples or samples_in(run, self.marked, self.verdicts, criterion)

    def pair(self, output: MarkedOutput) -> tuple[bool, bool] | None:
        """The automatic verdict and people's, if there are both."""
        automatic, given = self.verdicts[output.rows[0]], output.verdict(self.criterion)
        return (automatic == "pass", given) if automatic in ("pass", "fail") and given is not None else None

    @cached_property
    def agreement(self) -> Agreement:
        return Agreement(Counter(filter(None, map(self.pair, self.marked))))

    @property
    def disagreeing(self) -> list[MarkedOutput]:
        return [output for output in self.marked if (pair := self.pair(output)) and pair[0] != pair[1]]

    @cached_property
    def raters(self) -> dict[tuple[str, str], Agreement]:
        counts: dict[tuple[str, str], Counter[tuple[bool, bool]]] = {}
        for output in self.marked:
            said = sorted((o.by, o.passed) for o in output.on(self.criterion) if o.by and o.passed is not None)
            for (one, first), (other, second) in combinations(said, 2):
                counts.setdefault((one, other), Counter())[first, second] += 1
        return {pair: Agreement(counts[pair]) for pair in sorted(counts)}

    @cached_property
    def rates(self) -> tuple[Share | None, Share | None]:
        """Of the good outputs, the share that pass, and of the bad, the share that fail.

        Without a random sample, the marks are all that there is, and each counts the same.
        """
        usable = [sample for sample in self.samples if sample.covers_all]
        samples = usable or [Sample({"": 1}, {"": self.marked})]
        return true_rates([self._cells(sample) for sample in samples])

    @property
    def is_weighted(self) -> bool:
        return any(sample.covers_all for sample in self.samples)

    def _cells(self, sample: Sample) -> list[Cell]:
        cells: list[Cell] = []
        for name, outputs in sample.drawn.items():
            pairs = dict.fromkeys(product((False, True), repeat=2) if sample.is_rescored else (), 0.0)
            for pair, weight in zip(map(self.pair, outputs), sample.weights(name), strict=True):
                if pair:
                    pairs[pair] = pairs.get(pair, 0) + weight
            if total := sum(pairs.values()):
                cells.append((sample.sizes[name] * total / len(outputs), pairs))
        return cells

    @cached_property
    def corrected(self) -> tuple[float, float, float] | None:
        """From the largest sample that has enough marks for each verdict."""
        enough = (sample for sample in self.samples if not sample.lacking)
        if not self.agreement.compared or (sample := max(enough, key=lambda each: each.size, default=None)) is None:
            return None
        scored = pa.table({"id": self.run.table["id"], "family": self.run.family})
        scored = scored.filter(pa.array([verdict not in (None, "unscored") for verdict in self.verdicts]))
        sizes = scored.group_by("family").aggregate([("id", "count_distinct")])["id_count_distinct"].to_numpy()
        crashes = 0 if self.criterion else self.verdicts.count(None)
        strata = [*sample.strata(self.criterion), Stratum(crashes, crashes, 0)]
        return corrected_rate(strata, sizes.sum() / typical_size(sizes))


def true_rates(samples: Sequence[Sequence[Cell]]) -> tuple[Share | None, Share | None]:
    """The intervals are quantiles of a seeded Bayesian bootstrap with Jeffreys' prior. Samples count by their marks."""
    rng, seen, drawn, marks = np.random.default_rng(0), np.zeros((2, 2)), np.zeros((_DRAWS, 2, 2)), np.zeros(2)
    for strata in filter(None, samples):
        sizes = np.array([size for size, _ in strata])
        counts = np.array([[[own.get((a, b), 0) for b in (False, True)] for a in (False, True)] for _, own in strata])
        shares = rng.dirichlet(sizes, _DRAWS)
        for place, own in enumerate(counts):
            held = {automatic for automatic, _ in strata[place][1]}
            possible = np.array([[len(strata) == 1 or automatic in held] for automatic in (False, True)])
            mass = rng.gamma(own + possible / 2, size=(_DRAWS, 2, 2))
            drawn += counts.sum() * shares[:, place, None, None] * mass / mass.sum(axis=(1, 2), keepdims=True)
            seen += counts.sum() * sizes[place] / sizes.sum() * own / own.sum()
        marks = np.maximum(marks, counts.sum(axis=(0, 1)))

    def share(verdict: int) -> Share | None:
        if not marks[verdict]:
            return None
        rate = round(float(seen[verdict, verdict] / seen[:, verdict].sum()), 12)
        low, high = np.quantile(drawn[:, verdict, verdict] / drawn[:, :, verdict].sum(axis=1), [0.025, 0.975])
        return Share(rate, min(float(low), rate), max(float(high), rate), max(1, round(marks[verdict])))

    return share(1), share(0)


def corrected_rate(every: Iterable[Stratum], cases: float) -> tuple[float, float, float]:
    """With its 95% interval. `cases` is how many unrelated cases the scored ones are worth."""
    strata = [stratum for stratum in every if stratum.rows]
    rows = np.array([stratum.rows for stratum in strata], float)
    share, rate = rows / rows.sum(), np.array([stratum.passed / stratum.marked for stratum in strata])
    # Repeats of a case are not independent evidence, so no count may stand for more than its share of the cases.
    marked = np.minimum([stratum.marked for stratum in strata], np.maximum(share * cases, 1))
    estimate = float(share @ rate)
    if all(stratum.marked == stratum.rows for stratum in strata):
        low, high = wilson(np.array(estimate), np.array(float(cases)))
        return estimate, float(low), float(high)
    low, high = _exact_limits(rate, marked)
    # The shares are estimates too: other cases like these would split differently between the verdicts.
    spread = Z**2 * float(share @ (rate - estimate) ** 2) / cases
    unseen = 3 / cases if len(strata) == 1 else 0
    below = math.sqrt(((share * (rate - low)) ** 2).sum() + spread + (unseen * estimate) ** 2)
    above = math.sqrt(((share * (high - rate)) ** 2).sum() + spread + (unseen * (1 - estimate)) ** 2)
    return estimate, max(0.0, estimate - below), min(1.0, estimate + above)


def _exact_limits(rate: Floats, n: Floats) -> tuple[Floats, Floats]:
    """Clopper-Pearson limits. With a handful of marks, Wilson's would be too narrow."""
    from scipy.special import betaincinv

    hits, misses = rate * n, (1 - rate) * n
    low = np.where(hits > 0, betaincinv(np.maximum(hits, 1e-9), misses + 1, ALPHA / 2), 0)
    high = np.where(misses > 0, betaincinv(hits + 1, np.maximum(misses, 1e-9), 1 - ALPHA / 2), 1)
    return low, high
