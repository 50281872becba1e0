"""A target described by data: a template, a system prompt and a model."""

from __future__ import annotations

import json
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

from workbench.cases.schema import Case
from workbench.errors import WorkbenchError
from workbench.models.chat import Chat, ChatModel, Model
from workbench.models.choice import Absent, as_model, from_description
from workbench.models.claude import FAST_MODEL
from workbench.redaction import redact_within
from workbench.wording import quote

if TYPE_CHECKING:
    from jinja2 import Environment, Template


class Prompt:
    """A template that is filled in for each case and sent to a model, Claude Haiku unless you name another.

    `{{ input }}` is the case's input and `{{ name }}` one of its vars. Single braces are plain text.

    >>> Prompt("Name the queue for this ticket: {{ input }}", system="Answer in one word.")
    """

    def __init__(self, template: str, *, system: str | None = None, model: Model | str | None = None) -> None:
        from jinja2 import meta

        self.template, self.system, self.model = template, system, as_model(model, FAST_MODEL)
        _compile(system or "")
        _compile(template)
        if not meta.find_undeclared_variables(_environment().parse(template)):
            raise WorkbenchError(
                f"The template {quote(template)} uses no variable, so every case would send the same text. "
                "Write {{ input }}, with double braces, where the case's input belongs."
            )

    def __repr__(self) -> str:
        return f"Prompt({quote(self.template)}, model={self.model.describe()['model']!r})"

    def describe(self) -> dict[str, Any]:
        described: dict[str, Any] = redact_within({"kind": "prompt", "template": self.template, "system": self.system})
        return described | self.model.describe()

    def chat(self, case: Case) -> Chat:
        variables = {**case.get("vars", {}), "input": case["input"]}
        try:
            system = [{"role": "system", "content": _compile(self.system).render(variables)}] if self.system else []
            last = {"role": "user", "content": _compile(self.template).render(variables)}
        except Exception as error:
            raise WorkbenchError(
                f"The template cannot be filled in for case {case['id']!r}: {error}. The case has: "
                f"{', '.join(variables)}. Add the variable to its vars, or correct the template."
            ) from None
        return {"messages": [*system, *case.get("history", ()), last]}


def stored_prompt(target: dict[str, Any], at_hand: Iterable[ChatModel] = ()) -> Prompt | None:
    """The prompt that a run describes, if any. A model that cannot be set up again may be one of those at hand."""
    if "template" not in target:
        return None
    described = {name: value for name, value in target.items() if name not in ("kind", "template", "system")}
    namesakes = [model for model in at_hand if model.describe()["model"] == described["model"]]
    model = next((model for model in namesakes if model.describe() == described), from_description(described))
    if isinstance(model, Absent) and namesakes:
        model = namesakes[0]
    return Prompt(target["template"], system=target["system"], model=model)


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
