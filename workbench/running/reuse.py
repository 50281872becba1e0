"""What earlier runs have answered already. An answer is taken by default only if data describes its whole request."""

from collections.abc import Iterable, Sequence

from workbench.cases.results import to_trial
from workbench.cases.schema import Case, same_criteria, same_request
from workbench.cases.trials import Failure, Trial
from workbench.cases.values import known_to_differ
from workbench.errors import WorkbenchError
from workbench.running.targets import Target
from workbench.store.run_store import StoredRun
from workbench.wording import tell

_MASKED = "the output held a credential, which was not stored, so it cannot be graded anew. Run the case again"


def sources(target: Target, namesakes: Sequence[StoredRun], split: str, reuse: bool | None) -> list[StoredRun]:
    """The runs to take answers from, the latest first."""
    if target.can.reuse:
        return [] if reuse is False else list(reversed(namesakes))
    # Nothing shows what a function did in an older run, so only the run that is being carried on will do.
    latest = [run for run in namesakes if run.info.split == split][-1:]
    for info in (run.info for run in latest):
        if reuse is None and not info.finished:
            tell(
                f"The last run named {info.name!r} is unfinished. This one starts afresh; reuse=True would carry it on."
            )
        if reuse and known_to_differ(info.target, target.describe()):
            tell(
                f"The target has changed since the last run named {info.name!r}. Its outputs are reused, as you asked."
            )
    return latest if reuse else []


def answers(wanted: Iterable[Trial], runs: Sequence[StoredRun]) -> dict[tuple[str, int], Trial]:
    """By id and repeat: the answer that the first of these runs has to the same request."""
    requests = {(trial.id, trial.repeat): trial.request for trial in wanted} if runs else {}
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
            if key in requests and requests[key] == trial.request and trial.answered and not trial.masked:
                found[key] = trial.again()
                del requests[key]
    return found


def to_rescore(run: StoredRun, cases: Iterable[Case], same_checks: bool) -> list[Trial]:
    """A run's answers to today's cases. That of a case which now sends something else answers nothing."""
    current = {case["id"]: case for case in cases}
    return [
        regraded(to_trial(result), same_checks and same_criteria(then, case))
        for then, result in zip(run.cases(), run.results(), strict=True)
        if (case := current.get(result.id)) and same_request(then, case)
    ]


def regraded(trial: Trial, scored_alike: bool) -> Trial:
    """Ready to be graded again. What code made of a masked answer can only be kept, so a change is an error."""
    again = trial.again()
    if again.masked and again.answered and not (scored_alike and trial.error is None):
        again.error = Failure("check", _MASKED)
    return again
