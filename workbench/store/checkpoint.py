"""The files that hold a whole set: cases.parquet, cases.jsonl, and the checkpoint that says what those were."""

from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha1
from typing import NamedTuple

import msgspec

from workbench.cases import columns
from workbench.cases.schema import Case
from workbench.cases.values import decode, encode
from workbench.store import disk, git, records
from workbench.store.folder import Folder
from workbench.store.records import Records
from workbench.store.versions import Snapshot


class Checkpoint(NamedTuple):
    """Its first line. The records follow."""

    journal: int
    """How many of the journal's bytes it takes in."""
    jsonl: str
    """The digest of cases.jsonl at the time."""
    branch: str | None


def read_checkpoint(folder: Folder) -> tuple[Records, Checkpoint] | None:
    """None if there is no usable one."""
    with suppress(FileNotFoundError, msgspec.DecodeError, ValueError), folder.checkpoint.open("rb") as file:
        head = decode(file.readline())
        if head["journal"] <= folder.journal.stat().st_size:
            saved: Records = {}
            while lines := file.read(disk.PORTION) + file.readline():
                saved.update((record["id"], record) for record in msgspec.json.Decoder().decode_lines(lines))
            return saved, Checkpoint(head["journal"], head["jsonl"], head.get("branch", git.branch_of(folder.path)))
    return None


def draft_files(
    drafts: disk.Drafts, folder: Folder, active: Snapshot, every: Sequence[Case], head: Checkpoint, jsonl: bool
) -> Checkpoint:
    disk.sweep_drafts(folder.path)
    disk.sweep_drafts(folder.local)
    with drafts.open(folder.cases_parquet) as file:
        disk.write_parquet(file, map(columns.to_table, records.portions(active.cases)), {})
    if jsonl:
        digest = sha1()
        with drafts.open(folder.cases_jsonl) as file:
            for lines in map(records.to_lines, records.portions(every)):
                digest.update(lines)
                file.write(lines)
        head = head._replace(jsonl=digest.hexdigest())
    disk.make_durable(folder.journal)
    with drafts.open(folder.checkpoint) as file:
        file.write(encode(head._asdict()) + b"\n")
        file.writelines(map(records.to_lines, records.portions(every)))
    return head
