"""Claude, through the official SDK."""

from __future__ import annotations

import inspect
import json
import os
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from workbench import redaction
from workbench.cases import values
from workbench.cases.trials import Output
from workbench.errors import WorkbenchError, nearest
from workbench.models import loop
from workbench.models.caching import marked_turns
from workbench.models.chat import Abilities, Chat, Endpoint

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic

FAST_MODEL = "claude-haiku-5-5"
JUDGE_MODEL = "claude-sonnet-5-6"
MAX_TOKENS = 16_000
"""The default models think before they answer, and that counts toward it."""

_CREDENTIALS = ("api_key", "auth_token", "credentials", "config", "profile")
_CLIENT_OPTIONS = (*_CREDENTIALS, "base_url", "default_headers", "default_query", "timeout", "max_retries")
_BETA = "anthropic-beta"
_SAMPLING = ("temperature", "top_p", "top_k")  # The SDK has dropped these, but other servers still take them.
_BATCH_TRANSPORT = ("extra_headers", "extra_query", "workspace_id")  # What every call on a batch takes.
_TRANSPORT = (*_BATCH_TRANSPORT, "user_profile_id")


class Claude:
    """A Claude model, or any server that speaks the Messages API.

    The key comes from ANTHROPIC_API_KEY. Options go to the SDK's client (`api_key`, `base_url`) or to each request.

    >>> Claude("claude-sonnet-5-6", max_tokens=500)
    Claude('claude-sonnet-5-6')
    """

    can = Abilities(reuse=True, batches=True, caching=True, more_room=True)

    def __init__(self, model: str = FAST_MODEL, **options: Any) -> None:
        self.model = model
        self._client_options = {name: options.pop(name) for name in _CLIENT_OPTIONS if name in options}
        self._options = {"max_tokens": MAX_TOKENS, **options}
        for name in _CREDENTIALS:
            redaction.register(self._client_options.get(name))
        for name, value in self._headers_and_query().items():
            if name != _BETA:
                redaction.register(value)

    def __repr__(self) -> str:
        return f"Claude({self.model!r})"

    @property
    def transport(self) -> dict[str, Any]:
        """The options that go in a request's headers or address, and not in its body."""
        return {name: self._options[name] for name in _BATCH_TRANSPORT if name in self._options}

    def describe(self) -> dict[str, Any]:
        options = {name: value for name, value in sorted(self._options.items()) if name not in _TRANSPORT}
        server = self._client_options.get("base_url") or os.environ.get("ANTHROPIC_BASE_URL")
        described: dict[str, Any] = {"model": self.model, "options": redaction.redact_within(values.plain(options))}
        if server:
            described["server"] = redaction.redact(str(server))
        sent = redaction.custom_headers() | self._headers_and_query()
        if beta := sent.pop(_BETA, None):
            described["beta"] = beta
        # A gateway may choose the model by a header. Any header may be a credential, so only a hash is kept.
        if routing := sorted((name, value) for name, value in sent.items() if not redaction.is_secret_name(name)):
            described["headers"] = values.digest(routing)
        return described

    def _headers_and_query(self) -> dict[str, str]:
        given, sent = self._client_options | self._options, dict[str, str]()
        for option in ("default_headers", "default_query", "extra_headers", "extra_query"):
            sent |= {name.lower(): value for name, value in (given.get(option) or {}).items() if isinstance(value, str)}
        return sent

    def connect(self) -> Endpoint:
        client = self.client()

        async def send(chat: Chat) -> Output:
            # As JSON, since building the SDK's own objects is a good part of a call's work.
            response = await client.messages.with_raw_response.create(**self.request(chat))
            return self.read(json.loads(await response.read()))

        async def call(chat: Chat) -> Output:
            try:
                return await send(chat)
            except Exception as error:
                if not client.credentials or getattr(error, "status_code", None) != 401:
                    raise
            return await send(chat)  # The SDK has dropped the expired token, and fetches another.

        def close() -> None:
            loop.start(client.close()).exception(timeout=5)

        # Limits are an account's, and a changed option may be rejected, so neither inherits what another could take.
        key = values.digest([self.describe(), client.api_key or client.auth_token])
        return Endpoint(call, True, close, may_queue=client.base_url.host != "api.anthropic.com", key=key)

    def client(self) -> AsyncAnthropic:
        import anthropic

        takes = [*inspect.signature(anthropic.resources.AsyncMessages.create).parameters, *_SAMPLING, *_CLIENT_OPTIONS]
        takes = [name for name in takes if name not in ("self", "messages", "stream")]
        if unknown := [name for name in self._options if name not in takes]:
            raise WorkbenchError(f"Claude has no option {unknown[0]!r}. {nearest(unknown[0], takes)}")
        # The scheduler does the retrying and timing out: the SDK's own would hide rate limits from it.
        options = {"max_retries": 0, "timeout": anthropic.Timeout(3600, connect=10), **self._client_options}
        # aiohttp takes far less CPU a call than the default, but refuses a password in the address.
        address = str(options.get("base_url") or os.environ.get("ANTHROPIC_BASE_URL"))
        transport = None if "@" in address else anthropic.DefaultAioHttpClient()
        if "@" in address and (key := options.get("api_key") or os.environ.get("ANTHROPIC_API_KEY")):
            # That password takes the Authorization header, in which the key would go.
            options["default_headers"] = {"X-Api-Key": key, **options.get("default_headers", {})}
        client = anthropic.AsyncAnthropic(http_client=transport, **options)
        if not (client.api_key or client.auth_token or client.credentials):
            raise NoKey(
                "Claude needs a key, and ANTHROPIC_API_KEY is not set. Set it, or use another model: "
                "wb.Local(model_id), or a function (messages) -> str."
            )
        return client

    def request(self, chat: Chat, in_batch: bool = False) -> dict[str, Any]:
        """The arguments of `messages.create`."""
        request = {"model": self.model, **self._options}
        turns = chat["messages"]
        if "shared" in chat and "cache_control" not in str(self._options):
            turns = marked_turns(chat, lasting=in_batch)
        if chat.get("more_room"):
            request["max_tokens"] *= 2
        leading = list(takewhile(lambda turn: turn["role"] == "system", turns))
        request["messages"] = _system_after_user(turns[len(leading) :])
        if system := [turn["content"] for turn in leading if str(turn["content"]).strip()]:
            parts = [request["system"], *system] if "system" in request else system
            request["system"] = parts[0] if len(parts) == 1 else [block for part in parts for block in _blocks(part)]
        if "schema" in chat:
            structured = {"format": {"type": "json_schema", "schema": chat["schema"]}}
            request["output_config"] = request.get("output_config", {}) | structured
        if sampling := {name: request.pop(name) for name in _SAMPLING if name in request}:
            request["extra_body"] = request.get("extra_body", {}) | sampling
        return request

    def batch_request(self, chat: Chat) -> dict[str, Any]:
        request = {name: value for name, value in self.request(chat, in_batch=True).items() if name not in _TRANSPORT}
        return dict(request.pop("extra_body", {}), **request)

    def trial_request(self, chat: Chat) -> dict[str, Any]:
        """One with the options and schema of this chat, that costs next to nothing."""
        tiny: Chat = {"messages": [{"role": "user", "content": "This is a test. Reply as briefly as you can."}]}
        if "schema" in chat:
            tiny["schema"] = chat["schema"]
        request = self.request(tiny)
        if "output-300k" in self.describe().get("beta", ""):  # Only batches may be that long.
            request["max_tokens"] = MAX_TOKENS
        return request

    def read(self, message: Any, in_batch: bool = False) -> Output:
        """From the JSON of a message."""
        if not isinstance(message, dict) or not isinstance(message.get("content"), list):
            raise ConnectionError(f"The server's reply is not a message: {str(message)[:200]}")
        output = Output(message | {"type": "message", "role": "assistant", "model": message.get("model") or self.model})
        if in_batch:
            output.usage["service_tier"] = "batch"
        if not output.usage.get("inference_geo"):
            output.usage["inference_geo"] = self._options.get("inference_geo")
        return output


class NoKey(WorkbenchError):
    pass


def _system_after_user(turns: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The API takes a system turn only between a user's turn and the reply, so it moves on to the next such place."""
    ordered: list[dict[str, Any]] = []
    held: list[dict[str, Any]] = []
    for turn in turns:
        if turn["role"] == "assistant" and ordered and ordered[-1]["role"] == "user":
            ordered, held = ordered + held, []
        (held if turn["role"] == "system" else ordered).append(turn)
    return ordered + held


def _blocks(content: str | list[Any]) -> list[Any]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content
