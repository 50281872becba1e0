"""The settings of a run, checked before anything is called."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from workbench.cases.schema import CRITERIA, JUDGED, Case
from workbench.errors import WorkbenchError
from workbench.models.chat import is_async
from workbench.models.claude import Claude
from workbench.running.cluster import is_client
from workbench.running.targets import Target, as_target
from workbench.scoring.criteria import Checks, CustomCheck, named_checks
from workbench.scoring.judge import Judge
from workbench.wording import quote

TIMEOUT = 300.0
Concurrency = int | str | None


@dataclass(frozen=True)
class Plan:
    target: Target | None
    """None when the outputs exist already."""
    checks: dict[str, CustomCheck]
    judge: Judge | None
    concurrency: int | None
    """None adapts."""
    judge_concurrency: int | None
    timeout: float | None
    budget: float | None = None
    via: Any = None
    """None, a Dask client, or the word batch."""
    judged_because: str = "Some criteria"

    def asks_only_for_tools(self, case: Case) -> bool:
        only_checks = [name for name in CRITERIA if name in case] == ["checks"]
        run_level = self.checks or (self.judge and self.judge.rubric)
        return only_checks and not run_level and all(entry["type"] == "tools" for entry in case["checks"])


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
    # A plain function may hold state, so it runs one case at a time unless asked otherwise.
    alone = concurrency is None and called is not None and called.model is None and not is_async(target)
    alone &= not is_client(via)
    judge = judge if isinstance(judge, Judge) else Judge(judge)
    judged = next((case for case in cases if not case.keys().isdisjoint(JUDGED)), None)
    stages = called, named_checks(checks), judge if judged or judge.rubric else None
    plan = Plan(*stages, 1 if alone else cap, cap, timeout, budget, via)
    if judged:
        first = next(name for name in JUDGED if name in judged)
        plan = replace(plan, judged_because=f"Criteria such as the {first} of case {judged['id']!r}")
    _check_spending(plan)
    return plan


def _check_spending(plan: Plan) -> None:
    budget, via = plan.budget, plan.via
    if budget is not None and (isinstance(budget, bool) or not isinstance(budget, int | float) or not budget > 0):
        raise WorkbenchError(f"budget={quote(budget)} is not an amount. Pass dollars above 0, such as 2.5.")
    if not (via is None or via == "batch" or is_client(via)):
        raise WorkbenchError(f"via={quote(via)} is no way to run. Pass 'batch', or a dask.distributed.Client.")
    if via == "batch" and not any(isinstance(stage and stage.model, Claude) for stage in (plan.target, plan.judge)):
        raise WorkbenchError("via='batch' needs a Prompt or a judge on Claude, and this run has neither. Leave it out.")
    if via == "batch" and budget is not None:
        raise WorkbenchError("A batch is paid for whole, so budget= cannot stop it. Leave one out, or use where=.")


def at_least_one(name: str, value: Any, alternative: str = "") -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < 1:
        raise WorkbenchError(f"{name}={quote(value)} will not do. Pass a whole number of 1 or more{alternative}.")
    return int(value)
