"""A pinned run goes into git, where cases.jsonl is already. So it holds only the start of a case's long texts."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from workbench.cases import columns
from workbench.cases.schema import SHAPES
from workbench.cases.values import digest, dumps
from workbench.store.records import Records

if TYPE_CHECKING:
    import pyarrow as pa

LONG = 2_000
_NOTE = "The rest is in the case, whose checksum was "
_FORMS: dict[str, Callable[[str], str]] = {
    "input": str,
    "history": lambda text: dumps([{"role": "user", "content": text}]),
    "vars": lambda text: dumps({"start": text}),
}


def shortened(table: pa.Table) -> pa.Table:
    for name in _FORMS:
        cells = [_start(name, cell) if cell and len(cell) > LONG else cell for cell in _cells(table[name])]
        table = _with(table, name, cells)
    return table


def whole(table: pa.Table, cases: Callable[[], Records]) -> pa.Table:
    """A text that has since changed stays short, and so differs from the case's as it should."""
    import pyarrow.compute as pc

    for name in _FORMS.keys() & table.column_names:
        if pc.any(pc.match_substring(table[name], _NOTE)).as_py():
            current = cases()
            now = columns.to_array([current.get(id, {}).get(name) for id in table["id"].to_pylist()], SHAPES[name])
            pairs = zip(_cells(table[name]), _cells(now), strict=True)
            same = [bool(cell) and kept == _start(name, cell) for kept, cell in pairs]
            column = now if all(same) else pc.if_else(same, now, table[name])
            table = table.set_column(table.column_names.index(name), name, column)
    return table


def _start(name: str, cell: str) -> str:
    return _FORMS[name](f"{cell[:200]}… ({_NOTE}{digest(cell)}.)")


def _cells(column: pa.ChunkedArray) -> Iterator[str]:
    return (cell for start in range(0, len(column), 100) for cell in column.slice(start, 100).to_pylist())


def _with(table: pa.Table, name: str, cells: list[str]) -> pa.Table:
    return table.set_column(table.column_names.index(name), name, columns.to_array(cells, "text"))
