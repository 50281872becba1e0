"""Suggested cases on their way to being accepted or dismissed."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import RLock
from typing import Any

import numpy as np

from workbench.analysis.similarity import Vectors
from workbench.cases.schema import Case, check_whole, derive_id
from workbench.cases.selection import varies
from workbench.cases.trials import FAILING
from workbench.cases.values import decode, encode
from workbench.errors import WorkbenchError, nearest
from workbench.explore import novelty, topics
from workbench.explore.generation import Source
from workbench.explore.scores import Scores
from workbench.running.runner import Runner, Tally, Watch
from workbench.store import disk, edits, records
from workbench.store.case_store import CaseStore, Change
from workbench.store.undo import Step, UndoStack
from workbench.wording import count, quote

ORDERS = ("diversity", "failures", "novelty")
FIRST_STATUS = "status_when_accepted"
"""In an accepted case's `meta`. It tells later picks where failures lie before the case has been in a run."""


@dataclass(frozen=True)
class Request:
    source: Callable[[Sequence[Case], Runner], Source]
    """It is given the list of cases kept so far, and the runner through which to ask a model."""
    n: int
    allows_copies: bool = False


@dataclass(frozen=True)
class _Suggestion:
    case: Case
    moves: int
    """How many topics had been moved when its category was right."""
    edited: bool = False


class Batch:
    """Nothing is stored until it is accepted. Whatever changes or removes a suggestion can be undone with `steps`.

    Edited suggestions are a person's work. With a `file`, they wait there for the next batch that is given it.
    """

    def __init__(
        self, store: CaseStore, scores: Scores, steps: UndoStack | None = None, file: Path | None = None
    ) -> None:
        self.store, self.scores, self.steps = store, scores, steps or UndoStack()
        self.request: Request | None = None
        self.arrived: list[Case] = []
        self.copies: list[Case] = []
        self.order = "diversity"
        self.revision = 0
        self._file = file
        self._waiting = {id: _Suggestion(case, len(topics.moves(store)), True) for id, case in self._on_file().items()}
        self._former: dict[str, _Suggestion] = {}
        self._offered: list[Case] = []
        self._novelty: dict[str, float | None] = {}
        self._diversity: dict[str, float] = {}
        self._problem: str | None = None
        self._complete = True
        self._lock = RLock()

    @property
    def pending(self) -> dict[str, Case]:
        """Without the variations of a case that has been held out since, which would give it away."""
        held = self.store.hold_out()
        with self._lock:
            return {id: self._case(each) for id, each in self._waiting.items() if not held.hides(varies(each.case))}

    def held_back(self) -> list[Case]:
        """The near-copies that were not offered, without those of a case that has been held out since."""
        unseen, copies = self._unseen(), list(self.copies)
        vectors = unseen.vectors(copies) if copies else ()
        return [case for case, vector in zip(copies, vectors, strict=True) if not unseen.has_copy_of(case, vector)]

    def _unseen(self) -> novelty.Known:
        with self.store.folder.threads:
            held = self.store.hold_out()
            return novelty.Known(self.store.folder, [c for c in self.store.current().values() if held.hides(c["id"])])

    def fill(self, request: Request, watch: Watch) -> None:
        """Replace the suggestions, other than edited ones, as soon as the first new one arrives.

        Whatever stops it, those that have arrived stay.
        """
        with self._lock:
            self._offered += self.arrived
            self.request, self.arrived, self.copies, self._problem = request, [], [], None
        vectors: list[Vectors] = []

        def follow(tally: Tally) -> None:
            tally.wanted, tally.total = request.n, len(self.arrived)
            watch(tally)

        try:
            with self.scores.runner(follow) as runner:
                try:
                    for fresh in self._admitted(request, runner, vectors):
                        runner.add(fresh, self.scores.new_trials(fresh))
                        runner.wait(until=lambda: True)  # Shows the progress, and hears Stop.
                except WorkbenchError:
                    runner.wait()  # Those that came are still scored.
                    raise
                runner.wait()
        except WorkbenchError as error:
            if not self.arrived:
                raise
            self._problem = str(error)
        finally:
            if vectors:
                ids = [case["id"] for case in self.arrived]
                self._diversity.update(zip(ids, novelty.diversity(np.array(vectors)), strict=False))
            self._complete = True

    def _admitted(self, request: Request, runner: Runner, vectors: list[Vectors]) -> Iterator[list[Case]]:
        moves = len(topics.moves(self.store))
        with self.store.folder.threads:
            unseen, known = self._unseen(), novelty.Known(self.store.folder, self.store.snapshot().cases)
            earlier = [*self._offered, *(case for case in self.store.current().values() if "retired" in case)]
        for case, vector in zip(earlier, known.vectors(earlier), strict=True):
            known.add(case, vector)
        for found in request.source(self.arrived, runner):
            fresh = []
            for fields, vector in zip(found, known.vectors(found) if found else (), strict=True):
                case = records.ordered(fields | {"id": derive_id(fields)})
                if not request.allows_copies and unseen.has_copy_of(case, vector):
                    continue  # Not even as held back, which would give the hold-out case away.
                copy = not request.allows_copies and known.has_copy_of(case, vector)
                if not copy and len(self.arrived) == request.n:
                    continue
                if copy or not self._admit(_Suggestion(case, moves)):
                    self.copies.append(case)
                    continue
                known.add(case, vector)
                self._novelty[case["id"]] = known.novelty(vector)
                vectors.append(vector)
                fresh.append(case)
            yield fresh
            if len(self.arrived) == request.n:
                return

    def _admit(self, suggestion: _Suggestion) -> bool:
        id = suggestion.case["id"]
        if id in self.store.current():
            return False
        with self._lock:
            if id in self._waiting and (self.arrived or self._waiting[id].edited):
                return False
            if not self.arrived:
                self._complete = False
                replaced = [id for id, other in self._waiting.items() if not other.edited]
                self._change(f"the replacement of {count(len(replaced), 'suggestion')}", dict.fromkeys(replaced))
            self.arrived.append(suggestion.case)
            self._put({id: suggestion})
        return True

    def rows(self) -> list[Case]:
        """In the order of arrival until the batch is complete."""
        rows = [
            self.scores.row(case) | {"diversity": self._diversity.get(id), "novelty": self._novelty.get(id)}
            for id, case in self.pending.items()
        ]
        if self._complete:
            rows.sort(key=lambda row: -(row["novelty" if self.order == "novelty" else "diversity"] or 0))
            rows.sort(key=lambda row: self.order == "failures" and row.get("status") not in FAILING)
        return rows

    def sort(self, by: str) -> None:
        if by not in ORDERS:
            raise WorkbenchError(f"Suggestions cannot be sorted by {quote(by)}. {nearest(by, ORDERS)}")
        self.order = by
        self.revision += 1

    def edit(self, changes: Mapping[str, Mapping[str, Any]], revive: bool = False) -> None:
        """`revive` takes in one that was replaced while the person was typing in it."""
        current = self.store.current()
        with self._lock:
            edited = {}
            for id, fields in changes.items():
                revived = revive and id in self._former and id not in self._waiting and id not in current
                before = self._case(self._former[id]) if revived else self._find(id)
                check_whole(case := records.ordered({**before, **fields, "id": id}))
                if case != before or revived:
                    edited[id] = _Suggestion(case, len(topics.moves(self.store)), edited=True)
            self._change(f"a change to {count(len(edited), 'suggestion')}", edited)

    def evaluate(self, watch: Watch) -> None:
        """Bring the verdicts up to date after edits. The target is called only where the input has changed."""
        self.scores.update(list(self.pending.values()), watch)
        self.revision += 1

    def accept(self, ids: Iterable[str]) -> list[str]:
        """Add them to the set. Accepting one again changes nothing."""
        ids = edits.distinct(ids)
        with self.store.folder.locked(), self._lock:
            cases = [self._find(id) for id in ids if id not in self.store.current()]
            changes = edits.edit(self.store, {}, map(self._with_status, cases), "accept")
            gone = dict.fromkeys(id for id in ids if id in self._waiting)
            self._change(f"the acceptance of {count(len(gone), 'suggestion')}", gone, changes)
        return [case["id"] for case in cases]

    def dismiss(self, ids: Iterable[str]) -> None:
        with self._lock:
            gone = dict.fromkeys(self._find(id)["id"] for id in edits.distinct(ids))
            self._change(f"the dismissal of {count(len(gone), 'suggestion')}", gone)

    def summary(self) -> str:
        wanted, pending = self.request.n if self.request else 0, self.pending
        statuses = [self.scores.status(case) for case in pending.values()]
        if len(self.arrived) < wanted:
            said = [f"{len(self.arrived):,} of the {count(wanted, 'suggestion')} asked for."]
        else:
            said = [f"{count(wanted, 'suggestion')}."]
        if self.copies:
            said.append(f"{count(len(self.copies), 'near-copy', 'near-copies')} held back.")
        if len(pending) != len(self.arrived):
            said.append(f"{len(pending):,} left to accept or dismiss.")
        if any(statuses):
            said.append(f"{statuses.count('fail') + statuses.count('error'):,} failing.")
        if self._problem:
            said.append(self._problem)
        return " ".join(said)

    def _change(self, title: str, after: Mapping[str, _Suggestion | None], changes: Sequence[Change] = ()) -> None:
        if after:
            before = {id: self._waiting.get(id) for id in after}
            self._put(after)
            self.steps.push(Step(title, self.store, changes, lambda: self._put(before), lambda: self._put(after)))

    def _put(self, suggestions: Mapping[str, _Suggestion | None]) -> None:
        with self._lock:
            before = {id: self._waiting[id] for id in suggestions if id in self._waiting}
            self._former |= before
            for id, suggestion in suggestions.items():
                if suggestion is None:
                    self._waiting.pop(id, None)
                else:
                    self._waiting[id] = suggestion
            self.revision += 1
            edited = {id: self._case(each) for id, each in suggestions.items() if each and each.edited}
            if self._file and (edited or any(each.edited for each in before.values())):
                others = {id: case for id, case in self._on_file().items() if id not in suggestions}
                disk.replace(self._file, encode(others | edited))

    def _on_file(self) -> dict[str, Case]:
        return dict(decode(self._file.read_bytes())) if self._file and self._file.exists() else {}

    def _find(self, id: str) -> Case:
        if id not in self._waiting:
            raise WorkbenchError(
                f"No waiting suggestion has the id {quote(id)}. It was accepted, dismissed or replaced."
            )
        return self._case(self._waiting[id])

    def _case(self, suggestion: _Suggestion) -> Case:
        topic = topics.followed(self.store, suggestion.case.get("category"), suggestion.moves)
        return records.ordered(suggestion.case | {"category": topic})

    def _with_status(self, case: Case) -> Case:
        status = self.scores.status(case)
        return case | {"meta": case.get("meta", {}) | {FIRST_STATUS: status}} if status in ("pass", "fail") else case
