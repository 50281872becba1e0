"""Cases from a DataFrame, dicts, a CSV file or a JSON Lines file, with the fields' own names as columns."""

import csv
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from workbench.cases import values
from workbench.cases.cells import from_cell
from workbench.cases.schema import FIELDS, Case, check_whole, clean_value, field_named
from workbench.errors import WorkbenchError, refuse_all
from workbench.wording import quote

Rows = Iterable[tuple[str, Any]]


def read(source: Any, columns: Mapping[str, str] | None = None) -> list[Case]:
    """Validated cases, or one error that lists every problem."""
    mapped = {field_named(name).name: column for name, column in (columns or {}).items()}
    clean = clean_value
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if not path.is_file() or path.suffix not in (".csv", ".jsonl"):
            raise WorkbenchError(f"{path} is not a CSV or JSON Lines file. Check the path.")
        rows, clean = (_csv(path), from_cell) if path.suffix == ".csv" else (_jsonl(path), clean_value)
    else:
        records = source.to_dict("records") if hasattr(source, "to_dict") else source
        rows = ((f"row {number}", row) for number, row in enumerate(records, 1))
    cases, problems, places = [], [], dict[str, str]()
    for place, row in rows:
        try:
            if not isinstance(row, Mapping) or mapped.get("input", "input") not in row:
                raise WorkbenchError(f"{quote(row)} has no input. Name its column with columns={{'input': ...}}.")
            own = {key: value for key, value in row.items() if key not in mapped.values()}
            fields = {key: value for key, value in own.items() if key in FIELDS} | {
                k: row.get(c) for k, c in mapped.items()
            }
            case = {name: clean(name, value) for name, value in fields.items()}
            if other := {
                key: value for key, value in own.items() if key not in FIELDS and not values.is_missing(value)
            }:
                case["meta"] = clean_value("meta", (case.get("meta") or {}) | other)
            check_whole({name: value for name, value in case.items() if value is not None})
            if case.get("id") and places.setdefault(case["id"], place) != place:
                raise WorkbenchError(f"the id {case['id']!r} is on {places[case['id']]} too. Give each its own.")
            cases.append(case)
        except WorkbenchError as error:
            problems.append(f"{place}: {error}")
    refuse_all("Nothing was imported:", problems)
    return cases


def _csv(path: Path) -> Iterator[tuple[str, Any]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.DictReader(file)
        for row in reader:
            if None in row:
                raise WorkbenchError(
                    f"{path}, line {reader.line_num}: more cells than the header. Quote any with a comma."
                )
            yield f"line {reader.line_num}", row


def _jsonl(path: Path) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            if line.strip():
                yield f"line {number}", values.decode(line)
        except msgspec.DecodeError as error:
            raise WorkbenchError(f"{path}, line {number}: this is not JSON ({error}). Correct the line.") from None
