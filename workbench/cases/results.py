"""What a target returns, what a check decides, and the columns of a result."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import msgspec

from workbench.cases import values
from workbench.cases.schema import Shape

Result = dict[str, Any]
"""Column name to value for one case and repeat, with empty columns left out."""

STATUSES = ("pass", "fail", "error", "unscored")
FAILING = ("fail", "error")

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
    "traceback": "text",
    "stop_reason": "text",
    "latency": "float",
    "calls": "int",
    "input_tokens": "int",
    "output_tokens": "int",
    "cost": "float",
    "judge_input_tokens": "int",
    "judge_output_tokens": "int",
    "judge_cost": "float",
    "reused": "bool",
    "request": "text",
    "judge_request": "text",
}
MARK_SHAPES: dict[str, Shape] = {"auto_status": "text", "marked": "text", "mark_note": "text"}
"""Columns that are added when a run is read, from the marks made since."""
ANSWER = ("output", "context", "trace", "stop_reason", "latency", "calls", "input_tokens", "output_tokens", "cost")
"""The columns that come from calling the target, and so can be reused."""


class Output(str):
    """A reply together with what lies behind it. It is a string, and is what a custom check receives.

    >>> Output("It ships on Monday.", context=["Orders ship on Mondays."],
    ...        trace=[{"name": "find_order", "args": {"id": 7}, "result": "packed"}],
    ...        usage={"input_tokens": 120, "output_tokens": 8})
    'It ships on Monday.'
    """

    context: list[Any]
    trace: list[dict[str, Any]]
    usage: dict[str, Any]
    retrieves: bool  # An empty context still says that the target looked for one.
    stop_reason: str | None = None

    def __new__(
        cls,
        text: Any,
        *,
        context: str | Iterable[Any] | None = None,
        trace: Iterable[Mapping[str, Any]] | None = None,
        usage: Any = None,
    ) -> Self:
        if values.is_missing(text):
            raise ValueError("the output is None. Return the reply")
        output = super().__new__(cls, as_text(text))
        passages = [context] if isinstance(context, str | Mapping) else context
        output.context = [] if passages is None else [_storable(passage) for passage in passages]
        output.retrieves = passages is not None
        output.trace = [] if trace is None else [_storable(call) for call in trace]
        output.usage = {} if usage is None else values.plain(usage)
        if not all(isinstance(call, dict) and "name" in call for call in output.trace):
            raise ValueError("trace is a list of tool calls. Write each as {'name': ..., 'args': ..., 'result': ...}")
        return output

    @property
    def text(self) -> str:
        return str.__str__(self)


def as_text(reply: Any) -> str:
    """A reply as the text that is scored and stored. What Unicode cannot hold is replaced."""
    if isinstance(reply, bytes):
        return reply.decode(errors="replace")
    if isinstance(reply, str):
        return str.__str__(reply) if reply.isascii() else reply.encode(errors="replace").decode()
    return values.text(reply)


def _storable(value: Any) -> Any:
    """Context and tool results are often a library's own objects, which are kept as their text."""
    try:
        return values.plain(value)
    except ValueError:
        if isinstance(value, Mapping):
            return {as_text(str(key)): _storable(item) for key, item in value.items()}
        return as_text(str(value))


@dataclass(frozen=True)
class Score:
    """What a custom check may return in place of a bool.

    >>> def is_short(output, case):
    ...     return Score(len(output) < 200, value=len(output), reason=f"{len(output)} characters")
    """

    passed: bool
    value: float | None = None
    reason: str | None = None


class Verdict(msgspec.Struct, omit_defaults=True, gc=False):
    """The outcome of one criterion. `passed` is None when it could not be decided."""

    name: str
    passed: bool | None
    reason: str = ""
    value: float | None = None
    judged: bool = False
