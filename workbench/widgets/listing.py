"""Which rows a grid shows, and in what order."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import msgspec

from workbench.cases.cells import to_typed
from workbench.cases.schema import is_under

Row = dict[str, Any]
Test = Callable[[Row], bool]


class Query(msgspec.Struct, frozen=True):
    search: str = ""
    filters: dict[str, list[str]] = {}
    preset: str | None = None
    sort: str | None = None
    descending: bool = False


def values_in(row: Row, name: str) -> list[str]:
    """What a row can be filtered by in one column. The empty text stands for no value."""
    value = row.get(name)
    return value if name == "tags" and value else [to_typed(name, value)]


class Listing:
    """As in a spreadsheet, an edit neither moves a row nor hides it. Changing the query does.

    A list of keys is never changed once it is made, so it can be kept as what a browser was last told.
    """

    def __init__(self, searched: Sequence[str], presets: Mapping[str, Test]) -> None:
        self._searched, self._presets = searched, presets
        self._query = Query()
        self._within: Test | None = None
        self._order: list[str] = []
        self.rows: Mapping[str, Row] = {}
        self.in_preset: dict[str, set[str]] = {name: set() for name in presets}

    def set_rows(self, rows: Mapping[str, Row]) -> list[Row]:
        """Returns those that are new or changed."""
        before, self.rows = self.rows, rows
        keys, changed = list(rows), [key for key, row in rows.items() if row is not before.get(key)]
        gone = [] if keys == list(before) else before.keys() - rows.keys()
        self._count(changed, gone)
        if self._query == Query() and self._within is None:
            self._order = self._order if keys == self._order else keys
        else:
            if gone:
                self._order = [key for key in self._order if key in rows]
            self.include(self._matching(changed))
        return [rows[key] for key in changed]

    def narrow(self, within: Test | None) -> None:
        self._within = within
        self._count(list(self.rows), ())
        self._order = self._sorted(self._matching(list(self.rows)))

    def include(self, keys: Iterable[str]) -> None:
        """Show these rows too, whether or not they match."""
        if missing := dict.fromkeys(key for key in keys if key in self.rows):
            for key in self._order:
                missing.pop(key, None)
            self._order = [*self._order, *missing] if missing else self._order

    def order(self, query: Query) -> list[str]:
        if query != self._query:
            self._query = query
            self._order = self._sorted(self._matching(list(self.rows)))
        return self._order

    def _count(self, changed: list[str], gone: Iterable[str]) -> None:
        inside = self._inside(changed)
        for name, keys in self.in_preset.items():
            keys.difference_update(changed, gone)
            test = self._presets[name]
            keys.update(key for key in inside if test(self.rows[key]))

    def _inside(self, keys: list[str]) -> list[str]:
        return keys if self._within is None else [key for key in keys if self._within(self.rows[key])]

    def _matching(self, keys: list[str]) -> list[str]:
        query, rows, keys = self._query, self.rows, self._inside(keys)
        if query.preset in self.in_preset:
            keys = [key for key in keys if key in self.in_preset[query.preset]]
        for name, wanted in query.filters.items():
            present = {value for key in keys for value in values_in(rows[key], name)}
            chosen = {v for v in present if v in wanted or (name == "category" and any(is_under(v, w) for w in wanted))}
            keys = [key for key in keys if not chosen.isdisjoint(values_in(rows[key], name))]
        if words := query.search.casefold().split():
            keys = [key for key in keys if all(map(self._text(rows[key]).__contains__, words))]
        return keys

    def _text(self, row: Row) -> str:
        return "\n".join([to_typed(name, row[name]) for name in self._searched if name in row]).casefold()

    def _sorted(self, keys: list[str]) -> list[str]:
        """Numbers come before texts, and empty cells last in either direction."""
        if (name := self._query.sort) is None:
            return keys
        numbers: dict[str, float] = {}
        texts: dict[str, str] = {}
        empty = []
        for key in keys:
            value: Any = self.rows[key].get(name)
            if not (text := to_typed(name, value)):
                empty.append(key)
            elif isinstance(value, int | float) or text.replace(".", "", 1).isdecimal():
                numbers[key] = float(value)
            else:
                texts[key] = text.casefold()
        descending = self._query.descending
        by_number = sorted(numbers, key=numbers.__getitem__, reverse=descending)
        by_text = sorted(texts, key=texts.__getitem__, reverse=descending)
        return [*by_text, *by_number, *empty] if descending else [*by_number, *by_text, *empty]
