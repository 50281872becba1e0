"""Carries a run out and stores it, whether it finishes or is stopped."""

from collections.abc import Callable, Sequence
from contextlib import closing
from time import monotonic

from workbench.cases.results import Result
from workbench.errors import WorkbenchError
from workbench.running.budget import Budget
from workbench.running.pipeline import Job, Pipeline, Tally
from workbench.running.plan import Plan
from workbench.store import batch_ledger
from workbench.store.folder import Folder
from workbench.store.run_store import RunInfo, RunJournal, StoredRun
from workbench.store.versions import Snapshot
from workbench.wording import dollars, tell


def record(
    folder: Folder, snapshot: Snapshot, info: RunInfo, plan: Plan, jobs: Sequence[Job], watch: Callable[[Tally], None]
) -> StoredRun:
    results: dict[tuple[str, int], Result] = {}

    def keep(result: Result) -> None:
        journal.add(result)
        results[result["id"], result["repeat"]] = result

    def kept() -> str:
        return (
            f"{len(results):,} of {len(jobs):,} results are kept in .runs[{info.name!r}]. "
            f"To do the rest, run again with name={info.name!r} and reuse=True."
        )

    began = monotonic()
    pipeline = Pipeline(plan, keep, folder)
    snapshot.freeze(folder)
    journal = RunJournal(folder, info)
    try:
        try:
            with closing(pipeline):
                if plan.budget is None:
                    pipeline.submit(jobs)
                    pipeline.wait(watch)
                else:
                    pipeline.wait(watch, Budget(plan.budget, pipeline, jobs).more)
            info.finished = len(results) == len(jobs)
        finally:
            info.seconds = monotonic() - began
            stored = journal.close(snapshot.table, list(results.values()))
    except (WorkbenchError, KeyboardInterrupt) as stop:
        if not results:
            raise
        if isinstance(stop, WorkbenchError):
            raise type(stop)(f"{stop} {kept()}") from None
        tell(f"Interrupted. {kept()}")
        raise KeyboardInterrupt from None
    assert stored is not None
    if collected := pipeline.collected():
        batch_ledger.strike(folder, collected)
    if not info.finished:
        tell(f"Stopped at the budget, with {dollars(pipeline.tally.cost)} spent. {kept()}")
    return stored
