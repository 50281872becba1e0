"""What a target has made of single cases, kept in memory and known to be current or stale."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec

from workbench.cases.results import RESULT_SHAPES, Result
from workbench.cases.schema import CRITERIA, JUDGED, SENT, Case, check_whole, derive_id
from workbench.errors import WorkbenchError
from workbench.running import jobs as job_lists
from workbench.running.answers import error_columns, has_answer
from workbench.running.launch import Watch
from workbench.running.pipeline import NOT_SCORED, Job, Pipeline
from workbench.running.plan import Concurrency, make_plan
from workbench.scoring.criteria import Checks, describe_checks
from workbench.scoring.judge import Judge
from workbench.store import records
from workbench.store.run_store import RunInfo, StoredRun

_NEEDS_JUDGE = "some criteria need a judge: set ANTHROPIC_API_KEY, or pass judge=wb.Judge(model)"


class Scored(NamedTuple):
    case: Case
    result: Result
    scoring: object


class Scores:
    """One target's results by case id. They go through the same pipeline as a run's, and are not stored."""

    def __init__(self, target: Any, checks: Checks = (), judge: Any = None, concurrency: Concurrency = None) -> None:
        self.target, self._concurrency = target, concurrency
        self._scored: dict[str, Scored] = {}
        self.score_with(checks, judge)

    def score_with(self, checks: Checks, judge: Any) -> None:
        """Results that were scored in another way are stale from now on."""
        self._plan = make_plan(self.target, (), checks, judge, self._concurrency)
        if judge is not None or os.environ.get("ANTHROPIC_API_KEY"):
            self._plan = replace(self._plan, judge=judge if isinstance(judge, Judge) else Judge(judge))
        self._scoring = describe_checks(self._plan.checks), self._plan.judge and self._plan.judge.describe()

    @property
    def applies_to_all(self) -> bool:
        """Whether even a case with no criteria of its own is scored."""
        return bool(self._plan.checks or (self._plan.judge and self._plan.judge.rubric))

    def status(self, case: Case) -> str | None:
        """A result's status, or "stale" if its output needs scoring again. None if the case needs running."""
        if (scored := self._answered(case)) is None:
            return None
        changed = scored.scoring != self._scoring or not _alike(scored.case, case, CRITERIA)
        stale = has_answer(scored.result) and (changed or scored.result.get("reason") == NOT_SCORED)
        return "stale" if stale else str(scored.result["status"])

    def row(self, case: Case) -> Case:
        """The case with its result. A stale one has the output and no verdict."""
        if (scored := self._answered(case)) is None:
            return case
        result: Result = msgspec.to_builtins(scored.result)
        if (status := self.status(case)) == "stale":
            result = {name: result[name] for name in ("output", "context", "trace") if name in result}
        return {name: value for name, value in result.items() if value is not None} | case | {"status": status}

    def evaluate(self, batches: Iterable[Sequence[Case]], watch: Watch, call: bool = True) -> None:
        """Run and score cases as they arrive. Without `call`, only the outputs at hand are scored again.

        If the source of the cases fails, those that came are still finished.
        """
        plan, scoring, remaining = self._plan, self._scoring, iter(batches)
        cases: dict[str, Case] = {}
        failures: list[WorkbenchError] = []

        def keep(result: Result) -> None:
            case = cases[result["id"]]
            unjudged = plan.judge is None and not case.keys().isdisjoint(JUDGED)
            if unjudged and result["status"] in ("pass", "unscored"):
                result = result | {"status": "unscored", "reason": _NEEDS_JUDGE}
            self._scored[case["id"]] = Scored(case, dict(result), scoring)

        def more() -> bool:
            try:
                batch = next(remaining, None)
            except WorkbenchError as error:
                failures.append(error)
                return False
            cases.update((case["id"], case) for case in batch or ())
            pipeline.submit([job for case in batch or () if (job := self._job(case, call))])
            return batch is not None

        with closing(Pipeline(plan, keep)) as pipeline:
            pipeline.wait(watch, more)
        if failures:
            raise failures[0]

    def update(self, cases: Sequence[Case], watch: Watch, call: bool = True) -> None:
        """Score the stale ones again. With `call`, also run those that have no result."""
        statuses = [(case, self.status(case)) for case in cases]
        self.evaluate([[case for case, status in statuses if status == "stale"]], watch, call=False)
        if call and self.target is not None:
            self.evaluate([[case for case, status in statuses if status is None]], watch)

    def scores_like(self, info: RunInfo) -> bool:
        checks, judge = self._scoring
        unjudged = not (info.judge or (judge or {}).get("rubric"))
        return info.checks == checks and (info.judge == judge or unjudged)

    def run(self, cases: Sequence[Case], watch: Watch) -> None:
        if self.target is None:
            raise WorkbenchError("There is no target to run. Pass one to .explore(), or write a prompt.")
        self.evaluate([cases], watch)

    def try_out(self, fields: Case, watch: Watch) -> Case:
        """Run an input that is not in the set. Returns it as a case, whose result `row` then has."""
        case = records.ordered(fields | {"id": _trial_id(fields)})
        check_whole(case)
        self.run([case], watch)
        return case

    def keep(self, case: Case) -> None:
        """The output that the person saw when they tried this input is the new case's, with no second call."""
        if tried := self._scored.get(_trial_id(case)):
            self._scored[case["id"]] = tried

    def take(self, run: StoredRun) -> None:
        """Start from a run of this target. Its verdicts are stale unless it was scored as these are."""
        same = self.scores_like(run.info)
        for row in reversed(run.rows()):
            result = {name: row[name] for name in ("id", *RESULT_SHAPES) if name in row}
            self._scored[row["id"]] = Scored(row, result, self._scoring if same else None)

    def tried(self) -> list[Case]:
        """Every case that has a result, whether or not it is in the set."""
        return [scored.case for scored in list(self._scored.values())]

    def _answered(self, case: Case) -> Scored | None:
        scored = self._scored.get(case["id"])
        return scored if scored and _alike(scored.case, case, SENT) else None

    def _job(self, case: Case, call: bool) -> Job | None:
        job = Job(case, {"id": case["id"], "repeat": 0})
        if call and self._plan.target:
            try:
                return job_lists.jobs_for(self._plan.target, [case])[0]
            except WorkbenchError as error:  # Such as a missing variable, which is this one case's fault.
                job.result |= error_columns(error, "target")
                return job
        scored = self._answered(case)
        if scored is None or not has_answer(scored.result):
            return None
        job_lists.take_answer(job, scored.result)
        return job


def _trial_id(fields: Case) -> str:
    return f"trial {derive_id(fields)}"


def _alike(one: Mapping[str, Any], other: Mapping[str, Any], names: Iterable[str]) -> bool:
    return one is other or all(one.get(name) == other.get(name) for name in names)
