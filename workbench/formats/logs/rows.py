"""A log that has a conversation, or one request and its reply, in each row."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from workbench.cases import values
from workbench.cases.cells import from_cell, unpacked
from workbench.cases.messages import Turn
from workbench.cases.schema import FIELDS, SENT, Case, clean_value
from workbench.errors import WorkbenchError, nearest
from workbench.formats.logs import conversations
from workbench.formats.logs.conversations import Conversation
from workbench.formats.mapping import Columns
from workbench.formats.table import is_blank, spelled
from workbench.wording import quote

_USUAL_NAMES = {
    "messages": ("messages", "request", "kwargs", "body", "input", "prompt", "question", "query", "user_input"),
    "output": ("response", "output", "completion", "reply", "answer", "choices"),
    "context": ("context", "contexts", "retrieved_contexts", "retrieval_context"),
    "latency": ("latency", "latency_ms", "duration_ms"),
    **{name: (name,) for name in ("id", "passed", "system", "usage", "model", "cost", "error")},
    **{name: (name,) for name in ("category", "tags")},
}
_OF_A_CASE = [name for name in FIELDS if name != "id" and (name == "vars" or name not in SENT)]
_VERDICTS = {"pass": True, "passed": True, "fail": False, "failed": False}


def verdict_in(cell: Any) -> bool | None:
    if is_blank(cell) or values.is_missing(cell):
        return None
    with suppress(ValueError):
        return _VERDICTS[word] if (word := str(cell).strip().lower()) in _VERDICTS else values.truth(cell)
    raise ValueError(f"{quote(cell)} is no verdict. Write yes or no, or pass or fail")


class RowReader:
    """`unused` gathers the columns that no row was read from."""

    def __init__(self, columns: Columns) -> None:
        if columns is not None and not isinstance(columns, Mapping):
            raise WorkbenchError(f"columns={quote(columns)} is not a mapping. Write columns={{'messages': 'chat'}}.")
        self.asked = {
            "messages" if name == "input" else name: [given] if isinstance(given, str) else list(given)
            for name, given in (columns or {}).items()
        }
        for name in self.asked.keys() - _USUAL_NAMES.keys() - set(_OF_A_CASE):
            raise WorkbenchError(f"A log has no part {name!r}. {nearest(name, [*_USUAL_NAMES, *_OF_A_CASE])}")
        self.unused: dict[str, None] = {}
        self._layouts: dict[tuple[str, ...], dict[str, list[str]]] = {}
        self._seen: dict[str, None] = {}

    def check_columns(self, name: str) -> None:
        """Once every row has been read, since some may lack a column."""
        known = set(map(spelled, self._seen))
        for column in (column for given in self.asked.values() for column in given if spelled(column) not in known):
            raise WorkbenchError(f"{name} has no column {column!r}. {nearest(column, self._seen)}")

    def lot_of(self, number: int, row: Any) -> str | None:
        """For sampling. None for a request and its reply, which may be one step of several."""
        layout = self._layout(row) if isinstance(row, Mapping) else {}
        if "id" in layout and ("id" in self.asked or "output" not in layout):
            return values.digest(str(row[layout["id"][0]]))
        return None if "output" in layout else values.digest(number)

    def read(self, place: str, row: Any) -> Conversation:
        row = {"messages": row} if isinstance(row, list) else row
        if not isinstance(row, Mapping):
            raise ValueError(f'{quote(row)} is not a conversation. Write it as {{"messages": [...]}}')
        layout = self._layout(row)
        cells = {name: row[own[0]] for name, own in layout.items() if not is_blank(row[own[0]])}
        if "messages" not in cells:
            raise ValueError(f"it has no conversation, only {quote(list(row))}. Name it: columns={{'messages': ...}}")
        turns = conversations.asked({"system": cells.get("system"), "messages": cells["messages"]})
        is_whole_reply = layout.get("output") == ["choices"]
        reply, usage = conversations.answered(row if is_whole_reply else cells.get("output"))
        if turns[-len(reply) :] == reply or (not usage and _has_replied(turns, reply)):
            reply = []  # The column only repeats how the conversation ends.
        found = Conversation(place, conversations.read([*turns, *reply]), passed=verdict_in(cells.get("passed")))
        own_usage = unpacked(cells.get("usage"))
        usage = usage or ({"model": cells.get("model"), **own_usage} if isinstance(own_usage, Mapping) else {})
        usage |= {"cost": _amount(cells, "cost")} if "cost" in cells else {}
        found.usage = [usage] if usage else []
        if "latency" in cells:
            found.seconds = _amount(cells, "latency") / (1000 if spelled(layout["latency"][0]).endswith("_ms") else 1)
        if "context" in cells:
            found.context = passages if isinstance(passages := unpacked(cells["context"]), list) else [passages]
        if not reply and (error := cells.get("error") or conversations.error_in(cells.get("output"))):
            found.error = values.text(error)
        is_a_request = bool(reply) and found.passed is None
        if "id" in cells and ("id" in self.asked or not (is_a_request and len(turns) > 1)):
            found.id = values.name(cells["id"])
        if is_a_request:  # An id that nobody named may be the request's own.
            found.session = (found.id or "") if "id" in self.asked else ""
        found.fields = _fields(row, layout)
        return found

    def _layout(self, row: Mapping[str, Any]) -> dict[str, list[str]]:
        if (keys := tuple(row)) not in self._layouts:
            by_spelling = {spelled(key): key for key in keys}
            layout = {
                name: [by_spelling[spelled(column)] for column in given if spelled(column) in by_spelling]
                for name, given in self.asked.items()
            }
            taken = {column for own in layout.values() for column in own}
            if "messages" not in layout and (chat := _chat_column(row, taken)):
                layout["messages"] = [chat]
                taken.add(chat)
            for name, usual in _USUAL_NAMES.items():
                found = [by_spelling[each] for each in usual if each in by_spelling and by_spelling[each] not in taken]
                layout.setdefault(name, found[:1])
            self._layouts[keys] = {name: own for name, own in layout.items() if own}
            self._seen |= dict.fromkeys(keys)
            self.unused |= {key: None for key in keys if not any(key in own for own in layout.values())}
        return self._layouts[keys]


def _has_replied(turns: Sequence[Turn], reply: Sequence[Turn]) -> bool:
    """An assistant's last turn that breaks off, such as "{", was written for the model to carry on."""
    if not turns or turns[-1].get("role") != "assistant":
        return False
    last, given = (turn.get("content") for turn in (turns[-1], (reply or turns)[-1]))
    if not (isinstance(last, str) and isinstance(given, str)):
        return True
    return given.strip() in last or last.rstrip().endswith((".", "!", "?"))


def _amount(cells: Mapping[str, Any], name: str) -> float:
    try:
        return float(cells[name])
    except ValueError, TypeError:
        raise ValueError(
            f"its {name}, {quote(cells[name])}, is not a number. Write it as 1.5, or leave it empty"
        ) from None


def _chat_column(row: Mapping[str, Any], taken: Collection[str]) -> str | None:
    chats = [
        name
        for name, cell in row.items()
        if name not in taken and spelled(name) not in _USUAL_NAMES["output"] and conversations.is_turns(unpacked(cell))
    ]
    if len(chats) > 1 and "messages" not in chats:
        raise ValueError(f"{quote(chats)} each hold a conversation. Choose one: columns={{'messages': {chats[0]!r}}}")
    return "messages" if "messages" in chats else next(iter(chats), None)


def _fields(row: Mapping[str, Any], layout: Mapping[str, list[str]]) -> Case:
    fields = {}
    for name in layout.keys() & set(_OF_A_CASE):
        cell = row[layout[name][0]]
        if name in ("vars", "meta") and not (len(layout[name]) == 1 and isinstance(cell, Mapping)):
            cell = {column: row[column] for column in layout[name]}
        fields[name] = from_cell(name, cell) if isinstance(cell, str) else clean_value(name, cell)
    return {name: value for name, value in fields.items() if value is not None}
