"""Other tools' assertions as our checks. They match exactly, where `expected` and `must_contain` are forgiving."""

import re
from collections.abc import Iterable
from typing import Any

from workbench.cases.schema import Case
from workbench.formats.shapes import joined, unsupported

_LIFTED = ("category", "difficulty", "tags")


def check(type: str, name: str, negate: bool = False, **fields: Any) -> Case:
    return {"checks": [{"type": type, "name": name, **fields, **({"negate": True} if negate else {})}]}


def literal(text: str) -> str:
    return re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text)


def contains(name: str, options: Iterable[str], ignore_case: bool, negate: bool = False) -> Case:
    """Any one of the options, anywhere."""
    if ignore_case:
        return check("pattern", name, negate, pattern="(?ai)" + "|".join(map(_in_either_case, options)))
    return check("pattern", name, negate, pattern="|".join(map(literal, options)))


def _in_either_case(text: str) -> str:
    """The tools compare in lower case. Unicode's (?i) is looser: it would find "istanbul" in "İstanbul"."""

    def either(found: re.Match[str]) -> str:
        small, capital = found[0], found[0].upper()
        if len(small) > 1:
            return f"(?:{small}|İ)"
        return f"[{small}{capital}]" if capital != small and (capital.lower() == small or small == "ς") else small

    return re.sub(r"i\u0307|[^\x00-\x7f]", either, literal(text.lower()))


def equals_text(name: str, text: str, negate: bool = False) -> Case:
    if not (negate or text.strip()):
        return unsupported(f"{name} {text!r} (an empty reply always fails here)")
    return check("pattern", name, negate, pattern=rf"\A{literal(text)}\Z")


def bare_json(name: str, schema: dict[str, Any]) -> Case:
    """The schema check alone would accept JSON in a code fence."""
    return joined(check("json", name), check("json_schema", name, schema=schema))


def metadata(given: Any) -> Case:
    """What has one of our names becomes that field, so that results can be grouped by it."""
    found = given if isinstance(given, dict) else {} if given is None else {"metadata": given}
    lifted = {name: found[name] for name in _LIFTED if isinstance(found.get(name), str)}
    return lifted | {"meta": {name: value for name, value in found.items() if name not in lifted}}
