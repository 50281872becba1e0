"""One try at a case: what the target said, how that was graded, and what it took."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from msgspec import Struct

from workbench.cases.answers import Answer

Status = Literal["pass", "fail", "error", "unscored"]
STATUSES: tuple[Status, ...] = ("pass", "fail", "error", "unscored")
FAILING = ("fail", "error")
Role = Literal["target", "tool", "simulator", "check", "judge", "generator"]
"""On whose behalf a call is made."""
Place = Literal["target", "provider", "simulator", "check", "judge", "generator"]
NO_ANSWER = ("target", "provider", "simulator")
"""The places where an error leaves nothing to grade."""


@dataclass(frozen=True)
class Score:
    """What a custom check may return in place of a bool.

    >>> def is_short(output, case):
    ...     return Score(len(output) < 200, value=len(output), reason=f"{len(output)} characters")
    """

    passed: bool
    value: float | None = None
    reason: str | None = None


# None of these records can be part of a cycle, so the garbage collector need not track the many that a run makes.


class Grade(Struct, frozen=True, gc=False):
    """How an answer did on one criterion. `passed` is None when that could not be decided."""

    name: str
    passed: bool | None
    reason: str = ""
    value: float | None = None
    by: Literal["code", "judge"] = "code"
    error: str | None = None
    """The traceback of what kept it from being decided."""
    clue: str | None = None
    """For a failure: whether retrieval or generation is to blame."""
    request: str | None = None
    """The key of what a judge was asked. While that is the same, the grade can be used again."""


class Failure(Struct, frozen=True, gc=False):
    place: Place
    reason: str
    traceback: str | None = None


class Usage(Struct, gc=False):
    calls: int = 0
    seconds: float = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None

    def add(self, other: Usage) -> None:
        """An amount that is not known stays None, which is not the same as nothing."""
        self.calls += other.calls
        self.seconds += other.seconds
        for name in ("input_tokens", "output_tokens", "cost"):
            if (amount := getattr(other, name)) is not None:
                setattr(self, name, (getattr(self, name) or 0) + amount)


class Verdict(NamedTuple):
    status: Status
    error_in: Place | None = None
    reason: str | None = None
    score: float | None = None
    clue: str | None = None


_PASSED, _UNSCORED = Verdict("pass"), Verdict("unscored")


class Trial(Struct, gc=False):
    id: str
    """The case's."""
    repeat: int = 0
    request: str | None = None
    """The key of what the target is sent."""
    answer: Answer | None = None
    error: Failure | None = None
    grades: Sequence[Grade] = ()
    usage: dict[Role, Usage] = {}
    reused: bool = False
    masked: bool = False
    """A credential was taken out of the answer, so it is not quite what was graded."""
    metrics: Sequence[Grade] = ()
    """They give no verdict, but one that has no value is an error."""

    @property
    def answered(self) -> bool:
        """Whether there is an answer to grade. One that was cut off is kept to be read, and is an error."""
        return self.answer is not None and (self.error is None or self.error.place not in NO_ANSWER)

    def again(self) -> Trial:
        """A trial that starts from this one's answer. It has the old grades until it is graded."""
        usage: dict[Role, Usage] = {"target": self.usage["target"]} if "target" in self.usage else {}
        error = None if self.answered else self.error
        return Trial(self.id, self.repeat, self.request, self.answer, error, self.grades, usage, True, self.masked)

    def verdict(self) -> Verdict:
        """One definite failure decides it. Short of that, one undecided criterion makes it an error."""
        if self.error:
            return Verdict("error", self.error.place, self.error.reason)
        grades = self.grades
        if self.metrics:
            grades = [*grades, *(metric for metric in self.metrics if metric.value is None)]
        if not grades:
            return _UNSCORED
        if len(grades) == 1 and grades[0].passed and grades[0].by == "code":
            return _PASSED
        scores = [grade.value for grade in grades if grade.by == "judge" and grade.value is not None]
        undecided = [grade for grade in grades if grade.passed is None]
        whole = scores and not any(grade.by == "judge" for grade in undecided)
        score = sum(scores) / len(scores) if whole else None
        if failed := [grade for grade in grades if grade.passed is False]:
            reasons = (f"{grade.name}: {grade.reason}" if grade.by == "judge" else grade.reason for grade in failed)
            clue = next((grade.clue for grade in failed if grade.clue), None)
            return Verdict("fail", None, _joined(reasons), score, clue)
        if undecided:
            reasons = (grade.reason if grade.by == "judge" else f"{grade.name}: {grade.reason}" for grade in undecided)
            return Verdict("error", "judge" if undecided[0].by == "judge" else "check", _joined(reasons))
        return Verdict("pass", score=score)


def _joined(reasons: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(reasons))
