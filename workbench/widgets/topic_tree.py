"""The topic tree, with a chip for each topic."""

from collections.abc import Callable
from typing import Any

from traitlets import Dict, List, Unicode

from workbench.explore.session import Session
from workbench.explore.topics import as_topic
from workbench.views.html import COLOURS
from workbench.widgets.bundled import Bundled
from workbench.wording import count, percent


class TopicTree(Bundled):
    """`selected` is a topic's path, or empty for the whole set."""

    bundle = "tree"
    topics: List[dict[str, Any]] = List().tag(sync=True)
    selected = Unicode().tag(sync=True)
    colours = Dict(COLOURS).tag(sync=True)

    def __init__(self, session: Session, changed: Callable[[], None]) -> None:
        super().__init__()
        self._session, self._changed = session, changed

    def refresh(self) -> None:
        topics: list[dict[str, Any]] = []
        for path, statuses in self._session.chips().items():
            size, scored = statuses.total(), sum(statuses[status] for status in ("pass", "fail", "error"))
            tip = ", ".join(f"{n:,} {status or 'not run'}" for status, n in statuses.items())
            topics.append(
                {"path": path, "size": size, "shares": {status: statuses[status] / max(size, 1) for status in COLOURS}}
                | {"chip": f"{statuses['pass']:,}/{scored:,}" if scored else f"{size:,}"}
                | {"tip": f"{count(size, 'case')}{': ' * bool(tip)}{tip}"}
            )
            if scored:
                topics[-1]["tip"] += f". {percent(statuses['pass'] / scored)} of those scored pass"
        self.topics = topics
        if self.selected not in (topic["path"] for topic in topics):
            self.selected = ""

    def on_select(self, payload: dict[str, Any]) -> dict[str, Any]:
        self.selected = payload["path"]
        return {}

    def on_add(self, payload: dict[str, Any]) -> dict[str, Any]:
        self._session.topics.add(payload["to"])
        return self._done(as_topic(payload["to"]))

    def on_move(self, payload: dict[str, Any]) -> dict[str, Any]:
        self._session.topics.move(payload["path"], payload["to"])
        return self._done(as_topic(payload["to"]))

    def on_delete(self, payload: dict[str, Any]) -> dict[str, Any]:
        self._session.topics.delete(payload["path"], cases=payload.get("cases"))
        return self._done(payload["path"].rpartition("/")[0])

    def _done(self, selected: str) -> dict[str, Any]:
        self._session.store.flush()
        self._changed()
        self.selected = selected
        return {}
