"""Turns what people type into the plain JSON values that a case holds. A bad value raises ValueError."""

import dataclasses
import datetime
import os
import re
from collections.abc import Callable, Iterable, Mapping
from hashlib import blake2b
from pathlib import PurePath
from typing import Any

import msgspec

from workbench.wording import quote

MAX_DEPTH = 50
_HASHES = ("source", "code")  # Of a function. One kind cannot be compared with the other.
_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant", "system": "system"}
_TRUTH = {"true": True, "yes": True, "y": True, "1": True, "false": False, "no": False, "n": False, "0": False}


def _stored_name(value: object) -> str:
    """A case's file is known by its name, wherever the set is."""
    if not isinstance(value, PurePath):
        raise TypeError(f"Encoding objects of type {type(value).__name__} is unsupported")
    return value.name


encode = msgspec.json.Encoder(enc_hook=_stored_name).encode
canonical = msgspec.json.Encoder(enc_hook=_stored_name, order="sorted").encode
decode = msgspec.json.Decoder().decode


def dumps(value: Any) -> str:
    return encode(value).decode()


def digest(value: Any) -> str:
    return blake2b(encode(value), digest_size=8).hexdigest()


def decoded(data: bytes) -> str | None:
    """Text in UTF-8, UTF-16 or Windows-1252. Valid UTF-8 is never left to a guess, which mistakes some of it."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeError:
        import charset_normalizer

        found = charset_normalizer.from_bytes(data, cp_isolation=["utf_16", "cp1252"]).best()
        return None if found is None else str(found).removeprefix("\ufeff")


def is_missing(value: Any) -> bool:
    """None, or one of the ways in which NumPy and pandas say so."""
    return (
        value is None or type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and value != value)
    )


def plain(value: Any, depth: int = 0) -> Any:
    """The value as JSON data: dataclasses, pydantic models, arrays and dates included."""
    if isinstance(value, str):
        return text(value)
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep. Flatten it")
    if is_missing(value):
        return None
    if type(value) in (bool, int, float):
        return str(value) if value in (float("inf"), float("-inf")) else value
    if isinstance(value, Mapping):
        return {text(key): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return [plain(item, depth + 1) for item in items]
    if hasattr(value, "model_dump"):
        return plain(value.model_dump(mode="json"), depth + 1)
    if dataclasses.is_dataclass(value):
        return plain({field.name: getattr(value, field.name) for field in dataclasses.fields(value)}, depth + 1)
    if hasattr(value, "tolist"):
        return plain(value.tolist(), depth + 1)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    try:
        return plain(value.decode() if isinstance(value, bytes) else msgspec.to_builtins(value), depth + 1)
    except TypeError:
        raise ValueError(f"a {type(value).__name__} cannot be stored. Use text, numbers, lists or dicts") from None


def text(value: Any) -> str:
    if isinstance(value, str):
        if not value.isascii():
            try:
                value.encode()
            except UnicodeEncodeError as error:
                raise ValueError(f"character {error.start + 1} is half of a surrogate pair. Remove it") from None
        return value if type(value) is str else str.__str__(value)
    value = plain(value)
    return value if isinstance(value, str) else dumps(value)


def as_text(reply: Any) -> str:
    """A reply as the text that is scored and stored. What Unicode cannot hold is replaced."""
    if isinstance(reply, bytes):
        return reply.decode(errors="replace")
    if isinstance(reply, str):
        return str.__str__(reply) if reply.isascii() else reply.encode(errors="replace").decode()
    return text(reply)


def storable(value: Any) -> Any:
    """Context and tool results are often a library's own objects, which are kept as their text."""
    try:
        return plain(value)
    except ValueError:
        if isinstance(value, Mapping):
            return {as_text(str(key)): storable(item) for key, item in value.items()}
        return as_text(str(value))


def prose(value: Any) -> str | None:
    written = text(value)
    return written if written and not written.isspace() else None


def name(value: Any) -> str | None:
    return text(value).strip() or None


def choice(*known: str) -> Callable[[Any], str | None]:
    """Any name, with the known ones recognised in any spelling ("Off topic" is off_topic)."""

    def clean(value: Any) -> str | None:
        typed = name(value)
        spelled = typed and typed.lower().replace(" ", "_").replace("-", "_")
        return spelled if spelled in known else typed

    return clean


def path(value: Any) -> str | None:
    return "/".join(filter(None, map(str.strip, text(value).split("/")))) or None


def split(value: Any) -> str | None:
    typed = re.sub(r"[\s_-]", "", text(value).lower())
    if typed not in ("", "dev", "holdout"):
        raise ValueError(f"{quote(value)} is not a split. Use 'dev' or 'holdout'")
    return typed or None


def whole_number(value: Any) -> int | None:
    typed = re.sub(r"(?<=\d)[,\s](?=\d{3}\b)", "", text(value).strip())
    if typed and not re.fullmatch(r"\d{1,9}(\.0*)?", typed):
        raise ValueError(f"{quote(value)} is not a whole number of 0 or more. Use a number such as 50")
    return int(float(typed)) if typed else None


def truth(value: Any) -> bool | None:
    typed = text(value).strip().lower().removesuffix(".0")
    if typed and typed not in _TRUTH:
        raise ValueError(f"{quote(value)} is neither true nor false. Use true, false or leave it empty")
    return _TRUTH.get(typed)


def day(value: Any) -> str | None:
    typed = text(value).strip()
    try:
        return datetime.datetime.fromisoformat(typed).date().isoformat() if typed else None
    except ValueError:
        raise ValueError(f"{quote(value)} is not a date. Write it as 2027-01-31") from None


def container(written: str) -> Any:
    """The JSON object or list that the text spells out, or None."""
    if written.lstrip()[:1] in ("{", "["):
        try:
            return plain(decode(written))
        except msgspec.DecodeError, RecursionError:
            pass
    return None


def shallow_container(written: str) -> Any:
    """For a model's text, in which nesting past the limit is no error: it is then just text."""
    try:
        return container(written)
    except ValueError:
        return None


def answer(value: Any) -> Any:
    """A JSON object or list, or else text. Numbers are kept as text, since a spreadsheet cannot tell them apart."""
    value = plain(value)
    if isinstance(value, dict | list):
        return value
    written = text(value)
    parsed = container(written)
    return prose(written) if parsed is None else parsed


def is_prose(value: Any) -> bool:
    """Whether an answer is free text, which a right reply would not repeat word for word."""
    if not isinstance(value, str) or len(value) < 12 or value.lstrip().startswith(("{", "[")):
        return False
    words = len(value.split(None, 8))
    unspaced = len(value) > 15 and value.endswith(("。", "！", "？"))
    return words > 7 or unspaced or (words > 3 and value.rstrip().endswith((".", "!", "?")))


def phrases(value: Any) -> list[str] | None:
    if type(value) is list and all(type(item) is str and item.isascii() and item.strip() for item in value):
        return value.copy() or None
    value = plain(value)
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, dict | list) for item in items):
        raise ValueError(f"{quote(value)} is not a list of texts. Write it as ['first', 'second']")
    return [text(item) for item in items if item is not None and prose(item)] or None


def ids(value: Any) -> list[str] | None:
    listed = phrases(sorted(value, key=str) if isinstance(value, set | frozenset) else value)
    return listed and list(dict.fromkeys(id.strip() for id in listed))


def paths(value: Any) -> list[str] | None:
    listed = [value] if isinstance(value, str | os.PathLike | Mapping) or not isinstance(value, Iterable) else value
    return phrases([os.fspath(item) if isinstance(item, os.PathLike) else item for item in listed])


def structure(value: Any, example: str) -> Any:
    """JSON data, given as such or as text."""
    if not isinstance(value, str):
        return plain(value)
    try:
        return plain(decode(value)) if value.strip() else None
    except msgspec.DecodeError, RecursionError:
        raise ValueError(f"{quote(value)} is not valid JSON. Write it as {example}") from None


def mapping(value: Any) -> dict[str, Any] | None:
    example = '{"name": "value"}'
    data = structure(value, example)
    if data is not None and not isinstance(data, dict):
        raise ValueError(f"{quote(value)} is not a set of named values. Write it as {example}")
    return data or None


def turns(value: Any) -> list[dict[str, Any]] | None:
    example = '[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]'
    data = structure(value, example) or []
    cleaned = []
    for turn in data if isinstance(data, list) else [data]:
        if isinstance(turn, dict) and (of_a_tool := _tool_turn(turn)):
            cleaned.append(of_a_tool)
            continue
        role = _ROLES.get(str(turn.get("role")).lower()) if isinstance(turn, dict) else None
        if role is None or not isinstance(turn.get("content"), str | list):
            raise ValueError(f"{quote(turn)} is not a user, assistant or system turn. Write it as {example}")
        cleaned.append({"role": role, "content": turn["content"]})
    return cleaned or None


def _tool_turn(turn: dict[str, Any]) -> dict[str, Any] | None:
    """Tool calls or a result, in OpenAI's form."""
    match turn:
        case {"role": "tool", "tool_call_id": str(id), "content": str() | list() as content}:
            return {"role": "tool", "tool_call_id": id, "content": content}
        case {"role": "assistant", "tool_calls": [_, *_] as calls} if all(map(_is_tool_call, calls)):
            return {"role": "assistant", "content": turn.get("content"), "tool_calls": calls}
    return None


def _is_tool_call(call: Any) -> bool:
    match call:
        case {"id": str(), "function": {"name": str(), "arguments": str()}}:
            return True
    return False


def without_source(description: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in description.items() if name not in _HASHES}


def known_to_differ(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Of two descriptions of a target, a model or a check."""
    edited = any(name in one and name in other and one[name] != other[name] for name in _HASHES)
    return edited or without_source(one) != without_source(other)
