"""promptfoo's tests: rows with `__expected` columns, or objects with `vars` and `assert`."""

import re
from collections.abc import Iterator, Mapping
from itertools import product
from math import prod
from typing import Any

from workbench.cases import values
from workbench.cases.check_types import parse_check
from workbench.cases.schema import Case
from workbench.formats.shapes import joined, unsupported
from workbench.formats.table import Row, is_blank
from workbench.formats.tools.assertions import check, contains, equals, literal, metadata
from workbench.wording import quote

_MOST_COMBINATIONS = 1000
# Any other text before a colon is part of a value that the output must equal.
_TYPES = (
    r"i?contains(?:-\w+)?|is-[\w-]+|equals|regex|starts-with|similar|llm-rubric|grade|g-eval|factuality|model-graded-\w+"
    r"|javascript|python|ruby|fn|eval|webhook|cost|latency|levenshtein|rouge-n|bleu|gleu|meteor|perplexity(?:-score)?"
    r"|classifier|moderation|guardrails|answer-relevance|context-\w+|conversation-relevance|finish-reason|word-count"
    r"|select-best|max-score|trace-[\w-]+|tool-call-f1|search-rubric"
)
_IN_A_CELL = re.compile(rf"((?:not-)?(?:{_TYPES}))(?:\(([\d.]+)\))?(?::(.*))?", re.DOTALL)
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")


def from_sheet(row: Row, document: Mapping[str, Any]) -> Iterator[Row]:
    special = {name.lower(): cell for name, cell in row.items() if name.startswith("__") and not is_blank(cell)}
    written = [special.pop(name) for name in list(special) if name.startswith("__expected")]
    test = {
        "vars": {name: cell for name, cell in row.items() if not name.startswith("__")},
        "assert": [_assertion(values.text(cell).strip()) for cell in written],
        "description": special.pop("__description", None),
        "threshold": special.pop("__threshold", None),
        "options": {name: special.pop(f"__{name}") for name in ("prefix", "suffix") if f"__{name}" in special},
        "metadata": {name.removeprefix("__").removeprefix("metadata:"): cell for name, cell in special.items()},
    }
    return from_test(test, document)


def _assertion(cell: str) -> dict[str, Any]:
    if not (found := _IN_A_CELL.fullmatch(cell)):
        return {"type": "equals", "value": cell}
    return {"type": found[1], "threshold": found[2] or 0.8, "value": found[3] and found[3].strip()}


def from_test(test: Row, document: Mapping[str, Any]) -> Iterator[Row]:
    """A variable that is a list of texts makes a case for each, as it does there."""
    default, unmet = document.get("defaultTest") or {}, []
    if not isinstance(default, dict):
        default, unmet = {}, [f"defaultTest: {default}"]
    given = test.get("vars") or {}
    if isinstance(given, str) and (given := values.container(given)) is None:
        raise ValueError(f"vars is {quote(test['vars'])}. Other files are never opened: write the values here")
    options = {**(default.get("options") or {}), **(test.get("options") or {})}
    variables = {**(default.get("vars") or {}), **given}
    unmet += [f"{name}: {value}" for name, value in variables.items() if str(value).startswith("file://")]
    unmet += [
        f"{name}: {options[name]}" for name in ("transform", "transformVars", "prefix", "suffix") if name in options
    ]
    unmet += [f"a pass at a score of {share}" for share in [test.get("threshold") or default.get("threshold")] if share]
    expands = not options.get("disableVarExpansion")
    choices = [
        v if expands and isinstance(v, list) and v and isinstance(v[0], str) else [v] for v in variables.values()
    ]
    if prod(map(len, choices)) > _MOST_COMBINATIONS:
        raise ValueError(f"its lists of values make over {_MOST_COMBINATIONS:,} cases. Write them out")
    rest = {name: test[name] for name in test if name not in ("vars", "assert", "description", "metadata", "threshold")}
    about = joined(metadata(test.get("metadata")), {name: value for name, value in rest.items() if value})
    for combination in product(*choices):
        own = dict(zip(variables, combination, strict=True))
        asserted = [_criteria(each, own) for each in [*(default.get("assert") or ()), *(test.get("assert") or ())]]
        yield joined({"vars": own, "notes": test.get("description")}, about, *asserted, *map(unsupported, unmet))


def _criteria(assertion: dict[str, Any], variables: Mapping[str, Any]) -> Case:
    if assertion.get("weight") == 0:
        return {}
    if assertion.get("type") == "assert-set" and "threshold" not in assertion:
        return joined(*(_criteria(each, variables) for each in assertion["assert"]))

    def filled(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(filled, value))
        if not isinstance(value, str):
            return value
        if value.startswith(("file://", "package:")) or re.search(r"\{[{%]", _VARIABLE.sub("", value)):
            raise ValueError
        return _VARIABLE.sub(lambda found: values.text(variables[found[1]]), value)

    try:
        found = None if "transform" in assertion else _mapped(assertion, filled(assertion.get("value")))
        for entry in (found or {}).get("checks", ()):
            parse_check(entry)
    except (ValueError, KeyError):
        found = None
    return found or unsupported(f"{assertion.get('type')} {quote(assertion.get('value') or assertion, 200)}")


def _mapped(assertion: dict[str, Any], value: Any) -> Case | None:
    name = assertion["type"]
    kind, negate = name.removeprefix("not-"), name.startswith("not-")
    several = [part.strip() for part in value.split(",")] if isinstance(value, str) else value
    if is_blank(value) and kind not in ("is-json", "is-refusal"):
        return None
    if kind.endswith(("-any", "-all")) and not (isinstance(several, list) and several and "" not in several):
        return None
    match kind:
        case "equals":
            return equals(name, value, negate)
        case "contains" | "icontains":
            return contains(name, [value], kind[0] == "i", negate)
        case "contains-any" | "icontains-any":
            return contains(name, several, kind[0] == "i", negate)
        case "contains-all" | "icontains-all" if not negate:
            return joined(*(contains(name, [part], kind[0] == "i") for part in several))
        case "starts-with":
            return check("pattern", name, negate, pattern=rf"\A{literal(value)}")
        case "regex":
            return check("pattern", name, negate, pattern=value)
        case "is-json" if is_blank(value):
            return check("json", name, negate)
        case "is-json" if not negate:
            return joined(check("json", name), check("json_schema", name, schema=values.mapping(value)))
        case "is-refusal":
            return {"refuse": not negate}
        case "similar":
            return check("similar", name, negate, text=value, threshold=float(assertion.get("threshold", 0.75)))
        case "llm-rubric" | "grade" | "g-eval" | "model-graded-closedqa" if not negate and isinstance(value, str):
            return {"rubric": value}
        case "factuality" | "model-graded-factuality" if not negate:
            return {"reference": value}
        case "word-count" if not negate:
            least, most = (value.get("min"), value.get("max")) if isinstance(value, dict) else (value, value)
            return {"min_words": least, "max_words": most}
    return None
