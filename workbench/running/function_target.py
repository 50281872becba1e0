"""A user's function as the target."""

import inspect
from collections.abc import Callable, Iterable
from copy import deepcopy
from typing import Any

from msgspec.structs import replace

from workbench.cases import messages
from workbench.cases.answers import Answer, Output
from workbench.cases.schema import Case
from workbench.cases.values import digest
from workbench.errors import WorkbenchError
from workbench.models.chat import Abilities, Call, Code, Endpoint
from workbench.models.functions import is_async, name_of, signature_of, source_of
from workbench.running.targets import as_answer

_TAKEN_AS = {"history": "history", "follow_ups": "history", "user_goal": "history", "files": "files"}
"""The parameter that a function needs for each of these fields."""


class FunctionTarget:
    can = Abilities()

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._name = function, name_of(function)
        try:
            parameters = list(signature_of(function).parameters.values())
        except ValueError:  # Built-ins such as str have no signature.
            parameters = [inspect.Parameter("text", inspect.Parameter.POSITIONAL_ONLY)]
        if not parameters or parameters[0].kind in (inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.VAR_KEYWORD):
            raise WorkbenchError(f"The target {self._name} takes no input. Define it as `def {self._name}(text): ...`.")
        self._further = {p.name: p for p in parameters[1:] if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
        self._cannot_take = {field for field, parameter in _TAKEN_AS.items() if parameter not in self._further}

        def call(request: tuple[str, dict[str, Any]]) -> Any:
            text, named = request
            return function(text, **deepcopy(named)) if named else function(text)

        self.callee = Code("the target", Endpoint(call, is_async(function), function=function))

    def describe(self) -> dict[str, Any]:
        return {"kind": "function", "name": self._name, **source_of(self._function)}

    def request_key(self, case: Case) -> str:
        if not self._cannot_take.isdisjoint(case):
            field = min(self._cannot_take.intersection(case))
            raise WorkbenchError(
                f"Case {case['id']!r} has {'a history' if field == 'history' else field}, and {self._name} cannot take "
                f"it. Add a parameter: `def {self._name}(text, {_TAKEN_AS[field]}=()): ...`, or leave such cases out "
                f"with where={{{field!r}: None}}."
            )
        return digest((None, self.arguments(case)))

    def expect(self, cases: Iterable[Case]) -> None:
        pass

    async def answer(self, case: Case, call: Call) -> Answer:
        reply = await call(self.callee, self.arguments(case), "target")
        return as_answer(reply, case.get("history", ()), case["input"])

    def dialogue(self, case: Case, call: Call) -> FunctionDialogue:
        return FunctionDialogue(self, case, call)

    def arguments(self, case: Case) -> tuple[str, dict[str, Any]]:
        named = {}
        for key, parameter in self._further.items():
            is_needed = parameter.default is parameter.empty
            if (key in ("history", "files") and key in case) or (key == "history" and is_needed):
                named[key] = case.get(key, [])
            elif key in case.get("vars", ()):
                named[key] = case["vars"][key]
            elif key == "files" and is_needed:
                named[key] = []
            elif is_needed:
                raise WorkbenchError(
                    f"{self._name} needs {key!r}, which case {case['id']!r} does not have. "
                    f"Give the case vars={{{key!r}: ...}}, or give the parameter a default."
                )
        return case["input"], named


class FunctionDialogue:
    """Its `history` grows by each turn. A function that hands over its messages gets them back in its own form."""

    def __init__(self, target: FunctionTarget, case: Case, call: Call) -> None:
        self._target, self._case, self._call = target, case, call
        self._history: list[messages.Turn] = case.get("history", [])

    async def reply(self, text: str) -> Answer:
        case = self._case | {"input": text, "history": self._history}
        reply = await self._call(self._target.callee, self._target.arguments(case), "target")
        answer = as_answer(reply, self._history, text)
        own = reply.messages[answer.opening :] if isinstance(reply, Output) else []
        if answer.text not in (message.text for message in answer.own[: len(own)]):
            own = [*own, {"role": "assistant", "content": answer.text}]
        self._history = [*self._history, {"role": "user", "content": text}, *own]
        if answer.opening:
            return answer
        opening = messages.opening_of(case)
        return replace(answer, messages=answer.following(opening), opening=len(opening))
