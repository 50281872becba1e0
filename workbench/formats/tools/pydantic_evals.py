"""The data sets of pydantic-evals: `inputs`, `expected_output` and `evaluators`."""

from collections.abc import Iterator, Mapping
from typing import Any

from workbench.cases.schema import Case
from workbench.formats.shapes import joined, unsupported
from workbench.formats.table import Row
from workbench.formats.tools.assertions import contains, equals, metadata
from workbench.wording import quote


def from_case(case: Row, document: Mapping[str, Any]) -> Iterator[Row]:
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
