"""The settings of a run, checked before anything is called, and what follows from them."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from workbench.cases.schema import JUDGED, Case
from workbench.cases.trials import Role
from workbench.cases.values import digest, without_source
from workbench.errors import WorkbenchError, at_least_one
from workbench.models.chat import ChatModel, Code, Model
from workbench.models.choice import as_model
from workbench.models.claude import FAST_MODEL
from workbench.models.functions import edited_since_import
from workbench.models.prompt import Prompt
from workbench.redaction import Secrets
from workbench.running.cluster import is_client
from workbench.running.conversation import MAX_TURNS, Simulator, is_conversation
from workbench.running.function_target import FunctionTarget
from workbench.running.prompt_target import PromptTarget
from workbench.running.targets import Target
from workbench.scoring.judge import Judge, JudgeScorer
from workbench.scoring.metrics import Measurer, Metric, Metrics, named_metrics
from workbench.scoring.scorers import Checks, CheckScorer, CriteriaScorer, CustomCheck, Scorer, named_checks
from workbench.wording import quote, tell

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
    user: Simulator | None = None
    """None if no case has a goal."""
    tool_concurrency: int | None = 1
    resumed: bool = False
    """The user asked to carry on an unfinished run, so its judge is taken to be this one even if that is a function."""
    metrics: dict[str, Metric] = field(default_factory=dict)

    @cached_property
    def measurer(self) -> Measurer:
        return Measurer(self.metrics)

    @property
    def is_reusable(self) -> bool:
        """Whether data describes all that goes into an answer."""
        return self.target is not None and self.target.can.reuse and (self.user is None or self.user.model.can.reuse)

    def request_key(self, case: Case) -> str:
        assert self.target is not None
        key = self.target.request_key(case)
        if not is_conversation(case):
            return key
        user = without_source(self.user.describe()) if self.user and "user_goal" in case else None
        return digest([key, case.get("follow_ups"), case.get("user_goal"), user])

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
        if role == "tool":
            return self.tool_concurrency
        return self.concurrency if role == "target" else self.judge_concurrency

    def without_a_key(self, role: Role) -> str | None:
        """What to say if the default model for this role has none."""
        if role == "simulator":
            return (
                "A case's user_goal needs a model to play the user, and ANTHROPIC_API_KEY is not set. "
                "Set it to use Claude, or pass user= to .run() with another model."
            )
        no_judge = (
            f"{self.judge_needed_by} need a judge, and ANTHROPIC_API_KEY is not set. Set it to use Claude, "
            "pass judge=wb.Judge(model) with wb.Local(model_id) or a function as the model, or clear them."
        )
        return no_judge if role == "judge" else None


def as_target(target: Any) -> Target:
    if isinstance(target, ChatModel) and not isinstance(target, type):
        target = Prompt("{{ input }}", model=target)
    if isinstance(target, Prompt):
        return PromptTarget(target)
    if not callable(target):
        raise WorkbenchError(
            f"{quote(target)} is not a target. Pass a function of the input, or wb.Prompt('... {{{{ input }}}}')."
        )
    if "ipykernel" in sys.modules and (file := edited_since_import(target)):
        tell(
            f"{file.name} has been edited since it was imported, and this runs the earlier code. To follow your "
            "edits, restart the kernel, and put `%load_ext autoreload` and `%autoreload 2` in the first cell."
        )
    return FunctionTarget(target)


def make_plan(
    target: Any,
    cases: Sequence[Case],
    checks: Checks = (),
    judge: Any = None,
    concurrency: Concurrency = None,
    timeout: float | None = TIMEOUT,
    budget: float | None = None,
    via: Any = None,
    user: Model | str | None = None,
    max_turns: int = MAX_TURNS,
    metrics: Metrics | None = None,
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

    simulator = None
    if called and (not cases or any("user_goal" in case for case in cases)):  # The explorer's cases come later.
        simulator = Simulator(as_model(user, FAST_MODEL), at_least_one("max_turns", max_turns))
    # Tools that all the tries share may hold state, as a plain function may.
    shares_tools = isinstance(target, Prompt) and target.toolbox is not None and concurrency is None

    plan = Plan(
        *(called, named_checks(checks), judge, needed_by, 1 if alone else cap, cap, timeout, budget, via),
        user=simulator,
        tool_concurrency=1 if shares_tools else cap,
        metrics=named_metrics(metrics),
    )
    plan.measurer.expect(cases)
    _check_spending(plan)
    takes_steps = isinstance(target, Prompt | ChatModel) and (
        getattr(target, "tools", None) or any(map(is_conversation, cases))
    )
    if via == "batch" and (takes_steps or (simulator and cases)):
        raise WorkbenchError(
            "With via='batch', each step of a tool loop or a conversation could wait a day. Run without it. "
            "To batch only the judge, pass it to .rescore(judge=..., via='batch')."
        )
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
