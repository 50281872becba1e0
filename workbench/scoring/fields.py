"""Whether an output is what a case expects: as one value, or field by field under the set's `match`."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from workbench.cases.matching import WHOLE, Rule, Rules, below, rule_for
from workbench.cases.trials import Grade
from workbench.cases.values import canonical, decode, dumps, text
from workbench.scoring.text import same_answer
from workbench.wording import clip, quote

NOT_JSON = object()
MISSING = object()
_FENCE = re.compile(r"```[ \t]*[a-zA-Z]*")
_HINTED = ("amount", "date:dmy", "date:mdy", "unordered")
_HAS_A_DIGIT = re.compile("[0-9]")


def parse_json(written: str, fenced: bool = True) -> Any:
    """The JSON in the text or, if allowed, in its only code fence. NOT_JSON if there is none."""
    opening = _FENCE.search(written) if fenced else None
    for candidate in [written, written[opening.end() : written.rfind("```")]] if opening else [written]:
        try:
            return decode(str(candidate))
        except msgspec.DecodeError, RecursionError:
            continue
    return NOT_JSON


def check_expected(output: str, expected: Any, rules: Rules | None = None) -> list[Grade]:
    """`rules` is None if the set has no `match` that bears on this case."""
    if isinstance(expected, str):
        return _whole(str(output), expected, rules and rules.get(WHOLE))
    found = parse_json(output)
    if found is NOT_JSON:
        reason = f"not JSON: {quote(str(output))}"
        return [Grade(field.name, False, reason) for field in _fields("", expected, MISSING, rules)]
    return list(_fields("", expected, found, rules))


def _whole(output: str, expected: str, rule: Any) -> list[Grade]:
    if rule == "ignore":
        return []
    if output.strip() == expected.strip() if rule == "exact" else same_answer(output, expected):
        return [Grade("expected", True)]
    bare = output.strip().removesuffix(".").strip("*_`\"'") if _HAS_A_DIGIT.search(expected) else ""
    if bare and _same_quantity(bare, expected, rule):
        return [Grade("expected", True)]
    is_another_number = bare.isdecimal() and expected.isdecimal() and bare.lstrip("0") != expected.lstrip("0")
    hinted = _HINTED if bare and rule is None and not is_another_number else ()
    hint = next((_would_accept(WHOLE, each) for each in hinted if _same_quantity(bare, expected, each)), "")
    return [Grade("expected", False, f"expected {quote(expected)}, got {quote(output)}{hint}")]


def _fields(path: str, expected: Any, found: Any, rules: Rules | None, outer: Rule | None = None) -> Iterator[Grade]:
    name, rule = f"expected.{path}" if path else "expected", _rule(path, rules, outer)
    if rule == "ignore":
        return
    if isinstance(expected, dict) and expected:
        for key, value in expected.items():
            inner = found.get(key, MISSING) if isinstance(found, dict) else NOT_JSON
            yield from _fields(below(path, key), value, inner, rules, rule)
    elif same_value(found, expected, rules, path, outer):
        yield Grade(name, True)
    else:
        got = "it is missing" if found is MISSING or found is NOT_JSON else f"got {clip(dumps(found))}"
        hint = _hint(path, found, expected, rules or {}) if rule is None else ""
        yield Grade(name, False, f"{path and path + ': '}expected {clip(dumps(expected))}, {got}{hint}")


def same_value(
    found: Any, expected: Any, rules: Rules | None = None, path: str = "", outer: Rule | None = None
) -> bool:
    """A rule for an object or a list also holds for what is in it, unless that has its own."""
    rule = _rule(path, rules, outer)
    if rule == "ignore":
        return True
    if expected == {}:
        return bool(found == {})
    if isinstance(expected, dict):
        return isinstance(found, dict) and all(
            same_value(found.get(key, MISSING), value, rules, below(path, key), rule) for key, value in expected.items()
        )
    if isinstance(expected, list):
        return (
            isinstance(found, list) and len(found) == len(expected) and _same_items(found, expected, rules, path, rule)
        )
    if expected is None:
        return found is None or (found is MISSING and rules is not None)
    if isinstance(expected, bool) or isinstance(found, bool) or not isinstance(found, str | int | float):
        return found is expected
    if rule == "exact":
        return bool(found == expected or text(found) == text(expected))
    return same_answer(str(found), str(expected), emphasis=False) or _same_quantity(found, expected, rule)


def _rule(path: str, rules: Rules | None, outer: Rule | None) -> Rule | None:
    own = rule_for(path, rules) if rules else None
    return outer if own is None and outer != "unordered" else own


def _same_items(found: list[Any], expected: list[Any], rules: Rules | None, path: str, rule: Rule | None) -> bool:
    def same(item: Any, wanted: Any) -> bool:
        return same_value(item, wanted, rules, path, rule)

    if all(map(same, found, expected, strict=True)):
        return True
    if rule != "unordered":
        return False
    if all(map(same, sorted(found, key=canonical), sorted(expected, key=canonical), strict=True)):
        return True
    fits = []
    for wanted in expected:
        fits.append([same(item, wanted) for item in found])
        if not any(fits[-1]):
            return False
    from scipy.optimize import linear_sum_assignment

    # An item may fit several of those expected, so the first that fits is not always the one to take.
    return all(fits[row][column] for row, column in zip(*linear_sum_assignment(fits, maximize=True), strict=True))


def _same_quantity(found: Any, expected: Any, rule: Rule | None) -> bool:
    if rule in (None, "exact", "unordered"):
        return False
    from workbench.scoring.quantities import as_amount, as_date

    if rule in ("date:dmy", "date:mdy"):
        day = as_date(expected, rule == "date:dmy")
        return day is not None and day == as_date(found, rule == "date:dmy")
    if (given := as_amount(found)) is None or (wanted := as_amount(expected)) is None:
        return False
    return wanted.is_near(given, 0 if isinstance(rule, str | None) else rule)


def _hint(path: str, found: Any, expected: Any, rules: Rules) -> str:
    """For a value that a rule would accept."""
    if expected is None and found is MISSING:
        return " (a set with match= takes a field that is left out for null)"
    name = path or WHOLE
    for rule in _HINTED if isinstance(expected, list) or _HAS_A_DIGIT.search(str(expected)) else ():
        if same_value(found, expected, {**rules, name: rule}, path):
            return _would_accept(name, rule)
    return ""


def _would_accept(name: str, rule: Rule) -> str:
    return f" (match={{{name!r}: {rule!r}}} would accept that)"
