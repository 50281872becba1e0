"""The cases of one folder, kept in step with the disk.

The state is a checkpoint plus the journal entries after it. A change is one appended entry. `flush` rewrites
cases.parquet, cases.jsonl and last the checkpoint, so a crash at any point leaves the same state. A cases.jsonl
that differs from what the checkpoint saw was changed from outside, and is merged in field by field.
"""

import atexit
import concurrent.futures.thread  # noqa: F401  The flush at exit needs it, and by then it refuses to be imported.
import sys
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from hashlib import sha1
from pathlib import Path
from typing import NamedTuple
from weakref import WeakMethod, WeakValueDictionary

import msgspec

from workbench.cases import columns
from workbench.cases.schema import Case
from workbench.cases.selection import HoldOut
from workbench.cases.values import encode
from workbench.errors import WorkbenchError
from workbench.store import disk, records
from workbench.store.folder import Folder
from workbench.store.records import Records
from workbench.store.versions import Snapshot
from workbench.wording import tell


class Change(NamedTuple):
    before: Case | None
    after: Case


Plan = Callable[[Records], Iterable[Case]]


class CaseStore:
    _latest: Snapshot | None
    _held: HoldOut | None
    _jsonl_stamp: disk.Stamp

    def __init__(self, path: Path) -> None:
        self.folder = Folder(path)
        self.origin: CaseStore | None = None
        """The set that this one is a scratch copy of."""
        self._listeners: list[WeakMethod[Callable[[], None]]] = []
        self._load()

    def current(self) -> Records:
        """Every record by id, retired ones too. Hold `folder.threads` while iterating."""
        with self.folder.threads:
            if self._stamps() != self._synced:
                try:
                    with self.folder.locked():
                        self._sync()
                except disk.CannotWrite:
                    self._sync(save=False)
            return self._records

    def snapshot(self) -> Snapshot:
        with self.folder.threads:
            self.current()
            return self._snapshot()

    def hold_out(self) -> HoldOut:
        """Retired cases stay held out. A scratch copy also hides what its original holds out."""
        with self.folder.threads:
            current = self.current()
            if self._held is None:
                self._held = HoldOut(frozenset(id for id, record in current.items() if "split" in record))
            held = self._held
        return HoldOut(held.ids | self.origin.hold_out().ids) if self.origin else held

    def shown(self) -> list[Case]:
        """The active cases that may be seen."""
        return self.hold_out().shown(self.snapshot().cases)

    def change(self, why: str, plan: Plan, forget: Container[str] = ()) -> list[Change]:
        """Store the records that `plan` makes from the current ones, all or none.

        Those of them whose ids are in `forget` leave no record behind, as if they had never been added.
        """
        with self.folder.threads:
            if not self.folder.local.exists() and next(iter(plan(self.current())), None) is None:
                return []
            with self.folder.locked():
                self._sync()
                if changes := self.planned(plan):
                    self.folder.upgrade()
                    self._freeze_before(len(changes))
                    put = [after for _, after in changes if after["id"] not in forget]
                    self._commit(why, put, [after["id"] for _, after in changes if after["id"] in forget])
                    _flush_soon(self)
                return changes

    def planned(self, plan: Plan) -> list[Change]:
        """What `change` would do now."""
        with self.folder.threads:
            current = self.current()
            return [
                Change(before, after) for after in plan(current) if (before := current.get(after["id"])) is not after
            ]

    def flush(self) -> None:
        """Bring cases.parquet and cases.jsonl up to date, and tell the open tables."""
        with self.folder.threads:
            self.current()
            if self._behind():
                with self.folder.locked():
                    self._jsonl_stamp = None  # Read it again: a quick edit of the same size can leave the stamp alone.
                    self._sync()
                    self._write(jsonl=True)
            _unflushed.discard(self)
        self._listeners = [listener for listener in self._listeners if listener() is not None]
        for listener in self._listeners:
            if notify := listener():
                notify()

    def listen(self, method: Callable[[], None]) -> None:
        self._listeners.append(WeakMethod(method))

    def _snapshot(self) -> Snapshot:
        if self._latest is None:
            self._latest = Snapshot([record for record in self._records.values() if "retired" not in record])
        return self._latest

    def _freeze_before(self, changes: int) -> None:
        # A frozen copy for each small batch would make a loop of them quadratic. The journal can restore those.
        if changes > 1 and changes * 10 >= len(self._records) > 0:
            self._snapshot().freeze(self.folder)

    def _stamps(self) -> tuple[disk.Stamp, ...]:
        return disk.stamp(self.folder.checkpoint), disk.stamp(self.folder.journal), disk.stamp(self.folder.cases_jsonl)

    def _behind(self) -> bool:
        files = (self.folder.cases_parquet, self.folder.cases_jsonl)
        return self._end != self._written or (self._end > 0 and not all(file.exists() for file in files))

    def _load(self) -> None:
        """Start again from the checkpoint. Without a usable one, the journal and cases.jsonl hold everything."""
        self._base: Records = {}
        self._written, self._jsonl_digest = 0, ""
        self._checkpoint_stamp = disk.stamp(self.folder.checkpoint)
        with suppress(FileNotFoundError, msgspec.DecodeError, ValueError):
            head, *saved = msgspec.json.Decoder().decode_lines(self.folder.checkpoint.read_bytes())
            if head["journal"] <= self.folder.journal.stat().st_size:
                self._base = {record["id"]: record for record in saved}
                self._written, self._jsonl_digest = head["journal"], head["jsonl"]
        self._records, self._end = dict(self._base), self._written
        self._latest = self._held = None
        self._jsonl_stamp = None
        self._synced: tuple[disk.Stamp, ...] = (None, None, None)
        self._journal_file: int | None = None

    def _sync(self, save: bool = True) -> None:
        checkpoint, journal, jsonl = self._stamps()
        size, file = (journal[0], journal[-1]) if journal else (0, None)
        journal_replaced = size < self._end or self._journal_file not in (None, file)
        if checkpoint != self._checkpoint_stamp or journal_replaced:
            self._load()
        self._journal_file = file
        if size > self._end:
            for entry, end in disk.read_journal(self.folder.journal, self._end):
                self._apply(entry["put"], entry.get("drop", ()))
                self._end = end
        if jsonl is not None and jsonl != self._jsonl_stamp:
            self.folder.settings()  # A pull may have brought a newer format.
            data = self.folder.cases_jsonl.read_bytes()
            if (digest := sha1(data).hexdigest()) != self._jsonl_digest:
                self._take_in(records.from_lines(data, self.folder.cases_jsonl, self._base), digest, save)
            self._jsonl_stamp = jsonl
        self._synced = (self._checkpoint_stamp, disk.stamp(self.folder.journal), self._jsonl_stamp)
        if not save:
            self._checkpoint_stamp = ()  # What is in memory was not journalled, so the next sync starts afresh.

    def _take_in(self, theirs: Records, digest: str, save: bool) -> None:
        unwritten = self._end != self._written
        merged = {id: _merge(self._base.get(id), self._records.get(id), record) for id, record in theirs.items()}
        merged |= {id: ours for id, ours in self._records.items() if id not in theirs and ours != self._base.get(id)}
        put = [record for id, record in merged.items() if encode(record) != encode(self._records.get(id))]
        drop = [id for id in self._records if id not in merged]
        if save and (put or drop):
            self._freeze_before(len(put) + len(drop))
            self._commit("cases.jsonl", put, drop)
        self._records, self._latest, self._held = merged, None, None
        if save:
            self._jsonl_digest = digest
            # Their file stays as they left it unless we have something to add, so a pull leaves git clean.
            self._write(jsonl=unwritten)

    def _commit(self, why: str, put: list[Case], drop: list[str] | None = None) -> None:
        entry = {"at": disk.now(), "why": why, "put": put} | ({"drop": drop} if drop else {})
        self._end = disk.append(self.folder.journal, encode(entry), self._end)
        self._apply(put, drop or ())
        self._synced = (self._checkpoint_stamp, disk.stamp(self.folder.journal), self._jsonl_stamp)

    def _apply(self, put: list[Case], drop: Iterable[str]) -> None:
        self._records.update((record["id"], record) for record in put)
        for id in drop:
            self._records.pop(id, None)
        self._latest = None
        if self._held and any(("split" in record) != self._held.hides(record["id"]) for record in put):
            self._held = None

    def _write(self, jsonl: bool) -> None:
        lines = records.to_lines(self._records.values())
        disk.write_parquet(self.folder.cases_parquet, self._snapshot().table, {})
        if jsonl:
            disk.replace(self.folder.cases_jsonl, lines)
            self._jsonl_digest, self._jsonl_stamp = sha1(lines).hexdigest(), disk.stamp(self.folder.cases_jsonl)
        disk.make_durable(self.folder.journal)
        disk.replace(self.folder.checkpoint, encode({"journal": self._end, "jsonl": self._jsonl_digest}), b"\n", lines)
        self._base, self._written = dict(self._records), self._end
        self._checkpoint_stamp = disk.stamp(self.folder.checkpoint)
        self._synced = (self._checkpoint_stamp, disk.stamp(self.folder.journal), self._jsonl_stamp)


def _merge(base: Case | None, ours: Case | None, theirs: Case) -> Case:
    if ours is None or ours is base:
        return theirs
    base = base or {}
    changed = {name: theirs.get(name) for name in base.keys() | theirs.keys() if theirs.get(name) != base.get(name)}
    return records.ordered(ours | changed)


_stores: WeakValueDictionary[Path, CaseStore] = WeakValueDictionary()
_unflushed: set[CaseStore] = set()


def open_store(path: Path) -> CaseStore:
    """The one store of this folder in this process, so that every table on it sees every change."""
    path = path.expanduser().resolve()
    store = _stores.get(path) or _stores.setdefault(path, CaseStore(path))
    folder = store.folder
    folder.settings()
    if folder.cases_parquet.exists() and not store.current() and not folder.journal.exists():
        disk.read_info(folder.cases_parquet)
        rescued = columns.to_rows(disk.read_parquet(folder.cases_parquet))
        store.change("cases.parquet", lambda _: rescued)
    with suppress(disk.CannotWrite):
        store.flush()
    return store


def _flush_soon(store: CaseStore) -> None:
    _unflushed.add(store)
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is not None and flush_all not in shell.events.callbacks["post_run_cell"]:
        shell.events.register("pre_run_cell", flush_all)
        shell.events.register("post_run_cell", flush_all)


@atexit.register
def flush_all(*_: object) -> None:
    for store in list(_unflushed):
        try:
            store.flush()
        except WorkbenchError as error:
            _unflushed.discard(store)
            tell(f"Your changes are in the set's journal, but its files are not up to date. {error}")
