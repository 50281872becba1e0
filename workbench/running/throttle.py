"""How many calls may be in flight: no more than a server works on at once, and just under a provider's limit."""

import math

from workbench.models.chat import Endpoint
from workbench.running.crowding import MOST, Crowding, Sent
from workbench.store.capacities import Capacity

FIRST_WINDOW = 8
FASTEST_GROWTH = 4.0
"""For each success, so the window can grow fivefold in a round."""
MAX_REFUSED_ROUNDS = 10
MAX_WAIT_SECONDS = 600
MAX_OUTAGE_SECONDS = 30


class Throttle:
    """Pure bookkeeping: the caller supplies the time."""

    def __init__(self, endpoint: Endpoint, cap: int | None, known: Capacity | None = None) -> None:
        self._cap = cap or MOST
        self._threads = cap is None and not endpoint.is_async
        self._is_new_server = cap is None and known is None and endpoint.may_queue and endpoint.function is None
        self._crowding = None
        self._allowed: float = self._cap
        """What the provider accepts."""
        self._growth = FASTEST_GROWTH
        if cap is None and known:
            self._crowding = Crowding(min(known.calls, MOST), endpoint.may_queue, known.found_full)
            if known.refused:
                self._allowed, self._growth = known.calls, 0.25 / known.calls
        elif cap is None:
            # A lone first call shows how long a server takes unloaded, or whether a function waits or computes.
            self._crowding = Crowding(1 if self._is_new_server or self._threads else FIRST_WINDOW, endpoint.may_queue)
        self._held_until: float | None = None
        self._before_hold = 0.0
        self._refused_rounds = 0
        self._down_since: float | None = None
        self._next_probe = 0.0
        self._successes = 0
        self._seconds = self._cpu = 0.0

    @property
    def window(self) -> float:
        if self._crowding is None:
            return self._allowed
        # Threads take turns to compute, so only as many help as fit into the time that one spends waiting.
        useful = max(1, self._seconds / max(self._cpu, 1e-6)) if self._threads else MOST
        return min(self._allowed, self._crowding.limit, useful)

    @property
    def learned(self) -> Capacity | None:
        if self._crowding is None or not self._successes:
            return None
        allowed = self._allowed if self._held_until is None else max(self._allowed, self._before_hold * 0.7, 1)
        takes = self._crowding.takes
        return Capacity(int(min(allowed, takes)), refused=allowed < takes, found_full=self._crowding.found_full)

    @property
    def is_down(self) -> bool:
        return self._down_since is not None

    def admits(self, flying: int, now: float) -> bool:
        if self._held_until is not None and now >= self._held_until:
            self._held_until = None
            self._allowed = max(self._allowed, self._before_hold * 0.7, 1)
            self._growth = 0.25 / self._allowed
        return flying + 1 <= self.window and (self._down_since is None or now >= self._next_probe)

    def sent(self, load: int, now: float) -> Sent | None:
        if self._down_since is not None:
            self._next_probe = now + min(max((now - self._down_since) / 4, 0.25), 4)
        return self._crowding.sent(now, load) if self._crowding else None

    def dropped(self, call: Sent | None) -> None:
        if self._crowding and call:
            self._crowding.dropped(call)

    def succeeded(self, call: Sent | None, now: float, cpu_seconds: float) -> None:
        self._refused_rounds = 0
        if self._crowding and call:
            self._crowding.succeeded(call, now)
            self._successes += 1
            self._seconds += (now - call.at - self._seconds) * max(1 / self._successes, 0.002)
            self._cpu += (cpu_seconds - self._cpu) * max(1 / self._successes, 0.3)
        if self._held_until is None and self._allowed < self._cap:
            self._allowed = min(self._allowed + self._growth, self._cap)
            self._growth = min(FASTEST_GROWTH, self._growth * (1 + 1 / self._allowed))

    @property
    def takes(self) -> int:
        """On the evidence so far, how many calls can be in flight without waiting behind each other."""
        return self._crowding.takes if self._crowding else self._cap

    def excuses(self, overdue: Sent | None) -> bool:
        """Whether the call may be in a queue: one is suspected, or it is among a server's first few."""
        if self._crowding is None or overdue is None:
            return False
        self._crowding.note_overdue(overdue)
        is_early = self._is_new_server and overdue.load <= 4 and self._successes <= 4
        return overdue.in_a_queue or overdue.load > self._crowding.limit or is_early

    def refused(self, retry_after: float, flying: int, now: float) -> float | None:
        """Hold the window at what the provider is accepting. Returns when to try again, or None to give up."""
        if self._held_until is None:
            self._before_hold = self.window
            self._refused_rounds += 1
        if (self._refused_rounds > MAX_REFUSED_ROUNDS and not flying) or retry_after > MAX_WAIT_SECONDS:
            return None
        again = now + max(retry_after, min(0.1 * 2 ** min(max(self._refused_rounds - 1, 0), 10), 30))
        self._held_until = max(self._held_until or 0, again)
        self._allowed = min(self._allowed, flying)
        return again

    def down(self, retry_after: float, now: float) -> float | None:
        """Every call is failing. Until `up`, send only one now and then. Returns when, or None to give up."""
        if self._down_since is None:
            self._down_since = now
        if now - self._down_since > MAX_OUTAGE_SECONDS:
            return None
        self._next_probe = max(self._next_probe, now + max(min(retry_after, 60), 0.25))
        return self._next_probe

    def up(self) -> None:
        self._down_since = None

    def pause(self, now: float) -> float:
        """How many seconds it is until a refused or failed call is made again. 0 if nothing is held back."""
        until = self._next_probe if self._down_since is not None else self._held_until or -math.inf
        return max(until - now, 0)
