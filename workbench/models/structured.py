"""Handing data to a model, and getting JSON back from one that may wrap it in prose."""

import json
import re
from collections.abc import Iterator
from typing import Any

_OBJECT_START = re.compile(r'\{\s*"')
_MAX_FALSE_STARTS = 50


def quoted(data: Any) -> str:
    """Data between tags that nothing in it can close."""
    return "<data>\n" + json.dumps(data, ensure_ascii=False, indent=1).replace("<", "\\u003c") + "\n</data>"


def object_schema(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def subschemas(schema: Any) -> Iterator[dict[str, Any]]:
    """A JSON Schema and all those in it."""
    if isinstance(schema, dict):
        yield schema
        named = (part for key in ("properties", "$defs", "definitions") for part in schema.get(key, {}).values())
        listed = (part for key in ("anyOf", "oneOf", "allOf", "prefixItems") for part in schema.get(key, ()))
        for part in (*named, *listed, schema.get("items")):
            yield from subschemas(part)


def json_objects(text: str) -> list[dict[str, Any]]:
    """The whole JSON objects in a text. One inside a broken object does not count."""
    found, position, false_starts = [], 0, 0
    while (start := _OBJECT_START.search(text, position)) and false_starts < _MAX_FALSE_STARTS:
        try:
            data, position = json.JSONDecoder(strict=False).raw_decode(text, start.start())
            found.append(data)
        except (ValueError, RecursionError) as error:
            position, false_starts = max(getattr(error, "pos", len(text)), start.end()), false_starts + 1
    return found
