"""Charts whose bars can be clicked."""

from collections.abc import Callable
from typing import Any

from ipywidgets import Box, Layout
from plotly.graph_objects import Figure
from traitlets import Dict

from workbench.widgets.bundled import Bundled

LETTER_WIDTH, LEAST_BAR_WIDTH = 7, 140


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
