"""Python functions as a model's tools. Anthropic's SDK makes their schemas and checks their arguments."""

import inspect
import operator
import re
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextvars import copy_context
from copy import deepcopy
from queue import SimpleQueue
from typing import Any, NamedTuple

from workbench.cases.messages import NOT_RUN
from workbench.cases.values import as_text, storable
from workbench.errors import WorkbenchError
from workbench.models import loop
from workbench.models.chat import ToolSpec
from workbench.models.functions import name_of, signature_of, source_of
from workbench.redaction import redact
from workbench.wording import clip, quote

Function = Callable[..., Any]
Tools = Sequence[Function] | Callable[..., Sequence[Function]]


class ToolReply(NamedTuple):
    result: Any
    failed: bool | str = False


class Toolbox:
    def __init__(self, functions: Any, on_its_thread: Callable[[Callable[[], Any]], Any] = operator.call) -> None:
        self._on_its_thread = on_its_thread
        if not isinstance(functions, list | tuple) or not all(map(callable, functions)):
            raise WorkbenchError(
                f"{quote(functions)} is not a list of tools. Pass tools=[function], or a function that gives a list."
            )
        self._tools = {tool.name: tool for tool in map(_as_tool, functions)}
        if len(self._tools) < len(functions):
            raise WorkbenchError("Two tools have one name. Rename one of the functions.")
        self.specs = [
            ToolSpec(name=name, description=tool.description or name, parameters=tool.input_schema)
            for name, tool in self._tools.items()
        ]

    def use(self, name: str, args: Any) -> ToolReply:
        """Whatever goes wrong is a reply, from which the model may recover."""
        if name not in self._tools:
            return ToolReply(f"There is no tool named {name!r}. The tools are: {', '.join(self._tools)}.", NOT_RUN)
        if not isinstance(args := args or {}, dict):
            return ToolReply(f"The arguments are not a JSON object: {quote(args, 200)}", NOT_RUN)
        try:
            return ToolReply(self._on_its_thread(lambda: _in_full(self._tools[name].call(deepcopy(args)))))
        except Exception as error:
            if "same thread" in str(error):  # That is our doing, and not something for the model to work around.
                raise
            is_invalid = str(error).startswith(f"Invalid arguments for function {name}:")
            return ToolReply(
                clip(redact(as_text(f"{type(error).__name__}: {error}")), 2000), NOT_RUN if is_invalid else True
            )


def _in_full(result: Any) -> Any:
    result = loop.wait_for(result) if inspect.isawaitable(result) else result
    if hasattr(result, "to_csv"):  # A DataFrame's own text leaves rows out.
        return result.to_csv()
    return storable(list(result) if isinstance(result, Iterator) else result)


class _OwnThread:
    """Does each piece of work on one thread, which ends when this is dropped."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        threading.Thread(target=copy_context().run, args=[self._serve, self._queue], daemon=True).start()
        weakref.finalize(self, self._queue.put, None)

    def __call__(self, work: Callable[[], Any]) -> Any:
        done = Future[Any]()
        self._queue.put((work, done))
        return done.result()

    @staticmethod
    def _serve(queue: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]) -> None:
        while job := queue.get():
            try:
                job[1].set_result(job[0]())
            except BaseException as error:
                job[1].set_exception(error)
            del job


def toolbox_for(make: Function, variables: Mapping[str, Any]) -> Toolbox:
    """Its tools are made and used on one thread, as an SQLite connection needs."""
    positional, named = arguments_of(make, deepcopy(dict(variables)))
    on_its_thread = _OwnThread()
    made = on_its_thread(lambda: make(*positional, **named))
    return Toolbox(loop.wait_for(made) if inspect.isawaitable(made) else made, on_its_thread)


def arguments_of(make: Function, variables: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """Parameters take the vars of their names. A lone parameter that names none takes them all, as a dict."""
    parameters = signature_of(make).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return [], variables
    named = {name: value for name, value in variables.items() if name in parameters}
    needed = [name for name, parameter in parameters.items() if parameter.default is parameter.empty]
    return ([variables], {}) if len(needed) == 1 and not named else ([], named)


def describe_tools(tools: Tools) -> list[dict[str, Any]]:
    return [{"name": name_of(each), **source_of(each)} for each in ([tools] if callable(tools) else tools)]


def _as_tool(function: Function) -> Any:
    import anthropic

    name = name_of(function)
    if name == "lambda" or not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise WorkbenchError(f"The tool {name!r} needs a name for the model to call. Write it with `def`, in ASCII.")
    routine = function if inspect.isroutine(function) or hasattr(function, "func") else function.__call__  # type: ignore[operator]
    wrap: Any = anthropic.beta_async_tool if inspect.iscoroutinefunction(routine) else anthropic.beta_tool
    try:
        return wrap(routine, name=name)
    except Exception as error:
        raise WorkbenchError(
            f"The tool {name} has no schema ({clip(str(error), 200)}). Give its parameters plain types, such as int."
        ) from None
