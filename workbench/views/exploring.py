"""Cases with their fresh results: tooltips, details, and suggestions as a page that needs no kernel."""

from workbench.cases.schema import CRITERIA, Case
from workbench.explore.batch import Batch
from workbench.store.folder import Folder
from workbench.views import cases, html, results
from workbench.views.html import MARKS
from workbench.wording import clip

_HINTS = {None: "Not run yet", "stale": "The criteria have changed. Re-evaluate scores it again, with no new call"}


def with_tips(row: Case) -> Case:
    """The row with a tooltip for its chip, and for its input if it is a suggestion."""
    verdicts = (
        f"{MARKS[{True: 'pass', False: 'fail', None: 'error'}[v['passed']]]} {v['name']}"
        + (f": {clip(v['reason'], 200)}" if v.get("reason") else "")
        for v in row.get("criteria", ())
    )
    tips = {"status": "\n".join(verdicts) or row.get("reason") or _HINTS.get(row.get("status"), "No criteria")}
    if row.get("diversity") is not None:
        tips["input"] = f"Diversity {row['diversity']:.2f}: its cosine distance from the batch's mean direction"
    return row | {"_tips": tips}


def detail_html(row: Case, folder: Folder) -> str:
    return results.detail_html(row, folder) if row.get("status") in MARKS else cases.detail_html(row, folder)


def trial_html(row: Case) -> str:
    return html.render("trial.html", row=row)


def note_html(text: str, problem: bool = False) -> str:
    return html.render("note.html", text=text, problem=problem)


def suggestions_html(batch: Batch) -> str:
    rows = batch.rows()[: cases.STATIC_CASES]
    used = set[str]().union(*rows)
    names = [name for name in ("input", "status", "output", *CRITERIA, "kind", "label", "category") if name in used]
    statements = [(batch.summary(), ["They are not in the set until accepted."])]
    return html.render("cases.html", statements=statements, notes=[], names=names, rows=rows, size=len(batch.pending))
