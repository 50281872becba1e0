"""A set's cases as pages that need no kernel, and changes to them in words."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from workbench.cases.matching import with_match
from workbench.cases.schema import FIELDS, Case, has_criteria
from workbench.cases.selection import HoldOut
from workbench.formats.reading import Reading
from workbench.store import records
from workbench.store.case_store import CaseStore, Change
from workbench.store.folder import Folder
from workbench.views import html, reader
from workbench.wording import count, quote

_SHOWN = 5
STATIC_CASES = 100


class Overwrite(NamedTuple):
    case: Case
    name: str
    old: object
    new: object


def update_notice(changes: Sequence[Change], held: HoldOut) -> str:
    """The old values that a repeated `add` or `extend` replaced. Empty if there are none."""
    lines = []
    for before, after in changes:
        if before is not None and (names := records.differences(before, after)):
            edit = edit_text({name: (before.get(name), after.get(name)) for name in names})
            if held.hides(after["id"]):
                edit = f"{', '.join(names)} (it is held out, so the values are not shown)"
            lines.append(f"Updated {'retired case' if 'retired' in after else 'case'} {after['id']}: {edit}.")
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
    if len(moved) > 12:
        moved[12:] = [f"{len(moved) - 12:,} more"]
    said = [f"Read in the format of {tool}."] if tool else []
    if moved:
        said.append(f"Columns: {', '.join(moved)}.")
    return " ".join(said)


def static_html(store: CaseStore) -> str:
    every, cases = store.snapshot().cases, store.shown()
    rows = cases[:STATIC_CASES]
    used = set[str]().union(*rows) - {"id", "reviewed"}
    held_out = f", and {len(every) - len(cases):,} held out" if len(every) > len(cases) else ""
    lead = f"{store.folder.path.name}: {count(len(cases), 'case')}{held_out}."
    statements = [(lead, ["Run this cell to edit them." if cases else "Run this cell to add some."])]
    names = [name for name in FIELDS if name in used]
    return html.render("cases.html", statements=statements, notes=[], names=names, rows=rows, size=len(cases))


def detail_html(case: Case, folder: Folder) -> str:
    about = [name for name, field in FIELDS.items() if field.group == "about" and name in case]
    return html.render(
        "case.html", view=reader.read(with_match(case, folder.match), folder), about=about, scored=has_criteria(case)
    )


def preview_html(name: str, found: Reading, changes: Sequence[Change], retired: int, held: HoldOut) -> str:
    """An uploaded file's first cases, and the values in the set that it would replace."""
    rows = found.cases[:5]
    outcome = import_outcome(changes, len(found.cases), retired) if found.cases else ""
    lead = f"{name}: {count(len(found.cases), 'case')}."
    replaced = overwrites(changes)
    return html.render(
        "preview.html",
        statements=[(lead, [outcome, columns_text(found.columns, found.tool), *found.notices])],
        notes=[],
        names=[name for name in FIELDS if any(row.get(name) is not None for row in rows)],
        rows=rows,
        size=len(found.cases),
        replaced=[each for each in replaced if not held.hides(each.case["id"])][:STATIC_CASES],
        replacing=len(replaced),
    )
