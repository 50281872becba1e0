"""A trial as a row of a run's file, and back. A line of a run's journal is such a row too."""

from typing import Any

from msgspec import Struct

from workbench.cases import messages
from workbench.cases.answers import Answer
from workbench.cases.schema import SPECIALISED, Shape
from workbench.cases.trials import Failure, Grade, Place, Role, Status, Trial, Usage

RESULT_SHAPES: dict[str, Shape] = {
    "repeat": "int",
    "output": "text",
    "status": "text",
    "error_in": "text",
    "score": "float",
    "reason": "text",
    "clue": "text",
    "criteria": "json",
    "context": "json",
    "trace": "json",
    "messages": "json",
    "opening": "int",
    "traceback": "text",
    "stop_reason": "text",
    "refusal": "text",
    "latency": "float",
    "calls": "int",
    "input_tokens": "int",
    "output_tokens": "int",
    "cost": "float",
    "judge_input_tokens": "int",
    "judge_output_tokens": "int",
    "judge_cost": "float",
    "user_input_tokens": "int",
    "user_output_tokens": "int",
    "user_cost": "float",
    "reused": "bool",
    "masked": "bool",
    "request": "text",
    "judge_request": "text",  # Format 1 had one for the row, where each criterion now has its own.
}
METRIC = "metric."
"""What the name of a metric's column starts with."""
ANSWERED = ("output", "context", "trace", "messages")
"""The columns that hold what came back."""
ONLY_IF_USED = (
    *(*SPECIALISED, "match", "messages", "opening", "auto_reason", "disputed"),
    *("user_input_tokens", "user_output_tokens", "user_cost"),
)
"""A DataFrame has these columns only if some row has a value in them."""
MARK_SHAPES: dict[str, Shape] = {
    "auto_status": "text",
    "auto_reason": "text",
    "marked": "text",
    "mark_note": "text",
    "disputed": "bool",
}
"""Columns that are added when a run is read, from the marks made since."""
FOR_A_COLLEAGUE = ("passed", "note", "conversation", "fingerprint")
"""Columns that only an exported sheet has."""


class Criterion(Struct, frozen=True, omit_defaults=True, gc=False):
    """A grade, as an entry of the `criteria` column."""

    name: str
    passed: bool | None
    reason: str = ""
    value: float | None = None
    judged: bool = False
    request: str | None = None


class Result(Struct, omit_defaults=True, gc=False):
    id: str
    repeat: int
    status: Status
    error_in: Place | None = None
    reason: str | None = None
    score: float | None = None
    clue: str | None = None
    request: str | None = None
    output: str | None = None
    criteria: tuple[Criterion, ...] | None = None
    context: list[Any] | None = None
    trace: list[dict[str, Any]] | None = None
    messages: list[dict[str, Any]] | None = None
    opening: int | None = None
    traceback: str | None = None
    stop_reason: str | None = None
    refusal: str | None = None
    latency: float | None = None
    calls: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    judge_input_tokens: int | None = None
    judge_output_tokens: int | None = None
    judge_cost: float | None = None
    user_input_tokens: int | None = None
    user_output_tokens: int | None = None
    user_cost: float | None = None
    judge_request: str | None = None
    reused: bool | None = None
    masked: bool | None = None
    metrics: dict[str, float | None] | None = None
    """In a run's file, each has a column of its own."""


def to_result(trial: Trial) -> Result:
    row = Result(trial.id, trial.repeat, *trial.verdict(), trial.request)
    if answer := trial.answer:
        row.output, row.context, row.stop_reason = answer.text, answer.context, answer.stop_reason
        row.trace, row.refusal = answer.trace or None, answer.refusal
        if answer.opening is not None:
            row.messages = messages.written(answer.messages)
            row.opening = len(messages.written(answer.messages[: answer.opening]))
    if trial.error:
        row.traceback = trial.error.traceback
    criteria = []
    for grade in trial.grades:
        judged = grade.by == "judge"
        criteria.append(Criterion(grade.name, grade.passed, grade.reason, grade.value, judged, grade.request))
        row.traceback = row.traceback or grade.error
    row.criteria = tuple(criteria) or None
    if trial.metrics:
        row.metrics = {metric.name: metric.value for metric in trial.metrics}
        row.traceback = row.traceback or next((metric.error for metric in trial.metrics if metric.error), None)
    if used := trial.usage.get("target"):
        row.latency, row.calls = used.seconds or None, used.calls or None
        row.input_tokens, row.output_tokens, row.cost = used.input_tokens, used.output_tokens, used.cost
    if used := trial.usage.get("tool"):
        row.latency = (row.latency or 0) + used.seconds
    if used := trial.usage.get("simulator"):
        row.user_input_tokens, row.user_output_tokens, row.user_cost = used.input_tokens, used.output_tokens, used.cost
    if used := trial.usage.get("judge"):
        row.judge_input_tokens, row.judge_output_tokens = used.input_tokens, used.output_tokens
        row.judge_cost = used.cost
    row.reused, row.masked = trial.reused or None, trial.masked or None
    return row


def to_trial(row: Result) -> Trial:
    trial = Trial(row.id, row.repeat, row.request, reused=bool(row.reused), masked=bool(row.masked))
    if row.messages:
        told = Answer(messages.read(row.messages), row.context, row.stop_reason, row.refusal, row.opening or 0)
        trial.answer = told.with_trace(row.trace or ())
    elif row.output is not None:
        trial.answer = Answer.of(row.output, row.trace or (), row.context, row.stop_reason, row.refusal)
    trial.grades = [_grade(criterion, row) for criterion in row.criteria or ()]
    if row.error_in and not row.criteria:
        trial.error = Failure(row.error_in, row.reason or "", row.traceback)
    usage: dict[Role, Usage] = {
        "target": Usage(row.calls or 0, row.latency or 0, row.input_tokens, row.output_tokens, row.cost),
        "judge": Usage(0, 0, row.judge_input_tokens, row.judge_output_tokens, row.judge_cost),
        "simulator": Usage(0, 0, row.user_input_tokens, row.user_output_tokens, row.user_cost),
    }
    trial.usage = {role: used for role, used in usage.items() if used != _NOTHING}
    return trial


_NOTHING = Usage()


def _grade(criterion: Criterion, row: Result) -> Grade:
    return Grade(
        criterion.name,
        criterion.passed,
        criterion.reason,
        criterion.value,
        by="judge" if criterion.judged else "code",
        error=row.traceback if criterion.passed is None else None,
        clue=row.clue if criterion.passed is False else None,
        request=(criterion.request or row.judge_request) if criterion.judged else None,
    )
