"""Which tool wrote a table, going by its columns, and how that tool's rows are read."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from workbench.cases.cells import unpacked
from workbench.formats.table import ALIASES, ANSWER, Row, is_blank, spelled
from workbench.formats.tools import (
    adatest,
    choices,
    deepeval,
    langsmith,
    promptfoo,
    promptfoo_sheet,
    pydantic_evals,
    ragas,
    turns,
)
from workbench.formats.tools.keys import Keys, Source, listed

_FILE = Keys("the file", harmless="$schema name alias description version metadata")


def _table_rows(source: Source) -> Iterable[tuple[str | int, Row]]:
    return enumerate(source.table.rows())


@dataclass(frozen=True)
class Reader:
    tool: str | None
    """None for a shape that many tools share."""
    translate: Callable[[Row], Iterable[Row]]
    file: Keys = _FILE
    """The keys around the list of cases."""
    input_in_vars: bool = False
    rows: Callable[[Source], Iterable[tuple[str | int, Row]]] = _table_rows


def recognised(source: Source) -> Reader | None:
    table = source.table
    names = set(map(spelled, table.columns))
    meant = set(map(ALIASES.get, names))

    def bound(translate: Callable[..., Iterable[Row]]) -> Callable[[Row], Iterable[Row]]:
        return partial(translate, source=source)

    def holds(name: str, test: Callable[[Any], bool]) -> bool:
        columns = [cells for column, cells in table.columns.items() if spelled(column) == name]
        return any(not is_blank(cell) and test(unpacked(listed(cell))) for cells in columns for cell in cells)

    if table.own:
        return Reader(None, _workbench) if names & {"given", "was", "retired"} else None
    if any(name.startswith("__expected") for name in names):
        return Reader("promptfoo", bound(promptfoo_sheet.from_sheet), input_in_vars=True)
    if promptfoo.is_config(table.document, names):
        return Reader("promptfoo", bound(promptfoo.from_test), promptfoo.FILE, True, promptfoo.tests)
    if "inputs" in names and "outputs" not in names and ("cases" in table.document or "evaluators" in names):
        return Reader("pydantic-evals", bound(pydantic_evals.from_case), pydantic_evals.FILE, input_in_vars=True)
    if "input" not in meant and holds("inputs", lambda cell: isinstance(cell, dict)):
        return Reader("LangSmith", bound(langsmith.from_example), input_in_vars=True)
    if names >= {"topic", "input", "output", "label", "labeler"}:
        return Reader("AdaTest", bound(adatest.from_test))
    if (
        ("scenario" in names and names & {"turns", "expected_outcome"})
        or names & {"expected_tools", "expected_labels", "retrieval_context", "additional_metadata"}
        or holds("expectations", lambda cell: isinstance(cell, dict | list))
    ):
        return Reader("DeepEval", bound(deepeval.from_golden))
    if (
        names & {"contexts", "retrieved_contexts", "reference_contexts", "ground_truths", *ragas.WITHOUT_EQUAL}
        or ("answer" in names and names & {"ground_truth", "reference"} and names & {"context", "user_input"})
        or holds("user_input", lambda cell: turns.is_conversation(cell) and "role" not in cell[0])
    ):
        return Reader("Ragas", bound(ragas.from_sample))
    if names >= {"input", "target"} and names & {"choices", "sandbox", "files", "setup"}:
        return Reader("Inspect", choices.reader(source))
    if ("choices" in names and ANSWER in meant) or any(holds(name, _is_list_of_texts) for name in choices.COLUMNS):
        return Reader(None, choices.reader(source))
    is_unsettled = "input" not in meant and source.input_column in (None, "turns")
    if is_unsettled and holds("turns", lambda cell: isinstance(cell, list)):
        return Reader(None, bound(turns.from_turns))
    return None


def _is_list_of_texts(cell: Any) -> bool:
    return isinstance(cell, list) and len(cell) > 1 and all(isinstance(item, str | int | float) for item in cell)


def _workbench(row: Row) -> Iterator[Row]:
    """A set's own cases.jsonl."""
    if not row.get("retired"):
        yield {name: value for name, value in row.items() if name not in ("given", "was", "retired")}
