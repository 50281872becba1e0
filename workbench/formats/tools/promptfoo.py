"""promptfoo's tests: objects with `vars` and `assert`, and the scenarios that make more of them."""

from collections.abc import Iterator, Mapping
from typing import Any

from workbench.cases import values
from workbench.formats.shapes import joined, unsupported
from workbench.formats.table import ALIASES, MAX_ROWS, Row, spelled
from workbench.formats.tools.assertions import metadata
from workbench.formats.tools.keys import Keys, Source, is_empty
from workbench.formats.tools.promptfoo_assertions import criteria, is_judged
from workbench.formats.tools.promptfoo_variables import combinations, resolved
from workbench.wording import quote

FILE = Keys(
    "the file",
    "tests default_test scenarios",
    "$schema description tags metadata output_path sharing write_latest_results derived_metrics tracing",
)
_SCENARIO = Keys("a scenario", "config tests", "description")
_TEST = Keys("a test", "vars assert options description metadata")
_OPTIONS = Keys(
    "the options",
    "disable_var_expansion disable_default_asserts",
    "run_serially disable_conversation_var",
    reported="provider repeat",
)
_DECISIVE = ("threshold", "assertScoringFunction")
_FOR_THE_JUDGE = ("rubricPrompt", "factuality")


def tests(source: Source) -> Iterator[tuple[str | int, Row]]:
    """Each test with its row or its place. A scenario is each of its configs with each of its tests."""
    document = source.table.document
    scenarios = document.get("scenarios") or []
    if "tests" in document or not scenarios:  # Otherwise the table's rows are the scenarios.
        yield from enumerate(source.table.rows())
    for number, scenario in enumerate(scenarios if isinstance(scenarios, list) else [scenarios], 1):
        given: Row = scenario if isinstance(scenario, dict) else {}
        configs, own = given.get("config", ""), given.get("tests", [{}])
        if not all(isinstance(part, list) and all(isinstance(each, dict) for each in part) for part in (configs, own)):
            raise ValueError(f"scenario {number} needs a list of config and of tests. Other files are never opened")
        if len(configs) * len(own) > MAX_ROWS:
            raise ValueError(f"scenario {number} makes over {MAX_ROWS:,} cases. Split it")
        source.report(_SCENARIO, given)
        for config in configs:
            for test in own:
                yield f"scenario {number}", _merged(config, test)


def from_test(test: Row, source: Source) -> Iterator[Row]:
    default, unmet = source.table.document.get("defaultTest") or {}, []
    if not isinstance(default, dict):
        default, unmet = {}, [unsupported(f"defaultTest: {default}")]
    if (test.get("options") or {}).get("disableDefaultAsserts") is True:
        default = default | {"assert": []}
    test = _merged({key: value for key, value in default.items() if key != "description"}, test)
    options = test["options"]
    if not any(map(is_judged, test["assert"])):
        options = {key: value for key, value in options.items() if key not in _FOR_THE_JUDGE}
    unmet.append(source.unmet(_OPTIONS, options))
    unmet += [unsupported(f"{key}: {quote(value)}") for key in _DECISIVE if not is_empty(value := test.pop(key, None))]
    source.report_columns(_TEST, test)
    # A provider's settings may hold a credential.
    kept = {key: test[key] for key in _TEST.unused(test) if key not in ("provider", "providers")}
    about = joined({"notes": test.get("description")}, metadata(test["metadata"]), kept)
    for written in [test["vars"]] if options.get("disableVarExpansion") else combinations(test["vars"]):
        variables, failed = resolved(written)
        asserted = [criteria(assertion, variables, source) for assertion in test["assert"]]
        unresolved = [unsupported(f"{name}: {quote(written[name], 200)}") for name in failed]
        yield joined({"vars": variables}, about, *asserted, *unresolved, *unmet)


def is_config(document: Mapping[str, Any], names: set[str]) -> bool:
    has_scenarios = "scenarios" in document and ("tests" in document or names >= {"config", "tests"})
    has_vars = "vars" in names and "input" not in map(ALIASES.get, names)
    return "assert" in names or has_vars or has_scenarios or "default_test" in map(spelled, document)


def _merged(first: Row, second: Row) -> Row:
    """The second test's keys win, and its assertions follow the first's."""
    return {
        **first,
        **{key: value for key, value in second.items() if value is not None},
        "vars": _variables(first) | _variables(second),
        "options": (first.get("options") or {}) | (second.get("options") or {}),
        "metadata": (first.get("metadata") or {}) | (second.get("metadata") or {}),
        "assert": [*(first.get("assert") or ()), *(second.get("assert") or ())],
    }


def _variables(test: Row) -> dict[str, Any]:
    given = test.get("vars") or {}
    if not isinstance(found := values.container(given) if isinstance(given, str) else given, dict):
        raise ValueError(f"vars is {quote(given)}. Other files are never opened: write the values here")
    return found
