"""A calibration in words, and as a page."""

from collections.abc import Sequence

from workbench.analysis.calibration import Calibrated
from workbench.analysis.marking import MarkedOutput
from workbench.views import html, results
from workbench.views.runs import STATIC_ROWS
from workbench.wording import count, joined, percent

_ENOUGH_TO_CONDEMN = 10
Statement = tuple[str, list[str]]


def statements(found: Calibrated) -> list[Statement]:
    if not (found.sizes["pass"] or found.sizes["fail"]):
        advice = "Give its cases criteria or pass a judge, then rescore it."
        return [("This run has no automatic verdicts to compare with marks.", [advice]), *_on_raters(found)]
    if not found.agreement.compared:
        review = ".review()" if found.criterion is None else f".review(criterion={found.criterion!r})"
        advice = f"Mark about 20 outputs with {review}."
        return [("No automatic verdict has been marked yet.", [advice]), *_on_raters(found)]
    good, bad = found.rates
    claims = [
        f"passes {percent(good.rate)} of good outputs" if good else "has met no good output",
        f"catches {percent(bad.rate)} of bad ones" if bad else "has met no bad one",
    ]
    who = "The judge" if found.run.info.judge else "The automatic verdict"
    lead = f"{who}{f', on {found.criterion},' if found.criterion else ''} {joined(claims)}."
    spreads = [f"{percent(share.low)} to {percent(share.high)}" for share in (good, bad) if share]
    doubts = [f"95% {'intervals' if good and bad else 'interval'}: {', and '.join(spreads)}."]
    if not found.is_weighted:
        doubts.append("These marks are no random sample, so other outputs may differ.")
    return [(lead, doubts), ("", [*_on_agreement(found), _on_the_rate(found)]), *_on_raters(found)]


def text(found: Calibrated) -> str:
    return " ".join(filter(None, (part for lead, rest in statements(found) for part in (lead, *rest))))


def page(found: Calibrated) -> str:
    shown = [output for output in found.disagreeing if not found.run.hold_out.hides(output.id)]
    counts = found.agreement.counts if found.agreement.compared else None
    lists = {"Disagreements": (rows_of(found, shown), len(shown))}
    return html.render("calibration.html", statements=statements(found), notes=[], counts=counts, lists=lists)


def change_page(statement: Statement, after: Calibrated, changed: dict[str, Sequence[MarkedOutput]]) -> str:
    held = after.run.hold_out
    shown = {title: [each for each in outputs if not held.hides(each.id)] for title, outputs in changed.items()}
    lists = {title: (rows_of(after, outputs), len(outputs)) for title, outputs in shown.items()}
    return html.render("calibration.html", statements=[statement], notes=[], counts=None, lists=lists)


def rows_of(found: Calibrated, outputs: Sequence[MarkedOutput]) -> list[results.Row]:
    """Each with both sides' verdicts and reasons."""
    rows = []
    for output in outputs[:STATIC_ROWS]:
        row = results.row_at(found.run.stored.table, output.rows[0])
        graded = [each for each in row.get("criteria", ()) if found.criterion in (None, each["name"])]
        telling = [each for each in graded if not each["passed"]] or graded
        reasons = [f"{each['name']}: {each['reason']}" for each in telling if each.get("reason")]
        sides = {"automatic": found.verdicts[output.rows[0]], "why": " ".join(reasons), "note": output.note() or ""}
        rows.append(row | sides | {"given": "pass" if output.verdict(found.criterion) else "fail"})
    return rows


def _on_agreement(found: Calibrated) -> list[str]:
    seen = found.agreement
    kappa = "" if seen.kappa is None else f", kappa {seen.kappa:.2f}"
    said = [f"It agrees with {seen.agreed:,} of {count(seen.compared, 'mark')} ({percent(seen.share or 0)}{kappa})."]
    if seen.kappa is not None and not seen.beats_chance:
        said.append(
            "The judge is no better than chance on these marks: do not rely on its verdicts."
            if seen.kappa < 0.2 and seen.compared >= _ENOUGH_TO_CONDEMN
            else "That is too few marks to show that the judge beats chance."
        )
    return said


def _on_the_rate(found: Calibrated) -> str:
    if found.corrected:
        rate, low, high = map(percent, found.corrected)
        scored = found.sizes.total() - found.sizes["unscored"] + (0 if found.criterion else found.verdicts.count(None))
        automatic = percent(found.sizes["pass"] / scored)
        return f"Corrected pass rate: {rate} (95% interval {low} to {high}); the automatic rate is {automatic}."
    lacking = [f"{count(n, 'more row')} that it {verdict}ed" for verdict, n in found.samples[0].lacking.items()]
    return f"No corrected rate yet: it needs marks on {joined(lacking)}, drawn at random as .review() does."


def _on_raters(found: Calibrated) -> list[Statement]:
    said = []
    for (one, other), seen in list(found.raters.items())[:6]:
        kappa = "" if seen.kappa is None else f", kappa {seen.kappa:.2f}"
        figures = f"{seen.agreed:,} of {seen.compared:,} ({percent(seen.share or 0)}{kappa})"
        said.append(f"{one} and {other} agree on {figures}.")
    if said:
        said.append("A judge can hardly agree with people more than they do with each other.")
    if found.disputed:
        said.append(f"{count(found.disputed, 'disputed output')} left out.")
    return [("", said)] if said else []
