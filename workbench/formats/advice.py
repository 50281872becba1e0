"""What to tell someone whose file leaves a choice open. Following any of it must lead to the right cases."""

import re
from collections.abc import Sequence
from typing import Any

from workbench.cases import values
from workbench.formats import headers
from workbench.formats.table import ALIASES, Table, is_blank, is_chat, spelled
from workbench.wording import quote

_SAMPLED = 100
_TRUTH = re.compile(
    r"(?!is_|expected_length).*(?:truth|gold|correct|expected|ideal|reference|solution|(?:true|right|human)_(?:answer|label|class)|(?<![a-z])gt(?![a-z]))"
)
_ANSWERS = re.compile(r"answer|output|response|completion|reply|intent|class|queue|sentiment|summary|result")
_NEVER_INPUT = ("id", "label", "category", "kind", "difficulty", "source", "tags", "split", "reviewed")
_FOR_THE_TARGET = ("context", "passage", "document", "system", "system_prompt", "instruction", "choices", "options")


def sample(table: Table, column: str) -> str:
    return f"{column!r} (such as {quote(next(iter(_filled(table, column)), ''), 40)})"


def choices(table: Table, columns: Sequence[str], field: str) -> str:
    said = [
        f"For {sample(table, column)}, {table.interface.assign(column, _field_for(table, column, field))}."
        for column in columns
    ]
    if reference := [column for column in columns if spelled(column) == "reference"]:
        said.append(f"If {reference[0]!r} is no answer at all, also {table.interface.assign(reference[0], 'meta')}.")
    return " ".join(said)


def may_be_the_truth(column: str) -> bool:
    return bool(_TRUTH.match(spelled(column)))


def on_missing_input(table: Table) -> str:
    if path := next(filter(None, (_path_to_inputs(_filled(table, name)[:1], [name]) for name in table.columns)), None):
        return (
            f"Its inputs are nested, under {' → '.join(map(repr, path))}. Give each a row of its own, as "
            "pandas.json_normalize does, and import that."
        )
    texts = {name: cells for name in table.columns if all(map(_can_be_input, cells := _filled(table, name)))}
    if not any(texts.values()):
        return "None of them holds text. Save the inputs as a column of text."
    letters = {name: sum(map(str.isalpha, "".join(set(map(str, cells))))) for name, cells in texts.items()}
    column = max(texts, key=lambda name: (letters[name] > 0 and spelled(name) not in _NEVER_INPUT, letters[name]))
    as_named = f"If the input is in {sample(table, column)}, {table.interface.assign(column, 'input')}."
    if not table.header:
        return as_named
    unnamed = _as_case(table, column)
    if any(name in _filled(table, name) or values.is_prose(name) for name in table.columns):
        return unnamed
    return f"{unnamed} {as_named}" if len(column.split()) > 2 else f"{as_named} {unnamed}"


def on_doubtful_header(table: Table) -> str | None:
    """For a header that was guessed and has at most one known name, when the rows speak against it."""
    names = list(table.columns)
    if not table.header or headers.known_names(names) > 1:
        return None
    for at in range(min(len(table), headers.WITHIN)):
        row = [str(cells[at]) for cells in table.columns.values()]
        if headers.is_unmistakable(row) or (
            len(row) == 1 and at < 3 and _names_input(row[0]) and not _names_input(names[0])
        ):
            place = table.place(at)
            return f"If {place} names the columns, {table.interface.header(place.split()[-1])}. {_as_taken(table)}"
    sentences = [name for name in names if len(name.split()) > 3 and name.endswith(("?", ".", "!"))]
    inputs = list(filter(_names_input, names))
    if sentences and inputs and all(len(str(cell).split()) == 1 for cell in _filled(table, inputs[0])):
        return f"{_as_case(table, sentences[0])} {_as_taken(table)}"
    return None


def _names_input(name: str) -> bool:
    return ALIASES.get(spelled(name)) == "input"


def _as_taken(table: Table) -> str:
    return f"If it is {quote(list(table.columns), 60)} that does, {table.interface.header(table.header or 0)}."


def _as_case(table: Table, column: str) -> str:
    numbered = table.interface.assign(f"column {list(table.columns).index(column) + 1}", "input")
    return f"If the first row is a case, and no row names the columns, {table.interface.header(0)} and {numbered}."


def on_missing_criteria(table: Table, columns: Sequence[str]) -> list[str]:
    """`columns` went to meta or to the category."""
    filled = [name for name in columns if _filled(table, name) and spelled(name) not in (*_FOR_THE_TARGET, "reviewed")]
    filled = [name for name in filled if list(map(str, _filled(table, name)[:3])) != ["0", "1", "2"]]  # An index.
    likely = [name for name in filled if may_be_the_truth(name)] or [n for n in filled if _ANSWERS.search(spelled(n))]
    if not filled:
        return []
    lead = "No case has a criterion, so none will be scored. A column may hold the right answer."
    return [f"{lead} {choices(table, (likely or filled)[:3], 'expected')}"]


def on_unsent(table: Table, in_meta: Sequence[str]) -> list[str]:
    return [
        f"{name!r} went to meta, which the target never sees. To send it, {table.interface.assign(name, 'vars')}."
        for name in in_meta
        if spelled(name) in _FOR_THE_TARGET and _filled(table, name)
    ]


def _field_for(table: Table, column: str, field: str) -> str:
    cells = _filled(table, column)
    return "reference" if field == "expected" and 3 * sum(map(values.is_prose, cells)) >= len(cells) > 0 else field


def _filled(table: Table, column: str) -> list[Any]:
    return [cell for cell in table.columns[column][:_SAMPLED] if not is_blank(cell)]


def _can_be_input(cell: Any) -> bool:
    return isinstance(cell, str) or is_chat(cell)


def _path_to_inputs(value: Any, path: list[str]) -> list[str] | None:
    """Through lists of objects, as in SQuAD's paragraphs."""
    while isinstance(value, list) and value:
        value = value[0]
    if not isinstance(value, dict) or "role" in value or len(path) > 5:
        return None
    if found := [key for key, item in value.items() if spelled(key) in ("question", "input") and isinstance(item, str)]:
        return [*path, found[0]]
    return next(filter(None, (_path_to_inputs(item, [*path, key]) for key, item in value.items())), None)
