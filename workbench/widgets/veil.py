"""Keeps the rows of a hold-out run out of sight until they are asked for."""

from collections.abc import Iterable

from ipywidgets import Button, Layout, VBox, Widget

from workbench.analysis.outcome import Outcome


def veiled(rows: Widget, outcomes: Iterable[Outcome]) -> Widget:
    if all(outcome.info.split == "dev" for outcome in outcomes):
        return rows
    button = Button(
        description="Show the hold-out rows",
        tooltip="Tuning on what you read there spoils them as a test",
        layout=Layout(width="max-content"),
    )
    box = VBox([button])
    button.on_click(lambda _: setattr(box, "children", [rows]))
    return box
