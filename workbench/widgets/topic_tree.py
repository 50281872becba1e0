"""The topic tree, with a chip for each topic."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from traitlets import Dict, List, Unicode

from workbench.errors import WorkbenchError
from workbench.explore.session import Session
from workbench.explore.topics import as_topic, lineage
from workbench.views.html import COLOURS
from workbench.widgets.bundled import Bundled
from workbench.widgets.worker import Worker
from workbench.wording import count, percent


class TopicTree(Bundled):
    """`selected` is a topic's path, or empty for the whole set."""

    drawn_by = "tree"
    topics: List[dict[str, Any]] = List().tag(sync=True)
    selected = Unicode().tag(sync=True)
    colours = Dict(COLOURS).tag(sync=True)

    def __init__(self, session: Session, worker: Worker, changed: Callable[[], None]) -> None:
        super().__init__()
        self._session, self._worker, self._changed = session, worker, changed

    def refresh(self) -> None:
        sizes = self._sizes()
        self.topics = [_topic(path, statuses, sizes[path]) for path, statuses in self._session.chips().items()]
        if self.selected not in (topic["path"] for topic in self.topics):
            self.selected = ""

    def on_select(self, payload: dict[str, Any]) -> dict[str, Any]:
        return self._done(payload["path"])

    def on_add(self, payload: dict[str, Any]) -> dict[str, Any]:
        self._session.topics.add(payload["to"])
        return self._done(as_topic(payload["to"]))

    def on_move(self, payload: dict[str, Any]) -> dict[str, Any]:
        self._session.topics.move(payload["path"], payload["to"])
        return self._done(as_topic(payload["to"]))

    def on_delete(self, payload: dict[str, Any]) -> dict[str, Any]:
        """`size` is the number of cases that the person was asked about."""
        path = payload["path"]
        if (size := self._sizes()[path]) != payload["size"]:
            self._changed()
            raise WorkbenchError(f"It has {count(size, 'case')} now, so nothing was deleted. Press Delete again.")
        self._session.topics.delete(path, cases=payload["cases"])
        self._worker.say(f"Deleted {path}. Undo, in the Cases tab, brings it back.")
        return self._done(path.rpartition("/")[0])

    def on_close(self, _: object) -> None:
        """The explorer's cell was run again or cleared, so nobody could see its calls or stop them."""
        self._worker.stop()

    def _done(self, selected: str) -> dict[str, Any]:
        self.selected = selected
        self._changed()
        return {}

    def _sizes(self) -> Counter[str]:
        """Hold-out cases count here, since deleting their topic moves or retires them too."""
        sizes: Counter[str] = Counter()
        for category, size in Counter(case.get("category") for case in self._session.store.snapshot().cases).items():
            sizes.update(dict.fromkeys(("", *lineage(category)), size))
        return sizes


def _topic(path: str, statuses: Counter[str | None], size: int) -> dict[str, Any]:
    shown, scored = statuses.total(), sum(statuses[status] for status in ("pass", "fail", "error"))
    tip = count(shown, "case")
    if shown:
        tip += ": " + ", ".join(f"{n:,} {status or 'not run'}" for status, n in statuses.items())
    if scored:
        tip += f". {percent(statuses['pass'] / scored)} of those scored pass"
    return {
        "path": path,
        "size": size,
        "held": size - shown,
        "shares": {status: statuses[status] / max(shown, 1) for status in COLOURS},
        "chip": f"{statuses['pass']:,}/{scored:,}" if scored else f"{shown:,}",
        "tip": tip,
    }
