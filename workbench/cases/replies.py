"""A provider's reply taken apart: its answer, its tool calls, a refusal and its usage. Reasoning is left out."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import msgspec

from workbench.cases import values

_THINKS = re.compile(r"\s*(?:<think>|\[THINK\])")
_HAS_THOUGHT = re.compile(r"</think>|\[/THINK\]")
_ANY_REASONING = r"(?:think|thinking|thoughts?|reasoning|scratchpad)[>\]]"
_OPENS, _CLOSES = (re.compile(start + _ANY_REASONING, re.IGNORECASE) for start in (r"[<\[]", r"[<\[]/"))
_FINISH_REASONS = {"length": "max_tokens", "content_filter": "refusal", "tool_calls": "tool_use"}
_CALL_KEYS = {
    "name": ("name", "tool", "tool_name"),
    "args": ("args", "arguments", "input", "tool_input", "parameters"),
    "result": ("result", "output", "response", "observation"),
}


@dataclass
class Reply:
    text: str
    trace: list[dict[str, Any]] = field(default_factory=list)
    stop_reason: str | None = None
    refusal: str | None = None
    """What the provider says about a refusal, such as its category."""
    usage: dict[str, Any] = field(default_factory=dict)
    call_ids: list[str | None] = field(default_factory=list)


class _Block(msgspec.Struct):
    type: str
    text: str = ""
    refusal: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    arguments: Any = None
    tool_use_id: str | None = None
    content: Any = None


class _StopDetails(msgspec.Struct):
    category: str | None = None
    explanation: str | None = None


class _Message(msgspec.Struct):
    """An assistant's turn. Anthropic's, OpenAI's and LangChain's each have some of these fields."""

    content: str | list[_Block] | None = None
    tool_calls: list[Any] | None = None
    function_call: Any = None
    refusal: str | None = None
    stop_reason: str | None = None
    stop_details: _StopDetails | None = None


def read(value: Any) -> Reply | None:
    """None unless it is an SDK's reply, or the JSON of a whole one. ValueError if it is a malformed one."""
    try:
        if (reply := _taken_apart(value)) is None:
            return None
    except msgspec.ValidationError as error:
        raise ValueError(f"the model's reply cannot be read ({error})") from None
    if (answer := after_reasoning(reply.text)) is None:
        reply.stop_reason = "refusal" if reply.stop_reason == "refusal" else "max_tokens"
    reply.text = answer or ""
    if used := _field(value, "usage") or _field(value, "usage_metadata"):
        reply.usage = {"model": _field(value, "model"), **values.plain(used)}
        if reply.stop_reason == "refusal" and _field(value, "content") == []:
            reply.usage["refused_at_once"] = _field(_field(value, "stop_details"), "category") or "unnamed"
    return reply


def after_reasoning(text: str) -> str | None:
    """What follows the `<think>` block with which some models begin. None if the block never ends.

    A server's chat template may have supplied the opening tag, so that only the closing one is in the reply.
    """
    closing = _HAS_THOUGHT.search(text)
    if _THINKS.match(text):
        return text[closing.end() :].lstrip() if closing else None
    if closing and not _THINKS.search(text, 0, closing.start()) and text[closing.end() :].startswith("\n"):
        return text[closing.end() :].lstrip()
    return text


def outside_reasoning(text: str) -> str:
    """For a reply that must be JSON, and may quote such tags: only what cannot be part of any reasoning."""
    if values.shallow_container(text.strip().strip("`").removeprefix("json")) is not None:
        return text
    return _OPENS.split(_CLOSES.split(text)[-1])[0]


def tool_call(given: Any) -> dict[str, Any]:
    """An entry of a trace as `name`, `args` and `result`, from any of the usual names for those."""
    call = dict(given) if isinstance(given, dict) else {}
    for wrapper in ("function", "custom"):
        if isinstance(call.get(wrapper), dict):
            call |= call.pop(wrapper)
    for ours, theirs in _CALL_KEYS.items():
        if name := next((name for name in theirs if name in call), None):
            call[ours] = call.pop(name)
            if name == "arguments" and isinstance(call[ours], str):  # OpenAI sends them as JSON text.
                parsed = values.container(call[ours])
                call[ours] = call[ours] if parsed is None else parsed
    if not isinstance(call.get("name"), str):
        raise ValueError("trace is a list of tool calls. Write each as {'name': ..., 'args': ..., 'result': ...}")
    return call


def _taken_apart(value: Any) -> Reply | None:
    if type(value).__name__ == "Choice":
        return _from_choices([value])
    if type(value).__name__ == "TextBlock":
        return _from_message({"content": [value]})
    if isinstance(value, list):
        blocks = bool(value) and all(type(item).__name__.endswith("Block") for item in value)
        return _from_message({"content": value}) if blocks else None
    if _field(value, "object") == "chat.completion":
        return _from_choices(_field(value, "choices"))
    if _field(value, "object") == "response" and _field(value, "output") is not None:
        return _from_response(value)
    kind, role = _field(value, "type"), _field(value, "role")
    if (kind, role) == ("message", "assistant"):
        return _from_message(value)
    # A plain dict with only a role may be the very JSON that the application is meant to give.
    is_turn = not isinstance(value, Mapping) and hasattr(value, "content") and (role == "assistant" or kind == "ai")
    return _from_message(value) if is_turn else None


def _from_message(value: Any) -> Reply:
    message = msgspec.convert(value, _Message, from_attributes=True)
    blocks = [_Block("text", message.content)] if isinstance(message.content, str) else message.content or []
    # Neighbouring blocks are pieces of one passage, as around a citation. A tool call between them ends a passage.
    passages = groupby(blocks, lambda block: block.type in ("text", "output_text"))
    text = "\n\n".join("".join(block.text for block in passage) for is_text, passage in passages if is_text)
    asked = message.tool_calls or ([message.function_call] if message.function_call else [])
    calls = [tool_call(values.plain(call)) for call in asked] or _calls(blocks)
    refusal = message.refusal or next((block.refusal for block in blocks if block.refusal), None)
    if refusal or message.stop_reason == "refusal":
        details = message.stop_details or _StopDetails()
        said = ": ".join(filter(None, (details.category, details.explanation, refusal)))
        # A call in a refused reply is not to be made, but one that the server has made already did happen.
        return Reply(text, _calls([block for block in blocks if block.type != "tool_use"]), "refusal", said or None)
    ids = [call.get("id") for call in calls] if asked else [b.id for b in blocks if b.type.endswith("tool_use")]
    return Reply(text, calls, message.stop_reason, call_ids=ids)


def _calls(blocks: Sequence[_Block]) -> list[dict[str, Any]]:
    """Those that the server made itself, such as a web search, come with their results."""
    results = {block.tool_use_id: block.content for block in blocks if block.tool_use_id}
    calls = []
    for block in blocks:
        if block.type.endswith("tool_use"):
            result = {"result": values.plain(results[block.id])} if block.id in results else {}
            calls.append({"name": block.name, "args": block.input, **result})
        elif block.type.endswith("_call"):
            calls.append(tool_call({"name": block.name or block.type[:-5], "arguments": block.arguments}))
    return calls


def _from_choices(choices: Any) -> Reply:
    if not choices:
        raise ValueError("the model's reply has no choices")
    reply, finish = _from_message(_field(choices[0], "message")), _field(choices[0], "finish_reason")
    reply.stop_reason = reply.stop_reason or _FINISH_REASONS.get(finish, finish)
    return reply


def _from_response(response: Any) -> Reply:
    """OpenAI's Responses API, whose messages and calls are items of one list."""
    blocks: list[Any] = []
    for item in _field(response, "output"):
        blocks += _field(item, "content") if _field(item, "type") == "message" else [item]
    reply = _from_message({"content": blocks})
    if cause := _field(_field(response, "incomplete_details"), "reason"):
        reply.stop_reason = _FINISH_REASONS.get(cause, "max_tokens")
    return reply


def _field(value: Any, name: str) -> Any:
    found = value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)
    return None if hasattr(found, "shape") else found  # A DataFrame's column of that name cannot be compared.
