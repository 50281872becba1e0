"""Carries a run's trials out and stores them, whether it finishes or is stopped."""

import errno
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from time import monotonic

from workbench.cases.results import Result, to_result
from workbench.cases.schema import Case
from workbench.cases.trials import Trial
from workbench.errors import WorkbenchError
from workbench.running.batches import strike_collected
from workbench.running.plan import Plan, secrets_for
from workbench.running.runner import Entrant, Progress, Runner, Watch, unscored
from workbench.store.case_store import CaseStore
from workbench.store.disk import CannotWrite
from workbench.store.folder import Folder
from workbench.store.run_store import RunInfo, RunJournal, StoredRun
from workbench.store.versions import Snapshot
from workbench.wording import dollars, tell

_READ_ONLY = (errno.EROFS, errno.EACCES, errno.EPERM)


class Recording:
    """One run's results, which are on disk as they come."""

    def __init__(
        self, store: CaseStore, snapshot: Snapshot, info: RunInfo, plan: Plan, trials: Sequence[Trial]
    ) -> None:
        self.info, self.trials, self.entrant = info, trials, Entrant(plan, self._keep)
        self.results: dict[tuple[str, int], Result] = {}
        self.stored: StoredRun | None = None
        self._store, self._snapshot = store, snapshot
        chosen = {trial.id for trial in trials}
        self.cases = [case for case in snapshot.cases if case["id"] in chosen]

    def runner(self, watch: Watch) -> Runner:
        return Runner(self.entrant, secrets_for(self._snapshot.cases), watch, self._store.folder, self.info.match)

    @contextmanager
    def open(self, runner: Runner) -> Iterator[None]:
        """The run is stored on leaving, however far it has come. The runner must have stopped by then."""
        began, plan = monotonic(), self.entrant.plan
        self._journal = _journal(self._store, self._snapshot, self.info, plan)
        try:
            # A function's answers are only ever taken from its latest run, so that must hold them all.
            if plan.target and not plan.is_reusable:
                for trial in (trial for trial in self.trials if trial.reused):
                    self._keep({}, unscored(trial))
            yield
        finally:
            self.info.finished = self.entrant.done == self.info.planned
            self.info.seconds = monotonic() - began
            for key in self.results.keys() & runner.queued(self.entrant):
                self.results[key].latency = None
            self.stored = self._journal.close(self._snapshot.table, list(self.results.values()))
            if collected := runner.collected():
                strike_collected(self._store.folder, collected)

    def kept(self) -> str:
        so_far = f"{self.entrant.done:,} of {len(self.trials):,} results are kept in"
        if self._journal.folder is not self._store.folder:
            return f"{so_far} {self._journal.folder.runs}."
        name = self.info.name
        return f"{so_far} .runs[{name!r}]. To do the rest, run again with name={name!r} and reuse=True."

    def _keep(self, _: Case, trial: Trial) -> None:
        self._journal.add(result := to_result(trial))
        self.results[trial.id, trial.repeat] = result


@contextmanager
def saying_what_is_kept(recordings: Sequence[Recording], kept: Callable[[], str]) -> Iterator[None]:
    try:
        yield
    except WorkbenchError as stop:
        raise (type(stop)(f"{stop} {kept()}") if any(each.results for each in recordings) else stop) from None
    except KeyboardInterrupt:
        has_results = any(each.results for each in recordings)
        raise KeyboardInterrupt(kept() if has_results else "No case had a result yet.") from None


def record(recording: Recording, progress: Progress) -> tuple[StoredRun, Plan]:
    with progress(recording.info.name) as watch, saying_what_is_kept([recording], recording.kept):
        runner = recording.runner(watch)
        with recording.open(runner), runner:
            runner.add(recording.cases, recording.trials)
            runner.wait()
    assert recording.stored is not None
    if runner.tally.done < len(recording.trials):
        tell(f"Stopped at the budget, with {dollars(runner.tally.cost)} spent. {recording.kept()}")
    return recording.stored, replace(recording.entrant.plan, resumed=False)


def _journal(store: CaseStore, snapshot: Snapshot, info: RunInfo, plan: Plan) -> RunJournal:
    try:
        store.flush()
        snapshot.freeze(store.folder)
        return RunJournal(store.folder, info)
    except CannotWrite as error:
        # A batch needs its ledger in the set, or it would be paid for again after an interrupt.
        if getattr(error.__cause__, "errno", None) not in _READ_ONLY or plan.via == "batch":
            raise
    elsewhere = Folder(Path(tempfile.mkdtemp(prefix="workbench-")))
    tell(f"{store.folder.path} is read-only, so this run is not among its .runs. It is stored in {elsewhere.runs}.")
    return RunJournal(elsewhere, info)
