"""What a target is sent for each case. All of it is worked out before the first call."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from workbench.cases.schema import Case
from workbench.errors import WorkbenchError
from workbench.models.chat import ChatModel, Endpoint, is_async
from workbench.models.identity import name_of
from workbench.models.prompt import Prompt
from workbench.wording import quote


@dataclass(frozen=True)
class Target:
    request: Callable[[Case], Any]
    connect: Callable[[], Endpoint]
    settings: dict[str, Any]
    model: ChatModel | None = None
    """Set for a Prompt. Its faults are the provider's, and its outputs can be reused by default."""


def as_target(target: Any) -> Target:
    if isinstance(target, ChatModel) and not isinstance(target, type):
        target = Prompt("{{ input }}", model=target)
    if isinstance(target, Prompt):
        return Target(target.chat, target.endpoint, target.describe(), target.model)
    if not callable(target):
        raise WorkbenchError(
            f"{quote(target)} is not a target. Pass a function of the input, or wb.Prompt('... {{{{ input }}}}')."
        )

    def call(request: tuple[str, dict[str, Any]]) -> Any:
        text, named = request
        return target(text, **deepcopy(named)) if named else target(text)

    settings = {"kind": "function", "name": name_of(target)}
    return Target(_arguments(target), lambda: Endpoint(call, is_async(target)), settings)


def _arguments(function: Callable[..., Any]) -> Callable[[Case], tuple[str, dict[str, Any]]]:
    name = name_of(function)
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # Built-ins such as str have no signature.
        parameters = [inspect.Parameter("text", inspect.Parameter.POSITIONAL_ONLY)]
    if not parameters or parameters[0].kind in (inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.VAR_KEYWORD):
        raise WorkbenchError(f"The target {name} takes no input. Define it as `def {name}(text): ...`.")
    further = {p.name: p for p in parameters[1:] if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}

    def arguments(case: Case) -> tuple[str, dict[str, Any]]:
        if "history" in case and "history" not in further:
            raise WorkbenchError(
                f"Case {case['id']!r} has a history, and {name} cannot take it. Add a parameter: "
                f"`def {name}(text, history=()): ...`, or leave such cases out with where={{'history': None}}."
            )
        named = {}
        for key, parameter in further.items():
            if key == "history" and ("history" in case or parameter.default is parameter.empty):
                named[key] = case.get("history", [])
            elif key in case.get("vars", ()):
                named[key] = case["vars"][key]
            elif parameter.default is parameter.empty:
                raise WorkbenchError(
                    f"{name} needs {key!r}, which case {case['id']!r} does not have. "
                    f"Give the case vars={{{key!r}: ...}}, or give the parameter a default."
                )
        return case["input"], named

    return arguments
