"""Other tools' assertions as our checks. They match exactly, where `expected` and `must_contain` are forgiving."""

import re
from collections.abc import Iterable
from typing import Any

from workbench.cases import values
from workbench.cases.schema import Case

_LIFTED = ("category", "difficulty", "tags")


def check(type: str, name: str, negate: bool = False, **fields: Any) -> Case:
    return {"checks": [{"type": type, "name": name, **fields, **({"negate": True} if negate else {})}]}


def literal(value: Any) -> str:
    return re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", values.text(value))


def contains(name: str, options: Iterable[Any], ignore_case: bool, negate: bool = False) -> Case:
    """Any one of the options, anywhere."""
    flags = "(?i)" if ignore_case else ""
    return check("pattern", name, negate, pattern=flags + "|".join(map(literal, options)))


def equals(name: str, value: Any, negate: bool = False) -> Case:
    if isinstance(value, dict | list):
        return check("json_schema", name, negate, schema={"const": value})
    return check("pattern", name, negate, pattern=rf"\A{literal(value)}\Z")


def metadata(given: Any) -> Case:
    """What has one of our names becomes that field, so that results can be grouped by it."""
    found = given if isinstance(given, dict) else {} if given is None else {"metadata": given}
    lifted = {name: found[name] for name in _LIFTED if isinstance(found.get(name), str)}
    return lifted | {"meta": {name: value for name, value in found.items() if name not in lifted}}
