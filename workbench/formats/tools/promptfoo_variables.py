"""promptfoo's variables: lists that make several cases, and `{{ name }}` in a variable or an assertion."""

import re
from collections.abc import Iterator, Mapping
from itertools import product
from math import prod
from typing import Any

from workbench.formats.tools import javascript

_MOST_COMBINATIONS, _MOST_NESTING, _MOST_CHARACTERS = 1000, 5, 1_000_000
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_TEMPLATE_MARKS = (("{{", "}}"), ("{%", "%}"), ("{#", "#}"))
_ELSEWHERE = ("file://", "package:")


def combinations(variables: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """A variable that is a list of texts makes a case for each."""
    choices = [v if isinstance(v, list) and v and isinstance(v[0], str) else [v] for v in variables.values()]
    if prod(map(len, choices)) > _MOST_COMBINATIONS:
        raise ValueError(f"its lists of values make over {_MOST_COMBINATIONS:,} cases. Write them out")
    return (dict(zip(variables, combination, strict=True)) for combination in product(*choices))


def resolved(variables: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The variables with those inside them filled in, and the names of those for which that cannot be done."""
    found, failed = dict(variables), []
    for name, value in variables.items():
        try:
            if isinstance(value, str):
                found[name] = _nested(value, variables)
        except ValueError:
            failed.append(name)
    return found, failed


def filled(value: Any, variables: Mapping[str, Any]) -> Any:
    """An assertion's value. Raises ValueError if it needs a file, a missing variable or a template engine."""
    if isinstance(value, list):
        return [filled(item, variables) if isinstance(item, str) else item for item in value]
    if not isinstance(value, str):
        return value
    if not variables.keys() >= set(_VARIABLE.findall(value)):
        raise ValueError("it names a variable that the test does not have")
    return _once(value, variables)


def _nested(text: str, variables: Mapping[str, Any]) -> str:
    for _ in range(_MOST_NESTING + 1):
        text = _once(before := text, variables)
        if variables.keys().isdisjoint(_VARIABLE.findall(before)):
            return text
    raise ValueError("its variables refer to one another without end")


def _once(text: str, variables: Mapping[str, Any]) -> str:
    """A name that is no variable stays as it is written."""
    rest = _VARIABLE.sub("", text)
    if text.startswith(_ELSEWHERE) or any(end in rest.partition(start)[2] for start, end in _TEMPLATE_MARKS):
        raise ValueError("it needs a file or a template engine")
    names = [name for name in _VARIABLE.findall(text) if name in variables]
    # promptfoo drops the line break that ends a block of YAML.
    texts = {name: javascript.text(variables[name]).removesuffix("\n") for name in set(names)}
    if sum(len(texts[name]) for name in names) > _MOST_CHARACTERS:
        raise ValueError("it expands too far")
    return _VARIABLE.sub(lambda found: texts.get(found[1], found[0]), text)
