"""When a set's files are brought up to date: soon after a change, and at the end of a cell or of the process."""

import atexit
import concurrent.futures.thread  # noqa: F401  The flush at exit needs it, and by then it refuses to be imported.
import sys
import threading
from contextlib import suppress
from typing import Protocol

from workbench.errors import WorkbenchError
from workbench.store import git
from workbench.store.folder import Folder
from workbench.wording import tell

SOON_SECONDS = 0.4
"""Long enough that a loop of small changes does not rewrite the files for each."""


class Flushable(Protocol):
    folder: Folder

    def write_files(self) -> None: ...

    def flush(self) -> None: ...


unflushed: set[Flushable] = set()
_timed: set[Flushable] = set()


def flush_soon(store: Flushable) -> None:
    unflushed.add(store)
    _start_timer(store)
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is not None and flush_all not in shell.events.callbacks["post_run_cell"]:
        shell.events.register("pre_run_cell", flush_all)
        shell.events.register("post_run_cell", flush_all)


def _start_timer(store: Flushable) -> None:
    if store not in _timed:
        _timed.add(store)
        timer = threading.Timer(SOON_SECONDS, _write, [store])
        timer.daemon = True
        timer.start()


def _write(store: Flushable) -> None:
    _timed.discard(store)
    if store in unflushed:
        with suppress(WorkbenchError, OSError):  # The next flush meets the same fault, and reports it.
            if git.is_at_work(store.folder.path):
                _start_timer(store)
            else:
                store.write_files()


@atexit.register
def flush_all(*_: object) -> None:
    for store in list(unflushed):
        try:
            store.flush()
        except WorkbenchError as error:
            unflushed.discard(store)
            tell(f"Your changes are in the set's journal, but its files are not up to date. {error}")
