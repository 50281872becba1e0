"""What is under test. A target takes a case, makes its calls, and gives an answer."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from workbench.cases.answers import Answer, Output, answer_of
from workbench.cases.messages import Turn
from workbench.cases.schema import Case
from workbench.cases.trials import Failure
from workbench.models.chat import Abilities, Call, CallFailed, ChatModel, Code


class Dialogue(Protocol):
    """One try at a case, turn by turn."""

    async def reply(self, text: str) -> Answer:
        """To the user's next turn. The first answer has the opening that the target was given."""


class Target(Protocol):
    @property
    def callee(self) -> ChatModel | Code: ...

    @property
    def can(self) -> Abilities: ...

    def describe(self) -> dict[str, Any]: ...

    def request_key(self, case: Case) -> str:
        """A hash of what would be sent. It raises if the case does not fit, so that is known before the first call."""

    def expect(self, cases: Iterable[Case]) -> None:
        """These cases are about to be sent."""

    async def answer(self, case: Case, call: Call) -> Answer:
        """To the case's input."""

    def dialogue(self, case: Case, call: Call) -> Dialogue: ...


def as_output(reply: Any) -> Output:
    """Whatever a function or a model returned."""
    try:
        return reply if isinstance(reply, Output) else Output(reply)
    except ValueError as error:
        raise CallFailed(Failure("target", f"no output to score: {error}")) from None


def as_answer(reply: Any, history: Sequence[Turn], text: str) -> Answer:
    if type(reply) is str and reply.isascii():
        return Answer.of(reply)
    return answer_of(as_output(reply), history, text)
