"""A throttle against a simulated server. No real time passes."""

import heapq
from collections import deque
from dataclasses import dataclass
from itertools import count
from math import inf

from workbench.models.chat import Endpoint
from workbench.running.throttle import Throttle

SERVER = Endpoint(print, is_async=True)


@dataclass
class Outcome:
    throttle: Throttle
    seconds: float
    latencies: list[float]
    """Those that a run would report."""


def simulated(calls, *, slots=inf, allows=inf, retry_after=0, duration=lambda: 1, known=None):
    """The server works on `slots` calls at once and queues the others. Past `allows` at once, it refuses."""
    throttle = Throttle(SERVER, None, known)
    order, times = count(), []
    working, queue, later, now, waiting = [], deque(), [], 0.0, calls
    while waiting or working or later:
        while later and later[0] <= now:
            waiting += bool(heapq.heappop(later))
        while waiting and throttle.admits(flying := len(working) + len(queue), now):
            waiting -= 1
            call = throttle.sent(flying + 1, now)
            if flying < allows:
                queue.append(call)
            else:
                throttle.dropped(call)
                heapq.heappush(later, throttle.refused(retry_after, flying, now))
        while queue and len(working) < slots:
            heapq.heappush(working, (now + duration(), next(order), queue.popleft()))
        now = min([entry[0] for entry in working[:1]] + later[:1])
        if working and working[0][0] <= now:
            call = heapq.heappop(working)[2]
            throttle.succeeded(call, now, 0)
            times.append((call.load, now - call.at))
        while queue and len(working) < slots:
            heapq.heappush(working, (now + duration(), next(order), queue.popleft()))
    return Outcome(throttle, now, [seconds for load, seconds in times if load <= throttle.takes])
