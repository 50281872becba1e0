"""Whether a set deserves trust."""

from collections.abc import Sequence

import pandas as pd

from workbench.analysis.groups import NONE
from workbench.analysis.health import examine
from workbench.store.case_store import CaseStore
from workbench.views import health as views


class Health:
    """A checklist of a set, with the cases concerned and a remedy for each problem. It changes nothing.

    >>> health = tickets.health()
    >>> health.findings, health.coverage
    """

    def __init__(self, store: CaseStore, prompts: Sequence[str]) -> None:
        self._cases = store.snapshot().cases
        self._found = examine(store.folder, self._cases, prompts)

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
        return views.text(self._found)

    def _repr_html_(self) -> str:
        return views.static_html(self._found, self._cases, self.coverage)
