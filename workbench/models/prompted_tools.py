"""Tools for a local model. Each family has its own syntax for calls, or none, so it is held to one JSON form."""

import json
from typing import Any

from workbench.cases.answers import Output
from workbench.cases.messages import Turn
from workbench.cases.replies import tool_call
from workbench.cases.values import text
from workbench.models.chat import Chat
from workbench.models.structured import object_schema

_HOW = (
    'To use a tool, reply {"tool": its name, "arguments": {...}}, and you will be given its result. '
    'To speak to the user, reply {"answer": what you say}. The tools are:'
)


def asking(chat: Chat) -> Chat:
    """The same request, with its tools in the system prompt and the schema, and any earlier calls in words."""
    if "tools" not in chat:
        worded = chat.copy()
        worded["messages"] = [_in_words(t) if t["role"] == "tool" or "tool_calls" in t else t for t in chat["messages"]]
        return worded
    answer: dict[str, Any] = chat.get("schema", {"type": "string"})
    parts = [answer, *(tool["parameters"] for tool in chat["tools"])]
    forms = [object_schema(tool={"const": tool["name"]}, arguments=tool["parameters"]) for tool in chat["tools"]]
    shared = {name: schema for part in parts for name, schema in part.get("$defs", {}).items()}
    system = [turn["content"] for turn in chat["messages"] if turn["role"] == "system"]
    system += [_HOW, "\n".join(map(json.dumps, chat["tools"]))]
    turns = [_in_words(turn) for turn in chat["messages"] if turn["role"] != "system"]
    return {
        "messages": [{"role": "system", "content": "\n\n".join(map(text, system))}, *turns],
        "schema": {"anyOf": [*forms, object_schema(answer=answer)], "$defs": shared},
        "users_schema": True,
    }


def _in_words(turn: Turn) -> Turn:
    if turn["role"] == "tool":
        return {"role": "user", "content": f"The tool returned: {turn['content']}"}
    if turn["role"] != "assistant":
        return turn
    said: dict[str, Any] = {"answer": turn["content"]}
    if calls := turn.get("tool_calls"):
        said = {"tool": calls[0]["function"]["name"], "arguments": tool_call(calls[0])["args"]}
    return {"role": "assistant", "content": json.dumps(said, ensure_ascii=False)}


def read(reply: Output) -> Output:
    if reply.stop_reason == "max_tokens":
        return reply
    said = json.loads(reply)
    trace = [{"name": said["tool"], "args": said["arguments"]}] if "tool" in said else []
    output = Output(text(said.get("answer", "")), trace=trace, usage=reply.usage)
    output.stop_reason = "tool_use" if trace else reply.stop_reason
    return output
