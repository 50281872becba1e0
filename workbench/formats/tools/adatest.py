"""The tools whose rows need only a few changes. OpenAI Evals, and most of Inspect and Ragas, need none."""

from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from workbench.cases.cells import unpacked
from workbench.cases.schema import Case
from workbench.formats.shapes import chat, is_chat, joined, unsupported
from workbench.formats.table import Row, is_blank, spelled
from workbench.formats.tools.assertions import check, contains, equals, metadata
from workbench.wording import quote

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


def pydantic_evals(case: Row, document: Mapping[str, Any]) -> Iterator[Row]:
    inputs, expected = case.pop("inputs"), case.get("expected_output")
    evaluators = [*(case.pop("evaluators", None) or ()), *(document.get("evaluators") or ())]
    sent = {"vars": dict(inputs)} if isinstance(inputs, dict) else {"input": inputs}
    about = metadata(case.pop("metadata", None))
    yield joined(sent, case, about, *(_criteria(evaluator, expected) for evaluator in evaluators))


def _criteria(evaluator: Any, expected: Any) -> Case:
    """An evaluator is written as its name, or as its name and either its first argument or all of them."""
    given: Any
    ((name, given),) = evaluator.items() if isinstance(evaluator, dict) else [(evaluator, {})]
    arguments = given if isinstance(given, dict) else {"rubric" if name == "LLMJudge" else "value": given}
    match name, arguments:
        case "EqualsExpected", _:
            return {} if expected is None else equals(name, expected)
        case "Equals", {"value": value}:
            return equals(name, value)
        case "Contains", {"value": str(value)}:
            return contains(name, [value], str(arguments.get("case_sensitive")).lower() == "false")
        case "LLMJudge", {"rubric": rubric}:
            return {"rubric": rubric}
    return unsupported(f"{name} {quote(given, 200)}" if given else str(name))
