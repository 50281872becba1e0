"""What a run's failures have in common."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

import pandas as pd

from workbench.analysis import patterns
from workbench.analysis.classes import confusion
from workbench.analysis.patterns import Pattern
from workbench.analysis.runs import MarkedRun
from workbench.cases.selection import HoldOut
from workbench.views import figures, html
from workbench.wording import count

OF_EACH_KIND = 3


class Patterns:
    """Failures grouped by criterion, error, label, category and likeness of input, largest group first.

    >>> patterns = run.patterns()
    >>> patterns.rows, patterns.confusion
    """

    def __init__(self, run: MarkedRun) -> None:
        self._run = run
        self._among = cache(self._find)
        self._among(run.hold_out)

    def _find(self, held: HoldOut) -> tuple[int, list[patterns.Pattern]]:
        table = held.shown_in(self._run.table)
        failures = patterns.failed_cases(table)
        return len(failures), patterns.find(self._run.store.folder, table, failures)

    @property
    def rows(self) -> pd.DataFrame:
        """A row for each pattern, with its sentence, some example inputs, and the ids of all its cases."""
        rows = (
            (p.by, p.group, len(p.rows), p.sentence, [r["input"] for r in p.rows[:3]], [r["id"] for r in p.rows])
            for p in self._among(self._run.hold_out)[1]
        )
        return pd.DataFrame(rows, columns=["by", "group", "failures", "sentence", "examples", "ids"])

    @property
    def confusion(self) -> pd.DataFrame | None:
        """Counts of results by expected class (rows) and answer (columns). None unless the task is a classification."""
        return figures.matrix(counts) if (counts := confusion(self._run.shown)) else None

    def __repr__(self) -> str:
        return _text(self._run, *self._among(self._run.hold_out))

    def _repr_html_(self) -> str:
        return _static_html(self._run, *self._among(self._run.hold_out))


def _text(run: MarkedRun, failures: int, found: Sequence[Pattern]) -> str:
    shown = _shown(found)
    return "\n".join([_lead(run, failures, shown), *(pattern.sentence for pattern in shown)])


def _static_html(run: MarkedRun, failures: int, found: Sequence[Pattern]) -> str:
    shown = _shown(found)
    classes = figures.classes_of(confusion(run.shown))
    notes = [f"All {len(found):,} groups are in .rows"] if len(found) > len(shown) else []
    notes += ["The matrix is in .confusion"] if classes and classes.matrix is None else []
    return html.render(
        "patterns.html",
        statements=[
            (_lead(run, failures, shown), ["These are the largest groups. A case can be in several."] if shown else [])
        ],
        notes=notes,
        patterns=shown,
        failures=failures,
        classes=classes if failures else None,
    )


def _lead(run: MarkedRun, failures: int, shown: Sequence[Pattern]) -> str:
    lead = f"{run.info.name}: {count(failures, 'failing case')}"
    if hidden := run.hidden:
        lead += f", leaving out {count(hidden, 'hold-out result')}"
    return f"{lead}, with nothing in common." if failures > 1 and not shown else f"{lead}."


def _shown(found: Sequence[Pattern]) -> list[Pattern]:
    """The largest of each kind."""
    seen: Counter[str] = Counter()
    shown = []
    for pattern in found:
        seen[pattern.by] += 1
        if pattern.telling and len(pattern.rows) > 1 and seen[pattern.by] <= OF_EACH_KIND:
            shown.append(pattern)
    return shown or [pattern for pattern in found if len(pattern.rows) > 1 and pattern.by == "criterion"]
