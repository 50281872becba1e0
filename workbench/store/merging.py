"""Takes in an export that has been away, so that only what was changed in the file changes the set."""

from collections.abc import Collection
from contextlib import suppress
from datetime import date

from workbench.cases.schema import Case
from workbench.errors import WorkbenchError
from workbench.store import records, versions
from workbench.store.folder import Folder
from workbench.store.records import checksum, revised

_LAST_MERGED = "(export)"
"""In a case's `given`: the edit that was last merged, so that importing the file again undoes no later one."""


def as_exported(folder: Folder, version: str | None) -> dict[str, Case]:
    """The cases as they were sent out. Empty if this folder never had that version."""
    with suppress(WorkbenchError):
        return {case["id"]: case for case in versions.cases_of(folder, version)} if version else {}
    return {}


def merged(record: Case, sent: Case, returned: Case, columns: Collection[str]) -> Case:
    """`columns` are the fields that the file has. One that a colleague deleted clears nothing."""
    if "meta" in returned and "meta" not in columns:  # New columns were added, and that of meta deleted.
        returned, columns = (
            returned | {"meta": sent.get("meta", {}) | (returned["meta"] or {}) or None},
            [*columns, "meta"],
        )
    names = [name for name in records.differences(sent, records.ordered(returned)) if name in columns]
    changes = {name: returned.get(name) for name in names}
    mark, given = checksum([changes, [sent.get(name) for name in names]]), record.get("given", {})
    if not changes or given.get(_LAST_MERGED) == mark:
        return record
    return revised(record, {"reviewed": date.today().isoformat(), **changes, "given": given | {_LAST_MERGED: mark}})
