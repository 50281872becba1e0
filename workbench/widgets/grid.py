"""The one grid. The browser knows the rows by key, and asks for the cells of those near the ones in sight."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from threading import RLock
from typing import Any, Literal

import msgspec
from traitlets import Dict, Int

from workbench.cases.cells import to_typed
from workbench.cases.files import is_stored
from workbench.cases.schema import FIELDS
from workbench.errors import WorkbenchError
from workbench.store.attachments import path_of
from workbench.store.folder import Folder
from workbench.views.attached import THUMBNAIL, data_url
from workbench.views.html import COLOURS, LOOKS_LIKE, MARKS
from workbench.widgets.bundled import Bundled
from workbench.widgets.listing import Listing, Query, Row, Test, values_in
from workbench.wording import clip

ROWS_AROUND, CELL_LENGTH, MOST_CHOICES = 60, 2000, 500
_CHIPS = {status: status for status in COLOURS} | LOOKS_LIKE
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
    """Pressing it calls `do_<action>`. The browser handles `add`, `upload`, `field` and `move` itself."""

    action: str
    title: str
    help: str = ""
    acts_on: Literal["selected", "shown"] | None = None
    enabled: bool = True


class Window(msgspec.Struct):
    """What a browser is looking at."""

    query: Query = Query()
    top: int = 0
    edition: int = 0
    """Of the list of keys that it has."""
    cursor: str = ""
    held: list[str] = []
    """Rows that it needs wherever they are."""


class Dropped(msgspec.Struct):
    name: str
    data: bytes


class Action(msgspec.Struct):
    """What a person did, with the keys of the rows and the names of the columns as they were at that moment."""

    name: str = "look"
    keys: list[str] = []
    names: list[str] = []
    text: str = ""
    selected: tuple[int, int] = (1, 1)
    """For a paste: how many of the keys and of the names are selected. The others run on from there."""
    seen: dict[str, dict[str, str]] = {}
    """The text of the cells that are written over, where the browser had it."""
    append: bool = False
    """The browser did not have the whole of the cell, so the text goes after what is there."""
    amends: bool = False
    """The text was made from what was seen, so even the person's own later change to the cell would be lost by it."""
    reinstate: bool = False
    copied: bool = False
    """A pasted text came from this table, so it is cells and nothing else."""
    copy: str = ""
    """The key for the first duplicate."""
    files: list[Dropped] = []
    step: str | None = None
    """Names the change, so that it can be undone before it is confirmed."""
    window: Window = msgspec.field(default_factory=Window)


class Grid(Bundled):
    """A row may have `_tips`, tooltips by column. `detail` gives the page under the grid for the cursor's row."""

    drawn_by = "grid"
    revision = Int().tag(sync=True)
    chips = Dict(
        {word: [COLOURS[status], MARKS[status]] for word, status in _CHIPS.items()}
        | {"stale": [COLOURS["unscored"], "↻"]}
    ).tag(sync=True)

    def __init__(
        self,
        rows: Mapping[str, Row],
        columns: Sequence[Column],
        *,
        detail: Callable[[Row], str],
        presets: Mapping[str, Test],
        empty: str,
        folder: Folder,
        home: str = "",
    ) -> None:
        super().__init__(home=home)
        self.columns, self._detail, self._empty, self._folder = columns, detail, empty, folder
        self._listing = Listing([column.name for column in columns], presets)
        self._narrowed: str | None = None
        self._narrowings = 0
        self._reveal: str | None = None
        self._notice = ""
        self._editions: dict[int, list[str]] = {0: []}
        self._lock = RLock()  # Rows can arrive from a cell or a worker while the browser is being answered.
        self.set_rows(rows)

    def set_rows(self, rows: Mapping[str, Row]) -> list[Row]:
        """Returns those that are new or changed."""
        with self._lock:
            self.revision += 1
            return self._listing.set_rows(rows)

    def narrow(self, title: str | None, test: Test | None) -> None:
        """Show only the rows that pass. With a title, the user can lift that."""
        with self._lock:
            self._narrowed = title
            self._listing.narrow(test)
            self._narrowings += 1
            self.revision += 1

    def reveal(self, key: str, notice: str = "") -> None:
        """Bring a row into sight, even if it does not match the query. The notice goes in the footer."""
        with self._lock:
            self._listing.include([key])
            self._reveal, self._notice = key, notice
            self.revision += 1

    def catch_up(self) -> None:
        """Take in what has changed since the rows were set."""

    def buttons(self) -> list[Button]:
        return []

    def extras(self) -> Payload:
        return {}

    def flag(self, row: Row) -> str:
        return ""

    def on_act(self, payload: Payload) -> Payload:
        """Whatever comes of an action, the answer has the rows as they are after it."""
        action, reply = msgspec.convert(payload, Action), Payload()
        try:
            reply["said"] = getattr(self, f"do_{action.name}")(action)
        except WorkbenchError as error:
            reply["problem"] = str(error)
        try:
            self.catch_up()
        except WorkbenchError as error:  # Such as a cases.jsonl that is being edited by hand.
            reply["trouble"] = str(error)
        with self._lock:
            return reply | {"view": self._view(action.window)}

    def do_look(self, _: Action) -> None:
        pass

    def do_widen(self, _: Action) -> None:
        self.narrow(None, None)

    def on_cells(self, payload: Payload) -> Payload:
        rows = self._listing.rows
        if not all(key in rows for key in payload["keys"]):
            raise WorkbenchError("Some of those rows are no longer in the table, so nothing was copied.")
        return {
            "block": [[to_typed(name, rows[key].get(name)) for name in payload["names"]] for key in payload["keys"]]
        }

    def on_thumbnails(self, payload: Payload) -> Payload:
        return {name: data_url(path_of(self._folder, name), THUMBNAIL) for name in payload["names"] if is_stored(name)}

    def on_choices(self, payload: Payload) -> Payload:
        """A column's values with their counts, and then the usual ones that no row has yet."""
        name = payload["name"]
        counts = Counter(value for row in self._listing.rows.values() for value in values_in(row, name))
        unused = [value for value in FIELDS[name].choices if value not in counts] if name in FIELDS else []
        used = sorted(counts.most_common(MOST_CHOICES), key=lambda pair: pair[0].casefold())
        return {"choices": [*used, *((value, 0) for value in unused)]}

    def _view(self, window: Window) -> Payload:
        order, rows = self._listing.order(window.query), self._listing.rows
        top = min(window.top, len(order))
        keys = dict.fromkeys([*order[max(top - ROWS_AROUND, 0) : top + ROWS_AROUND], *window.held, window.cursor])
        reveal, notice = self._reveal, self._notice
        self._reveal, self._notice = None, ""
        return {
            "revision": self.revision,
            "order": self._order_since(window.edition, order),
            "rows": [self._sent(key, rows[key], whole=key == window.cursor) for key in keys if key in rows],
            "gone": [key for key in keys if key not in rows],
            "detail": self._detail(rows[window.cursor]) if window.cursor in rows else "",
            "columns": msgspec.to_builtins(self.columns),
            "buttons": msgspec.to_builtins(self.buttons()),
            "presets": {name: len(keys) for name, keys in self._listing.in_preset.items()},
            "narrowed": self._narrowed,
            "narrowings": self._narrowings,
            "size": len(rows),
            "reveal": reveal,
            "notice": notice,
            "empty": self._empty,
            **self.extras(),
        }

    def _order_since(self, edition: int, order: list[str]) -> Payload:
        """The keys as so many from the start of the browser's list, some others, and so many from its end."""
        had, latest = self._editions.get(edition, []), max(self._editions)
        if order is not self._editions[latest]:
            latest += 1
            self._editions = {n: keys for n, keys in self._editions.items() if n == edition or n > latest - 4}
            self._editions[latest] = order
        head = len(order) if had is order else _shared(had, order)
        tail = 0 if had is order else _shared(had[head:][::-1], order[head:][::-1])
        return {"edition": latest, "head": head, "keys": order[head : len(order) - tail], "tail": tail}

    def _sent(self, key: str, row: Row, whole: bool) -> Payload:
        cells = {column.name: to_typed(column.name, row[column.name]) for column in self.columns if column.name in row}
        cut = [] if whole else [name for name, text in cells.items() if len(text) > CELL_LENGTH]
        cells |= {name: clip(cells[name], CELL_LENGTH) for name in cut}
        return {"key": key, "cells": cells, "cut": cut, "tips": row.get("_tips", {}), "flag": self.flag(row)}


def _shared(one: list[str], other: list[str]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
