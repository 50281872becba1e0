"""How well the automatic verdicts agree with people's marks, and the pass rate corrected for their mistakes."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from workbench.analysis.groups import Ints
from workbench.analysis.statistics import ALPHA, Floats, Z, typical_size, wilson

MIN_SAMPLED = 5


@dataclass(frozen=True)
class Stratum:
    """The rows with one automatic verdict, and a random sample of them that a person marked."""

    rows: int
    marked: int
    passed: int

    @property
    def lacking(self) -> int:
        return max(0, min(MIN_SAMPLED, self.rows) - self.marked)


@dataclass(frozen=True)
class Agreement:
    counts: Counter[tuple[str, str]]
    """Marked rows by automatic verdict and by the person's."""
    passes: Stratum
    fails: Stratum
    errors: Stratum
    """Rows with no automatic verdict count as not passing, as in the pass rate, unless a person passed them."""
    cases: float
    """How many unrelated cases the scored ones are worth."""

    @property
    def compared(self) -> int:
        return self.counts.total()

    @property
    def agreed(self) -> int:
        return self.counts["pass", "pass"] + self.counts["fail", "fail"]

    @property
    def kappa(self) -> float | None:
        """Cohen's. None if both sides gave one and the same verdict throughout."""
        n, counts = self.compared, self.counts
        automatic = counts["pass", "pass"] + counts["pass", "fail"]
        person = counts["pass", "pass"] + counts["fail", "pass"]
        by_chance = automatic * person + (n - automatic) * (n - person)
        return (n * self.agreed - by_chance) / (n * n - by_chance) if by_chance < n * n else None

    @property
    def beats_chance(self) -> bool:
        """By Fisher's exact test, one-sided."""
        from scipy.stats import fisher_exact

        table = [[self.counts[auto, person] for person in ("pass", "fail")] for auto in ("pass", "fail")]
        return bool(fisher_exact(table, alternative="greater").pvalue < ALPHA)

    @property
    def corrected(self) -> tuple[float, float, float] | None:
        """The rate and its 95% interval, or None while either verdict has too few sampled marks."""
        strata = [stratum for stratum in (self.passes, self.fails, self.errors) if stratum.rows]
        if self.passes.lacking or self.fails.lacking or not (self.passes.rows or self.fails.rows):
            return None
        rows = np.array([stratum.rows for stratum in strata], float)
        share, rate = rows / rows.sum(), np.array([stratum.passed / stratum.marked for stratum in strata])
        # Repeats of a case are not independent evidence, so no count may stand for more than its share of the cases.
        marked = np.minimum([stratum.marked for stratum in strata], np.maximum(share * self.cases, 1))
        estimate = float(share @ rate)
        if all(stratum.marked == stratum.rows for stratum in strata):
            low, high = wilson(np.array(estimate), np.array(float(self.cases)))
            return estimate, float(low), float(high)
        low, high = _exact_limits(rate, marked)
        # The shares are estimates too: other cases like these would split differently between the verdicts.
        spread = Z**2 * float(share @ (rate - estimate) ** 2) / self.cases
        unseen = 3 / self.cases if len(strata) == 1 else 0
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


def agreement(table: pa.Table, family: Ints) -> Agreement:
    groups = table.group_by(["auto_status", "status", "marked"]).aggregate([([], "count_all")]).to_pylist()

    def rows(auto: str, statuses: tuple[str, ...] = (), marked: tuple[str, ...] = ()) -> int:
        return sum(
            group["count_all"]
            for group in groups
            if group["auto_status"] == auto
            and (not statuses or group["status"] in statuses)
            and (not marked or group["marked"] in marked)
        )

    anyhow = ("sampled", "picked", "carried")

    def stratum(auto: str) -> Stratum:
        usable = anyhow if rows(auto, marked=anyhow) == rows(auto) else ("sampled",)
        return Stratum(rows(auto), rows(auto, marked=usable), rows(auto, ("pass",), usable))

    verdicts = ("pass", "fail")
    counts = Counter({(auto, person): rows(auto, (person,), anyhow) for auto in verdicts for person in verdicts})
    scored = pa.table({"id": table["id"], "family": family}).filter(
        pa.compute.not_equal(table["auto_status"], "unscored")
    )
    sizes = scored.group_by("family").aggregate([("id", "count_distinct")])["id_count_distinct"].to_numpy()
    errors = Stratum(rows("error"), rows("error"), rows("error", ("pass",)))
    return Agreement(
        counts, stratum("pass"), stratum("fail"), errors, sizes.sum() / typical_size(sizes) if len(sizes) else 0
    )
