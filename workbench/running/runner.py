"""Runs many trials at once. Each is a coroutine, which goes on from where it waited when its call ends.

There is no event loop beneath it: a trial is resumed on the thread that made its call, under the runner's one lock.
That is what lets a plain function get through its cases with no hand-over between threads.
"""

import threading
import types
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Self, cast

from msgspec.structs import replace

from workbench.cases.answers import Output, as_reply
from workbench.cases.matching import Rules, with_match
from workbench.cases.schema import Case
from workbench.cases.trials import Failure, Place, Role, Trial, Usage
from workbench.cases.values import as_text
from workbench.models.chat import Call, CallFailed, ChatModel, Code
from workbench.models.media import refuse_unsendable
from workbench.models.prices import usage_of
from workbench.redaction import Secrets, traceback_of
from workbench.running import faults
from workbench.running.attempt import Attempt
from workbench.running.batches import BatchLane
from workbench.running.budget import Budget
from workbench.running.lane import Lane, Wait
from workbench.running.lanes import Callee, Lanes
from workbench.running.plan import Plan
from workbench.running.trial import run_trial, without_secrets
from workbench.store import attachments
from workbench.store.folder import Folder

NOT_SCORED = "the run stopped before this output was scored"
_TICK_SECONDS = 0.02


@dataclass
class Tally:
    """How far a run has come."""

    total: int = 0
    wanted: int = 0
    """For cases that are being suggested: how many were asked for. `total` is how many have come."""
    answered: int = 0
    done: int = 0
    reused: int = 0
    reused_done: int = 0
    statuses: Counter[str] = field(default_factory=Counter)
    cost: float = 0
    waiting_share: float = 0
    """For a function that runs one case at a time: the share of its time that it spends waiting."""
    wait: Wait | None = None
    standings: Sequence[str] = ()
    """In a race, a line for each target."""

    @property
    def size(self) -> int:
        return self.wanted or self.total


Watch = Callable[[Tally], None]
"""Is called often while a run goes on. The run stops if it raises."""
Progress = Callable[[str], AbstractContextManager[Watch]]
"""From a run's name to what follows it."""


Keep = Callable[[Case, Trial], None]
"""Gets a trial when it is done, and before that too if its answer has to wait to be graded."""


@dataclass
class Entrant:
    """A target, and where its trials go. Several can share a runner if they are scored alike."""

    plan: Plan
    keep: Keep
    done: int = 0


class Runner:
    def __init__(self, entrant: Entrant, secrets: Secrets, watch: Watch, folder: Folder, match: Rules) -> None:
        self.tally = Tally()
        self._first, self._plan = entrant, entrant.plan
        self._scorers, self._secrets = self._plan.scorers(secrets), secrets
        self._watch, self._folder, self._match = watch, folder, match
        self._budget = None if self._plan.budget is None else Budget(self._plan)
        self._waiting: deque[tuple[Trial, Entrant]] = deque()
        self._cases: dict[str, Case] = {}
        self._under_way = 0
        self._lock, self._changed = threading.RLock(), threading.Event()
        self._lanes = Lanes(folder, self._lock, self._halt)
        self._target_lanes: list[Lane] = []
        self._answering: list[Lane | BatchLane] = []
        """The lanes that go into an answer: the target's, its tools' and the simulated user's."""
        self._fault: BaseException | None = None
        for scorer in self._scorers:
            if scorer.callee is not None:
                self._lanes.of(scorer.callee, scorer.role, self._plan)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._halt(InterruptedError())
        self._lanes.close()

    def add(self, cases: Sequence[Case], trials: Sequence[Trial]) -> None:
        """The trials start in this order, each when there is room. More may be added while they run."""
        self.expect(cases, trials, self._first)
        self.start((trial, self._first) for trial in trials)

    def expect(self, cases: Sequence[Case], trials: Sequence[Trial], entrant: Entrant) -> None:
        """Raises, before any call, if these trials could not be carried out."""
        plan = entrant.plan
        if self._match:
            cases = [with_match(case, self._match) for case in cases]
        if any("files" in case for case in cases):
            cases = self._with_files(cases, trials, plan)
        for scorer in self._scorers:
            scorer.expect(cases)
        with self._lock:
            if plan.user and any("user_goal" in case for case in self._unanswered(cases, trials)):
                self._lanes.of(plan.user.model, "simulator", plan)
            self._cases |= {case["id"]: case for case in cases}
            self.tally.total += len(trials)
            self.tally.reused += sum(trial.reused for trial in trials)

    def start(self, trials: Iterable[tuple[Trial, Entrant]]) -> None:
        """Of those that are expected."""
        with self._lock:
            self._waiting.extend(trials)
            self._start_more()

    def ask(self, model: ChatModel, chat: Any, role: Role, then: Callable[[Attempt], None]) -> None:
        """A call that is part of no trial."""

        def ended(attempt: Attempt) -> None:
            then(attempt)
            self._changed.set()

        with self._lock:
            self._lanes.submit(self._lanes.of(model, role, self._plan), model, Attempt(chat, ended))

    def wait(self, until: Callable[[], object] | None = None) -> None:
        """Until that holds, or else until no trial is under way. Raises whatever stopped the run."""
        while True:
            with self._lock:
                for lane in self._lanes:
                    lane.tick()
                self._start_more()
                for own in self._target_lanes:
                    if self._plan.concurrency == 1 and own.seconds:
                        self.tally.waiting_share = 1 - own.cpu_seconds / own.seconds
                self.tally.wait = next(filter(None, (lane.wait for lane in self._lanes)), None)
                ended = until() if until else not self._under_way
            if self._fault is not None:
                raise self._fault from None
            self._watch(self.tally)
            if ended:
                return
            worked = [lane.work_inline(0.1) for lane in self._lanes]
            if not any(worked):
                self._changed.wait(_TICK_SECONDS)
                self._changed.clear()

    def queued(self, entrant: Entrant) -> list[tuple[str, int]]:
        """By id and repeat: the trials whose time was mostly a wait behind our other calls."""
        target = entrant.plan.target
        lane = self._lanes.opened_for(target.callee) if target else None
        return lane.queued() if isinstance(lane, Lane) else []

    def collected(self) -> set[str]:
        """The batch requests whose results have been taken."""
        return {id for lane in self._lanes if isinstance(lane, BatchLane) for id in lane.collected}

    def _with_files(self, cases: Sequence[Case], trials: Sequence[Trial], plan: Plan) -> list[Case]:
        """With their paths, once it is known that each file is there and can be sent."""
        located = [attachments.located(self._folder, case) for case in cases]
        attachments.verify(located)
        if plan.target and not isinstance(model := plan.target.callee, Code):
            refuse_unsendable(model, "the target", self._unanswered(located, trials))
        return located

    @staticmethod
    def _unanswered(cases: Sequence[Case], trials: Sequence[Trial]) -> list[Case]:
        ids = {trial.id for trial in trials if trial.answer is None and trial.error is None}
        return [case for case in cases if case["id"] in ids]

    def _start_more(self) -> None:
        """A trial starts when the target's lane could send its call, so a large set is not all in hand at once."""
        while self._waiting and self._fault is None:
            for lane in self._answering:
                if lane.backed_up:
                    return
            if self._budget and not self._budget.has_room(self._waiting[0][0], self._under_way, self.tally.cost):
                return
            self._under_way += 1
            planned, entrant = self._waiting.popleft()
            trial = replace(planned, usage=planned.usage.copy())  # What the copy gathers is freed when it is done.
            _Task(self, entrant, self._cases[trial.id], trial).advance(None)

    def _finish(self, entrant: Entrant, case: Case, trial: Trial) -> None:
        entrant.keep(case, without_secrets(trial, self._secrets))
        entrant.done += 1
        self._under_way -= 1
        self.tally.statuses[trial.verdict().status] += 1
        self.tally.done += 1
        self.tally.reused_done += trial.reused
        if self._budget:
            self._budget.note(trial)
        if not (self._under_way or self._waiting):
            self._changed.set()

    def _spend(self, cost: float) -> None:
        """Cases can cost more than those before them, so the budget is checked after every call."""
        self.tally.cost += cost
        if self._budget and self.tally.cost >= self._budget.dollars:
            self._under_way -= sum(lane.withdraw() for lane in self._target_lanes)

    def _halt(self, fault: BaseException) -> None:
        with self._lock:
            self._fault = self._fault or fault
            for lane in self._lanes:
                lane.paused = True
        self._changed.set()


class _Task:
    """A trial under way, and the `call` that its target and scorers are given."""

    __slots__ = ("_answered", "_case", "_entrant", "_runner", "_steps", "_trial")

    def __init__(self, runner: Runner, entrant: Entrant, case: Case, trial: Trial) -> None:
        self._runner, self._entrant, self._case, self._trial, self._answered = runner, entrant, case, trial, False
        self._steps = run_trial(case, trial, entrant.plan, runner._scorers, cast(Call, self))
        if trial.reused and trial.answered and entrant.plan.target:
            self.trust(entrant.plan.target.callee)

    @types.coroutine
    def __call__(self, callee: Callee, request: Any, role: Role) -> Generator[Any, Attempt, Any]:
        attempt = yield callee, request, role
        reply = attempt.value if role in ("check", "tool") else as_reply(attempt.value)
        usage = usage_of(reply) if isinstance(reply, Output) else Usage()
        usage.calls, usage.seconds = attempt.number, attempt.seconds
        if (sum_so_far := self._trial.usage.setdefault(role, usage)) is not usage:
            sum_so_far.add(usage)
        if usage.cost:
            self._runner._spend(usage.cost)
        if attempt.error is not None:
            by_provider = role == "target" and not isinstance(callee, Code)
            raise CallFailed(
                _failure(attempt.error, "provider" if by_provider else "target" if role == "tool" else role)
            )
        return reply

    def trust(self, callee: Callee) -> None:
        self._runner._lanes.trust(callee)

    def advance(self, ended: Attempt | None) -> None:
        """Run the trial up to its next call, or to its end."""
        runner, trial = self._runner, self._trial
        try:
            callee, request, role = self._steps.send(ended)
        except StopIteration:
            if not self._answered:
                runner.tally.answered += 1
            runner._finish(self._entrant, self._case, trial)
        else:
            is_grading = role in ("check", "judge")
            if is_grading and not self._answered:  # The answer may have been paid for, so it is kept now.
                self._answered = True
                runner.tally.answered += 1
                self._entrant.keep(self._case, without_secrets(unscored(trial, role), runner._secrets))
            lane = runner._lanes.of(callee, role, self._entrant.plan)
            if role == "target" and isinstance(lane, Lane) and lane not in runner._target_lanes:
                runner._target_lanes.append(lane)
            if not is_grading and lane not in runner._answering:
                runner._answering.append(lane)
            opens = role == "target" and "target" not in trial.usage
            runner._lanes.submit(lane, callee, Attempt(request, self.advance, trial, opens))
        if ended is not None:
            runner._start_more()


def unscored(trial: Trial, place: Place = "check") -> Trial:
    """How an answer is stored in case the run stops before it is graded."""
    return replace(trial, grades=(), metrics=(), error=Failure(place, NOT_SCORED))


def _failure(error: BaseException, place: Place) -> Failure:
    reason = faults.describe(error)
    if "same thread" in reason or "main thread" in reason:
        reason += " (timeout=None calls the function on your own thread)"
    if isinstance(error, faults.Overran):
        return Failure(place, reason)
    return Failure(place, reason, as_text(error.traceback if isinstance(error, faults.Remote) else traceback_of(error)))
