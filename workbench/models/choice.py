"""Which model a `model=` argument means."""

from workbench.errors import WorkbenchError
from workbench.models.chat import ChatModel, FunctionModel, Model
from workbench.models.claude import Claude
from workbench.wording import quote


def as_model(model: Model | str | None, default: str) -> ChatModel:
    """A model as given, a function wrapped as one, or Claude by its id."""
    if model is None or isinstance(model, str):
        return Claude(model or default)
    if isinstance(model, type) or not (isinstance(model, ChatModel) or callable(model)):
        raise WorkbenchError(f"model={quote(model)} is not a model. Pass wb.Claude() or a function (messages) -> str.")
    return model if isinstance(model, ChatModel) else FunctionModel(model)
