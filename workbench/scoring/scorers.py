"""What grades an answer. A run has one list of scorers: the case's criteria, the checks, and then the judge."""

import inspect
import math
import numbers
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any, Protocol

from msgspec.structs import replace

from workbench.cases.answers import Answer, Output
from workbench.cases.schema import Case, CaseView
from workbench.cases.trials import Grade, Role, Score
from workbench.cases.values import as_text
from workbench.errors import WorkbenchError
from workbench.models import loop
from workbench.models.chat import Call, CallFailed, ChatModel, Code, Endpoint
from workbench.models.embeddings import embed
from workbench.models.functions import name_of, signature_of, source_of
from workbench.redaction import redact, traceback_of
from workbench.scoring.checks import apply_check
from workbench.scoring.criteria import clue, grade_criteria
from workbench.scoring.judge import Rubric, judged_criteria
from workbench.wording import quote

CustomCheck = Callable[[Output, CaseView], Any]
Checks = CustomCheck | Iterable[CustomCheck] | Mapping[str, CustomCheck]


class Scorer(Protocol):
    @property
    def role(self) -> Role: ...

    @property
    def callee(self) -> ChatModel | Code | None:
        """What it calls, which is set up before the first trial so that a missing key costs nothing."""

    async def grade(self, case: Case, answer: Answer, earlier: Sequence[Grade], call: Call) -> Sequence[Grade]:
        """`earlier` are the grades that this answer had in the run that it is taken from."""

    def fail(self, case: Case, reason: str) -> Sequence[Grade]:
        """Each grade that it would give this case, as a failure."""

    def reads_silence(self, case: Case, answer: Answer) -> bool:
        """Whether it can tell if this answer, which has no text, is a right one."""

    def expect(self, cases: Iterable[Case]) -> None:
        """These are about to be graded. It raises if none of them could be, so that no call is wasted."""


class CriteriaScorer:
    """The case's criteria that take microseconds and cannot hang."""

    role: Role = "check"
    callee = None

    async def grade(self, case: Case, answer: Answer, earlier: Sequence[Grade], call: Call) -> Sequence[Grade]:
        grades = grade_criteria(case, answer.text, () if answer.opening is None else answer.said)
        if answer.context is None or not (found := clue(case, answer.text, answer.context)):
            return grades
        return [grade if grade.passed else replace(grade, clue=found) for grade in grades]

    def fail(self, case: Case, reason: str) -> Sequence[Grade]:
        return [Grade(grade.name, False, reason) for grade in grade_criteria(case, "")]

    def reads_silence(self, case: Case, answer: Answer) -> bool:
        return False

    def expect(self, cases: Iterable[Case]) -> None:
        pass


class CheckScorer:
    """The case's `checks` and the run's own. They may be slow, so they are called under the timeout."""

    role: Role = "check"

    def __init__(self, checks: Mapping[str, CustomCheck]) -> None:
        self._checks = checks
        self.callee = Code("a check", Endpoint(lambda asked: apply_checks(asked[0], asked[1], checks), is_async=False))

    async def grade(self, case: Case, answer: Answer, earlier: Sequence[Grade], call: Call) -> Sequence[Grade]:
        if not (self._checks or "checks" in case):
            return ()
        try:
            grades: Sequence[Grade] = await call(self.callee, (case, answer), "check")
        except CallFailed as failed:
            reason, traceback = failed.failure.reason, failed.failure.traceback
            return [Grade(name, None, reason, error=traceback) for name in _check_names(case, self._checks)]
        return grades

    def fail(self, case: Case, reason: str) -> Sequence[Grade]:
        return [Grade(name, False, reason) for name in _check_names(case, self._checks)]

    def reads_silence(self, case: Case, answer: Answer) -> bool:
        if not (trace := answer.trace):
            return False
        ends_on_a_call = "result" not in trace[-1]
        return _has_check(case, "tools") or (bool(self._checks) and ends_on_a_call)

    def expect(self, cases: Iterable[Case]) -> None:
        if any("checks" in case and _has_check(case, "similar") for case in cases):
            embed("The model is fetched for the first text.")


def criteria_names(case: Case, checks: Iterable[str], rubric: Rubric) -> list[str]:
    """The grades that an answer to this case gets, in a run with these checks and this rubric of the judge's."""
    names = [*(grade.name for grade in grade_criteria(case, "")), *_check_names(case, checks)]
    return [
        grade.name for grade in named_apart([Grade(name, None) for name in (*names, *judged_criteria(case, rubric))])
    ]


def _check_names(case: Case, of_the_run: Iterable[str]) -> list[str]:
    return [*(entry.get("name") or entry["type"] for entry in case.get("checks", ())), *of_the_run]


def _has_check(case: Case, kind: str) -> bool:
    return any(entry["type"] == kind for entry in case.get("checks", ()))


def fault_of_silence(case: Case, answer: Answer, scorers: Sequence[Scorer]) -> str | None:
    """Why a reply with no text fails, since it would otherwise pass every ban. None if it is to be graded.

    A refusal and a tool call are answers, but only to a case with a criterion that can tell whether they are right.
    """
    if any(scorer.reads_silence(case, answer) for scorer in scorers):
        return None
    return answer.declined or ("the reply has tool calls and no text" if answer.trace else "the reply is empty")


def named_apart(grades: Sequence[Grade]) -> Sequence[Grade]:
    """Each grade is a column of the results, so a name that is taken gets a number."""
    named: dict[str, Grade] = {}
    for grade in grades:
        name = unused_name(grade.name, named)
        named[name] = grade if name == grade.name else replace(grade, name=name)
    return list(named.values())


def named_checks(checks: Checks) -> dict[str, CustomCheck]:
    if isinstance(checks, Mapping) and "type" not in checks:
        pairs = list(checks.items())
    else:
        listed: list[Any] = [checks] if callable(checks) or isinstance(checks, str | Mapping) else list(checks)
        pairs = [(name_of(check), check) for check in listed]
    named: dict[str, CustomCheck] = {}
    for name, check in pairs:
        try:
            signature_of(check).bind("output", "case")
        except TypeError, ValueError:
            raise WorkbenchError(
                f"{quote(check)} is not a check. In checks=, pass functions (output, case) -> bool. "
                "An entry such as {'type': 'json'} belongs in a case's own `checks` field."
            ) from None
        named[unused_name(name, named)] = check
    return named


def describe_checks(checks: Mapping[str, CustomCheck]) -> list[dict[str, Any]]:
    return [{"name": name, **source_of(check)} for name, check in sorted(checks.items())]


def apply_checks(case: Case, answer: Answer, checks: Mapping[str, CustomCheck]) -> list[Grade]:
    output, said = answer.output(case), () if answer.opening is None else answer.said
    grades = [apply_check(entry, output, said) for entry in case.get("checks", ())]
    for name, check in checks.items():
        try:
            found = check(output, CaseView(case))
            found = loop.wait_for(found) if inspect.isawaitable(found) else found
            if isinstance(found, Mapping):
                grades += [_grade(f"{name}.{as_text(str(part))}", verdict) for part, verdict in found.items()]
            else:
                grades.append(_grade(name, found))
        except Exception as error:
            reason = redact(as_text(f"{type(error).__name__}: {error}"))
            grades.append(Grade(name, None, reason, error=as_text(traceback_of(error))))
    return grades


def _grade(name: str, found: Any) -> Grade:
    score = found if isinstance(found, Score) else Score(found)
    if type(score.passed).__name__ != "bool":  # NumPy's has the same name.
        reason = f"the check returned {quote(score.passed)}. Return True, False, a wb.Score or a dict of those"
        is_number = isinstance(score.passed, numbers.Real)
        return Grade(
            name, None, f"{reason}. A function that gives a number belongs in metrics=" if is_number else reason
        )
    value = float(score.value) if isinstance(score.value, numbers.Real) else None
    if value is not None and not math.isfinite(value):
        return Grade(name, None if score.passed else False, f"{name} gave the value {value}. Give a finite number")
    unexplained = "" if score.passed else f"{name} failed"
    return Grade(name, bool(score.passed), as_text(str(score.reason or unexplained)), value)


def unused_name(name: str, taken: Container[str]) -> str:
    unused, number = name, 1
    while unused in taken:
        number += 1
        unused = f"{name}_{number}"
    return unused
