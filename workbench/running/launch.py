"""Starts runs: picks their cases, names them, and takes what earlier runs can give."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from itertools import count
from typing import Any

from workbench.cases.selection import Where, select
from workbench.errors import WorkbenchError
from workbench.running import jobs as job_lists
from workbench.running.pipeline import Job, Tally
from workbench.running.plan import Plan, at_least_one, make_plan
from workbench.running.recording import record
from workbench.scoring.criteria import describe_checks
from workbench.store.case_store import CaseStore
from workbench.store.run_store import RunInfo, StoredRun, list_runs
from workbench.store.versions import Snapshot
from workbench.wording import quote, tell

Watch = Callable[[Tally], None]
Progress = Callable[[str], AbstractContextManager[Watch]]
"""From a run's name to what follows it. The run stops if that raises."""


def run_set(
    store: CaseStore,
    target: Any,
    progress: Progress,
    *,
    name: str | None = None,
    repeats: int = 1,
    where: Where = None,
    split: str = "dev",
    reuse: bool | None = None,
    **options: Any,
) -> tuple[StoredRun, Plan]:
    """`options` are those of `make_plan`."""
    snapshot = store.snapshot()
    cases = select(snapshot.cases, where, split)
    if not cases:
        cause = f"none of its cases match where={quote(where)} and split={split!r}. Loosen the filter"
        raise WorkbenchError(
            f"Nothing to run in {store.folder.path}: {cause if snapshot.cases else 'it is empty. Add a case'}."
        )
    plan = make_plan(target, cases, **options)
    if plan.target is None:
        raise WorkbenchError("The target is None. Pass the function itself, without calling it, or a wb.Prompt.")
    repeats = at_least_one("repeats", repeats)
    jobs = job_lists.jobs_for(plan.target, cases, repeats)
    earlier = list_runs(store.folder)
    name = name_for(name, earlier)
    namesakes = [run for run in reversed(earlier) if run.info.name == name]
    if reuse or (reuse is None and plan.target.model is not None):
        job_lists.reuse(jobs, namesakes)
    elif reuse is None and namesakes and not namesakes[0].info.finished:
        tell(f"The last run named {name!r} is unfinished. This one starts afresh; reuse=True would carry it on.")
    settings = {"name": name, "target": plan.target.settings, "repeats": repeats, "split": split}
    settings["filtered"] = where is not None and len(cases) < len(select(snapshot.cases, split=split))
    if split != "dev":
        settings["look"] = 1 + max((run.info.look for run in earlier), default=0)
    return launch(store, snapshot, plan, jobs, progress, **settings), plan


def name_for(name: str | None, earlier: Sequence[StoredRun]) -> str:
    if name is None:
        taken = {run.info.name for run in earlier}
        return next(f"run-{number}" for number in count(len(earlier) + 1) if f"run-{number}" not in taken)
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise WorkbenchError(f"name={quote(name)} cannot name a run. Use one line of text, such as 'v1'.")
    return name


def launch(
    store: CaseStore, snapshot: Snapshot, plan: Plan, jobs: Sequence[Job], progress: Progress, **settings: Any
) -> StoredRun:
    info = RunInfo(
        version=snapshot.version,
        checks=describe_checks(plan.checks),
        judge=plan.judge.describe() if plan.judge else None,
        **{"planned": len(jobs), **settings},
    )
    store.flush()
    with progress(info.name) as watch:
        return record(store.folder, snapshot, info, plan, jobs, watch)
