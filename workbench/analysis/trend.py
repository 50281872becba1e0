"""A set's runs over time: each one's pass rate, and which of them can stand on one line."""

from collections.abc import Sequence
from dataclasses import dataclass

from workbench.analysis.outcome import Outcome
from workbench.analysis.rates import Rate
from workbench.store import disk
from workbench.store.folder import Folder
from workbench.store.marks import TIED_TO, read_marks
from workbench.store.run_store import RunInfo, StoredRun, is_pinned

_totals: dict[str, tuple[disk.Stamp, Rate]] = {}
"""A stored run never changes, so its rate holds until the marks do."""


@dataclass(frozen=True)
class Point:
    info: RunInfo
    total: Rate
    pinned: bool

    @property
    def scope(self) -> str:
        """Either "full", or what sets the run apart from one over all the dev cases."""
        info = self.info
        apart = {
            "hold-out": info.split == "holdout",
            "with hold-out": info.split == "all",
            "filtered": info.filtered,
            "unfinished": not info.finished,
        }
        return ", ".join(name for name, holds in apart.items() if holds) or "full"


def points(folder: Folder, runs: Sequence[StoredRun]) -> list[Point]:
    """Reads only the columns that a pass rate needs, and keeps none of them."""
    marks, marked = read_marks(folder), disk.stamp(folder.marks)
    needed = list(dict.fromkeys(["id", "status", *(("repeat", "error_in", *TIED_TO) if marks else ())]))
    for run in runs:
        if run.info.id not in _totals or _totals[run.info.id][0] != marked:
            slim = StoredRun(run.path, run.info, disk.read_parquet(run.path, needed))
            _totals[run.info.id] = marked, Outcome(slim, marks).total
    return [Point(run.info, _totals[run.info.id][1], is_pinned(folder, run)) for run in runs]


def on_trend(every: Sequence[Point]) -> list[Point]:
    return [point for point in every if point.scope == "full" and point.total.rate is not None]
