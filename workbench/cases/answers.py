"""What came back from a target: as users hand it over and checks receive it, and as a trial holds it."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

from msgspec import UNSET, Struct
from msgspec.structs import replace

from workbench.cases import messages as forms
from workbench.cases import replies, values
from workbench.cases.messages import Message, Part, Text, ToolCall, ToolResult, Turn, calls_in, saying
from workbench.cases.schema import Case
from workbench.cases.values import as_text, storable

OUT_OF_STEPS, FELL_SILENT, OUT_OF_TURNS = "max_steps", "no_reply", "max_turns"
"""Stop reasons of our own."""
_UNFINISHED: dict[str | None, str] = {
    OUT_OF_STEPS: "it ran out of steps: the model was still calling tools at max_steps",
    FELL_SILENT: "it gave no reply in the middle of the conversation",
}


class Output(str):
    """A reply together with what lies behind it. It is a string, and is what a custom check receives.

    In place of the text, it takes an SDK's reply, whose tool calls and usage it then has too. An agent that has
    its own loop gives `messages`, the whole conversation in OpenAI's or Anthropic's form.

    >>> Output("It ships on Monday.", context=["Orders ship on Mondays."],
    ...        trace=[{"name": "find_order", "args": {"id": 7}, "result": "packed"}],
    ...        usage={"input_tokens": 120, "output_tokens": 8})
    'It ships on Monday.'
    >>> Output(messages=[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}])
    'Hello'
    """

    context: list[Any]
    trace: list[dict[str, Any]]
    usage: dict[str, Any]
    messages: list[Turn]
    retrieves: bool  # An empty context still says that the target looked for one.
    stop_reason: str | None = None
    refusal: str | None = None
    call_ids: Sequence[str | None] = ()
    """The provider's own, for each call in the trace."""
    native: Any = None
    """The reply as its provider wants it back, with any reasoning, when the conversation goes on."""

    def __new__(
        cls,
        text: Any = None,
        *,
        context: str | Iterable[Any] | None = None,
        trace: Iterable[Mapping[str, Any]] | None = None,
        usage: Any = None,
        messages: Sequence[Any] | None = None,
    ) -> Self:
        reply = None if isinstance(text, str | None) else replies.read(text)
        if messages is not None:
            told = Answer(forms.read(messages, strict=True), opening=0)
            text, trace = (
                told.text if values.is_missing(text) or text == "" else text,
                told.trace if trace is None else trace,
            )
        if values.is_missing(text):
            raise ValueError("the output is None. Return the reply")
        output = super().__new__(cls, as_text(reply.text if reply else text))
        if reply:
            output.stop_reason, output.refusal, output.call_ids = reply.stop_reason, reply.refusal, reply.call_ids
            trace, usage = reply.trace if trace is None else trace, reply.usage if usage is None else usage
        passages = [context] if isinstance(context, str | Mapping) else context
        output.context = [] if passages is None else [storable(passage) for passage in passages]
        output.retrieves = passages is not None
        output.trace = [] if trace is None else [replies.tool_call(storable(call)) for call in trace]
        output.usage = {} if usage is None else values.plain(usage)
        output.messages = [] if messages is None else list(map(storable, messages))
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


class Answer(Struct, frozen=True, gc=False):
    """All that came back from the target."""

    messages: tuple[Message, ...]
    context: list[Any] | None = None
    """The retrieved passages. None if the target retrieves nothing, and empty if it found nothing."""
    stop_reason: str | None = None
    refusal: str | None = None
    """What the provider said about a refusal, such as its category."""
    opening: int | None = None
    """In a conversation, how many of the messages the target was given. None for a single reply."""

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
            messages.append(Message("assistant", (_call_of(call),)))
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
    def unfinished(self) -> str | None:
        """Why it fails whatever its criteria, if the target never came to the end."""
        return _UNFINISHED.get(self.stop_reason)

    @property
    def own(self) -> tuple[Message, ...]:
        """What followed the opening."""
        return self.messages[self.opening :]

    @property
    def said(self) -> list[str]:
        """The target's own words, turn by turn."""
        return [text for message in self.own if message.role == "assistant" and (text := message.text) is not None]

    @property
    def text(self) -> str:
        """The last thing that the target said."""
        if self.opening is None and isinstance(last := self.messages[-1].parts[-1], Text):
            return last.text
        return said[-1] if (said := self.said) else ""

    @property
    def trace(self) -> list[dict[str, Any]]:
        """Each of the target's tool calls, with its result."""
        calls: list[dict[str, Any]] = []
        for message in self.messages:
            for part in message.parts:
                if isinstance(part, ToolCall):
                    args = {} if part.args is UNSET else {"args": part.args}
                    calls.append({"name": part.name, **args, **part.details})
                elif isinstance(part, ToolResult):
                    calls[part.call] |= {"result": part.result} | ({"error": part.failed} if part.failed else {})
        return calls[self._calls_before :] if self.opening else calls

    @property
    def _calls_before(self) -> int:
        return len(calls_in(self.messages[: self.opening or 0]))

    def following(self, earlier: Sequence[Message]) -> tuple[Message, ...]:
        """The earlier messages, and then this answer's own."""
        shift = len(calls_in(earlier)) - self._calls_before

        def renumbered(part: Part) -> Part:
            return replace(part, call=part.call + shift) if isinstance(part, ToolResult) else part

        return (*earlier, *_with_parts(self.own, renumbered))

    def then(self, later: Answer) -> Answer:
        """With the later answer's own messages and passages added."""
        context = self.context if later.context is None else [*(self.context or ()), *later.context]
        return replace(later, messages=later.following(self.messages), context=context, opening=self.opening)

    def with_trace(self, trace: Sequence[Mapping[str, Any]]) -> Self:
        """A written conversation has each argument and result as text. Its trace has them as they were."""
        calls, before = iter(trace), self._calls_before

        def restored(part: Part) -> Part:
            if isinstance(part, ToolResult) and part.call >= before:
                return ToolResult(part.call, trace[part.call - before].get("result"))
            return _call_of(next(calls)) if isinstance(part, ToolCall) else part

        return replace(self, messages=(*self.messages[: self.opening or 0], *_with_parts(self.own, restored)))

    def masked(self, in_reply: Callable[[str], str], in_data: Callable[[Any], Any]) -> Self:
        def hidden(part: Part) -> Part:
            if isinstance(part, ToolCall):
                args = part.args if part.args is UNSET else in_data(part.args)
                return ToolCall(in_data(part.name), args, in_data(part.details))
            if isinstance(part, ToolResult):
                return replace(part, result=in_data(part.result))
            return Text(in_reply(part.text)) if isinstance(part, Text) else part

        return replace(
            self, messages=_with_parts(self.messages, hidden), context=self.context and in_data(self.context)
        )

    def conversation(self, case: Case) -> tuple[Message, ...]:
        """All of it, whether or not the target gave its opening."""
        return self.messages if self.opening is not None else self.following(forms.opening_of(case))

    def output(self, case: Case) -> Output:
        """As a user's check receives it."""
        output = Output(self.text, context=self.context, trace=self.trace)
        output.stop_reason, output.refusal = self.stop_reason, self.refusal
        output.messages = forms.written(self.conversation(case))
        return output


def answer_of(output: Output, history: Sequence[Turn], text: str) -> Answer:
    """`history` and `text` are what the target was given."""
    context = output.context if output.retrieves else None
    stop_reason = output.stop_reason and str(output.stop_reason)
    single = Answer.of(output.text, output.trace, context, stop_reason, output.refusal)
    if not output.messages:
        return single
    messages = forms.read(output.messages)
    told = replace(single, messages=messages, opening=forms.opening_size(messages, history, text))
    shown = Counter(call.name for call in calls_in(messages))
    apart = []
    for call in output.trace:
        shown[call["name"]] -= 1
        if shown[call["name"]] < 0:
            apart.append(call)
    if apart:  # Calls that only the trace has are taken to have come before the last words.
        ends_on_it = messages[-1] == saying("assistant", single.text)
        return replace(
            told, messages=Answer.of(single.text, apart).following(messages[:-1] if ends_on_it else messages)
        )
    is_implied = single.text == Answer(messages, opening=0).text
    return told if is_implied else replace(told, messages=(*messages, saying("assistant", single.text)))


def _call_of(entry: Mapping[str, Any]) -> ToolCall:
    details = {key: value for key, value in entry.items() if key not in ("name", "args", "result")}
    return ToolCall(entry["name"], entry.get("args", UNSET), details)


def _with_parts(messages: Sequence[Message], change: Callable[[Part], Part]) -> tuple[Message, ...]:
    return tuple(Message(message.role, tuple(map(change, message.parts))) for message in messages)
