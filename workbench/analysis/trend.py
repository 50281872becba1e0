"""A set's runs over time: each one's pass rate, and which of them can stand on one line."""

from collections.abc import Sequence
from dataclasses import dataclass

from workbench.analysis.outcome import Outcome
from workbench.analysis.rates import Rate
from workbench.store import disk
from workbench.store.folder import Folder
from workbench.store.marks import TIED_TO, read_marks
from workbench.store.run_store import RunInfo, StoredRun, is_pinned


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
    marks = read_marks(folder)
    needed = list(dict.fromkeys(["id", "status", *(("repeat", "error_in", *TIED_TO) if marks else ())]))
    slim = (StoredRun(run.path, run.info, disk.read_parquet(run.path, needed)) for run in runs)
    return [Point(run.info, Outcome(run, marks).total, is_pinned(folder, run)) for run in slim]


def on_trend(every: Sequence[Point]) -> list[Point]:
    return [point for point in every if point.scope == "full" and point.total.rate is not None]
