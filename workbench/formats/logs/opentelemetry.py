"""OpenTelemetry's JSON, from OTLP or the console exporter, in the GenAI and OpenInference conventions."""

from collections.abc import Iterator, Mapping
from typing import Any

from workbench.cases.cells import unpacked
from workbench.cases.messages import Turn
from workbench.formats.logs import conversations
from workbench.formats.logs.spans import Span, moment

Attributes = Mapping[str, Any]
_CALLS = ("chat", "text_completion", "generate_content")


def spans_in(place: str, record: Mapping[str, Any]) -> Iterator[Span] | None:
    """None if the record is not OpenTelemetry's."""
    if "attributes" in record:
        context = unpacked(record.get("context"))
        if "spanId" in record or (isinstance(context, Mapping) and "trace_id" in context):
            return iter([_span(place, record)])
    match record.get("resourceSpans") or record.get("batches") or [record]:
        case [{"scopeSpans": _} | {"resource": {"attributes": _}}, *_] as resources:
            scopes = (scope for resource in resources for scope in resource.get("scopeSpans", ()))
            return (_span(place, span) for scope in scopes for span in scope.get("spans", ()))
    return None


def _span(place: str, given: Mapping[str, Any]) -> Span:
    attributes, status = unpacked(given.get("attributes")) or {}, unpacked(given.get("status")) or {}
    if isinstance(attributes, list):
        attributes = _unwrapped({"kvlistValue": {"values": attributes}})
    kind, operation = attributes.get("openinference.span.kind"), attributes.get("gen_ai.operation.name")
    span = Span(
        place,
        given.get("traceId") or unpacked(given["context"])["trace_id"],
        moment(given.get("startTimeUnixNano") or given.get("start_time")),
        moment(given.get("endTimeUnixNano") or given.get("end_time")),
        is_root=not (given.get("parentSpanId") or given.get("parent_id")),
        usage=_usage(attributes),
        session=str(attributes.get("gen_ai.conversation.id") or attributes.get("session.id") or ""),
    )
    span.asked, span.answered = _gen_ai(attributes)
    span.is_call = kind == "LLM" or operation in _CALLS or (bool(span.asked) and operation is None)
    if not span.asked:
        span.asked, span.answered = _open_inference(attributes, span.is_call or span.is_root)
    if kind == "RETRIEVER" or operation == "retrieval":
        documents = [each["document"] for each in _listed(attributes, "retrieval.documents")]
        span.passages = list(map(passage, documents or unpacked(attributes.get("gen_ai.retrieval.documents")) or ()))
    if status.get("code", status.get("status_code")) in (2, "ERROR", "STATUS_CODE_ERROR"):
        span.error = status.get("message") or status.get("description") or "the call failed"
    return span


def passage(document: Any) -> Any:
    if not isinstance(document, Mapping):
        return document
    text = next((document[name] for name in ("content", "text", "page_content") if name in document), None)
    return document if text is None else text if document.get("id") is None else {"id": document["id"], "text": text}


def _unwrapped(value: Mapping[str, Any]) -> Any:
    """OTLP puts each value in an object that names its type."""
    kind, inner = next(iter(value.items()), (None, None))
    match kind, inner:
        case "kvlistValue", dict(pairs):
            return {pair["key"]: _unwrapped(pair.get("value", {})) for pair in pairs.get("values", ())}
        case "arrayValue", dict(items):
            return list(map(_unwrapped, items.get("values", ())))
        case "intValue", str(digits):
            return int(digits)
    return inner


def _listed(attributes: Attributes, prefix: str) -> list[Any]:
    """The list that attributes such as `prefix.0.role` spell out."""
    tree: dict[str, Any] = {}
    for name, value in attributes.items():
        if name.startswith(f"{prefix}."):
            *path, last = name.removeprefix(f"{prefix}.").split(".")
            branch = tree
            for step in path:
                branch = branch.setdefault(step, {})
            branch[last] = value
    return _items(tree)


def _items(numbered: Mapping[str, Any]) -> list[Any]:
    return [numbered[key] for key in sorted(filter(str.isdecimal, numbered), key=int)]


def _gen_ai(attributes: Attributes) -> tuple[list[Turn], list[Turn]]:
    """Earlier editions of the convention have an attribute for each part of each turn."""
    if "gen_ai.input.messages" not in attributes:
        asked, answered = (list(map(_flat_turn, _listed(attributes, f"gen_ai.{n}"))) for n in ("prompt", "completion"))
        return asked, answered
    system = unpacked(attributes.get("gen_ai.system_instructions"))
    blocks = list(map(conversations.block_of, system)) if isinstance(system, list) else system
    asked = conversations.asked({"system": blocks, "messages": attributes["gen_ai.input.messages"]})
    return asked, conversations.answered(attributes.get("gen_ai.output.messages"))[0]


def _flat_turn(turn: Mapping[str, Any]) -> Turn:
    blocks = unpacked(content := turn.get("content"))
    is_blocks = isinstance(blocks, list) and all(isinstance(block, dict) and "type" in block for block in blocks)
    calls = [call.get("tool_call", call) for call in _items(turn.get("tool_calls", {}))]
    return {"role": "assistant", **turn, "content": blocks if is_blocks and blocks else content, "tool_calls": calls}


def _open_inference(attributes: Attributes, may_have_words: bool) -> tuple[list[Turn], list[Turn]]:
    def turn(entry: Mapping[str, Any]) -> Turn:
        message = entry["message"]
        parts = [part.get("message_content", {}) for part in _items(message.get("contents", {}))]
        blocks = [part for part in parts if part.get("type") in ("text", "image")]
        return _flat_turn(message) | ({"content": blocks} if blocks else {})

    if not may_have_words:
        return [], []
    asked, answered = (list(map(turn, _listed(attributes, f"llm.{n}_messages"))) for n in ("input", "output"))
    return (
        asked or conversations.asked(attributes.get("input.value")),
        answered or conversations.answered(attributes.get("output.value"))[0],
    )


def _usage(attributes: Attributes) -> dict[str, Any]:
    """Both conventions count cached tokens within the input, as OpenAI does."""

    def first(*names: str) -> Any:
        return next((attributes[name] for name in names if attributes.get(name) is not None), None)

    cached = first("gen_ai.usage.cache_read.input_tokens", "llm.token_count.prompt_details.cache_read")
    stored = first("gen_ai.usage.cache_creation.input_tokens", "llm.token_count.prompt_details.cache_write")
    usage = {
        "prompt_tokens": first("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
        "completion_tokens": first(
            "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"
        ),
        "cost": first("llm.cost.total", "gen_ai.usage.cost"),
    }
    if not (usage := {name: amount for name, amount in usage.items() if amount is not None}):
        return {}
    model = first("gen_ai.response.model", "llm.model_name", "gen_ai.request.model")
    return usage | {"model": model, "prompt_tokens_details": {"cached_tokens": cached, "cache_write_tokens": stored}}
