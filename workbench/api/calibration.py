"""How far a run's automatic verdicts can be trusted."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.analysis.calibration import Agreement, agreement
from workbench.analysis.runs import ROW_SHAPES, MarkedRun
from workbench.cases import columns
from workbench.views import html
from workbench.views.runs import STATIC_ROWS
from workbench.wording import count, percent

if TYPE_CHECKING:
    import pyarrow as pa

_ENOUGH_TO_CONDEMN = 10


class Calibration:
    """A run's automatic verdicts against people's marks. A figure is None until there are marks enough for it.

    >>> calibration = run.calibration()
    >>> calibration.agreement, calibration.kappa, calibration.corrected_rate, calibration.interval
    """

    def __init__(self, run: MarkedRun) -> None:
        self._found = found = agreement(run.table, run.family)
        self._run = run
        corrected = found.corrected
        self.agreement: float | None = found.agreed / found.compared if found.compared else None
        self.kappa: float | None = found.kappa
        self.corrected_rate: float | None = corrected[0] if corrected else None
        self.interval: tuple[float, float] | None = corrected[1:] if corrected else None

    @property
    def confusion(self) -> pd.DataFrame:
        """Counts of marked rows, by automatic verdict (rows) and by mark (columns)."""
        verdicts = ["pass", "fail"]
        counts = [[self._found.counts[auto, person] for person in verdicts] for auto in verdicts]
        return pd.DataFrame(counts, pd.Index(verdicts, name="automatic"), pd.Index(verdicts, name="marked"))

    @property
    def disagreements(self) -> pd.DataFrame:
        """The results whose mark differs from the automatic verdict."""
        return columns.to_frame(_disagreeing(self._run.on_request), ROW_SHAPES)

    def __repr__(self) -> str:
        return " ".join(_sentences(self._found))

    def _repr_html_(self) -> str:
        return _static_html(self._found, _disagreeing(self._run.shown))


def _disagreeing(table: pa.Table) -> pa.Table:
    automatic = pc.field("auto_status")
    return table.filter(automatic.isin(["pass", "fail"]) & (automatic != pc.field("status")))


def _sentences(found: Agreement) -> list[str]:
    if not (found.passes.rows or found.fails.rows):
        return [
            "This run has no automatic verdicts to compare with marks.",
            "Give its cases criteria, then rescore it.",
        ]
    if not found.compared:
        return ["No automatic verdict has been marked yet.", "Mark about 20 outputs with .review()."]
    kappa = "" if found.kappa is None else f", kappa {found.kappa:.2f}"
    share = percent(found.agreed / found.compared)
    said = [f"The automatic verdict agrees with {found.agreed:,} of {count(found.compared, 'mark')} ({share}{kappa})."]
    if found.kappa is not None and not found.beats_chance:
        poor = found.kappa < 0.2 and found.compared >= _ENOUGH_TO_CONDEMN
        said.append(
            "The judge is no better than chance on these marks: do not rely on its verdicts."
            if poor
            else "That is too few marks to show that the judge beats chance."
        )
    if found.corrected:
        rate, low, high = map(percent, found.corrected)
        automatic = percent(found.passes.rows / (found.passes.rows + found.fails.rows + found.errors.rows))
        return [
            *said,
            f"Corrected pass rate: {rate} (95% interval {low} to {high}); the automatic rate is {automatic}.",
        ]
    lacking = ((found.passes.lacking, "passed"), (found.fails.lacking, "failed"))
    needed = " and ".join(f"{count(n, 'more row')} that it {verdict}" for n, verdict in lacking if n)
    return [*said, f"No corrected rate yet: it needs marks on {needed}, drawn at random as .review() does."]


def _static_html(found: Agreement, disagreements: pa.Table) -> str:
    lead, *rest = _sentences(found)
    return html.render(
        "calibration.html",
        statements=[(lead, rest)],
        notes=[],
        counts=found.counts if found.compared else None,
        rows=columns.to_rows(disagreements.slice(0, STATIC_ROWS), ROW_SHAPES),
        size=disagreements.num_rows,
    )
