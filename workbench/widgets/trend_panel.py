"""A set's runs on display: the trend, then the table."""

from collections.abc import Sequence

from IPython.display import publish_display_data
from ipywidgets import HTML, VBox

from workbench.analysis.trend import Point, on_trend
from workbench.views import trend
from workbench.widgets import display
from workbench.widgets.chart import Chart, side_by_side


def show(shown: Sequence[Point], size: int) -> None:
    page, text = trend.table_html(shown, size, headed=True), trend.text(shown, size)
    if len(on_trend(shown)) < 2:
        publish_display_data({"text/html": page, "text/plain": text})
        return
    chart = side_by_side([Chart(trend.trend_chart(shown), lambda _: None)])
    panel = VBox([HTML(trend.summary_html(shown, size)), chart, HTML(trend.table_html(shown, size, headed=False))])
    display.show(panel, page, text)
