"""Makes the calls to one endpoint: as many at once as its throttle allows, each under a timeout."""

import contextvars
import heapq
import inspect
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from queue import SimpleQueue
from time import monotonic, thread_time
from typing import Any

from workbench.cases.trials import Trial
from workbench.errors import WorkbenchError
from workbench.models import loop
from workbench.models.chat import Endpoint
from workbench.running import faults
from workbench.running.throttle import Throttle

_RETRIES = 2
_ALIKE_FAULTS = 5


@dataclass(slots=True, eq=False)
class Attempt:
    """One try at a call. A retry is a new one, so a late answer to an abandoned one is recognised and dropped."""

    request: Any
    then: Callable[["Attempt"], None]
    """Is given the last attempt, with its value or its error."""
    trial: Trial | None = None
    opens: bool = False
    """It is its trial's first call, so nothing has been paid for that trial yet."""
    number: int = 1
    retries: int = 0
    started: float | None = None
    seconds: float = 0
    value: Any = None
    error: BaseException | None = None
    cancel: Callable[[], object] | None = None

    def afresh(self) -> "Attempt":
        return Attempt(self.request, self.then, self.trial, self.opens, self.number, self.retries)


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
    ) -> None:
        self._endpoint, self._who, self._from_provider = endpoint, who, from_provider
        self._timeout, self._lock, self._halt = timeout, lock, halt
        self._throttle = Throttle(concurrency or endpoint.concurrency, not endpoint.is_async, timeout)
        self._ready: deque[Attempt] = deque()
        self._later: list[tuple[float, int, Attempt]] = []
        self._flying: set[Attempt] = set()
        self._queue: SimpleQueue[Attempt | None] = SimpleQueue()
        self._threads = 0
        self._context = contextvars.copy_context()
        # With nothing to time out, a lone function runs on the caller's thread, where its state may be tied.
        self._inline = timeout is None and concurrency == 1 and not endpoint.is_async
        self._early_faults: list[str] | None = []
        self.paused = False
        self.seconds = self.cpu_seconds = 0.0

    @property
    def busy(self) -> bool:
        return bool(self._flying or self._ready or self._later)

    @property
    def backed_up(self) -> bool:
        """More calls are waiting than could be sent now."""
        return bool(self._ready) and len(self._ready) + len(self._flying) > self._throttle.window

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

    def trust(self) -> None:
        """The endpoint is known to work, so no run of faults can mean that every case would fail."""
        self._early_faults = None

    def tick(self) -> None:
        now = monotonic()
        while self._later and self._later[0][0] <= now:
            self._ready.appendleft(heapq.heappop(self._later)[2])
        if self._timeout is not None:
            overdue = [call for call in self._flying if call.started and now - call.started > self._timeout]
            if overdue and self._endpoint.is_async and loop.replace_if_stuck():
                self._restart_unstarted()
            for call in overdue:
                self._abandon(call)
                self._throttle.overran(len(self._flying))
                overran = call.afresh()  # The abandoned one may yet be given its late answer.
                overran.seconds, overran.error = self._timeout, faults.Overran(self._timeout)
                self._settle(overran)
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

    def _pump(self) -> None:
        while self._ready and not self.paused and self._throttle.admits(len(self._flying), monotonic()):
            call = self._ready.popleft()
            self._flying.add(call)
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
        call.started, cpu = monotonic(), thread_time()
        try:
            call.value = self._endpoint.call(call.request)
            if type(call.value) is not str and inspect.isawaitable(call.value):
                call.value = loop.wait_for(call.value)
        except BaseException as error:
            call.error = error
        call.seconds = monotonic() - call.started
        return self._ended(call, thread_time() - cpu)

    async def _await(self, call: Attempt) -> None:
        if call not in self._flying:
            return
        call.started = monotonic()
        try:
            call.value = await self._endpoint.call(call.request)
        except BaseException as error:
            call.error = error
        call.seconds = monotonic() - call.started
        self._ended(call, 0)

    def _ended(self, call: Attempt, cpu_seconds: float) -> bool:
        with self._lock:
            if call not in self._flying:
                return False
            self._flying.remove(call)
            if self._timeout is not None and call.seconds > self._timeout:
                call.error = faults.Overran(self._timeout)
            if call.error is None:
                self._early_faults = None
                self._throttle.succeeded(call.seconds, cpu_seconds)
                self.seconds += call.seconds
                self.cpu_seconds += cpu_seconds
            self._settle(call)
            self._pump()
            return True

    def _settle(self, call: Attempt) -> None:
        try:
            if call.error is None or not self._postponed(call, call.error):
                call.then(call)
        except BaseException as error:
            self._halt(error)

    def _postponed(self, call: Attempt, error: BaseException) -> bool:
        """Whether the call will be made again. Raises if the whole run must stop."""
        if isinstance(error, KeyboardInterrupt):
            raise error
        meaning = faults.meaning(error, self._from_provider)
        if meaning == "wait":
            again = self._throttle.refused(faults.retry_after(error), len(self._flying), monotonic())
            if again is None:
                raise WorkbenchError(
                    f"The run stopped, because the rate limit of {self._who} is not clearing. {faults.describe(error)}"
                )
        elif meaning == "retry" and call.retries < _RETRIES:
            again = monotonic() + max(0.25 * 2**call.retries, min(faults.retry_after(error), 60))
        elif meaning == "stop" or self._nothing_works(error):
            raise faults.stopping(error, self._who)
        else:
            return False
        retry = call.afresh()
        retry.number += 1
        if meaning == "retry":
            retry.retries += 1
        heapq.heappush(self._later, (again, id(retry), retry))
        return True

    def _nothing_works(self, error: BaseException) -> bool:
        """The first calls were all turned away alike, as for an option that the model rejects or a missing server."""
        status = faults.status_of(error)
        unreachable = status is None and faults.meaning(error, self._from_provider) == "retry"
        if self._early_faults is None or not (
            unreachable or status in (401, 403, 404) or (status == 400 and self._from_provider)
        ):
            return False
        self._early_faults.append(faults.describe(error))
        return self._early_faults.count(self._early_faults[-1]) >= _ALIKE_FAULTS

    def _abandon(self, call: Attempt) -> None:
        self._flying.remove(call)
        if call.cancel:
            call.cancel()
        else:
            self._threads -= 1

    def _restart_unstarted(self) -> None:
        for call in [call for call in self._flying if call.started is None]:
            self._abandon(call)
            self._ready.appendleft(call.afresh())
