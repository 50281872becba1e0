"""A set's cases edited as the text of cells. Nothing here needs a browser."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any
from uuid import uuid4

from workbench.cases.cells import from_typed, to_typed
from workbench.cases.schema import FIELDS, Case, derive_id
from workbench.errors import WorkbenchError
from workbench.formats.table import row_number
from workbench.store import attachments, edits, records
from workbench.store.case_store import CaseStore, Change
from workbench.store.undo import Step, UndoStack
from workbench.widgets.grid import CELL_LENGTH
from workbench.wording import clip, count, quote

_MEANT_AS_JSON = re.compile(r"""\s*\[?\s*\{\s*["']""")
Cells = Mapping[str, str]


def new_key() -> str:
    """The key of a row that is not a case yet. It starts with a space, as no id does, and stays that row's key."""
    return f" {uuid4().hex}"


def cleaned(rows: Sequence[Cells]) -> list[Case]:
    cases = []
    for number, cells in enumerate(rows, 1):
        try:
            cases.append({name: from_typed(name, text) for name, text in cells.items()})
            if isinstance(answer := cases[-1].get("expected"), str) and _MEANT_AS_JSON.match(answer):
                raise WorkbenchError(
                    f'expected: {quote(answer)} is not valid JSON. Write it as {{"name": "value"}}, with double quotes.'
                )
        except WorkbenchError as error:
            raise WorkbenchError(f"Nothing was changed. Row {number}, {error}") if len(rows) > 1 else error from None
    return cases


class Sheet:
    def __init__(self, store: CaseStore, steps: UndoStack | None = None) -> None:
        self._store, self.steps = store, steps or UndoStack()
        self._ids: dict[str, str] = {}
        self._keys: dict[str, str] = {}
        self._own: dict[str, Case] = {}
        self.defaults: Case = {}
        """Values that a new row starts with."""

    def id_of(self, key: str) -> str | None:
        return self._ids.get(key) if key.startswith(" ") else key

    def key_of(self, id: str) -> str:
        return self._keys.get(id, id)

    def write(
        self,
        rows: Sequence[tuple[str, Cells]],
        seen: Mapping[str, Cells],
        reinstate: bool = False,
        amends: bool = False,
    ) -> list[Change]:
        """All or nothing. `seen` is what the user was looking at: a value that has changed since is not replaced."""
        changes: dict[str, Case] = {}
        new: dict[str, Case] = {}
        with self._store.folder.threads:
            current = self._store.current()
            for (key, _), typed in zip(rows, cleaned([cells for _, cells in rows]), strict=True):
                fields = attachments.attached(self._store.folder, typed)
                if (id := self.id_of(key)) is None or (id != key and id not in current):  # Its addition was undone.
                    new[key] = fields
                else:
                    changes[id] = fields
            added = self._new_cases(new)
            back = [id for id in changes if reinstate and "retired" in current.get(id, ())]
            returning = [current[id] | changes.pop(id) for id in back]
            guard = partial(self._guard, amends, {self.id_of(key): cells for key, cells in seen.items()})
            if lost := [id for id in changes if id not in current]:
                raise WorkbenchError(f"Case {lost[0]} is no longer in the set. Copy your text to a new row to keep it.")
            done = edits.edit(self._store, changes, [*returning, *added.values()], "table", guard)
            for key, case in added.items():
                self._ids[key], self._keys[case["id"]] = case["id"], key
        return self.did("the addition of" if added and not changes else "a change to", done)

    def add(self, cases: Sequence[Case]) -> list[Change]:
        if taken := [case["id"] for case in cases if case.get("id") in self._store.current()]:
            raise WorkbenchError(
                f"Nothing was added: the set has a case with the id {taken[0]!r}. To update cases, upload them as a "
                "file. To add copies, leave out the id column."
            )
        cases = attachments.all_attached(self._store.folder, cases, row_number)
        added = self._new_cases({str(at): case for at, case in enumerate(cases)})
        return self.did("the addition of", edits.edit(self._store, {}, added.values(), "table"))

    def drop(self, key: str | None, files: Sequence[tuple[str, bytes]]) -> list[Change]:
        """Files by name and content go to the case of this row. Without one, each becomes a case unless it is one."""
        names = list(dict.fromkeys(attachments.attach(self._store.folder, *file) for file in files))
        with self._store.folder.threads:
            if key is not None and (id := self.id_of(key)) is not None:
                had = self._store.current().get(id, {}).get("files", ())
                return self.write([(key, {"files": "\n".join(dict.fromkeys([*had, *names]))})], {})
            alone = {case["files"][0] for case in self._store.snapshot().cases if len(case.get("files", ())) == 1}
            return self.write([(new_key(), {"files": name}) for name in names if name not in alone], {})

    def duplicate(self, ids: Sequence[str], first_key: str) -> list[Change]:
        originals = [edits.find(self._store.current(), id) for id in ids]
        copies = [{n: case.get(n) for n in FIELDS} | {"id": edits.fresh_id(), "reviewed": None} for case in originals]
        for id in [str(copy["id"]) for copy in copies[:1]]:
            self._ids[first_key], self._keys[id] = id, first_key
        return self.did("the duplication of", edits.edit(self._store, {}, copies, "table"))

    def retire(self, ids: Sequence[str]) -> list[Change]:
        return self.did("the retirement of", edits.retire(self._store, ids))

    def did(self, what: str, changes: list[Change]) -> list[Change]:
        if changes:
            self.steps.push(Step(f"{what} {count(len(changes), 'case')}", self._store, changes))
            self.note_as_own(changes)
        return changes

    def note_as_own(self, changes: Sequence[Change]) -> None:
        """A person may write over their own change before the kernel has shown it to them."""
        for before, after in changes:
            if before is None:
                self._own[after["id"]] = after
            else:
                changed = {name: after.get(name) for name in records.differences(before, after)}
                self._own[after["id"]] = self._own.get(after["id"], {}) | changed

    def _new_cases(self, rows: Mapping[str, Case]) -> dict[str, Case]:
        """An empty row adds nothing. A row gets the id that `add` would give it, unless that is taken."""
        current, ids, cases = self._store.current(), set(), {}
        for key, fields in rows.items():
            if given := {name: value for name, value in fields.items() if value not in (None, "")}:
                id = given.get("id") or derive_id(given)
                if id in ids or id in current or given.keys().isdisjoint(("input", "files")):
                    id = edits.fresh_id()
                ids.add(id)
                cases[key] = self.defaults | given | {"id": id}
        return cases

    def _guard(self, amends: bool, seen: Mapping[str | None, Cells], case: Case, fields: Mapping[str, Any]) -> None:
        if "retired" in case:
            raise WorkbenchError(
                f"The case {quote(case['input'], 40)} was retired elsewhere. Save your text again to bring it back."
            )
        own = self._own.get(case["id"], {})
        for name, shown in seen.get(case["id"], {}).items():
            value, now = case.get(name), to_typed(name, case.get(name))
            if name not in fields or fields[name] == value or shown in (now, clip(now, CELL_LENGTH)):
                continue
            if name not in own or own[name] != value:
                raise WorkbenchError(f"{name} was changed elsewhere to {quote(now)}. Save yours again to replace it.")
            if amends and not _means(name, shown, value):
                raise WorkbenchError(f"{name} had become {quote(now)} by then. Save yours again to replace it.")


def _means(name: str, typed: str, value: Any) -> bool:
    try:
        return bool(from_typed(name, typed) == value)
    except WorkbenchError:
        return True  # It was refused, so the cell is as it was before that.
