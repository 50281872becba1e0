"""A column of dates, however a spreadsheet spelled them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from workbench.formats.table import is_blank

_ISO = re.compile(r"\d{4}-\d\d-\d\d")


def as_iso(cells: Sequence[Any]) -> Sequence[Any] | None:
    """None if they are not all dates, or if nothing shows whether the day or the month comes first."""
    from dateutil.parser import parse

    typed = {cell for cell in cells if isinstance(cell, str) and not is_blank(cell) and not _ISO.match(cell)}
    readings = []
    for day_first in (True, False):
        with suppress(ValueError, OverflowError):
            found = {}
            for text in typed:
                order = {"dayfirst": day_first and not re.match(r"\s*\d{4}", text)}
                day, again = (
                    parse(text, default=datetime(year, year, year), ignoretz=True, **order) for year in (1, 2)
                )
                first = re.match(r"\s*(\d\d?)[./-]\d", text)
                if day != again or (first and int(first[1]) != (day.day if day_first else day.month)):
                    raise ValueError(text)
                found[text] = day.date().isoformat()
            readings.append(found)
    if not readings or readings[0] != readings[-1]:
        return None
    return [readings[0].get(cell, cell) if isinstance(cell, str) else cell for cell in cells]
