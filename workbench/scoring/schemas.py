"""Validation by JSON Schema that fetches nothing, and whose patterns have a time limit."""

from collections.abc import Callable, Iterator
from typing import Any

import jsonschema
import regex
from referencing import Registry

from workbench.wording import clip

_READ_KEY_PATTERNS = ("additionalProperties", "unevaluatedProperties")


def first_fault(data: Any, schema: dict[str, Any], seconds: float) -> str | None:
    """Raises TimeoutError. jsonschema's own searches use `re`, which cannot be stopped, so each is replaced."""
    standard = jsonschema.validators.validator_for(schema)

    def finds(pattern: str, text: str) -> bool:
        return regex.search(pattern, text, timeout=seconds) is not None

    def pattern(validator: Any, wanted: str, instance: Any, _: Any) -> Iterator[Any]:
        if isinstance(instance, str) and not finds(wanted, instance):
            yield jsonschema.ValidationError(f"{instance!r} does not match {wanted!r}")

    def pattern_properties(validator: Any, rules: dict[str, Any], instance: Any, _: Any) -> Iterator[Any]:
        for key in instance if isinstance(instance, dict) else ():
            for rule in (rule for wanted, rule in rules.items() if finds(wanted, key)):
                yield from validator.descend(instance[key], rule, path=key)

    def with_keys_found(keyword: Callable[..., Any]) -> Callable[..., Any]:
        def apply(validator: Any, value: Any, instance: Any, part: dict[str, Any]) -> Any:
            if isinstance(instance, dict) and (patterns := part.get("patternProperties")):
                named = {key: True for key in instance if any(finds(wanted, key) for wanted in patterns)}
                part = {name: rule for name, rule in part.items() if name != "patternProperties"}
                part["properties"] = named | part.get("properties", {})
            return keyword(validator, value, instance, part)

        return apply

    keywords = {name: with_keys_found(own) for name in _READ_KEY_PATTERNS if (own := standard.VALIDATORS.get(name))}
    limited = jsonschema.validators.extend(
        standard, {"pattern": pattern, "patternProperties": pattern_properties, **keywords}
    )
    # An empty registry keeps a remote $ref from being fetched.
    fault = jsonschema.exceptions.best_match(limited(_without_dialect(schema), registry=Registry()).iter_errors(data))
    return None if fault is None else f"{fault.json_path}: {clip(fault.message, 200)}"


def _without_dialect(part: Any) -> Any:
    """At a part that names its dialect, jsonschema would go back to its standard validator."""
    if isinstance(part, dict):
        return {key: _without_dialect(item) for key, item in part.items() if key != "$schema" or type(item) is not str}
    return [_without_dialect(item) for item in part] if isinstance(part, list) else part
