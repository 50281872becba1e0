"""The settings of a run, checked before anything is called, and what follows from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from workbench.cases.schema import JUDGED, Case
from workbench.cases.trials import Role, Trial
from workbench.errors import WorkbenchError
from workbench.models.chat import Code
from workbench.redaction import Secrets
from workbench.running.cluster import is_client
from workbench.running.targets import Target, as_target
from workbench.scoring.judge import Judge, JudgeScorer
from workbench.scoring.scorers import Checks, CheckScorer, CriteriaScorer, CustomCheck, Scorer, named_checks
from workbench.wording import quote

TIMEOUT = 300.0
Concurrency = int | str | None


@dataclass(frozen=True)
class Plan:
    target: Target | None
    """None when the outputs exist already."""
    checks: dict[str, CustomCheck]
    judge: Judge | None
    """The one that was given, or the default if a case needs one."""
    judge_needed_by: str | None
    """What needs the judge, in words. None if nothing does."""
    concurrency: int | None
    """For the target. None adapts."""
    judge_concurrency: int | None
    timeout: float | None
    budget: float | None = None
    via: Any = None
    """None, a Dask client, or the word batch."""
    resumed: bool = False
    """The user asked to carry on an unfinished run, so its judge is taken to be this one even if that is a function."""

    def scorers(self, secrets: Secrets) -> list[Scorer]:
        scorers: list[Scorer] = [CriteriaScorer(), CheckScorer(self.checks)]
        if self.judge and self.judge_needed_by:
            scorers.append(JudgeScorer(self.judge, secrets, reuses=self.resumed or self.judge.model.can.reuse))
        return scorers

    def cap(self, role: Role, is_async: bool) -> int | None:
        """How many calls may go at once. A plain function may hold state, so it gets one unless asked otherwise."""
        if role == "check":
            return None if is_client(self.via) else 1
        if role == "generator":
            return None if is_async else 1
        return self.concurrency if role == "target" else self.judge_concurrency

    @property
    def no_judge(self) -> str:
        return (
            f"{self.judge_needed_by} need a judge, and ANTHROPIC_API_KEY is not set. Set it to use Claude, "
            "pass judge=wb.Judge(model) with wb.Local(model_id) or a function as the model, or clear them."
        )


def make_plan(
    target: Any,
    cases: Sequence[Case],
    checks: Checks = (),
    judge: Any = None,
    concurrency: Concurrency = None,
    timeout: float | None = TIMEOUT,
    budget: float | None = None,
    via: Any = None,
) -> Plan:
    cap = None if concurrency in (None, "auto") else at_least_one("concurrency", concurrency, ' or "auto"')
    if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
        raise WorkbenchError(f"timeout={quote(timeout)} is not a time. Pass seconds above 0, or None for no limit.")
    called = None if target is None else as_target(target)
    plain = called is not None and isinstance(called.callee, Code) and not called.callee.endpoint.is_async
    alone = plain and concurrency is None and not is_client(via)

    if judge is not None and not isinstance(judge, Judge):
        judge = Judge(judge)
    needed_by = "The judge's own criteria" if judge and judge.rubric else None
    if case := next((case for case in cases if not case.keys().isdisjoint(JUDGED)), None):
        needed_by = f"Criteria such as the {next(name for name in JUDGED if name in case)} of case {case['id']!r}"
        judge = judge or Judge()

    plan = Plan(called, named_checks(checks), judge, needed_by, 1 if alone else cap, cap, timeout, budget, via)
    _check_spending(plan)
    return plan


def secrets_for(cases: Iterable[Case]) -> Secrets:
    """A setting such as PARTITION_KEY is no credential if it is what a reply should say."""
    right = ("expected", "must_contain", "reference")
    return Secrets(case[name] for case in cases for name in right if name in case)


def _check_spending(plan: Plan) -> None:
    budget, via = plan.budget, plan.via
    if budget is not None and (isinstance(budget, bool) or not isinstance(budget, int | float) or not budget > 0):
        raise WorkbenchError(f"budget={quote(budget)} is not an amount. Pass dollars above 0, such as 2.5.")
    if not (via is None or via == "batch" or is_client(via)):
        raise WorkbenchError(f"via={quote(via)} is no way to run. Pass 'batch', or a dask.distributed.Client.")
    batches = (plan.target and plan.target.can.batches) or (
        plan.judge and plan.judge_needed_by and plan.judge.model.can.batches
    )
    if via == "batch" and not batches:
        raise WorkbenchError("via='batch' needs a Prompt or a judge on Claude, and this run has neither. Leave it out.")
    if via == "batch" and budget is not None:
        raise WorkbenchError("A batch is paid for whole, so budget= cannot stop it. Leave one out, or use where=.")


def at_least_one(name: str, value: Any, alternative: str = "") -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < 1:
        raise WorkbenchError(f"{name}={quote(value)} will not do. Pass a whole number of 1 or more{alternative}.")
    return int(value)


class Budget:
    """Lets trials start only as fast as it can tell that the money will cover them.

    A trial that is started is finished, its judge included, so nothing paid for is thrown away.
    """

    def __init__(self, plan: Plan) -> None:
        assert plan.budget is not None
        self.dollars = plan.budget
        self._paid, self._spent = 0, 0.0
        # A function may well be free, if the budget is there for the judge.
        self._priced: list[Role] = ["judge"]
        if plan.target and not (isinstance(plan.target.callee, Code) and plan.judge_needed_by):
            self._priced.append("target")

    def has_room(self, trial: Trial, under_way: int, spent: float) -> bool:
        """The first trial goes alone. The number in hand then grows with the number whose cost is known."""
        if spent >= self.dollars:
            return False
        if trial.answer and not under_way:
            return True
        mean = self._spent / max(self._paid, 1)
        affordable = (self.dollars - self._spent) / mean if mean else float("inf")
        return under_way + 1 <= min(affordable + 1e-9, 4 * self._paid + 1)

    def note(self, trial: Trial) -> None:
        new = {role: usage for role, usage in trial.usage.items() if role != "target" or not trial.reused}
        if costs := [usage.cost for usage in new.values() if usage.cost is not None]:
            self._paid, self._spent = self._paid + 1, self._spent + sum(costs)
        if trial.verdict().status == "error":
            return
        for role in self._priced:
            if role in new and new[role].cost is None:
                raise WorkbenchError(
                    f"The run stopped: the {role} has no known cost, so budget= cannot be kept. "
                    "Leave it out, or return wb.Output(text, usage={'cost': ...})."
                )
