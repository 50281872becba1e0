"""The criteria of a case that code can grade at once: the expected answer, phrases and length."""

from collections.abc import Sequence
from typing import Any

from workbench.cases.schema import Case
from workbench.cases.trials import Grade
from workbench.cases.values import text as as_plain_text
from workbench.scoring import phrases, text
from workbench.scoring.fields import check_expected
from workbench.wording import quote

RULES = 2
"""Goes up whenever a built-in criterion would give some output another verdict."""
NOT_RETRIEVED = "retrieval: the needed fact was not retrieved"
RETRIEVED = "generation: the needed fact was retrieved, and the answer is still wrong"


def grade_criteria(case: Case, output: str, said: Sequence[str] = ()) -> list[Grade]:
    """In a conversation, `said` is all that the target said, and `output` the last of it."""
    grades = check_expected(output, case["expected"], case.get("match")) if "expected" in case else []
    if "must_contain" in case:
        grades.append(_phrases("must_contain", case["must_contain"], [output]))
    if "must_not_contain" in case:
        grades.append(_phrases("must_not_contain", case["must_not_contain"], said or [output]))
    if "min_words" in case or "max_words" in case:
        words = text.count_words(output)
        if (least := case.get("min_words")) is not None:
            grades.append(Grade("min_words", words >= least, f"{words} words; the minimum is {least}"))
        if (most := case.get("max_words")) is not None:
            grades.append(Grade("max_words", words <= most, f"{words} words; the maximum is {most}"))
    return grades


def _phrases(name: str, listed: list[str], texts: Sequence[str]) -> Grade:
    missing = listed
    try:
        for each in texts:
            missing = phrases.missing(each, missing)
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
