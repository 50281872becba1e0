"""The spans of one trace as a conversation, whichever tool recorded them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from workbench.cases.messages import Turn
from workbench.formats.logs import conversations
from workbench.formats.logs.conversations import Conversation


@dataclass
class Span:
    place: str
    trace: str
    start: float = 0
    end: float = 0
    is_call: bool = False
    """It is a call to a model."""
    is_root: bool = False
    asked: list[Turn] = field(default_factory=list)
    answered: list[Turn] = field(default_factory=list)
    passages: list[Any] | None = None
    usage: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    session: str = ""

    @property
    def has_words(self) -> bool:
        return bool(self.asked) and (self.is_call or self.is_root)


def moment(written: Any) -> float:
    """In seconds, from a date and time or from nanoseconds. 0 if it is not given."""
    if isinstance(written, int) or str(written).isdecimal():
        return int(written) / 1e9
    if not written:
        return 0
    time = written if isinstance(written, datetime) else datetime.fromisoformat(written)
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def _extent(call: Span) -> tuple[int, int]:
    return len(call.asked), sum(len(message.text or "") for message in conversations.read(call.answered))


def conversation_in(spans: Sequence[Span]) -> Conversation | None:
    """None if no words were recorded.

    Of several calls, such as one to route, one to answer and one to check, it is that with the most messages, and
    then the longest reply. Where the root span says what the user wrote and was told, those stand in for the prompt
    that the application made and the model's last words.
    """
    spans = sorted(spans, key=lambda span: span.start)
    calls = [span for span in spans if span.is_call and span.asked]
    root = next((span for span in spans if span.is_root and span.asked and not span.is_call), None)
    if (main := max(reversed(calls), key=_extent, default=root)) is None:
        return None
    told = conversations.read([*main.asked, *main.answered])
    if root and root is not main:
        given, reply = conversations.read(root.asked), conversations.read(root.answered)
        if len(given) == 1 and (turns := [at for at, message in enumerate(told) if message.role == "user"]):
            told = (*told[: turns[-1]], *given, *told[turns[-1] + 1 :])
        if len(reply) == 1 and reply[0].role == "assistant" and not (reply[0].text or "{").startswith(("{", "[")):
            told = (*told[:-1], *reply) if told[-1].role == "assistant" and main.answered else (*told, *reply)
    retrievals = [span.passages for span in spans if span.passages is not None]
    # Anthropic's SDK records each call too, without its words, beside the span that an instrumentation makes.
    billed = [span.usage for span in calls or spans if span.usage]
    timed = [span for span in spans if span.start and span.end]
    return Conversation(
        main.place,
        told,
        [passage for found in retrievals for passage in found] if retrievals else None,
        max((span.end for span in timed), default=0) - min((span.start for span in timed), default=0),
        billed,
        None if told[-1].role == "assistant" else main.error or (root.error if root else None),
        session=next((span.session for span in spans if span.session), ""),
    )
