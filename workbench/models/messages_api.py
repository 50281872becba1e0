"""A chat as a request to Anthropic's Messages API."""

from itertools import groupby, takewhile
from pathlib import Path
from typing import Any

from workbench.cases.files import kind_of
from workbench.cases.messages import Turn
from workbench.cases.replies import tool_call
from workbench.errors import WorkbenchError
from workbench.models.caching import marked_turns
from workbench.models.chat import Chat
from workbench.models.media import Block, base64_of, inlined
from workbench.models.structured import subschemas

SAMPLING = ("temperature", "top_p", "top_k")  # The SDK has dropped these, but other servers still take them.


def request(chat: Chat, options: dict[str, Any], in_batch: bool) -> dict[str, Any]:
    request, turns = dict(options), chat["messages"]
    if "shared" in chat and "cache_control" not in str(options):
        turns = marked_turns(chat, lasting=in_batch)
    if chat.get("more_room"):
        request["max_tokens"] *= 2
    leading = list(takewhile(lambda turn: turn["role"] == "system", turns))
    request["messages"] = _system_after_user(_in_blocks(turns[len(leading) :]))
    if system := [turn["content"] for turn in leading if str(turn["content"]).strip()]:
        parts = [request["system"], *system] if "system" in request else system
        request["system"] = parts[0] if len(parts) == 1 else [block for part in parts for block in _blocks(part)]
    if "schema" in chat:
        schema = _acceptable(chat["schema"]) if chat.get("users_schema") else chat["schema"]
        request["output_config"] = request.get("output_config", {}) | {
            "format": {"type": "json_schema", "schema": schema}
        }
    for tool in chat.get("tools", ()):
        ours = {"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]}
        request["tools"] = [*request.get("tools", ()), ours]
    if sampling := {name: request.pop(name) for name in SAMPLING if name in request}:
        request["extra_body"] = request.get("extra_body", {}) | sampling
    return request


def _acceptable(schema: dict[str, Any]) -> dict[str, Any]:
    import anthropic

    try:
        if any(part.get("type") == "object" and not part.get("properties") for part in subschemas(schema)):
            raise ValueError("An object with no named properties would always come back empty. Use a list of pairs.")
        return anthropic.transform_schema(schema)
    except ValueError as error:
        raise WorkbenchError(f"Claude cannot take the prompt's schema. {error}") from None


def _in_blocks(turns: list[Turn]) -> list[Turn]:
    """The results of one turn's calls must all be in the next."""
    converted: list[Turn] = []
    for are_results, group in groupby(turns, lambda turn: turn["role"] == "tool"):
        if are_results:
            converted.append({"role": "user", "content": list(map(_result, group))})
        else:
            converted += map(_spoken, group)
    return converted


def _spoken(turn: Turn) -> Turn:
    if "native" in turn:
        return {"role": "assistant", "content": turn["native"]}
    if "tool_calls" not in turn:
        return inlined(turn, _file)
    calls = [
        {"type": "tool_use", "id": call["id"], "name": call["name"]}
        | {"input": call["args"] if isinstance(call["args"], dict) else {}}
        for call in map(tool_call, turn["tool_calls"])
    ]
    return {"role": "assistant", "content": [*(_blocks(turn["content"]) if turn["content"] else ()), *calls]}


def _result(turn: Turn) -> Block:
    block = {"type": "tool_result", "tool_use_id": turn["tool_call_id"], "content": turn["content"]}
    return block | {"is_error": True} if turn.get("failed") else block


def _file(path: Path) -> Block:
    media_type, data = base64_of(path)
    source = {"type": "base64", "media_type": media_type, "data": data}
    return {"type": "document" if kind_of(path) == "pdf" else "image", "source": source}


def _system_after_user(turns: list[Turn]) -> list[Turn]:
    """The API takes a system turn only between a user's turn and the reply, so it moves on to the next such place."""
    ordered: list[Turn] = []
    held: list[Turn] = []
    for turn in turns:
        if turn["role"] == "assistant" and ordered and ordered[-1]["role"] == "user":
            ordered, held = ordered + held, []
        (held if turn["role"] == "system" else ordered).append(turn)
    return ordered + held


def _blocks(content: str | list[Any]) -> list[Any]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content
