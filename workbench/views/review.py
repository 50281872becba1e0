"""The pages of a review."""

from workbench.cases.schema import CRITERIA, SENT, Case
from workbench.store.run_store import RunInfo
from workbench.views import html
from workbench.views.results import Row
from workbench.wording import count

# Named one by one, so that no column added later can give the verdict away.
_BLIND = ("id", *SENT, *CRITERIA, "output", "context", "trace", "notes")


def output_html(row: Row, case: Case, info: RunInfo) -> str:
    """An output beside what was asked of it. The automatic verdict is left out until the row has a mark."""
    return html.render(
        "review.html",
        row={name: row[name] for name in _BLIND if name in row},
        answered=row if "marked" in row else None,
        rubric=(info.judge or {}).get("rubric"),
        checks=[check["name"] for check in info.checks],
        changed={name: case.get(name) for name in CRITERIA if case.get(name) != row.get(name)},
    )


def previous_html(row: Row) -> str:
    """The answer just given, beside the automatic verdict."""
    return html.render("review_previous.html", row=row) if "marked" in row else ""


def finished_html(marked: int, total: int) -> str:
    advice = "Call .calibration() on this run to see how far its automatic verdicts can be trusted."
    if not total:
        lead, advice = "This run has no outputs to review.", "Its .failures say what went wrong."
    elif marked < total:
        lead = f"{count(marked, 'output')} marked, {total - marked:,} skipped."
    else:
        lead = "Every output is marked."
    return html.render("summary.html", statements=[(lead, [advice])], notes=[])


def static_html(info: RunInfo) -> str:
    """What a saved notebook shows in place of the panel."""
    advice = "Run this cell in a live notebook to pass or fail its outputs, one at a time."
    return html.render("summary.html", statements=[(f"Review of {info.name}.", [advice])], notes=[])
