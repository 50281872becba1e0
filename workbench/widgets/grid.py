"""The one grid. The kernel holds the rows, and the browser asks for a page of them at a time."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from threading import RLock
from typing import Any

import msgspec
from traitlets import Dict, Int

from workbench.cases.cells import to_cell
from workbench.cases.schema import FIELDS
from workbench.errors import WorkbenchError
from workbench.views.html import COLOURS, MARKS
from workbench.widgets.bundled import Bundled
from workbench.widgets.listing import Listing, Query, Row, Test, values_in
from workbench.wording import clip

PAGE_ROWS, CELL_LENGTH, MOST_CHOICES = 200, 300, 500
_CHIPS = {status: status for status in COLOURS} | {"fixed": "pass", "broken": "fail", "excluded": "unscored"}
Payload = dict[str, Any]


@dataclass(frozen=True)
class Column:
    name: str
    title: str
    width: int = 110
    """The least width. Spare room goes mostly to the columns that are wide already."""
    choice: bool = False
    """It has few values, so it can be filtered by them."""
    chip: bool = False
    editable: bool = False
    shown: bool = True
    help: str = ""


@dataclass(frozen=True)
class Button:
    """Pressing it calls `on_<action>` with the selection. The browser handles `add`, `upload` and `field`."""

    action: str
    title: str
    help: str = ""
    on_rows: bool = False
    enabled: bool = True


class Grid(Bundled):
    """A row may have `_tips`, tooltips by column. `detail` gives the page under the grid for the selected row."""

    bundle = "grid"
    revision = Int().tag(sync=True)
    chips = Dict(
        {word: [COLOURS[status], MARKS[status]] for word, status in _CHIPS.items()}
        | {"stale": [COLOURS["unscored"], "↻"]}
    ).tag(sync=True)

    def __init__(
        self,
        rows: Iterable[Row],
        columns: Sequence[Column],
        *,
        detail: Callable[[Row], str],
        presets: Mapping[str, Test],
        empty: str,
        key: str = "id",
    ) -> None:
        super().__init__()
        self.columns, self._detail, self._presets, self._empty = columns, detail, presets, empty
        self._listing = Listing(key, [column.name for column in columns], presets)
        self._narrowed: tuple[str, Test] | None = None
        self._lock = RLock()  # Rows can arrive from a cell or a worker while the browser is being answered.
        self.set_rows(rows)

    def set_rows(self, rows: Iterable[Row]) -> None:
        with self._lock:
            self._listing.set_rows(rows)
            self._counts = {name: sum(map(test, self._listing.rows.values())) for name, test in self._presets.items()}
            self.revision += 1

    def narrow(self, title: str, test: Test) -> None:
        """Show only the rows that pass, until the user clears it."""
        self._narrowed = title, test
        self.revision += 1

    def on_widen(self, _: object) -> None:
        self._narrowed = None
        self.revision += 1

    def on_page(self, payload: Payload) -> Payload:
        with self._lock:
            order, rows = self.order(payload), self._listing.rows
            wanted = order.index(payload["reveal"]) if payload.get("reveal") in order else payload["start"]
            start = min(wanted, max(len(order) - 1, 0)) // PAGE_ROWS * PAGE_ROWS
            shown = [column for column in self.columns if payload["shown"].get(column.name, column.shown)]
            return {
                "revision": self.revision,
                "columns": [asdict(column) | {"shown": column in shown} for column in self.columns],
                "rows": [self.sent(key, rows[key], shown) for key in order[start : start + PAGE_ROWS]],
                "start": start,
                "step": PAGE_ROWS,
                "total": len(order),
                "size": len(rows),
                "presets": self._counts,
                "narrowed": self._narrowed and self._narrowed[0],
                "buttons": list(map(asdict, self.buttons())),
                "empty": self._empty,
            }

    def on_detail(self, payload: Payload) -> str:
        row = self._listing.rows.get(payload["key"])
        return "" if row is None else self._detail(row)

    def on_cell(self, payload: Payload) -> Payload:
        return {"text": to_cell(payload["name"], self.row(payload["key"]).get(payload["name"]))}

    def on_choices(self, payload: Payload) -> Payload:
        """A column's values with their counts, and then the usual ones that no row has yet."""
        name = payload["name"]
        counts = Counter(value for row in self._listing.rows.values() for value in values_in(row, name))
        unused = [value for value in FIELDS[name].choices if value not in counts] if name in FIELDS else []
        used = sorted(counts.most_common(MOST_CHOICES), key=lambda pair: pair[0].casefold())
        return {"choices": [*used, *((value, 0) for value in unused)]}

    def on_copy(self, payload: Payload) -> Payload:
        text = io.StringIO()
        block = [[to_cell(n, self.row(key).get(n)) for n in payload["names"]] for key in self.selected(payload)]
        csv.writer(text, "excel-tab", lineterminator="\n").writerows(block)
        return {"text": text.getvalue().removesuffix("\n")}

    def buttons(self) -> list[Button]:
        return []

    def sent(self, key: Any, row: Row, columns: Sequence[Column]) -> Payload:
        """A row as the browser gets it. It asks for the whole of a long cell when that is opened."""
        cells = {column.name: to_cell(column.name, row.get(column.name)) for column in columns}
        long = [name for name, text in cells.items() if len(text) > CELL_LENGTH]
        clipped = {name: clip(cells[name], CELL_LENGTH) for name in long}
        return {**cells, **clipped, "_key": key, "_long": long, "_tips": row.get("_tips", {})}

    def order(self, payload: Payload) -> list[Any]:
        """The keys of every row that the asking view shows, on any page."""
        with self._lock:
            order, rows = self._listing.order(msgspec.convert(payload["query"], Query)), self._listing.rows
            return [key for key in order if self._narrowed[1](rows[key])] if self._narrowed else order

    def selected(self, payload: Payload) -> list[Any]:
        return self.order(payload) if payload.get("all") else list(payload["keys"])

    def row(self, key: Any) -> Row:
        if key not in self._listing.rows:
            raise WorkbenchError("That row is no longer in the table, so nothing was done.")
        return self._listing.rows[key]
