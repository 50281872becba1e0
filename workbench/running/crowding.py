"""Finds how many calls a server works on at once, when it queues the others and refuses none.

Calls are timed in rounds. While a round is no slower than those with fewer calls at once, the limit is multiplied.
When one is slower, the limit falls to where nothing can be queueing. If calls are as slow there, it was the cases that
were slow, and the limit goes back. If not, it doubles from there for as long as that slows nothing.
"""

from dataclasses import dataclass, field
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
    in_a_queue: bool = False
    """Its round was found to be queueing. Even the first call of a burst may be at the back."""


@dataclass
class _Round:
    """The first `size` calls that are sent under one limit."""

    size: int
    load: int = 0
    open: set[Sent] = field(default_factory=set)
    times: list[float] = field(default_factory=list)
    overtaken: bool = False
    """A call got past most of the others, which no queue would allow, however much their times vary."""

    def typical(self, now: float) -> float:
        """The median, or the least that it can come to."""
        return median_high([*self.times, *(now - call.at for call in self.open)])

    def is_staircase(self) -> bool:
        """Whether its calls have been ending at an even pace, as they do when they are served in turn."""
        middle = (len(self.times) - 1) // 2
        even = 1.4 * self.times[0] < self.times[middle] < 1.25 * self.times[-1] * (middle + 1) / len(self.times)
        return even and self.times[-1] - self.own_work > (2.4 if self.size <= 4 else 3.5) * self.times[0]

    @property
    def own_work(self) -> float:
        """The seconds that our own work on so many calls may add to each."""
        return 0.01 + 0.002 * self.load


@dataclass
class _Slowdown:
    limit: int
    step: int
    usual: float
    times: list[float]
    """Of the calls at that limit, those included that end after it fell."""

    @property
    def is_plain(self) -> bool:
        """A queue's times rise evenly to a ceiling. Those of harder cases are all long, or have a long tail."""
        times = sorted(self.times)
        median = median_high(times)
        return median > 2.5 * self.usual and times[len(times) // 4] < 0.8 * median and times[-1] < 2.5 * median


class Crowding:
    """Pure bookkeeping: the caller supplies the time."""

    def __init__(self, limit: int, may_queue: bool = True, found_full: bool = False) -> None:
        # A server that was found full starts a step lower, so that a limit which was too high is not kept for ever.
        self.limit, self._may_queue = max(limit // 2, 1) if found_full else limit, may_queue
        self._step = 2 if found_full else 4
        self._rest, self._next_rest = 0, _FIRST_REST
        self._sound = 0
        """The greatest load at which calls took their usual time."""
        self._slow = MOST if found_full else 0
        """The load at which they last took longer. Up to there, the limit only doubles."""
        self._usual: float | None = None
        self._slowdown: _Slowdown | None = None
        self._ended, self._ended_at_last_send = 0, 0
        self._round = _Round(max(self.limit, 5) if found_full else limit)

    @property
    def found_full(self) -> bool:
        """A long step's slowdown that is not plain does not count until a round at the lower limit bears it out."""
        slowdown = self._slowdown
        return self._step == 2 and (slowdown is None or slowdown.step == 2 or slowdown.is_plain)

    @property
    def takes(self) -> int:
        """The limit, without any doubling that is being tried."""
        if self.found_full:
            return self._sound or self.limit
        return self._slowdown.limit if self._slowdown else self.limit

    def sent(self, now: float, load: int) -> Sent:
        call, round = Sent(now, load, self._ended, self._ended > self._ended_at_last_send), self._round
        self._ended_at_last_send = self._ended
        if len(round.open) + len(round.times) < round.size:
            round.open.add(call)
            round.load = max(round.load, load)
        return call

    def dropped(self, call: Sent) -> None:
        self._ended += 1
        self._round.open.discard(call)

    def succeeded(self, call: Sent, now: float) -> None:
        round, overtaken = self._round, call.load - 1 - (self._ended - call.ended_before)
        self._ended += 1
        round.overtaken |= call.in_turn and 4 * (overtaken + 1) >= 3 * self.limit
        if self._slowdown and call.load > self.limit:
            self._slowdown.times.append(now - call.at)
        if call not in round.open:
            return
        round.open.remove(call)
        round.times.append(now - call.at)
        cleared = round.overtaken or not self._may_queue
        complete = 2 * len(round.times) > (min(round.size, self.limit) if cleared else round.size)
        if not cleared and self._is_slow(complete, now):
            self._back_off()
        elif complete:
            self._go_on(round.typical(now))
            self._begin_round()

    def note_overdue(self, call: Sent) -> None:
        """A timeout is about to cost a case, so a shorter staircase will do as a sign of a queue."""
        round = self._round
        if self._may_queue and call in round.open and not round.overtaken and round.times and round.is_staircase():
            self._back_off()

    def _begin_round(self) -> None:
        # A doubling shows less than a longer step does, so it is given more calls to show in.
        self._round = _Round(5 if self.limit == 1 else max(3 * self.limit, 11) if self._step == 2 else self.limit)

    def _is_slow(self, complete: bool, now: float) -> bool:
        round = self._round
        if round.load <= max(self._sound, 1):
            return False
        is_staircase = 4 * len(round.times) >= round.load and round.is_staircase()
        if self._usual is None:
            return is_staircase
        if self._step == 2:
            return complete and round.typical(now) - round.own_work > 1.3 * self._usual
        bound = 1.8 * self._usual + round.own_work
        if round.times[-1] > bound and round.typical(now) > bound:
            return True
        return self._sound == 1 and is_staircase  # A lone first call may have been a cold start.

    def _back_off(self) -> None:
        times, self._slow = self._round.times, self._round.load
        for call in self._round.open:
            call.in_a_queue = True
        self._slowdown = _Slowdown(
            self.limit, self._step, self._usual if self._usual and self._sound > 1 else times[0], times
        )
        if self._step == 2 and self._sound:
            self.limit = self._sound
            self._rest, self._next_rest = self._next_rest, 4 * self._next_rest
        else:
            self.limit, self._step, self._rest = max(self._round.load // 32, 1), 2, 0
            self._sound, self._usual = 0, None
        self._begin_round()

    def _go_on(self, typical: float) -> None:
        load, slowdown, self._slowdown = self._round.load, self._slowdown, None
        if slowdown and median_high(slowdown.times) < (1.2 if slowdown.step == 2 else 1.5) * typical:
            self.limit, self._step, self._usual = slowdown.limit, slowdown.step, typical
            self._rest, self._next_rest, self._slow, self._sound = 0, _FIRST_REST, 0, load
            return
        if self._usual is None:
            self._usual = typical
        elif load <= self._sound or self._step > 2:
            self._usual = (self._usual + typical) / 2
        if self._sound and load > self._sound and load >= self._slow:
            self._step = min(2 * self._step, 16)
        self._sound = max(self._sound, load)
        if self._rest:
            self._rest -= 1
        elif 4 * load >= 3 * self.limit:
            self.limit = min(self.limit * self._step, MOST)
