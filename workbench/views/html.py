"""The one template environment, which escapes every value, and the styles that all pages share."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any

from workbench import wording

if TYPE_CHECKING:
    from jinja2 import Environment

COLOURS = {"pass": "#0072B2", "fail": "#D55E00", "error": "#CC79A7", "unscored": "#999999"}
LOOKS_LIKE = dict.fromkeys(("fixed", "better", "won"), "pass") | dict.fromkeys(("broken", "worse", "lost"), "fail")
LOOKS_LIKE |= dict.fromkeys(("excluded", "mixed"), "unscored")
"""The status whose colour and mark a case's change has."""
MARKS = {"pass": "✓", "fail": "✗", "error": "!", "unscored": "–"}


class Aside(str):
    """A sentence that a page folds away. No caveat that bears on the verdict is one."""


def render(template: str, /, **values: Any) -> str:
    """Fill a file of `templates/`."""
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from workbench.cases.cells import to_typed
    from workbench.cases.schema import CRITERIA, subject
    from workbench.views import bars, texts

    environment = Environment(
        loader=PackageLoader("workbench.views"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(
        colours=COLOURS, marks=MARKS, looks_like=LOOKS_LIKE, criteria=CRITERIA, styled=True, bar=bars.bar
    )
    environment.tests.update(aside=lambda sentence: isinstance(sentence, Aside))
    environment.filters.update(clip=wording.clip, cell=lambda value, name="": to_typed(name, value))
    environment.filters.update(subject=subject, rendered=texts.rendered, indented=texts.indented, marked=texts.marked)
    return environment
