"""Changes that were not yet in cases.jsonl when git left their branch. They wait until it is checked out again."""

from pathlib import Path

from workbench.cases.values import decode, digest, encode
from workbench.store import disk
from workbench.store.folder import Folder
from workbench.store.merging import with_changes
from workbench.store.records import Records
from workbench.wording import count, tell


def file_for(folder: Folder, branch: str | None) -> Path:
    return folder.local / f"waiting-{digest(branch)}.json"


def put_by(folder: Folder, branch: str | None, written: Records, now: Records) -> None:
    changed = [id for id in written | now if written.get(id) != now.get(id)]
    before, after = ({id: side[id] for id in changed if id in side} for side in (written, now))
    if (file := file_for(folder, branch)).exists():
        first_before, first_after = decode(file.read_bytes())
        before, after = before | first_before, with_changes(before, after, before | first_after)
    disk.replace(file, encode([before, after]))
    tell(
        f"Git left {branch} before the changes to {count(len(changed), 'case')} were in cases.jsonl. "
        "They will be applied when that is checked out again."
    )


def applied(file: Path, records: Records) -> Records:
    before, after = decode(file.read_bytes())
    return with_changes(before, after, records)
