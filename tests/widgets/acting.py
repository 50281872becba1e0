"""What the browser sends to a grid."""

from workbench.errors import WorkbenchError


def act(grid, name="look", query=None, **details):
    """Gives the answer, and raises its problem."""
    reply = grid.on_act({"name": name, "window": {"query": query or {}}, **details})
    if "problem" in reply:
        raise WorkbenchError(reply["problem"])
    return reply


def shown(grid, name="input", **query):
    return [row["cells"].get(name, "") for row in act(grid, query=query)["view"]["rows"]]


def typed(grid, key, name, text, **details):
    return act(grid, "set", keys=[key], names=[name], text=text, **details)


def paste(grid, text, keys=(), names=("input", "expected"), **details):
    return act(grid, "paste", text=text, keys=list(keys), names=list(names), **details)
