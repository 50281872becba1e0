"""Which row of a sheet names its columns."""

from collections.abc import Collection, Sequence
from statistics import median_high

from workbench.formats.table import ALIASES, spelled

WITHIN = 30
_INPUTS = {name for name, meant in ALIASES.items() if meant == "input"} | {"__expected", "__expected1", "scenario"}


def find(rows: Sequence[Sequence[str]], named: Collection[str]) -> int:
    """The first row that is as wide as most, unless one above it or after a gap names the input and more besides.

    A case may hold a column's name, as its class, so no other row is considered. `named` are the columns asked for.
    """
    names = [[spelled(cell) for cell in row if cell.strip()] for row in rows] or [[]]
    inputs, usual = _INPUTS | set(map(spelled, named)), median_high([len(row) for row in names if row] or [0])
    # pandas gives its index no heading.
    widths = [len(own) + (len(own) > 1 and not row[0].strip()) for own, row in zip(names, rows, strict=False)] or [0]
    first_wide = next(at for at, width in enumerate(widths) if width >= usual)
    after_gap = [at for at in range(first_wide + 1, len(names)) if not names[at - 1] and not _has_sentence(rows[at])]
    candidates = [at for at in (first_wide, *after_gap, *range(first_wide)) if not inputs.isdisjoint(names[at])]
    return max(candidates, key=lambda at: known_names(names[at], named), default=first_wide)


def known_names(row: Sequence[str], named: Collection[str] = ()) -> int:
    """Two names for one field count once."""
    known = {*ALIASES, *_INPUTS, *map(spelled, named)}
    return len({ALIASES.get(name, name) for name in map(spelled, row) if name in known})


def is_unmistakable(row: Sequence[str]) -> bool:
    """It names the input and more, and holds nothing else."""
    filled = [cell for cell in row if cell.strip()]
    return known_names(filled) == len(filled) > 1 and not _INPUTS.isdisjoint(map(spelled, filled))


def _has_sentence(row: Sequence[str]) -> bool:
    return any(len(cell.split()) > 3 for cell in row)
