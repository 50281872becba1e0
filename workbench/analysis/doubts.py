"""Cases that the gate cannot simply compare with the baseline, so that none of them helps a run through."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from workbench.analysis.comparison import PairedComparison
from workbench.analysis.pairing import Side
from workbench.analysis.runs import MarkedRun
from workbench.cases.results import Result
from workbench.cases.schema import Case, same_criteria, same_request
from workbench.cases.selection import select
from workbench.errors import WorkbenchError
from workbench.running.retrials import Retrials
from workbench.store.run_store import StoredRun


@dataclass(frozen=True)
class Doubt:
    """A case that may have broken. `drop` is the most that it may have fallen."""

    drop: float
    reason: str


class LikeWithLike:
    """A comparison in which the baseline's outputs are scored by today's criteria, where only those have changed."""

    def __init__(self, baseline: MarkedRun, run: MarkedRun, retrials: Retrials | None) -> None:
        self.comparison = self._as_stored = PairedComparison([baseline, run], retrials=retrials)
        self._baseline, self._run, self._old = baseline, run, self._as_stored.before.name
        self.regraded: set[str] = set()
        self._failing_old_criteria: set[str] = set()
        if retrials and self._as_stored.pairs.excluded and not self._as_stored.scoring_changes:
            with suppress(WorkbenchError):  # Those cases then stay in doubt.
                self._regrade(retrials)

    def doubts(self) -> dict[str, Doubt]:
        return dict(
            [
                *self._excluded(),
                *self._left_out_of_a_rescore(),
                *self._marked_on_one_side(),
                *self._beneath_stricter_criteria(),
            ]
        )

    def _regrade(self, retrials: Retrials) -> None:
        now = retrials.cases
        then, results = _results(self._baseline.stored, set(self._as_stored.pairs.excluded).intersection(now))
        ids = {id for id, case in then.items() if same_request(case, now[id]) and not same_criteria(case, now[id])}
        if not ids:
            return
        graded = retrials.graded([result for result in results if result.id in ids], now)
        rescored = MarkedRun(self._baseline.store, self._baseline.stored.with_results(self._run.stored.table, graded))
        comparison = PairedComparison([rescored, self._run])

        # If both fail the new criteria, only the old ones can show that the output got worse.
        passed, before, after = self._as_stored.before.means, comparison.before.means, comparison.after.means
        both_fail = {id for id in ids if passed[id] and before[id] == after[id] == 0}
        by_old = retrials.graded(_results(self._run.stored, both_fail)[1], then)
        self._failing_old_criteria = both_fail - {result.id for result in by_old if result.status == "pass"}
        self.comparison, self.regraded = comparison, ids

    def _excluded(self) -> Iterator[tuple[str, Doubt]]:
        before, after, info = self.comparison.before, self.comparison.after, self._baseline.info
        unscored = _ids(before.table, pc.field("status") == "unscored")
        held = _ids(after.table, pc.field("split").is_valid())
        for id, reason in self.comparison.pairs.excluded.items():
            skipped = info.filtered or info.split == ("dev" if id in held else "holdout")
            if id not in after.means or (id not in before.means and not skipped):
                continue  # It was retired, or is new.
            was, now = before.means.get(id), after.means[id] or 0
            if was is None:
                was = 0 if id in unscored else 1
            if now < was:
                yield id, Doubt(was - now, reason)

    def _left_out_of_a_rescore(self) -> Iterator[tuple[str, Doubt]]:
        """Unlike the cases outside a `where`, nobody chose to leave these out."""
        info, before, after = self._run.info, self.comparison.before.means, self.comparison.after.means
        for case in select(self._run.store.snapshot().cases, split=info.split) if info.rescored_from else ():
            if case["id"] not in after and (was := before.get(case["id"])):
                yield case["id"], Doubt(was, f"the rescored run has no output for it, and it passed in {self._old}")

    def _marked_on_one_side(self) -> Iterator[tuple[str, Doubt]]:
        """The automatic verdicts show no fall, and would with what a person said."""
        comparison, runs = self.comparison, (self.comparison.runs[0], self._run)
        overruled = set().union(*(_ids(run.table, pc.field("status") != pc.field("auto_status")) for run in runs))
        if not (ids := overruled - comparison.by_people - comparison.pairs.excluded.keys()):
            return
        before, after = (Side(run, "", ids).means for run in runs)
        for id in ids:
            fall = (before[id] or 0) - (after[id] or 0)
            if fall > 0 and (comparison.after.means[id] or 0) >= (comparison.before.means[id] or 0):
                yield id, Doubt(fall, "it fell by a person's mark, and only one of the runs has that. Review the other")

    def _beneath_stricter_criteria(self) -> Iterator[tuple[str, Doubt]]:
        for id in self._failing_old_criteria:
            yield id, Doubt(1, f"it also fails the criteria that it passed in {self._old}")


def _results(run: StoredRun, ids: set[str]) -> tuple[dict[str, Case], list[Result]]:
    part = run.with_table(run.table.filter(pc.field("id").isin(pa.array(ids, pa.large_string()))))
    return {case["id"]: case for case in part.cases()}, part.results()


def _ids(table: pa.Table, condition: pc.Expression) -> set[str]:
    return set(table.select(["id", "status", "auto_status", "split"]).filter(condition)["id"].to_pylist())
