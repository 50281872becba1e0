"""A run in words, and as a page that needs no kernel."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING, Any

from workbench.views import html
from workbench.wording import count, dollars, percent, seconds

if TYPE_CHECKING:
    from workbench.analysis.outcome import Outcome
    from workbench.analysis.rates import Rate
    from workbench.analysis.usage import Usage

STATIC_ROWS = 20


def _aside(rate: Rate) -> list[str]:
    """The counts that go beside every rate."""
    return [count(rate.errors, "error")] * bool(rate.errors) + [f"{rate.unscored:,} unscored"] * bool(rate.unscored)


def tally(rate: Rate) -> str:
    """A group's rate with the counts behind it, such as "80% (8/10), 2 errors"."""
    counts = [] if rate.rate is None else [f"{percent(rate.rate)} ({rate.passed:,}/{rate.scored:,})"]
    return ", ".join([*counts, *_aside(rate)]) or "no cases"


def interval(rate: Rate) -> str:
    return "" if rate.low is None or rate.high is None else f"{percent(rate.low)} to {percent(rate.high)}"


def headline(outcome: Outcome) -> str:
    return " ".join(_sentences(outcome))


def summary_html(outcome: Outcome) -> str:
    return html.render("run.html", **_summary(outcome), groups={}, rows=[])


def static_html(outcome: Outcome) -> str:
    """The summary, the worst groups and the first rows, failures first."""
    from workbench.analysis.rates import grouped
    from workbench.views import results

    groups = {}
    for by in groupings(outcome):
        rates = grouped(outcome.table, by)
        worst = {name: (tally(rate), interval(rate)) for name, rate in islice(rates.items(), STATIC_ROWS)}
        groups[by] = worst, len(rates)
    return html.render(
        "run.html",
        **_summary(outcome),
        groups=groups,
        rows=results.failures_first(outcome.table, STATIC_ROWS) if outcome.info.split == "dev" else [],
        size=outcome.table.num_rows,
    )


def groupings(outcome: Outcome) -> list[str]:
    """Label and category, where the cases have them."""
    return [by for by in ("label", "category") if outcome.table[by].null_count < outcome.table.num_rows]


def _summary(outcome: Outcome) -> dict[str, Any]:
    lead, *rest = _sentences(outcome)
    return {"statements": [(lead, rest)], "notes": _costs(outcome), "target": outcome.info.target}


def _sentences(outcome: Outcome) -> list[str]:
    from workbench.analysis.steadiness import flaky, pass_all
    from workbench.analysis.usage import reused

    info, total, size = outcome.info, outcome.total, outcome.table.num_rows
    if total.rate is None:
        said = [
            f"{info.name}: no pass rate, {total.unscored:,} unscored.",
            "Give the cases criteria, such as expected, or mark the outputs with .review().",
        ]
    else:
        counts = ", ".join([f"{total.passed:,} passed", f"{total.failed:,} failed", *_aside(total)])
        repeats = f" with {info.repeats:,} repeats" if info.repeats > 1 else ""
        said = [
            f"{info.name}: {percent(total.rate)} pass (95% interval {interval(total)}).",
            f"{count(total.cases, 'scored case' if total.unscored else 'case')}{repeats}: {counts}.",
        ]
    if info.repeats > 1 and (steady := pass_all(outcome.table, info.repeats)) is not None:
        unsteady = count(flaky(outcome.table).num_rows, "flaky case")
        said.append(f"All {info.repeats:,} tries pass for {percent(steady)} of cases; {unsteady}.")
    if outcome.mean_score is not None:
        said.append(f"Mean score {outcome.mean_score:.1f} of 10.")
    if outcome.marked:
        said.append(f"{count(outcome.marked, 'row')} marked in review.")
    if taken := reused(outcome.table):
        said.append(f"{taken:,} of {count(size, 'output')} reused.")
    if not info.finished:
        said.append(f"Unfinished: {size:,} of {count(info.planned, 'result')}.")
    if info.filtered:
        said.append("Filtered: this is not the whole set.")
    if info.split != "dev":
        said.append(f"Hold-out cases {'only' if info.split == 'holdout' else 'included'}: look {info.look}.")
    return said


def _costs(outcome: Outcome) -> list[str]:
    from workbench.analysis import usage

    table, notes = outcome.table, []
    if outcome.info.seconds is not None:
        notes.append(f"Took {seconds(outcome.info.seconds)}")
    if latency := usage.latency(table):
        notes.append(f"Latency: median {seconds(latency[0])}, 95th percentile {seconds(latency[1])}")
    if spent := usage.target_usage(table):
        notes.append(f"Target: {_spending(spent)}")
    if usage.reused(table):
        notes.append("Reused outputs cost nothing new")
    if spent := usage.judge_usage(table):
        notes.append(f"Judge: {_spending(spent)}")
    return notes


def _spending(usage: Usage) -> str:
    cost = "cost unknown" if usage.cost is None else dollars(usage.cost)
    if usage.cost is not None and usage.unpriced:
        cost += f" plus {count(usage.unpriced, 'result')} of unknown cost"
    tokens = f"{count(usage.input_tokens, 'token')} in, {usage.output_tokens:,} out, "
    return tokens + cost if usage.input_tokens or usage.output_tokens else cost
