"""A run in words, and as a page that needs no kernel."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from workbench.cases.answers import OUT_OF_TURNS
from workbench.views import html
from workbench.wording import count, dollars, percent, seconds

if TYPE_CHECKING:
    from workbench.analysis.means import Mean
    from workbench.analysis.rates import Rate
    from workbench.analysis.runs import MarkedRun
    from workbench.analysis.scales import Scale
    from workbench.analysis.usage import Usage

STATIC_ROWS, NAMED_METRICS = 20, 5


class GroupFigure(NamedTuple):
    text: str
    interval: str
    span: tuple[float | None, float | None, float | None]
    """The value, and the ends of its interval."""


def of_rate(rate: Rate) -> GroupFigure:
    return GroupFigure(tally(rate), interval(rate), (rate.rate, rate.low, rate.high))


def of_mean(mean: Mean, scale: Scale) -> GroupFigure:
    from workbench.views.figures import interval_text, mean_text

    return GroupFigure(mean_text(mean, scale), interval_text(mean, scale), (mean.mean, mean.low, mean.high))


def reach(figures: Iterable[GroupFigure], are_rates: bool) -> float:
    """Where their bars end."""
    return 1 if are_rates else max((end for each in figures for end in each.span if end is not None), default=1)


def _aside(rate: Rate) -> list[str]:
    """The counts that go beside every rate."""
    counts = [count(rate.errors, "error")] if rate.errors else []
    if rate.unscored:
        counts.append(f"{rate.unscored:,} unscored")
    return counts


def tally(rate: Rate) -> str:
    """A group's rate with the counts behind it, such as "80% (8/10), 2 errors"."""
    counts = [] if rate.rate is None else [f"{percent(rate.rate)} ({rate.passed:,}/{rate.scored:,})"]
    return ", ".join([*counts, *_aside(rate)]) or "no cases"


def interval(rate: Rate) -> str:
    return "" if rate.low is None or rate.high is None else f"{percent(rate.low)} to {percent(rate.high)}"


def headline(run: MarkedRun) -> str:
    """With the metrics, which a page has in a table."""
    lead, *rest = _sentences(run)
    metrics = [f"Mean {each}" for each in _metrics(run)[run.has_only_metrics :]]
    return " ".join([lead, *metrics, *rest] if run.has_only_metrics else [lead, *rest, *metrics])


def summary_html(run: MarkedRun) -> str:
    return html.render("run.html", **_summary(run), groups={}, rows=[])


def static_html(run: MarkedRun) -> str:
    """The summary, the worst groups and the first rows, failures first."""
    from workbench.views import results

    groups = {
        by: (dict(islice(found.items(), STATIC_ROWS)), len(found), reach(found.values(), not run.has_only_metrics))
        for by, found in by_group(run).items()
    }
    return html.render(
        "run.html",
        **_summary(run),
        groups=groups,
        rows=results.failures_first(run.shown, STATIC_ROWS),
        size=run.table.num_rows,
    )


def measure(run: MarkedRun) -> str:
    """What a run's charts and tables by group show."""
    return f"Mean {run.quality_metrics[0]}" if run.has_only_metrics else "Pass rate"


def by_group(run: MarkedRun) -> dict[str, dict[str, GroupFigure]]:
    """For each of the `groupings`."""
    from workbench.analysis.scales import Scale

    found = {}
    for by in groupings(run):
        if run.has_only_metrics:
            scale = Scale(run.quality_metrics[0])
            means = run.grouped_means(scale.name, by)
            found[by] = {name: of_mean(mean, scale) for name, mean in means.items()}
        else:
            found[by] = {name: of_rate(rate) for name, rate in run.grouped(by).items()}
    return found


def groupings(run: MarkedRun) -> list[str]:
    """Label and category, where the cases have them."""
    return [by for by in ("label", "category") if run.table[by].null_count < run.table.num_rows]


def _summary(run: MarkedRun) -> dict[str, Any]:
    from workbench.views import figures

    lead, *rest = _sentences(run)
    tables = {"metrics": figures.metrics_table(run), "classes": figures.classes_of(run.confusion())}
    return {
        "statements": [(lead, rest)],
        "notes": _costs(run),
        "target": run.info.target,
        "measure": measure(run),
        **tables,
    }


def _metrics(run: MarkedRun) -> list[str]:
    from workbench.analysis.scales import Scale
    from workbench.views.figures import interval_text, mean_text

    said = []
    for name in run.quality_metrics[:NAMED_METRICS]:
        mean, scale = run.means[name], Scale(name)
        spread = f" (95% interval {text})" if (text := interval_text(mean, scale)) else ""
        said.append(f"{name} {mean_text(mean, scale) if mean.mean is None else scale.written(mean.mean)}{spread}.")
    return said


def _sentences(run: MarkedRun) -> list[str]:
    from workbench.analysis.rates import flaky, pass_all
    from workbench.analysis.usage import reused

    info, total, size = run.info, run.total, run.table.num_rows
    if run.has_only_metrics:
        errors = f", {count(total.errors, 'error')}" if total.errors else ""
        said = [
            f"{info.name}: mean {_metrics(run)[0]}",
            f"{count(size, 'result')} with metrics and no criteria{errors}.",
        ]
    elif total.rate is None:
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
    if total.families < total.cases:
        said.append(f"Related cases count as one in the interval: {count(total.families, 'family', 'families')}.")
    if info.repeats > 1 and (steady := pass_all(run.table, info.repeats)) is not None:
        unsteady = count(flaky(run.table).num_rows, "flaky case")
        said.append(f"All {info.repeats:,} tries pass for {percent(steady)} of cases; {unsteady}.")
    if run.mean_score is not None:
        part = f", on {count(len(run.scores), 'case')}" if len(run.scores) < total.cases else ""
        said.append(f"Mean score {run.mean_score:.1f} of 10{part}.")
    if info.user and (cut := run.table["stop_reason"].to_pylist().count(OUT_OF_TURNS)):
        said.append(f"{count(cut, 'conversation')} ended at max_turns.")
    if run.marked:
        said.append(f"{count(run.marked, 'row')} marked in review.")
    if disputed := size - run.table["disputed"].null_count:
        said.append(f"People disagree on {count(disputed, 'row')}, where the automatic verdict stands.")
    if taken := reused(run.table):
        said.append(f"{taken:,} of {count(size, 'output')} reused.")
    if not info.finished:
        said.append(f"Unfinished: {size:,} of {count(info.planned, 'result')}.")
    if info.filtered:
        said.append("Filtered: this is not the whole set.")
    if not run.looks_at_hold_out and (hidden := run.hidden):
        said.append(f"{count(hidden, 'result')} of cases that are now held out counted, and not shown.")
    if run.looks_at_hold_out:
        said.append(f"Hold-out cases {'only' if info.split == 'holdout' else 'included'}: look {info.look}.")
    return said


def _costs(run: MarkedRun) -> list[str]:
    from workbench.analysis import usage

    table, notes = run.table, []
    if run.info.seconds is not None:
        notes.append(f"Took {seconds(run.info.seconds)}")
    if latency := usage.latency(table):
        notes.append(f"Latency: median {seconds(latency[0])}, 95th percentile {seconds(latency[1])}")
    if spent := usage.target_usage(table):
        notes.append(f"Target: {_spending(spent)}")
    if usage.reused(table):
        notes.append("Reused outputs cost nothing new")
    if spent := usage.user_usage(table):
        notes.append(f"Simulated user: {_spending(spent)}")
    if spent := usage.judge_usage(table):
        notes.append(f"Judge: {_spending(spent)}")
    return notes


def _spending(usage: Usage) -> str:
    cost = "cost unknown" if usage.cost is None else dollars(usage.cost)
    if usage.cost is not None and usage.unpriced:
        cost += f" plus {count(usage.unpriced, 'result')} of unknown cost"
    tokens = f"{count(usage.input_tokens, 'token')} in, {usage.output_tokens:,} out, "
    return tokens + cost if usage.input_tokens or usage.output_tokens else cost
