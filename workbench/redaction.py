"""Keeps keys and tokens out of everything that is stored, printed or sent to a judge."""

import json
import os
import re
import traceback
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import unquote

MASK = "[redacted]"
_SECRET_NAME = re.compile(
    r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|AUTHORIZATION)([_-](?!(FILE|PATH|DIR|NAME|URL)$)\w+|\d+)?$", re.IGNORECASE
)
_CREDENTIAL_FIELD = re.compile(
    r"(x-)?(api[_-]?key|(access|auth|api)[_-]?token|authorization|password|secret)", re.IGNORECASE
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s]+)@")
_PROVIDERS_KEY = r"\b(?:sk-[\w-]{12,} | hf_[A-Za-z0-9]{20,} | gh[pousr]_\w{20,} | AIza[\w-]{30,} | AKIA[A-Z0-9]{16})"
_SURELY_SECRET = re.compile(
    _PROVIDERS_KEY + r"| (?<=://)[^/\s@:]{0,500}:[^/\s@]{1,500}(?=@) | (?P<lead>\b(?i:bearer)[ ])[\w.~+/=-]{20,}",
    re.VERBOSE,
)
_MAYBE_SECRET = re.compile(
    _PROVIDERS_KEY
    + r"""| (?<=://)[^/\s@]{1,500}(?=@)
    | (?P<lead>\b(?i:bearer)[ ]
        | [?&](?i:key|sig|signature|auth)=
        | (?i:api[_-]?key|(?:access|auth|api)[_-]?token|[?&]token|secret|password)["']?[ ]?[=:][ ]?["']?
      )[^\s&"',;)}]{6,}""",
    re.VERBOSE,
)
_SHORTEST = 8
_registered: set[str] = set()


def register(secret: object) -> None:
    """Remember a credential that was passed in code."""
    if isinstance(secret, str) and len(secret) >= _SHORTEST:
        _registered.add(secret)


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def custom_headers(sdk: str) -> dict[str, str]:
    """Those that an SDK takes from the environment."""
    lines = (line.partition(":") for line in os.environ.get(f"{sdk}_CUSTOM_HEADERS", "").split("\n"))
    return {name.strip().lower(): value.strip() for name, colon, value in lines if colon}


def known_secrets() -> set[str]:
    """The credentials of this process. A short word or number is left out, since it may be ordinary text."""
    found = {
        value
        for sdk in ("ANTHROPIC", "OPENAI")
        for name, value in custom_headers(sdk).items()
        if name != "anthropic-beta"
    }
    for name, value in os.environ.items():
        if is_secret_name(name):
            found.add(value)
        for password in _URL_PASSWORD.findall(value):
            found |= {password, unquote(password)}
    plain = {
        value for value in found if len(value) < _SHORTEST or (len(value) < 12 and (value.isalpha() or value.isdigit()))
    }
    return found - plain | _registered


class Secrets:
    """Masks the credentials that are known now, other than those in `wanted`: texts that a reply should have."""

    def __init__(self, wanted: Iterable[object] = ()) -> None:
        secrets = known_secrets()
        if secrets:
            right_answers = json.dumps(list(wanted), ensure_ascii=False)
            secrets = {secret for secret in secrets if _escaped(secret) not in right_answers}
        spellings = {spelling for secret in secrets for spelling in (secret, _escaped(secret), repr(secret)[1:-1])}
        self._spellings = sorted(spellings, key=len, reverse=True)

    def mask(self, text: str) -> str:
        """For an output. Text that merely looks like a credential may be the thing under test, and stays."""
        for secret in self._spellings:
            text = text.replace(secret, MASK)
        return text

    def mask_quoted(self, text: str) -> str:
        """For a reason, which may quote an output cut short in the middle of a credential."""
        text = _masked(_SURELY_SECRET, self.mask(text))
        for secret in self._spellings:
            if secret[:_SHORTEST] in text:
                for end in range(len(secret) - 1, _SHORTEST - 1, -1):
                    text = text.replace(secret[:end] + "…", MASK + "…")
        return text

    def mask_data(self, data: Any) -> Any:
        """For tool calls and retrieved passages, where whatever is plainly a credential is masked, known or not."""
        return _within(data, lambda text: _masked(_SURELY_SECRET, self.mask(text)))


def redact(text: str) -> str:
    """Mask known credentials and whatever may be one. For errors and settings."""
    return _masked(_MAYBE_SECRET, Secrets().mask(text))


def redact_within(data: Any) -> Any:
    return _within(data, redact)


def traceback_of(error: BaseException) -> str:
    """The traceback from the user's own code down, with credentials masked."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith("workbench."):
        frames = frames.tb_next
    return redact("".join(traceback.format_exception(type(error), error, frames)))


def _escaped(secret: str) -> str:
    return json.dumps(secret, ensure_ascii=False)[1:-1]


def _masked(shape: re.Pattern[str], text: str) -> str:
    return shape.sub(lambda found: (found["lead"] or "") + MASK, text)


def _within(data: Any, hide: Callable[[str], str]) -> Any:
    """JSON data with every text in it masked, keys too."""
    if isinstance(data, dict):
        return {hide(key): MASK if _is_credential(key, item) else _within(item, hide) for key, item in data.items()}
    if isinstance(data, list):
        return [_within(item, hide) for item in data]
    return hide(data) if isinstance(data, str) else data


def _is_credential(key: str, value: object) -> bool:
    return isinstance(value, str) and len(value) >= _SHORTEST and bool(_CREDENTIAL_FIELD.fullmatch(key))
