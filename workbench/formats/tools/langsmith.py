"""LangSmith's examples, whose `inputs` and `outputs` are objects with names of the user's own."""

from collections.abc import Iterator
from typing import Any

from workbench.cases.cells import unpacked
from workbench.cases.schema import Case
from workbench.formats.shapes import joined, unsupported
from workbench.formats.table import ALIASES, ANSWER, Row, spelled
from workbench.formats.tools.assertions import metadata
from workbench.formats.tools.keys import Keys, Source, take
from workbench.formats.tools.turns import conversation, fields_of, is_conversation

_EXAMPLE = Keys(
    "an example",
    "inputs outputs run_type attachments attachment_urls",
    "name created_at modified_at dataset_id dataset_name source_run_id",
)
_OTHER_OUTPUTS = Keys("the outputs")


def from_example(row: Row, source: Source) -> Iterator[Row]:
    source.report_columns(_EXAMPLE, row)
    inputs, outputs = unpacked(take(row, "inputs")), unpacked(take(row, "outputs"))
    parts = [_sent(inputs, source), metadata(unpacked(take(row, "metadata")))]
    if isinstance(row.get("split"), list):
        parts.append({"meta": {"split": row.pop("split")}})
    if unpacked(take(row, "attachments")) or unpacked(take(row, "attachment_urls")):
        parts.append(unsupported("an attachment"))
    if row.get("run_type"):
        source.say("These are runs, so their outputs are what the application said, and went to meta.")
        parts.append({"meta": {"output": outputs}})
    elif outputs not in (None, {}):
        parts.append(_answer(outputs, source))
    yield joined(row, *parts)


def _sent(inputs: Any, source: Source) -> Case:
    if not isinstance(inputs, dict):
        return conversation(inputs, source) if is_conversation(inputs) else {"input": inputs}
    chats = [name for name, value in inputs.items() if is_conversation(value)]
    if len(chats) == 1 and ALIASES.get(spelled(chats[0])) == "input":
        others = {name: value for name, value in inputs.items() if name != chats[0]}
        return joined(conversation(inputs[chats[0]], source), {"vars": others})
    return {"vars": dict(inputs)}


def _answer(outputs: Any, source: Source) -> Case:
    """The only output, or the one named as an answer is. Otherwise they are the fields of one expected object."""
    if not isinstance(outputs, dict):
        return {"expected_output": _said(outputs)}
    named = [
        name for name in outputs if ALIASES.get(spelled(name)) == ANSWER or spelled(name) in ("output", "reference")
    ]
    if len(chosen := named or list(outputs)) != 1:
        source.say("The outputs have several names, so the reply must be a JSON object with all of them.")
        return {"expected_output": outputs}
    others = {name: value for name, value in outputs.items() if name != chosen[0]}
    source.report(_OTHER_OUTPUTS, others)
    return {"expected_output": _said(outputs[chosen[0]]), "meta": others}


def _said(value: Any) -> Any:
    """The words of a message, or of the last of several."""
    messages = value if isinstance(value, list) else [value]
    return fields_of(messages[-1]).get("content") if is_conversation(messages) else value
