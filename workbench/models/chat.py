"""What every model has in common: it takes a chat and gives an Output."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NotRequired, Protocol, TypedDict, runtime_checkable

from workbench.models.identity import fingerprint, name_of

CUT_OFF = ("max_tokens", "model_context_window_exceeded", "pause_turn", "schema_enforcement_failed")
"""Stop reasons that leave a reply unfinished."""


class Chat(TypedDict):
    messages: list[dict[str, Any]]
    """System turns included, as most providers take them."""
    schema: NotRequired[dict[str, Any]]
    """The JSON Schema that the reply should follow, for models that can enforce one."""
    shared: NotRequired[tuple[int, int]]
    """Where the beginning that a run's chats have in common ends, for models that can cache it."""


@dataclass(frozen=True)
class Endpoint:
    """Something to call with one request at a time."""

    call: Callable[[Any], Any]
    is_async: bool
    close: Callable[[], None] = lambda: None
    concurrency: int | None = None
    """How many calls suit it, if it knows."""


@runtime_checkable
class ChatModel(Protocol):
    def describe(self) -> dict[str, Any]:
        """All that affects a reply, and no credential."""

    def connect(self) -> Endpoint: ...


Model = ChatModel | Callable[[list[dict[str, Any]]], Any]


def is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


@dataclass(frozen=True)
class FunctionModel:
    function: Callable[[list[dict[str, Any]]], Any]

    def describe(self) -> dict[str, Any]:
        return {"model": name_of(self.function), "code": fingerprint(self.function)}

    def connect(self) -> Endpoint:
        return Endpoint(lambda chat: self.function(deepcopy(chat["messages"])), is_async(self.function))
