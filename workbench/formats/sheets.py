"""CSV, TSV and Excel files: finding the header, and reading every cell as the text that was typed."""

import csv
import datetime
import io
import re
import zipfile
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from workbench.errors import Interface, WorkbenchError, nearest
from workbench.formats import headers
from workbench.formats.table import (
    ALIASES,
    EXPORTED_FROM,
    MAX_BYTES,
    FileOptions,
    Table,
    check_bytes,
    check_size,
    refuse,
    spelled,
)
from workbench.wording import count, quote

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^>]*?\br="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>')
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si[\s>/]")
_USE_OF_SHARED_TEXT = re.compile(rb"""\bt=["']s["'][^>]*>\s*<(?:\w+:)?v>\s*(\d+)""")


def delimited(name: str, text: str, named: Collection[str], header: int | None) -> Table:
    """`named` are the columns that the user asked for, which help to find the header."""
    csv.field_size_limit(MAX_BYTES)
    start = text[: 2**18]
    delimiter = _delimiter(start, ("\t,;|" if name.lower().endswith(".tsv") else ",;\t|"), named, header)
    first, lines = _first_rows(start, delimiter)
    top = max(header - 1, 0) if header is not None else lines[headers.find(first, named)]
    above = list(islice(io.StringIO(start, newline=""), top + 1))
    heading = "".join(above[top:])
    source = io.StringIO(text, newline="" if EXPORTED_FROM in heading else None)
    spaced = header != 0 and f"{delimiter} " in heading
    reader = csv.reader(islice(source, top, None), strict=True, delimiter=delimiter, skipinitialspace=spaced)
    rows, ends = [], [0]
    try:
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error as error:
        remedy = 'A cell that starts with " must end with one, and each " inside it must be doubled.'
        refuse(name, [f"line {top + ends[-1] + 1}: {error}. {remedy}"])
    table = table_of(name, rows, [top + end + 1 for end in ends], "line", header)
    table.notices += _skipped(above[:top])
    return table


def _first_rows(start: str, delimiter: str) -> tuple[list[list[str]], list[int]]:
    """And the line on which each begins, from 0."""
    reader = csv.reader(io.StringIO(start, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows, lines = [], [0]
    for row in islice(reader, headers.WITHIN):
        rows.append(row)
        lines.append(reader.line_num)
    return rows, lines


def _delimiter(start: str, candidates: str, named: Collection[str], header: int | None) -> str:
    """The one that gives a header of known names, or else that splits most rows as it does the header."""

    def fit(delimiter: str) -> tuple[int, int]:
        rows, lines = _first_rows(start, delimiter)
        top = headers.find(rows, named) if header is None else sum(line < header - 1 for line in lines)
        if top >= len(rows):
            return 0, 0
        alike = sum(len(row) == len(rows[top]) for row in rows[top:]) if len(rows[top]) > 1 else 0
        return 0 if header == 0 else headers.known_names(rows[top], named), alike

    return max(candidates, key=fit)


def sheet_names(data: bytes) -> list[str]:
    """Empty for anything but a readable workbook."""
    from python_calamine import CalamineError, CalamineWorkbook

    with suppress(CalamineError, zipfile.BadZipFile, WorkbenchError):
        _check_packed("", data)
        return CalamineWorkbook.from_filelike(io.BytesIO(data)).sheet_names
    return []


def workbook(name: str, data: bytes, named: Collection[str], options: FileOptions, interface: Interface) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    sheet, header = options.sheet, options.header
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
    starts = {title: [list(map(_typed, row)) for row in grid[: headers.WITHIN]] for title, grid in grids.items()}
    tops = {
        title: headers.find(rows, named) if header is None else max(header - 1, 0) for title, rows in starts.items()
    }

    def fit(title: str) -> tuple[int, bool]:
        heading = starts[title][tops[title] :][:1]
        return sum(headers.known_names(row, named) for row in heading), bool(grids[title])

    top = tops[title := max(grids, key=fit)]
    rows = [[cell if type(cell) is str else _typed(cell) for cell in row] for row in grids[title]]
    table = table_of(name, rows[top:], range(top + 1, len(rows) + 1), "row", header)
    table.notices += _skipped(["".join(row) for row in rows[:top]])
    if others := [repr(other) for other in grids if other != title and grids[other]]:
        remedy = f"For another, {interface.choose('sheet')}."
        table.notices.append(f"Read the sheet {title!r}, and not {', '.join(others)}. {remedy}")
    return table


def _check_packed(name: str, data: bytes) -> None:
    """A small file can unpack to gigabytes, and one stray far cell makes a sheet of billions."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_bytes(name, sum(member.file_size for member in archive.infolist()))
        shared = b"".join(archive.read(member) for member in archive.namelist() if "sharedstrings" in member.lower())
        sizes, unshared = list(map(len, _SHARED_TEXT.split(shared)[1:])), 0
        for sheet in (archive.read(member) for member in archive.namelist() if "worksheets/" in member):
            uses = Counter(map(int, _USE_OF_SHARED_TEXT.findall(sheet)))  # A text that repeats is stored once.
            check_bytes(name, unshared := unshared + sum(sizes[at] * n for at, n in uses.items() if at < len(sizes)))
            if cells := _FILLED_CELL.findall(sheet):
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


def _skipped(lines: Sequence[str]) -> list[str]:
    above = [text for line in lines if (text := line.strip(',;\t| \r\n"')) and not text.startswith("sep=")]
    return [f"Skipped {count(len(above), 'line')} above the header, from {quote(above[0], 40)}."] if above else []


def table_of(
    name: str, rows: list[list[str]], numbers: Sequence[int], unit: str, header_at: int | None = None
) -> Table:
    """The first row is the header, unless the user has said that there is none."""
    if header_at == 0:
        rows, numbers = [[f"column {at + 1}" for at in range(max(map(len, rows), default=0))], *rows], [0, *numbers]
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
    if len(problems) == len(kept) > 1:
        problems.insert(
            0, f"{unit} {numbers[0]} was taken for the header. If it is a title, delete it or name the header's row."
        )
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
    return Table(
        name,
        columns,
        lambda row: f"{unit} {numbers[kept[row]]}",
        cells=True,
        header=numbers[0] if rows and header_at is None else None,
        notices=notices,
    )
