"""A run's target and scorers, used again after it has ended. Nothing is stored."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from workbench.cases.results import Result, to_result, to_trial
from workbench.cases.schema import JUDGED, Case
from workbench.cases.trials import Trial
from workbench.cases.values import encode, known_to_differ
from workbench.errors import WorkbenchError
from workbench.running.plan import Plan, secrets_for
from workbench.running.reuse import regraded
from workbench.running.runner import Entrant, Progress, Runner
from workbench.store.folder import Folder
from workbench.store.run_store import StoredRun

TRIES = 10


class _Try(NamedTuple):
    passed: bool | None
    """None if it was lost to an error that is not the target's."""
    same_output: bool


class Retrials:
    """What it learns and what it spends are kept, so asking again costs nothing more."""

    def __init__(self, folder: Folder, run: StoredRun, plan: Plan, progress: Progress) -> None:
        self._folder, self._run, self._plan, self._progress = folder, run, plan, progress
        self._tries: defaultdict[str, list[_Try]] = defaultdict(list)
        self._spent = 0.0
        self._latest: dict[tuple[str, int], Trial] = {}

    @property
    def calls(self) -> int:
        return sum(map(len, self._tries.values()))

    @cached_property
    def cases(self) -> dict[str, Case]:
        """As the run knew them."""
        return {case["id"]: case for case in self._run.cases()}

    def why_not(self, requested: bool) -> str | None:
        """What keeps the target from being called again, if anything."""
        info, target, table = self._run.info, self._plan.target, self._run.table
        if target is None:
            return "the target is not at hand"
        if known_to_differ(info.target, target.describe()):
            return "the target has changed since the run"
        on_request = {
            "a run of the hold-out": info.split != "dev",
            "a batch": self._plan.via == "batch",
            "a target that calls tools": "tools" in info.target or table["trace"].null_count < table.num_rows,
        }
        kind = next((kind for kind, holds in on_request.items() if holds and not requested), None)
        return kind and f"{kind} is called again only with confirm=True"

    def try_until(self, passes: bool, ids: Collection[str]) -> None:
        """Call each case again until it passes, or fails, or has had its tries. Raises if that is cut short."""

        def open_cases() -> list[Case]:
            return [self.cases[id] for id in ids if not self.changed_back(passes, id) and len(self._tries[id]) < TRIES]

        if not open_cases():
            return
        with self._runner(self._plan) as runner:
            while cases := open_cases():
                ended = self._finish(runner, cases, [Trial(case["id"]) for case in cases])
                for trial in ended:
                    row = to_result(trial)
                    passed = row.status == "pass" if row.error_in in (None, "target") else None
                    self._tries[trial.id].append(_Try(passed, _said(row) in self._graded_outputs))
                if len(ended) < len(cases):
                    raise _over_budget()

    def changed_back(self, passes: bool, id: str) -> bool | None:
        """None if too few tries have come to a verdict to say.

        Where the output is the run's own, only the judge has changed its mind, so most of its verdicts must agree.
        """
        tries = self._tries[id]
        if _Try(passes, False) in tries or tries.count(_Try(passes, True)) > 1 + tries.count(_Try(not passes, True)):
            return True
        return False if 2 * sum(each.passed is not None for each in tries) > TRIES else None

    def graded(self, results: Sequence[Result], by: Mapping[str, Case], checks_only: bool = False) -> list[Result]:
        """Outputs, of this run or another, as this run's scorers grade them now by the criteria of these cases."""
        if not results:
            return []
        plan = replace(self._plan, target=None)
        if checks_only:
            plan = replace(plan, judge=None, budget=None, via=None, metrics={})
        cases = [by[result.id] for result in results]
        if not (checks_only or plan.judge_needed_by or all(case.keys().isdisjoint(JUDGED) for case in cases)):
            raise WorkbenchError("The run has no judge for those criteria.")
        trials = [regraded(to_trial(result), case, plan) for result, case in zip(results, cases, strict=True)]
        with self._runner(plan) as runner:
            if len(ended := self._finish(runner, cases, trials)) < len(trials):
                raise _over_budget()
        return list(map(to_result, ended))

    @cached_property
    def _graded_outputs(self) -> set[bytes]:
        return {_said(row) for row in self._run.results() if row.status in ("pass", "fail")}

    @contextmanager
    def _runner(self, plan: Plan) -> Iterator[Runner]:
        budget = plan.budget
        if budget is not None:
            costs = [
                (0 if row.reused else row.cost or 0) + (row.judge_cost or 0) + (row.user_cost or 0)
                for row in self._run.results()
            ]
            budget -= sum(costs) + self._spent
            if budget < sum(costs) / len(costs) or budget <= 0:
                raise _over_budget()
        plan = replace(plan, budget=budget, via=None if plan.via == "batch" else plan.via)

        def keep(case: Case, trial: Trial) -> None:
            self._latest[trial.id, trial.repeat] = trial

        with self._progress(f"{self._run.info.name}, again") as watch:
            secrets = secrets_for(self.cases.values())
            runner = Runner(Entrant(plan, keep), secrets, watch, self._folder, {})  # The cases have their match.
            try:
                with runner:
                    yield runner
            finally:
                self._spent += runner.tally.cost

    def _finish(self, runner: Runner, cases: Sequence[Case], trials: Sequence[Trial]) -> list[Trial]:
        self._latest.clear()
        runner.add(cases, trials)
        runner.wait()
        return [self._latest[key] for trial in trials if (key := (trial.id, trial.repeat)) in self._latest]


def _said(row: Result) -> bytes:
    return encode([row.id, row.output, row.context, row.trace, row.messages])


def _over_budget() -> WorkbenchError:
    return WorkbenchError("The run's budget is spent.")
