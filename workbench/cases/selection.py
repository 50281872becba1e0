"""Picks cases by `where` and `split`, and keeps the hold-out from view."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from workbench.cases.schema import SHAPES, Case, CaseView, clean_value, field_named, is_under
from workbench.errors import WorkbenchError, nearest
from workbench.wording import quote

if TYPE_CHECKING:
    import pyarrow as pa

Where = Mapping[str, Any] | Callable[[CaseView], object] | None


def select(cases: Iterable[Case], where: Where = None, split: str = "all") -> list[Case]:
    if split not in ("dev", "holdout", "all"):
        raise WorkbenchError(f"split={quote(split)} is not a split. Use 'dev', 'holdout' or 'all'.")
    chosen = [case for case in cases if split == "all" or ("split" in case) == (split == "holdout")]
    if callable(where):
        return [case for case in chosen if where(CaseView(case))]
    if where is not None and not isinstance(where, Mapping):
        raise WorkbenchError(f"where={quote(where)} is not a filter. Pass {{'label': 'safety'}} or a function.")
    for name, wanted in (where or {}).items():
        chosen = list(filter(matcher(name, wanted), chosen))
    return chosen


@dataclass(frozen=True)
class HoldOut:
    """The one door to the hold-out. Every display, message, export of results and prompt takes its rows through it."""

    ids: frozenset[str] = frozenset()
    """The cases that are held out now, whatever they were when a run or a change was made."""

    def hides(self, id: str) -> bool:
        return id in self.ids

    def shown[Row: Mapping[str, Any]](self, rows: Iterable[Row]) -> list[Row]:
        return [row for row in rows if row["id"] not in self.ids] if self.ids else list(rows)

    def shown_in(self, table: pa.Table) -> pa.Table:
        import pyarrow.compute as pc

        return table.filter(~pc.field("id").isin(self.ids)) if self.ids else table


def varies(case: Mapping[str, Any]) -> str:
    """The id of the case that this one is a variation of, or else empty."""
    return str((case.get("meta") or {}).get("varies", ""))


def check_related(related: Any, cases: Sequence[Case]) -> None:
    """A misspelt name would relate nothing, and leave the intervals too narrow."""
    name, _, key = str(related).partition(".")
    if related == "" or (related in ("source", "category")):
        return
    if name not in ("vars", "meta") or not key:
        raise WorkbenchError(
            f"related={quote(related)} names no value of a case. Use 'vars.NAME', 'meta.NAME', 'source' or 'category'."
        )
    known = dict.fromkeys(key for case in cases for key in case.get(name, ()))
    if cases and key not in known:
        raise WorkbenchError(f"No case has {key!r} in its {name}. {nearest(key, known)}")


def matcher(name: str, wanted: Any) -> Callable[[Case], bool]:
    """A list means any of its values, None means empty, and a category takes in all that is under it."""
    field_named(name)
    given = wanted if isinstance(wanted, str | Mapping) or not isinstance(wanted, Iterable) else None
    options = [clean_value(name, option) for option in ([given] if given is wanted else wanted)]
    if name == "id":
        ids = set(options)
        return lambda case: case["id"] in ids
    if name == "split":
        return lambda case: case.get(name, "dev") in options
    if name == "category":
        return lambda case: any(is_under(case.get(name), o) if o else name not in case for o in options)
    if SHAPES[name] == "list":
        return lambda case: any(o[0] in case.get(name, ()) if o else name not in case for o in options)
    return lambda case: case.get(name) in options
