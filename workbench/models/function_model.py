"""A user's function in the place of a model."""

from collections.abc import Callable, Collection
from copy import deepcopy
from functools import cached_property
from typing import Any

from workbench.models import completions_api
from workbench.models.chat import Abilities, Chat, Endpoint
from workbench.models.functions import is_async, name_of, signature_of, source_of


class FunctionModel:
    """It gets the turns in OpenAI's form, and `tools` and `schema` too if it has parameters of those names."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        try:
            takes: Collection[str] = signature_of(function).parameters
        except ValueError:
            takes = ()
        self.can = Abilities(tools="tools" in takes, schemas="schema" in takes)

    def describe(self) -> dict[str, Any]:
        return {"model": name_of(self.function), **self._source}

    def connect(self) -> Endpoint:
        def call(chat: Chat) -> Any:
            named: dict[str, Any] = {"tools": completions_api.tools(chat)} if "tools" in chat else {}
            if self.can.schemas and "schema" in chat:
                named["schema"] = chat["schema"]
            return self.function(deepcopy(completions_api.turns(chat)), **deepcopy(named))

        return Endpoint(call, is_async(self.function), function=self.function)

    @cached_property
    def _source(self) -> dict[str, str]:
        return source_of(self.function)
