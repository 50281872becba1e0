"""pydantic-evals' datasets. There, `expected_output` decides nothing unless an evaluator reads it."""

from collections.abc import Iterator
from typing import Any

from workbench.cases import values
from workbench.cases.schema import Case
from workbench.formats.shapes import joined, unsupported
from workbench.formats.table import Row
from workbench.formats.tools.assertions import bare_json, contains, equals_text, metadata
from workbench.formats.tools.keys import Keys, Source
from workbench.wording import quote

FILE = Keys("the file", "cases evaluators", "$schema name")
_CASE = Keys("a case", "inputs expected_output evaluators metadata", "name")
_EVALUATORS = {
    "EqualsExpected": Keys("EqualsExpected", harmless="evaluation_name"),
    "Equals": Keys("Equals", "value", "evaluation_name"),
    "Contains": Keys("Contains", "value case_sensitive as_strings", "evaluation_name"),
    "LLMJudge": Keys(
        "LLMJudge", "rubric include_expected_output assertion", "include_input score", reported="model model_settings"
    ),
}
_FIRST_ARGUMENT = {"EqualsExpected": "evaluation_name", "LLMJudge": "rubric"}


def from_case(case: Row, source: Source) -> Iterator[Row]:
    source.report_columns(_CASE, case)
    inputs, expected = case.pop("inputs"), case.pop("expected_output", None)
    written = [*(case.pop("evaluators", None) or ()), *(source.table.document.get("evaluators") or ())]
    evaluators = list(map(_named, written))
    sent = {"vars": dict(inputs)} if isinstance(inputs, dict) else {"input": inputs}
    about = metadata(case.pop("metadata", None))
    answer = {} if expected is None else _answer(expected, [name for name, _ in evaluators], source)
    yield joined(sent, case, about, answer, *(_criteria(name, given, expected, source) for name, given in evaluators))


def _named(evaluator: Any) -> tuple[str, Any]:
    """An evaluator is written as its name, or as its name and either its first argument or all of them."""
    if isinstance(evaluator, dict) and len(evaluator) != 1:
        raise ValueError(f"an evaluator has the keys {quote(list(evaluator))}. Put its arguments under its name")
    return next(iter(evaluator.items())) if isinstance(evaluator, dict) else (str(evaluator), {})


def _answer(expected: Any, evaluators: list[str], source: Source) -> Case:
    if not evaluators:
        source.say("A case has no evaluator in the file, so its expected_output is compared by our own rules.")
        return {"reference" if values.is_prose(expected) else "expected": expected}
    if "EqualsExpected" in evaluators and not values.is_prose(expected):
        return {"expected": expected}
    return {"meta": {"expected_output": expected}}


def _criteria(name: str, given: Any, expected: Any, source: Source) -> Case:
    arguments = given if isinstance(given, dict) else {_FIRST_ARGUMENT.get(name, "value"): given}
    if name in _EVALUATORS and (unmet := source.unmet(_EVALUATORS[name], arguments)):
        return unmet
    ignore_case = _is(arguments.get("case_sensitive"), "false")
    match name, arguments:
        case "EqualsExpected", _:
            return {} if expected is None else _equals(name, expected)
        case "Equals", {"value": value}:
            return _equals(name, value)
        case "Contains", {"value": str(value)} if value:
            return contains(name, [value], ignore_case)
        case "Contains", {"value": int(value) | float(value)} if _is(arguments.get("as_strings"), "true"):
            return contains(name, [str(value)], ignore_case)
        case "LLMJudge", _ if _is(arguments.get("assertion"), "false"):
            source.say("An LLMJudge with `assertion: false` gives a score and no verdict, so it was left out.")
            return {}
        case "LLMJudge", {"rubric": str(rubric)}:
            if expected is not None and _is(arguments.get("include_expected_output"), "true"):
                rubric += f"\nThe expected output is: {values.text(expected)}"
            return {"rubric": rubric}
    return unsupported(f"{name} {quote(given, 200)}" if given else name)


def _equals(name: str, value: Any) -> Case:
    """Anything but text is what a function returned, which reaches a check as JSON."""
    return equals_text(name, value) if isinstance(value, str) else bare_json(name, {"const": value})


def _is(value: Any, truth: str) -> bool:
    """YAML's `False` and `no` reach us as text."""
    return str(value).lower() in (("true", "yes", "on") if truth == "true" else ("false", "no", "off"))
