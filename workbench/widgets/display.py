"""Shows a widget while its kernel lives, and a static page whenever it does not."""

from collections.abc import Callable
from uuid import uuid4

from IPython.display import display
from ipywidgets import Button, Layout, VBox, Widget

from workbench.views import html


def show(widget: Widget, static_html: str, text: str) -> Callable[[str], None]:
    """Returns a function that replaces the static page, which is what a saved notebook holds.

    They are two outputs because JupyterLab shows an error for a widget with no kernel, and never its fallback.
    """
    name = f"wb-{uuid4().hex}"

    def still(page: str) -> dict[str, str]:
        return {"text/html": html.render("still.html", name=name, page=page), "text/plain": text}

    handle = display(still(static_html), raw=True, display_id=True)
    live = VBox([widget], _dom_classes=[f"{name}-live"])
    view = {"version_major": 2, "version_minor": 0, "model_id": live.model_id}
    display({"application/vnd.jupyter.widget-view+json": view, "text/plain": ""}, raw=True)
    return lambda page: handle.update(still(page), raw=True)


def veiled(rows: Widget, held_out: bool) -> Widget:
    """Keeps the rows of a hold-out run out of sight until they are asked for."""
    if not held_out:
        return rows
    button = Button(
        description="Show the hold-out rows",
        tooltip="Tuning on what you read there spoils them as a test",
        layout=Layout(width="max-content"),
    )
    box = VBox([button])
    button.on_click(lambda _: setattr(box, "children", [rows]))
    return box
