"""The intervals and the test behind every figure. docs/statistics.md explains the choices."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

ALPHA = 0.05
Z = 1.959963984540054
Z_POWER = 0.8416212335729143  # four chances in five
MAX_EXACT_CASES = 500
MAX_LATTICE_STEPS = 200_000


def wilson(rate: Floats, n: Floats) -> tuple[Floats, Floats]:
    """The 95% Wilson interval of each rate."""
    middle = (n * rate + Z**2 / 2) / (n + Z**2)
    half = Z * np.sqrt(n * rate * (1 - rate) + Z**2 / 4) / (n + Z**2)
    return np.where(rate == 0, 0.0, middle - half), np.where(rate == 1, 1.0, middle + half)


def sign_flip(differences: Floats) -> float:
    """The chance of a sum at least this far from zero, if each difference were as likely to have the other sign."""
    moved = differences[differences != 0]
    if abs(moved.sum()) < 1e-9:
        return 1.0
    steps = _on_lattice(moved)
    sizes = np.abs(steps)
    lesser = int(min(sizes[steps > 0].sum(), sizes[steps < 0].sum()))
    if sizes.min() == sizes.max():
        from scipy.special import bdtr

        tail = float(bdtr(lesser // sizes[0], len(sizes), 0.5))
    elif len(sizes) <= MAX_EXACT_CASES:
        chances = np.zeros(lesser + 1)
        chances[0] = 1
        for size in sizes[sizes > 0]:
            chances[size:] += chances[:-size].copy()
            chances /= 2
        tail = float(chances.sum())
    else:
        tail = math.erfc((abs(steps.sum()) - 1) / math.sqrt(2 * (steps**2).sum())) / 2
    return min(1.0, 2 * tail)


def _on_lattice(moved: Floats) -> NDArray[np.int64]:
    """The differences as whole multiples of their common step, so that equal sums tie exactly."""
    sizes = np.unique(np.abs(moved))
    finest = MAX_LATTICE_STEPS / float(np.abs(moved).mean() * min(len(moved), MAX_EXACT_CASES))
    common = 1
    for size in sizes.tolist():
        if (common := math.lcm(common, Fraction(size).limit_denominator(10_000).denominator)) > finest:
            break
    is_exact = common <= finest and np.allclose(sizes * common, np.rint(sizes * common), rtol=1e-7, atol=0)
    scale = common if is_exact else finest
    steps = np.rint(moved * scale).astype(np.int64)
    return np.asarray(steps // np.gcd.reduce(steps))


def holm(p_values: Floats) -> Floats:
    """Adjusted so that the chance of any false claim among them all is no more than it was for one."""
    order = p_values.argsort(kind="stable")
    stepped = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1.0)[order.argsort()]


class Tries(NamedTuple):
    passed: int
    made: int


def chance_of_fall(cases: Sequence[tuple[Tries, Tries]]) -> float:
    """That the later tries would pass this seldom, if only luck divided each case's earlier tries from its later.

    It is Fisher's exact test, one-sided, summed over the cases.
    """
    chances, seen = np.ones(1), 0
    for (before, after), alike in Counter(cases).items():
        passes, made = before.passed + after.passed, before.made + after.made
        if 0 < passes < made:
            ways = [
                math.comb(after.made, k) * math.comb(before.made, passes - k)
                for k in range(min(passes, after.made) + 1)
            ]
            own = np.array([way / math.comb(made, passes) for way in ways])
            for bit in f"{alike:b}"[::-1]:  # The sum over so many like cases, by repeated squaring.
                if bit == "1":
                    chances = _convolved(chances, own)
                own = _convolved(own, own)
            seen += alike * after.passed
    return float(np.clip(chances[: seen + 1].sum(), 0, 1))


def _convolved(one: Floats, other: Floats) -> Floats:
    size = len(one) + len(other) - 1
    return np.fft.irfft(np.fft.rfft(one, size) * np.fft.rfft(other, size), size)


def by_family(values: Floats, family: NDArray[np.int64]) -> tuple[Floats, Floats]:
    """The sum of each family's values, and how many it has."""
    place = np.unique(family, return_inverse=True)[1]
    return np.bincount(place, values).astype(float), np.bincount(place).astype(float)


def typical_size(sizes: Floats) -> float:
    """The size of the average case's family. Cases are worth their number over this in unrelated ones."""
    return float((sizes**2).sum() / sizes.sum())


def difference_interval(sums: Floats, sizes: Floats, span: float, p_value: float) -> tuple[float, float]:
    """A 95% interval for the mean difference of a case, which leaves out zero exactly when the test does."""
    size = typical_size(sizes)
    padded, cases = np.append(sums, [-span * size, span * size]), np.append(sizes, [size, size])
    middle = float(padded.sum() / cases.sum())
    half = Z * math.sqrt(((padded - middle * cases) ** 2).sum()) / float(cases.sum())
    delta = float(sums.sum() / sizes.sum())
    low, high = min(middle - half, delta), max(middle + half, delta)
    if (low > 0 or high < 0) != (p_value < ALPHA):
        from scipy.special import ndtri

        # The test-based limit: the standard error is taken to be the one that would give this p-value.
        limit = delta * (1 - Z / max(-float(ndtri(p_value / 2)), 1e-9))
        low, high = (limit, high) if delta > 0 else (low, limit)
    return max(low, -span), min(high, span)


@dataclass(frozen=True)
class Clustered:
    """Several samples at once. For each family: the sum of its cases' values, their number, and its sample."""

    sums: Floats
    sizes: Floats
    sample: NDArray[np.int64]
    samples: int

    def total(self, of_each_family: Floats) -> Floats:
        return np.asarray(np.bincount(self.sample, of_each_family, self.samples), float)

    @property
    def cases(self) -> Floats:
        return self.total(self.sizes)

    @property
    def means(self) -> Floats:
        return self.total(self.sums) / np.maximum(self.cases, 1)


def mean_interval(data: Clustered, lowest: float, highest: float, is_bounded: bool) -> tuple[Floats, Floats]:
    """The 95% interval of each sample's mean, which allows for a rare value far from those seen.

    Each limit is a quantile of the Bayesian bootstrap with one more value at that end (Gaffke's bound), through the
    beta distribution of the same mean and variance. For values of 0 and 1 that is Clopper and Pearson's interval.
    """
    from scipy.special import betaincinv, stdtrit

    cases, means, span = np.maximum(data.cases, 1), data.means, highest - lowest
    families = data.total(np.ones(len(data.sums)))
    size = np.maximum(data.total(data.sizes**2), 1) / cases

    def squares(about: Floats) -> Floats:
        return data.total((data.sums - about[data.sample] * data.sizes) ** 2)

    def limit(end: float, quantile: float) -> Floats:
        middle = (means * cases + end * size) / (cases + size)
        variance = (squares(middle) + ((end - middle) * size) ** 2) / ((cases + size) * (cases + 2 * size))
        share = (middle - lowest) / span
        weight = share * (1 - share) * span**2 / variance - 1
        found = lowest + span * betaincinv(share * weight, (1 - share) * weight, quantile)
        return np.where(np.isfinite(found), found, middle)

    with np.errstate(all="ignore"):
        low, high = np.minimum(limit(lowest, ALPHA / 2), means), np.maximum(limit(highest, 1 - ALPHA / 2), means)
        if is_bounded:
            return low, high
        # The ends are then guesses, and poor ones from a few values, where Student's interval is the wider.
        half = stdtrit(families - 1, 1 - ALPHA / 2) * np.sqrt(squares(means) * families / (families - 1)) / cases
        return np.maximum(np.minimum(low, means - half), 0 if lowest >= 0 else -np.inf), np.maximum(high, means + half)


def cases_needed(differences: Floats, family_size: float = 1) -> int | None:
    """Roughly how many cases would show a difference like this one, four times in five. None if there is none."""
    if abs(differences.sum()) < 1e-9:
        return None
    delta = abs(float(differences.mean()))
    sizes = np.abs(differences[differences != 0])
    noise = Z * math.sqrt((differences**2).mean()) + Z_POWER * float(differences.std())
    # Solves n * delta - step = noise * sqrt(n). The step allows for the exact test's caution with few cases.
    root = (noise + math.sqrt(noise**2 + 4 * delta * sizes.min())) / (2 * delta)
    needed = max(root**2, len(differences) + 1) * family_size
    unit = 10 ** max(int(math.log10(needed)) - 1, 0)
    return int(math.ceil(needed / unit) * unit)
