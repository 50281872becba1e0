"""Replaces e-mail addresses, phone numbers and card numbers with placeholders of the same form."""

import hashlib
import re
import string
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, lru_cache, partial
from typing import Any

from stdnum import luhn

from workbench.errors import WorkbenchError
from workbench.wording import count, joined, quote

Redact = bool | Mapping[str, str | re.Pattern[str]]
"""Whether to replace them, or further patterns to replace as well, by name."""

_NOUNS = {
    "email": ("e-mail address", "e-mail addresses"),
    "phone": ("phone number", "phone numbers"),
    "card": ("card number", "card numbers"),
}
_LETTER = r"[^\W\u2e80-\ud7ff]"
"""Chinese, Japanese and Korean are left out, since they put no space beside a detail."""
_AS_TYPED = str.maketrans(dict.fromkeys("\u2010\u2011\u2012\u2013\u2014", "-") | dict.fromkeys("\u00a0\u202f", " "))
# A tool's result may be JSON text, in which a detail can follow an escaped line break.
_EMAIL = re.compile(
    rf"(?:(?:(?<=\\[nrt])|(?<![.+%\\-])(?<!{_LETTER})){_LETTER}(?:{_LETTER}|[.+%'-]){{0,63}}"
    r"|\w{0,15}[\u3040-\ud7ff])"
    rf"@(?:[\w-]{{1,63}}\.){{1,8}}(?:(?![\d_]){_LETTER}){{2,24}}"
)
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp")
_NUMBERS = re.compile(
    rf"(?:(?<=\\[nrt])|(?<!\+)(?<!{_LETTER}))[+(]{{0,2}}\d(?:[ \u00a0\u202f\u2010-\u2014()./-]{{0,3}}\d){{7,200}}"
)
_DATE_OR_DECIMAL = re.compile(
    r"(?<![\d+./-])(?:[0-3]?\d([./-])[0-3]?\d\1(?:19|20)\d\d|(?:19|20)\d\d-[01]\d-[0-3]\d)(?!\d)"
    r"|\+\d{1,3}\.\d{1,7}(?![\d.-])"
)
_CARD = re.compile(r"(?<![\d.])(?:\d{13,19}|\d{4}\D{1,3}(?:\d{4}\D{1,3}\d{4}\D{1,3}\d{4}|\d{6}\D{1,3}\d{4,5}))(?!\d)")
_ISSUED = re.compile(
    r"4\d{12}(\d{3}){0,2}|(5[1-5]|2[2-7])\d{14}|3[47]\d{13}|3(0[0-5]|[689]\d)\d{11}"
    r"|(6011|65\d\d|64[4-9]\d|62\d\d|35\d\d)\d{12,15}"
)
_AMERICAN = re.compile(r"(?<![\d+.-])(?:1[ .-]?)?(?:\([2-9]\d\d\) ?|[2-9]\d\d[ .-])\d{3}[ .-]\d{4}(?![.-]?\d)")
_REGIONS = ("GB", "DE", "FR", "NL", "IN", "AU", "JP")
"""Whose numbers are also known without a country code. They all begin with 0."""
_OURS = "@example.invalid"


class Placeholders:
    """One detail always gets one placeholder. That is keyed, so nobody can find the detail by trying them all.

    With no key, every detail of one form gets the same.
    """

    def __init__(self, key: Callable[[], bytes] | None, redact: Redact = True) -> None:
        self._source, self._is_on = key, redact is not False
        self._rules = {name: _compiled(name, rule) for name, rule in _rules_in(redact).items()}
        self.seen: defaultdict[str, set[str]] = defaultdict(set)

    def within(self, data: Any) -> Any:
        if isinstance(data, str):
            return self.text(data)
        if isinstance(data, dict):
            return {self.text(str(name)): self.within(value) for name, value in data.items()}
        if isinstance(data, list):
            return list(map(self.within, data))
        return int(self.text(str(data))) if isinstance(data, int) and _is_card(str(data)) else data

    def text(self, text: str) -> str:
        replaced = text
        for name, rule in self._rules.items():
            replaced = rule.sub(partial(self._own, name), replaced)
        if "@" in replaced:
            replaced = _EMAIL.sub(self._email, replaced)
        replaced = _NUMBERS.sub(self._numbers, replaced)
        return replaced if self._is_on else text

    def counted(self) -> str:
        found = [count(len(self.seen[kind]), *nouns) for kind, nouns in _NOUNS.items()]
        found += [f"{count(len(self.seen[name]), 'match', 'matches')} of {name}" for name in self._rules]
        return joined(found, len(found))

    def notice(self) -> str:
        fate = " Each is replaced by a placeholder." if self._is_on else " They are kept, as you asked."
        seen = (
            f"{self.counted()}.{fate}" if any(self.seen.values()) else "no e-mail address, phone number or card number."
        )
        return f"The log has {seen} Names and street addresses remain, so read the cases before you commit them."

    def _email(self, found: re.Match[str]) -> str:
        if found[0].lower().endswith((_OURS, *_PICTURES)):
            return found[0]
        letters = self._random("email", found[0].lower(), 10)
        return "person-" + "".join(string.ascii_lowercase[n % 26] for n in letters) + _OURS

    def _numbers(self, found: re.Match[str]) -> str:
        """Of a stretch of digits and separators, which may hold several numbers or none."""
        text = _CARD.sub(self._card, found[0])
        for start, end, kept in reversed(_phones(text)):
            digits = re.sub(r"\D", "", text[start:end])
            own = "".join(str(n % 10) for n in self._random("phone", digits[-9:], 6))
            # No number begins with 555 in North America, and few elsewhere.
            text = (
                text[:start] + _refilled(text[start:end], digits[:kept].ljust(len(digits) - 6, "5") + own) + text[end:]
            )
        return text

    def _card(self, found: re.Match[str]) -> str:
        if not _is_card(digits := re.sub(r"\D", "", found[0])):
            return found[0]
        body = digits[0] + "".join(str(n % 10) for n in self._random("card", digits, len(digits) - 2))
        wrong = next(digit for digit in "01" if not luhn.is_valid(body + digit))  # So that it is nobody's card.
        return _refilled(found[0], body + wrong)

    def _own(self, name: str, found: re.Match[str]) -> str:
        def like(letter: str, n: int) -> str:
            sort = (
                string.digits
                if letter.isdigit()
                else string.ascii_uppercase
                if letter.isupper()
                else string.ascii_lowercase
            )
            return sort[n % len(sort)] if letter.isalnum() else letter

        return "".join(map(like, found[0], self._random(name, found[0], len(found[0])), strict=True))

    def _random(self, kind: str, detail: str, size: int) -> bytes:
        self.seen[kind].add(detail)
        return hashlib.shake_256(self._key + detail.encode()).digest(size) if self._key else bytes(size)

    @cached_property
    def _key(self) -> bytes:
        return self._source() if self._source else b""


def _rules_in(redact: Redact) -> Mapping[str, str | re.Pattern[str]]:
    if not isinstance(redact, bool | Mapping):
        raise WorkbenchError(
            f"redact={quote(redact)} will not do. Pass False, or rules such as {{'order': 'A[0-9]+'}}."
        )
    return redact if isinstance(redact, Mapping) else {}


def _compiled(name: str, rule: str | re.Pattern[str]) -> re.Pattern[str]:
    try:
        return re.compile(rule)
    except (re.error, TypeError) as error:
        raise WorkbenchError(f"The rule {name!r} in redact= is no regular expression ({error}). Correct it.") from None


def _is_card(digits: str) -> bool:
    return bool(_ISSUED.fullmatch(digits)) and bool(luhn.is_valid(digits))


def _refilled(form: str, digits: str) -> str:
    remaining = iter(digits)
    return re.sub(r"\d", lambda _: next(remaining), form)


@lru_cache(maxsize=4096)
def _phones(text: str) -> list[tuple[int, int, int]]:
    """Where each starts and ends, and how many of its first digits are a prefix. Bare digits are taken for an id."""
    found: list[tuple[int, int, int]] = []
    rest = _DATE_OR_DECIMAL.sub(lambda other: ";" * len(other[0]), text.translate(_AS_TYPED))
    for start, end, kept in _possible_phones(rest):
        if not text[start:end].isdecimal() and not any(start < other[1] and other[0] < end for other in found):
            found.append((start, end, kept))
    return sorted(found)


def _possible_phones(text: str) -> Iterator[tuple[int, int, int]]:
    from phonenumbers import Leniency, PhoneNumberMatcher

    for match in PhoneNumberMatcher(text, None, Leniency.POSSIBLE) if "+" in text else ():
        yield match.start, match.end, len(str(match.number.country_code))
    for found in _AMERICAN.finditer(text):
        yield found.start(), found.end(), len(re.sub(r"\D", "", found[0])) - 10
    for region in _REGIONS if re.search(r"(?<![\d./-])0\d", text) and not text.isdecimal() else ():
        for match in PhoneNumberMatcher(text, region, Leniency.VALID):
            if match.raw_string.lstrip("(").startswith("0") and sum(map(str.isdigit, match.raw_string)) >= 10:
                yield match.start, match.end, 1
