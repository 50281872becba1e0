"""A person's pass through a run's outputs: which to show next, and storing what they say."""

import random
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import zip_longest
from typing import Any

from workbench.analysis.runs import MarkedRun
from workbench.cases.schema import CaseView
from workbench.cases.selection import Where, select
from workbench.cases.trials import NO_ANSWER, STATUSES
from workbench.cases.values import decode, prose
from workbench.errors import WorkbenchError, nearest
from workbench.redaction import Secrets
from workbench.store import disk
from workbench.store.folder import Folder
from workbench.store.marks import Mark, author, keys_of
from workbench.store.run_store import StoredRun
from workbench.wording import quote


def automatic_verdicts(run: StoredRun, criterion: str | None = None) -> list[str | None]:
    """For each row. None where there is no output, or the criterion does not apply."""
    statuses, places = run.table["status"].to_pylist(), run.table["error_in"].to_pylist()
    if criterion is not None:
        graded = [{c["name"]: c["passed"] for c in decode(cell or "[]")} for cell in run.table["criteria"].to_pylist()]
        if not any(criterion in each for each in graded):
            known = dict.fromkeys(name for each in graded for name in each)
            raise WorkbenchError(f"{run.info.name!r} has no criterion {quote(criterion)}. {nearest(criterion, known)}")
        words = {True: "pass", False: "fail", None: "error"}
        statuses = [words[each[criterion]] if criterion in each else None for each in graded]
    return [None if place in NO_ANSWER else status for status, place in zip(statuses, places, strict=True)]


def review_order(run: MarkedRun, criterion: str | None = None) -> list[int]:
    """The positions of the rows that have an output, at random within each automatic verdict.

    The verdicts share the first places evenly, so that a short review samples each, and come in no telling order.
    The order is the same every time, so a review can be left and taken up again.
    """
    rng = random.Random(run.info.id)
    strata: dict[str, list[int]] = {}
    verdicts = automatic_verdicts(run.stored, criterion)
    for position, (verdict, may_be_seen) in enumerate(zip(verdicts, run.may_be_quoted.tolist(), strict=True)):
        if verdict and may_be_seen:
            strata.setdefault(verdict, []).append(position)
    shuffled = (rng.sample(positions, len(positions)) for positions in strata.values())
    dealt = [position for hand in zip_longest(*shuffled) for position in hand if position is not None]
    blocks = (dealt[start : start + 10] for start in range(0, len(dealt), 10))
    return [position for block in blocks for position in rng.sample(block, len(block))]


def rows_where(run: MarkedRun, where: Where) -> set[int]:
    """A filter of cases, as they are now, which may also name a row's `status` or whether it is `disputed`."""
    table, rows = run.table, set(range(run.table.num_rows))
    of_cases: Mapping[str, Any] | Callable[[CaseView], Any] | None = where
    if isinstance(where, Mapping):
        of_cases = {name: wanted for name, wanted in where.items() if name not in ("status", "disputed")}
        wanted = where.get("status", STATUSES)
        for status in (statuses := [wanted] if isinstance(wanted, str) else list(wanted)):
            if status not in STATUSES:
                raise WorkbenchError(f"{quote(status)} is not a status. {nearest(status, STATUSES)}")
        cells = enumerate(zip(table["status"].to_pylist(), table["disputed"].to_pylist(), strict=True))
        rows = {at for at, (own, split) in cells if own in statuses and where.get("disputed") in (None, bool(split))}
    if not of_cases:
        return rows
    chosen = {case["id"] for case in select(list(run.store.current().values()), of_cases, "all")}
    return {at for at, id in enumerate(table["id"].to_pylist()) if id in chosen} & rows


def picked_verdicts(run: MarkedRun, left_out: set[int], criterion: str | None) -> set[str | None]:
    """The automatic verdicts of which a filter keeps only some rows, so that their marks are no random sample."""
    verdicts = automatic_verdicts(run.stored, criterion)
    drawn = {
        row
        for output in run.marked_outputs
        if any(mark.sampled and mark.run == run.info.id for mark in output.marks(criterion))
        for row in output.rows
    }
    return {verdicts[row] for row in left_out - drawn}


class Marker:
    """Makes one person's marks on a run, on whole outputs or on one criterion."""

    def __init__(self, folder: Folder, run: StoredRun, by: str | None = None, criterion: str | None = None) -> None:
        self._run, self.by, self.criterion = run, author(folder, by), criterion
        self.verdicts = automatic_verdicts(run, criterion)

    def verdict(self, row: int, passed: Any, note: str | None = None, sampled: bool = False) -> Mark:
        if passed is not None and type(passed).__name__ != "bool":  # NumPy's has the same name.
            raise WorkbenchError(
                f"passed={quote(passed)} is not a verdict. Use True, False, or None to take a mark back."
            )
        drawn: dict[str, Any] = {"sampled": True, "stratum": self.verdicts[row], "strata": self._strata}
        return self._mark(row, None if passed is None else bool(passed), note, **(drawn if sampled else {}))

    def note(self, row: int, note: str) -> Mark:
        return self._mark(row, None, note, only_note=True)

    @cached_property
    def _strata(self) -> dict[str, int]:
        return dict(Counter(filter(None, self.verdicts)))

    def _mark(self, row: int, passed: bool | None, note: str | None, **more: Any) -> Mark:
        run = self._run
        id, repeat, reason = (run.table[name][row].as_py() for name in ("id", "repeat", "reason"))
        if self.verdicts[row] is None:
            lack = f"no output to mark in {run.info.name!r} ({reason}). Run it again first"
            if run.table["error_in"][row].as_py() not in NO_ANSWER:
                lack = f"no criterion {self.criterion!r}. Mark its whole output"
            raise WorkbenchError(f"Case {id!r} has {lack}.")
        written = None if note is None else Secrets().mask_data(prose(note) or "")
        (key,) = keys_of(run, [row])
        return Mark(
            id, passed, key, run.info.id, repeat, disk.now(), written, by=self.by, criterion=self.criterion, **more
        )
