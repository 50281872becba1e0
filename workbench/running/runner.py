"""Runs many trials at once. Each is a coroutine, which goes on from where it waited when its call ends.

There is no event loop beneath it: a trial is resumed on the thread that made its call, under the runner's one lock.
That is what lets a plain function get through its cases with no hand-over between threads.
"""

import threading
import types
from collections import Counter, deque
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Self, cast

from msgspec.structs import replace

from workbench.cases.answers import Output, as_reply
from workbench.cases.matching import Rules, with_match
from workbench.cases.schema import Case
from workbench.cases.trials import Failure, Place, Role, Trial, Usage
from workbench.cases.values import as_text
from workbench.errors import WorkbenchError
from workbench.models.chat import Call, CallFailed, ChatModel, Code, NoKey
from workbench.models.claude import Claude
from workbench.models.media import refuse_unsendable
from workbench.models.prices import usage_of
from workbench.redaction import Secrets, traceback_of
from workbench.running import faults
from workbench.running.attempt import Attempt
from workbench.running.batches import BatchLane
from workbench.running.budget import Budget
from workbench.running.cluster import is_client, remote
from workbench.running.lane import Lane, Wait
from workbench.running.plan import Plan
from workbench.running.trial import run_trial, without_secrets
from workbench.store import attachments
from workbench.store.folder import Folder

NOT_SCORED = "the run stopped before this output was scored"
_TICK_SECONDS = 0.02
_CALLED = {"judge": "the judge", "simulator": "the simulated user"}
Callee = ChatModel | Code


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

    @property
    def size(self) -> int:
        return self.wanted or self.total


Watch = Callable[[Tally], None]
"""Is called often while a run goes on. The run stops if it raises."""
Progress = Callable[[str], AbstractContextManager[Watch]]
"""From a run's name to what follows it."""


class Runner:
    """`keep` gets a trial when it is done, and before that too if its answer has to wait to be graded."""

    def __init__(
        self,
        plan: Plan,
        secrets: Secrets,
        keep: Callable[[Case, Trial], None],
        watch: Watch,
        folder: Folder,
        match: Rules,
    ) -> None:
        self.tally = Tally()
        self._plan, self._scorers, self._secrets = plan, plan.scorers(secrets), secrets
        self._keep, self._watch, self._folder, self._match = keep, watch, folder, match
        self._budget = None if plan.budget is None else Budget(plan)
        self._waiting: deque[Trial] = deque()
        self._cases: dict[str, Case] = {}
        self._under_way = 0
        self._lanes: dict[int, Lane | BatchLane] = {}
        self._target_lane: Lane | BatchLane | None = None
        self._answering: list[Lane | BatchLane] = []
        """The lanes that go into an answer: the target's, its tools' and the simulated user's."""
        self._trusted: set[int] = set()
        self._lock, self._changed = threading.RLock(), threading.Event()
        self._fault: BaseException | None = None
        for scorer in self._scorers:
            if scorer.callee is not None:
                self._lane(scorer.callee, scorer.role)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._halt(InterruptedError())
        for lane in self._lanes.values():
            lane.close()

    def add(self, cases: Sequence[Case], trials: Sequence[Trial]) -> None:
        """The trials start in this order, each when there is room. More may be added while they run."""
        if self._match:
            cases = [with_match(case, self._match) for case in cases]
        if any("files" in case for case in cases):
            cases = self._with_files(cases, trials)
        for scorer in self._scorers:
            scorer.expect(cases)
        with self._lock:
            if self._plan.user and any("user_goal" in case for case in self._unanswered(cases, trials)):
                self._lane(self._plan.user.model, "simulator")
            self._cases |= {case["id"]: case for case in cases}
            self._waiting.extend(trials)
            self.tally.total += len(trials)
            self.tally.reused += sum(trial.reused for trial in trials)
            self._start_more()

    def ask(self, model: ChatModel, chat: Any, role: Role, then: Callable[[Attempt], None]) -> None:
        """A call that is part of no trial."""

        def ended(attempt: Attempt) -> None:
            then(attempt)
            self._changed.set()

        with self._lock:
            self._lane(model, role).submit(Attempt(chat, ended))

    def wait(self, until: Callable[[], object] | None = None) -> None:
        """Until that holds, or else until no trial is under way. Raises whatever stopped the run."""
        while True:
            with self._lock:
                for lane in self._lanes.values():
                    lane.tick()
                self._start_more()
                if isinstance(own := self._target_lane, Lane) and self._plan.concurrency == 1 and own.seconds:
                    self.tally.waiting_share = 1 - own.cpu_seconds / own.seconds
                self.tally.wait = next(filter(None, (lane.wait for lane in self._lanes.values())), None)
                ended = until() if until else not self._under_way
            if self._fault is not None:
                raise self._fault from None
            self._watch(self.tally)
            if ended:
                return
            worked = [lane.work_inline(0.1) for lane in list(self._lanes.values())]
            if not any(worked):
                self._changed.wait(_TICK_SECONDS)
                self._changed.clear()

    def queued(self) -> list[tuple[str, int]]:
        """By id and repeat: the trials whose time was mostly a wait behind our other calls."""
        return self._target_lane.queued() if isinstance(self._target_lane, Lane) else []

    def collected(self) -> set[str]:
        """The batch requests whose results have been taken."""
        return {id for lane in self._lanes.values() if isinstance(lane, BatchLane) for id in lane.collected}

    def _with_files(self, cases: Sequence[Case], trials: Sequence[Trial]) -> list[Case]:
        """With their paths, once it is known that each file is there and can be sent."""
        located = [attachments.located(self._folder, case) for case in cases]
        attachments.verify(located)
        if self._plan.target and not isinstance(model := self._plan.target.callee, Code):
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
            if self._budget and not self._budget.has_room(self._waiting[0], self._under_way, self.tally.cost):
                return
            self._under_way += 1
            planned = self._waiting.popleft()
            trial = replace(planned, usage=planned.usage.copy())  # What the copy gathers is freed when it is done.
            _Task(self, self._cases[trial.id], trial).advance(None)

    def _finish(self, case: Case, trial: Trial) -> None:
        self._keep(case, without_secrets(trial, self._secrets))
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
        if self._budget and self.tally.cost >= self._budget.dollars and isinstance(self._target_lane, Lane):
            self._under_way -= self._target_lane.withdraw()

    def _halt(self, fault: BaseException) -> None:
        with self._lock:
            self._fault = self._fault or fault
            for lane in self._lanes.values():
                lane.paused = True
        self._changed.set()

    def _lane(self, callee: Callee, role: Role) -> Lane | BatchLane:
        """One for each model, whoever calls it."""
        if (lane := self._lanes.get(id(callee))) is None:
            try:
                lane = self._open(callee, role)
            except NoKey:
                if not isinstance(callee, Claude) or (remedy := self._plan.without_a_key(role)) is None:
                    raise
                raise WorkbenchError(remedy) from None
            # The target's comes first, since a batch is sent when the lanes before it have nothing more to add.
            self._lanes = {id(callee): lane, **self._lanes} if role == "target" else {**self._lanes, id(callee): lane}
            if id(callee) in self._trusted:
                lane.trust()
        return lane

    def _open(self, callee: Callee, role: Role) -> Lane | BatchLane:
        plan, timeout = self._plan, self._plan.timeout
        if plan.via == "batch" and not isinstance(callee, Code) and callee.can.batches:
            return BatchLane(cast(Claude, callee), self._folder, ready=self._is_first_busy, lock=self._lock)
        # Tools stay here, since their state has to last from one step to the next.
        if (
            is_client(plan.via) and role != "tool"
        ):  # The worker times each call, since a wait in Dask's queue is not the target's.
            endpoint, timeout = remote(plan.via, callee.connect, timeout, replies=role != "check"), None
        else:
            endpoint = callee.connect()
        is_code = isinstance(callee, Code)
        name = callee.name if isinstance(callee, Code) else callee.describe()["model"]
        return Lane(
            endpoint,
            name if plan.target and plan.target.callee is callee else _CALLED.get(role, name),
            from_provider=not is_code,
            concurrency=plan.cap(role, endpoint.is_async),
            timeout=timeout,
            lock=self._lock,
            halt=self._halt,
            folder=self._folder,
        )

    def _is_first_busy(self, lane: object) -> bool:
        return next((other for other in list(self._lanes.values()) if other.busy), None) is lane


class _Task:
    """A trial under way, and the `call` that its target and scorers are given."""

    __slots__ = ("_answered", "_case", "_runner", "_steps", "_trial")

    def __init__(self, runner: Runner, case: Case, trial: Trial) -> None:
        self._runner, self._case, self._trial, self._answered = runner, case, trial, False
        self._steps = run_trial(case, trial, runner._plan.target, runner._plan.user, runner._scorers, cast(Call, self))
        if trial.reused and trial.answered and runner._plan.target:
            self.trust(runner._plan.target.callee)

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
        self._runner._trusted.add(id(callee))
        if lane := self._runner._lanes.get(id(callee)):
            lane.trust()

    def advance(self, ended: Attempt | None) -> None:
        """Run the trial up to its next call, or to its end."""
        runner, trial = self._runner, self._trial
        try:
            callee, request, role = self._steps.send(ended)
        except StopIteration:
            if not self._answered:
                runner.tally.answered += 1
            runner._finish(self._case, trial)
        else:
            is_grading = role in ("check", "judge")
            if is_grading and not self._answered:  # The answer may have been paid for, so it is kept now.
                self._answered = True
                runner.tally.answered += 1
                runner._keep(self._case, without_secrets(unscored(trial, role), runner._secrets))
            lane = runner._lane(callee, role)
            if role == "target":
                runner._target_lane = lane
            if not is_grading and lane not in runner._answering:
                runner._answering.append(lane)
            lane.submit(Attempt(request, self.advance, trial, opens=role == "target" and "target" not in trial.usage))
        if ended is not None:
            runner._start_more()


def unscored(trial: Trial, place: Place = "check") -> Trial:
    """How an answer is stored in case the run stops before it is graded."""
    return replace(trial, grades=(), error=Failure(place, NOT_SCORED))


def _failure(error: BaseException, place: Place) -> Failure:
    reason = faults.describe(error)
    if "same thread" in reason or "main thread" in reason:
        reason += " (timeout=None calls the function on your own thread)"
    if isinstance(error, faults.Overran):
        return Failure(place, reason)
    return Failure(place, reason, as_text(error.traceback if isinstance(error, faults.Remote) else traceback_of(error)))
