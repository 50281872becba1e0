"""What runs can be compared on, and how its values are written."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.analysis.metrics import Measured
from workbench.wording import figure, percent, points, seconds


@dataclass(frozen=True)
class Scale:
    """Values are multiplied by `sign`, so that more is always better. `worst` and `best` are such values."""

    name: str
    worst: float = 0
    best: float = 1
    sign: int = 1

    @property
    def span(self) -> float:
        return self.best - self.worst

    @property
    def is_rate(self) -> bool:
        return self.name in ("pass", "preference", "fields")

    def as_measured(self, value: float) -> float:
        return self.sign * value + 0.0

    def written(self, value: float) -> str:
        """Of a value as it was measured."""
        if self.is_rate:
            return percent(value)
        match self.name:
            case "score":
                return f"{value:.2f}"
            case "latency":
                return seconds(value)
            case "cost":
                return f"${figure(value)}"
        return figure(value)

    def signed(self, difference: float) -> str:
        """Never rounded to zero, since the side of zero that an interval ends on is the verdict."""
        if difference == 0:
            return "0"
        if self.is_rate or self.name == "score":
            written = points(difference) if self.is_rate else f"{difference:+.2f}"
            return written if float(written) else f"{difference * (100 if self.is_rate else 1):+.1g}"
        return ("+" if difference > 0 else "-") + self.written(abs(difference))


PASS, SCORE, PREFERENCE = Scale("pass"), Scale("score", 1, 10), Scale("preference")
OF_VERDICTS = {scale.name: scale for scale in (PASS, SCORE, PREFERENCE)}


def scale_of(metric: Sequence[Measured], lower_is_better: bool | None = None) -> Scale:
    """From one metric in several runs. Unless it is a share, its ends are the values furthest apart in any."""
    sign = -1 if (metric[0].lower_is_better if lower_is_better is None else lower_is_better) else 1
    seen = np.concatenate([[0.0, 1.0] if each.is_share else each.values for each in metric]) * sign
    if not len(seen := seen[~np.isnan(seen)]):
        return Scale(metric[0].name, sign=sign)
    worst, best = float(seen.min()), float(seen.max())
    if worst == best:  # A value that an error took need not have been the same.
        worst, best = worst - (abs(worst) or 1) / 2, best + (abs(best) or 1) / 2
    return Scale(metric[0].name, worst, best, sign)
