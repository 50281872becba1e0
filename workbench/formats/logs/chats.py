"""Chats in a file of cases. Those that hold their replies were really had, so they may have customers' details."""

from collections import Counter
from collections.abc import Mapping, Sequence

from workbench.cases.schema import CRITERIA, Case, derive_id
from workbench.formats.logs.personal import Placeholders
from workbench.formats.logs.reading import Destination

_FROM_A_CHAT = ("input", "history", "meta")


def without_details(
    cases: Sequence[Case], answered: Sequence[bool], into: Destination, notices: list[str]
) -> list[Case]:
    """A case with a criterion stays as it was written, since that may be about the very detail."""
    hide, blank, known = Placeholders(into.placeholder_key), Placeholders(None), into.current()
    kept, found, alike = Placeholders(None), [], Counter[str]()
    for case, is_answered in zip(cases, answered, strict=True):
        said = {name: case[name] for name in _FROM_A_CHAT if is_answered and name in case}
        own_id = case.get("id") or derive_id(case | {"files": None})
        if any(case.get(name) is not None for name in CRITERIA) or (not case.get("id") and own_id in known):
            kept.within(said)
        elif (hidden := hide.within(said)) != said:
            # The id depends on no detail and no placeholder, so it gives nothing away and is the same in every clone.
            first = derive_id(blanked := case | {"files": None} | blank.within(said))
            id = case.get("id") or derive_id(blanked, alike[first] + 1)
            alike[first] += 1
            found.append(as_stored(case | hidden | {"id": id}, known))
            continue
        found.append(case)
    if any(hide.seen.values()):
        notices.append(f"{hide.notice()} To keep them, use import_traces with redact=False.")
    if any(kept.seen.values()):
        notices.append(f"Chats with criteria, or in the set already, are kept as written. They have {kept.counted()}.")
    return found


def as_stored(case: Case, known: Mapping[str, Case]) -> Case:
    """Another clone has other placeholders, which are no change to the case."""
    stored = known.get(case["id"], {})
    return case | {name: stored[name] for name in _FROM_A_CHAT if name in case and name in stored}
