"""What can be called: a model, which takes a chat and gives an Output, or a user's function."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NotRequired, Protocol, TypedDict, runtime_checkable

from workbench.cases.answers import Answer
from workbench.cases.trials import Failure, Role
from workbench.errors import WorkbenchError

CUT_OFF: dict[str | None, str] = {
    "max_tokens": "Raise the model's max_tokens, or ask for less",
    "model_context_window_exceeded": "Send less, or use a model with a longer context",
    "pause_turn": "Let the server's tools do less, as with max_uses",
    "schema_enforcement_failed": "Simplify the schema, or run the case again",
}
"""Stop reasons that leave a reply unfinished, and what to do about each."""


class ToolSpec(TypedDict):
    name: str
    description: str
    parameters: dict[str, Any]


class Chat(TypedDict):
    messages: list[dict[str, Any]]
    """In OpenAI's form, but that a file is a path (see media.py), a tool's result may have `failed`, and an
    assistant's turn may have `native`, which its own provider is sent in its place."""
    tools: NotRequired[list[ToolSpec]]
    schema: NotRequired[dict[str, Any]]
    """The JSON Schema that the reply should follow, for models that can enforce one."""
    users_schema: NotRequired[bool]
    """The schema is not one of ours, so it may have keywords that a provider rejects, and long values."""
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
    tools: bool = True
    schemas: bool = True
    reads_schemas: bool = True
    """It is shown a schema, with its descriptions, and not only held to it."""
    files: Callable[[Sequence[Path]], str | None] = lambda paths: None
    """Says why it cannot be sent these files together, if it cannot."""


@runtime_checkable
class ChatModel(Protocol):
    @property
    def can(self) -> Abilities: ...

    def describe(self) -> dict[str, Any]:
        """What is known to affect a reply, and no credential."""

    def connect(self) -> Endpoint: ...


Model = ChatModel | Callable[[list[dict[str, Any]]], Any]


@dataclass(frozen=True)
class Code:
    """A target's or a check's own code. Unlike a model, it may have effects, so a fault in it is never retried."""

    name: str
    endpoint: Endpoint

    def connect(self) -> Endpoint:
        return self.endpoint


class NoKey(WorkbenchError):
    pass


class CallFailed(Exception):
    """A call gave an error that is this one trial's. A fault that every call would meet stops the run instead."""

    def __init__(self, failure: Failure, so_far: Answer | None = None) -> None:
        self.failure = failure
        self.so_far = so_far
        """What had come back by then, which is kept to be read."""


class Call(Protocol):
    """How a target or a scorer reaches a model or a function: `reply = await call(model, chat, "judge")`.

    Throttling, retries, timeouts, the budget, batches and Dask lie beneath it, and it adds to the trial's usage.
    It is the only thing that a target or a scorer may await.
    """

    def __call__(self, callee: ChatModel | Code, request: Any, role: Role) -> Awaitable[Any]: ...

    def trust(self, callee: ChatModel | Code) -> None:
        """An earlier reply of the callee was used, so a few faults now do not mean that every call would fail."""
