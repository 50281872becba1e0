"""The options of a model that is reached through an SDK: where each goes, and which may be stored."""

import inspect
from collections.abc import Callable, Collection, Iterable
from typing import Any

from workbench import redaction
from workbench.cases import values
from workbench.errors import WorkbenchError, nearest

CLIENT = ("base_url", "default_headers", "default_query", "timeout", "max_retries")
_HEADERS_AND_QUERY = ("default_headers", "default_query", "extra_headers", "extra_query")


def headers_and_query(options: dict[str, Any]) -> dict[str, str]:
    given = (item for option in _HEADERS_AND_QUERY for item in (options.get(option) or {}).items())
    return {name.lower(): value for name, value in given if isinstance(value, str)}


def described(model: str, options: dict[str, Any], transport: Collection[str], server: Any) -> dict[str, Any]:
    """`transport` are the options that do not go in a request's body."""
    body = {name: value for name, value in sorted(options.items()) if name not in transport}
    description: dict[str, Any] = {"model": model, "options": redaction.redact_within(values.plain(body))}
    return description | ({"server": redaction.redact(str(server))} if server else {})


def routing(headers: dict[str, str]) -> dict[str, str]:
    """A gateway may choose the model by a header. Any header may be a credential, so only a hash is kept."""
    others = sorted((name, value) for name, value in headers.items() if not redaction.is_secret_name(name))
    return {"headers": values.digest(others)} if others else {}


def refuse_unknown(who: str, options: Iterable[str], create: Callable[..., Any], also: Iterable[str]) -> None:
    takes = [
        name for name in (*inspect.signature(create).parameters, *also) if name not in ("self", "messages", "stream")
    ]
    if unknown := [name for name in options if name not in takes]:
        raise WorkbenchError(f"{who} has no option {unknown[0]!r}. {nearest(unknown[0], takes)}")
