"""A conversation as typed messages: read from OpenAI's or Anthropic's form, and written in OpenAI's."""

import binascii
from base64 import b64decode
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from msgspec import UNSET, Struct

from workbench.cases import files, replies, values
from workbench.cases.schema import Case
from workbench.wording import quote

Speaker = Literal["system", "user", "assistant", "tool"]
Turn = dict[str, Any]
_SPEAKERS: dict[str, Speaker] = {
    **{"system": "system", "developer": "system", "user": "user", "human": "user"},
    **{"assistant": "assistant", "ai": "assistant", "tool": "tool", "function": "tool"},
}
NOT_RUN = "not run"
_FILE_BLOCKS = ("image", "image_url", "input_image", "document", "file", "input_file", "input_audio")

# None of these records can be part of a cycle, so the garbage collector need not track the many that a run makes.


class Text(Struct, frozen=True, gc=False):
    text: str


class File(Struct, frozen=True, gc=False):
    digest: str
    """Of its content, which is not kept here. Empty if only an address was given."""


class ToolCall(Struct, frozen=True, gc=False):
    name: str
    args: Any = UNSET
    details: Mapping[str, Any] = {}
    """Whatever else the target recorded about the call."""


class ToolResult(Struct, frozen=True, gc=False):
    call: int
    """Which of the conversation's tool calls it is for, counted from 0."""
    result: Any
    failed: bool | str = False
    """True if the tool raised, and NOT_RUN if the call could not even be made."""


Part = Text | File | ToolCall | ToolResult


class Message(Struct, frozen=True, gc=False):
    role: Speaker
    parts: tuple[Part, ...]

    @property
    def text(self) -> str | None:
        texts = [part.text for part in self.parts if isinstance(part, Text)]
        return "\n\n".join(texts) if texts else None


def saying(role: Speaker, text: str) -> Message:
    return Message(role, (Text(text),))


def opening_of(case: Case) -> tuple[Message, ...]:
    """A case's history and input."""
    return (*read(case.get("history", ())), saying("user", case["input"]))


def opening_size(messages: Sequence[Message], history: Sequence[Turn], text: str) -> int:
    """How many of an application's messages it was given: those up to the turn that has this input.

    An assistant's turn among them is the case's history or a worked example, and no word of the target's.
    """
    earlier = read(history)
    spoken = [message for message in messages if message.role != "system"]
    if not spoken or (spoken[0].role != "user" and spoken[0] not in earlier):
        return 0
    # No example has a tool call, so nothing from the first new one on is taken for the opening.
    acts = (at for at, message in enumerate(messages) if calls_in([message]) and message not in earlier)
    given = messages[: next(acts, None)]
    for sought in (text.casefold().strip(), ""):
        if found := _user_turns(given, sought)[len(_user_turns(earlier, sought)) :]:
            return found[0] + 1
    return max(_user_turns(given, ""), default=-1) + 1  # It has left out some of the history.


def _user_turns(messages: Sequence[Message], having: str) -> list[int]:
    texts = ((at, message.text) for at, message in enumerate(messages) if message.role == "user")
    return [at for at, text in texts if text is not None and having in text.casefold()]


def calls_in(messages: Sequence[Message]) -> list[ToolCall]:
    return [part for message in messages for part in message.parts if isinstance(part, ToolCall)]


def read(turns: Any, strict: bool = False) -> tuple[Message, ...]:
    """One message for each turn. ValueError says what is wrong with one.

    What a target hands over is read strictly, since a tool call in an unknown form would pass every ban.
    """
    if not isinstance(turns, list | tuple):
        raise ValueError(f"messages={quote(turns)} is not a list of turns, each with a role and content")
    reader = _Reader(strict)
    return tuple(map(reader.message, turns))


class _Reader:
    """Knows which calls are still without a result."""

    def __init__(self, strict: bool) -> None:
        self._strict, self._made = strict, 0
        self._open: list[tuple[Any, int]] = []

    def message(self, given: Any) -> Message:
        turn = values.storable(given)
        role = _SPEAKERS.get(str(turn.get("role") or turn.get("type")).lower()) if isinstance(turn, dict) else None
        if role is None:
            raise ValueError(f"{quote(turn)} in messages is not a system, user, assistant or tool turn")
        content = turn.get("content")
        if role == "tool":
            return Message(role, self._result(turn.get("tool_call_id"), content, turn.get("status") == "error"))
        blocks = content if isinstance(content, list) else [] if content is None else [content]
        parts = [part for block in blocks for part in self._parts(block)]
        if not any(isinstance(part, ToolCall) for part in parts):  # LangChain has each call in both places.
            asked = turn.get("tool_calls") or filter(None, [turn.get("function_call")])
            parts += [
                self._call(call.get("id"), call["name"], call.get("args", UNSET))
                for call in map(replies.tool_call, asked)
            ]
        if isinstance(turn.get("refusal"), str):
            parts.append(Text(turn["refusal"]))
        if any(isinstance(part, ToolCall) for part in parts):
            parts = [part for part in parts if not isinstance(part, Text) or part.text.strip()]
        if parts and role == "user" and all(isinstance(part, ToolResult) for part in parts):
            role = "tool"
        return Message(role, _joined(parts) or (Text(""),))

    def _parts(self, block: Any) -> Iterator[Part]:
        """A model's reasoning is left out."""
        kind = str(block.get("type", "")) if isinstance(block, dict) else ""
        if not isinstance(block, dict):
            yield Text(values.text(block))
        elif kind in ("tool_call", "function_call"):
            call = replies.tool_call(block)
            yield self._call(call.get("call_id") or call.get("id"), call["name"], call.get("args", UNSET))
        elif kind.endswith("tool_use"):
            yield self._call(block.get("id"), str(block.get("name")), block.get("input", UNSET))
        elif kind.endswith("tool_result"):
            yield from self._result(block.get("tool_use_id"), block.get("content"), bool(block.get("is_error")))
        elif kind in _FILE_BLOCKS:
            data = content_of(block)
            yield File(str(block.get("digest", "")) if data is None else files.content_digest(data))
        elif isinstance(text := block.get("text", block.get("refusal")), str):
            yield Text(text)
        elif self._strict and (not kind or "tool" in kind or "call" in kind):
            raise ValueError(f"{quote(block)} in messages is not in OpenAI's or Anthropic's form. Convert it")

    def _call(self, id: Any, name: str, args: Any) -> ToolCall:
        self._open.append((id, self._made))
        self._made += 1
        return ToolCall(name, args)

    def _result(self, id: Any, content: Any, failed: bool) -> tuple[Part]:
        """Without an id that was seen, it answers the oldest call that has no result."""
        if not self._open:  # As in a log that was cut short at its beginning.
            return (Text(values.text(content)),)
        at = next((at for at, (own, _) in enumerate(self._open) if own == id), 0)
        kinds = (
            {isinstance(block, dict) and block.get("type") for block in content} if isinstance(content, list) else {0}
        )
        if kinds and kinds <= {"text", *_FILE_BLOCKS}:
            content = "\n".join(str(block.get("text", f"({block['type']})")) for block in content)
        return (ToolResult(self._open.pop(at)[1], content, failed),)


def _joined(parts: Sequence[Part]) -> tuple[Part, ...]:
    """Neighbouring texts are pieces of one passage, as around a citation."""
    joined: list[Part] = []
    for part in parts:
        if joined and isinstance(part, Text) and isinstance(last := joined[-1], Text):
            joined[-1] = Text(last.text + part.text)
        else:
            joined.append(part)
    return tuple(joined)


def source_of(block: Mapping[str, Any]) -> str | None:
    """A file block's path, address or `data:` URL, in Anthropic's, OpenAI's or Inspect's form."""
    held = block.get("source") or block.get(str(block.get("type"))) or block
    if isinstance(held, Mapping):
        is_inline = held.get("type") == "base64"
        held = f"data:;base64,{held.get('data')}" if is_inline else held.get("url") or held.get("file_data")
    return held if isinstance(held, str) else None


def content_of(block: Mapping[str, Any]) -> bytes | None:
    return inline_content(source_of(block) or "")


def inline_content(source: str) -> bytes | None:
    """None unless it is a `data:` URL."""
    head, _, data = source.partition(",")
    try:
        return b64decode(data) if head.startswith("data:") and head.endswith(";base64") else None
    except binascii.Error:
        return None


def written(messages: Sequence[Message]) -> list[Turn]:
    """In OpenAI's form. Calls are numbered afresh, so that the same conversation is always written the same."""
    turns: list[Turn] = []
    made = 0
    for message in messages:
        calls = [written_call(call, f"call_{number}") for number, call in enumerate(calls_in([message]), made + 1)]
        results = [part for part in message.parts if isinstance(part, ToolResult)]
        content: Any = message.text
        if attached := [{"type": "file", "digest": part.digest} for part in message.parts if isinstance(part, File)]:
            content = [*attached, {"type": "text", "text": content or ""}]
        spoken = [{"role": message.role, "content": content} | ({"tool_calls": calls} if calls else {})]
        if content is None and not calls:
            spoken = []
        answers = list(map(_written_result, results))
        turns += [*spoken, *answers] if calls else [*answers, *spoken]
        made += len(calls)
    return turns


def written_call(call: ToolCall, id: str) -> Turn:
    arguments = values.text({} if call.args is UNSET else call.args)
    return {"id": id, "type": "function", "function": {"name": call.name, "arguments": arguments}}


def _written_result(part: ToolResult) -> Turn:
    return {"role": "tool", "tool_call_id": f"call_{part.call + 1}", "content": values.text(part.result)}
