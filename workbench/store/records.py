"""A stored case: its fields and two keys of bookkeeping, as one line of cases.jsonl.

`retired` is true once the case is out of the set. `given` is described in given.py.

A line of format 1 stays as it is until its case changes, so that branches from before an upgrade still merge with it.
It has `given` as an object, and `was`, the checksums of its earlier forms.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Any
from zlib import crc32

import msgspec

from workbench.cases.schema import FIELDS, Case, check_whole, clean_fields, derive_id
from workbench.cases.values import decode, encode
from workbench.errors import WorkbenchError, refuse_all
from workbench.store.disk import PORTION
from workbench.store.given import Given, is_packed

Records = dict[str, Case]
BOOKKEEPING = ("retired", "given", "was")
_ORDER = (*FIELDS, *BOOKKEEPING)
_NOT_CONTENT = frozenset(("reviewed", *BOOKKEEPING))


def ordered(record: Mapping[str, Any]) -> Case:
    case = {name: value for name in _in_order(*record) if (value := record[name]) is not None}
    if case.get("split") == "dev":
        del case["split"]  # The default has one spelling, so that reading `.cases` back in changes nothing.
    return case if "input" in case else ordered({**case, "input": ""})


@lru_cache(maxsize=4096)
def _in_order(*names: str) -> tuple[str, ...]:
    return tuple(name for name in _ORDER if name in names)


def revised(record: Case, changes: Mapping[str, Any]) -> Case:
    """The record with changes made, or the same record if they change nothing. None clears a field."""
    after = ordered({**record, **changes})
    if encode(after) == encode(record):
        return record
    check_whole(after)
    return in_format_2(after)


def in_format_2(record: Case) -> Case:
    if "was" in record or isinstance(record.get("given"), dict):
        return ordered(record | {"given": Given.of(record).pack(), "was": None})
    return record


def content(record: Case) -> Case:
    case = record.copy()
    for name in _NOT_CONTENT:
        case.pop(name, None)
    return case


def differences(before: Case, after: Case) -> list[str]:
    """The fields in which two forms of a case differ."""
    return [name for name in FIELDS if name != "reviewed" and encode(before.get(name)) != encode(after.get(name))]


def is_same(one: Case, other: Case) -> bool:
    return not differences(one, other) and one.get("retired") == other.get("retired")


def weight(record: Case | None) -> int:
    """A case's share of the set's version. Shares are added up, so their order does not matter."""
    if record is None or "retired" in record:
        return 0
    return int.from_bytes(blake2b(encode(content(record)), digest_size=8).digest())


def version_name(total_weight: int) -> str:
    return blake2b(str(total_weight).encode(), digest_size=6).hexdigest()


def portions(records: Sequence[Case]) -> Iterator[Sequence[Case]]:
    """There is always one, even if it is empty."""
    sample = records[:: len(records) // 20 + 1]
    size = max(1, PORTION * len(sample) // len(encode(sample)))
    return (records[start : start + size] for start in range(0, len(records) or 1, size))


def to_lines(records: Iterable[Case]) -> bytes:
    return msgspec.json.Encoder().encode_lines(records)


def from_lines(data: bytes, path: Path, trusted: Records) -> Records:
    """Read a cases.jsonl that anyone may have edited. Lines that equal a trusted record need no validation."""
    records: Records = {}
    lines: dict[str, int] = {}
    problems = []
    for number, line in enumerate(data.removeprefix(b"\xef\xbb\xbf").split(b"\n"), 1):
        if not line.strip():
            continue
        try:
            record = _parse(line, trusted, records)
            if (id := record["id"]) not in records or _replaces(record, records[id], lines[id]):
                records[id], lines[id] = record, number
        except WorkbenchError as error:
            problems.append(f"line {number}: {error}")
    refuse_all(f"{path} cannot be read, and was left as it is:", problems)
    return records


def _parse(line: bytes, trusted: Records, earlier: Records) -> Case:
    if line.startswith((b"<<<<<<<", b"=======", b">>>>>>>", b"|||||||")):
        raise WorkbenchError("this is a git conflict marker. Keep the lines you want and delete the markers.")
    try:
        fields = decode(line)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise WorkbenchError(f"this is not JSON in UTF-8 ({error}). Correct or delete the line.") from None
    if not isinstance(fields, dict) or "input" not in fields:
        raise WorkbenchError('this is not a case. Write it as {"input": "...", "expected": "..."}.')
    known = trusted.get(str(fields.get("id")))
    if known is not None and encode(known) == line.strip():
        return known
    kept = {name: fields.pop(name, None) or None for name in BOOKKEEPING}
    given, was = kept["given"], kept["was"]
    sound = kept["retired"] is True, isinstance(given, dict) or is_packed(given), isinstance(was, list)
    for name, is_sound in zip(BOOKKEEPING, sound, strict=True):
        if kept[name] is not None and not is_sound:
            raise WorkbenchError(f"{name} is kept by the workbench and cannot be {kept[name]!r}. Delete it.")
    record = clean_fields(fields) | kept
    occurrence = 0
    while record.get("id") is None or (occurrence and record["id"] in earlier):
        record["id"] = derive_id(record, occurrence)
        occurrence += 1
    record = ordered(record)
    check_whole(record)
    return record


def _replaces(second: Case, first: Case, first_number: int) -> bool:
    """Of two lines with one id. Format 1's merges left both a line and the one that it grew out of."""
    if crc32(encode(second)) in first.get("was", ()):
        return False
    if is_same(first, second) or crc32(encode(first)) in second.get("was", ()):
        return True
    raise WorkbenchError(
        f"the id {first['id']!r} is on line {first_number} too, with other values. "
        "Keep one line, or give one of them a new id."
    )
