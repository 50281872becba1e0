"""Which marks are a random sample of a run's outputs, and how they were drawn."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workbench.analysis.marking import MarkedOutput
from workbench.analysis.review import automatic_verdicts
from workbench.analysis.runs import MarkedRun
from workbench.analysis.statistics import Floats
from workbench.store.marks import Mark, read_marks
from workbench.store.run_store import list_runs

MIN_SAMPLED = 5
_STILL_HERE = 0.9
"""A sample of another run stands for this one if so much of it is here. The outputs that changed are not random."""


class Stratum(NamedTuple):
    """The rows with one automatic verdict, and a random sample of them that a person marked."""

    rows: int
    marked: int
    passed: float


@dataclass(frozen=True)
class Sample:
    """Both are by the automatic verdict that an output had when it was drawn, which a rescore may have changed."""

    sizes: dict[str, int]
    drawn: dict[str, list[MarkedOutput]]
    is_rescored: bool = False

    @property
    def size(self) -> int:
        return sum(map(len, self.drawn.values()))

    @property
    def needed(self) -> list[str]:
        """A run that has verdicts is about those. Its other rows are errors, or no part of its rate."""
        return [name for name in ("pass", "fail") if name in self.sizes] or ["unscored"]

    @property
    def covers_all(self) -> bool:
        return all(self.drawn.get(name) for name in self.needed)

    @property
    def lacking(self) -> dict[str, int]:
        """How many more marks each verdict needs for a corrected rate."""
        partial = (name for name in self.needed if not self.is_whole(name))
        found = {name: MIN_SAMPLED - len(self.drawn.get(name, ())) for name in partial}
        return {name: min(more, self.sizes.get(name, more)) for name, more in found.items() if more > 0}

    def strata(self, criterion: str | None) -> Iterator[Stratum]:
        """An error counts as not passing, as in the pass rate, unless a person passed it."""
        for name in (*self.needed, "error"):
            outputs, rows = self.drawn.get(name, []), self.sizes.get(name, 0)
            passed = [output for output in outputs if output.verdict(criterion)]
            if name == "error" or self.is_whole(name):
                yield Stratum(rows, rows, min(rows, sum(len(output.rows) for output in passed)))
            else:
                weighted = zip(outputs, self.weights(name), strict=True)
                yield Stratum(rows, len(outputs), sum(w for output, w in weighted if output.verdict(criterion)))

    def weights(self, name: str) -> list[float]:
        """Of the drawn outputs, with a mean of 1: the rows that each stands for, over the chance of drawing it.

        Rows are drawn, so an output that several repeats share comes up sooner. The share of rows that was drawn is
        that at which the outputs stand for all the rows.
        """
        from scipy.optimize import brentq

        rows, size = np.array([len(output.rows) for output in self.drawn[name]], float), self.sizes[name]
        if len(set(rows)) < 2 or rows.sum() > size:
            return [1.0] * len(rows)

        def stood_for(share: float) -> Floats:
            return np.asarray(rows / (1 - (1 - share) ** rows))

        weights = stood_for(brentq(lambda share: stood_for(share).sum() - size, 1e-12, 1))
        return list(weights / weights.mean())

    def is_whole(self, name: str) -> bool:
        return sum(len(output.rows) for output in self.drawn.get(name, ())) >= self.sizes.get(name, 1)


def samples_in(
    run: MarkedRun, marked: Sequence[MarkedOutput], verdicts: Sequence[str | None], criterion: str | None
) -> list[Sample]:
    """This run's own comes first. In it, a verdict whose rows are all marked needs no draw."""
    agreed = [output for output in marked if output.verdict(criterion) is not None]
    own = Sample(dict(Counter(filter(None, verdicts))), {})
    for name, size in own.sizes.items():
        is_whole = sum(len(o.rows) for o in marked if o.verdicts(criterion) and verdicts[o.rows[0]] == name) == size
        own.drawn[name] = [
            output
            for output in agreed
            if verdicts[output.rows[0]] == name
            and (
                is_whole or name == "error" or any(m.sampled and m.run == run.info.id for m in output.marks(criterion))
            )
        ]
        if is_whole and own.drawn[name]:  # Disputed rows are left out.
            own.sizes[name] = sum(len(output.rows) for output in own.drawn[name])
    if all(map(own.is_whole, own.needed)):
        return [own]
    others: dict[str, Sample] = {}
    for output in agreed:
        for mark in {mark.run: mark for mark in output.marks(criterion) if mark.sampled}.values():
            if mark.run != run.info.id and (draw := _draw_of(run, mark)):
                others.setdefault(mark.run, Sample(draw[1], {}, is_rescored=True)).drawn.setdefault(draw[0], []).append(
                    output
                )
    return [own, *(sample for id, sample in others.items() if _stands_for(run, id, sample, criterion))]


def _draw_of(run: MarkedRun, mark: Mark) -> tuple[str, dict[str, int]] | None:
    """A mark in format 1 does not say, but its run does if that is still stored."""
    if mark.stratum and mark.strata:
        return mark.stratum, mark.strata
    for stored in (each for each in list_runs(run.store.folder) if each.info.id == mark.run):
        slim = stored.slim(["id", "repeat", "status", "error_in"])
        verdicts = automatic_verdicts(slim)
        rows = zip(slim.table["id"].to_pylist(), slim.table["repeat"].to_pylist(), verdicts, strict=True)
        if verdict := next((v for id, repeat, v in rows if (id, repeat) == (mark.id, mark.repeat)), None):
            return verdict, dict(Counter(filter(None, verdicts)))
    return None


def _stands_for(run: MarkedRun, drawn_in: str, sample: Sample, criterion: str | None) -> bool:
    own = [m for m in read_marks(run.store.folder) if m.run == drawn_in and m.sampled and m.criterion == criterion]
    drawn, here = (
        {(m.id, m.key) for m in own},
        {(m.id, m.key) for o in run.marked_outputs for p in o.opinions for m in p.marks},
    )
    then, now = sum(sample.sizes.values()), sum(map(bool, automatic_verdicts(run.stored, criterion)))
    return len(drawn & here) >= _STILL_HERE * len(drawn) and min(then, now) >= _STILL_HERE * max(then, now)
