"""Which row of a sheet names its columns."""

from collections.abc import Collection, Sequence
from statistics import median_high

from workbench.formats.table import ALIASES, spelled

WITHIN = 30
_INPUTS = {name for name, meant in ALIASES.items() if meant == "input"} | {"__expected", "__expected1", "scenario"}


def find(rows: Sequence[Sequence[str]], named: Collection[str]) -> int:
    """The first row that is as wide as most, unless it names no input and one that could be the header does.

    A case may hold a column's name, as its class. So only a row above that one, or after a gap, is considered.
    `named` are the columns that the user asked for.
    """
    names = [[spelled(cell) for cell in row if cell.strip()] for row in rows] or [[]]
    asked, usual = set(map(spelled, named)), median_high([len(row) for row in names if row] or [0])
    first_wide = next(at for at, row in enumerate(names) if len(row) >= usual)
    after_gap = [at for at in range(first_wide + 1, len(names)) if not names[at - 1] and _is_plain(names[at], asked)]
    candidates = (first_wide, *after_gap, *reversed(range(first_wide)))
    return next((at for at in candidates if not (_INPUTS | asked).isdisjoint(names[at])), first_wide)


def known_names(row: Sequence[str], named: Collection[str] = ()) -> int:
    return len(set(map(spelled, row)) & {*ALIASES, *_INPUTS, *map(spelled, named)})


def _is_plain(names: Sequence[str], asked: set[str]) -> bool:
    return bool(names) and (names[0] in _INPUTS | asked or 2 * known_names(names, asked) > len(names))
