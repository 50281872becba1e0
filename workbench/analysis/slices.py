"""Which labels and categories moved between two runs, allowing for how many were looked at."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from workbench.analysis import groups, statistics
from workbench.analysis.comparison import PairedComparison
from workbench.analysis.pairing import SCALES
from workbench.analysis.statistics import ALPHA

NOTABLE_FALL = 0.1
"""Of the scale: ten points of pass rate."""


@dataclass(frozen=True)
class Move:
    """One slice's paired cases. `p_value` is after Holm's correction over all the slices."""

    by: str
    group: str
    cases: int
    fixed: int
    broken: int
    delta: float
    p_value: float
    verdict: Literal["better", "worse", "cannot tell"]


def moves(comparison: PairedComparison) -> list[Move]:
    """Every label and category, greatest fall first. Runs that were scored differently have none."""
    if comparison.scoring_changes or not len(comparison.differences):
        return []
    worst, best = SCALES[comparison.on]
    seen, against_gain, against_fall = (
        comparison.evidence_if(*lost) for lost in ((np.nan, np.nan), (best, worst), (worst, best))
    )
    found, p_values = [], []
    for by, group, pairs in _slices(comparison):
        own = seen.of(pairs).known()
        if not len(own.differences):
            continue
        # As for the whole set, a claim must survive the results that were lost to errors.
        adverse = (against_gain if own.delta > 0 else against_fall).of(pairs).known() if comparison.lost else own
        p_values.append(max(own.p_value, adverse.p_value) if adverse.delta * own.delta > 0 else 1.0)
        fixed, broken = int((own.differences > 0).sum()), int((own.differences < 0).sum())
        found.append((by, group, len(own.differences), fixed, broken, own.delta))
    judged = (
        Move(*move, p, "cannot tell" if p >= ALPHA else "better" if move[-1] > 0 else "worse")
        for move, p in zip(found, statistics.holm(np.array(p_values)).tolist(), strict=True)
    )
    return sorted(judged, key=lambda move: (move.delta, -move.cases))


def hidden_loss(comparison: PairedComparison, found: Sequence[Move]) -> tuple[Move, list[Move]] | None:
    """The label that gained most, and the labels whose loss it keeps out of the total."""
    labels = [move for move in found if move.by == "label"]
    gain = max(labels, key=lambda move: move.delta * move.cases, default=None)
    if gain is None or gain.delta <= 0 or comparison.estimate.verdict == "worse":
        return None
    worst, best = SCALES[comparison.on]
    losses = [move for move in labels if move.verdict == "worse"]
    if not losses and (comparison.estimate.delta or 0) >= 0:
        losses = [move for move in labels if move.delta <= -NOTABLE_FALL * (best - worst)]
    return (gain, losses) if losses else None


def _slices(comparison: PairedComparison) -> Iterator[tuple[str, str, groups.Ints]]:
    """Each slice's places among the pairs. A grouping with one group would only repeat the verdict."""
    rows = comparison.after.first[comparison.pairs.after]
    for by in ("label", "category"):
        codes, names = groups.coded(comparison.after.table[by].take(rows))
        if len(names) > 1:
            places = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
            yield from ((by, name or groups.NONE, own) for name, own in zip(names, places, strict=True))
