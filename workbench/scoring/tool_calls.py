"""The `tools` check: which tools were called, with what, and in which order."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from workbench.cases.check_types import Tools, ToolUse
from workbench.cases.messages import NOT_RUN
from workbench.cases.values import dumps
from workbench.scoring.fields import same_value
from workbench.wording import clip

Trace = Sequence[Mapping[str, Any]]


def check_tools(check: Tools, trace: Trace) -> tuple[bool, str]:
    called, never = (
        [ToolUse(use) if isinstance(use, str) else use for use in uses] for uses in (check.called, check.never)
    )
    made = [call for call in trace if call.get("error") != NOT_RUN]
    faults = [_absence(use, made) for use in called if not _places(use, made)]
    if check.ordered and not faults:
        faults += _disorder(called, made)
    # An attempt counts here, and so does "true" for true, which a tool would take as such.
    faults += [f"called {_named(use)}" for use in never if _places(use, trace, _as_texts)]
    names = dict.fromkeys(str(call["name"]) for call in trace)
    return not faults, "; ".join(faults) or f"called {', '.join(names) or 'no tool'}"


def _places(use: ToolUse, trace: Trace, read: Callable[[Any], Any] = lambda args: args) -> list[int]:
    return [
        at
        for at, call in enumerate(trace)
        if call["name"] == use.name and (use.args is None or same_value(read(call.get("args", {})), read(use.args)))
    ]


def _as_texts(args: Any) -> Any:
    if isinstance(args, dict):
        return {name: _as_texts(value) for name, value in args.items()}
    return dumps(args) if isinstance(args, bool) else args


def _absence(use: ToolUse, trace: Trace) -> str:
    others = [ToolUse(use.name, call.get("args", {})) for call in trace if call["name"] == use.name]
    return f"did not call {_named(use)}" + (f", but {', '.join(map(_named, others[:3]))}" if others else "")


def _disorder(called: Sequence[ToolUse], trace: Trace) -> list[str]:
    """Each entry stands for the first call that fits it, so a refund before the lookup is not undone by one after."""
    firsts: dict[int, ToolUse] = {}
    for use in called:
        is_alone = sum(other.name == use.name for other in called) == 1  # Then even a call with other arguments counts.
        if not (free := [at for at in _places(ToolUse(use.name) if is_alone else use, trace) if at not in firsts]):
            return [f"did not call {_named(use)} again"]
        firsts[free[0]] = ToolUse(use.name) if is_alone else use
    return [f"called {_named(firsts[b])} before {_named(firsts[a])}" for a, b in pairwise(firsts) if b < a]


def _named(use: ToolUse) -> str:
    return use.name if use.args is None else f"{use.name}({clip(dumps(use.args))})"
