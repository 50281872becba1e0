"""Dates and amounts, however they are written."""

import re
import warnings
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

import regex

_LONGEST = 60
_UNIT = r"[A-Z]{0,3}\p{Sc}|\p{L}{1,7}\.?"
_AMOUNT = regex.compile(
    rf"(?P<sign>[-+(])? ?(?P<unit>{_UNIT})? ?(?P<sign>[-(])? ?(?P<number>[0-9](?:[0-9.,' ]*[0-9])?|[.,][0-9]+)"
    rf"(?:[.,]-|\.)?\)? ?(?P<unit>{_UNIT})?(?P<sign>-)?\)?"
)
_GROUPED = re.compile(r"[0-9]*|[1-9][0-9]{0,2}([.,' ])(?:[0-9]{2,3}\1)*[0-9]{3}")
_DOLLARS, _CROWNS = "USD CAD AUD NZD SGD HKD MXN TWD", "SEK NOK DKK ISK"
_STANDS_FOR = {
    **{"$": _DOLLARS, "dollar": _DOLLARS, "us$": "USD", "c$": "CAD", "a$": "AUD", "s$": "SGD", "hk$": "HKD"},
    **{"€": "EUR", "euro": "EUR", "£": "GBP", "pound": "GBP", "¥": "JPY CNY", "円": "JPY", "元": "CNY", "₩": "KRW"},
    **{"₹": "INR", "rs": "INR PKR LKR NPR", "rm": "MYR", "rp": "IDR", "r$": "BRL", "r": "ZAR", "kr": _CROWNS},
    **{"zł": "PLN", "kč": "CZK", "ft": "HUF", "fr": "CHF", "₺": "TRY", "₽": "RUB", "₪": "ILS", "฿": "THB"},
}
_WITH_A_DECIMAL_POINT = {*_DOLLARS.split(), "GBP", "KWD", "BHD", "OMR", "JOD", "TND"}


class Amount(NamedTuple):
    value: Decimal
    unit: str
    currencies: frozenset[str]
    """The codes that its unit may stand for."""

    def is_near(self, other: Amount, tolerance: float = 0) -> bool:
        """A currency may be left out. Any other unit, such as "k" or "kg", may change what the number means."""
        if self.unit and other.unit:
            alike = self.unit == other.unit or not self.currencies.isdisjoint(other.currencies)
        else:
            alike = all(amount.currencies or not amount.unit for amount in (self, other))
        return alike and abs(self.value - other.value) <= Decimal(str(tolerance))


def as_amount(value: object) -> Amount | None:
    """Of "1,200.50" and "1.200,50" the last mark is the decimal one. "1,200" and "€1.200" are 1200; "1.200" is 1.2."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Amount(Decimal(str(value)), "", frozenset())
    if not isinstance(value, str) or len(value) > _LONGEST:
        return None
    if not (found := _AMOUNT.fullmatch(" ".join(value.replace("−", "-").replace("’", "'").split()))):
        return None
    units = [unit.lower().removesuffix(".") for unit in found.captures("unit")]
    currencies = frozenset.intersection(*map(_currencies, units)) if units else frozenset[str]()
    whole, fraction = found["number"], ""
    has_a_point = whole.count(".") == 1 and not (currencies and currencies.isdisjoint(_WITH_A_DECIMAL_POINT))
    if has_a_point or not _GROUPED.fullmatch(whole):
        whole, mark, fraction = whole.rpartition("," if whole.rfind(",") > whole.rfind(".") else ".")
        if not (mark and fraction.isdigit() and mark not in whole and _GROUPED.fullmatch(whole)):
            return None
    size = Decimal(f"{re.sub('[^0-9]', '', whole) or 0}.{fraction or 0}")
    return Amount(-size if {"-", "("}.intersection(found.captures("sign")) else size, " ".join(units), currencies)


def _currencies(unit: str) -> frozenset[str]:
    from babel.numbers import is_currency

    codes = _STANDS_FOR.get(unit) or _STANDS_FOR.get(unit.removesuffix("s") if len(unit) > 4 else "")
    return frozenset(codes.split() if codes else [unit.upper()] if len(unit) == 3 and is_currency(unit.upper()) else ())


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
    except ValueError, OverflowError:
        return None
    return readings.pop() if len(readings) == 1 else None
