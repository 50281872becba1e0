"""Rows as Arrow tables and DataFrames. Lists and objects are JSON text in Arrow, and Python values in a DataFrame."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from workbench.cases import values
from workbench.cases.results import ONLY_IF_USED
from workbench.cases.schema import SHAPES, Case, Shape

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_ARROW = {"int": "int64", "float": "float64", "bool": "bool"}
_AS_JSON = ("list", "json", "answer")


def to_table(rows: Sequence[Mapping[str, Any]], shapes: Mapping[str, Shape] = SHAPES) -> pa.Table:
    import pyarrow as pa

    used = set[str]().union(*rows)
    return pa.table(
        {
            name: to_array([row.get(name) for row in rows], shape) if name in used else nulls(len(rows), shape)
            for name, shape in shapes.items()
        }
    )


def to_array(cells: list[Any], shape: Shape) -> pa.Array:
    import pyarrow as pa

    if not cells or (cells[0] is None and cells.count(None) == len(cells)):
        return nulls(len(cells), shape)
    if shape in _AS_JSON:
        cells = [cell if cell is None or type(cell) is str else values.encode(cell) for cell in cells]
    return pa.array(cells, _ARROW.get(shape, "large_string"))


def nulls(size: int, shape: Shape) -> pa.Array:
    import pyarrow as pa

    return pa.nulls(size, pa.type_for_alias(_ARROW.get(shape, "large_string")))


def taken(table: pa.Table, rows: Sequence[int]) -> pa.Table:
    """With no copy if they are all its rows in order, as they mostly are."""
    import pyarrow as pa

    positions = pa.array(rows, pa.int64())
    return table if positions.equals(pa.arange(0, table.num_rows)) else table.take(positions)


def to_rows(table: pa.Table, shapes: Mapping[str, Shape] = SHAPES) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = [{} for _ in range(table.num_rows)]
    present = dict(zip(table.column_names, table.columns, strict=True))
    for name, shape in shapes.items():
        if name in present and present[name].null_count < len(rows):
            for row, cell in zip(rows, _decoded(present[name], shape), strict=True):
                if cell is not None:
                    row[name] = cell
    return rows


def to_frame(table: pa.Table, shapes: Mapping[str, Shape] = SHAPES) -> pd.DataFrame:
    import pandas as pd
    import pyarrow as pa

    unused = [name for name in ONLY_IF_USED if name in table.column_names and table[name].null_count == table.num_rows]
    table = table.drop_columns(unused)
    frame = table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}.get)
    for name, shape in shapes.items():
        if shape in _AS_JSON and name in frame:
            frame[name] = pd.Series(_decoded(table[name], shape), dtype=object)
    if "split" in frame:
        frame["split"] = frame["split"].fillna("dev")
    return frame


def cases_frame(cases: Sequence[Case]) -> pd.DataFrame:
    return to_frame(to_table(cases))


def _decoded(column: pa.ChunkedArray, shape: Shape) -> list[Any]:
    if column.null_count == len(column):
        return [None] * len(column)
    cells: list[Any] = column.to_pylist()
    if shape == "answer":
        return [cell if cell is None or (data := values.container(cell)) is None else data for cell in cells]
    return [cell and values.decode(cell) for cell in cells] if shape in _AS_JSON else cells
