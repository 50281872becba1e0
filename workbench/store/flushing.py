"""When a set's files are brought up to date: soon after a change, and at the end of a cell or of the process."""

import atexit
import concurrent.futures.thread  # noqa: F401  The flush at exit needs it, and by then it refuses to be imported.
import sys
import threading
from contextlib import suppress
from time import monotonic
from typing import Protocol

from workbench.errors import WorkbenchError
from workbench.store import git
from workbench.store.folder import Folder
from workbench.wording import tell

SOON_SECONDS = 0.4
"""So long after the last change, so that a loop of small changes does not rewrite the files as it goes."""


class Flushable(Protocol):
    folder: Folder

    def write_aside(self) -> bool: ...

    def flush(self) -> None: ...


unflushed: dict[Flushable, float] = {}
"""With the time of the last change."""
_timed: set[Flushable] = set()
_writing = threading.Lock()


def flush_soon(store: Flushable) -> None:
    unflushed[store] = monotonic()
    _start_timer(store)
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is not None and flush_all not in shell.events.callbacks["post_run_cell"]:
        shell.events.register("pre_run_cell", flush_all)
        shell.events.register("post_run_cell", flush_all)


def _start_timer(store: Flushable, seconds: float = SOON_SECONDS) -> None:
    if store not in _timed:
        _timed.add(store)
        timer = threading.Timer(seconds, _write, [store])
        timer.daemon = True
        timer.start()


def _write(store: Flushable) -> None:
    _timed.discard(store)
    with _writing, suppress(WorkbenchError, OSError):  # The next flush meets the same fault, and reports it.
        if (changed := unflushed.get(store)) is None:
            return
        if (early := changed + SOON_SECONDS - monotonic()) > 0:
            _start_timer(store, early)
        elif git.is_at_work(store.folder.path) or not store.write_aside():
            _start_timer(store)


def flush_aside() -> None:
    """For a thread of its own. It holds up no edit, and leaves it to a later flush if one comes."""
    with _writing, suppress(WorkbenchError, OSError):
        if not all(store.write_aside() for store in list(unflushed)):
            return
    flush_all()


@atexit.register
def _at_exit() -> None:
    with _writing:  # A thread that is stopped while it writes would leave its drafts behind.
        flush_all()


def flush_all(*_: object) -> None:
    for store in list(unflushed):
        try:
            store.flush()
        except WorkbenchError as error:
            unflushed.pop(store, None)
            tell(f"Your changes are in the set's journal, but its files are not up to date. {error}")
