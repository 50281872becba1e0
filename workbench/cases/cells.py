"""A field's value as the text of a spreadsheet cell, and back. The table and the case files share these rules."""

import ast
import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from workbench.cases import values
from workbench.cases.schema import SHAPES, clean_value

_FORMULA = re.compile(r"'*(?:[\t\r]|\s*(?:[=@]|[+-](?![\d.]+\Z)))")
_QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_ARRAY = re.compile(rf"\[(?:(?:{_QUOTED})\s*)++\]")
_Splitter = Callable[[str, str], list[Any]]


def to_cell(name: str, value: Any) -> str:
    """As a file holds it."""
    return _written(name, value, _file_items)


def to_typed(name: str, value: Any) -> str:
    """As a person reads and types it."""
    return _written(name, value, _typed_items)


def from_cell(name: str, value: Any) -> Any:
    """The validated value of a file's cell. Anything but text is taken as it is."""
    return _read(name, value, _file_items)


def from_typed(name: str, value: Any) -> Any:
    """The validated value of what a person typed. Unlike in a file, a pipe or a bracket in a list is plain text."""
    return _read(name, value, _typed_items)


def unpacked(cell: Any) -> Any:
    """The list or object that a cell spells, in JSON or as pandas writes one. Otherwise the cell itself."""
    if not isinstance(cell, str):
        return cell
    if (parsed := values.container(cell)) is not None:
        return parsed
    if cell.startswith(("['", '["', "{'", "[{'")) and len(cell) < 1_000_000:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if _ARRAY.fullmatch(cell):  # NumPy puts no commas between the items, and Python would join them.
                return values.plain(list(map(ast.literal_eval, re.findall(_QUOTED, cell))))
            return values.plain(ast.literal_eval(cell))
    return cell


def formula_safe(cell: str) -> str:
    """With an apostrophe before anything that a spreadsheet would run."""
    return "'" + cell if _FORMULA.match(cell) else cell


def from_formula_safe(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _written(name: str, value: Any, items: _Splitter) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if SHAPES.get(name) == "list":
        joined = (", " if name == "tags" else "\n").join(value)
        if items(name, joined) == value:
            return joined
    return json.dumps(value, ensure_ascii=False)


def _read(name: str, value: Any, items: _Splitter) -> Any:
    if isinstance(value, str) and SHAPES.get(name) in ("list", "json"):
        value = items(name, value) if SHAPES[name] == "list" else unpacked(value)
    return clean_value(name, value)


def _file_items(name: str, cell: str) -> list[Any]:
    """A JSON list, or items between line breaks or pipes. Only tags split at commas: phrases often hold one."""
    if isinstance(parsed := unpacked(cell), list):
        return parsed
    if name == "tags":
        return [item.strip() for item in re.split(r"[\n|,;]", cell)]
    return [item.strip() for item in cell.split("\n" if "\n" in cell.strip() else "|")]


def _typed_items(name: str, cell: str) -> list[Any]:
    """One item a line. A JSON list of texts is there for items that hold a line break."""
    parsed = unpacked(cell)
    if isinstance(parsed, list) and parsed and all(isinstance(item, str) for item in parsed):
        return parsed
    return [item.strip() for item in re.split(r"[\n,;]" if name == "tags" else r"\n", cell)]
