"""Which model a `model=` argument means."""

import os
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from workbench.errors import WorkbenchError
from workbench.models.chat import Abilities, ChatModel, Endpoint, Model
from workbench.models.claude import Claude
from workbench.models.function_model import FunctionModel
from workbench.models.local import Local
from workbench.models.openai import OpenAI
from workbench.wording import quote


def as_model(model: Model | str | None, default: str) -> ChatModel:
    """A model as given, a function wrapped as one, or Claude by its id."""
    if model is None or isinstance(model, str):
        return Claude(model or default)
    if isinstance(model, type) or not (isinstance(model, ChatModel) or callable(model)):
        raise WorkbenchError(
            f"model={quote(model)} is not a model. Pass wb.Claude(), wb.OpenAI(model) or a function (messages) -> str."
        )
    return model if isinstance(model, ChatModel) else FunctionModel(model)


def from_description(description: dict[str, Any]) -> ChatModel:
    """The model that a stored run describes. A function, or a model at another address, cannot be set up from that."""
    name, options = description["model"], description.get("options", {})
    if description.get("api") == "openai":
        # Only the environment may say where a key is sent, and never a file that came with a checkout.
        if (model := OpenAI(name, **options)).describe() == description:
            return model
    elif name.startswith("claude"):
        beta = {"extra_headers": {"anthropic-beta": description["beta"]}} if "beta" in description else {}
        claude = Claude(name, **options, **beta)
        if claude.describe() == description and os.environ.get("ANTHROPIC_API_KEY"):
            return claude
    elif description.keys() == {"model", "options"} and options.keys() == {"max_tokens", "temperature"}:
        with suppress(WorkbenchError):  # The `local` extra is not installed.
            return Local(name, **options)
    return Absent(description)


@dataclass(frozen=True)
class Absent:
    """Stands for a model whose earlier replies may be reused, but which cannot be called."""

    description: dict[str, Any]
    can = Abilities(reuse=True)

    def describe(self) -> dict[str, Any]:
        return self.description

    def connect(self) -> Endpoint:
        def call(_: object) -> None:
            name = self.description["model"]
            raise WorkbenchError(
                f"A stored run only describes {name}, which is not set up here. A provider needs its key and the same "
                "address. Pass any other model again: judge=wb.Judge(model), wb.Prompt(model=) or .explore(model=)"
            )

        return Endpoint(call, is_async=False)
