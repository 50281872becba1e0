"""Cases and results as files. Text stays text: nothing in a spreadsheet becomes a formula, a number or a date."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

from workbench.cases import columns
from workbench.cases.cells import formula_safe, to_cell
from workbench.cases.schema import Shape
from workbench.cases.values import decode, encode
from workbench.errors import WorkbenchError
from workbench.formats.table import EXPORTED_FROM

SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".xlsx", ".yaml", ".yml", ".parquet")
_LONGEST_CELL, _MOST_ROWS = 32_767, 1_048_575
_ALWAYS = ("id", "input", "expected", "output", "label", "category")
_WIDTHS = dict.fromkeys(("input", "output", "rubric", "reference"), 50) | {"note": 30, "conversation": 90}
Rows = Sequence[Mapping[str, Any]]


def encoded(suffix: str, rows: Rows, shapes: Mapping[str, Shape], version: str) -> bytes:
    """The fields that some row uses, and the set's version, by which a file that comes back is merged."""
    if suffix not in SUFFIXES:
        raise WorkbenchError(f"Files ending in {suffix!r} cannot be written. Use one of {' '.join(SUFFIXES)}")
    used = set(_ALWAYS).union(*rows)
    shapes = {name: shape for name, shape in shapes.items() if name in used} | {EXPORTED_FROM: "text"}
    rows = [{name: row[name] for name in shapes if name in row} | {EXPORTED_FROM: version} for row in rows]
    if suffix in (".jsonl", ".json"):
        lines = list(map(encode, rows))
        return b"".join(line + b"\n" for line in lines) if suffix == ".jsonl" else b"[\n%s\n]\n" % b",\n".join(lines)
    if suffix in (".yaml", ".yml"):
        import yaml

        # Through JSON, so that cases which share a list are not written with an alias.
        plain = decode(encode(rows))
        return str(yaml.dump(plain, Dumper=yaml.CSafeDumper, allow_unicode=True, sort_keys=False, width=120)).encode()
    if suffix == ".parquet":
        import pyarrow.parquet as pq

        pq.write_table(columns.to_table(rows, shapes), file := io.BytesIO())
        return file.getvalue()
    if suffix == ".xlsx":
        return _workbook(rows, shapes)
    writer = csv.writer(text := io.StringIO(), "excel" if suffix == ".csv" else "excel-tab")
    writer.writerow(map(formula_safe, shapes))
    writer.writerows([formula_safe(to_cell(name, row.get(name))) for name in shapes] for row in rows)
    return text.getvalue().encode("utf-8-sig")  # Without the mark, Excel takes it for Windows-1252.


def _workbook(rows: Rows, shapes: Mapping[str, Shape]) -> bytes:
    from xlsxwriter import Workbook

    if len(rows) > _MOST_ROWS:
        raise WorkbenchError(f"A worksheet holds {_MOST_ROWS:,} rows, and there are {len(rows):,}. Export to .csv.")
    book = Workbook(file := io.BytesIO(), {"in_memory": True})
    sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
    # With the text format, a 007 that a colleague types stays 007.
    text, number = (
        book.add_format({"num_format": form, "text_wrap": True, "valign": "top"}) for form in ("@", "General")
    )
    for at, (name, shape) in enumerate(shapes.items()):
        numeric = shape in ("int", "float")
        sheet.set_column(at, at, _WIDTHS.get(name, 16), number if numeric else text)
        if name == "passed":
            sheet.data_validation(
                1, at, len(rows), at, {"validate": "list", "source": ["yes", "no"], "show_error": False}
            )
        sheet.write_string(0, at, name, bold)
        for line, row in enumerate(rows, 1):
            if len(cell := to_cell(name, row.get(name))) > _LONGEST_CELL:
                raise WorkbenchError(
                    f"{name} of case {row['id']!r} has {len(cell):,} characters, and a cell holds {_LONGEST_CELL:,}. "
                    "Export to .csv or .jsonl."
                )
            if numeric and cell:
                sheet.write_number(line, at, row[name])
            elif cell.startswith("<r>") and cell.endswith("</r>"):  # XlsxWriter would take it for its own markup.
                sheet.write_rich_string(line, at, cell[0], cell[1], cell[2:])
            elif cell:
                sheet.write_string(line, at, cell)
    sheet.freeze_panes(1, 0)
    book.close()
    return file.getvalue()
