"""A set's `match`: how fields of `expected` are compared. `scoring/fields.py` applies the rules."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from workbench.cases.schema import Case
from workbench.errors import WorkbenchError, nearest
from workbench.wording import quote

Rule = str | float
"""A number is a tolerance."""
Rules = Mapping[str, Rule]
WHOLE = "expected"
_NAMED = ("date:dmy", "date:mdy", "amount", "unordered", "exact", "ignore")


def checked(rules: Any) -> dict[str, Rule]:
    if not isinstance(rules, Mapping) or not all(isinstance(name, str) for name in rules):
        raise WorkbenchError(f"match={quote(rules)} is not a rule for each field. Write match={{'total': 'amount'}}.")
    for name, rule in rules.items():
        if rule == "date":
            raise WorkbenchError(f"In match, {name!r} must say what 01/03 means: 'date:dmy', or 'date:mdy'.")
        if rule not in _NAMED and not (type(rule) in (int, float) and 0 <= rule < math.inf):
            hint = nearest(rule, _NAMED)
            raise WorkbenchError(f"In match, {quote(rule)} for {name!r} is not a rule or a tolerance. {hint}")
    return dict(rules)


def rule_for(path: str, rules: Rules) -> Rule | None:
    """By a field's whole path, such as "items.price", or else by its own name."""
    return next((rules[name] for name in _names(path) if name in rules), None)


def with_match(case: Case, rules: Rules) -> Case:
    """The case with the rules that bear on it, so that a change to another rule leaves its results comparable."""
    if not rules or "expected" not in case:
        return case
    parts = list(_parts("", case["expected"]))
    names = {name for path, _ in parts for name in _names(path)}
    own = {name: rules[name] for name in sorted(names.intersection(rules))}
    return case | {"match": own} if own or any(value is None for _, value in parts) else case


def field_names(case: Case) -> set[str]:
    return {name for path, _ in _parts("", case["expected"]) for name in _names(path)} if "expected" in case else set()


def below(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key


def _names(path: str) -> tuple[str, ...]:
    return (path, path.rpartition(".")[2]) if path else (WHOLE,)


def _parts(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    """A list's items have the list's own path."""
    yield path, value
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _parts(below(path, key), item)
    elif isinstance(value, list):
        for item in value:
            yield from _parts(path, item)
