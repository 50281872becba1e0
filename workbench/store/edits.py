"""Every way of changing a set's cases. Python and the table both go through these."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from typing import Any
from uuid import uuid4

from workbench.cases.schema import CRITERIA, DERIVED_ID, FIELDS, Case, check_whole, derive_id
from workbench.cases.values import encode
from workbench.errors import Interface, WorkbenchError, nearest
from workbench.store import records, versions
from workbench.store.case_store import CaseStore, Change, Plan
from workbench.store.folder import Folder
from workbench.store.given import LAST_MERGED, LAST_RETURNED, Given, mark_of, packed
from workbench.store.records import Records, revised


def with_ids(cases: Sequence[Case]) -> list[str]:
    """Each case's own id, or one derived from what it sends. Cases that send the same thing are numbered apart."""
    seen: Counter[str] = Counter()
    taken = {case.get("id") for case in cases}
    ids = []
    for case in cases:
        if (id := case.get("id")) is None:
            id = first = derive_id(case)
            while id in taken:
                seen[first] += 1
                id = derive_id(case, seen[first])
            taken.add(id)
        ids.append(id)
    return ids


def import_plan(
    store: CaseStore,
    cases: Sequence[Case],
    exported_from: str | None,
    columns: Collection[str],
    tabular: bool,
    interface: Interface = Interface.PYTHON,
) -> Plan:
    """`columns` are the fields that the source has. A `tabular` one may number its rows as another did."""
    ids, current = with_ids(cases), store.current()
    if tabular and exported_from is None and current:
        met = [
            (id, case) for id, case in zip(ids, cases, strict=True) if id in current and not DERIVED_ID.fullmatch(id)
        ]
        other = [id for id, case in met if not _same_input(current[id], case.get("input") or "")]
        if len(other) > max(2, len(met) / 2):
            raise WorkbenchError(
                f"Nothing was imported: {len(other):,} of these ids, such as {other[0]!r}, belong to cases with "
                f"other inputs. To add them as new cases, {interface.assign('id', 'meta')}."
            )
    sent = _as_exported(store.folder, exported_from)

    def merge(record: Case, case: Case) -> Case | None:
        if record["id"] in sent:
            return _merged(record, sent[record["id"]], case, columns)
        return record if exported_from and Given.of(record).has(LAST_RETURNED, case) else None

    return upsert(ids, cases, merge)


def _same_input(record: Case, text: str) -> bool:
    return text == record["input"] or Given.of(record).has("input", text)


def upsert(
    ids: Sequence[str],
    cases: Sequence[Case],
    merge: Callable[[Case, Case], Case | None] = lambda record, case: None,
    call: str | None = None,
) -> Plan:
    """Add cases. For one that is there already, apply only the values that differ from those last given.

    `merge` may decide otherwise, as it does for an export that comes back. A `call`, such as "add", states all the
    criteria that it gives: one that it gave before and now leaves out is cleared, unless it has been edited since.
    """
    today = date.today().isoformat()

    def plan(current: Records) -> Iterator[Case]:
        for id, case in zip(ids, cases, strict=True):
            record = current.get(id)
            if record is None:
                yield _new(
                    {**case, "id": id, "reviewed": case.get("reviewed") or today, "given": packed(case, call)}, today
                )
            elif merged := merge(record, case):
                yield merged
            else:
                yield _updated(record, case, call, today)

    return plan


def into_dev(plan: Plan) -> Plan:
    """Each case that the plan changes is also brought back from retirement or the hold-out."""

    def released(current: Records) -> Iterator[Case]:
        for record in plan(current):
            before = current.get(record["id"], record)
            yield record if record is before else revised(record, {"retired": None, "split": None})

    return released


def _updated(record: Case, case: Case, call: str | None, today: str) -> Case:
    stated = {name: value for name, value in case.items() if name != "id"}
    if record.get("given") == packed(case, call) and all(record.get(name) == value for name, value in stated.items()):
        return record
    before = Given.of(record)
    stated = {name: value for name, value in stated.items() if not before.repeats_displaced(name, value, call)}
    unedited = {name for name in before.marks if before.has(name, record.get(name))}
    # An unedited value is compared itself, since a short checksum could miss a change.
    changes = {
        name: value
        for name, value in stated.items()
        if (encode(value) != encode(record[name]) if name in unedited else not before.has(name, value))
    }
    left_out = [name for name, giver in before.calls.items() if giver == call and name not in case]
    changes |= {name: None for name in left_out if name in unedited}

    marks = {
        name: mark for name, mark in before.marks.items() if name not in left_out and stated.get(name, "") is not None
    }
    marks |= {name: mark_of(value) for name, value in stated.items() if value is not None}
    calls = {
        name: giver for name, giver in before.calls.items() if name in marks and (giver == call or name not in stated)
    }
    if call:
        calls |= {name: call for name in changes if name in CRITERIA and name in marks}
    taken_over = [
        name for name in changes if name in CRITERIA and name in before.marks and before.calls.get(name) != call
    ]
    displaced = before.displaced | {name: before.marks[name] for name in taken_over}
    after = Given(marks, calls, {name: mark for name, mark in displaced.items() if name in marks})
    if not changes and after == before:
        return record
    return revised(record, {**({"reviewed": today} if changes else {}), **changes, "given": after.pack()})


def fresh_id() -> str:
    """An id for a row made in the table, whose input is not known yet."""
    return derive_id({"input": uuid4().hex})


def edit(
    store: CaseStore,
    changes: Mapping[str, Mapping[str, Any]],
    new: Iterable[Case] = (),
    why: str = "edit",
    guard: Callable[[Case, Mapping[str, Any]], None] = lambda case, fields: None,
) -> list[Change]:
    """Set validated values by case id, and add `new` cases, as one change. `guard` may refuse, under the lock.

    A new case with the id of a retired one brings that back, with the values given.
    """
    today = date.today().isoformat()
    added = [_new(case, today) for case in new]

    def plan(current: Records) -> Iterator[Case]:
        for id, fields in changes.items():
            record = find(current, id)
            guard(record, fields)
            if "retired" in record:
                raise WorkbenchError(f"Case {id!r} is retired. Bring it back with .reinstate({id!r}) first.")
            if fields.get("id", id) != id:
                raise WorkbenchError(
                    f"The id {id!r} cannot be changed. Add a case with the new id and retire this one."
                )
            if revised(record, fields) is not record:
                yield revised(record, {"reviewed": today, **fields})
        for case in added:
            yield revised(current[case["id"]], case | {"retired": None}) if case["id"] in current else case

    return store.change(why, plan)


def retire(store: CaseStore, ids: Iterable[str], retired: bool = True) -> list[Change]:
    unique = distinct(ids)
    return store.change(
        "retire" if retired else "reinstate",
        lambda current: [revised(find(current, id), {"retired": retired or None}) for id in unique],
    )


def restore(store: CaseStore, cases: list[Case]) -> list[Change]:
    """Make exactly these the active cases."""
    wanted, empty = {case["id"]: case for case in cases}, dict.fromkeys((*FIELDS, "retired"))

    def fields(case: Case) -> Case:
        return {name: value for name, value in case.items() if name in empty}

    def plan(current: Records) -> Iterator[Case]:
        for id, record in current.items():
            if id not in wanted:
                yield revised(record, {"retired": True})
            elif encode(fields(record)) != encode(then := fields(wanted[id])):
                yield revised(record, empty | then)
        yield from (records.ordered(fields(case)) for id, case in wanted.items() if id not in current)

    return store.change("restore", plan)


class ChangedSince(WorkbenchError):
    pass


def revert(store: CaseStore, changes: Sequence[Change], why: str, partly: bool = False) -> list[Change]:
    """Undo changes. Reverting what this returns redoes them.

    A case that has changed again is never overwritten: it refuses the whole, or with `partly` is left out.
    """

    def plan(current: Records) -> Iterator[Case]:
        for before, after in changes:
            if before and "retired" in after and after["id"] not in current:
                yield before  # Its addition was undone.
                continue
            record = current.get(after["id"], after | {"retired": True})
            names = [*(records.differences(before, after) if before else records.differences(record, after)), "retired"]
            moved = [name for name in names if record.get(name) != after.get(name)]
            if moved and not partly:
                what = "been retired or brought back" if moved == ["retired"] else f"had its {moved[0]} changed"
                raise ChangedSince(f"Case {after['id']!r} has {what} elsewhere since.")
            if moved:
                continue
            if before is None:
                yield record | {"retired": True}
            else:
                if before.get("given") != after.get("given"):  # So that the same import can be made again.
                    names.append("given")
                yield revised(record, {name: before.get(name) for name in (*names, "reviewed")})

    return store.change(why, plan, forget={after["id"] for before, after in changes if before is None})


def distinct(ids: Iterable[Any]) -> list[str]:
    listed = list(ids)
    if several := [id for id in listed if isinstance(id, Iterable) and not isinstance(id, str)]:
        raise WorkbenchError(f"A {type(several[0]).__name__} is not an id. To pass several, unpack them: (*ids).")
    return list(dict.fromkeys(map(str, listed)))


def find(current: Records, id: object) -> Case:
    if str(id) not in current:
        hint = nearest(id, current) if len(current) < 2000 else "See `.cases` for the ids."
        raise WorkbenchError(f"No case has the id {id!r}. {hint}")
    return current[str(id)]


def _new(case: Case, today: str) -> Case:
    record = records.ordered(case if case.get("reviewed") else case | {"reviewed": today})
    check_whole(record)
    return record


def _as_exported(folder: Folder, version: str | None) -> dict[str, Case]:
    """The cases as they were sent out. Empty if this folder never had that version."""
    with suppress(WorkbenchError):
        return {case["id"]: case for case in versions.cases_of(folder, version)} if version else {}
    return {}


def _merged(record: Case, sent: Case, returned: Case, columns: Collection[str]) -> Case:
    """`columns` are the fields that the file has. One that a colleague deleted clears nothing."""
    given = Given.of(record)
    if not all(given.has(name, value) for name, value in returned.items() if name not in ("id", "reviewed")):
        given.marks[LAST_RETURNED] = mark_of(returned)
    if "meta" in returned and "meta" not in columns:  # New columns were added, and that of meta deleted.
        returned, columns = (
            returned | {"meta": sent.get("meta", {}) | (returned["meta"] or {}) or None},
            [*columns, "meta"],
        )
    names = [name for name in records.differences(sent, records.ordered(returned)) if name in columns]
    changes = {name: returned.get(name) for name in names}
    edit = [changes, [sent.get(name) for name in names]]
    if not changes or given.has(LAST_MERGED, edit):
        return record if given == Given.of(record) else revised(record, {"given": given.pack()})
    given.marks[LAST_MERGED] = mark_of(edit)
    return revised(record, {"reviewed": date.today().isoformat(), **changes, "given": given.pack()})
