"""How far a run's automatic verdicts can be trusted."""

import pandas as pd
import pyarrow.compute as pc

from workbench.analysis.calibration import agreement
from workbench.analysis.outcome import ROW_SHAPES, Outcome
from workbench.cases import columns
from workbench.views import calibration as views


class Calibration:
    """A run's automatic verdicts against people's marks. A figure is None until there are marks enough for it.

    >>> calibration = run.calibration()
    >>> calibration.agreement, calibration.kappa, calibration.corrected_rate, calibration.interval
    """

    def __init__(self, outcome: Outcome) -> None:
        self._found = found = agreement(outcome.table)
        automatic, status = pc.field("auto_status"), pc.field("status")
        self._disagreements = outcome.table.filter(automatic.isin(["pass", "fail"]) & (automatic != status))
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
        return columns.to_frame(self._disagreements, ROW_SHAPES)

    def __repr__(self) -> str:
        return " ".join(views.sentences(self._found))

    def _repr_html_(self) -> str:
        return views.static_html(self._found, self._disagreements)
