"""A field's value as the text of a spreadsheet cell, and back. The table and the case files share these rules."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from workbench.cases import values
from workbench.cases.schema import SHAPES, clean_value

_FORMULA = re.compile(r"'*(?:[\t\r]|\s*(?:[=@]|[+-](?![\d.]+\Z)))")


def to_cell(name: str, value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if SHAPES.get(name) == "list":
        typed = (", " if name == "tags" else "\n").join(value)
        if _items(name, typed) == value:
            return typed
    return json.dumps(value, ensure_ascii=False)


def from_cell(name: str, value: Any) -> Any:
    """The validated value of a cell. Anything but text is taken as it is."""
    if isinstance(value, str) and SHAPES.get(name) in ("list", "json"):
        value = _items(name, value) if SHAPES[name] == "list" else unpacked(value)
    return clean_value(name, value)


def unpacked(cell: Any) -> Any:
    """The list or object that a cell spells, in JSON or as pandas writes one. Otherwise the cell itself."""
    if not isinstance(cell, str):
        return cell
    if (parsed := values.container(cell)) is not None:
        return parsed
    if cell.startswith(("['", "{'", "[{'")) and len(cell) < 1_000_000:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return values.plain(ast.literal_eval(cell))
    return cell


def formula_safe(cell: str) -> str:
    """With an apostrophe before anything that a spreadsheet would run."""
    return "'" + cell if _FORMULA.match(cell) else cell


def from_formula_safe(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _items(name: str, cell: str) -> list[Any]:
    """A JSON list, or items between line breaks or pipes. Only tags split at commas: phrases often hold one."""
    if isinstance(parsed := unpacked(cell), list):
        return parsed
    return [item.strip() for item in re.split(r"[\n|,;]" if name == "tags" else r"[\n|]", cell)]
