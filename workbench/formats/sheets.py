"""CSV, TSV and Excel files: finding the header, and reading every cell as the text that was typed."""

import csv
import datetime
import io
import re
import zipfile
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from itertools import islice
from statistics import median_high
from typing import Any

from workbench.errors import Interface, WorkbenchError, nearest
from workbench.formats.table import ALIASES, EXPORTED_FROM, MAX_BYTES, Table, check_bytes, check_size, refuse, spelled
from workbench.wording import count, quote

_HEADER_WITHIN = 30
_ANY_CELL = re.compile(r'"([^"]*)"|([^,;\t|"]+)')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^>]*?\br="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>')


def delimited(name: str, text: str, named: Collection[str]) -> Table:
    """`named` are the columns that the user asked for, which help to find the header."""
    first = list(islice(io.StringIO(text[: 2**18], newline=""), _HEADER_WITHIN))
    top, _ = _header([[quoted or bare for quoted, bare in _ANY_CELL.findall(line)] for line in first], named)
    dialect: dict[str, Any] = {"delimiter": "\t" if name.lower().endswith(".tsv") else ","}
    with suppress(csv.Error, IndexError):  # A single column has no delimiter to find.
        found = csv.Sniffer().sniff(first[top], delimiters=",;\t|")
        dialect = {"delimiter": found.delimiter, "skipinitialspace": f"{found.delimiter} " in first[top]}
    own = bool(first) and EXPORTED_FROM in first[top]
    lines = io.StringIO(text, newline="" if own else None)
    csv.field_size_limit(MAX_BYTES)
    reader, rows, ends = csv.reader(islice(lines, top, None), strict=True, **dialect), [], [0]
    try:
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error as error:
        remedy = 'A cell that starts with " must end with one, and each " inside it must be doubled.'
        refuse(name, [f"line {top + ends[-1] + 1}: {error}. {remedy}"])
    table = table_of(name, rows, [top + end + 1 for end in ends], "line")
    table.notices += _skipped(first[:top])
    return table


def sheet_names(data: bytes) -> list[str]:
    """Empty for anything but a readable workbook."""
    from python_calamine import CalamineError, CalamineWorkbook

    with suppress(CalamineError, zipfile.BadZipFile, WorkbenchError):
        _check_packed("", data)
        return CalamineWorkbook.from_filelike(io.BytesIO(data)).sheet_names
    return []


def workbook(name: str, data: bytes, named: Collection[str], sheet: str | None, interface: Interface) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        _check_packed(name, data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if sheet is not None and sheet not in book.sheet_names:
            raise WorkbenchError(f"{name} has no sheet {sheet!r}. {nearest(sheet, book.sheet_names)}")
        titles = [sheet] if sheet else [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        grids = {
            title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(False, preserve_errors=True)
            for title in titles
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise WorkbenchError(
            f"{name} is not a readable workbook ({error}). Save it as .xlsx, with no password."
        ) from None
    headers = {t: _header([list(map(_typed, row)) for row in g[:_HEADER_WITHIN]], named) for t, g in grids.items()}
    title = max(grids, key=lambda title: (headers[title][1], bool(grids[title])))
    top = headers[title][0]
    rows = [[cell if type(cell) is str else _typed(cell) for cell in row] for row in grids[title]]
    table = table_of(name, rows[top:], range(top + 1, len(rows) + 1), "row")
    table.notices += _skipped(["".join(row) for row in rows[:top]])
    if others := [repr(other) for other in grids if other != title and grids[other]]:
        remedy = f"For another, {interface.choose('sheet')}."
        table.notices.append(f"Read the sheet {title!r}, and not {', '.join(others)}. {remedy}")
    return table


def _check_packed(name: str, data: bytes) -> None:
    """A small file can unpack to gigabytes, and one stray far cell makes a sheet of billions."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_bytes(name, sum(member.file_size for member in archive.infolist()))
        for member in archive.namelist():
            if "worksheets/" in member and (cells := _FILLED_CELL.findall(archive.read(member))):
                letters = max({column for column, _ in cells}, key=lambda column: (len(column), column))
                width = sum((letter - 64) * 26**at for at, letter in enumerate(reversed(letters)))
                check_size(name, max(int(row) for _, row in cells), width)


def _typed(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell.is_integer() else f"{cell:.15g}"
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(getattr(cell, "value", cell))


def _header(rows: Sequence[Sequence[str]], named: Collection[str]) -> tuple[int, int]:
    """Which row is the header, and how many of its names we know. A case may hold such a name too, as its class."""
    names = [{spelled(cell) for cell in row if cell.strip()} for row in rows] or [set()]
    asked = set(map(spelled, named))
    inputs = {name for name, meant in ALIASES.items() if meant == "input"} | {"__expected", "__expected1", "scenario"}
    usual = median_high([len(row) for row in names if row] or [0])
    first_wide = next(at for at, row in enumerate(names) if len(row) >= usual)
    signs: list[Callable[[int, set[str]], object]] = [
        lambda at, row: at == 0 and EXPORTED_FROM in row,
        lambda at, row: asked and asked <= row and (len(row) >= usual or len(asked) > 1),
        lambda at, row: row & inputs and len(row) > 1 and row <= ALIASES.keys(),
        lambda at, row: row & inputs and len(row) >= usual and (at == first_wide or not names[at - 1]),
        lambda at, row: row & (inputs | asked) and at < first_wide,
    ]
    top = next((at for sign in signs for at, row in enumerate(names) if sign(at, row)), first_wide)
    return top, len(names[top] & {*ALIASES, *inputs, *asked})


def _skipped(lines: Sequence[str]) -> list[str]:
    above = [text for line in lines if (text := line.strip(',;\t| \r\n"')) and not text.startswith("sep=")]
    return [f"Skipped {count(len(above), 'line')} above the header, from {quote(above[0], 40)}."] if above else []


def table_of(name: str, rows: list[list[str]], numbers: Sequence[int], unit: str) -> Table:
    """The first row is the header."""
    header = [cell.strip() for cell in rows[0]] if rows else []
    width, notices = len(header), list[str]()
    check_size(name, len(rows), width)
    # A header that comes again is where two files were joined.
    kept = [at for at, row in enumerate(rows) if at and "".join(row).strip() and (width < 2 or row != rows[0])]
    if (
        kept
        and spelled(rows[kept[-1]][0]) in ("total", "total:")
        and not any(map(str.isalpha, "".join(rows[kept[-1]][1:])))
        and width > 1
    ):
        notices.append(f"Skipped the totals on {unit} {numbers[kept.pop()]}.")
    problems = []
    for at in [at for at in kept if len(rows[at]) != width]:
        if "".join(rows[at][width:]).strip():
            problems.append(
                f"{unit} {numbers[at]}: it has {len(rows[at])} cells, and the header has {width}. "
                "Put quotes around a cell that holds the separator."
            )
        rows[at] = (rows[at] + [""] * width)[:width]
    refuse(name, problems)
    columns: dict[str, Sequence[Any]] = {}
    for at, title in enumerate(header):
        cells = [rows[row][at] for row in kept]
        if not title:
            if (first := next((row for row in kept if rows[row][at].strip()), None)) is None:
                continue
            title = f"column {at + 1}"
            if columns:
                notices.append(f"{unit.capitalize()} {numbers[first]} has a cell under no heading. Check that row.")
        if title in columns and spelled(title) in ALIASES:
            refuse(name, [f"{unit} {numbers[0]}: two columns are named {title!r}. Rename one."])
        while title in columns:
            title += " again"
        columns[title] = cells
    return Table(name, columns, lambda row: f"{unit} {numbers[kept[row]]}", cells=True, notices=notices)
