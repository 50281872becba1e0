"""One line of the checklist."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from workbench.cases.schema import Case


@dataclass(frozen=True)
class Finding:
    check: str
    ok: bool | None
    """None if it could not be checked."""
    sentence: str
    remedy: str = ""
    ids: Sequence[str] = ()


def about(check: str, cases: Iterable[Case], fault: str, remedy: str) -> Finding:
    """A check that holds when no case has the fault."""
    ids = [case["id"] for case in cases]
    return Finding(check, not ids, f"Cases {fault}: {len(ids):,}.", remedy if ids else "", ids)
