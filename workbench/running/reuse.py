"""What earlier runs have answered already. An answer is taken by default only if data describes its whole request."""

from collections.abc import Iterable, Sequence

from workbench.cases.results import to_trial
from workbench.cases.schema import CRITERIA, JUDGED, Case, differing, same_request
from workbench.cases.trials import Failure, Trial
from workbench.cases.values import known_to_differ
from workbench.errors import WorkbenchError
from workbench.redaction import MASK
from workbench.running.plan import Plan
from workbench.running.trial import MASKED
from workbench.scoring.scorers import describe_checks
from workbench.store.run_store import StoredRun
from workbench.wording import tell

_BY_CODE = [name for name in (*CRITERIA, "match") if name not in JUDGED]


def sources(plan: Plan, namesakes: Sequence[StoredRun], split: str, reuse: bool | None) -> list[StoredRun]:
    """The runs to take answers from, the latest first."""
    if plan.is_reusable:
        return [] if reuse is False else list(reversed(namesakes))
    # Nothing shows what a function did in an older run, so only the run that is being carried on will do.
    latest = next((run for run in reversed(namesakes) if run.info.split == split), None)
    if latest is None:
        return []
    info = latest.info
    if reuse is None and not info.finished:
        tell(f"The last run named {info.name!r} is unfinished. This one starts afresh; reuse=True would carry it on.")
    if reuse and plan.target and known_to_differ(info.target, plan.target.describe()):
        tell(f"The target has changed since the last run named {info.name!r}. Its outputs are reused, as you asked.")
    return [latest] if reuse else []


def answers(
    wanted: Iterable[Trial], runs: Sequence[StoredRun], cases: Iterable[Case], plan: Plan
) -> dict[tuple[str, int], Trial]:
    """By id and repeat: the answer that the first of these runs has to the same request."""
    if not runs:
        return {}
    requests = {(trial.id, trial.repeat): trial.request for trial in wanted}
    case_of = {case["id"]: case for case in cases}
    found: dict[tuple[str, int], Trial] = {}
    for run in runs:
        if not requests:
            break
        try:
            results = run.results_of(set(requests.values()))
        except WorkbenchError as error:
            tell(f"Nothing was reused from one run. {error}")
            continue
        for trial in map(to_trial, results):
            key = trial.id, trial.repeat
            if key not in requests or requests[key] != trial.request:
                continue
            again = regraded(trial, case_of[trial.id], plan)
            if run is not runs[0] and plan.judge and not plan.judge.model.can.reuse:
                again.grades = ()  # Only the run that is being carried on is taken to have had this judge.
            if not again.error:
                found[key] = again
                del requests[key]
    return found


def to_rescore(run: StoredRun, cases: Iterable[Case], plan: Plan) -> list[Trial]:
    """A run's answers to today's cases. That of a case which now sends something else answers nothing."""
    current, same_checks = {case["id"]: case for case in cases}, run.info.has_checks(describe_checks(plan.checks))
    return [
        regraded(to_trial(result), case, plan, same_checks and not differing(then, case, _BY_CODE))
        for then, result in zip(run.cases(), run.results(), strict=True)
        if (case := current.get(result.id)) and same_request(then, case)
    ]


def regraded(trial: Trial, case: Case, plan: Plan, scored_alike: bool = False) -> Trial:
    """Ready to be graded again. New criteria cannot be put to what lies under a mask, so they make that an error."""
    again = trial.again()
    if not (again.masked and again.answered and again.answer):
        return again
    if not (
        MASK in "".join(again.answer.said) or plan.checks or "checks" in case
    ):  # Only checks see tool calls and context.
        again.grades = [grade for grade in again.grades if grade.by == "judge"]
    elif trial.error or not scored_alike:
        again.error = Failure("check", MASKED)
    return again
