"""A file, a DataFrame or some dicts as a Table."""

import gzip
import io
import os
import zlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.cases.cells import from_formula_safe
from workbench.cases.values import decoded
from workbench.errors import Interface, WorkbenchError
from workbench.formats import documents, sheets
from workbench.formats.table import AUTOMATIC, EXPORTED_FROM, FileOptions, Table, check_bytes, is_blank, row_number
from workbench.wording import quote

_DELIMITED, _JSON, _YAML, _LINES = (".csv", ".tsv"), (".json", ".jsonl", ".ndjson"), (".yaml", ".yml"), (".txt", ".log")
TEXT_SUFFIXES = (*_DELIMITED, *_JSON, *_YAML, *_LINES)
SHEET_SUFFIXES = (*_DELIMITED, ".xlsx")
SUFFIXES = (*TEXT_SUFFIXES, ".xlsx", ".parquet")


def load(source: Any, named: Collection[str] = (), options: FileOptions = AUTOMATIC) -> Table:
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        try:
            check_bytes(path.name, path.stat().st_size)
            return replace(from_bytes(path.name, path.read_bytes(), named, options), folder=path.parent)
        except OSError as error:
            remedy = "To copy a set, pass its .cases." if path.is_dir() else "Check the path."
            raise WorkbenchError(f"Cannot read {quote(str(path), 200)}: {error.strerror}. {remedy}") from None
    if hasattr(source, "columns") and hasattr(source, "iloc"):
        return _recognised(_frame(source), escaped=True)
    if isinstance(source, Mapping) or not isinstance(source, Iterable):
        raise WorkbenchError(f"{quote(source)} is not a source of cases. Pass a file, a DataFrame or a list of dicts.")
    return Table.of_rows("the list", list(source), row_number, in_memory=True)


def suffix_of(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def from_bytes(
    name: str, data: bytes, named: Collection[str], options: FileOptions, interface: Interface = Interface.PYTHON
) -> Table:
    if data.startswith(b"version https://git-lfs.github.com/spec/"):
        raise WorkbenchError(f"{name} is a Git LFS pointer, and not the file itself. Fetch that with `git lfs pull`.")
    if (suffix := suffix_of(name)) not in SUFFIXES:
        raise WorkbenchError(f"{name} is not a type of file that can be read. Save it as one of {' '.join(SUFFIXES)}")
    if options.header is not None and suffix not in (*SHEET_SUFFIXES, *_LINES):
        raise WorkbenchError(f"{name} has no header row, so header= does not apply. Leave it out.")
    if name.lower().endswith(".gz"):
        name, data = name[:-3], _unzipped(name, data)
    if suffix == ".parquet":
        from workbench.formats.parquet import parquet_table

        table = parquet_table(name, data)
    elif suffix == ".xlsx":
        table = sheets.workbook(name, data, named, options, interface)
    else:
        text = _text(name, data, options.encoding, interface)
        if text.startswith("```"):  # As copied from a chat. Its lines keep their numbers.
            text = "\n" + text.partition("\n")[2].rstrip().removesuffix("```")
        if suffix in _DELIMITED:
            table = sheets.delimited(name, text, named, options.header)
        elif suffix in _LINES:
            table = _lines(name, text, named, options.header)
        else:
            table = (documents.json_table if suffix in _JSON else documents.yaml_table)(name, text)
    table.interface = interface
    return _recognised(table, escaped=suffix in _DELIMITED)


def _unzipped(name: str, data: bytes) -> bytes:
    try:
        with gzip.open(io.BytesIO(data)) as file:
            size = 0
            while part := file.read(2**24):  # It is measured first, so that one past the limit is never in memory.
                check_bytes(name, size := size + len(part))
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise WorkbenchError(f"{name} cannot be unpacked ({error}). Download it again.") from None


def _lines(name: str, text: str, named: Collection[str], header: int | None) -> Table:
    """One input a line, unless it is plainly JSON Lines or a sheet that was saved as text."""
    filled = {number: line.strip() for number, line in enumerate(io.StringIO(text, newline=None), 1) if line.strip()}
    numbers, lines = list(filled), list(filled.values())
    if lines and all(line.startswith("{") for line in lines):
        return documents.json_table(name, text)
    if lines and all("\t" in line for line in lines[:2]):
        return sheets.delimited(name, text, named, header)
    return Table(name, {"input": lines}, lambda at: f"line {numbers[at]}")


def _recognised(table: Table, escaped: bool) -> Table:
    """Notes whether the workbench wrote it: as an export, whose cells may be `escaped`, or as a set's cases.jsonl."""
    given = next((cell for cell in table.columns.get("given", ()) if not is_blank(cell)), None)
    in_format_1 = isinstance(given, dict) and isinstance(given.get("input"), int)
    in_format_2 = isinstance(given, str) and not table.cells and {"id", "input", "reviewed"} <= table.columns.keys()
    table.own |= EXPORTED_FROM in table.columns or in_format_1 or (in_format_2 and " " not in str(given))
    if table.own and escaped:
        for name, cells in table.columns.items():
            table.columns[name] = [from_formula_safe(cell) if type(cell) is str else cell for cell in cells]
    return table


def _text(name: str, data: bytes, encoding: str | None, interface: Interface) -> str:
    try:
        text = data.decode(encoding).removeprefix("\ufeff") if encoding else decoded(data)
    except (LookupError, UnicodeError) as error:
        raise WorkbenchError(f"{name} cannot be read in the encoding {encoding!r} ({error}). Try another.") from None
    if text is None:
        raise WorkbenchError(
            f"{name} is not in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8, or "
            f"{interface.choose('encoding')}, such as 'cp1251'."
        )
    return text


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
    return Table("the DataFrame", columns, row_number, cells=True, in_memory=True)
