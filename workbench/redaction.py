"""Keeps keys and tokens out of everything that is stored or printed."""

import os
import re
import traceback
from collections.abc import Callable
from typing import Any

MASK = "[redacted]"
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_SECRET_SHAPE = re.compile(
    r"""\b(?:sk-[\w-]{12,} | hf_[A-Za-z0-9]{20,} | gh[pousr]_\w{20,} | AIza[\w-]{30,} | AKIA[A-Z0-9]{16})
    | (?<=://)[^/\s@]{1,500}(?=@)
    | (?P<lead>\b(?i:bearer)[ ]
        | [?&](?i:key|sig|signature|auth)=
        | (?i:api[_-]?key|(?:access|auth|api)[_-]?token|[?&]token|secret|password)["']?[ ]?[=:][ ]?["']?
      )[^\s&"',;)}]{6,}""",
    re.VERBOSE,
)
_declared: set[str] = set()


def declare(secret: object) -> None:
    """Remember a credential that was passed in code."""
    if isinstance(secret, str) and len(secret) >= 8:
        _declared.add(secret)


def known_secrets() -> list[str]:
    """The credentials of this process, longest first. Short values are left out: they may be ordinary words."""
    found = {
        value
        for name, value in os.environ.items()
        if _SECRET_NAME.search(name) and len(value) >= (8 if name.startswith("ANTHROPIC") else 12)
    }
    headers = os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").split("\n")
    found |= {value for line in headers if len(value := line.partition(":")[2].strip()) >= 12}
    return sorted(found | _declared, key=len, reverse=True)


def mask(secrets: list[str], text: str) -> str:
    for secret in secrets:
        text = text.replace(secret, MASK)
    return text


def redact(text: str) -> str:
    """Mask known credentials and whatever is shaped like one. For errors and settings."""
    return _SECRET_SHAPE.sub(lambda found: (found["lead"] or "") + MASK, mask(known_secrets(), text))


def redact_within(data: Any, hide: Callable[[str], str] = redact) -> Any:
    """JSON data with every text in it masked."""
    if isinstance(data, dict):
        return {key: redact_within(item, hide) for key, item in data.items()}
    if isinstance(data, list):
        return [redact_within(item, hide) for item in data]
    return hide(data) if isinstance(data, str) else data


def traceback_of(error: BaseException) -> str:
    """The traceback from the user's own code down, with credentials masked."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith("workbench."):
        frames = frames.tb_next
    return redact("".join(traceback.format_exception(type(error), error, frames)))
