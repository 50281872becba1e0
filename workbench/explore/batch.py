"""Suggested cases on their way to being accepted or dismissed."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from threading import RLock
from typing import Any

import numpy as np

from workbench.analysis.similarity import Vectors
from workbench.cases.results import FAILING
from workbench.cases.schema import Case, check_whole, derive_id
from workbench.errors import WorkbenchError, nearest
from workbench.explore import novelty
from workbench.explore.generation import Source
from workbench.explore.scores import Scores
from workbench.running.launch import Watch
from workbench.running.pipeline import Tally
from workbench.store import edits, records
from workbench.store.case_store import CaseStore
from workbench.wording import count, quote

ORDERS = ("diversity", "failures", "novelty")
FIRST_STATUS = "status_when_accepted"
"""In an accepted case's `meta`. It tells later picks where failures lie before the case has been in a run."""


class Batch:
    """`source` is given the list of cases kept so far. Nothing is stored until it is accepted."""

    def __init__(
        self, store: CaseStore, source: Callable[[Sequence[Case]], Source], n: int, scores: Scores, copies: bool = False
    ) -> None:
        self.store, self.wanted, self.scores = store, n, scores
        self._source, self._allows_copies = source, copies
        self._lock = RLock()
        self._offered: list[Case] = []
        self.order = "diversity"
        self._clear()

    def _clear(self) -> None:
        self.pending: dict[str, Case] = {}
        self.arrived: list[Case] = []
        self.held_back: list[Case] = []
        self.problem: str | None = None
        self._measures: dict[str, dict[str, float | None]] = {}
        self.complete = False

    def fill(self, watch: Watch) -> None:
        """Replace the suggestions with new ones. Whatever stops it, those that have arrived stay."""
        with self._lock:
            self._offered += self.arrived
            self._clear()
        vectors: list[Vectors] = []

        def follow(tally: Tally) -> None:
            tally.wanted = self.wanted
            watch(tally)

        try:
            with closing(self._source(self.arrived)) as source:
                self.scores.evaluate(self._admitted(source, vectors), follow)
        except WorkbenchError as error:
            if not self.arrived:
                raise
            self.problem = str(error)
        finally:
            for case, distance in zip(
                self.arrived, novelty.diversity(np.array(vectors)) if vectors else (), strict=False
            ):
                self._measures[case["id"]]["diversity"] = distance
            self.complete = True

    def _admitted(self, source: Source, vectors: list[Vectors]) -> Iterator[list[Case]]:
        with self.store.folder.threads:
            known = novelty.Known(self.store.folder, self.store.snapshot().cases)
            earlier = [*self._offered, *(case for case in self.store.current().values() if "retired" in case)]
        for case, vector in zip(earlier, known.vectors(earlier), strict=True):
            known.add(case, vector)
        for found in source:
            fresh = []
            for fields, vector in zip(found, known.vectors(found) if found else (), strict=True):
                case = records.ordered(fields | {"id": derive_id(fields)})
                repeated = case["id"] in self._measures or case["id"] in self.store.current()
                if repeated or (not self._allows_copies and known.has_copy_of(case, vector)):
                    self.held_back.append(case)
                elif len(self.arrived) < self.wanted:
                    known.add(case, vector)
                    vectors.append(vector)
                    fresh.append(case)
                    with self._lock:
                        self._measures[case["id"]] = {"diversity": None, "novelty": known.novelty(vector)}
                        self.arrived.append(case)
                        self.pending[case["id"]] = case
            yield fresh
            if len(self.arrived) == self.wanted:
                return

    def rows(self) -> list[Case]:
        """In the order of arrival until the batch is complete."""
        with self._lock:
            rows = [self.scores.row(case) | self._measures[id] for id, case in self.pending.items()]
        if self.complete:
            rows.sort(key=lambda row: -(row["novelty" if self.order == "novelty" else "diversity"] or 0))
            rows.sort(key=lambda row: self.order == "failures" and row.get("status") not in FAILING)
        return rows

    def sort(self, by: str) -> None:
        if by not in ORDERS:
            raise WorkbenchError(f"Suggestions cannot be sorted by {quote(by)}. {nearest(by, ORDERS)}")
        self.order = by

    def edit(self, changes: Mapping[str, Mapping[str, Any]]) -> None:
        with self._lock:
            edited = {id: records.ordered({**self.find(id), **fields, "id": id}) for id, fields in changes.items()}
            for case in edited.values():
                check_whole(case)
            self.pending |= edited

    def evaluate(self, watch: Watch) -> None:
        """Bring the verdicts up to date after edits. The target is called only where the input has changed."""
        self.scores.update(list(self.pending.values()), watch)

    def accept(self, ids: Iterable[str]) -> list[str]:
        """Add them to the set. Accepting one again changes nothing."""
        with self._lock, self.store.folder.locked():
            cases = [self.find(id) for id in edits.distinct(ids) if id not in self.store.current()]
            edits.edit(self.store, {}, map(self._with_status, cases), "accept")
            self.pending = {id: case for id, case in self.pending.items() if id not in self.store.current()}
        return [case["id"] for case in cases]

    def dismiss(self, ids: Iterable[str]) -> None:
        with self._lock:
            for case in [self.find(id) for id in edits.distinct(ids)]:
                del self.pending[case["id"]]

    def find(self, id: str) -> Case:
        if id not in self.pending:
            raise WorkbenchError(f"No waiting suggestion has the id {quote(id)}. See `.rows` for those that are left.")
        return self.pending[id]

    def summary(self) -> str:
        short = f"{len(self.arrived):,} of the " if len(self.arrived) < self.wanted else ""
        statuses = [self.scores.status(case) for case in self.pending.values()]
        said = [f"{short}{count(self.wanted, 'suggestion')}{' asked for' * bool(short)}."]
        if self.held_back:
            said.append(f"{count(len(self.held_back), 'near-copy', 'near-copies')} held back.")
        if len(self.pending) < len(self.arrived):
            said.append(f"{len(self.pending):,} left to accept or dismiss.")
        if any(statuses):
            said.append(f"{statuses.count('fail') + statuses.count('error'):,} failing.")
        return " ".join([*said, *filter(None, [self.problem])])

    def _with_status(self, case: Case) -> Case:
        status = self.scores.status(case)
        return case | {"meta": case.get("meta", {}) | {FIRST_STATUS: status}} if status in ("pass", "fail") else case
