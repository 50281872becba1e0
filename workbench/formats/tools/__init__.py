"""Other tools' case files. Each is a mapping from one of their rows to rows with our own names."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from workbench.errors import Interface, WorkbenchError, nearest
from workbench.formats.table import ALIASES, Row, Table, refuse, spelled
from workbench.formats.tools import others, promptfoo
from workbench.wording import quote

Translate = Callable[[Row, Mapping[str, Any]], Iterable[Row]]
_LIKELY_INPUTS = ("message", "body", "instruction", "inquiry", "content")


def translated(table: Table, asked: dict[str, list[str]]) -> tuple[str | None, Table]:
    """Which tool wrote the table, if any, and the table in our terms."""
    if (known := _recognised(table)) is None:
        return None, table
    (tool, translate), rows, origins, problems = known, [], [], []
    wanted = {spelled(column) for name, columns in asked.items() if name != "input" for column in columns}
    for at, row in enumerate(table.rows()):
        as_asked = {name: row.pop(name) for name in list(row) if spelled(name) in wanted and tool != "promptfoo"}
        try:
            for found in translate(row, table.document):
                rows.append(found | as_asked)
                origins.append(at)
        except (ValueError, WorkbenchError) as error:
            problems.append(f"{table.place(at)}: {str(error).rstrip('.')}.")
        except (TypeError, AttributeError, KeyError):
            problems.append(f"{table.place(at)}: {quote(row)} is not a case as {tool} writes them. Correct it.")
    refuse(table.name, problems)
    if any("vars" in row and "input" not in row for row in rows):
        _take_input_from_vars(table, rows, asked)
    result = Table.of_rows(table.name, rows, lambda at: table.place(origins[at]))
    return None if table.own else tool, replace(table, columns=result.columns, place=result.place, own=table.own)


def _recognised(table: Table) -> tuple[str, Translate] | None:
    names = set(map(spelled, table.columns))
    if table.own:
        return ("the workbench", others.workbench) if names & {"given", "was", "retired"} else None
    signs: list[tuple[str, Translate, object]] = [
        ("promptfoo", promptfoo.from_sheet, any(name.startswith("__expected") for name in names)),
        (
            "promptfoo",
            promptfoo.from_test,
            "assert" in names or ("vars" in names and "input" not in map(ALIASES.get, names)),
        ),
        ("pydantic-evals", others.pydantic_evals, "inputs" in names and "cases" in table.document),
        ("AdaTest", others.adatest, names >= {"topic", "input", "output", "label", "labeler"}),
        ("DeepEval", others.deepeval, "scenario" in names and names & {"turns", "expected_outcome"}),
        ("DeepEval", others.deepeval, names & {"expected_tools", "retrieval_context", "additional_metadata"}),
        ("Ragas", others.ragas, names & {"contexts", "retrieved_contexts", "reference_contexts", "ground_truths"}),
        ("Inspect", others.inspect, names >= {"choices", "target"}),
    ]
    return next(((tool, translate) for tool, translate, found in signs if found), None)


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
