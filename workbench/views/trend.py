"""A set's runs as a sentence, a table and a chart of the pass rate over time."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from plotly.graph_objects import Figure

from workbench.analysis.runs import Point, on_trend
from workbench.views import charts, html
from workbench.views.runs import interval, tally
from workbench.wording import count, percent, shortened

LATEST = 200
TICKS = 12


def text(shown: Sequence[Point], size: int) -> str:
    lead, rest = _statement(shown, size)
    lines = (f"{point.info.name}: {tally(point.total)}, {point.scope}" for point in reversed(shown))
    return "\n".join([" ".join([lead, *rest]), *lines])


def summary_html(shown: Sequence[Point], size: int) -> str:
    return html.render("summary.html", statements=[_statement(shown, size)], notes=[])


def table_html(shown: Sequence[Point], size: int, *, headed: bool) -> str:
    """Newest first. `headed` puts the summary above it."""
    rows = [(point, tally(point.total), interval(point.total)) for point in reversed(shown)]
    return html.render(
        "runs.html", statements=[_statement(shown, size)] if headed else [], notes=[], rows=rows, size=size
    )


def trend_chart(shown: Sequence[Point]) -> Figure:
    """The line breaks where the set changed, since the rates on either side are of different cases."""
    trend = on_trend(shown)
    changes = [at + 0.5 for at, (a, b) in enumerate(pairwise(trend)) if _set_of(a) != _set_of(b)]
    rates = [point.total.rate or 0 for point in trend]
    joined = sorted([*enumerate(rates), *((at, None) for at in changes)], key=lambda spot: spot[0])
    colour, few = html.COLOURS["pass"], len(trend) <= TICKS
    traces: list[dict[str, Any]] = [
        {"name": "set changed", "mode": "lines", "line": {"color": charts.INK, "dash": "dot", "width": 1}}
        | {"x": [x for at in changes for x in (at, at, None)], "y": [0, 1, None] * len(changes), "hoverinfo": "skip"},
        {"name": "trend", "mode": "lines", "line": {"color": colour, "width": 2}, "hoverinfo": "skip"}
        | {"x": [at for at, _ in joined], "y": [rate for _, rate in joined]},
        {
            "name": "pass rate",
            "mode": "markers+text" if few else "markers",
            "x": list(range(len(trend))),
            "y": rates,
            "text": [f" {percent(rate)}" for rate in rates],
            "textposition": "top right",
            "cliponaxis": False,
            "marker": {"color": colour, "size": 8 if few else 5},
            "error_y": {"type": "data", "color": colour, "thickness": 1.5 if few else 0.5, "width": 3 if few else 0}
            | {"array": [(point.total.high or 0) - rate for point, rate in zip(trend, rates, strict=True)]}
            | {"arrayminus": [rate - (point.total.low or 0) for point, rate in zip(trend, rates, strict=True)]},
            "hovertext": list(map(_hover, trend)),
            "hoverinfo": "text",
        },
    ]
    ticks = range(len(trend) - 1, -1, -max(math.ceil(len(trend) / TICKS), 1))
    names = shortened([trend[at].info.name for at in ticks], 14)
    key = f'<span style="font-size:11px">⊢⊣ 95% interval{"   ┊ set changed" if changes else ""}</span>'
    layout = charts.frame(f"<b>Pass rate of each full run</b>, oldest first<br>{key}") | {
        "meta": {"groups": [point.info.name for point in trend]},
        "height": 270,
        "margin": {"t": 62, "b": 28, "l": 44, "r": 24},
        "xaxis": {"tickvals": list(ticks), "ticktext": list(map(charts.plain, names))}
        | {"range": [-0.5, len(trend) - 0.5], "fixedrange": True, "showgrid": False, "zeroline": False}
        | {"automargin": True},
        "yaxis": {"tickvals": [0, 0.5, 1], "ticktext": ["0%", "50%", "100%"], "range": [-0.02, 1.02]}
        | {"fixedrange": True, "gridcolor": charts.TRACK, "zeroline": False},
    }
    return Figure([{"type": "scatter", **trace} for trace in traces], layout)


def _hover(point: Point) -> str:
    facts = [tally(point.total), f"95% interval {interval(point.total)}", f"set version {point.info.version}"]
    return "<br>".join([f"<b>{charts.plain(point.info.name)}</b>", *map(charts.plain, facts)])


def _statement(shown: Sequence[Point], size: int) -> tuple[str, list[str]]:
    if not size:
        return "No runs yet.", ['Start one with .run(target, name="v1"), where the target is a function or a Prompt.']
    trend, said = on_trend(shown), []
    if size > len(shown):
        said.append(f"The latest {len(shown):,} are shown; .to_frame() has them all.")
    if len(set(map(_set_of, trend))) > 1:
        said.append("The set changed along the way: wb.compare(a, b) uses only the cases that two runs share.")
    if apart := len(shown) - len(trend):
        said.append(f"The trend leaves out {count(apart, 'run')}: hold-out, filtered, unfinished or unscored.")
    if not trend:
        return f"{count(size, 'run')}.", said
    last = trend[-1]
    return f"{count(size, 'run')}. The latest full one is {last.info.name}, at {tally(last.total)}.", said


def _set_of(point: Point) -> tuple[str, str]:
    """What a run's cases asked for: the set's version, and its rules for matching."""
    return point.info.version, str(sorted(point.info.match.items()))
