"""Describes a user's function, so that a run can tell when a model or a check is no longer the same one."""

import ast
import dis
import functools
import inspect
import textwrap
from collections.abc import Callable
from types import CodeType
from typing import Any

from workbench.cases.values import digest


def name_of(function: Callable[..., Any]) -> str:
    if isinstance(function, functools.partial):
        return name_of(function.func)
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


def fingerprint(function: Callable[..., Any]) -> str:
    """A hash of the function's code and of the plain values that it is set up with. It cannot see what it calls."""
    return digest(_parts(function))


def _parts(function: Any) -> list[Any]:
    if isinstance(function, functools.partial):
        return [_parts(function.func), _plain(dict(enumerate(function.args)) | function.keywords)]
    if inspect.ismethod(function):
        # An object's integers are mostly counters, which change without making it another model.
        state = {k: v for k, v in getattr(function.__self__, "__dict__", {}).items() if type(v) is not int}
        return [_parts(function.__func__), _plain(state)]
    function = inspect.unwrap(function)
    if not inspect.isfunction(function):
        return _parts(function.__call__) if inspect.ismethod(function.__call__) else [name_of(function)]
    code = function.__code__
    assigned = {step.argval for step in dis.get_instructions(code) if step.opname in ("STORE_DEREF", "STORE_GLOBAL")}
    outer = inspect.getclosurevars(function)
    settings = {name: value for name, value in {**outer.globals, **outer.nonlocals}.items() if name not in assigned}
    defaults = dict(enumerate(function.__defaults__ or ())) | (function.__kwdefaults__ or {})
    return [_source(function) or _bytecode(code), _plain(settings), _plain(defaults)]


def _plain(named: dict[Any, Any]) -> list[str]:
    return sorted(f"{name}={value!r}" for name, value in named.items() if isinstance(value, str | int | float))


def _source(function: Callable[..., Any]) -> str | None:
    """Preferred, since it is the same in every Python version. A lambda's source is its whole line, so it is no use."""
    try:
        return (
            None
            if function.__name__ == "<lambda>"
            else ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(function))))
        )
    except (OSError, SyntaxError):
        return None


def _bytecode(code: CodeType) -> list[Any]:
    constants = [
        _bytecode(value)
        if isinstance(value, CodeType)
        else sorted(map(repr, value))
        if isinstance(value, frozenset)
        else repr(value)
        for value in code.co_consts
    ]
    return [code.co_code.hex(), code.co_names, constants]
