"""Does what a button asks for off the kernel's thread, so that the notebook stays responsive and Stop is heard."""

import threading
from collections import deque
from collections.abc import Callable
from time import monotonic

from ipywidgets import HTML, Button, HBox, Layout

from workbench.errors import WorkbenchError
from workbench.redaction import traceback_of
from workbench.running.runner import Tally, Watch
from workbench.views.exploring import note_html
from workbench.views.progress import EVERY_SECONDS, bar_html

Work = Callable[[Watch], str | None]
"""What it returns is shown when it ends."""


class Stopped(Exception):
    pass


class Worker(HBox):  # type: ignore[misc]
    """Shows the progress, or else what came of the last work. `refresh` is called as results arrive, and at the end."""

    def __init__(self, refresh: Callable[[], None]) -> None:
        self._refresh, self._status = refresh, HTML(layout=Layout(flex="1", min_width="0"))
        self._stop = Button(description="Stop", layout=Layout(width="auto", display="none"))
        self._stop.on_click(lambda _: self.stop())
        self._waiting: deque[tuple[str, Work]] = deque()
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._doing: str | None = None
        self._problem = ""
        """It stays through the work that was waiting behind it, until the person asks for something new."""
        self.thread: threading.Thread | None = None
        super().__init__([self._status, self._stop], layout=Layout(align_items="center", min_height="42px"))

    def start(self, title: str, work: Work) -> None:
        """Work is done in turn, since a target may hold state."""
        with self._lock:
            self._waiting.append((title, work))
            self._problem = ""
            if self.thread is None:
                self._stop.layout.display = None
                self.thread = threading.Thread(target=self._serve, daemon=True)
                self.thread.start()

    def has(self, title: str) -> bool:
        """Whether work of that title is under way or waiting."""
        with self._lock:
            return title == self._doing or any(title == waiting for waiting, _ in self._waiting)

    def stop(self) -> None:
        with self._lock:
            self._waiting.clear()
            self._stopping.set()

    def say(self, text: str, problem: bool = False) -> None:
        self._status.value = note_html(text, problem)

    def _serve(self) -> None:
        while True:
            with self._lock:
                self._doing = None
                if not self._waiting:
                    self.thread, self._stop.layout.display = None, "none"
                    return
                title, work = self._waiting.popleft()
                self._doing = title
                self._stopping.clear()
            self._do(title, work)

    def _do(self, title: str, work: Work) -> None:
        began = shown = monotonic()

        def watch(tally: Tally) -> None:
            nonlocal shown
            if self._stopping.is_set():
                raise Stopped
            if monotonic() - shown >= EVERY_SECONDS:
                self._status.value = bar_html(title, tally, monotonic() - began)
                self._refresh()
                shown = monotonic()

        self.say(f"{title}…")
        try:
            try:
                said = work(watch)
            finally:
                self._refresh()
            self.say(self._problem or said or "", problem=bool(self._problem))
        except Stopped:
            self.say("Stopped. What had arrived is kept.")
        except Exception as error:  # Nothing else would show it: this thread has no cell.
            self._problem = str(error) if isinstance(error, WorkbenchError) else traceback_of(error)
            self.say(self._problem, problem=True)
