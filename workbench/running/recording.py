"""Carries a run's trials out and stores them, whether it finishes or is stopped."""

import errno
import tempfile
from collections.abc import Sequence
from pathlib import Path
from time import monotonic

from workbench.cases.results import Result, to_result
from workbench.cases.trials import Trial
from workbench.errors import WorkbenchError
from workbench.running.batches import strike_collected
from workbench.running.plan import Plan, secrets_for
from workbench.running.runner import Progress, Runner, unscored
from workbench.store.case_store import CaseStore
from workbench.store.disk import CannotWrite
from workbench.store.folder import Folder
from workbench.store.run_store import RunInfo, RunJournal, StoredRun
from workbench.store.versions import Snapshot
from workbench.wording import dollars, tell

_READ_ONLY = (errno.EROFS, errno.EACCES, errno.EPERM)


def record(
    store: CaseStore, snapshot: Snapshot, info: RunInfo, plan: Plan, trials: Sequence[Trial], progress: Progress
) -> StoredRun:
    results: dict[tuple[str, int], Result] = {}

    def keep(trial: Trial) -> None:
        journal.add(result := to_result(trial))
        results[trial.id, trial.repeat] = result

    def kept() -> str:
        if journal.folder is not store.folder:
            return f"{runner.tally.done:,} of {len(trials):,} results are kept in {journal.folder.runs}."
        return (
            f"{runner.tally.done:,} of {len(trials):,} results are kept in .runs[{info.name!r}]. "
            f"To do the rest, run again with name={info.name!r} and reuse=True."
        )

    began, chosen = monotonic(), {trial.id for trial in trials}
    with progress(info.name) as watch:
        runner = Runner(
            plan, secrets_for(snapshot.cases), lambda _, trial: keep(trial), watch, store.folder, info.match
        )
        journal = _journal(store, snapshot, info, plan)
        try:
            try:
                with runner:
                    # A function's answers are only ever taken from its latest run, so that must hold them all.
                    if plan.target and not plan.is_reusable:
                        for trial in (trial for trial in trials if trial.reused):
                            keep(unscored(trial))
                    runner.add([case for case in snapshot.cases if case["id"] in chosen], trials)
                    runner.wait()
                info.finished = runner.tally.done == info.planned
            finally:
                info.seconds = monotonic() - began
                for key in results.keys() & runner.queued():
                    results[key].latency = None
                stored = journal.close(snapshot.table, list(results.values()))
                if collected := runner.collected():
                    strike_collected(store.folder, collected)
        except WorkbenchError as stop:
            raise (type(stop)(f"{stop} {kept()}") if results else stop) from None
        except KeyboardInterrupt:
            raise KeyboardInterrupt(kept() if results else "No case had a result yet.") from None
    assert stored is not None
    if runner.tally.done < len(trials):
        tell(f"Stopped at the budget, with {dollars(runner.tally.cost)} spent. {kept()}")
    return stored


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
