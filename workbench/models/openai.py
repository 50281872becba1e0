"""A model on any server that speaks Chat Completions, through OpenAI's SDK."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from workbench import redaction
from workbench.cases import values
from workbench.cases.answers import Output
from workbench.errors import WorkbenchError
from workbench.models import completions_api, loop, settings
from workbench.models.chat import Abilities, Chat, Endpoint, NoKey
from workbench.models.media import MB, FileLimits
from workbench.wording import quote

if TYPE_CHECKING:
    from openai import AsyncOpenAI

_CLIENT_OPTIONS = ("api_key", "organization", "project", *settings.CLIENT)
_TRANSPORT = ("extra_headers", "extra_query")
_CAPS = ("max_tokens", "max_completion_tokens")
_OWN_ADDRESS = "https://api.openai.com/v1"
_OWN_HOSTS = ("api.openai.com", ".openai.azure.com")
_LIMITS = FileLimits(image_bytes=20 * MB, total_bytes=50 * MB, images=1500)


class OpenAI:
    """A model at OpenAI, or on a server such as Ollama, vLLM or llama-server, which needs no key.

    It reads OPENAI_API_KEY and OPENAI_BASE_URL. Options go to the SDK's client (`api_key`) or to each request.

    >>> OpenAI("llama3.2", base_url="http://localhost:11434/v1", temperature=0)
    OpenAI('llama3.2')
    """

    def __init__(self, model: str, *, base_url: str | None = None, **options: Any) -> None:
        if base_url is not None and urlsplit(str(base_url)).scheme not in ("http", "https"):
            example = "http://localhost:11434/v1"
            raise WorkbenchError(
                f"base_url={quote(redaction.redact(str(base_url)))} is no address. Write it as {example}"
            )
        self.model, self._base_url = model, base_url
        self._client_options = {name: options.pop(name) for name in _CLIENT_OPTIONS if name in options}
        self._options = options
        self.can = Abilities(reuse=True, more_room=any(options.get(cap) for cap in _CAPS), files=_LIMITS)
        for secret in (self._client_options.get("api_key"), *self._headers_and_query().values()):
            redaction.register(secret)

    def __repr__(self) -> str:
        return f"OpenAI({self.model!r})"

    def describe(self) -> dict[str, Any]:
        described = settings.described(self.model, self._options, _TRANSPORT, self._server)
        return (
            described
            | {"api": "openai"}
            | settings.routing(redaction.custom_headers("OPENAI") | self._headers_and_query())
        )

    @property
    def _server(self) -> str | None:
        return self._base_url or os.environ.get("OPENAI_BASE_URL") or None

    def _headers_and_query(self) -> dict[str, str]:
        return settings.headers_and_query(self._client_options | self._options)

    def connect(self) -> Endpoint:
        address = str(self._server or _OWN_ADDRESS)
        is_openai = (urlsplit(address).hostname or "").endswith(_OWN_HOSTS)
        client, options = self._client(address, is_openai), dict(self._options)
        # OpenAI's newer models reject the one name, and Ollama ignores the other.
        if is_openai and "max_tokens" in options:
            options.setdefault("max_completion_tokens", options.pop("max_tokens"))

        async def call(chat: Chat) -> Output:
            response = await client.chat.completions.with_raw_response.create(**self._request(chat, options))
            return self._read(json.loads(response.content), address)

        def close() -> None:
            loop.start(client.close()).exception(timeout=5)

        return Endpoint(
            call, True, close, may_queue=not is_openai, key=values.digest([self.describe(), client.api_key])
        )

    def _client(self, address: str, is_openai: bool) -> AsyncOpenAI:
        import openai
        from openai.resources.chat import AsyncCompletions

        settings.refuse_unknown("OpenAI", self._options, AsyncCompletions.create, (*_CLIENT_OPTIONS, "extra_body"))
        key = self._client_options.get("api_key") or os.environ.get("OPENAI_API_KEY")
        if not key and is_openai:
            raise NoKey(
                "OpenAI needs a key, and OPENAI_API_KEY is not set. Set it, or pass the base_url of a local server, "
                "such as Ollama's http://localhost:11434/v1."
            )
        # As for Claude: the scheduler retries and times out, and aiohttp refuses a password in the address.
        options = {"max_retries": 0, "timeout": openai.Timeout(3600, connect=10), **self._client_options}
        options |= {"base_url": address, "api_key": key or "none"}
        return openai.AsyncOpenAI(http_client=None if "@" in address else openai.DefaultAioHttpClient(), **options)

    def _request(self, chat: Chat, options: dict[str, Any]) -> dict[str, Any]:
        request = {"model": self.model, **options, "messages": completions_api.turns(chat)}
        if chat.get("more_room"):
            request |= {cap: 2 * options[cap] for cap in _CAPS if options.get(cap)}
        if "schema" in chat:
            request["response_format"] = completions_api.response_format(chat["schema"])
        if chat.get("tools"):
            request["tools"] = [*options.get("tools", ()), *completions_api.tools(chat)]
        return request

    def _read(self, completion: Any, address: str) -> Output:
        try:
            message = dict(completion["choices"][0]["message"])
        except LookupError, TypeError, ValueError:
            raise ConnectionError(f"The server's reply is not a chat completion: {str(completion)[:200]}") from None
        output = Output(completion | {"object": "chat.completion", "model": completion.get("model") or self.model})
        if all(output.call_ids):
            output.native = {"content": None} | {name: value for name, value in message.items() if value}
        output.usage |= {"server": address, "service_tier": completion.get("service_tier")}
        return output
