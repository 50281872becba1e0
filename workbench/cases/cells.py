"""A field's value as the text of a spreadsheet cell, and back. The table and the case files share these rules."""

import json
import re
from typing import Any

from workbench.cases import values
from workbench.cases.schema import SHAPES, clean_value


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
    listed = isinstance(value, str) and SHAPES.get(name) == "list"
    return clean_value(name, _items(name, value) if listed else value)


def _items(name: str, cell: str) -> list[Any]:
    """A JSON list, or items between line breaks or pipes. Only tags split at commas: phrases often hold one."""
    if isinstance(parsed := values.container(cell), list):
        return parsed
    return [item.strip() for item in re.split(r"[\n|,;]" if name == "tags" else r"[\n|]", cell)]
