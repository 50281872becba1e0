"""Conversations as other tools write them: turns with a `role`, turns with a `type`, or only the user's words."""

from collections.abc import Iterator
from typing import Any

from workbench.cases.cells import unpacked
from workbench.cases.schema import Case
from workbench.formats.shapes import chat, joined, unsupported
from workbench.formats.table import Row
from workbench.formats.tools.keys import Keys, Source, take
from workbench.wording import quote

_ROLES = {"human": "user", "ai": "assistant", **{role: role for role in ("user", "assistant", "system", "tool")}}
_TURN = Keys(
    "a turn",
    "role type content tool_calls tools_called",
    "id name metadata additional_metadata response_metadata usage_metadata retrieval_context user_id example"
    " tool_call_id status",
)
_ROW = Keys("a case", "turns", "question_id name")


def is_conversation(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(turn, dict) and _role(turn) for turn in value)


def conversation(written: list[Any], source: Source) -> Case:
    """The last turn to be answered is the input. What followed it is the application's own, and is no criterion."""
    if all(isinstance(turn, str) for turn in written):
        first, *later = written
        return {"input": first} | ({"follow_ups": later} if later else {})
    if not is_conversation(written):
        raise ValueError(f"{quote(written)} is not a conversation. Give each turn a role and content")
    turns = [fields_of(turn) | {"role": _role(turn)} for turn in written]
    for turn in turns:
        source.report(_TURN, turn)
    asked = max((at for at, turn in enumerate(turns) if turn["role"] == "user"), default=0)
    spoken = [turn for turn in turns if turn["role"] != "tool" and (turn.get("content") or turn["role"] == "user")]
    if any(turn["role"] == "tool" or turn.get("tool_calls") for turn in turns[:asked]):
        return joined(chat(spoken), {"meta": {"turns": written}}, unsupported("tool calls in earlier turns"))
    return chat(spoken)


def from_turns(row: Row, source: Source) -> Iterator[Row]:
    """As in MT-Bench, where `reference` has an answer for each turn. Only the last reply is graded by one."""
    source.report_columns(_ROW, row)
    turns = unpacked(take(row, "turns"))
    if not turns:
        raise ValueError("it has no turns. Give it one")
    if isinstance(references := unpacked(row.get("reference")), list) and references:
        *earlier, last = references
        if isinstance(turns, list) and len(references) < len(turns) and all(isinstance(turn, str) for turn in turns):
            earlier, last = references, None
        row = joined(row | {"reference": last}, {"meta": {"earlier_references": earlier}} if earlier else {})
        if any(earlier):
            source.say("Only the reference for the last turn is a criterion. Those for earlier turns went to meta.")
    yield joined(row, conversation(turns if isinstance(turns, list) else [turns], source))


def fields_of(turn: Row) -> Row:
    """LangChain puts a message's fields under `data` or `kwargs`."""
    inner = turn.get("data") or turn.get("kwargs")
    return inner if isinstance(inner, dict) and "content" not in turn else turn


def _role(turn: Row) -> str | None:
    fields = fields_of(turn)
    named = fields.get("role") or fields.get("type") or turn.get("type")
    return _ROLES.get(str(named).lower())
