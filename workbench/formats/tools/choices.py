"""Multiple-choice questions, Inspect's among them. The choices go to `vars`, for a template or function to show."""

import re
from collections.abc import Callable, Iterator
from string import ascii_uppercase
from typing import Any

from workbench.cases import values
from workbench.cases.cells import unpacked
from workbench.cases.schema import Case
from workbench.formats.shapes import joined, unsupported
from workbench.formats.table import ALIASES, ANSWER, Row, is_blank, spelled
from workbench.formats.tools.assertions import check
from workbench.formats.tools.keys import Keys, Source

COLUMNS = ("choices", "options")
_SAMPLE = Keys("a case", "choices options", "description subject")
_AS_TEXT = -1
"""Beside 0 and 1, a way to read a number: as one of the choices itself."""


def reader(source: Source) -> Callable[[Row], Iterator[Row]]:
    """How a number points into the choices is settled once, by the whole file."""
    readings = {0, 1, _AS_TEXT}
    for row in source.table.rows():
        choices, answer = _choices(row), row.get(_answer_column(row))
        if isinstance(choices, list) and (numbers := _numbers(answer)):
            readings = {way for way in readings if all(_fits(number, choices, way) for number in numbers)}
    base = readings.pop() if len(readings) == 1 else None

    def translate(row: Row) -> Iterator[Row]:
        source.report_columns(_SAMPLE, row)
        choices, column, name = _choices(row), _answer_column(row), _choices_column(row)
        row.pop(name, None)
        criteria = _criteria(row.get(column), choices, base, source) if isinstance(choices, list) and choices else {}
        if criteria:
            criteria = joined(criteria, {"meta": {column: row.pop(column)}})
        elif choices and column == "target":
            source.say("Where the target is one letter, the reply must be that letter, without Inspect's 'ANSWER:'.")
        yield joined(row, {"vars": {spelled(name): choices}} if choices else {}, criteria)

    return translate


def _choices_column(row: Row) -> str:
    return next((key for name in COLUMNS for key in row if spelled(key) == name), "")


def _answer_column(row: Row) -> str:
    return next((key for key in row if ALIASES.get(spelled(key)) == ANSWER and not is_blank(row[key])), "")


def _choices(row: Row) -> Any:
    choices = values.plain(unpacked(row.get(_choices_column(row))))
    if not isinstance(choices, str):
        return choices
    # Inspect splits at commas, or else at spaces.
    marks, otherwise = (",", None) if "target" in map(spelled, row) else ("\n|,", ",")
    separator = next((mark for mark in marks if mark in choices), otherwise)
    return [choice.strip() for choice in choices.rstrip(", \n").split(separator)] if choices.strip() else None


def _listed(answer: Any) -> list[str]:
    given = values.plain(unpacked(answer))
    return [values.text(part).strip() for part in (given if isinstance(given, list) else [given])]


def _numbers(answer: Any) -> list[str]:
    parts = [part.removesuffix(".0") for part in _listed(answer)]
    return parts if all(re.fullmatch(r"[0-9]{1,9}", part) for part in parts) else []


def _fits(number: str, choices: list[Any], base: int) -> bool:
    return number in map(values.text, choices) if base == _AS_TEXT else 0 <= int(number) - base < len(choices)


def _criteria(answer: Any, choices: list[Any], base: int | None, source: Source) -> Case:
    """Empty for one letter or a choice's own text, which is read as any answer is."""
    texts, letters = list(map(values.text, choices)), ascii_uppercase[: len(choices)]
    if (numbers := _numbers(answer)) and base != _AS_TEXT:
        if base is None or len(choices) > len(letters):
            return unsupported(f"the answer {', '.join(numbers)}, which may count from 0 or 1 (write the letter)")
        source.say(f"The answers count the choices from {base}, which is the only reading that fits every row.")
        chosen = [int(number) - base for number in numbers]
        if len(chosen) > 1:
            return _all_of([letters[at] for at in chosen])
        letter, text = letters[chosen[0]], texts[chosen[0]]
        if {each.upper() for each in texts} & set(letters):  # A reply of "A" could then be either.
            return {"expected": text}
        return check("one_of", "choice", values=[letter, text])
    parts = _listed(answer)
    named = re.sub(r"[\s,]", "", "".join(parts))
    is_text = len(parts) == 1 and parts[0] in texts
    return _all_of(list(named)) if len(named) > 1 and set(named) <= set(letters) and not is_text else {}


def _all_of(letters: list[str]) -> Case:
    """These letters and no others, in any order: alone, or after the last "ANSWER:", as Inspect asks for them."""
    part = rf"(?:and|[{''.join(letters)} ,*$()])"
    start = r"(?:\A|(ANSWER\s*:))(?!(?s:.*)ANSWER\s*:)\s*+"
    each = "".join(f"(?={part}*(?!and){letter})" for letter in letters)
    end = r"(?(1)(?:[.\r\n]|\Z)|\.?\s*\Z)"
    return check("pattern", "choices", pattern=f"(?i)(?#{' and '.join(letters)}){start}{each}{part}++{end}")
