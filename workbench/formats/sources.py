"""A file, a DataFrame or some dicts as a Table."""

import io
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from workbench.cases.cells import from_formula_safe
from workbench.errors import Interface, WorkbenchError
from workbench.formats import documents, sheets
from workbench.formats.table import EXPORTED_FROM, Table, check_bytes, check_size
from workbench.wording import quote

_DELIMITED, _JSON, _YAML = (".csv", ".tsv"), (".json", ".jsonl", ".ndjson"), (".yaml", ".yml")
TEXT_SUFFIXES = (*_DELIMITED, *_JSON, *_YAML)
SUFFIXES = (*TEXT_SUFFIXES, ".xlsx", ".parquet")


def load(source: Any, named: Collection[str] = (), encoding: str | None = None, sheet: str | None = None) -> Table:
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        try:
            check_bytes(path.name, path.stat().st_size)
            return from_bytes(path.name, path.read_bytes(), named, encoding, sheet)
        except OSError as error:
            remedy = "To copy a set, pass its .cases." if path.is_dir() else "Check the path."
            raise WorkbenchError(f"Cannot read {quote(str(path), 200)}: {error.strerror}. {remedy}") from None
    if hasattr(source, "columns") and hasattr(source, "iloc"):
        return _recognised(_frame(source), escaped=True)
    if isinstance(source, Mapping) or not isinstance(source, Iterable):
        raise WorkbenchError(f"{quote(source)} is not a source of cases. Pass a file, a DataFrame or a list of dicts.")
    return Table.of_rows("the list", list(source), _row, in_memory=True)


def from_bytes(
    name: str,
    data: bytes,
    named: Collection[str] = (),
    encoding: str | None = None,
    sheet: str | None = None,
    interface: Interface = Interface.PYTHON,
) -> Table:
    suffix = Path(name).suffix.lower()
    if suffix not in SUFFIXES:
        raise WorkbenchError(f"{name} is not a type of file that can be read. Save it as one of {' '.join(SUFFIXES)}")
    if suffix == ".parquet":
        table = _parquet(name, data)
    elif suffix == ".xlsx":
        table = sheets.workbook(name, data, named, sheet, interface)
    else:
        text = _text(name, data, encoding, interface)
        if text.startswith("```"):  # As copied from a chat. Its lines keep their numbers.
            text = "\n" + text.partition("\n")[2].rstrip().removesuffix("```")
        if suffix in _DELIMITED:
            table = sheets.delimited(name, text, named)
        else:
            table = (documents.json_table if suffix in _JSON else documents.yaml_table)(name, text)
    table.interface = interface
    return _recognised(table, escaped=suffix in _DELIMITED)


def _recognised(table: Table, escaped: bool) -> Table:
    """Notes whether the workbench wrote it: as an export, whose cells may be `escaped`, or as a set's cases.jsonl."""
    given = next((cell for cell in table.columns.get("given", ()) if isinstance(cell, dict)), {})
    table.own |= EXPORTED_FROM in table.columns or isinstance(given.get("input"), int)
    if table.own and escaped:
        for name, cells in table.columns.items():
            table.columns[name] = [from_formula_safe(cell) if type(cell) is str else cell for cell in cells]
    return table


def _text(name: str, data: bytes, encoding: str | None, interface: Interface) -> str:
    try:
        # Valid UTF-8 is never left to a guess, which takes some of it for Windows-1252.
        return data.decode(encoding or "utf-8").removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        import charset_normalizer

        if encoding:
            raise WorkbenchError(
                f"{name} cannot be read in the encoding {encoding!r} ({error}). Try another."
            ) from None
        if (found := charset_normalizer.from_bytes(data, cp_isolation=["utf_16", "cp1252"]).best()) is None:
            raise WorkbenchError(
                f"{name} is not in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8, or "
                f"{interface.choose('encoding')}, such as 'cp1251'."
            ) from None
        return str(found).removeprefix("\ufeff")


def _parquet(name: str, data: bytes) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(io.BytesIO(data), page_checksum_verification=True)
        check_size(name, file.metadata.num_rows, file.metadata.num_columns)
        check_bytes(name, sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups)))
        table = file.read()
        names = [name for name in table.column_names if not name.startswith("__index_level_")]
        columns: dict[str, Sequence[Any]] = {name: _values(table[name]) for name in names}
    except (pa.ArrowException, OSError, KeyError, OverflowError) as error:
        raise WorkbenchError(f"{name} is not a readable Parquet file ({error}). Export it again.") from None
    return Table(name, columns, _row, cells=True, own=b"workbench" in (table.schema.metadata or {}))


def _values(column: Any) -> list[Any]:
    """What was written, without what Arrow's types added: digits, and the keys that only other rows have."""
    import pyarrow as pa

    if pa.types.is_floating(column.type):
        numbers = [cell and float(cell) for cell in column.cast(pa.string()).to_pylist()]
        return [int(number) if number is not None and number.is_integer() else number for number in numbers]
    cells: list[Any] = column.to_pylist(maps_as_pydicts="strict")
    return list(map(_without_gaps, cells)) if "struct" in str(column.type) else cells


def _without_gaps(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_gaps(item) for key, item in value.items() if item is not None}
    return list(map(_without_gaps, value)) if isinstance(value, list) else value


def _frame(frame: Any) -> Table:
    if frame.index.name is not None and frame.index.name not in frame.columns:
        frame = frame.reset_index()
    if not frame.columns.is_unique:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise WorkbenchError(f"The DataFrame has two columns named {twice!r}. Rename one.")
    # A gap turns a column of whole numbers into floats, and 7 is not to become "7.0".
    whole = (
        column.convert_dtypes() if column.hasnans and column.dtype == float else column for _, column in frame.items()
    )
    columns = {str(column.name): column.astype(object).where(column.notna(), None).tolist() for column in whole}
    return Table("the DataFrame", columns, _row, cells=True, in_memory=True)


def _row(at: int) -> str:
    return f"row {at + 1}"
