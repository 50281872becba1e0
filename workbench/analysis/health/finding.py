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
    if_ok: str = ""
    """What to call the check when it holds, if its own name would then be untrue."""

    @property
    def title(self) -> str:
        return self.if_ok if self.ok and self.if_ok else self.check


def about(check: str, cases: Iterable[Case], fault: str, remedy: str) -> Finding:
    """A check that holds when no case has the fault."""
    ids = [case["id"] for case in cases]
    return Finding(check, not ids, f"Cases {fault}: {len(ids):,}.", remedy if ids else "", ids)
