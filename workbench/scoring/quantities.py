"""Dates and amounts, however they are written."""

import re
import warnings
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

import regex

_LONGEST = 60
_CURRENCY = r"[A-Z]{0,3}\p{Sc}|[A-Z]{2,3}\.?|Rs\.?|Rp|R|kr\.?|zł|Kč|Ft|円|元|(?i:usd|eur|gbp|dollars?|euros?|pounds?)"
_AMOUNT = regex.compile(
    rf"(?P<sign>[-+(])? ?(?P<currency>{_CURRENCY})? ?(?P<sign>[-(])? ?(?P<number>[0-9](?:[0-9.,' ]*[0-9])?|[.,][0-9]+)"
    rf"(?:[.,]-|\.)?\)? ?(?P<currency>{_CURRENCY})?(?P<sign>-)?\)?"
)
_GROUPED = re.compile(r"[0-9]*|[1-9][0-9]{0,2}([.,' ])(?:[0-9]{2,3}\1)*[0-9]{3}")
_SYMBOLS = {
    **dict.fromkeys(("$", "us$", "usd", "dollar"), "$"),
    **dict.fromkeys(("€", "eur", "euro"), "€"),
    **dict.fromkeys(("£", "gbp", "pound"), "£"),
    **dict.fromkeys(("¥", "jpy", "cny"), "¥"),
    **dict.fromkeys(("₹", "inr"), "₹"),
}


class Amount(NamedTuple):
    value: Decimal
    currency: str | None
    """Only for those that cannot be mistaken for each other."""

    def is_near(self, other: "Amount", tolerance: float = 0) -> bool:
        other_money = self.currency and other.currency and self.currency != other.currency
        return not other_money and abs(self.value - other.value) <= Decimal(str(tolerance))


def as_amount(value: object) -> Amount | None:
    """Of "1,200.50" and "1.200,50" the last mark is the decimal one. "1,200" is 1200, and "1.200" is 1.2."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Amount(Decimal(str(value)), None)
    if not isinstance(value, str) or len(value) > _LONGEST:
        return None
    if not (found := _AMOUNT.fullmatch(" ".join(value.replace("−", "-").replace("’", "'").split()))):
        return None
    whole, fraction = found["number"], ""
    if whole.count(".") == 1 or not _GROUPED.fullmatch(whole):
        whole, mark, fraction = whole.rpartition("," if whole.rfind(",") > whole.rfind(".") else ".")
        if not (mark and fraction.isdigit() and mark not in whole and _GROUPED.fullmatch(whole)):
            return None
    size = Decimal(f"{re.sub('[^0-9]', '', whole) or 0}.{fraction or 0}")
    currency = _SYMBOLS.get((found["currency"] or "").lower().rstrip("s."))
    return Amount(-size if {"-", "("}.intersection(found.captures("sign")) else size, currency)


def as_date(value: object, day_first: bool) -> date | None:
    """None unless it has a day, a month and a year. One that starts with the year is read as ISO's form is."""
    from dateutil import parser

    text = str(value).strip() if isinstance(value, str | int) and not isinstance(value, bool) else ""
    if not 5 < len(text) <= _LONGEST:
        return None
    year_first = re.match(r"(?:19|20)\d\d(?:\D|(?:0\d|1[0-2])\d\d(?!\d))", text) is not None
    try:
        with warnings.catch_warnings(action="ignore"):
            readings = {
                parser.parse(text, dayfirst=day_first and not year_first, default=filler, ignoretz=True).date()
                for filler in (datetime(2000, 1, 1), datetime(2004, 3, 3))
            }
    except (ValueError, OverflowError):
        return None
    return readings.pop() if len(readings) == 1 else None
