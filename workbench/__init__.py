"""Build an eval set in a notebook, run your prompt or app over it, and see whether v2 beats v1.

>>> import workbench as wb
>>> tickets = wb.EvalSet("golden/tickets")
>>> tickets.add("I was charged twice.", expected="billing")
>>> wb.compare(tickets.run(old_app, name="v1"), tickets.run(new_app, name="v2"))
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from workbench.api.comparison import Comparison as Comparison
    from workbench.api.comparison import compare as compare
    from workbench.api.evalset import EvalSet as EvalSet
    from workbench.api.importing import read_cases as read_cases
    from workbench.api.run import Run as Run
    from workbench.cases.answers import Output as Output
    from workbench.cases.trials import Score as Score
    from workbench.errors import WorkbenchError as WorkbenchError
    from workbench.models.claude import Claude as Claude
    from workbench.models.embeddings import embed as embed
    from workbench.models.local import Local as Local
    from workbench.models.openai import OpenAI as OpenAI
    from workbench.models.prompt import Prompt as Prompt
    from workbench.scoring.judge import Judge as Judge

_HOMES = {
    "Claude": "models.claude",
    "Comparison": "api.comparison",
    "EvalSet": "api.evalset",
    "Judge": "scoring.judge",
    "Local": "models.local",
    "OpenAI": "models.openai",
    "Output": "cases.answers",
    "Prompt": "models.prompt",
    "Run": "api.run",
    "Score": "cases.trials",
    "WorkbenchError": "errors",
    "compare": "api.comparison",
    "embed": "models.embeddings",
    "read_cases": "api.importing",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    # Each name is imported on first use, so a script pays only for what it touches.
    if name not in _HOMES:
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"workbench.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
