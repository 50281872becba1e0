"""A user's function: what it is called, and what shows that it has changed."""

import ast
import dis
import functools
import inspect
import textwrap
from annotationlib import Format
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from workbench.cases.values import digest


def is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """An annotation may name a type that is imported only for a type checker."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF)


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
    except OSError, TypeError, SyntaxError, ValueError:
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


def edited_since_import(function: Callable[..., Any]) -> Path | None:
    """The file of its module, if a function there is no longer the one that Python has loaded."""
    inner = inspect.unwrap(function.func if isinstance(function, functools.partial) else function)
    if not inspect.isfunction(inner) or inner.__globals__.get("__file__") != (file := inner.__code__.co_filename):
        return None
    try:
        written = set(_codes(compile(Path(file).read_bytes(), file, "exec", dont_inherit=True)))
    except OSError, SyntaxError:
        return None
    loaded = (each.__code__ for each in (inner, *inner.__globals__.values()) if isinstance(each, FunctionType))
    return Path(file) if any(code.co_filename == file and _gist(code) not in written for code in loaded) else None


def _codes(code: CodeType) -> Iterator[object]:
    yield _gist(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _codes(inner)


def _gist(code: CodeType) -> object:
    """Without its line numbers, which a comment can move."""
    constants = tuple(_gist(each) if isinstance(each, CodeType) else each for each in code.co_consts)
    return code.co_qualname, code.co_code, code.co_names, constants
