"""Calls to plain functions that were given up on, and still run: a thread cannot be stopped.

A function that is called for one case at a time may hold state, so its next call waits for them, even in a later run.
"""

import threading
from typing import NamedTuple

from workbench.running.attempt import Attempt


class _Straggler(NamedTuple):
    function: object
    call: Attempt
    until: float


_running: list[_Straggler] = []
_lock = threading.Lock()


def leave(function: object, call: Attempt, until: float) -> None:
    with _lock:
        _running.append(_Straggler(function, call, until))


def awaited_until(function: object) -> float | None:
    """How long it is worth waiting for the function to be free. None if it is."""
    if not _running:
        return None
    with _lock:
        _running[:] = [each for each in _running if not each.call.returned]
        return max((each.until for each in _running if each.function == function), default=None)
