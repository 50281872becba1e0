"""Scores an output against the criteria that need no judge, and sums verdicts up into a status."""

import inspect
import numbers
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from workbench.cases.results import Output, Result, Score, Verdict, as_text
from workbench.cases.schema import Case, CaseView
from workbench.cases.values import text as as_plain_text
from workbench.errors import WorkbenchError
from workbench.models import loop
from workbench.models.identity import fingerprint, name_of
from workbench.redaction import redact, traceback_of
from workbench.scoring import text
from workbench.scoring.checks import apply_check
from workbench.scoring.expected import check_expected
from workbench.wording import quote

CustomCheck = Callable[[Output, CaseView], Any]
Checks = CustomCheck | Iterable[CustomCheck] | Mapping[str, CustomCheck]

NOT_RETRIEVED = "retrieval: the needed fact was not retrieved"
RETRIEVED = "generation: the needed fact was retrieved, and the answer is still wrong"


def named_checks(checks: Checks) -> dict[str, CustomCheck]:
    if isinstance(checks, Mapping) and "type" not in checks:
        pairs = list(checks.items())
    else:
        listed: list[Any] = [checks] if callable(checks) or isinstance(checks, str | Mapping) else list(checks)
        pairs = [(name_of(check), check) for check in listed]
    named: dict[str, CustomCheck] = {}
    for name, check in pairs:
        try:
            inspect.signature(check).bind("output", "case")
        except (TypeError, ValueError):
            raise WorkbenchError(
                f"{quote(check)} is not a check. In checks=, pass functions (output, case) -> bool. "
                "An entry such as {'type': 'json'} belongs in a case's own `checks` field."
            ) from None
        named[_unused(name, named)] = check
    return named


def describe_checks(checks: Mapping[str, CustomCheck]) -> list[dict[str, Any]]:
    return [{"name": name, "code": fingerprint(check)} for name, check in sorted(checks.items())]


def quick_verdicts(case: Case, output: Output) -> list[Verdict]:
    """The criteria that take microseconds and cannot hang."""
    verdicts = check_expected(output, case["expected"]) if "expected" in case else []
    if "must_contain" in case or "must_not_contain" in case:
        searched = text.searchable(output)
        if "must_contain" in case:
            missing = [phrase for phrase in case["must_contain"] if not text.contains(searched, phrase)]
            verdicts.append(_phrases("must_contain", "missing", missing))
        if "must_not_contain" in case:
            present = [phrase for phrase in case["must_not_contain"] if text.contains(searched, phrase)]
            verdicts.append(_phrases("must_not_contain", "must not say", present))
    if "min_words" in case or "max_words" in case:
        words = text.count_words(output)
        if (least := case.get("min_words")) is not None:
            verdicts.append(Verdict("min_words", words >= least, f"{words} words; the minimum is {least}"))
        if (most := case.get("max_words")) is not None:
            verdicts.append(Verdict("max_words", words <= most, f"{words} words; the maximum is {most}"))
    return verdicts


def _phrases(name: str, fault: str, phrases: list[str]) -> Verdict:
    return Verdict(name, False, f"{fault}: {', '.join(map(quote, phrases))}") if phrases else Verdict(name, True)


def slow_verdicts(case: Case, output: Output, checks: Mapping[str, CustomCheck]) -> tuple[list[Verdict], str | None]:
    """The case's `checks` and the run's own, with the traceback of the first that raised."""
    verdicts = [apply_check(entry, output) for entry in case.get("checks", ())]
    traceback = None
    for name, check in checks.items():
        try:
            answer = check(output, CaseView(case))
            verdicts.append(_verdict(name, loop.wait_for(answer) if inspect.isawaitable(answer) else answer))
        except Exception as error:
            verdicts.append(Verdict(name, None, redact(as_text(f"{type(error).__name__}: {error}"))))
            traceback = traceback or as_text(traceback_of(error))
    return verdicts, traceback


def _verdict(name: str, answer: Any) -> Verdict:
    score = answer if isinstance(answer, Score) else Score(answer)
    if type(score.passed).__name__ != "bool":  # NumPy's has the same name.
        return Verdict(name, None, f"the check returned {quote(score.passed)}. Return True, False or a wb.Score")
    value = float(score.value) if isinstance(score.value, numbers.Real) else None
    reason = as_text(str(score.reason)) if score.reason else "" if score.passed else f"{name} failed"
    return Verdict(name, bool(score.passed), reason, value)


def conclude(verdicts: list[Verdict]) -> Result:
    """The status and its reason. One undecided criterion makes an error, whatever the others say."""
    if len(verdicts) == 1 and verdicts[0].passed and not verdicts[0].judged:
        return {"status": "pass", "criteria": verdicts}
    if not verdicts:
        return {"status": "unscored"}
    names: set[str] = set()
    for verdict in verdicts:
        verdict.name = _unused(verdict.name, names)
        names.add(verdict.name)
    result: Result = {"status": "pass", "criteria": verdicts}
    if undecided := [verdict for verdict in verdicts if verdict.passed is None]:
        reason = "; ".join(dict.fromkeys(v.reason if v.judged else f"{v.name}: {v.reason}" for v in undecided))
        return result | {"status": "error", "error_in": "judge" if undecided[0].judged else "check", "reason": reason}
    if failed := [verdict for verdict in verdicts if not verdict.passed]:
        reasons = (f"{v.name}: {v.reason}" if v.judged else v.reason for v in failed)
        result |= {"status": "fail", "reason": "; ".join(dict.fromkeys(reasons))}
    if grades := [verdict.value for verdict in verdicts if verdict.judged and verdict.value is not None]:
        result["score"] = sum(grades) / len(grades)
    return result


def clue(case: Case, output: Output) -> str | None:
    """For a failure with retrieved context: was what the answer lacks there to be used?"""
    said = text.searchable(output)
    needed = [phrase for phrase in case.get("must_contain", ()) if not text.contains(said, phrase)]
    if isinstance(expected := case.get("expected"), str) and not text.same_answer(output, expected):
        needed.append(text.bare(expected))
    if not needed:
        return None
    retrieved = text.searchable("\n".join(map(as_plain_text, output.context)))
    return RETRIEVED if all(text.contains(retrieved, phrase) for phrase in needed) else NOT_RETRIEVED


def _unused(name: str, taken: Iterable[str]) -> str:
    unused, number = name, 1
    while unused in taken:
        number += 1
        unused = f"{name}_{number}"
    return unused
