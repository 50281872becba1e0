"""What an exception from a call means: wait, try again, stop the run, or just this case failed."""

import json
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from typing import Any, Literal, Self

from workbench.cases.trials import as_text
from workbench.errors import WorkbenchError
from workbench.redaction import redact, traceback_of
from workbench.wording import clip

Meaning = Literal["wait", "retry", "stop", "error"]

_REMEDIES = {
    401: "Check the key (ANTHROPIC_API_KEY for Claude).",
    402: "Check the account's billing.",
    403: "Check that the key may use this model.",
    404: "Check the model id, and the server's address if you set one.",
    429: "Raise the limit, or wait until it resets.",
}
_SPENT = ("spend_limit", "spend limit", "usage limit", "insufficient_quota", "credit balance", "organization_on_hold")


class Overran(Exception):
    """A call took longer than the timeout, and was abandoned."""

    def __str__(self) -> str:
        return f"timed out after {self.args[0]:g} s (timeout= sets the limit)"


@dataclass
class Remote(Exception):
    """An exception from a cluster's worker, as the facts about it: many exceptions cannot be pickled."""

    description: str
    traceback: str
    status_code: int | None
    retry_after: float
    meanings: dict[bool, Meaning]

    @classmethod
    def of(cls, error: BaseException, stops: bool = False) -> Self:
        meanings: dict[bool, Meaning] = {side: "stop" if stops else meaning(error, side) for side in (False, True)}
        return cls(describe(error), traceback_of(error), status_of(error), retry_after(error), meanings)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Remote, astuple(self)


def status_of(error: BaseException) -> int | None:
    """The HTTP status, from any provider's exception."""
    status = getattr(error, "status_code", None) or getattr(getattr(error, "response", None), "status_code", None)
    return status if isinstance(status, int) else None


def meaning(error: BaseException, from_provider: bool) -> Meaning:
    """A user's own function is called again only when it was told to wait: it may have effects."""
    if isinstance(error, Remote):
        return error.meanings[from_provider]
    status = status_of(error)
    if status in (400, 429) and any(word in f"{getattr(error, 'error_code', '')} {error}".lower() for word in _SPENT):
        return "stop"
    if status in (429, 529):
        return "wait"
    if not from_provider:
        return "error"
    if status in (401, 402, 403, 404) or isinstance(error, WorkbenchError):
        return "stop"
    if _headers(error).get("x-should-retry") == "false":
        return "error"
    dropped = isinstance(error, ConnectionError | json.JSONDecodeError) or any(
        kind.__name__ == "APIConnectionError" for kind in type(error).__mro__
    )
    return "retry" if dropped or status in (408, 409) or (status or 0) >= 500 else "error"


def _headers(error: BaseException) -> Mapping[str, Any]:
    headers = getattr(getattr(error, "response", None), "headers", None) or getattr(error, "headers", None)
    return headers if isinstance(headers, Mapping) else {}


def retry_after(error: BaseException) -> float:
    headers = _headers(error)
    try:
        return max(
            0.0, float(headers.get("retry-after") or headers.get("Retry-After") or getattr(error, "retry_after", 0))
        )
    except (TypeError, ValueError, AttributeError):
        return 0.0


def describe(error: BaseException) -> str:
    if isinstance(error, Remote):
        return redact(error.description)
    if isinstance(error, Overran | WorkbenchError):
        return redact(str(error))
    message = getattr(error, "api_message", None) or str(error)
    return clip(redact(as_text(f"{type(error).__name__}: {message}".removesuffix(": "))), 500)


def stopping(error: BaseException, who: str) -> WorkbenchError:
    remedy = _REMEDIES.get(status_of(error) or 0, "" if isinstance(error, WorkbenchError) else "Check its settings.")
    return WorkbenchError(
        f"The run stopped, because every call to {who} would fail. {describe(error).rstrip('.')}. {remedy}".strip()
    )
