"""A calibration in words and as a page."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workbench.analysis.calibration import Agreement
from workbench.analysis.outcome import ROW_SHAPES
from workbench.cases import columns
from workbench.views import html
from workbench.views.runs import STATIC_ROWS
from workbench.wording import count, percent

if TYPE_CHECKING:
    import pyarrow as pa

_ENOUGH_TO_CONDEMN = 10


def sentences(found: Agreement) -> list[str]:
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


def static_html(found: Agreement, disagreements: pa.Table) -> str:
    lead, *rest = sentences(found)
    return html.render(
        "calibration.html",
        statements=[(lead, rest)],
        notes=[],
        counts=found.counts if found.compared else None,
        rows=columns.to_rows(disagreements.slice(0, STATIC_ROWS), ROW_SHAPES),
        size=disagreements.num_rows,
    )
