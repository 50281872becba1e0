"""A calibration, with the judge's rubric to edit and try on the marked outputs."""

from collections.abc import Callable, Mapping
from typing import Any

from IPython.display import publish_display_data
from ipywidgets import HTML, VBox

from workbench.scoring.judge import Rubric, by_name
from workbench.views import html
from workbench.widgets import display
from workbench.widgets.form import Field, Form, Submit, Values


def show(page: str, text: str, judge: Mapping[str, Any] | None, tried: Callable[[Rubric], str]) -> None:
    """`judge` is as a run describes it. `tried` gives the page for another rubric."""
    if judge is None:
        publish_display_data({"text/html": page, "text/plain": text})
        return
    criteria, form, outcome = by_name(judge["rubric"]) or {"rubric": ""}, Form(), HTML()

    def pressed(values: Values) -> None:
        typed = {name: values[name] for name in criteria if values[name].strip()}
        rubric = typed if isinstance(judge["rubric"], Mapping) else typed.get("rubric")
        outcome.value = tried(rubric) + html.render("keep_rubric.html", rubric=repr(rubric))

    form.show(
        [
            Field(name, name, value=text, placeholder="What a good reply does", flex="100%")
            for name, text in criteria.items()
        ],
        [Submit("Judge the marked outputs again", pressed, "Nothing is stored", on_enter=True)],
    )
    heading = HTML(
        html.render("summary.html", statements=[("", ["Edit the rubric, and see whether it agrees better:"])], notes=[])
    )
    display.show(VBox([HTML(page), heading, form, outcome]), page, text)
