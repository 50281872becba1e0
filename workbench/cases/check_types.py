"""The entries that a case's `checks` list may hold. `scoring/checks.py` applies them."""

import re
from typing import Annotated, Any

import msgspec

from workbench.cases import values
from workbench.errors import nearest
from workbench.wording import quote

MAX_UNROLLED = 1_000_000


def unrolled_size(pattern: str) -> int:
    """An upper bound on how many times the pattern's counted repeats copy any one part of it."""
    size = longest = 1
    for group, least in re.findall(r"(\)?)\{(\d{1,12})", pattern):
        size, longest = (size * max(int(least), 1), longest) if group else (size, max(longest, int(least)))
    return size * longest


class Check(msgspec.Struct, tag_field="type", forbid_unknown_fields=True, kw_only=True, frozen=True):
    name: str | None = None
    negate: bool = False


class Pattern(Check, tag="pattern", frozen=True):
    pattern: str

    def __post_init__(self) -> None:
        import regex

        if unrolled_size(self.pattern) > MAX_UNROLLED:
            raise ValueError(f"the pattern's counted repeats multiply to more than {MAX_UNROLLED:,}")
        try:
            regex.compile(self.pattern)
        except regex.error as error:
            raise ValueError(f"the pattern does not compile ({error})") from None


class Number(Check, tag="number", frozen=True):
    value: float
    tolerance: Annotated[float, msgspec.Meta(ge=0)] = 0


class OneOf(Check, tag="one_of", frozen=True):
    values: Annotated[list[Any], msgspec.Meta(min_length=1)]


class BareJson(Check, tag="json", frozen=True):
    pass


class BarePython(Check, tag="python", frozen=True):
    defines: str | None = None


class BareRegex(Check, tag="regex", frozen=True):
    matches: tuple[str, ...] = ()
    rejects: tuple[str, ...] = ()


class JsonSchema(Check, tag="json_schema", frozen=True):
    schema: dict[str, Any]

    def __post_init__(self) -> None:
        import jsonschema

        try:
            jsonschema.validators.validator_for(self.schema).check_schema(self.schema)
        except jsonschema.SchemaError as error:
            raise ValueError(f"the schema is not valid ({error.message})") from None


class ToolUse(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    name: str
    args: dict[str, Any] | None = None


class Tools(Check, tag="tools", frozen=True):
    called: tuple[str | ToolUse, ...] = ()
    never: tuple[str | ToolUse, ...] = ()
    ordered: bool = False

    def __post_init__(self) -> None:
        if not self.called and not self.never:
            raise ValueError("it names no tool")


class Similar(Check, tag="similar", frozen=True):
    text: str
    threshold: Annotated[float, msgspec.Meta(ge=-1, le=1)] = 0.75


class Unsupported(Check, tag="unsupported", frozen=True):
    """Another tool's assertion that has no equal here."""

    what: str


CHECK_TYPES: dict[str, type[Check]] = {
    str(kind.__struct_config__.tag): kind
    for kind in (Pattern, Number, OneOf, BareJson, BarePython, BareRegex, JsonSchema, Tools, Similar, Unsupported)
}


def parse_check(entry: Any) -> Check:
    if not isinstance(entry, dict) or "type" not in entry:
        raise ValueError(f'{quote(entry)} is not a check. Write it as {{"type": "pattern", "pattern": "^OK"}}')
    kind = CHECK_TYPES.get(str(entry["type"]))
    if kind is None:
        raise ValueError(f"{quote(entry['type'])} is not a type of check. {nearest(entry['type'], CHECK_TYPES)}")
    try:
        return msgspec.convert(entry, kind, strict=False)
    except msgspec.ValidationError as error:
        takes = ", ".join(kind.__struct_fields__)
        raise ValueError(f"in {quote(entry)}: {error}. A {entry['type']} check takes: {takes}") from None


def checks(value: Any) -> list[dict[str, Any]] | None:
    data = values.structure(value, '[{"type": "json"}]') or []
    entries = data if isinstance(data, list) else [data]
    for entry in entries:
        parse_check(entry)
    return entries or None
