"""Finds how many calls a server works on at once, when it queues the others and refuses none.

Calls are timed in rounds. While a round is no slower than those with fewer calls at once, the limit is multiplied.
When one is slower, the limit falls to where nothing can be queueing, and from there it doubles until that is slower.
"""

from dataclasses import dataclass
from math import inf
from statistics import median_high

MOST = 512
_FIRST_REST = 4
"""Rounds before the next try at doubling. Each try that fails makes the rest four times as long."""


@dataclass(slots=True, eq=False)
class Sent:
    at: float
    load: int
    """How many calls were in flight, this one included."""
    ended_before: int
    in_turn: bool
    """It is known to have reached the server after all those others. The calls of a burst arrive in any order."""


class Crowding:
    """Pure bookkeeping: the caller supplies the time."""

    def __init__(self, limit: int, may_queue: bool = True, found_full: bool = False) -> None:
        self.limit, self.found_full, self.may_queue = limit, found_full, may_queue
        self._step = 2 if found_full else 4
        self._rest, self._next_rest = _FIRST_REST if found_full else 0, _FIRST_REST
        self._sound = 0
        """The greatest load at which calls took their usual time."""
        self._slow = MOST if found_full else 0
        self._usual: float | None = None
        self._ended, self._ended_at_last_send = 0, 0
        self._load = 0
        self._begin_round(limit)

    @property
    def takes(self) -> int:
        """The limit, without any doubling that is being tried."""
        return self._sound or self.limit if self.found_full else self.limit

    def sent(self, now: float, load: int) -> Sent:
        call = Sent(now, load, self._ended, self._ended > self._ended_at_last_send)
        self._ended_at_last_send = self._ended
        if len(self._open) + len(self._times) < self._size:
            self._open.add(call)
            self._load = max(self._load, load)
        return call

    def dropped(self, call: Sent) -> None:
        self._ended += 1
        self._open.discard(call)

    def succeeded(self, call: Sent, now: float) -> None:
        overtaken = call.load - 1 - (self._ended - call.ended_before)
        self._ended += 1
        if call.in_turn and 4 * (overtaken + 1) >= 3 * self.limit:
            self._no_queue = True  # However much the times vary, a queue would not have let it past so many.
        if call in self._open:
            self._open.remove(call)
            self._times.append(now - call.at)
            self._judge_round(now)

    def queued(self, call: Sent) -> bool:
        """Whether its time may be mostly a wait behind our own calls."""
        return call.load > self.limit

    def _begin_round(self, size: int) -> None:
        self._size, self._no_queue = size, not self.may_queue
        self._load = 0
        self._open: set[Sent] = set()
        self._times: list[float] = []

    def _judge_round(self, now: float) -> None:
        """It ends when half of its calls have. A long step's can be seen to be slow before that, from their ages."""
        complete = 2 * len(self._times) > (min(self._size, self.limit) if self._no_queue else self._size)
        if not complete and (self._step == 2 or not self._is_slow(self._times[-1])):
            return
        typical = median_high([*self._times, *(now - call.at for call in self._open)])
        if self._is_slow(typical):
            self._back_off(self._load)
        elif complete:
            self._go_on(typical, self._load)
        else:
            return
        # A doubling shows less than a longer step does, so it is given more calls to show in.
        self._begin_round(5 if self.limit == 1 else max(3 * self.limit, 11) if self._step == 2 else self.limit)

    def _is_slow(self, seconds: float) -> bool:
        if self._no_queue or self._load <= max(self._sound, 1):
            return False
        seconds -= 0.01 + 0.002 * self._load  # What our own work on the calls may add.
        if self._step == 2 and self._usual is not None:
            return seconds > 1.3 * self._usual
        # The round's quickest calls did not wait. They are the only measure at first, or after a server's cold start.
        quick = self._times[: (self._size + 7) // 8][-1]
        return seconds > 1.8 * min(self._usual or inf, (1.3 if self._size <= 4 else 2) * quick)

    def _back_off(self, load: int) -> None:
        if self._step == 2 and self._sound:
            self.limit, self.found_full = self._sound, True
            self._rest, self._next_rest = self._next_rest, 4 * self._next_rest
        else:
            self.limit, self._step, self._rest = max(load // 32, 1), 2, 0
            self._sound, self._usual = 0, None
        self._slow = load

    def _go_on(self, typical: float, load: int) -> None:
        if self._usual is None:
            self._usual = typical
        elif load <= self._sound or self._step > 2:
            self._usual = (self._usual + typical) / 2
        if self._sound and load > self._sound:
            self.found_full = False
            if load >= self._slow:
                self._step = min(2 * self._step, 16)
        self._sound = max(self._sound, load)
        if self._rest:
            self._rest -= 1
        elif 4 * load >= 3 * self.limit:
            self.limit = min(self.limit * self._step, MOST)
