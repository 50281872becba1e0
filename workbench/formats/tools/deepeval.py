"""DeepEval's goldens. The file does not name its metrics, so whatever a golden expects is taken to count."""

import re
from collections.abc import Iterator
from typing import Any

from workbench.cases.cells import unpacked
from workbench.cases.schema import Case
from workbench.formats.shapes import joined, unsupported
from workbench.formats.table import Row
from workbench.formats.tools.assertions import check, metadata
from workbench.formats.tools.keys import Keys, Source, take
from workbench.formats.tools.turns import conversation
from workbench.wording import quote

_GOLDEN = Keys(
    "a golden",
    "turns scenario user_description expected_outcome expected_tools expected_labels expectations"
    " additional_metadata comments",
    "name source_file custom_column_key_values actual_output retrieval_context tools_called token_cost"
    " completion_time input_token_count output_token_count multimodal",
)
_TOOL = Keys("an expected tool", "name input_parameters", "description reasoning type")
_EXPECTATIONS = Keys("the expectations", "must must_not", reported="model eval_mode")


def from_golden(row: Row, source: Source) -> Iterator[Row]:
    source.report_columns(_GOLDEN, row)
    parts = [metadata(unpacked(take(row, "additional_metadata"))), {"notes": take(row, "comments")}]
    if tools := unpacked(take(row, "expected_tools")):
        parts.append(_tools(tools, source))
    if expectations := unpacked(take(row, "expectations")):
        parts.append(_expectations(expectations, source))
    if labels := unpacked(take(row, "expected_labels")):
        parts.append(unsupported(f"expected_labels {quote(labels, 200)}"))
    if re.search(r"\[DEEPEVAL:(?:IMAGE|PDF):", f"{row.get('input')} {row.get('turns')}"):
        parts.append(unsupported("an image or a PDF in the input"))
    if turns := unpacked(take(row, "turns")):
        parts.append(conversation(turns if isinstance(turns, list) else [turns], source))
    if row.get("scenario") and not row.get("input"):
        goal, person = take(row, "scenario"), take(row, "user_description")
        parts.append({"input": "", "user_goal": f"{goal}\n\nAbout the user: {person}" if person else goal})
    if outcome := take(row, "expected_outcome"):
        parts.append({"rubric": outcome})
    yield joined(row, *parts)


def _tools(given: Any, source: Source) -> Case:
    """A result or a turn makes the expectation unsupported, since our check reads names and arguments."""
    if isinstance(given, str):
        given = [name.strip() for name in re.split(r"[|,;\n]", given) if name.strip()]
    calls = [
        {"name": call} if isinstance(call, str) else call for call in (given if isinstance(given, list) else [given])
    ]
    uses = [
        {"name": call["name"], "args": args} if (args := take(dict(call), "input_parameters")) else call["name"]
        for call in calls
    ]
    parts = [check("tools", "expected_tools", called=uses), *(source.unmet(_TOOL, call) for call in calls)]
    if any(uses.count(use) > 1 for use in uses):
        parts.append(unsupported(f"several calls to one tool in {quote(uses, 200)}"))
    return joined(*parts, {"meta": {"expected_tools": calls}} if any(parts[1:]) else {})


def _expectations(given: Any, source: Source) -> Case:
    if not isinstance(given, dict):
        return unsupported(f"expectations {quote(given, 200)}")
    parts = [source.unmet(_EXPECTATIONS, given)]
    for key, lead in (("must", "It must"), ("must_not", "It must not")):
        listed = take(dict(given), key) or []
        for entry in listed if isinstance(listed, list) else [listed]:
            parts.append({"rubric": f"{lead}: {entry}"} if isinstance(entry, str) else unsupported(quote(entry, 200)))
    return joined(*parts)
