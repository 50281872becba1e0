"""A displayed run: the rate, the charts, then the results."""

from functools import partial

from ipywidgets import HTML, VBox

from workbench.analysis import groups
from workbench.analysis.outcome import ROW_SHAPES, Outcome
from workbench.cases import columns
from workbench.views import results, runs
from workbench.views.charts import rates_chart
from workbench.widgets import display
from workbench.widgets.chart import Chart, side_by_side
from workbench.widgets.grid import Column, Grid
from workbench.widgets.veil import veiled


def show(outcome: Outcome) -> None:
    grid = results_grid(outcome)

    def pick(by: str, group: str) -> None:
        chosen = set(groups.members(outcome.table, by).rows_in(group).tolist())
        grid.narrow(f"{by}: {group}", lambda row: row["position"] in chosen)

    charts = [Chart(rates_chart(outcome, by), partial(pick, by)) for by in runs.groupings(outcome)]
    panel = VBox([HTML(runs.summary_html(outcome)), side_by_side(charts), veiled(grid, [outcome])])
    display.show(panel, runs.static_html(outcome), runs.headline(outcome))


def results_grid(outcome: Outcome) -> Grid:
    """A row for each result. Its `position` is its place in the outcome's table."""
    table = outcome.table
    only_expected = {name for name in table.column_names if name.startswith("check.")} <= {"check.expected"}
    shown = [
        Column("id", "id", 118),
        *[Column("repeat", "repeat", 65)] * (outcome.info.repeats > 1),
        Column("input", "input", 190),
        Column("expected", "expected", 150, shown=2 * table["expected"].null_count <= table.num_rows),
        Column("label", "label", 160, choice=True),
        Column("output", "observed", 150),
        Column("status", "status", 102, choice=True, chip=True),
        *[Column("score", "score", 60)] * (outcome.mean_score is not None),
        Column("reason", "reason", 200, shown=not only_expected),
        *[Column(name, name, choice=True, shown=False) for name in ("category", "kind")],
    ]
    rows = columns.to_rows(outcome.table, {name: ROW_SHAPES[name] for name in ("repeat", *(c.name for c in shown))})
    return Grid(
        {f"{row['id']}/{row['repeat']}": row | {"position": position} for position, row in enumerate(rows)},
        shown,
        detail=lambda row: results.detail_html(results.row_at(outcome.table, row["position"])),
        presets={"Failures": results.is_failure},
        empty="This run has no results.",
    )
