"""People's verdicts, one a line in marks.jsonl. Lines are only ever added, and the latest for an output holds."""

from collections.abc import Mapping
from typing import Any

import msgspec

from workbench.cases.results import ANSWERED
from workbench.cases.schema import TESTED, used_fields
from workbench.cases.values import digest, encode
from workbench.errors import refuse_all
from workbench.store import disk
from workbench.store.folder import Folder
from workbench.store.run_store import RunInfo

TIED_TO = (*TESTED, *ANSWERED)
_IN_FORMAT_1 = (
    *("input", "history", "vars", "expected", "must_contain", "must_not_contain", "min_words", "max_words", "checks"),
    *("rubric", "reference", "tone", "refuse", "output", "context", "trace"),
)
_LATER = [name for name in TIED_TO if name not in _IN_FORMAT_1]


class Mark(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    passed: bool | None
    """None takes an earlier mark back."""
    key: str
    run: str
    repeat: int
    at: str
    note: str | None = None
    sampled: bool = False
    """The row was drawn at random from those of its run with the same automatic verdict."""
    preferred: str | None = None
    """For a choice between two outputs, which belongs to no run: the digest of the better, or "tie"."""


def key_of(row: Mapping[str, Any], info: RunInfo) -> str:
    """What a person's verdict is about: what was sent, what was asked for, and what came back."""
    asked_of_all = [(info.judge or {}).get("rubric"), [check["name"] for check in info.checks]]
    about = [[row.get(name) for name in _IN_FORMAT_1], asked_of_all, *used_fields(row, _LATER)]
    return digest(msgspec.to_builtins(about, order="sorted"))


def read_marks(folder: Folder) -> list[Mark]:
    """Oldest first."""
    if not folder.marks.exists():
        return []
    marks, problems = [], []
    lines = folder.marks.read_bytes().split(b"\n")
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                marks.append(msgspec.json.decode(line, type=Mark))
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            if number < len(lines):  # A last line with no end was cut short by a crash, and never acknowledged.
                problems.append(f"line {number}: this is not a mark ({error}). Correct or delete the line.")
    refuse_all(f"{folder.marks} cannot be read, and was left as it is:", problems)
    return sorted(marks, key=lambda mark: mark.at)


def add_mark(folder: Folder, mark: Mark) -> None:
    with folder.locked():
        folder.upgrade()
        end = folder.marks.stat().st_size if folder.marks.exists() else 0
        line = encode(mark)
        if end and not _ends_a_line(folder):
            whole, _, last = folder.marks.read_bytes().rpartition(b"\n")
            if last.rstrip().endswith(b"}"):  # An editor dropped the final line break.
                line = b"\n" + line
            else:
                end = len(whole) + 1 if whole else 0
        disk.append(folder.marks, line, end)


def _ends_a_line(folder: Folder) -> bool:
    with folder.marks.open("rb") as file:
        file.seek(-1, 2)
        return file.read() == b"\n"
