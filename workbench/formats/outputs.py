"""Outputs that were recorded elsewhere, matched to the cases that they answer."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from workbench.cases import values
from workbench.cases.answers import Output
from workbench.cases.cells import unpacked
from workbench.cases.schema import SENT, Case
from workbench.cases.trials import NO_ANSWER, Failure
from workbench.errors import WorkbenchError, refuse_all
from workbench.formats import shapes, sources
from workbench.formats.mapping import column_named, one_column
from workbench.formats.table import ALIASES, Row, Table, is_blank, spelled
from workbench.wording import count, quote

_NAMES = {
    "id": ("id", "case_id"),
    "input": tuple(name for name, meant in ALIASES.items() if meant == "input"),
    "output": ("output", "actual_output", "response", "completion", "observed", "prediction", "reply"),
    "context": ("retrieval_context", "retrieved_contexts", "contexts"),
    "trace": ("trace", "tools_called"),
    "messages": (),
    **{name: (name,) for name in ("history", "error_in", "reason")},
}


def matched(outputs: Any, chosen: Sequence[Case], every: Sequence[Case], columns: Any = None) -> dict[str, list[Any]]:
    """Each case's outputs by its id. Several are repeats. Cases that send the same thing take theirs in turn."""
    if not isinstance(columns := columns or {}, Mapping) or columns.keys() - _NAMES.keys():
        raise WorkbenchError(f"columns={quote(columns)} will not do. Write {{'input': ..., 'output': ...}}.")
    cases = {case["id"]: case for case in [*every, *chosen]}
    found: dict[str, list[Any]] = {id: [] for id in cases}
    by_input: dict[str, list[Case]] = {}
    for case in chosen:
        by_input.setdefault(case["input"].strip(), []).append(case)
    by_input = {case["input"].strip(): [case] for case in every} | by_input
    turns = Counter[str]()

    def case_for(row: Row) -> Case:
        id, text = (None if row.get(name) is None else values.text(row[name]).strip() for name in ("id", "input"))
        if id in cases and (text in (None, cases[id]["input"].strip()) or row.get("either")):
            return cases[id]
        if text not in by_input:
            fault = f"the input of case {id!r} is not" if id in cases else "no case has the id or the input"
            raise ValueError(f"{fault} {quote(text or id)}")
        alike = [case for case in by_input[text] if case.get("history") == row.get("history")] or by_input[text]
        if len({values.encode([case.get(name) for name in SENT[1:]]) for case in alike}) > 1:
            raise ValueError(f"{len(alike)} different cases have the input {quote(text)}. Say which with an id column")
        turns[alike[0]["id"]] += 1
        return alike[(turns[alike[0]["id"]] - 1) % len(alike)]

    problems = []
    for place, row in _recorded(outputs, chosen, columns):
        try:
            row = row | shapes.chat(row["input"]) if shapes.is_chat(row.get("input")) else row
            found[case_for(row | {"history": values.turns(unpacked(row.get("history")))})["id"]].append(_output(row))
        except (ValueError, TypeError) as error:
            problems.append(f"{place}: {error}.")
    refuse_all("Nothing was scored. Correct these, add their cases with .extend(), or leave them out:", problems)
    return found


def _output(row: Row) -> Any:
    if row.get("error_in") in NO_ANSWER:
        return Failure(row["error_in"], values.text(row.get("reason") or "it was recorded as an error"))
    behind = {name: unpacked(row[name]) for name in ("context", "trace", "messages") if not is_blank(row.get(name))}
    return Output(row["output"], **behind) if behind and row.get("output") is not None else row.get("output")


def _recorded(outputs: Any, cases: Sequence[Case], columns: Mapping[str, str]) -> Iterator[tuple[str, Row]]:
    series = getattr(outputs, "ndim", None) == 1
    labels = list(getattr(outputs, "index", ())) if series else []
    if isinstance(outputs, Mapping) or any(isinstance(label, str) for label in labels[:1]):
        return (
            (f"key {quote(key)}", {"id": key, "input": key, "either": True, "output": value})
            for key, value in outputs.items()
        )
    if labels != sorted(labels):
        raise WorkbenchError("The Series is not in the order of .cases. Use .sort_index(), or index it by id.")
    if series or isinstance(outputs, list | tuple | Iterator):
        outputs = list(outputs)
        keys = {*_NAMES["output"], *map(spelled, columns.values())}
        if not (outputs and isinstance(outputs[0], Mapping) and keys.intersection(map(spelled, outputs[0]))):
            if len(outputs) != len(cases):
                raise WorkbenchError(
                    f"There are {count(len(outputs), 'output')} for {count(len(cases), 'case')}. Give one for each, "
                    "in the order of .cases, or a dict by id."
                )
            return (("", {"id": case["id"], "output": output}) for case, output in zip(cases, outputs, strict=True))
    return _from_table(sources.load(outputs, list(columns.values())), columns)


def _from_table(table: Table, asked: Mapping[str, str]) -> Iterator[tuple[str, Row]]:
    found = {role: column_named(table, column) for role, column in asked.items()}
    if {"input", "messages"} <= table.columns.keys():
        found.setdefault("messages", "messages")
        found.setdefault("input", "input")
    for role, names in _NAMES.items():
        # A plain `context` is the retrieved one only where nothing else is: DeepEval means the ideal one by it.
        candidates = [column for column in table.columns if spelled(column) in names]
        candidates = candidates or [column for column in table.columns if spelled(column) == role != "messages"]
        if candidates and role not in found:
            found[role] = one_column(table, role, candidates)
    if "output" not in found or found.keys().isdisjoint(("id", "input")):
        raise WorkbenchError(
            f"{table.name} needs a column of outputs, and one of ids or inputs. Its columns are "
            f"{quote(list(table.columns), 300)}. Name them, as in columns={{'input': ..., 'output': ...}}."
        )
    for at, row in enumerate(table.rows()):
        yield table.place(at), {role: row[name] for role, name in found.items() if not values.is_missing(row.get(name))}
