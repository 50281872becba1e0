"""Changes to a set's cases, in words."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from workbench.cases.schema import Case
from workbench.store import records
from workbench.store.case_store import Change
from workbench.wording import count, quote

_SHOWN = 5


class Overwrite(NamedTuple):
    case: Case
    name: str
    old: object
    new: object


def update_notice(changes: Sequence[Change]) -> str:
    """The old values that a repeated `add` or `extend` replaced. Empty if there are none."""
    lines = []
    for before, after in changes:
        if before is not None and (names := records.differences(before, after)):
            edit = edit_text({name: (before.get(name), after.get(name)) for name in names})
            lines.append(f"Updated {'retired ' * ('retired' in after)}case {after['id']}: {edit}.")
    if not lines:
        return ""
    more = [f"… and {count(len(lines) - _SHOWN, 'more case')}."] if len(lines) > _SHOWN else []
    advice = "The old values stay in .history. For a second case with the same input, give it its own id=."
    return "\n".join([*lines[:_SHOWN], *more, advice])


def edit_text(values: Mapping[str, tuple[object, object]]) -> str:
    return ", ".join(f"{name} {quote(old)} → {quote(new)}" for name, (old, new) in values.items())


def tally(changes: Sequence[Change], size: int) -> tuple[int, int, int]:
    """Of so many cases that were given: how many were added, updated, and already there."""
    added = sum(before is None for before, _ in changes)
    updated = sum(bool(before and records.differences(before, after)) for before, after in changes)
    return added, updated, size - added - updated


def visible(changes: Sequence[Change]) -> list[Change]:
    """Without those that only note which values a file gave."""
    return [
        Change(before, after)
        for before, after in changes
        if before is None or records.differences(before, after) or before.get("retired") != after.get("retired")
    ]


def overwrites(changes: Sequence[Change]) -> list[Overwrite]:
    return [
        Overwrite(before, name, before[name], after.get(name))
        for before, after in changes
        if before is not None
        for name in records.differences(before, after)
        if name in before
    ]


def import_outcome(changes: Sequence[Change], size: int, retired: int) -> str:
    """What an upload of `size` cases does. `retired` of them are out of the set, and stay out."""
    added = sum(before is None for before, _ in changes)
    active = [before for before, after in changes if before is not None and "retired" not in after]
    back = sum("retired" in before for before in active)
    counts = {
        "new": added,
        "updated": len(active) - back,
        "brought back": back,
        "retired and left out": retired,
        "already there": size - added - len(active) - retired,
    }
    return ", ".join(f"{number:,} {what}" for what, number in counts.items() if number) + "."


def import_summary(added: int, updated: int, unchanged: int, columns: Mapping[str, list[str]], tool: str | None) -> str:
    counts = f"{count(added, 'case')} added, {updated:,} updated, {unchanged:,} already there."
    return f"{counts} {columns_text(columns, tool)}".strip()


def columns_text(columns: Mapping[str, list[str]], tool: str | None) -> str:
    moved = [f"{column!r} → {' and '.join(names)}" for column, names in columns.items() if names not in ([column], [])]
    more = [f"{len(moved) - 12:,} more"] * (len(moved) > 12)
    read = f"Read in the format of {tool}. " * bool(tool)
    return (read + (f"Columns: {', '.join(moved[:12] + more)}." if moved else "")).strip()
