"""Several runs, best first: in words, as a table, and as a chart of quality against cost or latency."""

from collections.abc import Sequence
from typing import Any

from plotly.graph_objects import Figure

from workbench.analysis.comparison import PairedComparison
from workbench.analysis.race import Contest
from workbench.analysis.ranking import Standing, ranking
from workbench.analysis.scales import PASS, Scale
from workbench.views import charts, html
from workbench.wording import count, dollars, joined, percent, seconds, shortened

Table = list[list[str]]
"""The headings, and then the rows."""
_AXES = {"cost": "cost of 1,000 results", "latency": "median latency"}


def statement(comparison: PairedComparison) -> tuple[str, list[str]]:
    standings, scale = ranking(comparison), comparison.scale
    top, *others = standings
    tied, worse = ([each.name for each in others if each.worse is is_worse] for is_worse in (False, True))
    runs = count(len(standings), "run")
    if top.value is None and not worse:
        return f"The {runs} cannot be ranked: no case has a result to compare in all of them.", []
    unit = " pass" if scale is PASS else f" {scale.name}"
    figure = (
        "" if top.value is None else f", with {scale.written(top.value)}{unit} on {count(top.cases, 'shared case')}"
    )
    lead = f"{top.name} {'leads the' if tied else 'is the best of'} {runs}{figure}."
    said = [f"It cannot be told from {joined(tied)}."] if tied else []
    if worse:
        verb = "are" if len(worse) > 1 else "is"
        said.append(f"{joined(worse)} {verb} shown to be worse, allowing for how many were tried.")
    return lead, said


def table(standings: Sequence[Standing], scale: Scale) -> Table:
    """Without the columns that would be empty."""
    rows = [["run", _measure(scale), "95% interval", "cases", "standing", "model", *_AXES.values()]]
    for each in standings:
        standing = "worse" if each.worse else "best" if sum(not s.worse for s in standings) == 1 else "among the best"
        rows.append(
            [
                each.name,
                "" if each.value is None else scale.written(each.value),
                ""
                if each.low is None or each.high is None
                else f"{scale.written(each.low)} to {scale.written(each.high)}",
                f"{each.cases:,}",
                each.note or standing,
                each.model or "",
                "" if each.cost is None else dollars(1000 * each.cost),
                "" if each.latency is None else seconds(each.latency),
            ]
        )
    used = [place for place in range(len(rows[0])) if any(row[place] for row in rows[1:])]
    return [[row[place] for place in used] for row in rows]


def axis_for(standings: Sequence[Standing]) -> str | None:
    """Cost, or else latency, if it is known for every run."""
    known = (name for name in _AXES if all(None not in (each.value, getattr(each, name)) for each in standings))
    return next(known, None)


def chart(standings: Sequence[Standing], scale: Scale, against: str) -> Figure:
    shown = [each for each in standings if None not in (each.value, getattr(each, against))]
    names, values = [each.name for each in shown], [each.value or 0 for each in shown]
    places = [getattr(each, against) * (1000 if against == "cost" else 1) for each in shown]
    rows, colour = table(shown, scale), html.COLOURS["pass"]
    hovers = [[f"{heading}: {cell}" for heading, cell in zip(rows[0], row, strict=True)] for row in rows[1:]]
    trace: dict[str, Any] = {
        "type": "scatter",
        "mode": "markers+text",
        "x": places,
        "y": values,
        "text": [f" {charts.plain(name)} " for name in shortened(names, 24)],
        "textposition": _label_sides(places, values),
        "cliponaxis": False,
        "marker": {"color": colour, "size": 9, "symbol": ["circle-open" if each.worse else "circle" for each in shown]},
        "error_y": {"type": "data", "color": colour, "thickness": 1, "width": 3}
        | {"array": [(each.high or value) - value for each, value in zip(shown, values, strict=True)]}
        | {"arrayminus": [0 if s.low is None else value - s.low for s, value in zip(shown, values, strict=True)]},
        "hovertext": ["<br>".join(map(charts.plain, lines)) for lines in hovers],
        "hoverinfo": "text",
    }
    key = '<span style="font-size:11px">● among the best   ○ shown to be worse   ⊢⊣ 95% interval</span>'
    grid = {"fixedrange": True, "gridcolor": charts.TRACK, "zeroline": False, "automargin": True}
    unit = {"tickprefix": "&#36;"} if against == "cost" else {"ticksuffix": "s", "exponentformat": "SI"}
    title = f"<b>{charts.plain(_measure(scale)).capitalize()} against {_AXES[against]}</b><br>{key}"
    layout = charts.frame(title) | {
        "meta": {"groups": names},
        "height": 300,
        "margin": {"t": 62, "b": 28, "l": 44, "r": 130},
        "xaxis": grid | unit | {"range": [0, 1.08 * (max(places, default=0) or 1)]},
        "yaxis": grid | ({"tickformat": ".0%"} if scale.is_rate else {}),
    }
    return Figure([trace], layout)


def _label_sides(places: Sequence[float], values: Sequence[float]) -> list[str]:
    """A name goes to the right of its point, unless another point is in the way."""
    width, height = max(places, default=0) / 6, (max(values, default=0) - min(values, default=0)) / 8
    points = list(zip(places, values, strict=True))
    crowded = [any(0 < x2 - x <= width and abs(y2 - y) <= height for x2, y2 in points) for x, y in points]
    return ["middle left" if is_crowded else "middle right" for is_crowded in crowded]


def race_text(contest: Contest, standings: Sequence[Standing]) -> str:
    lead, rest = _race_statement(contest, standings)
    lines = (f"{row[0]}: {', '.join(filter(None, row[1:]))}" for row in _brief(table(standings, PASS)))
    return "\n".join([" ".join([lead, *rest]), *lines])


def race_html(contest: Contest, standings: Sequence[Standing]) -> str:
    notes = ["Each rate is of the cases that the target ran"]
    if any(not rival.recording.info.finished for rival in contest.rivals):
        notes.append("To complete a run that was stopped early: .run(target, name=..., reuse=True)")
    statements = [_race_statement(contest, standings)]
    return html.render("summary.html", statements=statements, standings=table(standings, PASS), notes=notes)


def _brief(rows: Table) -> Table:
    kept = [place for place, heading in enumerate(rows[0]) if heading in ("run", "pass rate", "standing")]
    return [[row[place] for place in kept] for row in rows[1:]]


def _race_statement(contest: Contest, standings: Sequence[Standing]) -> tuple[str, list[str]]:
    best = [each.name for each in standings if not each.worse]
    if len(best) == 1:
        lead = f"{best[0]} is the best of {count(len(standings), 'target')}."
    elif contest.is_decided:
        lead = f"{joined(best)} are tied: they ran all {count(len(contest.cases), 'case')}, and cannot be told apart."
    else:
        lead = f"The race stopped at the budget, with {joined(best)} still in it."
    calls, whole = sum(rival.calls for rival in contest.rivals), len(contest.cases) * len(contest.rivals)
    reused = sum(len(rival.results) for rival in contest.rivals) - calls
    said = [f"It took {count(calls, 'call')}" + (f" and reused {count(reused, 'output')}." if reused else ".")]
    if contest.is_decided and (saved := whole - calls - reused):
        said.append(f"Running every case would have taken {whole:,}, so the race saved {percent(saved / whole)}.")
    for rival in contest.rivals:
        if errors := sum(result.status == "error" for result in rival.results):
            said.append(f"{rival.name} has {count(errors, 'error')}.")
    return lead, said


def _measure(scale: Scale) -> str:
    return "pass rate" if scale is PASS else f"mean {scale.name}"
