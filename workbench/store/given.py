"""What `add` or `extend` last gave a case, so that running the same call again undoes no edit made since.

It is one short text in the case's line: for each field, its letter and a checksum of three characters. A `+` or `!`
after a criterion says that `add` or `add_failure` gave it, and a `~` that another call has given it since.
"""

import re
import string
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self
from zlib import crc32

from workbench.cases.schema import CRITERIA, FIELDS
from workbench.cases.values import encode

LAST_MERGED = "(export)"
"""Beside the fields: the edit that was last merged from an export, so that importing it again undoes no later one."""
LAST_RETURNED = "(row)"
"""And the export's whole row, for a clone, which lacks the version that would show what was edited in it."""
_STORED_LETTERS = {
    **{"input": "i", "history": "h", "vars": "v", "expected": "e", "must_contain": "m", "must_not_contain": "n"},
    **{"min_words": "a", "max_words": "z", "checks": "x", "rubric": "r", "reference": "f", "tone": "t", "refuse": "u"},
    **{"label": "l", "category": "c", "kind": "k", "difficulty": "d", "source": "s", "tags": "g", "notes": "o"},
    **{"split": "p", "reviewed": "w", "meta": "y", LAST_MERGED: "q", LAST_RETURNED: "j"},
}
_LATER_FIELDS = [name for name in FIELDS if name not in ("id", *_STORED_LETTERS)]
LETTERS = _STORED_LETTERS | dict(zip(_LATER_FIELDS, string.ascii_uppercase, strict=False))
"""Once a new field's letter has been released, it belongs in the table above."""
_NAMES = {letter: name for name, letter in LETTERS.items()}
_SIGNS = {"add": "+", "add_failure": "!"}
_CALLS = {sign: call for call, sign in _SIGNS.items()}
_DIGITS = string.ascii_letters + string.digits + "-_"
_PAIRS = [first + second for first in _DIGITS for second in _DIGITS]
_ENTRY = re.compile(r"([a-zA-Z])([\w-]{3})([+!~]?)", re.ASCII)


def mark_of(value: Any) -> str:
    return _short(crc32(encode(value)))


def _short(checksum: int) -> str:
    return _PAIRS[checksum & 4095] + _DIGITS[checksum >> 12 & 63]


def is_packed(text: Any) -> bool:
    return isinstance(text, str) and not _ENTRY.sub("", text)


def packed(case: Mapping[str, Any], call: str | None) -> str:
    """For a new case."""
    text = ""
    for name, value in case.items():
        if value is not None and name != "id":
            text += (_short_entry if type(value) is str and len(value) < 40 else _entry)(name, value, call)
    return text


def _entry(name: str, value: Any, call: str | None) -> str:
    return LETTERS[name] + _short(crc32(encode(value))) + (_SIGNS[call] if call and name in CRITERIA else "")


_short_entry = lru_cache(maxsize=4096)(_entry)  # Classes and labels repeat from case to case.


@dataclass
class Given:
    marks: dict[str, str] = field(default_factory=dict)
    calls: dict[str, str] = field(default_factory=dict)
    """For each criterion that `add` or `add_failure` gave: which of them."""
    displaced: dict[str, str] = field(default_factory=dict)
    """The mark of a criterion that one kind of call gave, and another then changed. Both are run again."""

    @classmethod
    def of(cls, record: Mapping[str, Any]) -> Self:
        if isinstance(given := record.get("given", ""), dict):  # Format 1 had an object of whole checksums.
            return cls({name: _short(crc) for name, crc in given.items() if name in LETTERS and isinstance(crc, int)})
        entries = [entry for entry in _ENTRY.findall(given) if entry[0] in _NAMES]
        marks = {_NAMES[letter]: mark for letter, mark, sign in entries if sign != "~"}
        calls = {_NAMES[letter]: _CALLS[sign] for letter, _, sign in entries if sign in _CALLS}
        return cls(marks, calls, {_NAMES[letter]: mark for letter, mark, sign in entries if sign == "~"})

    def repeats_displaced(self, name: str, value: Any, call: str | None) -> bool:
        return name in self.displaced and self.calls.get(name) != call and self.displaced[name] == mark_of(value)

    def has(self, name: str, value: Any) -> bool:
        return self.marks.get(name) == (None if value is None else mark_of(value))

    def pack(self) -> str | None:
        signs = {name: _SIGNS[call] for name, call in self.calls.items()}
        entries = [LETTERS[name] + mark + signs.get(name, "") for name, mark in self.marks.items()]
        return "".join([*entries, *(f"{LETTERS[name]}{mark}~" for name, mark in self.displaced.items())]) or None
