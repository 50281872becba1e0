"""A stored run as it is read: every figure, chart and comparison starts from here."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from workbench.cases.results import MARK_SHAPES, METRIC, RESULT_SHAPES
from workbench.cases.schema import TESTED_SHAPES, Shape
from workbench.cases.selection import HoldOut
from workbench.store import disk
from workbench.store.case_store import CaseStore
from workbench.store.folder import Folder
from workbench.store.marks import TIED_TO, Mark, read_marks
from workbench.store.run_store import RunInfo, StoredRun, is_pinned
from workbench.store.versions import Snapshot

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from workbench.analysis.classes import Confusion
    from workbench.analysis.groups import Ints, Mask
    from workbench.analysis.marking import MarkedOutput
    from workbench.analysis.means import Mean
    from workbench.analysis.metrics import Measured
    from workbench.analysis.rates import Rate
    from workbench.analysis.usage import PerResult

ROW_SHAPES = TESTED_SHAPES | RESULT_SHAPES | MARK_SHAPES
RATE_COLUMNS = ("passed", "failed", "errors", "unscored", "rate", "low", "high")


_KEYED = ("id", *TIED_TO, "error_in", "criteria")


def shapes_in(table: pa.Table) -> dict[str, Shape]:
    """ROW_SHAPES, and this run's metrics."""
    return ROW_SHAPES | {name: "float" for name in table.column_names if name.startswith(METRIC)}


class MarkedRun:
    """A stored run under the marks as they are when it is made.

    Figures count every row of `table`. Whatever lists or quotes rows takes them from `shown`.
    """

    def __init__(self, store: CaseStore, stored: StoredRun) -> None:
        self.store, self.stored, self.info = store, stored, stored.info
        self._stamps = _stamps(store.folder)
        self._marks, self._snapshot = _marks_at(store.folder, self._stamps[0]), store.snapshot()

    def current(self) -> MarkedRun:
        """Under the marks, the labels and the set's settings as they are now."""
        is_current = self._stamps == _stamps(self.store.folder) and self._snapshot is self.store.snapshot()
        return self if is_current else MarkedRun(self.store, self.stored)

    @cached_property
    def marked_outputs(self) -> list[MarkedOutput]:
        from workbench.analysis.marking import marked_outputs

        return marked_outputs(self.store.folder, self.stored, self._marks)

    @cached_property
    def table(self) -> pa.Table:
        """A row for each case and repeat. A person's mark, where there is one, sets its status."""
        return self._with_marks(self.marked_outputs)

    def _with_marks(self, outputs: Sequence[MarkedOutput]) -> pa.Table:
        from workbench.analysis.marking import with_marks

        return _relabelled(with_marks(self.stored, outputs), self._snapshot)

    @property
    def looks_at_hold_out(self) -> bool:
        return self.info.split != "dev"

    @property
    def hold_out(self) -> HoldOut:
        """As it is now. In a run of the hold-out, that takes in any case which this copy of the set does not know."""
        held = self.store.hold_out()
        if not self.looks_at_hold_out:
            return held
        return HoldOut(held.ids | set(self.stored.table["id"].to_pylist()).difference(self.store.current()))

    @property
    def shown(self) -> pa.Table:
        return self.hold_out.shown_in(self.table)

    @property
    def on_request(self) -> pa.Table:
        """For someone who asks. A run of the hold-out then gives its cases, and one from before the draw does not."""
        return self.table if self.looks_at_hold_out else self.shown

    @property
    def may_be_quoted(self) -> Mask:
        """Which rows of `table` are in `on_request`."""
        import pyarrow.compute as pc

        from workbench.analysis.groups import holds

        return holds(pc.is_in(self.table["id"], self.on_request["id"]))

    @property
    def hidden(self) -> int:
        return int(self.table.num_rows - self.shown.num_rows)

    @property
    def marked(self) -> int:
        return int(self.table.num_rows - self.table["marked"].null_count)

    def with_marks_on(self, ids: Collection[str]) -> pa.Table:
        """`table`, in which every other case has its automatic verdict."""
        return self._with_marks([each for each in self.marked_outputs if each.id in ids]) if self.marked else self.table

    @cached_property
    def family(self) -> Ints:
        """For each row, a number that related cases share."""
        from workbench.analysis.families import families

        return families(self.stored.table, self.store.folder.related)

    @cached_property
    def total(self) -> Rate:
        from workbench.analysis import rates

        total = rates.overall(self.table, self.family)
        if self.info.metrics and total.unscored and not (total.passed or total.failed):
            return rates.Rate(errors=total.errors, unscored=total.unscored)  # Nothing in it could have passed.
        return total

    @cached_property
    def scores(self) -> list[float]:
        """For each case that has one, the judge's mean score, as a comparison counts it: a crash has the lowest."""
        from workbench.analysis.pairing import Side

        if self.table["score"].null_count == self.table.num_rows and not self.info.judge:
            return []
        return [score for score in Side(self, self.info.name).on_score().mean.tolist() if not math.isnan(score)]

    @property
    def mean_score(self) -> float | None:
        return sum(self.scores) / len(self.scores) if self.scores else None

    @cached_property
    def metrics(self) -> dict[str, Measured]:
        from workbench.analysis.metrics import measured

        return measured(self.stored.table, self.info)

    def metric(self, name: str) -> Measured:
        from workbench.analysis.metrics import named

        return named(self.metrics, name, self.info.name)

    @cached_property
    def means(self) -> dict[str, Mean]:
        from workbench.analysis.means import overall

        return {name: overall(metric, self.table, self.family) for name, metric in self.metrics.items()}

    @property
    def quality_metrics(self) -> list[str]:
        from workbench.analysis.metrics import SPENDING

        return [name for name in self.metrics if name not in SPENDING]

    @property
    def has_only_metrics(self) -> bool:
        return not (self.total.passed or self.total.failed) and bool(self.quality_metrics and self.total.unscored)

    def confusion(self, must_recur: bool = True) -> Confusion:
        from workbench.analysis.classes import confusion

        return confusion(self.on_request, must_recur)

    def grouped(self, by: str, depth: int | None = None) -> dict[str, Rate]:
        from workbench.analysis import groups, rates

        rows = self.may_be_quoted if groups.quotes_cases(by) else None
        table, family = (self.table, self.family) if rows is None else (self.table.filter(rows), self.family[rows])
        return rates.grouped(groups.ready_for(by, table, self.info), family, by, depth)

    def grouped_means(self, on: str, by: str, depth: int | None = None) -> dict[str, Mean]:
        from workbench.analysis import groups, means

        members = groups.members(groups.ready_for(by, self.table, self.info), by, depth)
        if groups.quotes_cases(by):
            members = members.within(self.may_be_quoted)
        return means.grouped(self.metric(on), self.table, self.family, members)

    def rates(self, by: str, depth: int | None = None) -> pd.DataFrame:
        """A row for each group, worst first. A group with nothing scored has no rate and no interval."""
        import pandas as pd

        found = self.grouped(by, depth)
        frame = pd.DataFrame(map(vars, found.values()), pd.Index(list(found), name=by), RATE_COLUMNS)
        return frame.astype({"rate": float, "low": float, "high": float})


@dataclass(frozen=True)
class Point:
    """A run on the trend."""

    info: RunInfo
    total: Rate
    pinned: bool
    taken: PerResult

    @property
    def scope(self) -> str:
        return ", ".join(self.info.apart) or "full"


_totals: dict[str, tuple[tuple[disk.Stamp, ...], Rate, PerResult]] = {}
"""A stored run never changes, so its rate holds until the marks or the set's settings do."""


def _stamps(folder: Folder) -> tuple[disk.Stamp, ...]:
    return disk.stamp(folder.marks), disk.stamp(folder.set_json)


def points(store: CaseStore, runs: Sequence[StoredRun]) -> list[Point]:
    """Reads only the columns that it needs, and keeps none of them."""
    from workbench.analysis.families import columns_for
    from workbench.analysis.usage import TAKEN, per_result

    stamp = _stamps(store.folder)
    needed = list({"status", *TAKEN, *columns_for(store.folder.related), *(_KEYED if stamp[0] else ())})
    for run in runs:
        if run.info.id not in _totals or _totals[run.info.id][0] != stamp:
            slim = MarkedRun(store, run.slim(needed))
            _totals[run.info.id] = stamp, slim.total, per_result(slim.table)
    known = (_totals[run.info.id] for run in runs)
    return [
        Point(run.info, total, is_pinned(store.folder, run), taken)
        for run, (_, total, taken) in zip(runs, known, strict=True)
    ]


def on_trend(every: Sequence[Point]) -> list[Point]:
    return [point for point in every if point.info.full and point.total.rate is not None]


@lru_cache(maxsize=1)
def _marks_at(folder: Folder, stamp: disk.Stamp) -> list[Mark]:
    return read_marks(folder)


def _relabelled(table: pa.Table, snapshot: Snapshot) -> pa.Table:
    """A label says what a case watches for, and has no part in its result, so one given since applies."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if not (labels := {case["id"]: case["label"] for case in snapshot.cases if "label" in case}):
        return table
    places = pc.index_in(table["id"], pa.array(labels, pa.large_string()))
    now = pc.coalesce(pa.array(labels.values(), pa.large_string()).take(places), table["label"])
    return table.set_column(table.column_names.index("label"), "label", now)
