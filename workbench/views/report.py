"""A run or a comparison as one HTML file that needs no network: the notebook's summary, charts and details."""

import gzip
import os
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from plotly.graph_objects import Figure

from workbench.analysis import groups
from workbench.analysis.comparison import PairedComparison
from workbench.analysis.lineup import OUTCOMES, Line, lineup
from workbench.analysis.ranking import ranking
from workbench.analysis.runs import MarkedRun
from workbench.cases.cells import to_cell
from workbench.cases.schema import subject
from workbench.errors import WorkbenchError
from workbench.store import disk
from workbench.views import charts, comparisons, html, lineups, rankings, results, runs
from workbench.views.attached import IN_A_REPORT
from workbench.wording import figure, quote

BLOCK = 500
"""Rows are packed this many at a time, so that the browser never has much to do at once."""
PAIRS_IN_DETAIL = 2_000
"""A pair's detail takes milliseconds to make. Later rows open to their whole text."""
WITH_PICTURES = 200
"""Later rows only name their files, so that a report stays small enough to send."""
_SEARCHED = ("label", "category", "kind", "tags", "notes", "reason", "reason_before", "reason_after")


class Entry(NamedTuple):
    """A row of the table. `state` is its status or its change, and `detail` is the page that it opens."""

    state: str
    row: results.Row
    detail: str


def run_report(run: MarkedRun) -> str:
    rows = results.failures_first(run.on_request, run.table.num_rows)
    counts = Counter(row["status"] for row in rows)
    return _page(
        [run],
        (
            Entry(row["status"], row, results.detail_html(row, run.store.folder, _picture_size(place), styled=False))
            for place, row in enumerate(rows)
        ),
        {name: name for name in ("id", "repeat", "input", "expected", "label")}
        | {"output": "observed", "reason": "reason", "score": "score"}
        | results.metric_columns(run.table),
        {by: charts.rates_chart(run, by) for by in runs.groupings(run)},
        title=f"Run {run.info.name}",
        summary=runs.summary_html(run),
        static=runs.static_html(run),
        heading="Results",
        state="status",
        states={status: counts[status] for status in ("fail", "error", "pass", "unscored")},
        empty="This run has no results.",
    )


def comparison_report(comparison: PairedComparison) -> str:
    if len(comparison.runs) > 2:
        return _lineup_report(comparison)
    old, new = comparison.before.name, comparison.after.name
    listed = {change: comparison.on_request(change) for change in comparisons.CHANGES}
    found = [(change, case) for change, cases in listed.items() for case in cases]
    rows = comparisons.side_by_side(comparison.cases([case for _, case in found]))
    return _page(
        comparison.runs,
        (
            Entry(
                comparisons.word_for(comparison, change),
                row,
                comparisons.detail_html(comparison, case, _picture_size(place), styled=False)
                if place < PAIRS_IN_DETAIL
                else "",
            )
            for place, ((change, case), row) in enumerate(zip(found, rows, strict=True))
        ),
        {name: name for name in ("id", "input", "expected", "label")}
        | {"output_before": old, "output_after": new, "reason": "reason" if comparison.preferences else "why excluded"},
        charts.of_comparison(comparison),
        title=f"{new} against {old}",
        summary=comparisons.summary_html(comparison),
        static=comparisons.static_html(comparison),
        heading="Cases that changed",
        state="change",
        states={comparisons.word_for(comparison, change): len(cases) for change, cases in listed.items()},
        empty="No case was fixed, broken or excluded.",
    )


def _lineup_report(comparison: PairedComparison) -> str:
    lines, standings = lineup(comparison), ranking(comparison)
    counts, axis = Counter(line.outcome for line in lines), rankings.axis_for(standings)

    def detail(place: int, line: Line) -> str:
        return lineups.detail_html(comparison, line, _picture_size(place), False) if place < PAIRS_IN_DETAIL else ""

    return _page(
        comparison.runs,
        (Entry(line.outcome, lineups.row_of(line), detail(place, line)) for place, line in enumerate(lines)),
        {name: name for name in ("id", "input", "expected")} | lineups.column_names(comparison),
        charts.of_comparison(comparison),
        rankings.chart(standings, comparison.scale, axis) if axis else None,
        title=f"{len(comparison.runs)} runs",
        summary=comparisons.summary_html(comparison),
        static=comparisons.static_html(comparison),
        heading="Every run's output",
        state="outcome",
        states={outcome: counts[outcome] for outcome in OUTCOMES},
        empty="These runs have no results.",
    )


def _picture_size(place: int) -> int:
    return IN_A_REPORT if place < WITH_PICTURES else 0


def destination(path: str | os.PathLike[str]) -> Path:
    """Requiring the suffix keeps a slip from replacing a case file."""
    if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() not in (".html", ".htm"):
        raise WorkbenchError(f"{quote(str(path))} is not the name of an HTML file. Use one such as 'report.html'.")
    return Path(path).expanduser()


def save(path: Path, page: str) -> Path:
    disk.replace(path, page.encode())
    return path


def _page(
    runs: Sequence[MarkedRun],
    entries: Iterable[Entry],
    columns: dict[str, str],
    figures: dict[str, Figure],
    overview: Figure | None = None,
    **parts: Any,
) -> str:
    blocks, used = [], {"id", "input"}
    for block in _blocks(entries):
        used.update(name for name in columns for entry in block if entry.row.get(name))
        rows = [_row(entry, columns, figures) for entry in block]
        blocks.append((_packed(msgspec.json.encode(rows)), _packed(msgspec.json.encode([e.detail for e in block]))))
    return html.render(
        "report.html",
        **parts,
        set_name=runs[-1].store.folder.path.name,
        versions=[run.info.version for run in runs],
        held_out=any(run.looks_at_hold_out for run in runs),
        columns=[(name, title, name in used) for name, title in columns.items()],
        figures={by: (chart.layout.meta["groups"], _packed(chart.to_json().encode())) for by, chart in figures.items()},
        chart_module=_packed(files("workbench.views").joinpath("static/chart.js").read_bytes())
        if figures or overview
        else "",
        overview=overview and _packed(overview.to_json().encode()),
        blocks=blocks,
        detailed=PAIRS_IN_DETAIL,
    )


def _blocks(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    remaining = iter(entries)
    while block := list(islice(remaining, BLOCK)):
        yield block


def _row(entry: Entry, columns: Iterable[str], groupings: Iterable[str]) -> list[Any]:
    """What the page's script reads: the state, the cells, the groups, and further text to search."""
    row = entry.row | {"input": subject(entry.row)}
    cells = [figure(cell) if isinstance(cell := row.get(name), float) else to_cell(name, cell) for name in columns]
    further = "\n".join(to_cell(name, row[name]) for name in _SEARCHED if row.get(name) and name not in columns)
    return [entry.state, cells, [row.get(by) or groups.NONE for by in groupings], further]


def _packed(data: bytes) -> str:
    """Small, and in letters that cannot end the element that holds them."""
    return b64encode(gzip.compress(data, compresslevel=4, mtime=0)).decode()
