"""JavaScript's text, regular expressions and JSON Schemas in Python's terms. What has no equal raises ValueError."""

import re
from typing import Any

SPACE = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
"""What `\\s` matches there, for use inside brackets."""
_ESCAPE = r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|.)"
_REPEAT = r"(?:[*+?]|\{\d+(?:,\d*)?\})"
_TOKEN = re.compile(rf"{_ESCAPE}|\[(?:\\.|[^\]\\])*\]|\(\?(?:[:=!]|<[=!]|<\w+>)?|{_REPEAT}[?+]?|.", re.DOTALL)
_SAME_ESCAPE = re.compile(r"\\(?:[dDwWbBtnrfv]|x..|u(?![dD][89a-fA-F])....|[^0-9A-Za-z])")
_REWRITTEN = {
    ".": r"[^\n\r\u2028\u2029]",
    "$": r"\Z",
    "{": r"\{",
    r"\s": f"[{SPACE}]",
    r"\S": f"[^{SPACE}]",
    **dict.fromkeys(("[^]", r"[\s\S]", r"[\S\s]"), "(?s:.)"),
}
_PLAIN_KEYWORDS = (
    *("type", "enum", "const", "required", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties", "$ref"),
    *("$schema", "$id", "$comment", "title", "description", "default", "examples"),
)
_SUBSCHEMA_KEYWORDS = ("items", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else")


def text(value: Any) -> str:
    """As `String(value)` writes it."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float) and abs(value) <= 2**53 and "e" not in repr(value):
        return repr(value).removesuffix(".0")
    raise ValueError("it is not text or a plain number")


def pattern(source: str) -> str:
    """A pattern that finds what `new RegExp(source)` does."""
    if re.search(rf"[\U00010000-\U0010ffff]{_REPEAT}", source):
        raise ValueError("JavaScript repeats half of an emoji")
    tokens = _TOKEN.findall(source)
    # There, a reference to a group that took no part matches the empty text.
    groups_take_part = "|" not in tokens and not re.search(r"\)[*?{]|\(\?<?!", source)
    groups, written = 0, []
    for token in tokens:
        groups += token == "(" or re.fullmatch(r"\(\?<\w+>", token) is not None
        refers_back = re.fullmatch(r"\\[1-9]", token) and int(token[1]) <= groups
        written.append(token if refers_back and groups_take_part else _token(token))
    return ("(?a)" if re.search(r"\\[dDwWbB]", source) else "") + "".join(written)


def _token(token: str) -> str:
    if token in _REWRITTEN:
        return _REWRITTEN[token]
    if token in ("(?", "[", "[]") or re.fullmatch(rf"{_REPEAT}\+", token):
        raise ValueError(f"{token} means something else in JavaScript")
    if token.startswith("["):
        return "[" + "".join(map(_in_brackets, re.findall(f"{_ESCAPE}|.", token[1:-1], re.DOTALL))) + "]"
    if token.startswith("\\") and not _SAME_ESCAPE.fullmatch(token):
        raise ValueError(f"{token} means something else in JavaScript")
    return token


def _in_brackets(token: str) -> str:
    if token == r"\s":
        return SPACE + r"\t-\r"  # After a range, a hyphen that follows is only a hyphen.
    if token > "\uffff" or (token.startswith("\\") and not _SAME_ESCAPE.fullmatch(token)):
        raise ValueError(f"{token} in brackets means something else in JavaScript")
    return r"\[" if token == "[" else token


def schema(given: Any) -> Any:
    """Only the keywords that Ajv and our validator apply alike. `format`, for one, is checked there and not here."""
    if isinstance(given, bool):
        return given
    if not isinstance(given, dict):
        raise ValueError("it is not a schema")
    found = {}
    for keyword, value in given.items():
        if keyword in _PLAIN_KEYWORDS:
            found[keyword] = value
        elif keyword in _SUBSCHEMA_KEYWORDS:
            found[keyword] = schema(value)
        elif keyword in ("allOf", "anyOf", "oneOf"):
            found[keyword] = list(map(schema, value))
        elif keyword in ("properties", "definitions", "$defs"):
            found[keyword] = {name: schema(part) for name, part in value.items()}
        elif keyword == "pattern":
            found[keyword] = pattern(value)
        else:
            raise ValueError(f"the schema uses {keyword}")
    return found
