"""What a target has made of single cases: trials that are kept in memory, and known to be current or stale."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec

from workbench.cases.matching import with_match
from workbench.cases.results import ANSWERED, to_result, to_trial
from workbench.cases.schema import JUDGED, Case, check_whole, derive_id, same_criteria, same_request
from workbench.cases.trials import Failure, Trial
from workbench.errors import WorkbenchError
from workbench.running.plan import Concurrency, Plan, make_plan, secrets_for
from workbench.running.reuse import regraded
from workbench.running.runner import NOT_SCORED, Entrant, Runner, Watch
from workbench.scoring.judge import Judge
from workbench.store import records
from workbench.store.case_store import CaseStore
from workbench.store.run_store import RunInfo, StoredRun

_NEEDS_JUDGE = "some criteria need a judge: set ANTHROPIC_API_KEY, or pass judge=wb.Judge(model)"


class Scored(NamedTuple):
    case: Case
    trial: Trial
    plan: Plan | None
    """What graded it. None if that is not known to be today's."""


class Scores:
    """One target's trials, by case id."""

    def __init__(
        self, store: CaseStore, target: Any, checks: Any = (), judge: Any = None, concurrency: Concurrency = None
    ) -> None:
        self._store, self.target, self._concurrency = store, target, concurrency
        self._scored: dict[str, Scored] = {}
        self._scoring: object = None
        self.score_with(checks, judge)

    def score_with(self, checks: Any, judge: Any) -> None:
        """Trials that were graded by other checks or another judge are stale from now on."""
        if self._scoring == (checks, judge):
            return
        self._scoring = checks, judge
        if judge is None and os.environ.get("ANTHROPIC_API_KEY"):
            judge = Judge()
        self.plan = replace(
            make_plan(self.target, (), checks, judge, self._concurrency), judge_needed_by="Some criteria"
        )

    @property
    def applies_to_all(self) -> bool:
        """Whether even a case with no criteria of its own is scored."""
        return bool(self.plan.checks or (self.plan.judge and self.plan.judge.rubric))

    def status(self, case: Case) -> str | None:
        """A trial's status, or "stale" if its answer needs grading again. None if the case needs running."""
        if (scored := self._answered(case)) is None:
            return None
        trial, status = scored.trial, scored.trial.verdict().status
        if trial.answered and not self._is_current(scored, case):
            return "stale"
        return "unscored" if status == "pass" and self._lacks_judge(case) else status

    def row(self, case: Case) -> Case:
        """The case with its result. A stale one has the output and no verdict."""
        if (scored := self._answered(case)) is None:
            return case
        result: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(to_result(scored.trial)))
        if (status := self.status(case)) == "stale":
            result = {name: result[name] for name in (*ANSWERED, "opening") if name in result}
        elif status == "unscored" and self._lacks_judge(case):
            result["reason"] = _NEEDS_JUDGE
        return result | case | {"status": status}

    def runner(self, watch: Watch) -> Runner:
        """Its trials end up here."""
        plan, secrets = self.plan, secrets_for(self._store.snapshot().cases)

        def keep(case: Case, trial: Trial) -> None:
            self._scored[trial.id] = Scored(case, trial, plan)

        return Runner(Entrant(plan, keep), secrets, watch, self._store.folder, self._store.folder.match)

    def new_trials(self, cases: Sequence[Case]) -> list[Trial]:
        """None if there is no target. A case that does not fit the target, as for a missing variable, is an error."""
        if self.plan.target is None:
            return []
        trials = [Trial(case["id"]) for case in cases]
        for case, trial in zip(cases, trials, strict=True):
            try:
                trial.request = self.plan.request_key(case)
            except WorkbenchError as error:
                trial.error = Failure("target", str(error))
        return trials

    def run(self, cases: Sequence[Case], watch: Watch) -> None:
        if self.target is None:
            raise WorkbenchError("There is no target to run. Pass one to .explore(), or write a prompt.")
        self._finish(cases, self.new_trials(cases), watch)

    def update(self, cases: Sequence[Case], watch: Watch, call: bool = True) -> None:
        """Grade the stale ones again. With `call`, also run those that have no trial."""
        stale = [
            regraded(self._scored[case["id"]].trial, case, self.plan) for case in cases if self.status(case) == "stale"
        ]
        unrun = [case for case in cases if call and self.status(case) is None]
        self._finish(cases, stale + self.new_trials(unrun), watch)

    def try_out(self, fields: Case, watch: Watch) -> Case:
        """Run an input that is not in the set. Returns it as a case, whose result `row` then has."""
        case = records.ordered(fields | {"id": _trial_id(fields)})
        check_whole(case)
        self.run([case], watch)
        return case

    def keep(self, case: Case) -> None:
        """The output that the person saw when they tried this input is the new case's, with no second call."""
        if tried := self._scored.get(_trial_id(case)):
            self._scored[case["id"]] = tried._replace(trial=msgspec.structs.replace(tried.trial, id=case["id"]))

    def describes(self, info: RunInfo) -> bool:
        """Whether data alone shows that a stored run was graded as these trials are."""
        judge = self.plan.judge
        if info.checks or self.plan.checks:
            return False
        if info.judge is None:
            return not (judge and judge.rubric)
        return judge is not None and judge.model.can.reuse and info.judge == judge.describe()

    def take(self, run: StoredRun, current: bool) -> None:
        """Start from a run of this target. Unless its grades are known to be `current`, they are stale."""
        for case, result in reversed(list(zip(run.cases(), run.results(), strict=True))):
            self._scored[result.id] = Scored(case, to_trial(result), self.plan if current else None)

    def tried(self) -> list[Case]:
        """Every case that has a trial, whether or not it is in the set."""
        return [scored.case for scored in list(self._scored.values())]

    def _finish(self, cases: Sequence[Case], trials: list[Trial], watch: Watch) -> None:
        if trials:
            with self.runner(watch) as runner:
                runner.add(cases, trials)
                runner.wait()

    def _answered(self, case: Case) -> Scored | None:
        scored = self._scored.get(case["id"])
        return scored if scored and same_request(scored.case, case) else None

    def _is_current(self, scored: Scored, case: Case) -> bool:
        waiting = scored.trial.error is not None and scored.trial.error.reason == NOT_SCORED
        return scored.plan is self.plan and same_criteria(scored.case, self._matched(case)) and not waiting

    def _matched(self, case: Case) -> Case:
        return with_match(case, self._store.folder.match)

    def _lacks_judge(self, case: Case) -> bool:
        return self.plan.judge is None and not case.keys().isdisjoint(JUDGED)


def _trial_id(fields: Case) -> str:
    return f"trial {derive_id(fields)}"
