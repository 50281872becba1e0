"""What a person has done in one panel, so that it can be undone and redone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import RLock

from workbench.errors import WorkbenchError
from workbench.store import edits
from workbench.store.case_store import CaseStore, Change


@dataclass(eq=False)
class Step:
    title: str
    """Completes "Undid …"."""
    store: CaseStore
    changes: Sequence[Change] = ()
    undo: Callable[[], None] = lambda: None
    """With `redo`, for whatever the step did besides changing cases."""
    redo: Callable[[], None] = lambda: None
    id: str | None = None
    refused: bool = False


class UndoStack:
    def __init__(self) -> None:
        self.done: list[Step] = []
        self.undone: list[Step] = []
        self._lock = RLock()

    def push(self, step: Step) -> None:
        with self._lock:
            self.done.append(step)
            self.undone.clear()

    def undo(self, id: str | None = None) -> Step | None:
        """The latest step, or the one with that id. Returns what was changed in undoing it."""
        return self._reverse(self.done, self.undone, "undo", id)

    def redo(self) -> Step | None:
        return self._reverse(self.undone, self.done, "redo", None)

    def _reverse(self, source: list[Step], sink: list[Step], verb: str, id: str | None) -> Step | None:
        """A step that is refused stays. Asked for again, it gives way, or it would block all the steps before it."""
        step = next((step for step in reversed(source) if id in (None, step.id)), None)
        if step is None:
            return None
        try:
            changes = edits.revert(step.store, step.changes, verb, partly=step.refused)
        except edits.ChangedSince as error:
            step.refused = True
            raise WorkbenchError(
                f"{error} Nothing was changed. {verb.capitalize()} again to leave that case as it is, and go on."
            ) from None
        step.undo()
        reverse = Step(step.title, step.store, changes, undo=step.redo, redo=step.undo)
        with self._lock:
            source.remove(step)
            sink.append(reverse)
        return reverse
