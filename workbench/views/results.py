"""Single results, for any page that lists them or opens one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from workbench.analysis.runs import shapes_in
from workbench.cases import columns
from workbench.cases.results import METRIC
from workbench.cases.trials import FAILING
from workbench.store.folder import Folder
from workbench.views import html, reader
from workbench.views.attached import LEGIBLE
from workbench.wording import dollars, figure, seconds

if TYPE_CHECKING:
    import pyarrow as pa

Row = dict[str, Any]


def row_at(table: pa.Table, position: int) -> Row:
    return columns.to_rows(table.slice(position, 1), shapes_in(table))[0]


def metric_columns(table: pa.Table) -> dict[str, str]:
    """From each one's name to its heading."""
    return {name: name.removeprefix(METRIC) for name in table.column_names if name.startswith(METRIC)}


def is_failure(row: Row) -> bool:
    return row.get("status") in FAILING


def failing_first(table: pa.Table) -> list[int]:
    from workbench.analysis import groups

    status = groups.statuses(table)
    return list(((status != groups.FAIL) & (status != groups.ERROR)).argsort(kind="stable").tolist())


def failures_first(table: pa.Table, limit: int) -> list[Row]:
    return rows_at(table, failing_first(table)[:limit])


def rows_at(table: pa.Table, positions: Sequence[int]) -> list[Row]:
    return columns.to_rows(columns.taken(table, positions), shapes_in(table))


def about(row: reader.Row) -> list[str]:
    """A case's id and the groups that it is in."""
    own = [row[name] for name in ("id", "label", "category", "kind", "difficulty") if name in row]
    return [*own, *row.get("tags", ())]


def detail_html(row: Row, folder: Folder, picture_size: int = LEGIBLE, styled: bool = True) -> str:
    """All of one result: what was asked, what came back, and each criterion's verdict."""
    writers = {"latency": seconds, "cost": dollars}
    taken = [write(row[name]) for name, write in writers.items() if name in row]
    metrics = [f"{name.removeprefix(METRIC)} {figure(row[name])}" for name in row if name.startswith(METRIC)]
    facts = about(row) + metrics + taken
    if row.get("reused"):
        facts.append("reused")
    view = reader.read(row, folder, picture_size)
    return html.render("result.html", view=view, fields=reader.fields([row]), about=facts, styled=styled)
