"""A target described by data: a template, a system prompt and a model."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, NoReturn

from workbench.cases import values
from workbench.cases.schema import Case
from workbench.errors import WorkbenchError, at_least_one
from workbench.models.chat import Chat, ChatModel, Model
from workbench.models.choice import Absent, as_model, from_description
from workbench.models.claude import FAST_MODEL
from workbench.models.media import with_files
from workbench.models.tools import Toolbox, Tools, describe_tools
from workbench.redaction import redact_within
from workbench.wording import quote

if TYPE_CHECKING:
    from jinja2 import Environment, Template


MAX_STEPS = 10
_OWN = ("kind", "template", "system", "schema", "tools", "max_steps")
"""In a description, beside the model's keys."""


class Prompt:
    """A template that is filled in for each case and sent to a model, Claude Haiku unless you name another.

    `{{ input }}` is the case's input and `{{ name }}` one of its vars. Single braces are plain text.

    tools: functions that the model may call, in up to `max_steps` steps for each reply. For tools that hold state,
        a function of the case's vars that returns them afresh for each try.
    schema: a pydantic model or a JSON Schema that the reply must follow.

    >>> Prompt("Name the queue for this ticket: {{ input }}", system="Answer in one word.")
    """

    def __init__(
        self,
        template: str,
        *,
        system: str | None = None,
        model: Model | str | None = None,
        tools: Tools | None = None,
        schema: Any = None,
        max_steps: int = MAX_STEPS,
    ) -> None:
        from jinja2 import meta

        self.template, self.system, self.model = template, system, as_model(model, FAST_MODEL)
        self.tools, self.max_steps = tools or None, at_least_one("max_steps", max_steps)
        self.schema = None if schema is None else _json_schema(schema)
        self.toolbox = None if not tools or callable(tools) else Toolbox(tools)
        _compile(system or "")
        _compile(template)
        self._is_fixed = not meta.find_undeclared_variables(_environment().parse(template))
        if self._is_fixed and re.search(r"\{\s*\w+\s*\}", template):
            raise self._same_for_all()
        if tools and not self.model.can.tools:
            name = self.model.describe()["model"]
            raise WorkbenchError(f"The model {name} cannot be given tools. Define it as `def {name}(messages, tools)`.")

    def __repr__(self) -> str:
        return f"Prompt({quote(self.template)}, model={self.model.describe()['model']!r})"

    @property
    def is_reusable(self) -> bool:
        """Whether data says all that affects its replies. What a tool does cannot be told."""
        return self.model.can.reuse and not self.tools

    def reworded(self, template: str, system: str | None) -> Prompt:
        kept: dict[str, Any] = {name: getattr(self, name) for name in ("model", "tools", "schema", "max_steps")}
        return Prompt(template, system=system, **kept)

    def describe(self) -> dict[str, Any]:
        described: dict[str, Any] = redact_within({"kind": "prompt", "template": self.template, "system": self.system})
        if self.schema:
            described["schema"] = self.schema
        if self.tools:
            described |= {"tools": describe_tools(self.tools), "max_steps": self.max_steps}
        return described | self.model.describe()

    def chat(self, case: Case) -> Chat:
        if self._is_fixed and "files" not in case:
            raise self._same_for_all()
        variables = {**case.get("vars", {}), "input": case["input"]}
        try:
            system = [{"role": "system", "content": _compile(self.system).render(variables)}] if self.system else []
            asked = _compile(self.template).render(variables)
        except Exception as error:
            raise WorkbenchError(
                f"The template cannot be filled in for case {case['id']!r}: {error}. The case has: "
                f"{', '.join(variables)}. Add the variable to its vars, or correct the template."
            ) from None
        if self._is_fixed and case["input"].strip():
            asked = f"{asked}\n\n{case['input']}"
        if self.schema and not (self.model.can.schemas and self.model.can.reads_schemas):
            asked += f"\n\nReply only with JSON that follows this schema: {json.dumps(self.schema)}"
        last = {"role": "user", "content": with_files(asked, case.get("files", ()))}
        chat: Chat = {"messages": [*system, *case.get("history", ()), last]}
        return chat | {"schema": self.schema, "users_schema": True} if self.schema else chat

    def _same_for_all(self) -> WorkbenchError:
        return WorkbenchError(
            f"The template {quote(self.template)} uses no variable, so every case would send the same text. "
            "Write {{ input }}, with double braces, where the case's input belongs."
        )


def stored_prompt(target: dict[str, Any], at_hand: Iterable[ChatModel] = ()) -> Prompt | None:
    """The prompt that a run describes, if any. A model that cannot be set up again may be one of those at hand.

    Tools cannot be, so a prompt that had some can be read and not run.
    """
    if "template" not in target:
        return None
    described = {name: value for name, value in target.items() if name not in _OWN}
    namesakes = [model for model in at_hand if model.describe()["model"] == described["model"]]
    model = next((model for model in namesakes if model.describe() == described), from_description(described))
    if isinstance(model, Absent) and namesakes:
        model = namesakes[0]
    prompt = Prompt(target["template"], system=target["system"], model=model, schema=target.get("schema"))
    if "tools" in target:
        prompt.tools, prompt.max_steps = absent_tools, target["max_steps"]
    return prompt


def absent_tools() -> NoReturn:
    raise WorkbenchError("A stored run only names its tools. Pass them again: wb.Prompt(..., tools=[...]).")


def _json_schema(schema: Any) -> dict[str, Any]:
    import jsonschema
    import pydantic

    try:
        if not isinstance(schema, Mapping):
            return pydantic.TypeAdapter(schema).json_schema()
        jsonschema.validators.validator_for(schema).check_schema(plain := values.plain(schema))
        if plain.keys().isdisjoint(("type", "anyOf", "oneOf", "allOf", "enum", "$ref")):
            raise ValueError("it has no type")
        return dict(plain)
    except (pydantic.PydanticUserError, jsonschema.SchemaError, NameError, SyntaxError, TypeError, ValueError) as error:
        fault = str(error).partition("\n")[0]
        raise WorkbenchError(f"schema={quote(schema)} is not a pydantic model or a JSON Schema: {fault}") from None


@cache
def _environment() -> Environment:
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    environment = ImmutableSandboxedEnvironment(
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        comment_start_string="\0{#",  # "{#" is ordinary text in a prompt, and would swallow what follows it.
        finalize=lambda value: json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value,
    )
    environment.globals.clear()  # Otherwise a missing variable called `range` or `namespace` would not be missed.
    return environment


@cache
def _compile(template: str) -> Template:
    from jinja2 import TemplateSyntaxError

    try:
        return _environment().from_string(template)
    except TemplateSyntaxError as error:
        fault = str(error.message).rstrip(".")
        raise WorkbenchError(
            f"Line {error.lineno} of the template {quote(template)} is not valid: {fault}. Variables look "
            "like {{ input }}. To send double braces as text, put them between {% raw %} and {% endraw %}."
        ) from None
