"""What grades an answer. A run has one list of scorers: the case's criteria, the checks, and then the judge."""

import inspect
import numbers
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any, Protocol

from msgspec.structs import replace

from workbench.cases.schema import CRITERIA, Case, CaseView
from workbench.cases.trials import Answer, Grade, Output, Role, Score, as_text
from workbench.errors import WorkbenchError
from workbench.models import loop
from workbench.models.chat import Call, ChatModel, Code, Endpoint, name_of, source_of
from workbench.redaction import redact, traceback_of
from workbench.scoring.checks import apply_check
from workbench.scoring.criteria import clue, grade_criteria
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


class CriteriaScorer:
    """The case's criteria that take microseconds and cannot hang."""

    role: Role = "check"
    callee = None

    async def grade(self, case: Case, answer: Answer, earlier: Sequence[Grade], call: Call) -> Sequence[Grade]:
        grades = grade_criteria(case, answer.text)
        if answer.context is None or not (found := clue(case, answer.text, answer.context)):
            return grades
        return [grade if grade.passed else replace(grade, clue=found) for grade in grades]

    def fail(self, case: Case, reason: str) -> Sequence[Grade]:
        return [Grade(grade.name, False, reason) for grade in grade_criteria(case, "")]


class CheckScorer:
    """The case's `checks` and the run's own. They may be slow, so they are called under the timeout."""

    role: Role = "check"

    def __init__(self, checks: Mapping[str, CustomCheck]) -> None:
        self._checks = checks
        self.callee = Code("a check", Endpoint(lambda asked: apply_checks(asked[0], asked[1], checks), is_async=False))

    async def grade(self, case: Case, answer: Answer, earlier: Sequence[Grade], call: Call) -> Sequence[Grade]:
        return await call(self.callee, (case, answer.output()), "check") if self._checks or "checks" in case else ()

    def fail(self, case: Case, reason: str) -> Sequence[Grade]:
        names = [entry.get("name") or entry["type"] for entry in case.get("checks", ())]
        return [Grade(name, False, reason) for name in (*names, *self._checks)]


def grade_silence(case: Case, answer: Answer, scorers: Sequence[Scorer]) -> Sequence[Grade]:
    """An empty reply fails, unless its emptiness is the answer: a refusal that was wanted, or only tool calls."""
    declined = answer.stop_reason == "refusal"
    if declined and case.get("refuse"):
        return [*grade_criteria(case, answer.text), Grade("refuse", True, "the model declined")]
    reason = "the model declined" if declined else "the reply is empty"
    failed = [grade for scorer in scorers for grade in scorer.fail(case, reason)]
    on_tools = [entry for entry in case.get("checks", ()) if entry["type"] == "tools"]
    if answer.trace and len(failed) == len(on_tools) and [name for name in CRITERIA if name in case] == ["checks"]:
        return apply_checks(case, answer.output(), {})
    return failed


def named_apart(grades: Sequence[Grade]) -> Sequence[Grade]:
    """Each grade is a column of the results, so a name that is taken gets a number."""
    named: dict[str, Grade] = {}
    for grade in grades:
        name = _unused(grade.name, named)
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
            inspect.signature(check).bind("output", "case")
        except (TypeError, ValueError):
            raise WorkbenchError(
                f"{quote(check)} is not a check. In checks=, pass functions (output, case) -> bool. "
                "An entry such as {'type': 'json'} belongs in a case's own `checks` field."
            ) from None
        named[_unused(name, named)] = check
    return named


def describe_checks(checks: Mapping[str, CustomCheck]) -> list[dict[str, Any]]:
    return [{"name": name, **source_of(check)} for name, check in sorted(checks.items())]


def apply_checks(case: Case, output: Output, checks: Mapping[str, CustomCheck]) -> list[Grade]:
    grades = [apply_check(entry, output) for entry in case.get("checks", ())]
    for name, check in checks.items():
        try:
            found = check(output, CaseView(case))
            grades.append(_grade(name, loop.wait_for(found) if inspect.isawaitable(found) else found))
        except Exception as error:
            reason = redact(as_text(f"{type(error).__name__}: {error}"))
            grades.append(Grade(name, None, reason, error=as_text(traceback_of(error))))
    return grades


def _grade(name: str, found: Any) -> Grade:
    score = found if isinstance(found, Score) else Score(found)
    if type(score.passed).__name__ != "bool":  # NumPy's has the same name.
        return Grade(name, None, f"the check returned {quote(score.passed)}. Return True, False or a wb.Score")
    value = float(score.value) if isinstance(score.value, numbers.Real) else None
    unexplained = "" if score.passed else f"{name} failed"
    return Grade(name, bool(score.passed), as_text(str(score.reason or unexplained)), value)


def _unused(name: str, taken: Container[str]) -> str:
    unused, number = name, 1
    while unused in taken:
        number += 1
        unused = f"{name}_{number}"
    return unused
