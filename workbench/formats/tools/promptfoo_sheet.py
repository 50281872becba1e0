"""promptfoo's tests as rows of a sheet: variables, `__expected` columns and other columns that start with `__`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from workbench.cases import values
from workbench.formats.table import Row, is_blank
from workbench.formats.tools.keys import Keys, Source
from workbench.formats.tools.promptfoo import from_test
from workbench.formats.tools.promptfoo_assertions import items

_OTHER_COLUMNS = Keys("the columns", harmless="__metric")
_ONE_WORD_TYPES = (
    *("contains", "icontains", "equals", "regex", "similar", "factuality", "javascript", "python", "ruby", "webhook"),
    *("cost", "latency", "levenshtein", "bleu", "gleu", "meteor", "perplexity", "classifier", "moderation", "pi"),
    "guardrails",
)
_SHORT_FORMS = {"grade": "llm-rubric", "fn": "javascript", "eval": "javascript"}
_NEEDS_NO_VALUE = re.compile(
    r"(?:is|i?contains|context|trace|model-graded)-.+|(?:answer|conversation)-relevance|perplexity-score|.+-rubric|.+:.+"
)
_TYPED = re.compile(
    r"(?P<type>(?:not-)?(?:similar:(?:cosine|dot|euclidean)|trajectory:[a-z-]+|[a-z][a-z0-9]*(?:-[a-z0-9]+)*))"
    r"(?:\((?P<threshold>\d+(?:\.\d+)?)\))?(?::(?!//)(?P<value>.*))?",
    re.DOTALL,
)
_THRESHOLD_COLUMN = re.compile(r"__config:__expected([1-9]\d*)?:threshold")


def from_sheet(row: Row, source: Source) -> Iterator[Row]:
    special = {name.lower(): cell for name, cell in row.items() if name.startswith("__") and not is_blank(cell)}
    written = [special.pop(name) for name in list(special) if name.startswith("__expected")]
    assertions = [_assertion(values.text(cell).strip(), source) for cell in written]
    for name in list(special):
        if (found := _THRESHOLD_COLUMN.fullmatch(name)) and (number := int(found[1] or 1)) <= len(assertions):
            assertions[number - 1]["threshold"] = special.pop(name)
    test = {
        "vars": {name: cell for name, cell in row.items() if not name.startswith("__")},
        "assert": assertions,
        "description": special.pop("__description", None),
        "threshold": special.pop("__threshold", None),
        "options": {name: special.pop(f"__{name}") for name in ("prefix", "suffix") if f"__{name}" in special},
        "metadata": {name.removeprefix("__").removeprefix("metadata:"): cell for name, cell in special.items()},
    }
    source.report(_OTHER_COLUMNS, {name: cell for name, cell in special.items() if not name.startswith("__metadata")})
    return from_test(test, source)


def _assertion(cell: str, source: Source) -> dict[str, Any]:
    """A cell that names no type is text to equal. Hyphenated words before a colon are a type, known or not."""
    if not (found := _TYPED.fullmatch(cell)):
        return {"type": "equals", "value": cell}
    name, value = found["type"], found["value"] and found["value"].strip()
    kind = name.removeprefix("not-")
    if value is not None and name in _SHORT_FORMS:
        return {"type": _SHORT_FORMS[name], "value": value}
    if not (kind in _ONE_WORD_TYPES or _NEEDS_NO_VALUE.fullmatch(kind) or (value is not None and "-" in name)):
        if value is not None:
            source.say(f"'{name}:' is no assertion that we know, so the output must equal the whole of such a cell.")
        return {"type": "equals", "value": cell}
    if value and kind.endswith(("-any", "-all")):
        with suppress(ValueError):  # It fails again later, and is then unsupported.
            value = items(value)
    # promptfoo reads a threshold in brackets for similar, and ignores one on a rubric.
    threshold = {"threshold": found["threshold"] or 0.8} if kind == "similar" else {}
    return {"type": name, "value": value, **threshold}
