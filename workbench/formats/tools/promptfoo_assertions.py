"""One promptfoo assertion as criteria of ours that give the same verdict, or as an unsupported check."""

import re
from collections.abc import Mapping
from typing import Any

from workbench.cases import values
from workbench.cases.check_types import parse_check
from workbench.cases.schema import Case
from workbench.formats.shapes import joined, unsupported
from workbench.formats.tools import javascript
from workbench.formats.tools.assertions import bare_json, check, contains, equals_text, literal
from workbench.formats.tools.keys import Keys, Source
from workbench.formats.tools.promptfoo_variables import filled
from workbench.wording import quote

_SET = Keys("an assert-set", "type assert", "metric weight")
_BY_CODE = Keys("an assertion", "type value weight", "metric threshold provider rubric_prompt")
_BY_JUDGE = Keys("a graded assertion", "type value weight", "metric", reported="provider")
_SIMILAR = Keys("a similar assertion", "type value weight threshold", "metric rubric_prompt", reported="provider")
_WORD_COUNT = Keys("a word-count", "min max")

_RUBRICS = ("llm-rubric", "g-eval", "model-graded-closedqa")
_FACTUALITY = ("factuality", "model-graded-factuality")
_OTHER_METHODS = {
    "similar": "similar is measured with another embedding model here, so check its threshold.",
    "is-refusal": "is-refusal is decided by the judge here, where promptfoo looks for set phrases.",
    "g-eval": "g-eval is a rubric that passes or fails here, where promptfoo needs a score of 0.7.",
}
_ITEM = re.compile(r'(?:"((?:\\["\\]|""|[^"])*+)"\s*|([^",][^,]*))(?:,[\s,]*|\Z)')


def criteria(assertion: Mapping[str, Any], variables: Mapping[str, Any], source: Source) -> Case:
    name = assertion["type"]
    if name == "assert-set":
        return source.unmet(_SET, assertion) or joined(*(criteria(a, variables, source) for a in assertion["assert"]))
    if assertion.get("weight") == 0:
        return {}
    kind, value = name.removeprefix("not-"), assertion.get("value")
    try:
        found = _mapped(assertion, filled(value, variables), source)
        for entry in found.get("checks", ()):
            parse_check(entry)
    except ValueError, TypeError:
        found = {}
    if not found:
        return unsupported(name if value is None else f"{name} {quote(value, 200)}")
    keys = _SIMILAR if kind == "similar" else _BY_JUDGE if is_judged(assertion) else _BY_CODE
    if unmet := source.unmet(keys, assertion):
        return joined(*(unsupported(f"{name} {quote(value, 200)} with {each['what']}") for each in unmet["checks"]))
    if kind in _OTHER_METHODS:
        source.say(_OTHER_METHODS[kind])
    return found


def is_judged(assertion: Mapping[str, Any]) -> bool:
    if assertion["type"] == "assert-set":
        return any(map(is_judged, assertion["assert"]))
    return assertion["type"] in (*_RUBRICS, *_FACTUALITY)


def items(written: str) -> list[str]:
    """Texts between commas. One in double quotes may hold commas."""
    found, at = [], len(written) - len(re.sub(r"\A[\s,]+", "", written))
    while at < len(written):
        if not (item := _ITEM.match(written, at)):
            raise ValueError("its quotes do not pair up")
        found.append(item[2].strip() if item[1] is None else re.sub(r'\\(["\\])|"(")', r"\1\2", item[1]))
        at = item.end()
    return found


def _mapped(assertion: Mapping[str, Any], value: Any, source: Source) -> Case:
    """Empty if it has no equal."""
    name = assertion["type"]
    kind, negate = name.removeprefix("not-"), name.startswith("not-")
    match kind, value:
        case "equals", dict() | list():
            return {} if negate else bare_json(name, {"const": value})
        case "equals", _:
            return equals_text(name, javascript.text(value), negate)
        case "is-json", None | "":
            return check("json", name, negate)
        case "is-refusal", _:
            return {"refuse": not negate}
        case _, None | "" | bool():
            return {}
        case "contains" | "icontains", _:
            return contains(name, [javascript.text(value)], kind == "icontains", negate)
        case "contains-any" | "icontains-any" | "contains-all" | "icontains-all", str() | list():
            return _several(name, items(value) if isinstance(value, str) else list(map(javascript.text, value)))
        case "starts-with", str():
            return check("pattern", name, negate, pattern=rf"\A{literal(value)}")
        case "regex", str():
            if re.search(r"(?:(?<!\\)\.|\\[SWD]\]?|\[\^[^\]]*\])\{\d", value):
                source.say("A regex counts characters. An emoji is one character here, and two in promptfoo.")
            return check("pattern", name, negate, pattern=javascript.pattern(value))
        case "is-json", _ if not negate:
            return bare_json(name, javascript.schema(values.mapping(value)))
        case "word-count", _:
            return _word_count(name, value if isinstance(value, dict) else {"min": value, "max": value})
        case "similar", str():
            return check("similar", name, negate, text=value, threshold=float(assertion.get("threshold", 0.75)))
        case _, str() if name in _RUBRICS and value.strip():
            return {"rubric": value}
        case _, str() if name in _FACTUALITY and value.strip():
            return {"reference": value}
    return {}


def _several(name: str, options: list[str]) -> Case:
    negate, ignore_case = name.startswith("not-"), "icontains" in name
    if not options or "" in options:
        return {}
    if name.endswith("-any"):
        return contains(name, options, ignore_case, negate)
    return {} if negate else joined(*(contains(name, [option], ignore_case) for option in options))


def _word_count(name: str, limits: dict[str, Any]) -> Case:
    """There, a word is whatever lies between spaces. Our `max_words` skips a lone dash and splits Chinese."""
    if not limits or _WORD_COUNT.unused(limits):
        return {}
    least, most = (values.whole_number(limits[end]) if end in limits else None for end in ("min", "max"))
    space, word = f"[{javascript.SPACE}]*+", f"[^{javascript.SPACE}]++"
    times = f"{{{least or 0},{'' if most is None else most}}}"
    return check(
        "pattern", name, name.startswith("not-"), pattern=rf"(?#{times} words)\A{space}(?:{word}{space}){times}\Z"
    )
