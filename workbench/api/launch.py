"""Starts runs: names them, shows their progress and wraps what was stored."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from workbench.errors import WorkbenchError
from workbench.running.pipeline import Job
from workbench.running.plan import Plan
from workbench.running.recording import record
from workbench.scoring.criteria import describe_checks
from workbench.store.case_store import CaseStore
from workbench.store.run_store import RunInfo, StoredRun
from workbench.store.versions import Snapshot
from workbench.views.progress import progress
from workbench.wording import quote


def name_for(name: str | None, earlier: Sequence[StoredRun]) -> str:
    if name is None:
        taken = {run.info.name for run in earlier}
        return next(f"run-{number}" for number in count(len(earlier) + 1) if f"run-{number}" not in taken)
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise WorkbenchError(f"name={quote(name)} cannot name a run. Use one line of text, such as 'v1'.")
    return name


def launch(store: CaseStore, snapshot: Snapshot, plan: Plan, jobs: Sequence[Job], **settings: Any) -> StoredRun:
    info = RunInfo(
        version=snapshot.version,
        checks=describe_checks(plan.checks),
        judge=plan.judge.describe() if plan.judge else None,
        **{"planned": len(jobs), **settings},
    )
    store.flush()
    with progress(info.name) as watch:
        return record(store.folder, snapshot, info, plan, jobs, watch)
