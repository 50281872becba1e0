"""Carries a run out and stores it, whether it finishes or is stopped."""

from collections.abc import Callable, Sequence
from contextlib import closing
from time import monotonic

from workbench.cases.results import Result
from workbench.errors import WorkbenchError
from workbench.running.pipeline import Job, Pipeline, Tally
from workbench.running.plan import Plan
from workbench.store.folder import Folder
from workbench.store.run_store import RunInfo, RunJournal, StoredRun
from workbench.store.versions import Snapshot
from workbench.wording import tell


def record(
    folder: Folder, snapshot: Snapshot, info: RunInfo, plan: Plan, jobs: Sequence[Job], watch: Callable[[Tally], None]
) -> StoredRun:
    results: dict[tuple[str, int], Result] = {}

    def keep(result: Result) -> None:
        journal.add(result)
        results[result["id"], result["repeat"]] = result

    began = monotonic()
    pipeline = Pipeline(plan, keep)
    snapshot.freeze(folder)
    journal = RunJournal(folder, info)
    try:
        try:
            with closing(pipeline):
                pipeline.submit(jobs)
                pipeline.wait(watch)
            info.finished = True
        finally:
            info.seconds = monotonic() - began
            stored = journal.close(snapshot.table, list(results.values()))
    except (WorkbenchError, KeyboardInterrupt) as stop:
        if not results:
            raise
        kept = (
            f"{len(results):,} of {len(jobs):,} results are kept in .runs[{info.name!r}]. "
            f"To do the rest, run again with name={info.name!r} and reuse=True."
        )
        if isinstance(stop, WorkbenchError):
            raise type(stop)(f"{stop} {kept}") from None
        tell(f"Interrupted. {kept}")
        raise KeyboardInterrupt from None
    assert stored is not None
    return stored
