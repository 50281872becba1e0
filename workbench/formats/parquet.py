"""Parquet files of cases."""

import io
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from workbench.errors import WorkbenchError
from workbench.formats.table import Table, check_bytes, check_size, row_number


def parquet_table(name: str, data: bytes) -> Table:
    try:
        file = pq.ParquetFile(io.BytesIO(data), page_checksum_verification=True)
        check_size(name, file.metadata.num_rows, file.metadata.num_columns)
        check_bytes(name, sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups)))
        # A text that repeats is stored once, so what it comes to is worked out before it is written out.
        texts = [leaf.path for leaf in file.schema if leaf.physical_type == "BYTE_ARRAY"]
        batches = pq.ParquetFile(io.BytesIO(data), read_dictionary=texts).iter_batches()
        check_bytes(name, sum(_size(column) for batch in batches for column in batch.columns))
        table = file.read()
        names = [name for name in table.column_names if not name.startswith("__index_level_")]
        columns: dict[str, Sequence[Any]] = {name: _values(table[name]) for name in names}
    except (pa.ArrowException, OSError, KeyError, OverflowError) as error:
        raise WorkbenchError(f"{name} is not a readable Parquet file ({error}). Export it again.") from None
    return Table(name, columns, row_number, cells=True, own=b"workbench" in (table.schema.metadata or {}))


def _size(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices), min_count=0).as_py())
    if pa.types.is_struct(array.type):
        return sum(map(_size, array.flatten()))
    return _size(array.values) if hasattr(array, "values") else int(array.nbytes)


def _values(column: pa.ChunkedArray) -> list[Any]:
    """What was written, without what Arrow's types added: digits, and the keys that only other rows have."""
    if pa.types.is_floating(column.type):
        numbers = [cell and float(cell) for cell in column.cast(pa.string()).to_pylist()]
        return [int(number) if number is not None and number.is_integer() else number for number in numbers]
    cells: list[Any] = column.to_pylist(maps_as_pydicts="strict")
    return list(map(_without_gaps, cells)) if "struct" in str(column.type) else cells


def _without_gaps(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_gaps(item) for key, item in value.items() if item is not None}
    return list(map(_without_gaps, value)) if isinstance(value, list) else value
