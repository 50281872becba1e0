"""A logged conversation, and the many ways in which a request and its reply are written down."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from workbench.cases import messages, replies, values
from workbench.cases.cells import unpacked
from workbench.cases.messages import Message, Turn
from workbench.cases.schema import Case

_SHARE_GPT = {"human": "user", "gpt": "assistant", "model": "assistant", "bot": "assistant"}


@dataclass
class Conversation:
    place: str
    messages: tuple[Message, ...]
    context: list[Any] | None = None
    seconds: float = 0
    usage: list[dict[str, Any]] = field(default_factory=list)
    """For each call to a model, in Anthropic's or OpenAI's form."""
    error: str | None = None
    id: str | None = None
    passed: bool | None = None
    fields: Case = field(default_factory=dict)
    session: str | None = None
    """None unless it is one request, which a later one of the same session may have carried on."""

    @property
    def opening(self) -> int:
        """How many of its messages began it: those up to the first that the user wrote. 0 if there is none."""
        return next((at for at, message in enumerate(self.messages, 1) if message.role == "user"), 0)


def joined(logged: Sequence[Conversation]) -> list[Conversation]:
    """A log of requests has a conversation once for each step. Each step is taken into the one that carries it on."""
    whole: dict[int, Conversation] = {}
    open_ends: dict[str, list[int]] = {}
    for place, later in sorted(enumerate(logged), key=lambda item: len(item[1].messages)):
        whole[place] = later
        if later.session is None:
            continue
        ends = [values.digest(later.session)]
        for message in later.messages:
            ends.append(values.digest([ends[-1], _gist(message)]))
        if waiting := next((open_ends[end] for end in reversed(ends[:-1]) if open_ends.get(end)), None):
            earlier = whole.pop(waiting.pop(0))
            later.seconds, later.usage = earlier.seconds + later.seconds, [*earlier.usage, *later.usage]
            if earlier.context is not None:
                later.context = [*earlier.context, *(later.context or ())]
        open_ends.setdefault(ends[-1], []).append(place)
    return [whole[place] for place in sorted(whole)]


def _gist(message: Message) -> Any:
    """A system prompt may hold the time, and a reply is sent back without its padding."""
    text = "" if message.role == "system" else (message.text or "").strip()
    return message.role, text, [(call.name, values.canonical(call.args or {})) for call in messages.calls_in([message])]


def is_turns(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, Mapping) and (
        "role" in first or {"from", "value"} <= first.keys() or first.get("type") in ("human", "ai", "system")
    )


def asked(request: Any) -> list[Turn]:
    """A list of turns, a request's whole body, a function's arguments, or just what the user wrote."""
    request = unpacked(request)
    if is_turns(request):
        return list(_plain(request))
    if isinstance(request, Mapping):
        if request.keys() == {"args", "kwargs"}:
            given = (*request["args"], *request["kwargs"].values())
            if len(worded := [each for each in given if isinstance(each, str | list | Mapping)]) == 1:
                return asked(worded[0])
            if not request["args"]:
                return asked(request["kwargs"] or None)
        if name := next((name for name in ("messages", "input", "body") if request.get(name)), None):
            system = request.get("system") or request.get("instructions")
            return [*([{"role": "system", "content": system}] if system else []), *asked(request[name])]
        request = next(iter(request.values())) if len(request) == 1 else request
    return [] if request is None else [{"role": "user", "content": values.text(request)}]


def answered(response: Any) -> tuple[list[Turn], dict[str, Any]]:
    """The turns of a reply in any form, and its usage."""
    given = unpacked(response)
    if isinstance(given, Mapping) and isinstance(given.get("body"), Mapping):
        given = given["body"]
    if is_turns(given):
        return list(_plain(given)), {}
    if isinstance(given, list) and given and all(isinstance(block, Mapping) and "type" in block for block in given):
        return [{"role": "assistant", "content": given}], {}
    if isinstance(given, Mapping):
        usage = {"model": given.get("model"), **given["usage"]} if isinstance(given.get("usage"), Mapping) else {}
        if isinstance(given.get("choices"), list) and given["choices"]:
            return [{"role": "assistant", **given["choices"][0].get("message", {})}], usage
        if given.get("object") == "response":
            return list(_plain(given.get("output") or ())), usage
        if given.get("role") == "assistant":
            return [dict(given)], usage
        if is_turns(given.get("messages")):  # LangGraph gives the whole conversation back.
            later = takewhile(lambda turn: not _is_users(turn), reversed(list(_plain(given["messages"]))))
            if turns := list(later):
                return turns[::-1], usage
        if error_in(given):
            return [], {}
    return ([] if response in (None, "") else [{"role": "assistant", "content": values.text(response)}]), {}


def error_in(response: Any) -> str | None:
    """What a provider said in place of a reply."""
    match unpacked(response):
        case {"error": {"message": str(message)}} | {"body": {"error": {"message": str(message)}}}:
            return message
    return None


def _is_users(turn: Turn) -> bool:
    return turn.get("role", turn.get("type")) in ("user", "human")


def read(turns: Sequence[Turn]) -> tuple[Message, ...]:
    """Without a model's reasoning."""

    def said(turn: Turn) -> Turn:
        is_text = turn.get("role") == "assistant" and isinstance(turn.get("content"), str)
        return turn | {"content": replies.after_reasoning(turn["content"]) or ""} if is_text else turn

    return messages.read(list(map(said, turns)), strict=True)


def _plain(turns: Iterable[Any]) -> Iterator[Turn]:
    """In OpenAI's or Anthropic's form, from those of ShareGPT, the Responses API and OpenTelemetry."""
    for turn in turns:
        match turn:
            case {"from": str(who), "value": content}:
                yield {"role": _SHARE_GPT.get(who, who), "content": content}
            case {"type": "function_call"}:
                yield {"role": "assistant", "content": [turn]}
            case {"type": "function_call_output"}:
                yield {"role": "tool", "tool_call_id": turn.get("call_id"), "content": turn.get("output")}
            case {"type": str(kind)} if kind.endswith("_call"):  # One of the provider's own tools.
                call = {"id": turn.get("id"), "name": turn.get("name") or kind.removesuffix("_call")}
                yield {"role": "assistant", "content": [call | {"type": "tool_use", "input": turn.get("action") or {}}]}
            case {"type": "reasoning" | "mcp_list_tools"}:
                continue
            case {"role": str(role), "parts": list(parts)}:
                role = "user" if role == "tool" else _SHARE_GPT.get(role, role)
                yield {"role": role, "content": list(map(block_of, parts))}
            case {}:
                yield dict(turn)
            case _:
                raise ValueError(f"{turn!r:.80} is not a turn with a role and content")


def block_of(part: Any) -> Any:
    match part:
        case {"type": "text", "content": text}:
            return {"type": "text", "text": text}
        case {"type": "tool_call_response"}:
            result = part.get("response", part.get("result"))
            return {"type": "tool_result", "tool_use_id": part.get("id"), "content": result}
        case {"type": "blob" | "uri"}:
            return {"type": "file"}
    return part
