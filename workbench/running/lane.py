"""Makes the calls to one endpoint: as many at once as its throttle allows, each under a timeout."""

import contextvars
import heapq
import inspect
import threading
from collections import deque
from collections.abc import Callable
from queue import SimpleQueue
from time import monotonic, thread_time
from typing import NamedTuple

from workbench.models import loop
from workbench.models.chat import Endpoint
from workbench.running import faults, stragglers
from workbench.running.attempt import Attempt
from workbench.running.crowding import MOST
from workbench.running.retries import Retries
from workbench.running.throttle import Throttle
from workbench.store.capacities import known_capacities, remember
from workbench.store.folder import Folder

_SAME_BURST_SECONDS = 0.05
_MOST_FILE_BYTES = 64 * 2**20
"""In flight at once. Each is in memory several times over, as it is encoded and sent."""


class Wait(NamedTuple):
    cause: str
    seconds: float


class Lane:
    """Every method but the calls themselves runs under the run's one lock, and so does an attempt's `then`."""

    def __init__(
        self,
        endpoint: Endpoint,
        who: str,
        *,
        from_provider: bool,
        concurrency: int | None,
        timeout: float | None,
        lock: threading.RLock,
        halt: Callable[[BaseException], None],
        folder: Folder,
    ) -> None:
        self._endpoint, self._who, self._folder = endpoint, who, folder
        self._timeout, self._lock, self._halt = timeout, lock, halt
        known = known_capacities(folder).get(endpoint.key) if endpoint.key else None
        self._throttle = Throttle(endpoint, concurrency or endpoint.concurrency, known)
        self._retries = Retries(who, from_provider, self._throttle)
        self._ready: deque[Attempt] = deque()
        self._later: list[tuple[float, int, Attempt]] = []
        self._flying: set[Attempt] = set()
        self._queue: SimpleQueue[Attempt | None] = SimpleQueue()
        self._threads = 0
        self._context = contextvars.copy_context()
        # With nothing to time out, a lone function runs on the caller's thread, where its state may be tied.
        self._inline = timeout is None and concurrency == 1 and not endpoint.is_async
        self._one_at_a_time = concurrency == 1 and not endpoint.is_async and endpoint.function is not None
        self._cache_is_cold = True
        self._answered: deque[tuple[float, float]] = deque(maxlen=MOST)
        """When each of the latest calls started and ended."""
        self._loads: dict[tuple[str, int], int] = {}
        self.paused = False
        self.seconds = self.cpu_seconds = 0.0

    @property
    def busy(self) -> bool:
        return bool(self._flying or self._ready or self._later)

    @property
    def backed_up(self) -> bool:
        """More calls are waiting than could be sent now. In an outage, one that has not failed is always wanted."""
        if self._throttle.is_down:
            return self._has_untried
        return bool(self._ready) and len(self._ready) + len(self._flying) > self._throttle.window

    @property
    def _has_untried(self) -> bool:
        return any(call.first_failed is None for call in self._ready)

    @property
    def wait(self) -> Wait | None:
        """What is keeping calls from being made, if anything."""
        if self._ready and (until := self._straggling()):
            return Wait(
                f'an abandoned call of {self._who} still runs (concurrency="auto" would go on)', until - monotonic()
            )
        seconds = self._throttle.pause(monotonic())
        return Wait(self._retries.cause, seconds) if seconds and not self._flying else None

    def submit(self, call: Attempt) -> None:
        self._ready.append(call)
        if not self._flying or self._throttle.window > 1:
            self._pump()

    def withdraw(self) -> int:
        """Drop the waiting calls that would open a trial, and say how many."""
        before = len(self._ready) + len(self._later)
        self._ready = deque(call for call in self._ready if not call.opens)
        self._later = sorted(entry for entry in self._later if not entry[2].opens)
        return before - len(self._ready) - len(self._later)

    def queued(self) -> list[tuple[str, int]]:
        """The trials whose call waited at the server behind our others, by id and repeat.

        They are picked by the load alone, when all the evidence is in, so the times of the others are not biased.
        """
        takes = self._throttle.takes
        return [trial for trial, load in self._loads.items() if load > takes]

    def trust(self) -> None:
        """The endpoint is known to work, so no run of faults can mean that every case would fail."""
        self._retries.works = True

    def tick(self) -> None:
        now = monotonic()
        while self._later and self._later[0][0] <= now:
            call = heapq.heappop(self._later)[2]
            # A call that failed goes last, so that others show whether the fault is its own.
            self._ready.insert(len(self._ready) if call.first_failed else 0, call)
        if self._timeout is not None:
            overdue = [call for call in self._flying if self._is_overdue(call, now)]
            if overdue and self._endpoint.is_async and loop.replace_if_stuck():
                self._restart_unstarted()
            for call in overdue:
                self._abandon(call)
                self._cache_is_cold = False
                overran = call.afresh()  # The abandoned one may yet be given its late answer.
                overran.seconds, overran.error = self._timeout, faults.Overran(self._timeout)
                self._settle(overran)
        if self._ready and (until := self._straggling()) and now > until:
            self._halt(faults.still_running(self._who))
        self._pump()

    def work_inline(self, seconds: float) -> bool:
        """Make waiting calls on this thread for a while, without the lock. False if there were none."""
        until, worked = monotonic() + seconds, False
        while self._inline and not self._queue.empty() and monotonic() < until and (call := self._queue.get()):
            worked = self._call(call)
        return worked

    def close(self) -> None:
        with self._lock:
            self.paused = True
            for _ in range(self._threads):
                self._queue.put(None)
            for call in list(self._flying):
                self._abandon(call)
        self._endpoint.close()
        if self._endpoint.key and (learned := self._throttle.learned):
            remember(self._folder, self._endpoint.key, learned)

    def _is_overdue(self, call: Attempt, now: float) -> bool:
        """At a server that may queue, a call's time runs from when the last of those ahead of it was answered."""
        if self._timeout is None or call.started is None or now - call.started <= self._timeout:
            return False
        if not self._throttle.excuses(call.sent):
            return True
        ahead = (ended for started, ended in self._answered if started < call.started + _SAME_BURST_SECONDS)
        return now - max(ahead, default=0) > self._timeout

    def _straggling(self) -> float | None:
        return stragglers.awaited_until(self._endpoint.function) if self._one_at_a_time else None

    def _pump(self) -> None:
        while self._ready and not self.paused and self._throttle.admits(len(self._flying), now := monotonic()):
            # A cache entry exists only once a reply has begun, so calls that go together would each pay to write it.
            if (self._cache_is_cold and self._flying and self._ready[0].shares_a_cache) or self._straggling():
                return
            weight = self._ready[0].file_bytes
            if weight and self._flying and weight + sum(call.weight for call in self._flying) > _MOST_FILE_BYTES:
                return
            call = self._ready.popleft()
            call.weight = weight
            self._flying.add(call)
            call.sent = self._throttle.sent(len(self._flying), now)
            if self._endpoint.is_async:
                call.cancel = self._context.copy().run(loop.spawn, self._await(call))
                continue
            self._queue.put(call)
            if self._threads < len(self._flying) and not self._inline:
                self._threads += 1
                # Daemon threads, unlike an executor's, let the process end while an abandoned call still hangs.
                threading.Thread(target=self._context.copy().run, args=[self._work], daemon=True).start()

    def _work(self) -> None:
        while (call := self._queue.get()) and self._call(call):
            pass

    def _call(self, call: Attempt) -> bool:
        if call not in self._flying:
            return False
        call.started = started = monotonic()
        cpu = thread_time()
        try:
            call.value = (call.endpoint or self._endpoint).call(call.request)
            if type(call.value) is not str and inspect.isawaitable(call.value):
                call.value = loop.wait_for(call.value)
        except BaseException as error:
            call.error = error
        return self._ended(call, started, thread_time() - cpu)

    async def _await(self, call: Attempt) -> None:
        if call not in self._flying:
            return
        call.started = started = monotonic()
        try:
            call.value = await (call.endpoint or self._endpoint).call(call.request)
        except BaseException as error:
            call.error = error
        self._ended(call, started, 0)

    def _ended(self, call: Attempt, started: float, cpu_seconds: float) -> bool:
        now = monotonic()
        call.seconds, call.returned = now - started, True
        with self._lock:
            if call not in self._flying:
                return False
            self._flying.remove(call)
            if self._is_overdue(call, now):
                call.error = faults.Overran(self._timeout)
            if call.error is None:
                self._cache_is_cold = self._cache_is_cold and not call.shares_a_cache
                self._answered.append((started, now))
                self._retries.succeeded(started)
                self._throttle.succeeded(call.sent, now, cpu_seconds)
                if call.opens and call.trial and call.sent and call.sent.load > 1:
                    self._loads[call.trial.id, call.trial.repeat] = call.sent.load
                self.seconds += call.seconds
                self.cpu_seconds += cpu_seconds
            else:
                self._throttle.dropped(call.sent)
            self._settle(call)
            self._pump()
            return True

    def _settle(self, call: Attempt) -> None:
        try:
            if call.error is not None and (
                again := self._retries.again(call, call.error, len(self._flying), lambda: self._has_untried)
            ):
                when, retry = again
                heapq.heappush(self._later, (when, id(retry), retry))
            else:
                call.then(call)
        except BaseException as error:
            self._halt(error)

    def _abandon(self, call: Attempt) -> None:
        self._flying.remove(call)
        self._throttle.dropped(call.sent)
        if call.cancel:
            call.cancel()
            return
        self._threads -= 1
        if self._one_at_a_time and call.started and self._timeout:
            stragglers.leave(self._endpoint.function, call, monotonic() + self._timeout)

    def _restart_unstarted(self) -> None:
        for call in [call for call in self._flying if call.started is None]:
            self._abandon(call)
            self._ready.appendleft(call.afresh())
