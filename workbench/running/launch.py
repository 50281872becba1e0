"""Plans a run: its cases, its name, and the answers that it can take over."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from workbench.cases.answers import Output
from workbench.cases.matching import field_names, with_match
from workbench.cases.schema import Case
from workbench.cases.selection import Where, select
from workbench.cases.trials import Failure, Trial
from workbench.errors import WorkbenchError, at_least_one, nearest
from workbench.formats.outputs import matched
from workbench.models.chat import CallFailed
from workbench.models.prices import usage_of
from workbench.running import reuse as earlier_runs
from workbench.running.plan import Plan, make_plan
from workbench.running.recording import Recording
from workbench.running.targets import as_answer
from workbench.scoring.criteria import RULES
from workbench.scoring.metrics import describe_metrics
from workbench.scoring.scorers import describe_checks
from workbench.store.case_store import CaseStore
from workbench.store.run_store import RunInfo, StoredRun, list_runs
from workbench.store.versions import Snapshot
from workbench.wording import count as counted
from workbench.wording import quote, tell


def planned_run(
    store: CaseStore,
    snapshot: Snapshot,
    target: Any,
    *,
    name: str | None = None,
    repeats: int = 1,
    where: Where = None,
    split: str = "dev",
    reuse: bool | None = None,
    **options: Any,
) -> Recording:
    """`options` are those of `make_plan`."""
    earlier = list_runs(store.folder)
    cases = _chosen(store, snapshot, where, split)
    plan = make_plan(target, cases, **options)
    if plan.target is None:
        raise WorkbenchError("The target is None. Pass the function itself, without calling it, or a wb.Prompt.")
    repeats, name = at_least_one("repeats", repeats), name_for(name, earlier)
    keys = map(plan.request_key, cases)
    trials = [Trial(case["id"], n, key) for case, key in zip(cases, keys, strict=True) for n in range(repeats)]

    sources = earlier_runs.sources(plan, [run for run in earlier if run.info.name == name], split, reuse)
    taken = earlier_runs.answers(trials, sources, cases, plan)
    to_call = [trial for trial in trials if (trial.id, trial.repeat) not in taken]
    trials = [*taken.values(), *to_call]
    called = {trial.id for trial in to_call}
    plan.target.expect(case for case in cases if case["id"] in called)

    scope = _scope(snapshot, cases, split, earlier) | {"user": plan.user and plan.user.describe()}
    info = _info(store, snapshot, plan, trials, name, plan.target.describe(), repeats, **scope)
    resumed = bool(reuse and sources and not sources[0].info.finished)
    return Recording(store, snapshot, info, replace(plan, resumed=resumed), trials)


def planned_scoring(
    store: CaseStore,
    outputs: Any,
    columns: Mapping[str, str] | None,
    *,
    name: str | None,
    where: Where,
    split: str,
    **options: Any,
) -> Recording:
    snapshot, earlier = store.snapshot(), list_runs(store.folder)
    cases = _chosen(store, snapshot, where, split)
    recorded = matched(outputs, cases, list(store.current().values()), columns)
    missing = [Failure("target", "no output was recorded for this case")]
    trials = [
        _recorded(case, Trial(case["id"], repeat), output)
        for case in cases
        for repeat, output in enumerate(recorded[case["id"]] or missing)
    ]
    plan, target = make_plan(None, cases, **options), {"kind": "recorded", "name": "recorded outputs"}
    repeats = 1 + max(trial.repeat for trial in trials)
    scope = _scope(snapshot, cases, split, earlier)
    info = _info(store, snapshot, plan, trials, name_for(name, earlier), target, repeats, **scope)
    return Recording(store, snapshot, info, plan, trials)


def planned_rescore(store: CaseStore, run: StoredRun, name: str, **options: Any) -> Recording:
    snapshot, old = store.snapshot(), run.info
    rules = store.folder.match
    cases = [with_match(case, rules) for case in select(snapshot.cases, split=old.split)]
    ran = set(run.table["id"].to_pylist())
    plan = make_plan(None, [case for case in cases if case["id"] in ran], **options)
    trials = earlier_runs.to_rescore(run, cases, plan)
    if not trials:
        raise WorkbenchError(f"Every case of {old.name!r} is now retired, held out or changed. Run it again.")
    if left_out := run.table.num_rows - len(trials):
        tell(f"Left out {counted(left_out, 'result')} whose case is now retired, held out or sends something else.")
    unmade = old.planned - run.table.num_rows
    scope: dict[str, Any] = {
        "split": old.split,
        "look": old.look,
        "filtered": len(trials) + unmade < len(cases) * old.repeats,
    }
    scope |= {"user": old.user, "rescored_from": old.id}
    info = _info(store, snapshot, plan, trials, name_for(name, ()), old.target, old.repeats, **scope)
    info.planned += unmade
    return Recording(store, snapshot, info, plan, trials)


def name_for(name: str | None, earlier: Sequence[StoredRun]) -> str:
    if name is None:
        taken = {run.info.name for run in earlier}
        return next(f"run-{number}" for number in count(len(earlier) + 1) if f"run-{number}" not in taken)
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise WorkbenchError(f"name={quote(name)} cannot name a run. Use one line of text, such as 'v1'.")
    return name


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


def _recorded(case: Case, trial: Trial, output: Any) -> Trial:
    try:
        if isinstance(output, Failure):
            raise CallFailed(output)
        trial.answer = as_answer(output, case.get("history", ()), case["input"])
        turns = sum(message.role == "user" for message in trial.answer.own)
        if trial.answer.opening and turns < len(case.get("follow_ups", ())):
            trial.error = Failure("target", "the recorded conversation ends before the case's last follow-up")
    except CallFailed as failed:
        trial.error = failed.failure
    if isinstance(output, Output):
        trial.usage["target"] = usage_of(output)
    return trial


def _info(
    store: CaseStore,
    snapshot: Snapshot,
    plan: Plan,
    trials: Sequence[Trial],
    name: str,
    target: dict[str, Any],
    repeats: int,
    **scope: Any,
) -> RunInfo:
    scoring: dict[str, Any] = {"checks": describe_checks(plan.checks), "judge": plan.judge and plan.judge.describe()}
    scoring |= {"rules": RULES, "match": dict(store.folder.match), "metrics": describe_metrics(plan.metrics)}
    if scoring["match"]:
        known = sorted(set[str]().union(*map(field_names, snapshot.cases)))
        for unused in (field for field in scoring["match"] if field not in known):
            tell(f"The set's match has a rule for {unused!r}, which no case expects. {nearest(unused, known)}")
    return RunInfo(
        name=name, version=snapshot.version, target=target, repeats=repeats, planned=len(trials), **scoring, **scope
    )
