"""Pass rates as plain Plotly figures. Their greys and clear background suit a light page and a dark one."""

from __future__ import annotations

from html import escape
from itertools import islice
from typing import TYPE_CHECKING, Any

from workbench.views.html import COLOURS
from workbench.views.runs import interval, tally
from workbench.wording import clip, count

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


def rates_chart(run: MarkedRun, by: str, depth: int | None = None) -> Figure:
    every = run.grouped(by, depth)
    shown = dict(islice(every.items(), MAX_GROUPS))
    rates, lane = list(shown.values()), _lane(list(shown), -0.34, 0.68)
    # Unscored results are no part of a rate, so they sit past its end, unless there is nothing else to draw.
    unscored = [(1.01, 0.025 if rate.unscored else 0) if rate.cases else (0.0, 1.0) for rate in rates]
    traces = [
        _segment(lane, "pass", [(0, rate.rate or 0) for rate in rates]),
        _segment(lane, "fail", [(rate.rate or 0, _share(rate, rate.failed)) for rate in rates]),
        _errors(lane, rates),
        _segment(lane, "unscored", unscored),
        _whiskers(lane, rates, "white"),
        _captions(lane, rates, "", end=1.035 if any(rate.unscored for rate in rates) else 1),
    ]
    return _figure(traces, list(shown), _title(by, "worst first", len(every)), row_height=24)


def comparison_chart(comparison: PairedComparison, by: str, depth: int | None = None) -> Figure:
    every = comparison.grouped(by, depth)
    shown = dict(islice(every.items(), MAX_GROUPS))
    width = 0.8 / len(comparison.names)
    bars, over = [], []
    for place, name in enumerate(comparison.names):
        rates, lane = [runs[name] for runs in shown.values()], _lane(list(shown), place * width - 0.4, width * 0.9)
        colour = COLOURS["pass"] if name == comparison.after.name else EARLIER_RUNS[place % len(EARLIER_RUNS)]
        passes = [rate.rate or 0 for rate in rates]
        bars.append(lane | {"name": plain(clip(name, 30)), "x": passes, "marker": {"color": colour}})
        captions = _captions(lane, rates, f"{clip(name, 14)}: ", end=1) | {"marker": {"color": TRACK}}
        over += [_errors(lane, rates), _whiskers(lane, rates, INK), captions]
    title = _title(by, "greatest fall first", len(every))
    return _figure(bars + over, list(shown), title, row_height=17 * len(comparison.names) + 2)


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


def _title(by: str, order: str, groups: int) -> str:
    return f"<b>Pass rate by {by}</b>, {order}" + (f" ({MAX_GROUPS} of {groups:,})" if groups > MAX_GROUPS else "")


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


def _whiskers(lane: Trace, rates: list[Rate], colour: str) -> Trace:
    reach = {
        "array": [(rate.high or 0) - (rate.rate or 0) for rate in rates],
        "arrayminus": [(rate.rate or 0) - (rate.low or 0) for rate in rates],
    }
    return lane | {
        "name": "95% interval",
        "x": [rate.rate for rate in rates],
        "error_x": {"type": "data", "color": colour, "thickness": 1.5, "width": 3, **reach},
        "marker": {"color": CLEAR},
        "showlegend": False,
    }


def _captions(lane: Trace, rates: list[Rate], prefix: str, end: float) -> Trace:
    """A bar over the whole row, which carries the counts and takes the pointer."""
    captions, hovers = [], []
    for group, rate in zip(lane["y"], rates, strict=True):
        captions.append(plain(prefix + tally(rate)))
        spread = f"<br>95% interval {interval(rate)}, on {count(rate.cases, 'case')}" if rate.cases else ""
        hovers.append(f"<b>{group}</b><br>{captions[-1]}{spread}")
    return lane | {
        "name": "counts",
        "x": [end] * len(rates),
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


def _figure(traces: list[Trace], groups: list[str], title: str, row_height: int) -> Figure:
    from plotly.graph_objects import Figure

    captions = [trace for trace in traces if "text" in trace]
    longest = max((len(text) for trace in captions for text in trace["text"]), default=0)
    names, top, bottom, rows = [plain(group) for group in groups], 62, 6, max(len(groups), 1)
    layout = frame(f"{title}<br>{_key(traces)}") | {
        "meta": {"groups": groups},
        "height": top + bottom + row_height * rows,
        "margin": {"t": top, "b": bottom, "l": 10, "r": 12 + 6 * longest, "pad": 4},
        "barmode": "overlay",
        "xaxis": {"range": [0, max(captions[0]["x"], default=1)], "tickvals": [0, 0.5, 1], "tickformat": ".0%"}
        | {"side": "top", "fixedrange": True, "showgrid": False, "zeroline": False, "tickfont": {"size": 11}},
        "yaxis": {"type": "category", "categoryorder": "array", "categoryarray": names, "range": [rows - 0.5, -0.5]}
        | {"tickvals": names, "ticktext": [plain(_shortened(group)) for group in groups]}
        | {"automargin": True, "fixedrange": True, "showgrid": False},
    }
    return Figure(traces, layout)


def _key(traces: list[Trace]) -> str:
    """A line under the title. Plotly's own legend wraps to the width of the bars, which long names make narrow."""
    colours = {trace["name"]: trace["marker"]["color"] for trace in traces if trace.get("showlegend", True)}
    keys = [f'<span style="color:{colour}">■</span> {name}' for name, colour in colours.items()]
    return f'<span style="font-size:11px">{"   ".join([*keys, "⊢⊣ 95% interval"])}</span>'


def _shortened(group: str, length: int = 32) -> str:
    """Long names tend to share a beginning, so the middle is what goes."""
    return group if len(group) <= length else f"{group[: length // 2 - 1]}…{group[-length // 2 :]}"
