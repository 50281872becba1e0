"""What is under test: a function or a Prompt. A target takes a case, makes its calls, and gives an answer."""

import inspect
from collections.abc import Callable, Iterable
from copy import deepcopy
from typing import Any, Protocol

from msgspec.structs import replace

from workbench.cases.replies import after_reasoning
from workbench.cases.schema import Case
from workbench.cases.trials import Answer, Failure, Output
from workbench.cases.values import digest, without_source
from workbench.errors import WorkbenchError
from workbench.models.caching import shared_beginning
from workbench.models.chat import (
    Abilities,
    Call,
    CallFailed,
    ChatModel,
    Code,
    Endpoint,
    is_async,
    name_of,
    source_of,
)
from workbench.models.prompt import Prompt
from workbench.wording import quote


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

    async def answer(self, case: Case, call: Call) -> Answer: ...


def as_target(target: Any) -> Target:
    if isinstance(target, ChatModel) and not isinstance(target, type):
        target = Prompt("{{ input }}", model=target)
    if isinstance(target, Prompt):
        return PromptTarget(target)
    if not callable(target):
        raise WorkbenchError(
            f"{quote(target)} is not a target. Pass a function of the input, or wb.Prompt('... {{{{ input }}}}')."
        )
    return FunctionTarget(target)


def as_answer(reply: Any) -> Answer:
    """Whatever a function or a model returned."""
    if type(reply) is str and reply.isascii():
        return Answer.of(reply)
    try:
        output = reply if isinstance(reply, Output) else Output(reply)
    except ValueError as error:
        raise CallFailed(Failure("target", f"no output to score: {error}")) from None
    context = output.context if output.retrieves else None
    return Answer.of(output.text, output.trace, context, output.stop_reason and str(output.stop_reason), output.refusal)


class PromptTarget:
    def __init__(self, prompt: Prompt) -> None:
        self._prompt, self.callee, self.can = prompt, prompt.model, prompt.model.can
        self._model_key = digest(without_source(prompt.model.describe()))
        self._shared: tuple[int, int] | None = None

    def describe(self) -> dict[str, Any]:
        return self._prompt.describe()

    def request_key(self, case: Case) -> str:
        return digest((self._model_key, self._prompt.chat(case)))

    def expect(self, cases: Iterable[Case]) -> None:
        if self.can.caching:
            self._shared = shared_beginning([self._prompt.chat(case) for case in cases])

    async def answer(self, case: Case, call: Call) -> Answer:
        chat = self._prompt.chat(case)
        if self._shared:
            chat["shared"] = self._shared
        answer = as_answer(await call(self.callee, chat, "target"))
        if (text := after_reasoning(answer.text)) is None:
            return replace(answer, stop_reason="max_tokens")
        if text != answer.text:
            return Answer.of(text, answer.trace, answer.context, answer.stop_reason)
        return answer


class FunctionTarget:
    can = Abilities()

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._name = function, name_of(function)
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except ValueError:  # Built-ins such as str have no signature.
            parameters = [inspect.Parameter("text", inspect.Parameter.POSITIONAL_ONLY)]
        if not parameters or parameters[0].kind in (inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.VAR_KEYWORD):
            raise WorkbenchError(f"The target {self._name} takes no input. Define it as `def {self._name}(text): ...`.")
        self._further = {p.name: p for p in parameters[1:] if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}

        def call(request: tuple[str, dict[str, Any]]) -> Any:
            text, named = request
            return function(text, **deepcopy(named)) if named else function(text)

        self.callee = Code("the target", Endpoint(call, is_async(function), function=function))

    def describe(self) -> dict[str, Any]:
        return {"kind": "function", "name": self._name, **source_of(self._function)}

    def request_key(self, case: Case) -> str:
        return digest((None, self._arguments(case)))

    def expect(self, cases: Iterable[Case]) -> None:
        pass

    async def answer(self, case: Case, call: Call) -> Answer:
        return as_answer(await call(self.callee, self._arguments(case), "target"))

    def _arguments(self, case: Case) -> tuple[str, dict[str, Any]]:
        if "history" in case and "history" not in self._further:
            raise WorkbenchError(
                f"Case {case['id']!r} has a history, and {self._name} cannot take it. Add a parameter: "
                f"`def {self._name}(text, history=()): ...`, or leave such cases out with where={{'history': None}}."
            )
        named = {}
        for key, parameter in self._further.items():
            if key == "history" and ("history" in case or parameter.default is parameter.empty):
                named[key] = case.get("history", [])
            elif key in case.get("vars", ()):
                named[key] = case["vars"][key]
            elif parameter.default is parameter.empty:
                raise WorkbenchError(
                    f"{self._name} needs {key!r}, which case {case['id']!r} does not have. "
                    f"Give the case vars={{{key!r}: ...}}, or give the parameter a default."
                )
        return case["input"], named
