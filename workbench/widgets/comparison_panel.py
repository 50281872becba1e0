"""A displayed comparison: the verdict, the charts, then the cases that changed."""

from functools import partial

from ipywidgets import HTML, VBox

from workbench.analysis import groups
from workbench.analysis.contrast import Contrast
from workbench.views import comparisons, runs
from workbench.views.charts import comparison_chart
from workbench.widgets import display
from workbench.widgets.chart import Chart, side_by_side
from workbench.widgets.grid import Column, Grid
from workbench.widgets.listing import Row
from workbench.widgets.veil import veiled


def show(contrast: Contrast) -> None:
    display.show(comparison_panel(contrast), comparisons.static_html(contrast), comparisons.sentence(contrast))


def comparison_panel(contrast: Contrast) -> VBox:
    grid = changes_grid(contrast)

    def pick(by: str, group: str) -> None:
        grid.narrow(f"{by}: {group}", lambda row: (row[by] or groups.NONE) == group)

    groupings = runs.groupings(contrast.outcomes[-1]) if len(contrast.differences) else []
    charts = [Chart(comparison_chart(contrast, by), partial(pick, by)) for by in groupings]
    return VBox([HTML(comparisons.summary_html(contrast)), side_by_side(charts), veiled(grid, contrast.outcomes)])


def changes_grid(contrast: Contrast) -> Grid:
    """A row for each case that was broken, fixed or excluded."""
    found = [(change, case) for change in comparisons.CHANGES for case in contrast.listed(change)]
    cells = contrast.cases([case for _, case in found]).to_pylist()
    rows = [comparisons.with_errors(row) | {"change": change} for row, (change, _) in zip(cells, found, strict=True)]
    listed = {case.id: case for _, case in found}
    shown = [
        Column("change", "change", 102, chip=True),
        Column("input", "input", 190),
        Column("expected", "expected", 150, shown=any(row["expected"] for row in rows)),
        Column("output_before", contrast.before.name, 150),
        Column("output_after", contrast.after.name, 150),
        *[Column("reason", "why excluded", 110)] * bool(contrast.pairs.excluded),
        *[Column(name, name, choice=name != "id", shown=False) for name in ("id", "label", "category")],
    ]
    return Grid(
        {row["id"]: row for row in rows},
        shown,
        detail=lambda row: comparisons.detail_html(contrast, listed[row["id"]]),
        presets={change.capitalize(): partial(_is, change) for change in comparisons.CHANGES},
        empty="No case was fixed, broken or excluded.",
    )


def _is(change: str, row: Row) -> bool:
    return bool(row["change"] == change)
