"""What an exception from a call means: wait, try again, stop the run, or just this case failed."""

import json
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from typing import Any, Literal, Self

from workbench.cases.values import as_text
from workbench.errors import WorkbenchError
from workbench.redaction import redact, traceback_of
from workbench.wording import clip

Meaning = Literal["wait", "retry", "stop", "error"]

_REMEDIES = {
    401: "Check the key (ANTHROPIC_API_KEY for Claude, OPENAI_API_KEY for OpenAI).",
    402: "Check the account's billing.",
    403: "Check that the key may use this model.",
    404: "Check the model id, and the server's address if you set one.",
}
_ADD_CREDIT, _RAISE_LIMIT = "Add credit to the account.", "Raise the account's spend limit, or wait until it resets."
_SPENT = {
    "credit balance": _ADD_CREDIT,
    "insufficient_quota": _ADD_CREDIT,
    "spend_limit": _RAISE_LIMIT,
    "spend limit": _RAISE_LIMIT,
    "usage limit": _RAISE_LIMIT,
    "organization_on_hold": "The account is on hold: look in the provider's console.",
}
_NEVER_CLEARS = ("request too large", "is not supported")
"""OpenAI's 429 for a request above a minute's whole allowance, and llama-server's 500 for an image."""
_HOLD_UPS = {
    429: ("the rate limit of {} is reached", "Stop other work that uses this key, or ask for a higher rate limit."),
    529: ("{} is overloaded", "That is the provider's trouble. Try later, or use another model."),
}
_OUTAGE = ("the server of {} is failing", "Check that it is running, or the provider's status page, and try later.")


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
    if _spent(error):
        return "stop"
    if status in (429, 500) and any(sign in str(error).lower() for sign in _NEVER_CLEARS):
        return "error"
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


def is_too_long(error: BaseException) -> bool:
    """Then it is the case's fault, even if the cases before it had the same."""
    return any(
        sign in describe(error).lower() for sign in ("too long", "context size", "context length", "context window")
    )


def _spent(error: BaseException) -> str | None:
    """The remedy, if the account can pay for no more calls."""
    if status_of(error) not in (400, 402, 429):
        return None
    said = f"{getattr(error, 'error_code', '')} {error}".lower()
    return next((remedy for sign, remedy in _SPENT.items() if sign in said), None)


def _headers(error: BaseException) -> Mapping[str, Any]:
    headers = getattr(getattr(error, "response", None), "headers", None) or getattr(error, "headers", None)
    return headers if isinstance(headers, Mapping) else {}


def retry_after(error: BaseException) -> float:
    headers = _headers(error)
    try:
        if milliseconds := headers.get("retry-after-ms"):
            return max(0.0, float(milliseconds) / 1000)
        return max(
            0.0, float(headers.get("retry-after") or headers.get("Retry-After") or getattr(error, "retry_after", 0))
        )
    except TypeError, ValueError, AttributeError:
        return 0.0


def describe(error: BaseException) -> str:
    if isinstance(error, Remote):
        return redact(error.description)
    if isinstance(error, Overran | WorkbenchError):
        return redact(str(error))
    message = getattr(error, "api_message", None) or str(error)
    return clip(redact(as_text(f"{type(error).__name__}: {message}".removesuffix(": "))), 500)


def stopping(error: BaseException, who: str) -> WorkbenchError:
    otherwise = "" if isinstance(error, WorkbenchError) else "Check its settings."
    return _stop(
        f"every call to {who} would fail", error, _spent(error) or _REMEDIES.get(status_of(error) or 0, otherwise)
    )


def holding_up(error: BaseException, who: str) -> str:
    """Why calls have to wait."""
    return _HOLD_UPS.get(status_of(error) or 0, _OUTAGE)[0].format(who)


def not_clearing(error: BaseException, who: str) -> WorkbenchError:
    remedy = _HOLD_UPS.get(status_of(error) or 0, _OUTAGE)[1]
    return _stop(f"{holding_up(error, who)}, and that is not clearing", error, remedy)


def still_running(who: str) -> WorkbenchError:
    return WorkbenchError(
        f"The run stopped, because a call to {who} that was abandoned still hangs, and the next case could get its "
        'answer. If the function holds no state, pass concurrency="auto" to go on. If it does, restart Python.'
    )


def _stop(cause: str, error: BaseException, remedy: str) -> WorkbenchError:
    return WorkbenchError(f"The run stopped, because {cause}. {describe(error).rstrip('.')}. {remedy}".strip())
