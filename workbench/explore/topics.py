"""The topic tree, which is the cases' category paths and any topics that are still empty."""

from collections.abc import Iterator
from typing import Literal

from workbench.cases.schema import Case, clean_value, is_under
from workbench.errors import WorkbenchError, nearest
from workbench.store import edits
from workbench.store.case_store import CaseStore
from workbench.wording import count, quote


def lineage(path: str | None) -> list[str]:
    """A topic and all above it, from the top."""
    parts = path.split("/") if path else []
    return ["/".join(parts[: depth + 1]) for depth in range(len(parts))]


def as_topic(typed: object) -> str:
    if not isinstance(typed, str) or not (path := clean_value("category", typed)):
        raise WorkbenchError(f"{quote(typed)} is not a topic. Use a path such as 'Claims/Denials'.")
    return str(path)


class Topics:
    """Every topic's path, each followed by those under it. To move one case, edit its `category`.

    >>> tickets.topics.add("billing/refunds")
    >>> tickets.topics.move("returns", "billing/refunds")
    """

    def __init__(self, store: CaseStore) -> None:
        self._store = store

    def __iter__(self) -> Iterator[str]:
        used = {case.get("category") for case in self._store.snapshot().cases}
        paths = {topic for path in used.union(self._declared()) for topic in lineage(path)}
        return iter(sorted(paths, key=lambda path: [(part.casefold(), part) for part in path.split("/")]))

    def __repr__(self) -> str:
        lines = ["  " * path.count("/") + path.rpartition("/")[2] for path in self]
        return "\n".join(lines) or "No topics yet. Give a case a category, or use .add(path)."

    def add(self, topic: str) -> None:
        with self._store.folder.locked():
            self._declare([*self._declared(), as_topic(topic)])

    def move(self, topic: str, to: str) -> None:
        """Rename a topic, or put it elsewhere, with all that is under it. If `to` exists, the two are merged."""
        old, new = self._existing(topic), as_topic(to)
        if new != old and is_under(new, old):
            raise WorkbenchError(f"{old!r} cannot go inside itself. Add {new!r} and move cases there instead.")

        def moved(path: str) -> str:
            return new + path.removeprefix(old) if is_under(path, old) else path

        with self._store.folder.locked():
            self._refile({case["id"]: moved(case["category"]) for case in self._cases(old)})
            self._declare([moved(path) for path in self._declared()])

    def delete(self, topic: str, *, cases: Literal["keep", "retire"] | None = None) -> None:
        """Remove a topic and those under it. If it has cases, say whether to "keep" them in its parent or "retire"."""
        path = self._existing(topic)
        parent = path.rpartition("/")[0] or None
        with self._store.folder.locked():
            ids = [case["id"] for case in self._cases(path)]
            if ids and cases not in ("keep", "retire"):
                raise WorkbenchError(
                    f"{path!r} has {count(len(ids), 'case')}. Pass cases='keep' to move them up, or cases='retire'."
                )
            if cases == "retire":
                edits.retire(self._store, ids)
            else:
                self._refile(dict.fromkeys(ids, parent))
            self._declare([other for other in self._declared() if not is_under(other, path)] + lineage(parent)[-1:])

    def _existing(self, typed: str) -> str:
        if (path := as_topic(typed)) not in (known := list(self)):
            raise WorkbenchError(f"There is no topic {path!r}. {nearest(path, known)}")
        return path

    def _cases(self, topic: str) -> list[Case]:
        return [case for case in self._store.snapshot().cases if is_under(case.get("category"), topic)]

    def _refile(self, paths: dict[str, str | None]) -> None:
        current = self._store.current()
        changes = {id: {"category": path, "reviewed": current[id].get("reviewed")} for id, path in paths.items()}
        edits.edit(self._store, changes, why="topics")

    def _declared(self) -> list[str]:
        return [as_topic(path) for path in self._store.folder.settings().get("topics", ())]

    def _declare(self, paths: list[str]) -> None:
        if set(paths) != set(self._declared()):
            self._store.folder.update_settings(topics=sorted(set(paths)))
