"""Claude, through the official SDK."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from workbench import redaction
from workbench.cases import values
from workbench.cases.answers import Output
from workbench.errors import WorkbenchError
from workbench.models import loop, messages_api, settings
from workbench.models.chat import Abilities, Chat, Endpoint, NoKey
from workbench.models.media import MB, FileLimits
from workbench.wording import quote

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic

FAST_MODEL = "claude-haiku-5-5"
JUDGE_MODEL = "claude-sonnet-5-6"
MAX_TOKENS = 16_000
"""The default models think before they answer, and that counts toward it."""

_CREDENTIALS = ("api_key", "auth_token", "credentials", "config", "profile")
_CLOUD_CREDENTIALS = ("api_key", "auth_token", "access_token", "aws_access_key", "aws_secret_key", "aws_session_token")
_CLIENT_OPTIONS = (*_CREDENTIALS, *settings.CLIENT)
_BETA = "anthropic-beta"
_BATCH_TRANSPORT = ("extra_headers", "extra_query", "workspace_id")  # What every call on a batch takes.
_TRANSPORT = (*_BATCH_TRANSPORT, "user_profile_id")


class _Platform(NamedTuple):
    price_list: str | None = None
    image_mb: int = 10
    request_mb: int = 32

    @property
    def limits(self) -> FileLimits:
        """The documented sizes are in base64, which is a third longer."""
        image, request = (0.75 * MB * size for size in (self.image_mb, self.request_mb))
        return FileLimits(image_bytes=image, total_bytes=request, images=600, pixels=(8000, 2000), pages=600)


_PLATFORMS = {"Bedrock": _Platform("aws", 5, 20), "Vertex": _Platform("google", 5, 30), "Foundry": _Platform("azure")}


class Claude:
    """A Claude model, or any server that speaks the Messages API.

    The key comes from ANTHROPIC_API_KEY. Options go to the SDK's client (`api_key`, `base_url`) or to each request.
    For Bedrock, Vertex or Foundry, pass the SDK's `client` for it, and that platform's id of the model.

    >>> Claude("claude-sonnet-5-6", max_tokens=500)
    Claude('claude-sonnet-5-6')
    """

    def __init__(self, model: str = FAST_MODEL, *, client: Any = None, **options: Any) -> None:
        self.model, self._given = model, client
        self._client_options = {name: options.pop(name) for name in _CLIENT_OPTIONS if name in options}
        self._options = {"max_tokens": MAX_TOKENS, **options}
        kinds = " ".join(kind.__name__ for kind in type(client).__mro__)
        if client is not None and "Anthropic" not in kinds:
            raise WorkbenchError(
                f"client={quote(client)} is not a client. Pass one such as anthropic.AnthropicBedrock()."
            )
        if client is not None and self._client_options:
            raise WorkbenchError(f"With client=, give {', '.join(self._client_options)} to that client itself.")
        self._platform = next((platform for name, platform in _PLATFORMS.items() if name in kinds), _Platform())
        self.can = Abilities(True, batches=client is None, caching=True, more_room=True, files=self._platform.limits)
        for name in _CREDENTIALS:
            redaction.register(self._client_options.get(name))
        for name in _CLOUD_CREDENTIALS:
            redaction.register(getattr(client, name, None))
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
        server = self._client_options.get("base_url") or os.environ.get("ANTHROPIC_BASE_URL")
        described = settings.described(self.model, self._options, _TRANSPORT, getattr(self._given, "base_url", server))
        sent = redaction.custom_headers("ANTHROPIC") | self._headers_and_query()
        if beta := sent.pop(_BETA, None):
            described["beta"] = beta
        return described | settings.routing(sent)

    def _headers_and_query(self) -> dict[str, str]:
        of_client = {f"default_{part}": getattr(self._given, f"_custom_{part}", None) for part in ("headers", "query")}
        return settings.headers_and_query(of_client | self._client_options | self._options)

    def connect(self) -> Endpoint:
        if self._given is not None:
            return self._through(self._given.with_options(**self._client_defaults()))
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

    def _through(self, client: Any) -> Endpoint:
        """The user's client, sync or async. It is theirs to close."""
        from anthropic.resources import Messages

        def call(chat: Chat) -> Output:
            request = self.request(chat)
            with _signing_in():
                message = client.messages.create(**request)
            return self.read(message.to_dict(warnings=False))

        async def call_async(chat: Chat) -> Output:
            request = self.request(chat)
            with _signing_in():
                message = await client.messages.create(**request)
            return self.read(message.to_dict(warnings=False))

        is_async, on_a_cloud = not isinstance(client.messages, Messages), self._platform.price_list is not None
        key = values.digest(self.describe())
        return Endpoint(call_async if is_async else call, is_async, may_queue=not on_a_cloud, key=key)

    def _client_defaults(self) -> dict[str, Any]:
        """The scheduler does the retrying and timing out: the SDK's own would hide rate limits from it."""
        import anthropic

        also = (*messages_api.SAMPLING, *_CLIENT_OPTIONS)
        settings.refuse_unknown("Claude", self._options, anthropic.resources.AsyncMessages.create, also)
        return {"max_retries": 0, "timeout": anthropic.Timeout(3600, connect=10)}

    def client(self) -> AsyncAnthropic:
        import anthropic

        options = self._client_defaults() | self._client_options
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
                "wb.OpenAI(model, base_url=...), wb.Local(model_id), or a function (messages) -> str."
            )
        return client

    def request(self, chat: Chat, in_batch: bool = False) -> dict[str, Any]:
        """The arguments of `messages.create`."""
        return messages_api.request(chat, {"model": self.model, **self._options}, in_batch)

    def batch_request(self, chat: Chat) -> dict[str, Any]:
        request = {name: value for name, value in self.request(chat, in_batch=True).items() if name not in _TRANSPORT}
        return dict(request.pop("extra_body", {}), **request)

    def trial_request(self, chat: Chat) -> dict[str, Any]:
        """One with the options and schema of this chat, that costs next to nothing."""
        tiny = chat | {"messages": [{"role": "user", "content": "This is a test. Reply as briefly as you can."}]}
        tiny.pop("shared", None)
        request = self.request(tiny)
        if "output-300k" in self.describe().get("beta", ""):  # Only batches may be that long.
            request["max_tokens"] = MAX_TOKENS
        return request

    def read(self, message: Any, in_batch: bool = False) -> Output:
        """From the JSON of a message."""
        if not isinstance(message, dict) or not isinstance(message.get("content"), list):
            raise ConnectionError(f"The server's reply is not a message: {str(message)[:200]}")
        output = Output(message | {"type": "message", "role": "assistant", "model": message.get("model") or self.model})
        output.native = message["content"]
        if in_batch:
            output.usage["service_tier"] = "batch"
        if self._platform.price_list:  # Bedrock's id says whether a call is regional, and its reply's does not.
            output.usage |= {"price_list": self._platform.price_list, "model": self.model}
            output.usage["region"] = getattr(self._given, "region", None)
        if not output.usage.get("inference_geo"):
            output.usage["inference_geo"] = self._options.get("inference_geo")
        return output


@contextmanager
def _signing_in() -> Iterator[None]:
    """A cloud's client looks for its credentials at each call, and raises its own library's errors without them."""
    import anthropic

    try:
        yield
    except anthropic.APIError, OSError, json.JSONDecodeError:
        raise
    except Exception as error:
        raise WorkbenchError(
            f"The client cannot send a request ({type(error).__name__}: {error}). Check its credentials"
        ) from None
