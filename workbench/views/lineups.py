"""A case in every one of several runs."""

from workbench.analysis.comparison import PairedComparison
from workbench.analysis.lineup import Line
from workbench.cases.schema import SENT, differing
from workbench.views import html, reader, results
from workbench.views.attached import LEGIBLE


def column_names(comparison: PairedComparison) -> dict[str, str]:
    return {f"output_{place}": name for place, name in enumerate(comparison.names)}


def row_of(line: Line) -> results.Row:
    """For a table, with each output behind its verdict."""
    cells = {
        f"output_{place}": f"{html.MARKS[said.status]} {said.status if said.output is None else said.output}"
        for place, said in enumerate(line.said)
        if said
    }
    return line.case | cells | {"outcome": line.outcome}


def detail_html(comparison: PairedComparison, line: Line, picture_size: int = LEGIBLE, styled: bool = True) -> str:
    views = {
        name: reader.read(results.row_at(run.table, said.row), run.store.folder, picture_size)
        for name, run, said in zip(comparison.names, comparison.runs, line.said, strict=True)
        if said
    }
    latest = list(views.values())[-1]
    edited = [name for name, view in views.items() if differing(view.row, latest.row, SENT)]
    about = results.about(latest.row)
    return html.render("lineup.html", views=views, latest=latest, edited=edited, about=about, styled=styled)
