"""Other tools' case files. Each reader maps one of their rows to rows with our own names."""

from dataclasses import replace

from workbench.cases.cells import unpacked
from workbench.errors import Interface, WorkbenchError, nearest
from workbench.formats.table import ALIASES, Row, Table, refuse, spelled
from workbench.formats.tools import choices
from workbench.formats.tools.keys import Source, listed
from workbench.formats.tools.readers import Reader, recognised
from workbench.wording import quote

_LIKELY_INPUTS = ("message", "body", "instruction", "inquiry", "content")
_ADDED_TO = ("vars", "meta", "checks")
"""A reader may add to these, so it needs them as more than the text of a cell."""


def translated(table: Table, asked: dict[str, list[str]]) -> tuple[str | None, Table]:
    """Which tool wrote the table, if any, and the table in our terms."""
    source = Source(table, spelled(asked["input"][0]) if "input" in asked else None)
    if (reader := recognised(source)) is None:
        return None, table
    rows, origins = _translated_rows(reader, source, asked)
    if not table.own:
        source.report(reader.file, _around_the_cases(table))
    table.notices.extend(source.notices())
    if source.input_column in ("inputs", "turns") and not any(asked["input"][0] in row for row in rows):
        del asked["input"]  # The reader has taken that column apart.
    if reader.input_in_vars and any("vars" in row and "input" not in row for row in rows):
        _take_input_from_vars(table, rows, asked)
    result = Table.of_rows(table.name, rows, lambda at: _place(table, origins[at]))
    made = result.columns.keys() - table.columns.keys()
    return reader.tool, replace(table, columns=result.columns, place=result.place, translated=made)


def _translated_rows(reader: Reader, source: Source, asked: dict[str, list[str]]) -> tuple[list[Row], list[str | int]]:
    """The rows, and where each came from. A column that the user named is theirs, and the reader does not see it."""
    table, rows, origins, problems = source.table, [], [], []
    named = {spelled(column) for name, columns in asked.items() if name != "input" for column in columns}
    malformed = f"is not a case as {reader.tool or 'other tools'} would write it. Correct it."
    try:
        written = list(reader.rows(source))
    except (ValueError, TypeError) as error:
        raise WorkbenchError(f"Nothing was read from {table.name}: {error}.") from None
    for origin, row in written:
        as_asked = {name: row[name] for name in row if spelled(name) in named and reader.tool != "promptfoo"}
        own = {
            name: unpacked(cell) if name in _ADDED_TO and table.cells else listed(cell)
            for name, cell in row.items()
            if name not in as_asked or spelled(name) in choices.COLUMNS
        }
        try:
            for found in reader.translate(own):
                rows.append(found | as_asked)
                origins.append(origin)
        except (ValueError, WorkbenchError) as error:
            problems.append(f"{_place(table, origin)}: {str(error).rstrip('.')}.")
        except TypeError, AttributeError, KeyError:
            problems.append(f"{_place(table, origin)}: {quote(row)} {malformed}")
    refuse(table.name, problems)
    return rows, origins


def _place(table: Table, origin: str | int) -> str:
    return origin if isinstance(origin, str) else table.place(origin)


def _around_the_cases(table: Table) -> Row:
    """The document without the list that the rows came from."""

    def is_the_rows(value: object) -> bool:
        return isinstance(value, list) and len(value) == len(table) > 0 and value[0] == next(table.rows())

    return {key: value for key, value in table.document.items() if not is_the_rows(value)}


def _take_input_from_vars(table: Table, rows: list[Row], asked: dict[str, list[str]]) -> None:
    """The variable stays in vars too, so that the tool's own template still works."""
    names = list(dict.fromkeys(name for row in rows for name in row.get("vars", ())))
    if chosen := asked.pop("input", None):
        if chosen[0] not in names:
            raise WorkbenchError(f"{table.name} has no variable {chosen[0]!r}. {nearest(chosen[0], names)}")
    else:
        usual = [name for name in names if ALIASES.get(spelled(name)) == "input"]
        likely = [name for name in names if spelled(name) in _LIKELY_INPUTS]
        chosen = ["input"] if "input" in names else usual or likely or names
    if len(chosen) != 1:
        chosen = ["input"]
        in_python = table.interface is Interface.PYTHON
        remedy = "Name one with columns={'input': ...}." if in_python else "To use one, rename it to input in the file."
        table.notices.append(f"No variable is plainly the input, so that is empty. {remedy}")
    for row in rows:
        variables = row.get("vars", {})
        row.setdefault("input", variables.pop("input", "") if chosen == ["input"] else variables.get(chosen[0], ""))
