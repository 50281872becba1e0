"""Whether a set deserves trust."""

from collections.abc import Sequence

import pandas as pd

from workbench.analysis.groups import NONE
from workbench.analysis.health import examine
from workbench.analysis.health.finding import Finding
from workbench.cases.schema import Case
from workbench.store.case_store import CaseStore
from workbench.views import html
from workbench.wording import count

MOST_CATEGORIES, MOST_LABELS = 100, 12
_STATES = {False: "fail", None: "unscored", True: "pass"}


class Health:
    """A checklist of a set, with the cases concerned and a remedy for each problem. It changes nothing.

    >>> health = tickets.health()
    >>> health.findings, health.coverage
    """

    def __init__(self, store: CaseStore, prompts: Sequence[str]) -> None:
        self._store, self._cases = store, store.snapshot().cases
        self._found = examine(store, self._cases, prompts)

    @property
    def findings(self) -> pd.DataFrame:
        """A row for each check, problems first. `ok` is missing where a check could not be made."""
        rows = ((f.check, f.ok, len(f.ids), f.sentence, f.remedy, list(f.ids)) for f in self._found)
        frame = pd.DataFrame(rows, columns=["check", "ok", "count", "finding", "remedy", "ids"])
        return frame.astype({"ok": "boolean"}).set_index("check")

    @property
    def coverage(self) -> pd.DataFrame:
        """How many cases each category (rows) has for each label (columns)."""
        category, label = (
            pd.Series([case.get(name, NONE) for case in self._cases], name=name) for name in ("category", "label")
        )
        return pd.crosstab(category, label)

    def __repr__(self) -> str:
        return _text(self._found)

    def _repr_html_(self) -> str:
        return _static_html(self._found, self._store.hold_out().shown(self._cases), self.coverage)


def _text(found: Sequence[Finding]) -> str:
    lines = (f"{html.MARKS[_STATES[f.ok]]} {f.title}: {f.sentence} {f.remedy}".strip() for f in found)
    return "\n".join([_lead(found), *lines])


def _static_html(found: Sequence[Finding], cases: Sequence[Case], coverage: pd.DataFrame) -> str:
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
