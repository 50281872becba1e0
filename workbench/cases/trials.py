"""One try at a case: what the target said, how that was graded, and what it took."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

from msgspec import UNSET, Struct

from workbench.cases import replies, values

Status = Literal["pass", "fail", "error", "unscored"]
STATUSES: tuple[Status, ...] = ("pass", "fail", "error", "unscored")
FAILING = ("fail", "error")
Role = Literal["target", "check", "judge", "generator"]
"""On whose behalf a call is made."""
Place = Literal["target", "provider", "check", "judge", "generator"]
NO_ANSWER = ("target", "provider")
"""The places where an error leaves nothing to grade."""


class Output(str):
    """A reply together with what lies behind it. It is a string, and is what a custom check receives.

    In place of the text, it takes an SDK's reply, whose tool calls and usage it then has too.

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
    refusal: str | None = None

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
        reply = None if isinstance(text, str) else replies.read(text)
        output = super().__new__(cls, as_text(reply.text if reply else text))
        if reply:
            output.stop_reason, output.refusal = reply.stop_reason, reply.refusal
            trace, usage = reply.trace if trace is None else trace, reply.usage if usage is None else usage
        passages = [context] if isinstance(context, str | Mapping) else context
        output.context = [] if passages is None else [_storable(passage) for passage in passages]
        output.retrieves = passages is not None
        output.trace = [] if trace is None else [replies.tool_call(_storable(call)) for call in trace]
        output.usage = {} if usage is None else values.plain(usage)
        return output

    @property
    def text(self) -> str:
        return str.__str__(self)


def as_reply(value: Any) -> Any:
    """What a function returned: as an Output if it can be one, and otherwise as it is, for its caller to refuse."""
    if value is None or isinstance(value, str):
        return value
    try:
        return Output(value)
    except ValueError:
        return value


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


# None of these records can be part of a cycle, so the garbage collector need not track the many that a run makes.


class Text(Struct, frozen=True, gc=False):
    text: str


class ToolCall(Struct, frozen=True, gc=False):
    name: str
    args: Any = UNSET
    details: Mapping[str, Any] = {}
    """Whatever else the target recorded about the call."""


class ToolResult(Struct, frozen=True, gc=False):
    call: int
    """Which of the answer's tool calls it is for, counted from 0."""
    result: Any


Part = Text | ToolCall | ToolResult


class Message(Struct, frozen=True, gc=False):
    role: Literal["assistant", "tool"]
    parts: tuple[Part, ...]


class Answer(Struct, frozen=True, gc=False):
    """All that came back from the target."""

    messages: tuple[Message, ...]
    context: list[Any] | None = None
    """The retrieved passages. None if the target retrieves nothing, and empty if it found nothing."""
    stop_reason: str | None = None
    refusal: str | None = None
    """What the provider said about a refusal, such as its category."""

    @classmethod
    def of(
        cls,
        text: str,
        trace: Iterable[Mapping[str, Any]] = (),
        context: list[Any] | None = None,
        stop_reason: str | None = None,
        refusal: str | None = None,
    ) -> Self:
        if stop_reason == "refusal":
            text = ""  # What came before it is a fragment, and no answer.
        messages = []
        for number, call in enumerate(trace):
            details = {key: value for key, value in call.items() if key not in ("name", "args", "result")}
            messages.append(Message("assistant", (ToolCall(call["name"], call.get("args", UNSET), details),)))
            if "result" in call:
                messages.append(Message("tool", (ToolResult(number, call["result"]),)))
        return cls((*messages, Message("assistant", (Text(text),))), context, stop_reason, refusal)

    @property
    def declined(self) -> str | None:
        """For a provider's refusal: that there was one, in words."""
        if self.stop_reason != "refusal":
            return None
        return f"the model declined ({self.refusal})" if self.refusal else "the model declined"

    @property
    def text(self) -> str:
        """What the target ended on. Empty if that was a tool call."""
        last = self.messages[-1].parts[-1]
        return last.text if isinstance(last, Text) else ""

    @property
    def trace(self) -> list[dict[str, Any]]:
        """Each tool call with its result."""
        calls: list[dict[str, Any]] = []
        for message in self.messages:
            for part in message.parts:
                if isinstance(part, ToolCall):
                    args = {} if part.args is UNSET else {"args": part.args}
                    calls.append({"name": part.name, **args, **part.details})
                elif isinstance(part, ToolResult):
                    calls[part.call]["result"] = part.result
        return calls

    def output(self) -> Output:
        """As a user's check receives it."""
        output = Output(self.text, context=self.context, trace=self.trace)
        output.stop_reason, output.refusal = self.stop_reason, self.refusal
        return output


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

    def add(self, other: "Usage") -> None:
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

    @property
    def answered(self) -> bool:
        """Whether there is an answer to grade. One that was cut off is kept to be read, and is an error."""
        return self.answer is not None and (self.error is None or self.error.place not in NO_ANSWER)

    def again(self) -> "Trial":
        """A trial that starts from this one's answer. It has the old grades until it is graded."""
        usage: dict[Role, Usage] = {"target": self.usage["target"]} if "target" in self.usage else {}
        error = None if self.answered else self.error
        return Trial(self.id, self.repeat, self.request, self.answer, error, self.grades, usage, True, self.masked)

    def verdict(self) -> Verdict:
        """One definite failure decides it. Short of that, one undecided criterion makes it an error."""
        if self.error:
            return Verdict("error", self.error.place, self.error.reason)
        if not (grades := self.grades):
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
