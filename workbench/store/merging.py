"""Merges two sets of changes to the cases by id, field by field, and so settles git's conflicts in cases.jsonl."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from workbench.cases.schema import Case, check_whole
from workbench.cases.values import canonical, encode
from workbench.errors import WorkbenchError, refuse_all
from workbench.store import disk, git, records
from workbench.store.given import Given
from workbench.store.records import Records
from workbench.wording import quote, tell

_CONFLICT = re.compile(
    rb"^<{7}(?P<our_name>.*\n)(?P<ours>(?:.*\n)*?)(?:\|{7}.*\n(?:.*\n)*?)?={7}\r?\n(?P<theirs>(?:.*\n)*?)>{7}(?P<their_name>.*\n?)",
    re.MULTILINE,
)


_MARKER = re.compile(rb"(?m)^(?:<{7}|={7}|\|{7}|>{7}).*\n?")
_OUR_NOTE = b" (keep one of these, and delete the markers)"


class Merged(NamedTuple):
    """A case with both sides' changes. Where they clash it has two forms, in each of which one side wins."""

    ours: Case | None
    theirs: Case | None
    clash: str | None = None


def merged(base: Records, ours: Records, theirs: Records) -> Iterator[tuple[str, Merged]]:
    @cache
    def retyped(by_us: bool) -> bool:
        """A hand-written line has its id from its input, so with another input it looks like a new case."""
        own, other = (ours, theirs) if by_us else (theirs, ours)
        gone = (id for id, case in base.items() if _is_typed(case) and id not in own)
        return any(id not in other or not records.is_same(base[id], other[id]) for id in gone)

    for id in ours | theirs:
        case = _case(base.get(id), ours.get(id), theirs.get(id))
        if id not in base and not (id in ours and id in theirs) and _is_typed(case.ours) and retyped(id in ours):
            case = Merged(ours.get(id), theirs.get(id), "it may be a hand-written line that both sides changed")
        yield id, case


def with_changes(base: Records, ours: Records, theirs: Records) -> Records:
    """For a file that changed under ours, in its order. Where both changed one field, the file's is the later."""
    kept = {id: case.theirs or (case.ours if case.clash else None) for id, case in merged(base, ours, theirs)}
    return {id: case for id in theirs | ours if (case := kept[id])}


def _is_typed(case: Case | None) -> bool:
    return case is not None and "reviewed" not in case


def _case(base: Case | None, ours: Case | None, theirs: Case | None) -> Merged:
    if ours is None or theirs is None:
        kept = ours or theirs
        if base is None:
            return Merged(kept, kept)
        if kept is None or "retired" in kept or records.is_same(base, kept):
            return Merged(None, None)
        return Merged(ours, theirs, "one side deleted it, and the other changed it")
    for side, other in ((ours, theirs), (theirs, ours)):
        if side is base or encode(side) in (encode(base), encode(other)):
            return Merged(other, other)
    base = base or {}
    sides = (
        {name: side[name] for name in side if name not in ("given", "was", "reviewed")} for side in (base, ours, theirs)
    )
    fields, clashes = _three_way(*sides)
    # Of two calls that gave a case other values, either may be run again, so neither side's record of it is wrong.
    given = [Given.of(side) for side in (base, ours, theirs)]
    marks, calls = _three_way(*(each.marks for each in given))[0], _three_way(*(each.calls for each in given))[0]
    reviewed = max(ours.get("reviewed", ""), theirs.get("reviewed", "")) or None
    mine = records.ordered(
        fields | {"reviewed": reviewed, "given": Given(marks, calls, given[2].displaced | given[1].displaced).pack()}
    )
    if not clashes:
        try:
            check_whole(mine)
        except WorkbenchError as error:
            return Merged(ours, theirs, f"with both sides' changes, {str(error).rstrip('.')}")
        return Merged(mine, mine)
    clash = "; ".join(f"{name} is {quote(ours.get(name), 40)} or {quote(theirs.get(name), 40)}" for name in clashes)
    return Merged(mine, records.ordered(mine | {name: theirs.get(name) for name in clashes}), clash)


def _three_way(base: Mapping[str, Any], ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> tuple[Case, list[str]]:
    """Each value as the side that changed it has it, and the names that both changed. Ours stands for those."""
    values, clashes = {}, []
    for name in {**ours, **theirs}:
        was, mine, other = (canonical(side.get(name)) for side in (base, ours, theirs))
        if (value := theirs.get(name) if mine == was else ours.get(name)) is not None:
            values[name] = value
        if len({was, mine, other}) == 3:
            clashes.append(name)
    return values, clashes


def without_conflicts(file: Path, data: bytes, trusted: Records, save: bool) -> bytes:
    """The file's content, once git's conflicts in it are settled. Raises if a real clash is left for a person."""
    if b"<<<<<<<" not in data or not (first := _CONFLICT.search(data)):
        return data
    if (sides := git.sides_of(file)) is None:
        return data  # Its markers are then reported like any other bad line.
    if _OUR_NOTE in data or not set(_MARKER.sub(b"", data).splitlines()) <= set(b"\n".join(sides).splitlines()):
        # Some of it has been settled already, here or by hand, and stays so.
        sides = sides[0], _CONFLICT.sub(rb"\g<ours>", data), _CONFLICT.sub(rb"\g<theirs>", data)
    try:  # An ancestor that git made of several has markers of its own.
        base, ours, theirs = (records.from_lines(_MARKER.sub(b"", side), file, trusted) for side in sides)
    except WorkbenchError:
        return data
    lines, problems = list[bytes](), []
    for id, case in merged(base, ours, theirs):
        mine, other = ([encode(form)] if form else [] for form in (case.ours, case.theirs))
        if case.clash:
            problems.append(f"line {len(lines) + 1}: case {id!r}" + ("." if _is_held(case) else f": {case.clash}."))
            start, end = (
                b"<" * 7 + first["our_name"].rstrip().removesuffix(_OUR_NOTE) + _OUR_NOTE,
                b">" * 7 + first["their_name"].rstrip(),
            )
            mine = [start, *mine, b"=" * 7, *other, end]
        lines += mine
    settled = b"".join(line + b"\n" for line in lines)
    if save and settled != data:
        disk.replace(file, settled)
    refuse_all(
        f"Both branches changed the same thing in {file}. Everything else in it is merged. At each of these places, "
        "keep the line that you want, and delete the other and git's three marker lines:",
        problems,
    )
    if save:
        tell(f"Both branches' changes to the cases are merged, and {file} is ready for `git add` and to commit.")
    return settled


def merged_settings(file: Path) -> dict[str, Any] | None:
    """set.json with both sides' changes. None if git has no conflict in it, or if they clash."""
    if (sides := git.sides_of(file)) is None:
        return None
    base, ours, theirs = (json.loads(side or b"{}") for side in sides)
    settings, clashes = _three_way(base, ours, theirs)
    if "topics" in clashes:
        topics = _three_way(*(dict.fromkeys(side.get("topics", ()), True) for side in (base, ours, theirs)))[0]
        settings["topics"] = sorted(topics)
    return None if set(clashes) - {"topics", "holdout"} else settings  # Either draw's record will do.


def _is_held(case: Merged) -> bool:
    return any(form and "split" in form for form in (case.ours, case.theirs))
