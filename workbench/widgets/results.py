"""A run, a comparison and the trend on display: the summary, charts whose bars can be clicked, and the rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
from IPython.display import publish_display_data
from ipywidgets import HTML, Box, Layout, VBox
from plotly.graph_objects import Figure
from traitlets import Dict

from workbench.analysis import groups
from workbench.analysis.comparison import PairedComparison
from workbench.analysis.runs import ROW_SHAPES, MarkedRun, Point, on_trend
from workbench.cases import columns
from workbench.views import comparisons, results, runs, trend
from workbench.views.charts import comparison_chart, rates_chart
from workbench.widgets import display
from workbench.widgets.bundled import Bundled
from workbench.widgets.grid import Column, Grid
from workbench.widgets.listing import Row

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
    shown = [
        Column("id", "id", 118),
        Column("repeat", "repeat", 65, shown=run.info.repeats > 1),
        *_sent(table),
        Column("expected", "expected", 150, shown=2 * table["expected"].null_count <= table.num_rows),
        Column("label", "label", 160, choice=True),
        Column("output", "observed", 150),
        Column("status", "status", 102, choice=True, chip=True),
        Column("score", "score", 60, shown=run.mean_score is not None),
        Column("reason", "reason", 200, shown=not only_expected),
        *[Column(name, name, choice=True, shown=False) for name in ("category", "kind")],
    ]
    rows = columns.to_rows(table, {column.name: ROW_SHAPES[column.name] for column in shown})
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
    return [Column("input", "input", 190, shown=not others or table["input"].unique().to_pylist() != [""]), *others]


def show_comparison(comparison: PairedComparison) -> None:
    display.show(comparison_panel(comparison), comparisons.static_html(comparison), comparisons.sentence(comparison))


def comparison_panel(comparison: PairedComparison) -> VBox:
    grid = changes_grid(comparison)

    def pick(by: str, group: str) -> None:
        grid.narrow(f"{by}: {group}", lambda row: (row[by] or groups.NONE) == group)

    groupings = runs.groupings(comparison.runs[-1]) if len(comparison.differences) else []
    charts = [Chart(comparison_chart(comparison, by), partial(pick, by)) for by in groupings]
    return VBox(
        [
            HTML(comparisons.summary_html(comparison)),
            side_by_side(charts),
            display.veiled(grid, comparison.looks_at_hold_out),
        ]
    )


def changes_grid(comparison: PairedComparison) -> Grid:
    """A row for each case that was broken, fixed or excluded."""
    found = [(change, case) for change in comparisons.CHANGES for case in comparison.on_request(change)]
    table = comparison.cases([case for _, case in found])
    rows = [row | {"change": change} for row, (change, _) in zip(comparisons.side_by_side(table), found, strict=True)]
    listed = {case.id: case for _, case in found}
    shown = [
        Column("change", "change", 102, chip=True),
        *_sent(table),
        Column("expected", "expected", 150, shown=any(row["expected"] for row in rows)),
        Column("output_before", comparison.before.name, 150),
        Column("output_after", comparison.after.name, 150),
        Column("reason", "why excluded", 110, shown=bool(comparison.pairs.excluded)),
        *[Column(name, name, choice=name != "id", shown=False) for name in ("id", "label", "category")],
    ]
    return Grid(
        {row["id"]: row for row in rows},
        shown,
        detail=lambda row: comparisons.detail_html(comparison, listed[row["id"]]),
        folder=comparison.runs[-1].store.folder,
        presets={change.capitalize(): partial(_is, change) for change in comparisons.CHANGES},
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
        names = LETTER_WIDTH * max(map(len, figure.layout.yaxis.ticktext), default=0)
        needed = names + LEAST_BAR_WIDTH + figure.layout.margin.r
        super().__init__(figure=figure.to_dict(), layout=Layout(flex=f"1 1 {needed}px", min_width="0"))
        self._pick = pick

    def on_pick(self, payload: dict[str, Any]) -> None:
        self._pick(payload["group"])


def side_by_side(charts: list[Chart]) -> Box:
    """In one row if their names and counts leave room for the bars, otherwise one under another."""
    return Box(charts, layout=Layout(flex_flow="row wrap", grid_gap="0 16px", margin="4px 0"))
