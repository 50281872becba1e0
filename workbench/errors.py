"""The error that users can fix, and the wording of its remedy."""

from collections.abc import Iterable
from difflib import get_close_matches
from enum import Enum, auto
from typing import Any

from workbench.wording import quote


class WorkbenchError(Exception):
    """Something you can fix. The message names the value, where it was found, and the remedy."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback through our own frames, which would bury the remedy.
        return [f"\x1b[31m{type(self).__name__}\x1b[0m: {self}"]


class Interface(Enum):
    """How cases are being brought in. A remedy has to be something that can be done there."""

    PYTHON = auto()
    UPLOAD = auto()
    PASTE = auto()

    def assign(self, column: str, field: str) -> str:
        if self is Interface.PYTHON:
            return f"pass columns={{{field!r}: {column!r}}}"
        if self is Interface.UPLOAD:
            return f"choose {field} for {column!r} above"
        return f"change the heading {column!r} to {'failure label' if field == 'label' else field}"

    def header(self, row: int | str) -> str:
        """Row 0 stands for none."""
        if self is Interface.PYTHON:
            return f"pass header={row}"
        if self is Interface.UPLOAD:
            return f"choose {row or 'none'} as the header row above"
        return "paste the rows from that one on" if row else "put headings above it"

    def choose(self, option: str) -> str:
        return f"pass {option}=" if self is Interface.PYTHON else f"choose the {option} above"


def nearest(word: object, known: Iterable[str]) -> str:
    """A sentence that suggests the closest known word, or lists some if none is close."""
    options = list(known)
    if close := get_close_matches(str(word).lower(), options, n=1):
        return f"Did you mean {close[0]!r}?"
    if not options:
        return "There are none yet."
    return f"Choose from: {', '.join(options[:30])}{', …' if len(options) > 30 else ''}."


def refuse_all(heading: str, problems: list[str]) -> None:
    """Raise one error that lists the problems, if there are any."""
    if problems:
        more = [f"… and {len(problems) - 20:,} more."] if len(problems) > 20 else []
        raise WorkbenchError("\n  ".join([heading, *problems[:20], *more]))


def at_least_one(name: str, value: Any, alternative: str = "") -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < 1:
        raise WorkbenchError(f"{name}={quote(value)} will not do. Pass a whole number of 1 or more{alternative}.")
    return int(value)
