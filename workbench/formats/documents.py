"""JSON, JSON Lines and YAML files: finding the list of cases, and the line of each."""

import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import msgspec

from workbench.cases.values import MAX_DEPTH, decode
from workbench.errors import WorkbenchError
from workbench.formats import headers
from workbench.formats.stream import json_values
from workbench.formats.table import ALIASES, Table, is_chat, refuse, spelled, uses_tools
from workbench.wording import quote

_LISTS = ("cases", "tests", "test_cases", "goldens", "samples", "examples", "data", "rows", "items", "observations")
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep. Flatten it."
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_NUMBER = re.compile(r"0|-?[1-9]\d{0,30}|-?(?:0|[1-9]\d*)\.\d+(e[+-]\d+)?")


def json_table(name: str, text: str) -> Table:
    """One document, or one a line, whatever the file's name says."""
    try:
        document = json.loads("[]" if not text or text.isspace() else text)
    except json.JSONDecodeError as error:
        first = next(line.strip() for line in _lines(text) if line.strip())
        if error.msg == "Extra data" and first == "{":  # As OpenTelemetry's console exporter writes them.
            places, rows = zip(*json_values(name, io.StringIO(text)), strict=True)
            return Table.of_rows(name, rows, places.__getitem__)
        if error.msg == "Extra data" or (name.lower().endswith((".jsonl", ".ndjson")) and first != "["):
            return _json_lines(name, text)
        raise WorkbenchError(f"Nothing was read from {name}: line {error.lineno}: {_not_json(error)}") from None
    except (RecursionError, ValueError) as error:
        raise WorkbenchError(f"Nothing was read from {name}: {_not_json(error)}") from None

    @cache
    def lines_of(key: str | None) -> list[int]:
        start = re.search(r"\[" if key is None else re.escape(json.dumps(key, ensure_ascii=False)) + r"\s*:\s*\[", text)
        at, line, counted, found = start.end() if start else len(text), 1, 0, []
        while (gap := _BETWEEN_ITEMS.match(text, at)) and text[gap.end() : gap.end() + 1] not in ("]", ""):
            line, counted = line + text.count("\n", counted, gap.end()), gap.end()
            found.append(line)
            at = json.JSONDecoder().raw_decode(text, gap.end())[1]
        return found

    return _table(name, document, lambda key, _: lines_of(key))


def _lines(text: str) -> Iterator[str]:
    """StringIO would copy the text at four bytes a character."""
    text, start = text.replace("\r\n", "\n").replace("\r", "\n"), 0
    while (end := text.find("\n", start)) >= 0:
        yield text[start:end]
        start = end + 1
    yield text[start:]


def _json_lines(name: str, text: str) -> Table:
    rows, numbers, problems = [], [], []
    for number, line in enumerate(_lines(text), 1):
        try:
            if line := line.strip(" \t\n\ufeff"):
                rows.append(_json_line(line))
                numbers.append(number)
        except (RecursionError, ValueError) as error:
            problems.append(f"line {number}: {_not_json(error)}")
    refuse(name, problems)
    return Table.of_rows(name, rows, lambda row: f"line {numbers[row]}")


def _json_line(line: str) -> Any:
    try:
        return decode(line)
    except msgspec.DecodeError, UnicodeError:
        return json.loads(line)  # It is slower, but takes the NaN that Python writes, and says where a fault is.


def _not_json(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return _TOO_DEEP
    where = f"{error.msg}, at column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
    return f"this is not JSON ({where}). Correct it."


def yaml_table(name: str, text: str) -> Table:
    import yaml

    try:
        documents, lines = _build(yaml.parse(text, yaml.CBaseLoader), most=10 * len(text) + 10_000_000)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = f"line {mark.line + 1}: {getattr(error, 'problem', '')}" if mark else " ".join(str(error).split())
        raise WorkbenchError(f"Nothing was read from {name}: {problem}. Correct the YAML.") from None
    except ValueError as error:
        raise WorkbenchError(f"Nothing was read from {name}: {error}") from None
    filled = [document for document in documents if document is not None]
    return _table(name, filled[0] if len(filled) == 1 else filled, lambda _, rows: lines.get(id(rows), ()))


def _build(events: Any, most: int) -> tuple[list[Any], dict[int, list[int]]]:
    """The documents, and the lines of each list's items.

    PyYAML's own loaders would turn `no` into False and 007 into 7, and set no limit on nesting or on aliases.
    """
    import yaml

    stack: list[tuple[Any, list[Any], list[int], int]] = [(None, [], [], 0)]
    anchors: dict[str, tuple[Any, int]] = {}
    lines: dict[int, list[int]] = {}
    size = 0
    for event in events:
        start, before = event, size
        if isinstance(event, yaml.ScalarEvent):
            value, size = _scalar(event.value) if event.implicit[0] else event.value, size + 1 + len(event.value)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise ValueError(f"line {event.start_mark.line + 1}: *{event.anchor} is not defined above. Quote it.")
            value, size = anchors[event.anchor][0], size + anchors[event.anchor][1]
        elif isinstance(event, yaml.CollectionStartEvent):
            stack.append((event, [], [], size))
            if len(stack) > MAX_DEPTH + 5:
                raise ValueError(f"line {event.start_mark.line + 1}: {_TOO_DEEP}")
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            start, value, numbers, before = stack.pop()
            size += 1
            if isinstance(event, yaml.MappingEndEvent):
                value = _mapping(value, numbers)
            else:
                lines[id(value)] = numbers
        else:
            continue
        if size > most:
            raise ValueError(f"line {event.start_mark.line + 1}: its aliases expand too far. Write the values out.")
        if start.anchor and not isinstance(event, yaml.AliasEvent):
            anchors[start.anchor] = value, size - before
        stack[-1][1].append(value)
        stack[-1][2].append(start.start_mark.line + 1)
    return stack[0][1], lines


def _scalar(typed: str) -> Any:
    """A number only if it would be written back the same."""
    if number := _NUMBER.fullmatch(typed):
        value = json.loads(typed)
        return value if number[1] or str(value) == typed else typed
    return _WORDS.get(typed, typed)


def _mapping(items: list[Any], lines: list[int]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for key, value, line in zip(items[::2], items[1::2], lines[::2], strict=True):
        sources = value if isinstance(value, list) else [value]
        if key == "<<" and sources and all(isinstance(source, dict) for source in sources):
            for source in sources:
                merged = source | merged
        elif isinstance(key, dict | list):
            raise ValueError(f"line {line}: a key cannot be a list or a mapping. Put quotes around text with braces.")
        elif (key := key if isinstance(key, str) else json.dumps(key)) in own:
            raise ValueError(f"line {line}: {quote(key)} is given twice. Start each case with a dash.")
        else:
            own[key] = value
    return merged | own


def _table(name: str, document: Any, lines_of: Callable[[str | None, Any], Sequence[int]]) -> Table:
    key, rows = None, document
    if isinstance(document, dict):
        lists = [key for key, value in document.items() if isinstance(value, list)]
        keys = [key for key in document if spelled(key) in _LISTS and (key in lists or key == "tests")]
        if any(ALIASES.get(spelled(key)) == "input" for key in document if spelled(key) != "task"):
            keys = [key for key in keys if spelled(key) in _LISTS[:4]]  # Otherwise it is one case, with a list in it.
        else:
            keys = keys or [key for key in lists if document[key] and isinstance(document[key][0], dict | list)]
        if all(isinstance(column, dict) and all(map(str.isdecimal, column)) for column in document.values()):
            document = {name: list(column.values()) for name, column in document.items()}  # As pandas writes it.
            lists = list(document)
        if "scenarios" in lists and "tests" not in keys:  # promptfoo, whose providers may be objects too.
            keys = ["scenarios"]
        if keys:
            if len(keys) > 1:
                raise WorkbenchError(f"{name} has several lists of cases: {', '.join(keys)}. Put each in its own file.")
            key, rows = keys[0], document[keys[0]]
        elif (
            len(lists) == len(document)
            and len(set(map(len, document.values()))) == 1
            and not any(map(is_chat, document.values()))
        ):
            rows = [dict(zip(document, values, strict=True)) for values in zip(*document.values(), strict=True)]
        else:
            rows = [document]
    if is_chat(rows) and uses_tools(rows):  # They are the turns of one conversation.
        return Table.of_rows(name, [rows], lambda _: "line 1")
    files = [row for row in (rows if isinstance(rows, list) else [rows]) if key == "tests" and isinstance(row, str)]
    if files or not isinstance(rows, list):
        remedy = "Other files are never opened: import that one itself." if files else "Write a list of cases."
        raise WorkbenchError(f"{name} has {quote(files[0] if files else rows)} in place of cases. {remedy}")

    if rows and isinstance(rows[0], list) and headers.is_unmistakable(list(map(str, rows[0]))):
        sheet = [dict(zip(rows[0], row, strict=False)) if isinstance(row, list) else row for row in rows[1:]]
        return Table.of_rows(name, sheet, lambda row: f"item {row + 2}")

    def place(row: int) -> str:
        lines = lines_of(key, rows)
        return f"line {lines[row]} (item {row + 1})" if len(lines) == len(rows) else f"item {row + 1}"

    return Table.of_rows(name, rows, place, document=document if key else {})
