"""Which results belong to which label, category, tag or criterion."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workbench.cases import columns
from workbench.cases.schema import TESTED, TESTED_SHAPES
from workbench.cases.trials import STATUSES
from workbench.cases.values import decode, dumps, text
from workbench.errors import WorkbenchError, nearest
from workbench.scoring.scorers import criteria_names
from workbench.scoring.text import answer_key
from workbench.store.run_store import RunInfo
from workbench.wording import quote

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

GROUPINGS = ("label", "category", "kind", "difficulty", "source", "tags", "criterion", "expected")
_KEYED = ("meta", "vars")
NONE = "(none)"
PASS, FAIL, ERROR, UNSCORED = range(len(STATUSES))
_OWN_STATUS = -1


@dataclass(frozen=True)
class Members:
    """An entry for each result in each of its groups: its row, its group's place in `names`, and how it counts."""

    names: list[str]
    row: Ints
    group: Ints
    status: Ints

    def within(self, rows: Mask) -> Members:
        """Without the other rows, or the groups that only they are in."""
        kept = rows[self.row]
        used, group = np.unique(self.group[kept], return_inverse=True)
        return Members([self.names[place] for place in used], self.row[kept], group, self.status[kept])

    def rows_in(self, name: str) -> Ints:
        return np.extract(self.group == self.names.index(name), self.row) if name in self.names else self.row[:0]


def coded(column: pa.ChunkedArray) -> tuple[Ints, list[Any]]:
    """A column's distinct values in order of appearance, and each row's place among them."""
    encoded = column.combine_chunks().dictionary_encode(null_encoding="encode")
    return np.from_dlpack(encoded.indices).astype(np.int64), encoded.dictionary.to_pylist()


def holds(condition: pa.ChunkedArray) -> Mask:
    return np.asarray(condition.fill_null(False).to_numpy(), bool)


def statuses(table: pa.Table) -> Ints:
    codes, names = coded(table["status"])
    return np.array([STATUSES.index(name) for name in names], np.int64)[codes]


def column_for(by: str, depth: int | None = None) -> str:
    """The column that a grouping reads."""
    column, _, key = str(by).partition(".")
    if by not in GROUPINGS and not (column in _KEYED and key):
        known = (*GROUPINGS, *(f"{name}.NAME" for name in _KEYED))
        raise WorkbenchError(f"Results cannot be grouped by={quote(by)}. {nearest(by, known)}")
    if depth is not None and by != "category":
        raise WorkbenchError(f"depth= shortens a category's path, and by={by!r} has none. Leave it out.")
    if depth is not None and (not isinstance(depth, int | np.integer) or depth < 1):
        raise WorkbenchError(f"depth={quote(depth)} is not a number of path parts. Use 1 or more.")
    return "criteria" if by == "criterion" else column


def quotes_cases(by: str) -> bool:
    """Whether the groups' names are what cases hold, and so must not come from the hold-out."""
    return column_for(by) in ("expected", *_KEYED)


def ready_for(by: str, table: pa.Table, info: RunInfo) -> pa.Table:
    """A result with no output met none of its case's criteria, so by criterion it is an error under each of them."""
    if by != "criterion":
        return table
    cells = table["criteria"].to_pylist()
    ungraded = [row for row in np.flatnonzero(statuses(table) == ERROR).tolist() if cells[row] is None]
    shapes = {name: TESTED_SHAPES[name] for name in TESTED}
    cases = columns.to_rows(table.take(pa.array(ungraded, pa.int64())), shapes)
    checks, rubric = [check["name"] for check in info.checks], (info.judge or {}).get("rubric")
    for row, case in zip(ungraded, cases, strict=True):
        cells[row] = dumps([{"name": name, "passed": None} for name in criteria_names(case, checks, rubric)])
    # A check that gives several verdicts has one, under its own name, where it gave none. That counts under each.
    graded = [name.removeprefix("check.") for name in table.column_names]
    parts = {check: found for check in checks if (found := [name for name in graded if name.startswith(f"{check}.")])}
    if parts:
        cells = [cell and dumps([each for entry in decode(cell) for each in _spread(entry, parts)]) for cell in cells]
    return table.set_column(table.column_names.index("criteria"), "criteria", pa.array(cells, pa.large_string()))


def _spread(verdict: dict[str, Any], parts: Mapping[str, list[str]]) -> list[dict[str, Any]]:
    names = [] if verdict["passed"] else parts.get(verdict["name"], [])
    return [verdict | {"name": name} for name in names] or [verdict]


def whole(table: pa.Table) -> Members:
    rows = np.arange(table.num_rows)
    return Members([""], rows, np.zeros_like(rows), statuses(table))


def members(table: pa.Table, by: str, depth: int | None = None) -> Members:
    codes, cells = coded(table[column_for(by, depth)])
    if by == "expected":  # Spellings that are graded as one answer are one group.
        spellings: dict[Any, str] = {}
        cells = [cell and spellings.setdefault(answer_key(cell), cell) for cell in cells]
    elif "." in by:
        cells = _under_key(cells, by)
    entries = [_entries(cell, by, depth) or [(NONE, _OWN_STATUS)] for cell in cells]
    names: dict[str, int] = {}
    flat = [(names.setdefault(name, len(names)), status) for entry in entries for name, status in entry]
    group, status = np.array(flat, np.int64).reshape(-1, 2).T
    sizes = np.array([len(entry) for entry in entries], np.int64)
    # Each distinct cell was read once, into `flat`. Every row now gets a copy of its cell's entries.
    own_size, cell_start = sizes[codes], (sizes.cumsum() - sizes)[codes]
    row = np.repeat(np.arange(len(codes)), own_size)
    within_row = np.arange(len(row)) - (own_size.cumsum() - own_size)[row]
    place = cell_start[row] + within_row
    counted = np.where(status[place] == _OWN_STATUS, statuses(table)[row], status[place])
    return Members(list(names), row, group[place], counted)


def _under_key(cells: list[str | None], by: str) -> list[str | None]:
    key = by.partition(".")[2]
    objects: list[dict[str, Any]] = [decode(cell) if cell else {} for cell in cells]
    if objects and not any(key in each for each in objects):
        raise WorkbenchError(f"No case has {by}. {nearest(key, dict.fromkeys(k for each in objects for k in each))}")
    return [None if each.get(key) in (None, "") else text(each[key]) for each in objects]


def _entries(cell: str | None, by: str, depth: int | None) -> list[tuple[str, int]]:
    if cell is None:
        return []
    if by == "criterion":
        return [
            (verdict["name"], {True: PASS, False: FAIL, None: ERROR}[verdict["passed"]]) for verdict in decode(cell)
        ]
    names = dict.fromkeys(decode(cell)) if by == "tags" else ["/".join(cell.split("/")[:depth])]
    return [(name, _OWN_STATUS) for name in names]
