"""A private event loop on its own thread, so that async code runs the same in a notebook and in a script.

It lasts as long as the process, because a user's async client stays bound to the loop that first used it.
"""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from functools import partial
from typing import Any

_loops: dict[int, asyncio.AbstractEventLoop] = {}  # By process, since a fork does not inherit the thread.
_creating = threading.Lock()


def _loop() -> asyncio.AbstractEventLoop:
    with _creating:
        if os.getpid() not in _loops:
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name="workbench-loop", daemon=True).start()
        return _loops[os.getpid()]


def start[T](work: Coroutine[Any, Any, T]) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(work, _loop())


def spawn(work: Coroutine[Any, Any, None]) -> Callable[[], object]:
    """Returns what cancels it. From the loop's own thread, as when one call ends and starts the next, it is cheap."""
    loop = _loop()
    if asyncio._get_running_loop() is not loop:
        return start(work).cancel
    return partial(loop.call_soon_threadsafe, loop.create_task(work).cancel)


def wait_for[T](work: Awaitable[T]) -> T:
    async def run() -> T:
        return await work

    future = start(run())
    try:
        return future.result()
    finally:
        future.cancel()


def replace_if_stuck() -> bool:
    """Give up on a loop that a blocking call is holding. True if it was replaced."""
    answered = threading.Event()
    _loop().call_soon_threadsafe(answered.set)
    return not answered.wait(0.25) and _loops.pop(os.getpid(), None) is not None
