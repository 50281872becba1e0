"""The tools whose rows need only a few changes. OpenAI Evals, and most of Inspect and Ragas, need none."""

from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from workbench.cases.cells import unpacked
from workbench.formats.names import spelled
from workbench.formats.shapes import chat, is_chat, joined, unsupported
from workbench.formats.table import Row, is_blank
from workbench.formats.tools.assertions import check, metadata

Document = Mapping[str, Any]


def _take(row: Row, name: str) -> Any:
    key = next((key for key in row if spelled(key) == name), None)
    return None if key is None or is_blank(value := row.pop(key)) else value


def workbench(row: Row, _: Document) -> Iterator[Row]:
    """A set's own cases.jsonl."""
    if not row.get("retired"):
        yield {name: value for name, value in row.items() if name not in ("given", "was", "retired")}


def adatest(row: Row, _: Document) -> Iterator[Row]:
    """`label` says whether `output` was acceptable, so a failed one is an answer not to give."""
    label, output, topic = (_take(row, name) for name in ("label", "output", "topic"))
    if label == "topic_marker":
        return
    verdicts = {"pass": {"expected_output": output}, "fail": check("one_of", "not_as_before", True, values=[output])}
    own = {"id": _take(row, "column_1"), "category": unquote(topic or ""), "notes": _take(row, "description")}
    yield joined(row, own, verdicts.get(label, {}) if output else {}, {"meta": {"label": label, "output": output}})


def deepeval(row: Row, _: Document) -> Iterator[Row]:
    parts = [metadata(unpacked(_take(row, "additional_metadata"))), {"notes": _take(row, "comments")}]
    if tools := unpacked(_take(row, "expected_tools")):
        parts.append(check("tools", "expected_tools", called=[tool["name"] for tool in tools]))
    if "scenario" in map(spelled, row):
        turns = unpacked(_take(row, "turns"))
        parts += [chat(turns)] if is_chat(turns) else [{"input": ""}, unsupported("a simulated conversation")]
        parts.append({"rubric": _take(row, "expected_outcome")})
    yield joined(row, *parts)


def ragas(row: Row, _: Document) -> Iterator[Row]:
    """There, `answer` is what the application replied."""
    if truths := unpacked(_take(row, "ground_truths")):
        row["ground_truth"] = "\n".join(truths) if isinstance(truths, list) else truths
    yield {"output" if spelled(name) == "answer" else name: value for name, value in row.items()}


def inspect(row: Row, _: Document) -> Iterator[Row]:
    """The target is a letter that points into the choices, which a template or function must show."""
    choices = unpacked(_take(row, "choices"))
    listed = [choice.strip() for choice in choices.split(",")] if isinstance(choices, str) else choices
    yield row | ({"vars": {"choices": listed}} if listed else {})
