"""Outputs that were recorded elsewhere, matched to the cases that they answer."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from workbench.cases import values
from workbench.cases.cells import unpacked
from workbench.cases.results import Output
from workbench.cases.schema import Case
from workbench.errors import WorkbenchError, refuse_all
from workbench.formats import shapes, sources
from workbench.formats.mapping import column_named
from workbench.formats.names import ALIASES, spelled
from workbench.formats.table import ABSENT, Table, is_blank
from workbench.wording import count, quote

_NAMES = {
    "id": ("id", "case_id"),
    "input": tuple(name for name, meant in ALIASES.items() if meant == "input"),
    "output": ("output", "actual_output", "response", "completion", "observed", "prediction", "reply"),
    "context": ("retrieval_context", "retrieved_contexts", "contexts", "context"),
    "trace": ("trace", "tools_called"),
}
Recorded = tuple[str, Any, Any, Any]
"""Where it was found, its id, its input and its output."""


def matched(
    outputs: Any, chosen: Sequence[Case], every: Sequence[Case], columns: Mapping[str, str] | None = None
) -> dict[str, list[Any]]:
    """Each case's outputs by its id. Several are repeats. Cases that send the same input take theirs in turn."""
    found: dict[str, list[Any]] = {case["id"]: [] for case in [*chosen, *every]}
    by_input: dict[str, list[str]] = {}
    for case in every:
        by_input.setdefault(case["input"].strip(), []).append(case["id"])
    problems, turns = [], Counter[str]()
    for place, id, input, output in _recorded(outputs, chosen, columns or {}):
        id, text = (None if values.is_missing(value) else values.text(value).strip() for value in (id, input))
        if id not in found and text in by_input:
            id = by_input[text][turns[text] % len(by_input[text])]
            turns[text] += 1
        if id in found:
            found[id].append(output)
        else:
            problems.append(f"{place}: no case has the id or the input {quote(id or text)}.")
    refuse_all("Nothing was scored. Add these cases with .extend(), or leave their outputs out:", problems)
    return found


def _recorded(outputs: Any, cases: Sequence[Case], columns: Mapping[str, str]) -> Iterator[Recorded]:
    series = getattr(outputs, "ndim", None) == 1
    if isinstance(outputs, Mapping) or (series and isinstance(next(iter(getattr(outputs, "index", ())), None), str)):
        return ((f"key {quote(key)}", key, key, output) for key, output in outputs.items())
    if series or isinstance(outputs, list | tuple | Iterator):
        outputs = list(outputs)
        keys = {*_NAMES["output"], *map(spelled, columns.values())}
        if not (outputs and isinstance(outputs[0], Mapping) and keys.intersection(map(spelled, outputs[0]))):
            if len(outputs) != len(cases):
                raise WorkbenchError(
                    f"There are {count(len(outputs), 'output')} for {count(len(cases), 'case')}. Give one for each, "
                    "in the order of .cases, or a dict by id."
                )
            return (("", case["id"], None, output) for case, output in zip(cases, outputs, strict=True))
    return _from_table(sources.load(outputs, list(columns.values())), columns)


def _from_table(table: Table, columns: Mapping[str, str]) -> Iterator[Recorded]:
    if unknown := columns.keys() - _NAMES.keys():
        raise WorkbenchError(f"columns= cannot name {min(unknown)!r} here. Use {', '.join(_NAMES)}.")
    present = {spelled(column): column for column in table.columns}
    found = {role: next((present[name] for name in names if name in present), None) for role, names in _NAMES.items()}
    found |= {role: column_named(table, column) for role, column in columns.items()}
    if found["output"] is None or not (found["id"] or found["input"]):
        raise WorkbenchError(
            f"{table.name} needs a column of outputs, and one of ids or inputs. Its columns are "
            f"{quote(list(table.columns), 300)}. Name them, as in columns={{'input': ..., 'output': ...}}."
        )
    cells = (table.columns[column] if column else [None] * len(table) for column in found.values())
    for at, row in enumerate(zip(*cells, strict=True)):
        id, input, output, context, trace = (None if cell is ABSENT else cell for cell in row)
        try:
            if not values.is_missing(output) and not (is_blank(context) and is_blank(trace)):
                context, trace = (None if is_blank(cell) else unpacked(cell) for cell in (context, trace))
                output = Output(output, context=context, trace=trace)
            yield table.place(at), id, shapes.chat(input)["input"] if shapes.is_chat(input) else input, output
        except (ValueError, TypeError) as error:
            raise WorkbenchError(f"Nothing was scored. In {table.name}, {table.place(at)}: {error}.") from None
