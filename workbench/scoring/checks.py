"""Applies the entries of a case's `checks` list. Nothing in an output is ever executed."""

import ast
import warnings
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from workbench.cases import check_types as types
from workbench.cases.answers import Output
from workbench.cases.trials import Grade
from workbench.cases.values import answer
from workbench.models.embeddings import embed
from workbench.scoring.fields import NOT_JSON, check_expected, parse_json
from workbench.scoring.text import as_number, bare
from workbench.scoring.tool_calls import check_tools
from workbench.wording import clip, quote

PATTERN_SECONDS = 2
Observation = tuple[bool, str]
"""Whether it holds, and what was seen. The words are true either way, since a check may be negated."""


def apply_check(entry: dict[str, Any], output: Output, said: Sequence[str]) -> Grade:
    name = entry.get("name") or entry["type"]
    try:
        check = types.parse_check(entry)
        if isinstance(check, types.Unsupported):
            return Grade(name, None, f"{check.what} cannot be checked here. Replace it in the case's checks")
        holds, seen = _find(check, output, said)
    except TimeoutError:
        return Grade(name, None, f"the pattern was still searching after {PATTERN_SECONDS} s. Simplify it")
    except Exception as error:
        return Grade(name, None, f"{type(error).__name__}: {error}")
    return Grade(name, holds != check.negate, f"{seen}, and must not" if holds and check.negate else seen)


def _find(check: types.Check, output: Output, said: Sequence[str]) -> Observation:
    import regex

    match check:
        case types.Pattern(pattern=pattern):
            texts = said if check.negate and said else [output.text]  # A ban covers a whole conversation.
            found = any(regex.search(pattern, text, timeout=PATTERN_SECONDS) for text in texts)
            return found, f"{'matches' if found else 'does not match'} /{clip(pattern)}/"
        case types.Number(value=value, tolerance=tolerance):
            if (number := as_number(bare(output))) is None:
                return False, f"not a number: {quote(output.text)}"
            close = abs(number - Decimal(str(value))) <= Decimal(str(tolerance))
            return close, f"{number} is {'' if close else 'not '}within {tolerance:.12g} of {value:.12g}"
        case types.OneOf(values=options):
            found = any(all(v.passed for v in check_expected(output, answer(option) or "")) for option in options)
            return found, f"{quote(output.text)} is {'' if found else 'not '}one of {quote(options)}"
        case types.BareJson():
            valid = parse_json(output, fenced=False) is not NOT_JSON
            return valid, "is bare JSON" if valid else f"not bare JSON: {quote(output.text)}"
        case types.BarePython():
            return _python(check, output)
        case types.BareRegex():
            return _regex(check, output.strip())
        case types.JsonSchema():
            return _schema(check, output)
        case types.Tools():
            return check_tools(check, output.trace)
        case types.Similar(text=text, threshold=threshold):
            first, second = embed([output.text, text])
            similarity = round(float(first @ second), 4)
            return similarity >= threshold, f"has similarity {similarity:.2f} (the threshold is {threshold:g})"
    raise NotImplementedError(type(check).__name__)


def _python(check: types.BarePython, output: str) -> Observation:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(output.strip())
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return False, f"not bare Python: {error}"
    names = [node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)]
    if not names:
        return False, "defines no function or class"
    if check.defines and check.defines not in names:
        return False, f"defines {', '.join(names)}, not {check.defines}"
    return True, f"defines {', '.join(names)}"


def _regex(check: types.BareRegex, output: str) -> Observation:
    import regex

    if "\n" in output or output.startswith("`"):
        return False, f"not a bare regex: {quote(output)}"
    # Compiling unrolls counted repeats, so nested ones in a model's answer could fill the memory.
    if types.unrolled_size(output) > types.MAX_UNROLLED:
        return False, "the regex has too many counted repeats to try"
    try:
        pattern = regex.compile(output)
        missed = [sample for sample in check.matches if not pattern.search(sample, timeout=PATTERN_SECONDS)]
        let_in = [sample for sample in check.rejects if pattern.search(sample, timeout=PATTERN_SECONDS)]
    except (regex.error, RecursionError) as error:
        return False, f"not a valid regex: {error}"
    except TimeoutError:
        return False, f"the regex was still searching after {PATTERN_SECONDS} s"
    faults = [f"does not match {quote(s)}" for s in missed] + [f"wrongly matches {quote(s)}" for s in let_in]
    return not faults, "; ".join(faults) or "matches and rejects the samples"


def _schema(check: types.JsonSchema, output: str) -> Observation:
    fault = _first_fault(output, check.schema)
    return fault is None, fault or "follows the schema"


def _first_fault(output: str, schema: dict[str, Any]) -> str | None:
    from workbench.scoring.schemas import first_fault

    if (data := parse_json(output)) is NOT_JSON:
        return f"not JSON: {quote(str(output))}"
    return first_fault(data, schema, PATTERN_SECONDS)


def schema_fault(output: str, schema: dict[str, Any]) -> str | None:
    """For a Prompt's own schema."""
    try:
        return _first_fault(output, schema)
    except Exception as error:
        return f"it could not be checked ({type(error).__name__}: {error})"
