"""Groups of notes, each with a label to accept for its cases."""

from collections.abc import Callable, Sequence

from IPython.display import publish_display_data
from ipywidgets import HTML, GridBox, Layout, VBox

from workbench.analysis.notes import NoteGroup
from workbench.widgets import display
from workbench.widgets.form import Field, Form, Submit, Values
from workbench.wording import count

Accept = Callable[[NoteGroup, str], list[str]]


def show(
    groups: Sequence[tuple[NoteGroup, str]], accept: Accept, around: tuple[str, str], static: str, text: str
) -> None:
    """Each group comes with its page. `around` are the pages above and below them."""
    if not groups:
        publish_display_data({"text/html": static, "text/plain": text})
        return
    cells = [cell for group, page in groups for cell in (HTML(page), _form(group, accept))]
    rows = GridBox(cells, layout=Layout(grid_template_columns="minmax(0, 3fr) minmax(0, 2fr)", grid_gap="0 16px"))
    display.show(VBox([HTML(around[0]), rows, HTML(around[1])]), static, text)


def _form(group: NoteGroup, accept: Accept) -> Form:
    form = Form()

    def draw(label: str, done: str = "Label") -> None:
        field = Field("label", done, value=label, placeholder="a name for this failure", flex="1")
        form.show([field], [Submit("Accept", pressed, "Set this label on the group's cases", on_enter=True)])

    def pressed(values: Values) -> None:
        labelled = accept(group, values["label"])
        draw(values["label"], f"✓ {count(len(labelled), 'case')}")

    draw(group.name if group.criterion else "")
    return form
