"""The live progress bar of a run, in a notebook and in a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from html import escape
from time import monotonic
from typing import Any

from workbench.running.runner import Tally
from workbench.running.throttle import FIRST_WINDOW
from workbench.views.html import COLOURS
from workbench.wording import dollars, in_notebook, tell

EVERY_SECONDS = 0.2


@contextmanager
def progress(name: str) -> Iterator[Callable[[Tally], None]]:
    """Gives a function to call with the tally. Nothing is shown for a run that ends at once, or after any run."""
    began = shown = monotonic()
    bar = _NotebookBar(name) if in_notebook() else _TerminalBar(name)

    def watch(tally: Tally) -> None:
        nonlocal shown
        if monotonic() - shown >= EVERY_SECONDS:
            shown = monotonic()
            bar.show(tally, shown - began)

    try:
        with closing(bar):
            yield watch
    except KeyboardInterrupt as stop:
        tell(" ".join(["Interrupted.", *stop.args]))
        raise _explained_interrupt() from None


def _explained_interrupt() -> KeyboardInterrupt:
    """One that still stops the cell or the script, and shows no traceback through our own frames."""
    stop, usual = KeyboardInterrupt(), sys.excepthook
    vars(stop)["_render_traceback_"] = lambda: ["KeyboardInterrupt"]  # For IPython.
    sys.excepthook = lambda kind, error, trace: None if is_explained(error) else usual(kind, error, trace)
    return stop


def is_explained(stop: BaseException) -> bool:
    return isinstance(stop, KeyboardInterrupt) and hasattr(stop, "_render_traceback_")


def caption(tally: Tally, elapsed: float) -> str:
    parts = [
        f"{tally.statuses[status]:,} {status}" for status in COLOURS if status != "unscored" or tally.statuses[status]
    ]
    if tally.standings or (tally.done and not tally.statuses.total()):  # A race, or calls that give no verdict.
        parts = []
    if tally.cost:
        parts.append(dollars(tally.cost))
    if tally.wanted:
        parts.insert(0, f"{tally.total:,} generated, {tally.answered:,} answered, {tally.done:,} scored")
    elif not (tally.wait or tally.standings) and (left := _seconds_left(tally, elapsed)) is not None:
        parts.append(f"{_duration(left)} left")
        saving = left * tally.waiting_share * (1 - 1 / max(1, min(FIRST_WINDOW, tally.size - tally.done)))
        if tally.waiting_share > 0.7 and saving > 1:
            parts.append(f'concurrency="auto" would save about {_duration(saving)}')
    if tally.wait:
        parts.append(f"waiting {_duration(max(tally.wait.seconds, 1))}: {tally.wait.cause}")
    return " · ".join(parts)


def _seconds_left(tally: Tally, elapsed: float) -> float | None:
    """A reused output takes no call, so it counts only where all of them are, as in a rescore."""
    done, total = tally.done, tally.total
    if tally.reused < total:
        done, total = done - tally.reused_done, total - tally.reused
    return elapsed / done * (total - done) if done else None


def bar_html(name: str, tally: Tally, elapsed: float) -> str:
    """For suggestions it has three segments: generation, outputs and scores."""
    size = max(tally.size, 1)
    stages = {"generation": tally.total, "outputs": tally.answered} if tally.wanted else {}
    fills = {stage: [(done, "var(--jp-ui-font-color2,#777)")] for stage, done in stages.items()}
    fills["scores"] = [(tally.statuses[status], colour) for status, colour in COLOURS.items()]
    segments = "".join(
        f'<div title="{stage}" style="display:flex;flex:1;background:var(--jp-layout-color2,#eee)">'
        + "".join(f'<div style="width:{done / size:.2%};background:{colour}"></div>' for done, colour in parts)
        + "</div>"
        for stage, parts in fills.items()
    )
    most = "at most " if tally.standings else ""
    text = " · ".join(filter(None, [f"{name}: {tally.done:,} of {most}{size:,}", caption(tally, elapsed)]))
    return (
        f'<div role="progressbar" aria-label="{escape(name)}" aria-valuenow="{tally.done}" aria-valuemax="{size}" '
        f'style="display:flex;gap:4px;height:8px;max-width:720px;margin:6px 0">{segments}</div>'
        + "".join(f'<div class="mathjax_ignore">{escape(line)}</div>' for line in (text, *tally.standings))
    )


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"


class _NotebookBar:
    def __init__(self, name: str) -> None:
        self._name = name
        self._handle: Any = None

    def show(self, tally: Tally, elapsed: float) -> None:
        from IPython.display import display

        content = {"text/html": bar_html(self._name, tally, elapsed), "text/plain": caption(tally, elapsed)}
        if self._handle is None:
            self._handle = display(content, raw=True, display_id=True)
        else:
            self._handle.update(content, raw=True)

    def close(self) -> None:
        if self._handle is not None:
            self._handle.update({"text/html": "", "text/plain": ""}, raw=True)


class _TerminalBar:
    def __init__(self, name: str) -> None:
        self._name = name
        self._bar: Any = None

    def show(self, tally: Tally, elapsed: float) -> None:
        from tqdm import tqdm

        if self._bar is None:
            layout = "{desc} |{bar:20}| {n}/{total}{postfix}"
            self._bar = tqdm(desc=self._name, total=tally.total, bar_format=layout, leave=False, disable=None)
        self._bar.n, self._bar.total = tally.done, tally.size
        self._bar.set_postfix_str(" · ".join(filter(None, [caption(tally, elapsed), *tally.standings])))

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
