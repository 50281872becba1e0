"""The intervals and the one test behind every figure. docs/statistics.md explains the choices."""

import math
from fractions import Fraction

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
    scale: float = math.lcm(*(Fraction(size).limit_denominator(10_000).denominator for size in sizes.tolist()))
    finest = MAX_LATTICE_STEPS / float(np.abs(moved).mean() * min(len(moved), MAX_EXACT_CASES))
    if scale > finest or not np.allclose(sizes * scale, np.rint(sizes * scale), rtol=1e-7, atol=0):
        scale = finest
    steps = np.rint(moved * scale).astype(np.int64)
    return np.asarray(steps // np.gcd.reduce(steps))


def holm(p_values: Floats) -> Floats:
    """Adjusted so that the chance of any false claim among them all is no more than it was for one."""
    order = p_values.argsort(kind="stable")
    stepped = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1.0)[order.argsort()]


def difference_interval(differences: Floats, span: float, p_value: float) -> tuple[float, float]:
    """A 95% interval for the mean difference, which leaves out zero exactly when the test does."""
    padded = np.append(differences, [-span, span])
    middle, half = float(padded.mean()), Z * float(padded.std()) / math.sqrt(len(padded))
    delta = float(differences.mean())
    low, high = min(middle - half, delta), max(middle + half, delta)
    if (low > 0 or high < 0) != (p_value < ALPHA):
        from scipy.special import ndtri

        # The test-based limit: the standard error is taken to be the one that would give this p-value.
        limit = delta * (1 - Z / max(-float(ndtri(p_value / 2)), 1e-9))
        low, high = (limit, high) if delta > 0 else (low, limit)
    return max(low, -span), min(high, span)


def cases_needed(differences: Floats) -> int | None:
    """Roughly how many cases would show a difference like this one, four times in five. None if there is none."""
    if abs(differences.sum()) < 1e-9:
        return None
    delta = abs(float(differences.mean()))
    sizes = np.abs(differences[differences != 0])
    noise = Z * math.sqrt((differences**2).mean()) + Z_POWER * float(differences.std())
    # Solves n * delta - step = noise * sqrt(n). The step allows for the exact test's caution with few cases.
    root = (noise + math.sqrt(noise**2 + 4 * delta * sizes.min())) / (2 * delta)
    needed = max(root**2, len(differences) + 1)
    unit = 10 ** max(int(math.log10(needed)) - 1, 0)
    return int(math.ceil(needed / unit) * unit)
