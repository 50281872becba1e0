"""Which rows a grid shows, and in what order."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import msgspec

from workbench.cases.cells import to_cell
from workbench.cases.schema import is_under

Row = dict[str, Any]
Test = Callable[[Row], bool]


class Query(msgspec.Struct):
    search: str = ""
    filters: dict[str, list[str]] = {}
    preset: str | None = None
    sort: str | None = None
    descending: bool = False


def values_in(row: Row, name: str) -> list[str]:
    """What a row can be filtered by in one column. The empty text stands for no value."""
    value = row.get(name)
    return value if name == "tags" and value else [to_cell(name, value)]


class Listing:
    """As in a spreadsheet, an edit neither moves a row nor hides it. Changing the query does."""

    def __init__(self, key: str, searched: Sequence[str], presets: Mapping[str, Test]) -> None:
        self._key, self._searched, self._presets = key, searched, presets
        self._query = Query()
        self._order: list[Any] = []
        self.rows: dict[Any, Row] = {}

    def set_rows(self, rows: Iterable[Row]) -> None:
        before, self.rows = self.rows, {row[self._key]: row for row in rows}
        if self._query == Query():
            self._order = list(self.rows)
            return
        self._order = [key for key in self._order if key in self.rows]
        changed = [row for key, row in self.rows.items() if row is not before.get(key)]
        self.include(row[self._key] for row in self._matching(changed))

    def include(self, keys: Iterable[Any]) -> None:
        """Show these rows too, whether or not they match."""
        self._order = list(dict.fromkeys([*self._order, *(key for key in keys if key in self.rows)]))

    def order(self, query: Query) -> list[Any]:
        if query != self._query:
            self._query = query
            self._order = [row[self._key] for row in self._sorted(self._matching(list(self.rows.values())))]
        return self._order

    def _matching(self, rows: list[Row]) -> list[Row]:
        query = self._query
        if preset := self._presets.get(query.preset or ""):
            rows = [row for row in rows if preset(row)]
        for name, wanted in query.filters.items():
            present = {value for row in rows for value in values_in(row, name)}
            chosen = {v for v in present if v in wanted or (name == "category" and any(is_under(v, w) for w in wanted))}
            rows = [row for row in rows if not chosen.isdisjoint(values_in(row, name))]
        if words := query.search.casefold().split():
            rows = [row for row in rows if all(map(self._text(row).__contains__, words))]
        return rows

    def _text(self, row: Row) -> str:
        return "\n".join([to_cell(name, row[name]) for name in self._searched if name in row]).casefold()

    def _sorted(self, rows: list[Row]) -> list[Row]:
        if (name := self._query.sort) is None:
            return rows

        def rank(row: Row) -> tuple[bool, Any]:
            value = row[name]
            if isinstance(value, int | float):
                return False, value
            text = to_cell(name, value)
            return (False, float(text)) if text.replace(".", "", 1).isdecimal() else (True, text.casefold())

        filled = [row for row in rows if row.get(name) not in (None, "")]
        empty = [row for row in rows if row.get(name) in (None, "")]
        return sorted(filled, key=rank, reverse=self._query.descending) + empty
