"""Finds the columns whose cells must be taken apart one by one, since they may feed several fields."""

from collections.abc import Callable
from typing import Any

from workbench.cases import values
from workbench.cases.cells import unpacked
from workbench.cases.schema import Case
from workbench.formats import shapes
from workbench.formats.mapping import Layout
from workbench.formats.names import ANSWER, spelled
from workbench.formats.table import Table, is_blank

PROSE_SHARE = 0.3
"""With this share of sentences, a column's short answers are free text too."""
Parse = Callable[[Any], Case]


def compound_columns(table: Table, layout: Layout) -> dict[str, Parse]:
    """How to read a cell of each. The layout is left with the columns that feed one field."""
    found: dict[str, Parse] = {}
    if set(map(type, table.columns[layout.fields["input"]])) - {str}:
        found[layout.fields["input"]] = lambda cell: shapes.chat(cell) if shapes.is_chat(cell) else {}
    for column in [column for column in layout.gathered["meta"] if spelled(column) == "expected_length"]:
        layout.gathered["meta"].remove(column)
        found[column] = lambda cell: {} if is_blank(cell) else shapes.word_range(cell)
    return found | _answers(table, layout)


def _answers(table: Table, layout: Layout) -> dict[str, Parse]:
    if (name := ANSWER if ANSWER in layout.fields else "expected") not in layout.fields:
        return {}
    cells = table.columns[column := layout.fields.pop(name)]
    texts = {cell for cell in cells if type(cell) is str and cell.strip()}
    sentences = sum(map(values.is_prose, texts))
    as_prose = sentences >= PROSE_SHARE * len(texts) > 0
    if name == "expected" and as_prose and not table.in_memory:
        hint = f"To compare them in meaning, {table.interface.assign(column, 'reference')}."
        table.notices.append(f"{column!r} holds sentences, which only the same words would match. {hint}")
    if not set(map(type, cells)) & {dict, list} and not any(text.lstrip()[0] in "{[" for text in texts):
        if name == "expected" or not sentences:
            layout.fields = {"expected": column} | layout.fields
            return {}
        if as_prose and "reference" not in layout.fields:
            layout.fields["reference"] = column
            return {}

    def parse(cell: Any) -> Case:
        as_typed = name != ANSWER and (table.in_memory or not table.cells) and not values.container(str(cell))
        value = cell if as_typed else unpacked(cell)
        if shapes.is_criteria(value):
            return shapes.criteria(value)
        return shapes.answer(value, column, as_prose) if name == ANSWER else {"expected": value}

    return {column: parse}
