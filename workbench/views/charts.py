"""Pass rates and means as plain Plotly figures. Their greys and clear background suit a light page and a dark one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from html import escape
from itertools import islice
from typing import TYPE_CHECKING, Any

from workbench.analysis.means import Mean
from workbench.analysis.scales import Scale
from workbench.views.figures import interval_text, mean_text
from workbench.views.html import COLOURS
from workbench.views.runs import groupings, interval, tally
from workbench.wording import count, shortened

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from workbench.analysis.comparison import PairedComparison
    from workbench.analysis.rates import Rate
    from workbench.analysis.runs import MarkedRun

Trace = dict[str, Any]

MAX_GROUPS = 200
INK, CLEAR, TRACK = "#777777", "rgba(0,0,0,0)", "rgba(128,128,128,0.12)"
PATTERNS = {"pass": "", "fail": "/", "error": "x", "unscored": "."}
EARLIER_RUNS = ("#8FC4E8", "#009E73", "#E69F00", "#8C7AC8")


def rates_chart(run: MarkedRun, by: str, depth: int | None = None, on: str | None = None) -> Figure:
    """Of the pass rate, or of a metric if one is named or the run has nothing else."""
    if on is not None or run.has_only_metrics:
        metric = run.metric(run.quality_metrics[0] if on is None else on)
        means = {group: {run.info.name: mean} for group, mean in run.grouped_means(metric.name, by, depth).items()}
        return means_chart(means, Scale(metric.name), by, "highest first" if metric.lower_is_better else "lowest first")
    every = run.grouped(by, depth)
    shown = dict(islice(every.items(), MAX_GROUPS))
    rates, lane = list(shown.values()), _lane(list(shown), -0.34, 0.68)
    # Unscored results are no part of a rate, so they sit past its end, unless there is nothing else to draw.
    unscored = [(1.01, 0.025 if rate.unscored else 0) if rate.cases else (0.0, 1.0) for rate in rates]
    end = 1.035 if any(rate.unscored for rate in rates) else 1
    traces = [
        _segment(lane, "pass", [(0, rate.rate or 0) for rate in rates]),
        _segment(lane, "fail", [(rate.rate or 0, _share(rate, rate.failed)) for rate in rates]),
        _errors(lane, rates),
        _segment(lane, "unscored", unscored),
        _whiskers(lane, [(rate.rate, rate.low, rate.high) for rate in rates], "white"),
        _tallies(lane, rates, "", end),
    ]
    return _figure(traces, list(shown), _title("Pass rate", by, "worst first", len(every)), 24, _percents(end))


def comparison_chart(comparison: PairedComparison, by: str, depth: int | None = None) -> Figure:
    if not comparison.shows_pass_rates:
        return means_chart(comparison.grouped_means(by, depth), comparison.scale, by, "greatest loss first")
    every, names = comparison.grouped(by, depth), comparison.names
    shown = dict(islice(every.items(), MAX_GROUPS))
    width = 0.8 / len(comparison.names)
    bars, over = [], []
    for place, name in enumerate(comparison.names):
        rates, lane = [runs[name] for runs in shown.values()], _lane(list(shown), place * width - 0.4, width * 0.9)
        colour = COLOURS["pass"] if name == comparison.after.name else EARLIER_RUNS[place % len(EARLIER_RUNS)]
        passes = [rate.rate or 0 for rate in rates]
        bars.append(lane | {"name": plain(shortened(names, 30)[place]), "x": passes, "marker": {"color": colour}})
        captions = _tallies(lane, rates, f"{shortened(names, 14)[place]}: ", 1) | {"marker": {"color": TRACK}}
        over += [
            _errors(lane, rates),
            _whiskers(lane, [(rate.rate, rate.low, rate.high) for rate in rates], INK),
            captions,
        ]
    title = _title("Pass rate", by, "greatest fall first", len(every))
    return _figure(bars + over, list(shown), title, 17 * len(names) + 2, _percents(1))


def of_comparison(comparison: PairedComparison) -> dict[str, Figure]:
    """The charts that it is shown with, by grouping."""
    found = groupings(comparison.runs[-1]) if len(comparison.differences) else []
    return {by: comparison_chart(comparison, by) for by in found}


def means_chart(every: Mapping[str, Mapping[str, Mean]], scale: Scale, by: str, order: str) -> Figure:
    """`every` goes from a group to each run's mean in it."""
    shown = dict(islice(every.items(), MAX_GROUPS))
    names = list(next(iter(shown.values()), {"": Mean()}))
    ends = [end for runs in shown.values() for m in runs.values() for end in (m.mean, m.low, m.high) if end is not None]
    start, end, width = min([0, *ends]), max([0, *ends]) or 1, 0.8 / len(names)
    bars, over = [], []
    for place, (name, short) in enumerate(zip(names, shortened(names, 14), strict=True)):
        means, lane = [runs[name] for runs in shown.values()], _lane(list(shown), place * width - 0.4, width * 0.9)
        colour = COLOURS["pass"] if name == names[-1] else EARLIER_RUNS[place % len(EARLIER_RUNS)]
        bar = {"name": plain(shortened(names, 30)[place]), "x": [mean.mean for mean in means]}
        bars.append(lane | bar | {"marker": {"color": colour}, "showlegend": len(names) > 1})
        texts = [(f"{short}: " if len(names) > 1 else "") + mean_text(mean, scale) for mean in means]
        spreads = [interval_text(mean, scale) for mean in means]
        track = {"base": start, "x": [end - start] * len(means), "marker": {"color": TRACK}}
        over += [
            _whiskers(lane, [(m.mean, m.low, m.high) for m in means], INK),
            _captions(lane, texts, spreads) | track,
        ]
    measure = "Share of wins" if scale.name == "preference" else f"Mean {scale.name}"
    axis = {"range": [start, end], "nticks": 4} | ({"tickformat": ".0%"} if scale.is_rate else {})
    return _figure(bars + over, list(shown), _title(measure, by, order, len(every)), 17 * len(names) + 5, axis)


def frame(title: str) -> dict[str, Any]:
    """The part of a layout that every chart shares."""
    return {
        "template": "none",
        "title": {"text": title, "font": {"size": 13}, "x": 0, "xref": "container", "y": 1, "yanchor": "top"}
        | {"pad": {"t": 18, "l": 2}},
        "font": {"color": INK, "size": 12, "family": "system-ui, sans-serif"},
        "paper_bgcolor": CLEAR,
        "plot_bgcolor": CLEAR,
        "hoverlabel": {"bgcolor": "#333333", "font": {"color": "white"}, "align": "left"},
        "showlegend": False,
    }


def plain(text: str) -> str:
    """Plotly reads tags and entities in any text, and mathematics between dollar signs."""
    return escape(text, quote=False).replace("$", "&#36;")


def _title(measure: str, by: str, order: str, groups: int) -> str:
    cut = f" ({MAX_GROUPS} of {groups:,})" if groups > MAX_GROUPS else ""
    return f"<b>{plain(measure)} by {plain(by)}</b>, {order}{cut}"


def _percents(end: float) -> dict[str, Any]:
    return {"range": [0, end], "tickvals": [0, 0.5, 1], "tickformat": ".0%"}


def _share(rate: Rate, results: int) -> float:
    """The part of a bar for some of the results that did not pass."""
    return results and (1 - (rate.rate or 0)) * results / (rate.failed + rate.errors)


def _lane(groups: list[str], offset: float, width: float) -> Trace:
    names = [plain(group) for group in groups]
    return {"type": "bar", "orientation": "h", "y": names, "offset": offset, "width": width, "hoverinfo": "skip"}


def _segment(lane: Trace, status: str, extents: list[tuple[float, float]]) -> Trace:
    lengths = [length for _, length in extents]
    pattern = {"shape": PATTERNS[status], "fillmode": "overlay", "fgcolor": "white", "fgopacity": 0.3, "size": 6}
    return lane | {
        "name": status,
        "base": [start for start, _ in extents],
        "x": lengths,
        "marker": {"color": COLOURS[status], "pattern": pattern, "line": {"width": 0}},
        "showlegend": any(lengths),
    }


def _errors(lane: Trace, rates: list[Rate]) -> Trace:
    return _segment(lane, "error", [(1 - (share := _share(rate, rate.errors)), share) for rate in rates])


def _whiskers(lane: Trace, spans: Sequence[tuple[float | None, float | None, float | None]], colour: str) -> Trace:
    """Each span is a value, and the low and the high end of its interval."""
    reach = {
        "array": [0 if high is None else high - (value or 0) for value, _, high in spans],
        "arrayminus": [0 if low is None else (value or 0) - low for value, low, _ in spans],
    }
    return lane | {
        "name": "95% interval",
        "x": [value for value, _, _ in spans],
        "error_x": {"type": "data", "color": colour, "thickness": 1.5, "width": 3, **reach},
        "marker": {"color": CLEAR},
        "showlegend": False,
    }


def _tallies(lane: Trace, rates: list[Rate], prefix: str, end: float) -> Trace:
    spreads = [f"{interval(rate)}, on {count(rate.cases, 'case')}" if rate.cases else "" for rate in rates]
    return _captions(lane, [prefix + tally(rate) for rate in rates], spreads) | {"x": [end] * len(rates)}


def _captions(lane: Trace, texts: list[str], intervals: list[str]) -> Trace:
    """For a bar over the whole row, which carries the counts and takes the pointer."""
    captions = list(map(plain, texts))
    hovers = [
        f"<b>{group}</b><br>{caption}" + (f"<br>95% interval {plain(spread)}" if spread else "")
        for group, caption, spread in zip(lane["y"], captions, intervals, strict=True)
    ]
    return lane | {
        "name": "counts",
        "text": captions,
        "textposition": "outside",
        "textfont": {"size": 11},
        "constraintext": "none",
        "cliponaxis": False,
        "hovertext": hovers,
        "hoverinfo": "text",
        "marker": {"color": CLEAR},
        "showlegend": False,
    }


def _figure(traces: list[Trace], groups: list[str], title: str, row_height: int, axis: dict[str, Any]) -> Figure:
    from plotly.graph_objects import Figure

    captions = [trace for trace in traces if "text" in trace]
    longest = max((len(text) for trace in captions for text in trace["text"]), default=0)
    names, top, bottom, rows = [plain(group) for group in groups], 62, 6, max(len(groups), 1)
    layout = frame(f"{title}<br>{_key(traces)}") | {
        "meta": {"groups": groups},
        "height": top + bottom + row_height * rows,
        "margin": {"t": top, "b": bottom, "l": 10, "r": 12 + 6 * longest, "pad": 4},
        "barmode": "overlay",
        "xaxis": axis
        | {"side": "top", "fixedrange": True, "showgrid": False, "zeroline": False, "tickfont": {"size": 11}},
        "yaxis": {"type": "category", "categoryorder": "array", "categoryarray": names, "range": [rows - 0.5, -0.5]}
        | {"tickvals": names, "ticktext": list(map(plain, shortened(groups, 32)))}
        | {"automargin": True, "fixedrange": True, "showgrid": False},
    }
    return Figure(traces, layout)


def _key(traces: list[Trace]) -> str:
    """A line under the title. Plotly's own legend wraps to the width of the bars, which long names make narrow."""
    colours = {trace["name"]: trace["marker"]["color"] for trace in traces if trace.get("showlegend", True)}
    keys = [f'<span style="color:{colour}">■</span> {name}' for name, colour in colours.items()]
    return f'<span style="font-size:11px">{"   ".join([*keys, "⊢⊣ 95% interval"])}</span>'
