"""A set's health, in words and as a page."""

from collections.abc import Sequence

import pandas as pd

from workbench.analysis.health.finding import Finding
from workbench.cases.schema import Case
from workbench.views import html
from workbench.wording import count

MOST_CATEGORIES, MOST_LABELS = 100, 12
_STATES = {False: "fail", None: "unscored", True: "pass"}


def text(found: Sequence[Finding]) -> str:
    lines = (f"{html.MARKS[_STATES[f.ok]]} {f.check}: {f.sentence} {f.remedy}".strip() for f in found)
    return "\n".join([_lead(found), *lines])


def static_html(found: Sequence[Finding], cases: Sequence[Case], coverage: pd.DataFrame) -> str:
    categories = coverage.sum(axis=1).nlargest(MOST_CATEGORIES).index.sort_values()
    drawn = coverage.loc[categories, coverage.sum().nlargest(MOST_LABELS).index]
    return html.render(
        "health.html",
        statements=[(_lead(found), ["Nothing was changed."])],
        notes=[],
        findings=[(_STATES[finding.ok], finding) for finding in found],
        cases={case["id"]: case for case in cases},
        coverage=drawn if drawn.size > 1 else None,
        cut=drawn.size < coverage.size,
    )


def _lead(found: Sequence[Finding]) -> str:
    problems = sum(finding.ok is False for finding in found)
    return f"{count(problems, 'finding') if problems else 'No findings'} in {count(len(found), 'check')}."
