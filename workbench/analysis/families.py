"""Which cases are related, and so count as one piece of evidence."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.analysis.groups import Ints, coded
from workbench.cases.schema import SENT
from workbench.cases.selection import varies
from workbench.cases.values import canonical, decode


def columns_for(related: str | None) -> list[str]:
    """The columns that `families` reads."""
    return list(dict.fromkeys(["id", *SENT, "meta", *([related.partition(".")[0]] if related else [])]))


def families(table: pa.Table, related: str | None) -> Ints:
    """For each row, a number that it shares with its case's copies, its variations and cases of one `related` value."""
    case, ids = coded(table["id"])
    cases = table.select(columns_for(related))
    if len(ids) < table.num_rows:
        cases = cases.take(np.unique(case, return_index=True)[1])
    leader: dict[int, int] = {}

    def leader_of(place: int) -> int:
        while (above := leader.get(place, place)) != place:
            leader[place] = leader.get(above, above)
            place = above
        return place

    for one, other in _links(cases, ids, related):
        low, high = sorted((leader_of(one), leader_of(other)))
        leader[high] = low
    family = np.arange(len(ids))
    family[list(leader)] = list(map(leader_of, list(leader)))
    return family[case]


def _links(cases: pa.Table, ids: Sequence[str], related: str | None) -> Iterator[tuple[int, int]]:
    if _has_repeats(cases["input"]):
        sent = (_cells(cases, name) for name in SENT)
        yield from _sharing(list(zip(*sent, strict=True)))
    if pc.any(pc.match_substring(cases["meta"], '"varies"')).as_py():
        places = {id: place for place, id in enumerate(ids)}
        for place, meta in enumerate(cases["meta"].to_pylist()):
            if meta and '"varies"' in meta and (original := varies({"meta": decode(meta)})):
                yield place, places.setdefault(original, place)  # Variations stay together if the original is gone.
    if related:
        yield from _sharing(_cells(cases, *related.split(".", 1)))


def _has_repeats(texts: pa.ChunkedArray) -> bool:
    """Their ends mostly settle it, which spares a copy of long texts."""
    ends = pc.binary_slice(texts.cast(pa.large_binary()), -100, 2**40)
    return len(ends.unique()) < len(texts) and len(texts.unique()) < len(texts)


def _cells(cases: pa.Table, name: str, key: str | None = None) -> list[Any]:
    """In a form that is equal for equal values. None for an empty one."""
    codes, cells = coded(cases[name])
    if name in ("history", "vars", "meta"):
        data = [cell and decode(cell) for cell in cells]
        parts = data if key is None else [(each or {}).get(key) for each in data]
        cells = [None if part in (None, "") else canonical(part).strip(b'"') for part in parts]
    return [cells[code] for code in codes.tolist()]


def _sharing(keys: Sequence[Any]) -> Iterator[tuple[int, int]]:
    first: dict[Any, int] = {}
    for place, key in enumerate(keys):
        if key is not None and first.setdefault(key, place) != place:
            yield place, first[key]
