"""A run, a comparison and the trend on display: the summary, charts whose bars can be clicked, and the rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from IPython.display import publish_display_data
from ipywidgets import HTML, Box, Layout, VBox
from plotly.graph_objects import Figure
from traitlets import Dict

from workbench.analysis import groups
from workbench.analysis.comparison import PairedComparison
from workbench.analysis.lineup import lineup
from workbench.analysis.ranking import ranking
from workbench.analysis.runs import MarkedRun, Point, on_trend, shapes_in
from workbench.cases import columns
from workbench.views import comparisons, lineups, rankings, results, runs, trend
from workbench.views.charts import of_comparison, rates_chart
from workbench.widgets import display
from workbench.widgets.bundled import Bundled
from workbench.widgets.grid import Column, Grid
from workbench.widgets.listing import Row
from workbench.wording import shortened

LETTER_WIDTH, LEAST_BAR_WIDTH = 7, 140


def show_run(run: MarkedRun) -> None:
    table = run.on_request
    grid = results_grid(run, table)

    def pick(by: str, group: str) -> None:
        chosen = set(groups.members(table, by).rows_in(group).tolist())
        grid.narrow(f"{by}: {group}", lambda row: row["position"] in chosen)

    charts = [Chart(rates_chart(run, by), partial(pick, by)) for by in runs.groupings(run)]
    panel = VBox([HTML(runs.summary_html(run)), side_by_side(charts), display.veiled(grid, run.looks_at_hold_out)])
    display.show(panel, runs.static_html(run), runs.headline(run))


def results_grid(run: MarkedRun, table: pa.Table) -> Grid:
    """A row for each result. Its `position` is its place in the table."""
    only_expected = {name for name in table.column_names if name.startswith("check.")} <= {"check.expected"}
    metrics = results.metric_columns(table)
    shown = [
        Column("id", "id", 128),
        Column("repeat", "repeat", 65, shown=run.info.repeats > 1),
        *_sent(table),
        Column("expected", "expected", 150, shown=2 * table["expected"].null_count <= table.num_rows),
        Column("label", "label", 160, choice=True, shown=table["label"].null_count < table.num_rows),
        Column("output", "observed", 150),
        Column(
            "status", "status", 102, choice=True, chip=True, shown=not run.has_only_metrics or bool(run.total.errors)
        ),
        Column("disputed", "disputed", 105, choice=True, shown=table["disputed"].null_count < table.num_rows),
        Column("score", "score", 60, shown=run.mean_score is not None),
        *[Column(name, title, 90, shown=place < 3) for place, (name, title) in enumerate(metrics.items())],
        Column("reason", "reason", 200, shown=not only_expected),
        Column("mark_note", "note", 200, shown=only_expected and table["mark_note"].null_count < table.num_rows),
        *[Column(name, name, choice=True, shown=False) for name in ("category", "kind")],
    ]
    shapes = shapes_in(table)
    rows = columns.to_rows(table, {column.name: shapes[column.name] for column in shown})
    for row in rows if metrics else ():
        row |= {name: float(f"{row[name]:.4g}") if row[name] % 1 else int(row[name]) for name in metrics if name in row}
    return Grid(
        {f"{row['id']}/{row['repeat']}": row | {"position": position} for position, row in enumerate(rows)},
        shown,
        detail=lambda row: results.detail_html(results.row_at(table, row["position"]), run.store.folder),
        folder=run.store.folder,
        presets={"Failures": results.is_failure},
        empty="This run has no results.",
    )


def _sent(table: pa.Table) -> list[Column]:
    """The input, unless only files or a goal are sent, and those where they are used."""
    widths = {"files": 150, "user_goal": 190}
    others = [Column(name, name, width) for name, width in widths.items() if table[name].null_count < table.num_rows]
    has_input = bool(pc.any(pc.not_equal(table["input"], "")).as_py())
    return [Column("input", "input", 190, shown=has_input or not others), *others]


def show_comparison(comparison: PairedComparison) -> None:
    display.show(comparison_panel(comparison), comparisons.static_html(comparison), comparisons.sentence(comparison))


def comparison_panel(comparison: PairedComparison) -> VBox:
    grid = changes_grid(comparison) if len(comparison.runs) == 2 else lineup_grid(comparison)

    def pick(by: str, group: str) -> None:
        grid.narrow(f"{by}: {group}", lambda row: (row.get(by) or groups.NONE) == group)

    shown = [Chart(figure, partial(pick, by)) for by, figure in of_comparison(comparison).items()]
    parts = [HTML(comparisons.summary_html(comparison)), side_by_side(shown)]
    if len(comparison.runs) > 2 and (axis := rankings.axis_for(standings := ranking(comparison))):
        parts.insert(1, side_by_side([Chart(rankings.chart(standings, comparison.scale, axis), lambda _: None)]))
    return VBox([*parts, display.veiled(grid, comparison.looks_at_hold_out)])


def lineup_grid(comparison: PairedComparison) -> Grid:
    """A row for each case, with a column for each run."""
    lines, names = {line.case["id"]: line for line in lineup(comparison)}, lineups.column_names(comparison)
    shown = [
        Column("outcome", "outcome", 102, choice=True, chip=True),
        *_sent(comparison.after.table),
        Column("expected", "expected", 120, shown=any("expected" in line.case for line in lines.values())),
        *map(partial(Column, width=140), names, shortened(list(names.values()), 20), strict=True),
        *[Column(name, name, choice=name != "id", shown=False) for name in ("id", "label", "category")],
    ]
    return Grid(
        {id: lineups.row_of(line) for id, line in lines.items()},
        shown,
        detail=lambda row: lineups.detail_html(comparison, lines[row["id"]]),
        folder=comparison.runs[-1].store.folder,
        presets={"Runs differ": lambda row: row["outcome"] == "mixed"},
        empty="These runs have no results.",
    )


def changes_grid(comparison: PairedComparison) -> Grid:
    """A row for each case that was broken, fixed or excluded."""
    found = [(change, case) for change in comparisons.CHANGES for case in comparison.on_request(change)]
    table = comparison.cases([case for _, case in found])
    words = {change: comparisons.word_for(comparison, change) for change in comparisons.CHANGES}
    rows = comparisons.side_by_side(table)
    for row, (change, _) in zip(rows, found, strict=True):
        row["change"] = words[change]
        if comparison.is_on_a_metric and None not in (row["before"], row["after"]):
            row["values"] = " → ".join(comparison.scale.written(row[side]) for side in ("before", "after"))
    listed = {case.id: case for _, case in found}
    shown = [
        Column("change", "change", 102, chip=True),
        *_sent(table),
        Column("expected", "expected", 150, shown=any(row["expected"] for row in rows)),
        Column("output_before", comparison.before.name, 150),
        Column("output_after", comparison.after.name, 150),
        *([Column("values", comparison.on, 130)] if comparison.is_on_a_metric else []),
        Column(
            "reason", "reason" if comparison.preferences else "why excluded", 110, shown=any(r["reason"] for r in rows)
        ),
        *[Column(name, name, choice=name != "id", shown=False) for name in ("id", "label", "category")],
    ]
    return Grid(
        {row["id"]: row for row in rows},
        shown,
        detail=lambda row: comparisons.detail_html(comparison, listed[row["id"]]),
        folder=comparison.runs[-1].store.folder,
        presets={word.capitalize(): partial(_is, word) for word in words.values()},
        empty="No case was fixed, broken or excluded.",
    )


def _is(change: str, row: Row) -> bool:
    return bool(row["change"] == change)


def show_trend(shown: Sequence[Point], size: int) -> None:
    page, text = trend.table_html(shown, size, headed=True), trend.text(shown, size)
    if len(on_trend(shown)) < 2:
        publish_display_data({"text/html": page, "text/plain": text})
        return
    chart = side_by_side([Chart(trend.trend_chart(shown), lambda _: None)])
    panel = VBox([HTML(trend.summary_html(shown, size)), chart, HTML(trend.table_html(shown, size, headed=False))])
    display.show(panel, page, text)


class Chart(Bundled):
    """Shows a figure from `views.charts`. `pick` is called with the group that was clicked."""

    bundle = drawn_by = "chart"
    figure = Dict().tag(sync=True)

    def __init__(self, figure: Figure, pick: Callable[[str], None]) -> None:
        names = LETTER_WIDTH * max(map(len, figure.layout.yaxis.ticktext or ()), default=0)
        needed = names + LEAST_BAR_WIDTH + figure.layout.margin.r
        super().__init__(figure=figure.to_dict(), layout=Layout(flex=f"1 1 {needed}px", min_width="0"))
        self._pick = pick

    def on_pick(self, payload: dict[str, Any]) -> None:
        self._pick(payload["group"])


def side_by_side(charts: list[Chart]) -> Box:
    """In one row if their names and counts leave room for the bars, otherwise one under another."""
    return Box(charts, layout=Layout(flex_flow="row wrap", grid_gap="0 16px", margin="4px 0"))
