"""The stand-in, speaking OpenAI's Chat Completions. `reply` gives a text, a Status, or a dict of `text`, `calls`,
`refusal`, `finish_reason` and `usage`.
"""

import json
import re
from base64 import b64decode
from uuid import uuid4

from aiohttp import web

from tests.standin import SIGNATURES, StandIn, Status, _least, last_text

_KEYS = {
    **{role: {"role", "content", "name"} for role in ("system", "developer", "user")},
    "assistant": {"role", "content", "name", "tool_calls", "refusal"},
    "tool": {"role", "content", "tool_call_id"},
}


def default_reply(body):
    schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
    return json.dumps(_least(schema, schema)) if schema else last_text(body)


class CompletionsStandIn(StandIn):
    """With `key = None` it takes any, as a local server does."""

    def __init__(self):
        super().__init__()
        self.key, self.reply = "sk-proj-stand-in-0123456789abcdefghijklmnop", default_reply
        self.models = {"gpt-4o-mini", "gpt-oss-20b", "llama3.2"}

    def _route(self, router):
        router.add_post("/v1/chat/completions", self._messages)

    def _refusal(self, headers, body):
        if self.key and not self._has_key(headers):
            return Status(401, "Incorrect API key provided.")
        if problem := next(_problems(body), None):
            return Status(400, problem)
        return None if body["model"] in self.models else Status(404, f"The model `{body['model']}` does not exist.")

    def _respond(self, reply, body, cached=()):
        if isinstance(reply, Status):
            headers = {} if reply.retry_after is None else {"retry-after-ms": str(round(1000 * reply.retry_after))}
            error = {"message": reply.message, "type": "invalid_request_error", "param": None, "code": None}
            return web.json_response({"error": error}, status=reply.code, headers=headers)
        fields = {"text": reply} if isinstance(reply, str) else reply
        message = {
            "role": "assistant",
            "content": fields.get("text"),
            "refusal": fields.get("refusal"),
            "annotations": [],
        }
        for name, args in fields.get("calls", ()):
            function = {"name": name, "arguments": args if isinstance(args, str) else json.dumps(args)}
            message.setdefault("tool_calls", []).append(
                {"id": f"call_{uuid4().hex}", "type": "function", "function": function}
            )
        finish = fields.get("finish_reason", "tool_calls" if "calls" in fields else "stop")
        return web.json_response(
            {
                "id": f"chatcmpl-{uuid4().hex}",
                "object": "chat.completion",
                "model": body["model"],
                "choices": [{"index": 0, "message": message, "finish_reason": finish}],
                "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110} | fields.get("usage", {}),
            }
        )


def _problems(body):
    from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

    for name in body.keys() - CompletionCreateParamsNonStreaming.__annotations__.keys():
        yield f"Unrecognized request argument supplied: {name}"
    waiting = set()
    for turn in body["messages"]:
        for name in turn.keys() - _KEYS[turn["role"]]:
            yield f"Unknown parameter: 'messages.{name}'."
        if waiting and turn["role"] != "tool":
            yield "An assistant message with 'tool_calls' must be followed by tool messages for each 'tool_call_id'."
        if turn["role"] == "tool" and turn["tool_call_id"] not in waiting:
            yield "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'."
        waiting = waiting - {turn.get("tool_call_id")} | {call["id"] for call in turn.get("tool_calls", ())}
        if not isinstance(turn["content"], str | list) and not turn.get("tool_calls"):
            yield "Invalid value for 'content': expected a string."
        for part in turn["content"] if isinstance(turn["content"], list) else ():
            yield from _part_problems(part)
    if body.get("tools") == []:
        yield "Invalid 'tools': empty array."
    if (asked := body.get("response_format", {}).get("json_schema")) and asked.get("strict"):
        yield from _strict_problems(asked["schema"])


def _part_problems(part):
    if part["type"] not in ("text", "image_url", "file"):
        yield f"Invalid value: {part['type']!r}."
    elif part["type"] != "text":
        is_image = part["type"] == "image_url"
        media_type, data = re.fullmatch(
            "data:(.*?);base64,(.*)", part[part["type"]]["url" if is_image else "file_data"]
        ).groups()
        if not b64decode(data[:24]).startswith(SIGNATURES["image" if is_image else "document"].get(media_type, ())):
            yield "You uploaded an unsupported file."
        if not is_image and "filename" not in part["file"]:
            yield "Missing required parameter: 'file.filename'."


def _strict_problems(schema):
    if schema.get("type") == "object" and schema.get("additionalProperties") is not False:
        yield "Invalid schema: 'additionalProperties' is required to be supplied and to be false."
    if set(schema.get("required", ())) != set(schema.get("properties", ())):
        yield "Invalid schema: 'required' must include every key in properties."
    if "oneOf" in schema or ("$ref" in schema and len(schema) > 1):
        yield "Invalid schema: 'oneOf' is not permitted, and $ref cannot have keywords."
    parts = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", ())]
    for part in [*parts, schema["items"]] if "items" in schema else parts:
        yield from _strict_problems(part)
