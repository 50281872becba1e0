"""One trial, arranged for reading. The detail pane, the review, comparisons and reports all show it this way."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from workbench.cases import files, messages
from workbench.cases.answers import Answer
from workbench.cases.messages import File, Message, Speaker
from workbench.scoring.fields import MISSING, parse_json
from workbench.store.attachments import path_of
from workbench.store.folder import Folder
from workbench.views import differences, texts
from workbench.views.attached import LEGIBLE, Attached, attached
from workbench.views.differences import Piece

Row = Mapping[str, Any]


class Bubble(NamedTuple):
    role: Speaker
    text: str | None
    calls: list[dict[str, Any]]
    """Each with its result, as in a trace."""
    files: list[Attached]
    is_own: bool
    """The target said it, and was not given it."""


class Field(NamedTuple):
    """A field of a JSON reply, in one result or in two."""

    name: str
    expected: str
    values: list[str]
    verdicts: list[bool | None]
    pieces: list[Piece]
    """The two values, or else the expected one and the value."""
    hint: str

    @property
    def stands_out(self) -> bool:
        return self.verdicts == [False] or len(set(self.values)) > 1 or len(set(self.verdicts)) > 1


@dataclass(frozen=True)
class Reading:
    row: Row
    files: list[Attached]
    chat: list[Bubble]
    """Empty if an input and a reply are all that there is."""
    forbidden: list[str]
    """The phrases to point out. Only a verdict that is shown brings any."""

    @property
    def is_code(self) -> bool:
        """Then `#` is no heading."""
        return any(check["type"] in ("python", "regex") for check in self.row.get("checks", ()))

    @property
    def said(self) -> list[str]:
        own = [bubble.text for bubble in self.chat if bubble.is_own and bubble.text]
        return own or [self.row.get("output", "")]

    @property
    def finds(self) -> list[tuple[int, texts.Find]]:
        """With the number of the reply, or 0 if there is only one."""
        numbered = enumerate(self.said, 1) if len(self.said) > 1 else [(0, self.said[0])]
        return [(number, find) for number, text in numbered for find in texts.finds(text, self.forbidden)]


def read(row: Row, folder: Folder, picture_size: int = LEGIBLE) -> Reading:
    """Of a result, or of a case that has not been run."""
    shown = [attached(path_of(folder, name), picture_size) for name in row.get("files", ())]
    is_chat = any(row.get(name) for name in ("history", "messages", "trace"))
    has_said = any(each["name"] == "must_not_contain" and each["passed"] is False for each in row.get("criteria", ()))
    return Reading(
        row,
        shown,
        list(_bubbles(row, shown)) if is_chat else [],
        row["must_not_contain"] if has_said and "must_not_contain" in row else [],
    )


def _bubbles(row: Row, shown: list[Attached]) -> Iterator[Bubble]:
    answer = _answer(row)
    results = iter(Answer(answer.messages).trace)
    own_files = {files.digest_in(name) for name in row.get("files", ())}
    for at, message in enumerate(answer.messages):
        calls = [next(results) for _ in messages.calls_in([message])]
        others = [
            Attached("a file that was not kept")
            for part in message.parts
            if isinstance(part, File) and part.digest not in own_files
        ]
        attachments = [*(shown if at + 1 == answer.opening else ()), *others]
        if message.role != "tool":
            is_own = message.role == "assistant" and at >= (answer.opening or 0)
            yield Bubble(message.role, message.text, calls, attachments, is_own)


def _answer(row: Row) -> Answer:
    """With its opening, whether or not that was stored."""
    opening: tuple[Message, ...] = messages.opening_of({"input": "", **row})
    if row.get("messages"):
        told = Answer(messages.read(row["messages"]), opening=row.get("opening", 0)).with_trace(row.get("trace", ()))
    else:
        told = Answer.of(row["output"], row.get("trace", ())) if "output" in row else Answer(())
    return told if told.opening else Answer(told.following(opening), opening=len(opening))


def fields(rows: Sequence[Row]) -> list[Field]:
    """Those that stand out come first. Empty unless the replies are JSON objects, and there is something to compare."""
    replies = [parse_json(row.get("output", "")) for row in rows]
    expected = rows[-1].get("expected")
    if not all(isinstance(reply, dict) for reply in replies) or not (isinstance(expected, dict) or len(rows) > 1):
        return []
    wanted = dict(_leaves((), expected)) if isinstance(expected, dict) else {}
    others = (path for reply in replies for path, _ in _leaves((), reply))
    paths = dict.fromkeys(
        [*wanted, *(path for path in others if not any(path[:n] in wanted for n in range(len(path))))]
    )
    graded = [{each["name"]: each for each in row.get("criteria", ())} for row in rows]
    found = []
    for path in filter(None, paths):
        values = [_written(_at(reply, path)) for reply in replies]
        grades = [of_row.get(".".join(["expected", *path]), {}) for of_row in graded]
        verdicts, goal = [grade.get("passed") for grade in grades], _written(wanted[path]) if path in wanted else ""
        old, new = (goal, *values)[-2:]
        pieces = differences.telling(old, new) if len(rows) > 1 or verdicts == [False] else []
        _, has_hint, hint = grades[-1].get("reason", "").rpartition(" (")
        found.append(
            Field(".".join(path), goal, values, verdicts, pieces, hint[:-1] if has_hint and "match=" in hint else "")
        )
    return sorted(found, key=lambda field: not field.stands_out)


def _leaves(path: tuple[str, ...], value: Any) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict) and value and len(path) < 10:
        for key, item in value.items():
            yield from _leaves((*path, key), item)
    else:
        yield path, value


def _at(value: Any, path: Sequence[str]) -> Any:
    for key in path:
        value = value.get(key, MISSING) if isinstance(value, dict) else MISSING
    return value


def _written(value: Any) -> str:
    """A list has a line for each item."""
    if value is MISSING:
        return "(missing)"
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        return "\n".join(json.dumps(item, ensure_ascii=False) for item in value)
    return json.dumps(value, ensure_ascii=False)


def shared_turns(one: Reading, other: Reading) -> int:
    """How many of two conversations' turns are the same. System prompts are left to the comparison's summary."""
    ours, theirs = ([bubble for bubble in reading.chat if bubble.role != "system"] for reading in (one, other))
    return next(
        (at for at, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), min(len(ours), len(theirs))
    )
