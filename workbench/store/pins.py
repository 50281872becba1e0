"""A pinned run goes into git, where cases.jsonl is already. So it holds only the start of a case's long texts."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from workbench.cases import columns
from workbench.cases.schema import SHAPES
from workbench.cases.values import canonical, digest
from workbench.store.records import Records

if TYPE_CHECKING:
    import pyarrow as pa

LONG = 2_000
_NOTE = "The rest is in the case, whose checksum was "
_FORMS: dict[str, Callable[[str], Any]] = {
    "input": str,
    "history": lambda text: [{"role": "user", "content": text}],
    "vars": lambda text: {"start": text},
}


def short(name: str, value: Any) -> Any:
    """A field as a pin holds it. The order of an object's keys makes no difference to a long one."""
    if value is None or name not in _FORMS:
        return value
    text = value if isinstance(value, str) else canonical(value).decode()
    return _FORMS[name](f"{text[:200]}… ({_NOTE}{digest(text)}.)") if len(text) > LONG else value


def shortened(table: pa.Table) -> pa.Table:
    for name in _FORMS:
        table = _with(table, name, [short(name, value) for value in _values(table, name)])
    return table


def whole(table: pa.Table, cases: Callable[[], Records]) -> pa.Table:
    """A text that has since changed stays short, and so differs from the case's as it should."""
    import pyarrow.compute as pc

    for name in _FORMS.keys() & table.column_names:
        if pc.any(pc.match_substring(table[name], _NOTE)).as_py():
            current = cases()
            today = (current.get(id, {}).get(name) for id in table["id"].to_pylist())
            pairs = zip(_values(table, name), today, strict=True)
            table = _with(table, name, [_restored(name, kept, now) for kept, now in pairs])
    return table


def _restored(name: str, kept: Any, now: Any) -> Any:
    return now if (start := short(name, now)) is not now and start == kept else kept


def _values(table: pa.Table, name: str) -> Iterator[Any]:
    for start in range(0, table.num_rows, 200):
        yield from (row.get(name) for row in columns.to_rows(table.slice(start, 200), {name: SHAPES[name]}))


def _with(table: pa.Table, name: str, values: list[Any]) -> pa.Table:
    return table.set_column(table.column_names.index(name), name, columns.to_array(values, SHAPES[name]))
