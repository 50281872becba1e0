"""What every source is read into first, the limits on it, and what people call its columns."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeGuard

from workbench.cases.schema import FIELDS
from workbench.errors import Interface, WorkbenchError, refuse_all
from workbench.wording import quote

MAX_BYTES, MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 2**30, 2_000_000, 1000, 50_000_000
ABSENT: Any = type("Absent", (), {"__repr__": lambda _: "ABSENT"})()
"""In place of a key that a row does not have. Unlike an empty cell, it clears nothing."""
EXPORTED_FROM = "exported_from"
"""The column that marks our own exports. It holds the version of the set."""
Row = dict[str, Any]
ANSWER = "an answer"
"""Not a field: its values go to `expected` or `reference`, by what they are."""

ALIASES = {
    **{name: name for name in FIELDS},
    **dict.fromkeys(("question", "prompt", "query", "task", "text", "user_input", "messages"), "input"),
    **dict.fromkeys(("answer", "target", "ideal", "expected_output", "expected_answer", "ground_truth"), ANSWER),
    **dict.fromkeys(("expected_behavior", "expected_behaviour"), "rubric"),
    "expected_class": "expected",
    "expected_summary_must_contain": "must_contain",
    "expected_tone": "tone",
    "case_id": "id",
    "failure_label": "label",
    "metadata": "meta",
}


@dataclass(frozen=True)
class FileOptions:
    """What a user may say about how a file is to be read."""

    encoding: str | None = None
    sheet: str | None = None
    header: int | None = None
    """The number of the row that names the columns, from 1, or 0 if none does."""

    def __post_init__(self) -> None:
        if self.header is not None and not (isinstance(self.header, int) and self.header >= 0):
            raise WorkbenchError(
                f"header={quote(self.header)} is no row. Pass its number from 1, or 0 if there is none."
            )


AUTOMATIC = FileOptions()


@dataclass
class Table:
    name: str
    columns: dict[str, Sequence[Any]]
    place: Callable[[int], str]
    """Where a row is, for people."""
    cells: bool = False
    """Lists and objects may be written as the text of a cell."""
    in_memory: bool = False
    header: int | None = None
    """The number of the row that was taken to be the header, if that was a guess."""
    own: bool = False
    """The workbench wrote it, so each column is the field that it names."""
    folder: Path | None = None
    """Where the file is, if it was read from a disk."""
    translated: Collection[str] = ()
    """Fields that a tool's reader made, which were no columns of the file."""
    document: Mapping[str, Any] = field(default_factory=dict)
    """What surrounds the rows in a JSON or YAML file."""
    notices: list[str] = field(default_factory=list)
    interface: Interface = Interface.PYTHON

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def rows(self) -> Iterator[Row]:
        for values in zip(*self.columns.values(), strict=True):
            yield {name: value for name, value in zip(self.columns, values, strict=True) if value is not ABSENT}

    @classmethod
    def of_rows(cls, name: str, rows: Sequence[Any], place: Callable[[int], str], **more: Any) -> Self:
        """A row that is only text is an input, and one that is a list has numbered columns."""
        if set(map(type, rows)) - {dict}:
            rows = list(map(_as_mapping, rows))
            odd = (at for at, row in enumerate(rows) if not isinstance(row, Mapping))
            refuse(name, [f'{place(at)}: {quote(rows[at])} is not a case. Write {{"input": ...}}.' for at in odd])
        names = list(dict.fromkeys(key for keys in dict.fromkeys(map(tuple, rows)) for key in keys))
        check_size(name, len(rows), len(names))
        return cls(name, {str(key): [row.get(key, ABSENT) for row in rows] for key in names}, place, **more)


def is_chat(value: Any) -> TypeGuard[list[dict[str, Any]]]:
    return isinstance(value, list) and bool(value) and all(isinstance(turn, dict) and "role" in turn for turn in value)


def uses_tools(turns: Sequence[dict[str, Any]]) -> bool:
    blocks = (block for turn in turns if isinstance(turn.get("content"), list) for block in turn["content"])
    return any(turn.get("tool_calls") or turn.get("function_call") or turn["role"] == "tool" for turn in turns) or any(
        isinstance(block, dict) and block.get("type") in ("tool_use", "tool_result") for block in blocks
    )


def _as_mapping(row: Any) -> Any:
    if is_chat(row):
        return {"input": row}
    if isinstance(row, list | tuple):
        return {f"column {number}": cell for number, cell in enumerate(row, 1)}
    return {"input": row} if isinstance(row, str) else row


def row_number(at: int) -> str:
    return f"row {at + 1}"


def is_blank(value: Any) -> bool:
    return value is None or value is ABSENT or (type(value) is str and not value.strip())


def refuse(name: str, problems: list[str]) -> None:
    refuse_all(f"Nothing was read from {name}:", problems)


def check_size(name: str, rows: int, columns: int) -> None:
    for size, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if size > limit:
            raise WorkbenchError(f"{name} spans {size:,} {what}, and the limit is {limit:,}. Split it, or trim it.")


def check_bytes(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise WorkbenchError(f"{name} holds {size / 2**30:,.1f} GB of data, and the limit is 1 GB. Split it.")


def spelled(name: object) -> str:
    """One spelling for "Expected Output", "expected-output" and "expectedOutput"."""
    return re.sub(r"[\s-]+|(?<=[a-z])(?=[A-Z])", "_", str(name).strip().strip("\ufeff\u200b")).lower()
