"""Turns a Table into validated cases: all of them, or one error that lists every problem."""

import re
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, repeat, starmap
from typing import Any

from workbench.cases.cells import from_cell, from_typed
from workbench.cases.results import FOR_A_COLLEAGUE, MARK_SHAPES, METRIC, RESULT_SHAPES
from workbench.cases.schema import CRITERIA, FIELDS, SENT, Case, check_whole, clean_fields, clean_value
from workbench.errors import Interface, WorkbenchError
from workbench.formats import advice, mapping, paths, shapes, sources, tools
from workbench.formats.logs.chats import as_stored, without_details
from workbench.formats.logs.reading import Destination, NoSet, is_log, read_log
from workbench.formats.logs.records import log_in
from workbench.formats.mapping import Columns, Layout
from workbench.formats.shapes import compound_columns
from workbench.formats.table import ABSENT, AUTOMATIC, EXPORTED_FROM, FileOptions, Table, is_blank, refuse, row_number
from workbench.wording import count

Problems = list[tuple[int, str]]
_SHOWS_ORDER = {
    True: re.compile(r"\s*(1[3-9]|[23]\d)[./-]\d"),
    False: re.compile(r"\s*(\d{4}|\d\d?[./-](1[3-9]|[23]\d))"),
}
"""By whether the day comes first."""
_OF_A_RUN = (*RESULT_SHAPES, *MARK_SHAPES, *FOR_A_COLLEAGUE, "match")
_NO_SET = NoSet()
_ISO = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass(frozen=True)
class Reading:
    cases: list[Case]
    """A field that is None was given as empty."""
    columns: dict[str, list[str]]
    """The fields that each column fed."""
    notices: list[str]
    tool: str | None = None
    tabular: bool = False
    """It came from a file or a DataFrame."""
    fields: Sequence[str] = ()
    """Those that have a column of their own."""
    exported_from: str | None = None
    """The version of the set, if this is an export of the workbench's own."""
    place: Callable[[int], str] = row_number


def read(
    source: Any,
    columns: Columns = None,
    options: FileOptions = AUTOMATIC,
    scored: bool = True,
    into: Destination = _NO_SET,
) -> Reading:
    """`scored` is false for a pool, which is not expected to have criteria."""
    named = [column for given in mapping.asked_for(columns).values() for column in given]
    return interpret(sources.load(source, named, options), columns, scored, into)


def interpret(table: Table, columns: Columns = None, scored: bool = True, into: Destination = _NO_SET) -> Reading:
    if not columns and is_log(table):
        found = read_log(log_in(table), None, into)
        notice = f"{table.name} is a log, so each case is what began a conversation. import_traces keeps the rest too."
        cases = [as_stored(case, into.current()) for case in found.cases.values()]
        return Reading(cases, {}, [notice, *found.notices], tabular=True, fields=["input"])
    table, asked = replace(table, columns=dict(table.columns), notices=list(table.notices)), mapping.asked_for(columns)
    version = next((cell for cell in table.columns.pop(EXPORTED_FROM, ()) if not is_blank(cell)), None)
    table = _without_results(table, asked)
    tool, table = tools.translated(table, asked)
    if not len(table):
        if not table.in_memory:
            table.notices.append(f"{table.name} has no cases.")
        return Reading([], {}, table.notices, tool)
    layout, problems = mapping.lay_out(table, asked), Problems()
    _settle_dates(table, layout)
    compound = {} if table.own else compound_columns(table, layout)
    fields = {name: table.columns[column] for name, column in layout.fields.items()}
    fed = {column: [name for name, own in layout.fields.items() if own == column] for column in table.columns}
    extras: list[Sequence[Case]] = []
    for column, parse in compound.items():
        extras.append(_each(table.columns[column], lambda cell: clean_fields(parse(cell)), {}, problems))  # noqa: B023
        fed[column] += [name for name in FIELDS if name not in fed[column] and any(name in more for more in extras[-1])]
        if column == layout.fields["input"]:
            fields["input"] = [None if more else cell for cell, more in zip(fields["input"], extras[-1], strict=True)]
    if layout.instruction:
        fed[layout.instruction].append("input")
        fields["input"] = list(map(_instructed, table.columns[layout.instruction], fields["input"], strict=True))
    fields |= {name: [None] * len(table) for name in layout.vacated}
    for name, gathered in layout.gathered.items():
        for column in gathered:
            fed[column].append(name)
        if gathered:
            extras.append(_gathered(table, name, gathered, problems))
    clean = from_cell if table.cells else clean_value
    if table.interface is Interface.PASTE:
        clean = from_typed
    cleaned = {name: _cleaned(name, fields[name], clean, problems) for name in FIELDS if name in fields}
    cases = _rows(cleaned, len(table))
    for extra in extras:
        cases = [_with(case, more) for case, more in zip(cases, extra, strict=True)]
    if "files" in fields or compound:
        cases = _each(cases, lambda case: _with_paths(case, table), {}, problems)
    problems += _faults(table, cases)
    refuse(table.name, [f"{table.place(at)}: {problem}" for at, problem in sorted(set(problems))])
    notices = table.notices + _unsupported(table, cases)
    if layout.fields["input"] in compound:
        answered = list(map(shapes.is_answered, table.columns[layout.fields["input"]]))
        cases = without_details(cases, answered, into, notices)
    if not (table.own or table.in_memory):
        notices += _empty(table, cases) + _repeated(cases)
    if scored and not table.own and (table.cells or not table.in_memory):
        spare = [column for column in layout.gathered["meta"] if column not in chain.from_iterable(asked.values())]
        notices += [] if tool else advice.on_unsent(table, spare)
        if not any(case.get(name) is not None for case in cases for name in CRITERIA):
            guessed = [] if "category" in asked else filter(None, [layout.fields.get("category")])
            notices += advice.on_missing_criteria(table, [*spare, *guessed])
    fed.pop(mapping.NO_INPUT, None)
    tabular = table.cells or not table.in_memory
    return Reading(cases, fed, notices, tool, tabular, list(layout.fields), version, table.place)


def _with_paths(case: Case, table: Table) -> Case:
    return case | {"files": [paths.confined(source, table) for source in case["files"]]} if case.get("files") else case


def _without_results(table: Table, asked: Mapping[str, list[str]]) -> Table:
    """A run's results have each case's fields too. What the run made of a case is no part of it."""
    if not ({"id", "repeat", "status"} <= table.columns.keys() and table.columns.keys() & {"auto_status", "request"}):
        return table
    wanted, firsts = set(chain.from_iterable(asked.values())), dict[object, int]()
    for at, id in enumerate(table.columns["id"]):
        firsts.setdefault(at if is_blank(id) else str(id), at)
    rows = list(firsts.values())
    columns: dict[str, Sequence[Any]] = {
        name: [cells[at] for at in rows]
        for name, cells in table.columns.items()
        if name in wanted or not (name in _OF_A_RUN or name.startswith(("check.", METRIC)))
    }
    table.notices.append(f"{table.name} holds a run's results. Only its cases were read, and no output or status.")
    return replace(table, columns=columns, place=lambda at: table.place(rows[at]))


def _instructed(instruction: Any, text: Any) -> Any:
    """In Alpaca's form the instruction is the request, and the input, often empty, what it is about."""
    if is_blank(instruction) or not isinstance(instruction, str):
        return text
    return instruction if is_blank(text) else f"{instruction}\n\n{text}"


def _as_days(cells: Sequence[Any]) -> Sequence[Any] | None:
    """In ISO's form. None if they are not all dates, or if nothing shows whether the day or the month comes first."""
    import pandas as pd

    typed = sorted({cell for cell in cells if isinstance(cell, str) and cell.strip() and not _ISO.match(cell)})
    shown = [order for order, sign in _SHOWS_ORDER.items() if any(map(sign.match, typed))]
    orders = shown or [False, True]
    with warnings.catch_warnings(action="ignore"):
        readings = [pd.to_datetime(typed, dayfirst=order, errors="coerce", utc=True) for order in orders]
    sound = {tuple(days.strftime("%Y-%m-%d")) for days in readings if all(days.year >= 1970)}
    days = dict(zip(typed, *sound, strict=True)) if len(sound) == 1 else None
    return None if days is None else [days.get(cell, cell) if isinstance(cell, str) else cell for cell in cells]


def _rows(columns: Mapping[str, Sequence[Any]], size: int) -> list[Case]:
    if columns and not any(ABSENT in cells for cells in columns.values()):
        return list(map(dict, map(zip, repeat(list(columns)), zip(*columns.values(), strict=True))))
    cases: list[Case] = [{} for _ in range(size)]
    for name, cells in columns.items():
        for case, cell in zip(cases, cells, strict=True):
            if cell is not ABSENT:
                case[name] = cell
    return cases


def _with(case: Case, more: Case) -> Case:
    return case | more if case.keys().isdisjoint(more) else shapes.joined(case, more)


def _settle_dates(table: Table, layout: Layout) -> None:
    if (column := layout.fields.get("reviewed")) is None:
        return
    if (days := _as_days(table.columns[column])) is not None:
        table.columns[column] = days
        return
    del layout.fields["reviewed"]
    if not table.own:
        layout.gathered["meta"].append(column)
    fate = "was left out" if table.own else "went to meta"
    table.notices.append(f"{column!r} {fate}: its values are not dates, or could be day first or month first.")


def _each(cells: Sequence[Any], parse: Callable[[Any], Any], absent: Any, problems: Problems) -> list[Any]:
    found = []
    for at, cell in enumerate(cells):
        try:
            found.append(absent if cell is ABSENT else parse(cell))
        except (WorkbenchError, ValueError) as error:
            problems.append((at, str(error)))
            found.append(absent)
    return found


def _cleaned(name: str, cells: Sequence[Any], clean: Callable[[str, Any], Any], problems: Problems) -> Sequence[Any]:
    """Most columns repeat a few texts or lists, so each distinct one is validated once."""
    if set(map(type, cells)) <= {str, type(None)}:
        try:
            if name == "input":
                deque(map(str.encode, filter(None, cells)), 0)
                return cells
            known = {cell: clean(name, cell) for cell in set(cells)}
            return list(map(known.__getitem__, cells))
        except WorkbenchError, UnicodeError:
            pass  # The slower way finds every row at fault.
    if (
        FIELDS[name].shape == "list"
        and set(map(type, cells)) == {list}
        and set(map(type, chain.from_iterable(cells))) == {str}
    ):
        with suppress(WorkbenchError):
            cleaned = cache(lambda *items: clean(name, list(items)))
            return list(starmap(cleaned, cells))
    if name == "input":
        problems += [(at, "it has no input. Give it one, even if empty.") for at, c in enumerate(cells) if c is ABSENT]
    return _each(cells, lambda cell: clean(name, cell), ABSENT, problems)


def _gathered(table: Table, name: str, columns: list[str], problems: Problems) -> list[Case]:
    """A blank cell is no news in meta, but a template may well need an empty variable."""
    rows = zip(*(table.columns[column] for column in columns), strict=True)
    skip = is_blank if name != "vars" else lambda cell: cell is ABSENT
    named = [{column: cell for column, cell in zip(columns, row, strict=True) if not skip(cell)} for row in rows]
    if table.cells and not table.in_memory and all(set(map(type, table.columns[c])) <= {str} for c in columns):
        return [{name: found or None} for found in named]
    return _each(named, lambda found: {name: clean_value(name, found)} if found else {}, {}, problems)


def _faults(table: Table, cases: list[Case]) -> Iterator[tuple[int, str]]:
    first: dict[str, int] = {}
    for at, case in enumerate(cases):
        if (id := case.get("id")) and first.setdefault(id, at) != at:
            yield at, f"the id {id!r} is on {table.place(first[id])} too. Give each its own."
        if case.get("min_words") and case.get("max_words") is not None:
            try:
                check_whole(case | {"files": None})
            except WorkbenchError as error:
                yield at, str(error)


def _unsupported(table: Table, cases: list[Case]) -> list[str]:
    found = [(at, c["what"]) for at, case in enumerate(cases) for c in case.get("checks") or () if "what" in c]
    if not found:
        return []
    examples = "; ".join(f"{table.place(at)}: {what}" for at, what in found[:3])
    return [
        f"{count(len(found), 'assertion')} cannot be expressed here, such as {examples}. Each is kept as an "
        "unsupported check, and its case is an error in every run until you replace or delete that."
    ]


def _empty(table: Table, cases: list[Case]) -> list[str]:
    empty = [at for at, case in enumerate(cases) if not (case["input"] or any(map(case.get, SENT)))]
    if not empty:
        return []
    return [
        f"The input is empty in {count(len(empty), 'case')}, first on {table.place(empty[0])}. It is sent as it is."
    ]


def _repeated(cases: list[Case]) -> list[str]:
    if any(name in cases[0] for name in SENT[1:]):
        return []
    repeats = len(cases) - len({case["input"] for case in cases})
    return [f"Rows that repeat an earlier input: {repeats:,}. Each is a case of its own."] if repeats else []
