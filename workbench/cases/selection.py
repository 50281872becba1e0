"""Picks cases by `where` and `split`."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from workbench.cases.schema import SHAPES, Case, CaseView, clean_value, field_named, is_under
from workbench.errors import WorkbenchError
from workbench.wording import quote

Where = Mapping[str, Any] | Callable[[CaseView], object] | None


def select(cases: Iterable[Case], where: Where = None, split: str = "all") -> list[Case]:
    if split not in ("dev", "holdout", "all"):
        raise WorkbenchError(f"split={quote(split)} is not a split. Use 'dev', 'holdout' or 'all'.")
    chosen = [case for case in cases if split in ("all", case.get("split", "dev"))]
    if callable(where):
        return [case for case in chosen if where(CaseView(case))]
    if where is not None and not isinstance(where, Mapping):
        raise WorkbenchError(f"where={quote(where)} is not a filter. Pass {{'label': 'safety'}} or a function.")
    for name, wanted in (where or {}).items():
        chosen = list(filter(matcher(name, wanted), chosen))
    return chosen


def held_out(cases: Iterable[Case]) -> set[str]:
    return {case["id"] for case in cases if "split" in case}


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
