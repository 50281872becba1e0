"""A local server that answers as the Messages API is documented to, for testing with the real SDK.

api.reply = lambda body: "billing"                                      # text
api.reply = lambda body: {"text": "bil", "stop_reason": "max_tokens"}   # any fields of the message
api.reply = lambda body: {"thinking": "Hmm.", "text": "billing"}        # a thinking block first
api.reply = lambda body: {"calls": [("find", {"id": 7})]}               # tool calls
api.reply = lambda body: Status(429, retry_after=0.1)                   # an error
api.reply = lambda body: handler                                        # an aiohttp handler, for a broken server
"""

import asyncio
import json
import re
import threading
import time
from base64 import b64decode
from dataclasses import dataclass
from functools import cache
from typing import get_args
from uuid import uuid4

from aiohttp import web

KEY = "sk-ant-api03-stand-in-0123456789abcdefghijklmnop"
EXPIRED = object()
SIGNATURES = {
    "image": {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8", "image/gif": b"GIF8", "image/webp": b"RIFF"},
    "document": {"application/pdf": b"%PDF"},
}
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    500: "api_error",
    504: "timeout_error",
    529: "overloaded_error",
}


@dataclass(frozen=True)
class Status:
    """An error reply."""

    code: int
    message: str = "The request failed."
    retry_after: float | None = None


def text_of(content):
    """The text of a turn or a system prompt, which may be a string or blocks."""
    return content if isinstance(content, str) else "".join(block.get("text", "") for block in content)


def last_text(body):
    return text_of(body["messages"][-1]["content"])


def schema_of(body):
    return body.get("output_config", {}).get("format", {}).get("schema")


def default_reply(body):
    """The least that fits the schema if one is asked for, and otherwise an echo."""
    schema = schema_of(body)
    return json.dumps(_least(schema, schema)) if schema else last_text(body)


def _least(schema, root):
    if "$ref" in schema:
        return _least(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    if "anyOf" in schema:
        return _least(schema["anyOf"][0], root)
    if "enum" in schema or "const" in schema:
        return schema["enum"][0] if "enum" in schema else schema["const"]
    match schema["type"]:
        case "object":
            return {name: _least(schema["properties"][name], root) for name in schema.get("required", ())}
        case "array":
            return [_least(schema["items"], root)] * schema.get("minItems", 0)
        case kind:
            return {"string": "", "boolean": False, "integer": 0, "number": 0, "null": None}[kind]


class StandIn:
    """`reply` scripts the answers (`default_reply` unless you set it), after `delay` seconds.

    `requests` holds every body received, refused ones too, and `peak` the most that were open at once.
    Past `most_open` at once, or `a_second` on average, a request gets a 429, and counts in `refused`.
    It works on `slots` requests at once, and the others wait their turn.
    `batches` holds each batch's requests, and none ends while `batches_end` is false.
    """

    def __init__(self):
        from anthropic.types import Model

        self.key = KEY
        self.models = set(get_args(get_args(Model)[0]))
        self.reply = default_reply
        self.delay = 0.0
        self.requests = []
        self.peak = 0
        self.most_open = self.a_second = float("inf")
        self.retry_after, self.refused = 1, 0
        self.slots, self._turns, self._cache = 10_000, None, set()
        self.batches, self.batches_end = {}, True
        self._open, self._tokens, self._filled = 0, 0.0, 0.0
        self.after_accepting = lambda: asyncio.sleep(0)  # What it gives, if anything, is the reply to a new batch.
        self._batch_results = {}

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        app = web.Application(client_max_size=256 * 2**20)
        self._route(app.router)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        self._loop.run_until_complete(self._runner.setup())
        self._loop.run_until_complete(web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start())
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _route(self, router):
        router.add_post("/v1/messages", self._messages)
        router.add_post("/model/{bedrock}/invoke", self._messages)
        router.add_post("/projects/{project}/locations/{region}/publishers/anthropic/models/{vertex}", self._messages)
        router.add_post("/v1/messages/batches", self._create_batch)
        router.add_get("/v1/messages/batches/{id}", self._batch)
        router.add_get("/v1/messages/batches/{id}/results", self._results)

    def _respond(self, reply, body, cached=()):
        return _response(reply, body, cached)

    async def _messages(self, request):
        if request.content_length > 32 * 2**20:
            return self._respond(Status(413, "Request exceeds the maximum allowed number of bytes."), {})
        body = await request.json()
        if cloud_id := request.match_info.get("bedrock") or request.match_info.get("vertex"):
            if "model" in body or not body.pop("anthropic_version", None):
                return self._respond(Status(400, "The body takes anthropic_version, and no model."), {})
            body["model"] = re.search(r"claude-[a-z]+-\d-\d", cloud_id)[0]
        self.requests.append(body)
        if self._over_the_limit():
            self.refused += 1
            return self._respond(Status(429, "This request would exceed your rate limit.", self.retry_after), body)
        self._open += 1
        self.peak = max(self.peak, self._open)
        try:
            headers = (
                {"anthropic-version": "in the body", **{k.lower(): v for k, v in request.headers.items()}}
                if cloud_id
                else request.headers
            )
            if refusal := self._refusal(headers, body):
                return self._respond(refusal, body)
            cached = self._cache.copy()  # An entry exists only once the reply that writes it has begun.
            self._turns = self._turns or asyncio.Semaphore(self.slots)
            async with self._turns:
                await asyncio.sleep(self.delay)
            reply = self.reply(body)
            if callable(reply):
                return await reply(request)
            if not isinstance(reply, Status):
                self._cache.add(_marked(body)[0])
            return self._respond(reply, body, cached)
        finally:
            self._open -= 1

    def _over_the_limit(self):
        """The rate is a bucket that holds one second's worth."""
        now = time.monotonic()
        self._tokens, self._filled = min(self._tokens + (now - self._filled) * self.a_second, self.a_second), now
        if over := self._open >= self.most_open or self._tokens < 1:
            return over
        self._tokens -= 1
        return False

    async def _create_batch(self, request):
        requests = (await request.json())["requests"]
        if not self._has_key(request.headers):
            return _response(Status(401, "invalid x-api-key"), {})
        ids = {each["custom_id"] for each in requests}
        if len(requests) > 100_000:
            return _response(Status(400, "requests: List should have at most 100000 items"), {})
        if len(ids) < len(requests) or not all(re.fullmatch(r"[\w-]{1,64}", id) for id in ids):
            return _response(Status(400, "custom_id: must be unique, and 1 to 64 letters, digits, - or _"), {})
        self.batches[id := f"msgbatch_{uuid4().hex[:24]}"] = requests
        results = [
            {"custom_id": each["custom_id"], "result": self._result(each["params"], request)} for each in requests
        ]
        self._batch_results[id] = results[::-1]
        if fault := await self.after_accepting():
            return _response(fault, {})
        return web.json_response({"id": id, "type": "message_batch", "processing_status": "in_progress"})

    def _result(self, body, request):
        reply = self._refusal(request.headers, body) or self.reply(body)
        if isinstance(reply, Status):
            error = {"type": ERROR_TYPES[reply.code], "message": reply.message}
            return {"type": "errored", "error": {"type": "error", "error": error}}
        if reply is EXPIRED:
            return {"type": "expired"}
        return {"type": "succeeded", "message": _message(reply, body, tier="batch")}

    async def _batch(self, request):
        if (id := request.match_info["id"]) not in self.batches:
            return _response(Status(404, "No such batch."), {})
        status = {"processing_status": "ended", "results_url": f"{request.url}/results"} if self.batches_end else {}
        return web.json_response({"id": id, "type": "message_batch", "processing_status": "in_progress"} | status)

    async def _results(self, request):
        return web.Response(text="".join(json.dumps(r) + "\n" for r in self._batch_results[request.match_info["id"]]))

    def _has_key(self, headers):
        return headers.get("x-api-key") == self.key or headers.get("authorization") == f"Bearer {self.key}"

    def _refusal(self, headers, body):
        if not self._has_key(headers):
            return Status(401, "invalid x-api-key")
        if "anthropic-version" not in headers:
            return Status(400, "anthropic-version: header is required")
        if problem := next(_problems(body), None):
            return Status(400, problem)
        if body["model"] not in self.models:
            return Status(404, f"model: {body['model']}")
        return None


def _problems(body):
    for name in ("model", "max_tokens", "messages"):
        if not body.get(name):
            yield f"{name}: Field required"
    for name in body.keys() - _fields():  # temperature, top_p and top_k are among those that it has dropped.
        yield f"{name}: Extra inputs are not permitted"
    if body["max_tokens"] > 128_000:
        yield f"max_tokens: {body['max_tokens']} > 128000, which is the maximum allowed number of output tokens"
    if body.get("tool_choice", {}).get("type") in ("any", "tool") and body["model"].endswith("5-6"):
        yield "tool_choice: forcing a tool is not supported for this model"
    if schema := schema_of(body):
        yield from _schema_problems(schema)
    if not isinstance(body.get("system", ""), str | list):
        yield "system: Input should be a valid list"
    for index, turn in enumerate(body["messages"]):
        content = turn.get("content")
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        if turn.get("role") not in ("user", "assistant", "system")[: 3 if index else 2]:
            yield f"messages.{index}.role: Input should be 'user' or 'assistant'"
        around = [other.get("role") for other in body["messages"][max(index - 1, 0) : index + 2]]
        if turn.get("role") == "system" and (around[0] == "assistant" or around[2:] == ["user"]):
            yield f"messages.{index}: a system message must follow a user message, and be last or before the reply"
        if not blocks or any(block["type"] == "text" and not block["text"].strip() for block in blocks):
            yield f"messages.{index}: text content blocks must contain non-whitespace text"
        yield from (f"messages.{index}: {problem}" for block in blocks or () for problem in _block_problems(block))
        if turn.keys() != {"role", "content"}:
            yield f"messages.{index}: Extra inputs are not permitted"
        asked = _ids(body["messages"][index - 1], "tool_use", "id") if index else []
        if sorted(_ids(turn, "tool_result", "tool_use_id")) != sorted(asked):
            yield f"messages.{index}: each tool_use must have a tool_result in the next message"
    for tool in body.get("tools", ()):
        if "type" not in tool and not (
            re.fullmatch(r"[\w-]{1,128}", tool["name"]) and tool["input_schema"]["type"] == "object"
        ):
            yield "tools: each needs a name, and an object as its input_schema"
    if body["messages"][-1]["role"] == "assistant":
        yield "This model does not support assistant message prefill. The conversation must end with a user message."


def _ids(turn, kind, key):
    return [block[key] for block in turn["content"] if isinstance(block, dict) and block["type"] == kind]


def _block_problems(block):
    if block["type"] == "thinking" and block.get("signature") != "stand-in":
        yield "thinking blocks cannot be modified"
    if block["type"] in ("image", "document") and block["source"]["type"] == "base64":
        media_type, data = block["source"]["media_type"], block["source"]["data"]
        if not b64decode(data[:24]).startswith(SIGNATURES[block["type"]].get(media_type, ())):
            yield f"the {block['type']} does not match the provided media type {media_type}"
        if block["type"] == "image" and len(data) > 10 * 2**20:
            yield "image exceeds 10 MB maximum"
    elif block["type"] not in ("text", "thinking", "image", "document") and not block["type"].endswith(
        ("tool_use", "tool_result")
    ):
        yield f"Input tag {block['type']!r} does not match any of the expected tags"


@cache
def _fields():
    from anthropic.types.message_create_params import MessageCreateParamsNonStreaming

    return set(MessageCreateParamsNonStreaming.__annotations__)


def _schema_problems(schema, root=None, following=()):
    for keyword in schema.keys() & {
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "multipleOf",
        "oneOf",
    }:
        yield f"output_config.format.schema: {keyword} is not supported"
    if schema.get("type") == "object" and schema.get("additionalProperties") is not False:
        yield "output_config.format.schema: additionalProperties must be false for an object"
    root, parts = root or schema, [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    if (reference := schema.get("$ref")) in following:
        yield "output_config.format.schema: recursive schemas are not supported"
    elif reference:
        target = root if reference == "#" else root["$defs"][reference.rpartition("/")[2]]
        yield from _schema_problems(target, root, (*following, reference))
    for part in [*parts, schema["items"]] if "items" in schema else parts:
        yield from _schema_problems(part, root, following)


def _marked(body):
    """The text up to the last cache mark, and that mark's lifetime."""
    text, marked = "", ("", None)
    for content in (body.get("system", ""), *(turn["content"] or "" for turn in body["messages"])):
        for block in [{"text": content}] if isinstance(content, str) else content:
            text += block.get("text", "")
            if "cache_control" in block:
                marked = text, block["cache_control"].get("ttl", "5m")
    return marked


def _response(reply, body, cached=()):
    headers = {"request-id": f"req_{uuid4().hex[:24]}"}
    if not isinstance(reply, Status):
        return web.json_response(_message(reply, body, cached), headers=headers)
    if reply.retry_after is not None:
        headers["retry-after"] = str(reply.retry_after)
    error = {"type": ERROR_TYPES.get(reply.code, "api_error"), "message": reply.message}
    return web.json_response(
        {"type": "error", "error": error, "request_id": headers["request-id"]}, status=reply.code, headers=headers
    )


def _message(reply, body, cached=(), tier="standard"):
    fields = {"text": reply} if isinstance(reply, str) else dict(reply)
    thinking, text = fields.pop("thinking", ""), fields.pop("text", "")
    if len(thinking + text) > (room := 4 * body["max_tokens"]):  # Thinking counts toward the cap.
        thinking, text, fields["stop_reason"] = thinking[:room], text[: max(room - len(thinking), 0)], "max_tokens"
    content = [{"type": "thinking", "thinking": thinking, "signature": "stand-in"}] if thinking else []
    content += [{"type": "text", "text": text}] if text else []
    for name, args in fields.pop("calls", ()):
        content.append({"type": "tool_use", "id": f"toolu_{uuid4().hex[:24]}", "name": name, "input": args})
        fields.setdefault("stop_reason", "tool_use")
    prefix, lifetime = _marked(body)
    read, written = (len(prefix) // 4, 0) if prefix in cached else (0, len(prefix) // 4)
    usage = {
        "input_tokens": _tokens(json.dumps([body.get("system"), body["messages"]])) - read - written,
        "output_tokens": _tokens(thinking + text),
        "cache_creation_input_tokens": written,
        "cache_read_input_tokens": read,
        "cache_creation": {f"ephemeral_{each}_input_tokens": written * (each == lifetime) for each in ("5m", "1h")},
        "service_tier": tier,
        "inference_geo": body.get("inference_geo", "global"),
    }
    return {
        "id": f"msg_{uuid4().hex[:24]}",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": content,
        "stop_reason": "end_turn",
        "stop_sequence": None,
        **fields,
        "usage": usage | fields.get("usage", {}),
    }


def _tokens(text):
    return len(text) // 4 + 1
