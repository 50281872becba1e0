"""A chat as a request to OpenAI's Chat Completions API, which most other servers speak too."""

from copy import deepcopy
from pathlib import Path
from typing import Any

from workbench.cases.files import kind_of
from workbench.cases.messages import Turn
from workbench.models.chat import Chat
from workbench.models.media import Block, base64_of, inlined
from workbench.models.structured import subschemas

_NOT_STRICT = {"oneOf", "allOf", "not", "if", "prefixItems", "uniqueItems", "patternProperties", "propertyNames"}


def turns(chat: Chat) -> list[Turn]:
    return [
        turn.get("native") or {name: value for name, value in inlined(turn, _file).items() if name != "failed"}
        for turn in chat["messages"]
    ]


def tools(chat: Chat) -> list[dict[str, Any]]:
    return [{"type": "function", "function": tool} for tool in chat.get("tools", ())]


def response_format(schema: dict[str, Any]) -> dict[str, Any]:
    """OpenAI holds a reply to a schema only if that is strict: every object closed, and all its properties required."""
    closed = deepcopy(schema)
    for part in subschemas(closed):
        if "properties" in part:
            fillable = [
                name for name, field in part["properties"].items() if isinstance(field, dict) and "default" in field
            ]
            part["required"] = list(dict.fromkeys([*part.get("required", ()), *fillable]))
            part.setdefault("additionalProperties", False)
    for part in subschemas(closed):
        if "default" in part and (part["default"] is None or "$ref" in part):
            del part["default"]
        if "$ref" in part and len(part) > 1:  # A reference may have nothing beside it.
            part["anyOf"] = [{"$ref": part.pop("$ref")}]
    strict = closed.get("type") == "object" and all(map(_is_strict, subschemas(closed)))
    return {
        "type": "json_schema",
        "json_schema": {"name": "reply", "schema": closed if strict else schema, "strict": strict},
    }


def _is_strict(part: dict[str, Any]) -> bool:
    if not _NOT_STRICT.isdisjoint(part):
        return False
    if part.get("type") != "object" and "properties" not in part:
        return not part.keys().isdisjoint(("type", "anyOf", "$ref"))
    return part.get("additionalProperties") is False and set(part.get("required", ())) == set(
        part.get("properties", ())
    )


def _file(path: Path) -> Block:
    url = "data:{};base64,{}".format(*base64_of(path))
    if kind_of(path) == "pdf":
        return {"type": "file", "file": {"filename": "document.pdf", "file_data": url}}
    return {"type": "image_url", "image_url": {"url": url}}
