"""A stored case: its fields and three keys of bookkeeping, as one line of cases.jsonl.

`retired`  true once the case is out of the set.
`given`    a checksum of each value that `add` or `extend` last gave, so that repeating the call undoes no edit.
`was`      checksums of the line's earlier forms, so that after a merge the older of two lines can be told.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Any
from zlib import crc32

import msgspec

from workbench.cases.schema import FIELDS, Case, check_whole, clean_fields, derive_id
from workbench.cases.values import decode, encode
from workbench.errors import WorkbenchError, refuse_all

Records = dict[str, Case]
BOOKKEEPING = ("retired", "given", "was")
_ORDER = (*FIELDS, *BOOKKEEPING)
_NOT_CONTENT = frozenset(("reviewed", *BOOKKEEPING))
_REMEMBERED_FORMS = 12


def ordered(record: Mapping[str, Any]) -> Case:
    case = {name: value for name in _in_order(*record) if (value := record[name]) is not None}
    if case.get("split") == "dev":
        del case["split"]  # The default has one spelling, so that reading `.cases` back in changes nothing.
    return case if "input" in case else ordered({**case, "input": ""})


@lru_cache(maxsize=4096)
def _in_order(*names: str) -> tuple[str, ...]:
    return tuple(name for name in _ORDER if name in names)


def checksum(value: Any) -> int:
    return crc32(encode(value))


def revised(record: Case, changes: Mapping[str, Any]) -> Case:
    """The record with changes made, or the same record if they change nothing. None clears a field."""
    after = ordered({**record, **changes})
    if encode(after) == encode(record):
        return record
    check_whole(after)
    return after | {"was": [*record.get("was", ()), checksum(record)][-_REMEMBERED_FORMS:]}


def content(record: Case) -> Case:
    case = record.copy()
    for name in _NOT_CONTENT:
        case.pop(name, None)
    return case


def differences(before: Case, after: Case) -> list[str]:
    """The fields in which two forms of a case differ."""
    return [name for name in FIELDS if name != "reviewed" and encode(before.get(name)) != encode(after.get(name))]


def weight(record: Case | None) -> int:
    """A case's share of the set's version. Shares are added up, so their order does not matter."""
    if record is None or "retired" in record:
        return 0
    return int.from_bytes(blake2b(encode(content(record)), digest_size=8).digest())


def version_name(total_weight: int) -> str:
    return blake2b(str(total_weight).encode(), digest_size=6).hexdigest()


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
            if (id := record["id"]) in records:
                record = _later(records[id], record, lines[id])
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
    for name, kind in zip(BOOKKEEPING, (bool, dict, list), strict=True):
        if kept[name] is not None and not isinstance(kept[name], kind):
            raise WorkbenchError(f"{name} is kept by the workbench and cannot be {kept[name]!r}. Delete it.")
    record = clean_fields(fields) | kept
    occurrence = 0
    while record.get("id") is None or (occurrence and record["id"] in earlier):
        record["id"] = derive_id(record, occurrence)
        occurrence += 1
    record = ordered(record)
    check_whole(record)
    return record


def _later(first: Case, second: Case, first_line: int) -> Case:
    """A merge keeps both sides' lines. One that the other grew out of can go; anything else is a real conflict."""
    if checksum(second) in first.get("was", ()):
        return first
    same = not differences(first, second) and first.get("retired") == second.get("retired")
    if same or checksum(first) in second.get("was", ()):
        return second
    raise WorkbenchError(
        f"the id {first['id']!r} is on line {first_line} too, with other values. "
        "Keep one line, or give one of them a new id."
    )
