"""The editable table of a set's cases."""

from base64 import b64decode
from collections.abc import Callable, Mapping, Sequence
from threading import Timer

from ipywidgets import VBox

from workbench.cases.schema import FIELDS, Case, has_criteria
from workbench.cases.selection import HoldOut
from workbench.formats import pasted
from workbench.store.case_store import CaseStore, Change
from workbench.store.flushing import flush_aside
from workbench.store.undo import Step, UndoStack
from workbench.store.versions import Snapshot
from workbench.views import cases as views
from workbench.views.cases import columns_text
from workbench.widgets import display
from workbench.widgets.editable import EditableGrid, case_column
from workbench.widgets.grid import Action, Button, Column, Payload
from workbench.widgets.listing import Row, Test
from workbench.widgets.sheet import Cells, Sheet
from workbench.widgets.upload import Upload
from workbench.wording import count, quote

FLUSH_SECONDS = 0.4
"""The set's files are rewritten after a pause of this length, so that a run of edits does not wait for them."""


def show(store: CaseStore, text: str) -> None:
    table = CaseTable(store)
    update = display.show(VBox([table.upload, table]), views.static_html(store), text)
    table.saved = lambda: update(views.static_html(store))


class CaseTable(EditableGrid):
    """Every change goes through a Sheet, and is in the journal before it is confirmed."""

    def __init__(
        self,
        store: CaseStore,
        extra: Sequence[Column] = (),
        presets: Mapping[str, Test] = {},
        steps: UndoStack | None = None,
    ) -> None:
        self.store, self.sheet = store, Sheet(store, steps)
        names = (*list(FIELDS)[1:], "id")
        own = [case_column(name, shown=name in ("input", "label", "category", "kind")) for name in names]
        super().__init__(
            self.sheet.steps,
            [own[0], *extra, *own[1:]],
            detail=self.detail,
            presets={**presets, "No criteria": self.lacks_criteria},
            empty="Type in the blank row to add a case, paste rows from a spreadsheet, or upload a file.",
            home=str(store.folder.path),
            folder=store.folder,
        )
        self.saved: Callable[[], None] = lambda: None
        self._snapshot: Snapshot | None = None
        self._held = HoldOut()
        self._flush = Timer(FLUSH_SECONDS, flush_aside)
        self.upload = Upload(store, self._imported)
        self.catch_up()
        for watched in filter(None, (store, store.origin)):
            watched.listen(self._flushed)

    def rows_for(self, cases: list[Case]) -> Sequence[Row]:
        return cases

    def detail(self, row: Row) -> str:
        return views.detail_html(row, self.store.folder)

    def lacks_criteria(self, row: Row) -> bool:
        return not has_criteria(row)

    def flag(self, row: Row) -> str:
        return "no criteria" if self.lacks_criteria(row) else ""

    def extras(self) -> Payload:
        return {
            "blank": True,
            "drops": True,
            "note": f"{count(self._held_out, 'hold-out case')} not shown" if self._held_out else "",
        }

    def buttons(self) -> list[Button]:
        return [
            Button("add", "+ Add", "Add a case"),
            Button("duplicate", "Duplicate", "Copy the selected cases", "selected"),
            Button("retire", "Retire", "Take the selected cases out of the set. They stay on file", "selected"),
            Button("field", "Set field", "Give all selected cases one value", "selected"),
            Button("upload", "Upload", "Bring in a file of cases, after a preview"),
            *super().buttons(),
        ]

    def catch_up(self) -> None:
        with self.store.folder.threads, self._lock:
            snapshot, held = self.store.snapshot(), self.store.hold_out()
            if snapshot is self._snapshot and held == self._held:
                return
            self._snapshot, self._held, cases = snapshot, held, held.shown(snapshot.cases)
            self._held_out = len(snapshot.cases) - len(cases)
            self.show_used(self.set_rows({self.sheet.key_of(row["id"]): row for row in self.rows_for(cases)}))

    def write(self, rows: Sequence[tuple[str, Cells]], action: Action) -> str:
        return self._changed("Saved", self.sheet.write(rows, action.seen, action.reinstate, action.amends))

    def add_headed(self, block: pasted.Block) -> str:
        found = pasted.read_block(block)
        said = self._changed("Added", self.sheet.add(found.cases)) or "Added no cases"
        return " ".join([f"{said}.", columns_text(found.columns, found.tool), *found.notices]).strip()

    def do_duplicate(self, action: Action) -> str:
        return self._changed("Duplicated", self.sheet.duplicate(self.ids(action), action.copy))

    def do_retire(self, action: Action) -> str:
        said = self._changed("Retired", changes := self.sheet.retire(self.ids(action)))
        return f"{said}: {quote(changes[0].after['input'], 40)}" if len(changes) == 1 else said

    def do_drop(self, action: Action) -> str:
        changes = self.sheet.drop(next(iter(action.keys), None), [(file.name, file.data) for file in action.files])
        is_new = bool(changes) and changes[0].before is None
        said = self._changed("Added" if is_new else "Saved", changes, reveal=is_new)
        if not changes or (is_new and len(changes) < len(action.files)):
            return f"{said + '. ' if said else ''}{count(len(action.files) - len(changes), 'file')} already there"
        return said

    def reversed(self, step: Step) -> None:
        self.sheet.note_as_own(step.changes)
        self._changed("", step.changes, reveal=True)

    def on_upload(self, payload: Payload) -> Payload:
        self.upload.receive(payload["name"], b64decode(payload["data"]))
        return {}

    def _imported(self, changes: list[Change], said: str) -> None:
        self.sheet.did("the import of", changes)
        self.store.flush()
        self.reveal(self.sheet.key_of(changes[0].after["id"]) if changes else "", said)

    def ids(self, action: Action) -> list[str]:
        current = self.store.current()
        return [id for key in action.keys if (id := self.sheet.id_of(key)) is not None and id in current]

    def _changed(self, verb: str, changes: Sequence[Change], reveal: bool = False) -> str:
        self._flush.cancel()
        self._flush = Timer(FLUSH_SECONDS, flush_aside)
        self._flush.daemon = True
        self._flush.start()
        self.catch_up()
        keys = [self.sheet.key_of(after["id"]) for _, after in changes]
        with self._lock:
            self._listing.include(keys)
        if reveal and (shown := next((key for key in keys if key in self._listing.rows), None)):
            self.reveal(shown)
        return f"{verb} {count(len(changes), 'case')}" if changes else ""

    def _flushed(self) -> None:
        self.catch_up()
        self.saved()
