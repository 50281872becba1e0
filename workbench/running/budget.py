"""Starts a run's cases only as fast as it can tell that the money will cover them."""

from collections import deque
from collections.abc import Sequence

from workbench.running.pipeline import Job, Pipeline


class Budget:
    """A case that is started is finished, its judge included, so nothing paid for is thrown away."""

    def __init__(self, dollars: float, pipeline: Pipeline, jobs: Sequence[Job]) -> None:
        self._dollars, self._pipeline = dollars, pipeline
        # Reused outputs go first: they are mostly free, and a resumed run must never hold fewer results.
        self.held = deque(sorted(jobs, key=lambda job: "output" not in job.result))
        self._open: list[Job] = []
        self._paid, self._spent = 0, 0.0

    def more(self) -> bool:
        """Start what can be afforded. False once nothing more will be."""
        with self._pipeline.lock:
            while self._pipeline.tally.cost < self._dollars:
                self._settle()
                if not (jobs := [self.held.popleft() for _ in range(min(self._room(), len(self.held)))]):
                    break
                self._open += jobs
                self._pipeline.submit(jobs)
            self._pipeline.tally.held = len(self.held)
            return bool(self.held and self._open) and self._pipeline.tally.cost < self._dollars

    def _settle(self) -> None:
        for result in (job.result for job in self._open if "status" in job.result):
            billed = ("judge_cost",) if result.get("reused") else ("judge_cost", "cost")
            costs = [result[name] for name in billed if name in result]
            self._paid, self._spent = self._paid + bool(costs), self._spent + sum(costs)
        self._open = [job for job in self._open if "status" not in job.result]

    def _room(self) -> int:
        """The first case goes alone. The number in hand then grows with the number whose cost is known."""
        if self.held and "output" in self.held[0].result and not self._open:
            return 1
        mean = self._spent / max(self._paid, 1)
        affordable = (self._dollars - self._spent) / mean if mean else float("inf")
        return int(min(affordable + 1e-9, 4 * self._paid + 1)) - len(self._open)
