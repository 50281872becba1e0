"""People's verdicts and notes, one a line in marks.jsonl. Each person's latest on an output holds."""

import getpass
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from workbench.cases import columns
from workbench.cases.results import ANSWERED, RESULT_SHAPES
from workbench.cases.schema import TESTED, TESTED_SHAPES, used_fields
from workbench.cases.values import digest, encode
from workbench.errors import WorkbenchError, refuse_all
from workbench.store import disk, git, pins
from workbench.store.folder import Folder
from workbench.store.run_store import RunInfo, StoredRun
from workbench.wording import quote

TIED_TO = {name: (TESTED_SHAPES | RESULT_SHAPES)[name] for name in (*TESTED, *ANSWERED)}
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
    by: str | None = None
    """Format 1 has no author."""
    criterion: str | None = None
    only_note: bool = False
    stratum: str | None = None
    """For a sampled mark: that automatic verdict."""
    strata: dict[str, int] | None = None
    """And how many rows had each, from which follows the chance that it was drawn with."""
    preferred: str | None = None
    """For a choice between two outputs, which belongs to no run: the digest of the better, or "tie"."""


def key_of(row: Mapping[str, Any], scoring: Sequence[Any] = (None, ())) -> str:
    """What a person's verdict is about: what was sent, what the case asks for, and what came back."""
    about = [[row.get(name) for name in _IN_FORMAT_1], scoring, *used_fields(row, _LATER)]
    return digest(msgspec.to_builtins(about, order="sorted"))


def format_1_scoring(info: RunInfo) -> tuple[Any, ...]:
    """A mark in format 1 was tied to its run's rubric and checks too."""
    rubric = (info.judge or {}).get("rubric")
    return rubric if isinstance(rubric, str) else None, tuple(check["name"] for check in info.checks)


def tied_rows(run: StoredRun, rows: Sequence[int]) -> list[dict[str, Any]]:
    return columns.to_rows(run.rows(rows).table, TIED_TO)


def keys_of(run: StoredRun, rows: Sequence[int]) -> list[str]:
    """A run is never rewritten, so each is worked out once. A pin's are the same, though it may lack a long input."""
    if missing := [row for row in rows if row not in run.keys]:
        as_pinned = ({name: pins.short(name, cell) for name, cell in row.items()} for row in tied_rows(run, missing))
        run.keys.update(zip(missing, map(key_of, as_pinned), strict=True))
    return [run.keys[row] for row in rows]


def author(folder: Folder, by: str | None) -> str:
    if by is None:
        return git.user_name(folder.path) or getpass.getuser()
    if not isinstance(by, str) or not by.strip() or not by.isprintable():
        raise WorkbenchError(f"by={quote(by)} is nobody's name. Use one line of text.")
    return by.strip()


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


def add_marks(folder: Folder, marks: Sequence[Mark]) -> None:
    """A note is saved as it is typed, so it takes the place of the last line if that is its own earlier draft."""
    if not marks:
        return
    with folder.locked():
        folder.upgrade()
        content = folder.marks.read_bytes() if folder.marks.exists() else b""
        last = content[content.rfind(b"\n", 0, -1) + 1 :]
        end, lines = len(content), b"\n".join(map(encode, marks))
        if last.rstrip().endswith(b"}") and not last.endswith(b"\n"):  # An editor dropped the final line break.
            lines = b"\n" + lines
        elif not last.endswith(b"\n"):
            end -= len(last)
        elif _is_draft_of(last, marks[0]):
            disk.replace(folder.marks, content.removesuffix(last), lines, b"\n")
            return
        disk.append(folder.marks, lines, end)


def _is_draft_of(line: bytes, mark: Mark) -> bool:
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        draft = msgspec.json.decode(line, type=Mark)
        return mark.only_note and draft.at[:10] == mark.at[:10] and replace(draft, at=mark.at, note=mark.note) == mark
    return False
