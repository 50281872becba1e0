"""Keeps a run within its dollars."""

from workbench.cases.trials import Role, Trial
from workbench.errors import WorkbenchError
from workbench.models.chat import Code
from workbench.running.plan import Plan


class Budget:
    """Lets trials start only as fast as it can tell that the money will cover them.

    A trial that is started is finished, its judge included, so nothing paid for is thrown away.
    """

    def __init__(self, plan: Plan) -> None:
        assert plan.budget is not None
        self.dollars = plan.budget
        self._paid, self._spent = 0, 0.0
        # A function may well be free, if the budget is there for the judge or the simulated user.
        self._priced: list[Role] = ["judge", "simulator"]
        if plan.target and not (isinstance(plan.target.callee, Code) and (plan.judge_needed_by or plan.user)):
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
