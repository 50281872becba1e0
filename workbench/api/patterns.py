"""What a run's failures have in common."""

import pandas as pd

from workbench.analysis import patterns
from workbench.analysis.outcome import Outcome
from workbench.store.folder import Folder
from workbench.views import patterns as views


class Patterns:
    """Failures grouped by criterion, error, label, category and likeness of input, largest group first.

    >>> patterns = run.patterns()
    >>> patterns.rows, patterns.confusion
    """

    def __init__(self, folder: Folder, outcome: Outcome) -> None:
        self._outcome = outcome
        failures = patterns.failed_cases(outcome.table)
        self._failures, self._found = len(failures), patterns.find(folder, outcome.table, failures)

    @property
    def rows(self) -> pd.DataFrame:
        """A row for each pattern, with its sentence, some example inputs, and the ids of all its cases."""
        rows = (
            (p.by, p.group, len(p.rows), p.sentence, [r["input"] for r in p.rows[:3]], [r["id"] for r in p.rows])
            for p in self._found
        )
        return pd.DataFrame(rows, columns=["by", "group", "failures", "sentence", "examples", "ids"])

    @property
    def confusion(self) -> pd.DataFrame | None:
        """Counts of results by expected class (rows) and answer (columns). None unless the task is a classification."""
        if (counts := patterns.confusion(self._outcome.table)) is None:
            return None
        answers = [*counts, *(n for n in (patterns.OTHER, patterns.ERROR) if any(n in row for row in counts.values()))]
        cells = [[row[answer] for answer in answers] for row in counts.values()]
        return pd.DataFrame(cells, pd.Index(list(counts), name="expected"), pd.Index(answers, name="observed"))

    def __repr__(self) -> str:
        return views.text(self._outcome, self._failures, self._found)

    def _repr_html_(self) -> str:
        return views.static_html(self._outcome, self._failures, self._found, self.confusion)
