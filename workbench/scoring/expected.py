"""The `expected` criterion: a short answer, or JSON field by field."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from workbench.cases.results import Verdict
from workbench.cases.values import decode, dumps
from workbench.scoring.text import same_answer
from workbench.wording import clip, quote

NOT_JSON = object()
_MISSING = object()
_FENCE = re.compile(r"```[ \t]*[a-zA-Z]*")


def parse_json(text: str, fenced: bool = True) -> Any:
    """The JSON in the text or, if allowed, in its only code fence. NOT_JSON if there is none."""
    parts = _FENCE.split(text, 3) if fenced else []
    for candidate in [text, parts[1]] if len(parts) == 3 else [text]:
        try:
            return decode(str(candidate))
        except (msgspec.DecodeError, RecursionError):
            continue
    return NOT_JSON


def check_expected(output: str, expected: Any) -> list[Verdict]:
    if isinstance(expected, str):
        passed = same_answer(output, expected)
        return [Verdict("expected", passed, "" if passed else f"expected {quote(expected)}, got {quote(str(output))}")]
    found = parse_json(output)
    if found is NOT_JSON:
        reason = f"not JSON: {quote(str(output))}"
        return [Verdict(field.name, False, reason) for field in _fields("expected", expected, _MISSING)]
    return list(_fields("expected", expected, found))


def _fields(name: str, expected: Any, found: Any) -> Iterator[Verdict]:
    if isinstance(expected, dict) and expected:
        for key, value in expected.items():
            yield from _fields(
                f"{name}.{key}", value, found.get(key, _MISSING) if isinstance(found, dict) else _MISSING
            )
    elif same_value(found, expected):
        yield Verdict(name, True)
    else:
        place = name.partition(".")[2]
        got = "it is missing" if found is _MISSING else f"got {clip(dumps(found))}"
        yield Verdict(name, False, f"{place and place + ': '}expected {clip(dumps(expected))}, {got}")


def same_value(found: Any, expected: Any) -> bool:
    if isinstance(expected, dict):
        return isinstance(found, dict) and all(same_value(found.get(k, _MISSING), v) for k, v in expected.items())
    if isinstance(expected, list):
        return isinstance(found, list) and len(found) == len(expected) and all(map(same_value, found, expected))
    if expected is None or not isinstance(found, str | int | float):
        return found is expected
    return same_answer(str(found), str(expected))
