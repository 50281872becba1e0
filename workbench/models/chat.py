"""What can be called: a model, which takes a chat and gives an Output, or a user's function."""

import ast
import dis
import functools
import inspect
import textwrap
from collections.abc import Awaitable, Callable
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NotRequired, Protocol, TypedDict, runtime_checkable

from workbench.cases.trials import Failure, Role
from workbench.cases.values import digest

CUT_OFF: dict[str | None, str] = {
    "max_tokens": "Raise the model's max_tokens, or ask for less",
    "model_context_window_exceeded": "Send less, or use a model with a longer context",
    "pause_turn": "Let the server's tools do less, as with max_uses",
    "schema_enforcement_failed": "Simplify the schema, or run the case again",
}
"""Stop reasons that leave a reply unfinished, and what to do about each."""


class Chat(TypedDict):
    messages: list[dict[str, Any]]
    """System turns included, as most providers take them."""
    schema: NotRequired[dict[str, Any]]
    """The JSON Schema that the reply should follow, for models that can enforce one."""
    shared: NotRequired[tuple[int, int]]
    """Where the beginning that a run's chats have in common ends, for models that can cache it."""
    more_room: NotRequired[bool]
    """An earlier reply was cut off, so this one may be twice as long."""


@dataclass(frozen=True)
class Endpoint:
    """Something to call with one request at a time."""

    call: Callable[[Any], Any]
    is_async: bool
    close: Callable[[], None] = lambda: None
    concurrency: int | None = None
    """How many calls suit it, if it knows."""
    may_queue: bool = True
    """It may keep calls waiting when it has too many, as a local server does, where a provider would refuse them."""
    key: str | None = None
    """A hash of what its limits depend on, under which they are remembered."""
    function: object = None
    """The user's own that it calls, which may hold state from one call to the next."""


@dataclass(frozen=True)
class Abilities:
    reuse: bool = False
    """Its description says all that affects a reply, so an earlier reply to the same chat may stand for a new one."""
    batches: bool = False
    caching: bool = False
    more_room: bool = False


@runtime_checkable
class ChatModel(Protocol):
    @property
    def can(self) -> Abilities: ...

    def describe(self) -> dict[str, Any]:
        """What is known to affect a reply, and no credential."""

    def connect(self) -> Endpoint: ...


Model = ChatModel | Callable[[list[dict[str, Any]]], Any]


@dataclass(frozen=True)
class FunctionModel:
    function: Callable[[list[dict[str, Any]]], Any]
    can = Abilities()

    def describe(self) -> dict[str, Any]:
        return {"model": name_of(self.function), **self._source}

    def connect(self) -> Endpoint:
        def call(chat: Chat) -> Any:
            return self.function(deepcopy(chat["messages"]))

        return Endpoint(call, is_async(self.function), function=self.function)

    @functools.cached_property
    def _source(self) -> dict[str, str]:
        return source_of(self.function)


@dataclass(frozen=True)
class Code:
    """A target's or a check's own code. Unlike a model, it may have effects, so a fault in it is never retried."""

    name: str
    endpoint: Endpoint

    def connect(self) -> Endpoint:
        return self.endpoint


class CallFailed(Exception):
    """A call gave an error that is this one trial's. A fault that every call would meet stops the run instead."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class Call(Protocol):
    """How a target or a scorer reaches a model or a function: `reply = await call(model, chat, "judge")`.

    Throttling, retries, timeouts, the budget, batches and Dask lie beneath it, and it adds to the trial's usage.
    It is the only thing that a target or a scorer may await.
    """

    def __call__(self, callee: ChatModel | Code, request: Any, role: Role) -> Awaitable[Any]: ...

    def trust(self, callee: ChatModel | Code) -> None:
        """An earlier reply of the callee was used, so a few faults now do not mean that every call would fail."""


def is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def name_of(function: Callable[..., Any]) -> str:
    if isinstance(function, functools.partial):
        return name_of(function.func)
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


def source_of(function: Callable[..., Any]) -> dict[str, str]:
    """For its description: a hash of its source, and of the numbers and texts that it is set up with.

    Another hash shows that it changed. The same hash shows nothing, since it may read or call anything.
    Format 1 hashed a `def` in the same way. It hashed other callables in another, so theirs has its own key.
    """
    inner = function.func if isinstance(function, functools.partial) else function
    is_def = inspect.isfunction(inner) and name_of(inner) != "lambda"
    routine = inspect.unwrap(inner if inspect.isroutine(inner) else type(inner).__call__)
    try:
        tree: ast.AST = ast.parse(textwrap.dedent(inspect.getsource(routine)))
        if name_of(inner) == "lambda":  # Its source is the whole statement that it stands in.
            (tree,) = (node for node in ast.walk(tree) if isinstance(node, ast.Lambda))
        outer = inspect.getclosurevars(routine)
    except (OSError, TypeError, SyntaxError, ValueError):
        return {}
    steps = list(dis.get_instructions(routine))
    names = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}.union(outer.nonlocals)
    names -= {step.argval for step in steps if step.opname in ("STORE_DEREF", "STORE_GLOBAL")}  # Counters.
    read = {name: value for name, value in {**outer.globals, **outer.nonlocals}.items() if name in names}
    defaults = dict(enumerate(routine.__defaults__ or ())) | (routine.__kwdefaults__ or {})
    parts: list[Any] = [ast.unparse(tree), _settings(read), _settings(defaults)]
    if isinstance(function, functools.partial):
        parts = [parts, _settings(dict(enumerate(function.args)) | function.keywords)]
    return {"code" if is_def else "source": digest(parts)}


def _settings(named: dict[Any, Any]) -> list[str]:
    """An absolute path is left out, since it says only where the checkout is."""
    plain = {name: value for name, value in named.items() if isinstance(value, str | int | float)}
    return sorted(f"{name}={value!r}" for name, value in plain.items() if not Path(str(value)).is_absolute())
