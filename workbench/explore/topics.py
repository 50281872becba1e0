"""The topic tree, which is the cases' category paths and any topics that are still empty."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal
from weakref import WeakKeyDictionary

from workbench.cases.schema import Case, clean_value, is_under
from workbench.errors import WorkbenchError, nearest
from workbench.store import edits
from workbench.store.case_store import CaseStore, Change
from workbench.store.undo import Step, UndoStack
from workbench.wording import count, quote


@dataclass
class Move:
    """Where a topic went. A deleted one goes to its parent, and takes no subtopic along."""

    old: str
    new: str | None
    deleted: bool = False
    undone: bool = False

    def applied(self, path: str | None) -> str | None:
        if path is None or self.undone or not is_under(path, self.old):
            return path
        return self.new if self.deleted else f"{self.new}{path.removeprefix(self.old)}"


_moves: WeakKeyDictionary[CaseStore, list[Move]] = WeakKeyDictionary()


def moves(store: CaseStore) -> list[Move]:
    """Those made in this process, which suggestions that are not in the set yet have to follow."""
    return _moves.setdefault(store, [])


def followed(store: CaseStore, path: str | None, since: int) -> str | None:
    """Where a path is now, that was right after so many moves."""
    for move in moves(store)[since:]:
        path = move.applied(path)
    return path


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

    def __init__(self, store: CaseStore, steps: UndoStack | None = None) -> None:
        self._store, self._steps = store, steps or UndoStack()

    def __iter__(self) -> Iterator[str]:
        used = {case.get("category") for case in self._store.snapshot().cases}
        paths = {topic for path in used.union(self._declared()) for topic in lineage(path)}
        return iter(sorted(paths, key=lambda path: [(part.casefold(), part) for part in path.split("/")]))

    def __repr__(self) -> str:
        lines = ["  " * path.count("/") + path.rpartition("/")[2] for path in self]
        return "\n".join(lines) or "No topics yet. Give a case a category, or use .add(path)."

    def add(self, topic: str) -> None:
        path = as_topic(topic)
        with self._store.folder.locked():
            if path not in self._declared():
                self._finish(f"the new topic {path!r}", [], self._declared() | {path})
        self._store.flush()

    def move(self, topic: str, to: str) -> None:
        """Rename a topic, or put it elsewhere, with all that is under it. If `to` exists, the two are merged."""
        old, new = self._existing(topic), as_topic(to)
        if new == old:
            return
        if is_under(new, old):
            raise WorkbenchError(f"{old!r} cannot go inside itself. Add {new!r} and move cases there instead.")
        move = Move(old, new)
        with self._store.folder.locked():
            declared = {move.applied(path) or path for path in self._declared()}
            self._finish(f"the move of {old!r} to {new!r}", self._refile(move), declared, move)
        self._store.flush()

    def delete(self, topic: str, *, cases: Literal["keep", "retire"] | None = None) -> None:
        """Remove a topic and those under it. If it has cases, say whether to "keep" them in its parent or "retire"."""
        path = self._existing(topic)
        move = Move(path, path.rpartition("/")[0] or None, deleted=True)
        with self._store.folder.locked():
            ids = [case["id"] for case in self._cases(path)]
            if ids and cases not in ("keep", "retire"):
                raise WorkbenchError(
                    f"{path!r} has {count(len(ids), 'case')}. Pass cases='keep' to move them up, or cases='retire'."
                )
            changes = edits.retire(self._store, ids) if cases == "retire" else self._refile(move)
            declared = {other for other in self._declared() if not is_under(other, path)}
            self._finish(f"the deletion of {path!r}", changes, declared.union(lineage(move.new)[-1:]), move)
        self._store.flush()

    def _existing(self, typed: str) -> str:
        if (path := as_topic(typed)) not in (known := list(self)):
            raise WorkbenchError(f"There is no topic {path!r}. {nearest(path, known)}")
        return path

    def _cases(self, topic: str) -> list[Case]:
        return [case for case in self._store.snapshot().cases if is_under(case.get("category"), topic)]

    def _refile(self, move: Move) -> list[Change]:
        changes = {
            case["id"]: {"category": move.applied(case["category"]), "reviewed": case.get("reviewed")}
            for case in self._cases(move.old)
        }
        return edits.edit(self._store, changes, why="topics")

    def _finish(self, title: str, changes: list[Change], declared: set[str], move: Move | None = None) -> None:
        added, removed = declared - self._declared(), self._declared() - declared

        def declare(more: set[str], fewer: set[str], undone: bool) -> None:
            if move:
                move.undone = undone
            if more or fewer:
                with self._store.folder.locked():
                    self._store.folder.update_settings(topics=sorted(self._declared() - fewer | more))

        step = Step(
            title,
            self._store,
            changes,
            undo=lambda: declare(removed, added, undone=True),
            redo=lambda: declare(added, removed, undone=False),
        )
        step.redo()
        self._steps.push(step)
        if move:
            moves(self._store).append(move)

    def _declared(self) -> set[str]:
        return {as_topic(path) for path in self._store.folder.settings().get("topics", ())}
