"""The cases of one folder, kept in step with the disk.

The state is a checkpoint plus the journal entries after it. A change is one appended entry. `flush` rewrites
cases.parquet, cases.jsonl and last the checkpoint, so a crash at any point leaves the same state. A cases.jsonl
that differs from what the checkpoint saw was changed from outside, and is merged in field by field.
If git has checked out another branch meanwhile, changes that were not yet written wait until theirs comes back.
"""

from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from hashlib import sha1
from pathlib import Path
from typing import NamedTuple
from weakref import WeakMethod, WeakValueDictionary

from workbench.cases import columns
from workbench.cases.schema import Case
from workbench.cases.selection import HoldOut
from workbench.cases.values import encode
from workbench.store import disk, flushing, git, merging, records, waiting
from workbench.store.checkpoint import Checkpoint, draft_files, read_checkpoint
from workbench.store.folder import Folder
from workbench.store.records import Records
from workbench.store.versions import Snapshot


class Change(NamedTuple):
    before: Case | None
    after: Case


Plan = Callable[[Records], Iterable[Case]]
_NO_FILE = "none"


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

    def placeholder_key(self) -> bytes:
        return self.folder.placeholder_key()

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
                    flushing.flush_soon(self)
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
            if self._needs_writing():
                with self.folder.locked():
                    while not self.write_aside():  # Git or an editor changed cases.jsonl meanwhile.
                        pass
            flushing.unflushed.pop(self, None)
        self._listeners = [listener for listener in self._listeners if listener() is not None]
        for listener in self._listeners:
            if notify := listener():
                notify()

    def write_aside(self) -> bool:
        """Bring the files up to date without holding up an edit. False if a change came in between."""
        with self.folder.threads:
            if not self._needs_writing():
                return True
            snapshot, state = self._snapshot(), self._state()
        with disk.Drafts() as drafts:
            written = draft_files(drafts, self.folder, snapshot, *state, jsonl=True)
            found = disk.digest_of(self.folder.cases_jsonl)
            if not self.folder.holds_a_set():
                return True
            with self.folder.locked():
                if found != self._jsonl_digest or self._has_waiting():
                    self._jsonl_stamp = None  # A quick edit that keeps the file's size can leave its stamp alone.
                self._sync()
                if self._behind() and self._latest is snapshot and written.branch == git.branch_of(self.folder.path):
                    self._publish(drafts, written, jsonl=True)
                return not self._behind()

    def _needs_writing(self) -> bool:
        if not self.folder.holds_a_set():  # Someone may have deleted it since the change.
            return False
        self.current()
        return self._behind() or self._has_waiting()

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
        lost = self._end > 0 and not all(file.exists() for file in files) and self._jsonl_digest != _NO_FILE
        return self._end != self._written or lost

    def _load(self) -> None:
        """Start again from the checkpoint. Without a usable one, the journal and cases.jsonl hold everything."""
        self._base: Records = {}
        self._written, self._jsonl_digest = 0, ""
        self._written_on = git.branch_of(self.folder.path)
        self._checkpoint_stamp = disk.stamp(self.folder.checkpoint)
        if saved := read_checkpoint(self.folder):
            self._base, (self._written, self._jsonl_digest, self._written_on) = saved
        self._records, self._end = dict(self._base), self._written
        self._latest = self._held = None
        self._jsonl_stamp = None
        self._synced: tuple[disk.Stamp, ...] = (None, None, None)
        self._journal_file: int | None = None
        self._branch: str | None = None
        """Where the changes that are not yet written were made."""

    def _sync(self, save: bool = True) -> None:
        checkpoint, journal, jsonl = self._stamps()
        size, inode = (journal[0], journal[-1]) if journal else (0, None)
        journal_replaced = size < self._end or self._journal_file not in (None, inode)
        if checkpoint != self._checkpoint_stamp or journal_replaced:
            self._load()
        self._journal_file = inode
        if size > self._end:
            for entry, end in disk.read_journal(self.folder.journal, self._end):
                self._apply(entry["put"], entry.get("drop", ()))
                self._end, self._branch = end, entry.get("branch", self._branch)
        if jsonl is not None and jsonl != self._jsonl_stamp:
            self.folder.settings()  # A pull may have brought a newer format.
            file = self.folder.cases_jsonl
            if disk.digest_of(file) != self._jsonl_digest or self._has_waiting():
                data = merging.without_conflicts(file, file.read_bytes(), self._base, save)
                if (seen := sha1(data).hexdigest()) != self._jsonl_digest or self._has_waiting():
                    self._take_in(records.from_lines(data, file, self._base), seen, save)
            self._jsonl_stamp = jsonl
        elif jsonl is None:
            elsewhere = self.folder.is_away or self._written_on != git.branch_of(self.folder.path)
            # Otherwise the file was lost, and is made again.
            if elsewhere and self._jsonl_digest not in ("", _NO_FILE):
                self._take_in({}, _NO_FILE, save)
            self._jsonl_stamp = disk.stamp(self.folder.cases_jsonl)
        self._synced = (self._checkpoint_stamp, disk.stamp(self.folder.journal), self._jsonl_stamp)
        if not save:
            self._checkpoint_stamp = ()  # What is in memory was not journalled, so the next sync starts afresh.

    def _take_in(self, theirs: Records, seen: str, save: bool) -> None:
        branch, merged = git.branch_of(self.folder.path), theirs
        if self._end != self._written and self._branch in (None, branch):
            merged = merging.with_changes(self._base, self._records, theirs)
        elif self._end != self._written and save:
            waiting.put_by(self.folder, self._branch, self._base, self._records)
        if (put_by := waiting.file_for(self.folder, branch)).exists():
            merged = waiting.applied(put_by, merged)
        put = [record for id, record in merged.items() if encode(record) != encode(self._records.get(id))]
        drop = [id for id in self._records if id not in merged]
        if save and (put or drop):
            self._freeze_before(len(put) + len(drop))
            self._commit("cases.jsonl", put, drop)
        self._records, self._latest, self._held = merged, None, None
        if save:
            self._jsonl_digest = seen
            # Their file stays as they left it unless we have something to add, so a pull leaves git clean.
            self._write(jsonl=merged is not theirs)
            put_by.unlink(missing_ok=True)

    def _has_waiting(self) -> bool:
        return waiting.file_for(self.folder, git.branch_of(self.folder.path)).exists()

    def _commit(self, why: str, put: list[Case], drop: list[str] | None = None) -> None:
        entry: dict[str, object] = {"at": disk.now(), "why": why, "put": put}
        if drop:
            entry["drop"] = drop
        if self._end == self._written:
            entry["branch"] = self._branch = git.branch_of(self.folder.path)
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

    def _state(self) -> tuple[list[Case], Checkpoint]:
        head = Checkpoint(self._end, self._jsonl_digest, git.branch_of(self.folder.path))
        return list(self._records.values()), head

    def _write(self, jsonl: bool) -> None:
        with disk.Drafts() as drafts:
            before = disk.stamp(self.folder.cases_jsonl)
            written = draft_files(drafts, self.folder, self._snapshot(), *self._state(), jsonl)
            if not jsonl or disk.stamp(self.folder.cases_jsonl) == before:
                self._publish(drafts, written, jsonl)

    def _publish(self, drafts: disk.Drafts, written: Checkpoint, jsonl: bool) -> None:
        if self.folder.is_away and not jsonl:
            self.folder.cases_parquet.unlink(missing_ok=True)  # Nothing on this branch would keep it out of git.
        else:
            drafts.publish(self.folder.cases_parquet)
        if jsonl:
            drafts.publish(self.folder.cases_jsonl)
            self._jsonl_digest, self._jsonl_stamp = written.jsonl, disk.stamp(self.folder.cases_jsonl)
        drafts.publish(self.folder.checkpoint)
        self._base, self._written, self._written_on = dict(self._records), written.journal, written.branch
        self._checkpoint_stamp = disk.stamp(self.folder.checkpoint)
        self._synced = (self._checkpoint_stamp, disk.stamp(self.folder.journal), self._jsonl_stamp)


_stores: WeakValueDictionary[Path, CaseStore] = WeakValueDictionary()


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
