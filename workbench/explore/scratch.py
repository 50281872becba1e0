"""A copy of a set to experiment on, and the way back from it."""

from functools import partial

from workbench.cases.schema import FIELDS, Case
from workbench.cases.selection import select
from workbench.errors import WorkbenchError
from workbench.store import attachments, edits
from workbench.store.case_store import CaseStore, Change, open_store
from workbench.store.given import Given
from workbench.store.records import revised
from workbench.store.undo import Step, UndoStack
from workbench.wording import count, quote


def scratch_copy(origin: CaseStore) -> CaseStore:
    """It is kept on disk and out of git. Opening it again brings in the set's changes, and keeps its own."""
    with origin.folder.locked():
        copy = open_store(origin.folder.local / "scratch")
    copy.origin, copy.folder.origin = origin, origin.folder
    copy.folder.update_settings(
        **origin.folder.settings()
        | copy.folder.settings()
        | ({"match": origin.folder.match} if origin.folder.match or copy.folder.match else {})
    )
    _declare(copy, "copy", origin.snapshot().cases)
    gone = [id for id, case in origin.current().items() if "retired" in case and id in copy.current()]
    edits.retire(copy, gone)
    return copy


def export(source: CaseStore, to: CaseStore, topic: str | None, steps: UndoStack | None = None) -> str:
    """Returns what was done, in words. A case is never taken out of `to`."""
    if not (cases := select(source.snapshot().cases, None if topic is None else {"category": topic})):
        raise WorkbenchError(f"There is no case to export{f' under {topic!r}' if topic else ''}. Add or accept some.")
    for name in dict.fromkeys(name for case in cases for name in case.get("files", ())):
        attachments.copy(name, source.folder, to.folder)
    if source.origin is not to:
        return _summary(to, _declare(to, "export", cases), [])
    with to.folder.locked():
        there = to.current()
        shared = [case for case in cases if case["id"] in there and "retired" not in there[case["id"]]]
        new = [_fields(case) for case in cases if case["id"] not in there]
        newer = [
            f"{name} of {case['id']} was {quote(there[case['id']][name], 40)}"
            for case in shared
            for name, value in _changed(case).items()
            if name in _changed(there[case["id"]] | {"given": case.get("given", "")})
            and there[case["id"]].get(name) not in (None, value)
            and not to.hold_out().hides(case["id"])
        ]
        changed = edits.edit(to, {case["id"]: _changed(case) for case in shared}, new, "export")
    # From here on, these values are the ones that were copied, so they are not sent back a second time.
    noted = _declare(source, "copy", [change.after for change in changed])
    if changed and steps:
        before = [change.before for change in noted if change.before]
        undo, redo = partial(_set_given, source, before), partial(_set_given, source, [c.after for c in noted])
        steps.push(Step(f"the export of {count(len(changed), 'case')}", to, changed, undo, redo))
    return _summary(to, changed, newer)


def _summary(to: CaseStore, changed: list[Change], newer: list[str]) -> str:
    said = f"{count(len(changed), 'case')} added to {to.folder.path.name} or changed there."
    if newer:
        said += (
            f" That replaced {count(len(newer), 'value')} edited there since the copy was made: {'; '.join(newer[:3])}."
        )
    return said


def _fields(case: Case) -> Case:
    return {name: case.get(name) for name in FIELDS}


def _declare(store: CaseStore, why: str, cases: list[Case]) -> list[Change]:
    return store.change(why, edits.upsert([case["id"] for case in cases], list(map(_fields, cases))))


def _set_given(store: CaseStore, cases: list[Case]) -> None:
    given = {case["id"]: case.get("given") for case in cases}
    store.change("copy", lambda now: [revised(now[id], {"given": given[id]}) for id in given if id in now])


def _changed(case: Case) -> Case:
    """Only what was edited in the copy, so that an edit made to the set meanwhile stays."""
    given = Given.of(case)
    return {
        name: value
        for name, value in _fields(case).items()
        if name not in ("id", "reviewed") and not given.has(name, value)
    }
