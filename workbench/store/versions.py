"""The versions of a set: the current one, the frozen ones, and the history that the journal tells."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from workbench.cases import columns
from workbench.cases.schema import Case
from workbench.errors import WorkbenchError
from workbench.store import disk, records
from workbench.store.folder import Folder
from workbench.wording import quote

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Snapshot:
    """The active cases at one moment."""

    cases: list[Case]

    @cached_property
    def version(self) -> str:
        return records.version_name(sum(map(records.weight, self.cases)))

    @cached_property
    def table(self) -> pa.Table:
        return columns.to_table(self.cases)

    def freeze(self, folder: Folder) -> None:
        path = folder.versions / f"{self.version}.parquet"
        if not path.exists():
            folder.keep_out_of_git(folder.versions)
            with disk.replacing(path) as file:
                disk.write_parquet(file, [self.table], {"version": self.version})


@dataclass(frozen=True)
class Step:
    """One entry of the journal. `state` is shared between steps, so it holds only until the next one is read."""

    at: str
    why: str
    version: str
    size: int
    added: list[str]
    retired: list[str]
    edited: dict[str, dict[str, tuple[object, object]]]
    state: records.Records


def steps(folder: Folder) -> Iterator[Step]:
    state: records.Records = {}
    weight = 0
    for entry, _ in disk.read_journal(folder.journal):
        added, retired, edited = [], [], {}
        for after in [*entry["put"], *({"id": id, "retired": True} for id in entry.get("drop", ()))]:
            id = after["id"]
            before = state.get(id)
            weight += records.weight(after) - records.weight(before)
            if "retired" in after:
                if state.pop(id, None):
                    retired.append(id)
                continue
            state[id] = after
            if before is None:
                added.append(id)
            elif names := records.differences(before, after):
                edited[id] = {name: (before.get(name), after.get(name)) for name in names}
        if added or retired or edited:
            version = records.version_name(weight)
            yield Step(entry["at"], entry["why"], version, len(state), added, retired, edited, state)


def cases_of(folder: Folder, version: str) -> list[Case]:
    if version == records.version_name(0):
        return []
    frozen = folder.versions / f"{version}.parquet"
    if str(version).isalnum() and frozen.exists():
        disk.read_info(frozen)
        return columns.to_rows(disk.read_parquet(frozen))
    for step in steps(folder):
        if step.version == version:
            return list(step.state.values())
    raise WorkbenchError(f"{folder.path} has no version {quote(version)}. Pick one from `.history`.")
