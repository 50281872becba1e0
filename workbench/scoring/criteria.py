"""The criteria of a case that code can grade at once: the expected answer, phrases and length."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from workbench.cases.schema import Case
from workbench.cases.trials import Grade
from workbench.cases.values import decode, dumps
from workbench.cases.values import text as as_plain_text
from workbench.scoring import phrases, text
from workbench.scoring.text import same_answer
from workbench.wording import clip, quote

RULES = 2
"""Goes up whenever a built-in criterion would give some output another verdict."""
NOT_RETRIEVED = "retrieval: the needed fact was not retrieved"
RETRIEVED = "generation: the needed fact was retrieved, and the answer is still wrong"
NOT_JSON = object()
_MISSING = object()
_FENCE = re.compile(r"```[ \t]*[a-zA-Z]*")


def grade_criteria(case: Case, output: str) -> list[Grade]:
    grades = check_expected(output, case["expected"]) if "expected" in case else []
    if "must_contain" in case:
        grades.append(_phrases("must_contain", case["must_contain"], output))
    if "must_not_contain" in case:
        grades.append(_phrases("must_not_contain", case["must_not_contain"], output))
    if "min_words" in case or "max_words" in case:
        words = text.count_words(output)
        if (least := case.get("min_words")) is not None:
            grades.append(Grade("min_words", words >= least, f"{words} words; the minimum is {least}"))
        if (most := case.get("max_words")) is not None:
            grades.append(Grade("max_words", words <= most, f"{words} words; the maximum is {most}"))
    return grades


def _phrases(name: str, listed: list[str], output: str) -> Grade:
    try:
        missing = phrases.missing(output, listed)
    except phrases.TooLong as error:
        return Grade(name, None, str(error))
    fault, wrong = "missing", missing
    if name == "must_not_contain":
        fault, wrong = "must not say", [phrase for phrase in listed if phrase not in missing]
    return Grade(name, False, f"{fault}: {', '.join(map(quote, wrong))}") if wrong else Grade(name, True)


def clue(case: Case, output: str, context: Sequence[Any]) -> str | None:
    """For a failure with retrieved context: was what the answer lacks there to be used?"""
    try:
        needed = phrases.missing(output, case.get("must_contain", ()))
        if isinstance(expected := case.get("expected"), str) and not text.same_answer(output, expected):
            needed.append(text.bare(expected))
        if not needed:
            return None
        return NOT_RETRIEVED if phrases.missing("\n\n".join(map(as_plain_text, context)), needed) else RETRIEVED
    except phrases.TooLong:
        return None


def parse_json(text: str, fenced: bool = True) -> Any:
    """The JSON in the text or, if allowed, in its only code fence. NOT_JSON if there is none."""
    opening = _FENCE.search(text) if fenced else None
    for candidate in [text, text[opening.end() : text.rfind("```")]] if opening else [text]:
        try:
            return decode(str(candidate))
        except (msgspec.DecodeError, RecursionError):
            continue
    return NOT_JSON


def check_expected(output: str, expected: Any) -> list[Grade]:
    if isinstance(expected, str):
        passed = same_answer(output, expected)
        return [Grade("expected", passed, "" if passed else f"expected {quote(expected)}, got {quote(str(output))}")]
    found = parse_json(output)
    if found is NOT_JSON:
        reason = f"not JSON: {quote(str(output))}"
        return [Grade(field.name, False, reason) for field in _fields("expected", expected, _MISSING)]
    return list(_fields("expected", expected, found))


def _fields(name: str, expected: Any, found: Any) -> Iterator[Grade]:
    if isinstance(expected, dict) and expected:
        for key, value in expected.items():
            yield from _fields(
                f"{name}.{key}", value, found.get(key, _MISSING) if isinstance(found, dict) else _MISSING
            )
    elif same_value(found, expected):
        yield Grade(name, True)
    else:
        place = name.partition(".")[2]
        got = "it is missing" if found is _MISSING else f"got {clip(dumps(found))}"
        yield Grade(name, False, f"{place and place + ': '}expected {clip(dumps(expected))}, {got}")


def same_value(found: Any, expected: Any) -> bool:
    if expected == {}:
        return bool(found == {})
    if isinstance(expected, dict):
        return isinstance(found, dict) and all(same_value(found.get(k, _MISSING), v) for k, v in expected.items())
    if isinstance(expected, list):
        return isinstance(found, list) and len(found) == len(expected) and all(map(same_value, found, expected))
    if isinstance(expected, bool | None) or isinstance(found, bool) or not isinstance(found, str | int | float):
        return found is expected
    return same_answer(str(found), str(expected), emphasis=False)
