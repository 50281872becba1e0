"""Starts runs: picks their cases, names them, and takes what earlier runs can give."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import count
from typing import Any

from workbench.cases.schema import Case
from workbench.cases.selection import Where, select
from workbench.errors import WorkbenchError
from workbench.formats.outputs import matched
from workbench.models.caching import note_shared
from workbench.models.claude import Claude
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
    cases = _chosen(store, snapshot, where, split)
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
    if isinstance(plan.target.model, Claude):
        note_shared([job.request for job in jobs if "output" not in job.result])
    settings = {"name": name, "target": plan.target.settings, "repeats": repeats}
    return launch(store, snapshot, plan, jobs, progress, **settings, **_scope(snapshot, cases, split, earlier)), plan


def score_set(
    store: CaseStore,
    outputs: Any,
    columns: Mapping[str, str] | None,
    progress: Progress,
    *,
    name: str | None,
    where: Where,
    split: str,
    **options: Any,
) -> tuple[StoredRun, Plan]:
    snapshot, earlier = store.snapshot(), list_runs(store.folder)
    cases = _chosen(store, snapshot, where, split)
    jobs = job_lists.jobs_of_outputs(cases, matched(outputs, cases, list(store.current().values()), columns))
    plan = make_plan(None, cases, **options)
    repeats = 1 + max(job.result["repeat"] for job in jobs)
    settings = {"name": name_for(name, earlier), "target": {"kind": "recorded", "name": "recorded outputs"}}
    scope = _scope(snapshot, cases, split, earlier)
    return launch(store, snapshot, plan, jobs, progress, repeats=repeats, **settings, **scope), plan


def _chosen(store: CaseStore, snapshot: Snapshot, where: Where, split: str) -> list[Case]:
    cases = select(snapshot.cases, where, split)
    if not cases:
        cause = f"none of its cases match where={quote(where)} and split={split!r}. Loosen the filter"
        raise WorkbenchError(
            f"Nothing to run in {store.folder.path}: {cause if snapshot.cases else 'it is empty. Add a case'}."
        )
    return cases


def _scope(snapshot: Snapshot, cases: Sequence[Case], split: str, earlier: Sequence[StoredRun]) -> dict[str, Any]:
    filtered = len(cases) < len(snapshot.cases) and len(cases) < len(select(snapshot.cases, split=split))
    look = 0 if split == "dev" else 1 + max((run.info.look for run in earlier), default=0)
    return {"split": split, "filtered": filtered, "look": look}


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
