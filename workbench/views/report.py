"""A run or a comparison as one HTML file that needs no network: the notebook's summary, charts and details."""

import gzip
import os
from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import pyarrow as pa
from plotly.graph_objects import Figure

from workbench.analysis import groups
from workbench.analysis.comparison import PairedComparison
from workbench.analysis.lineup import OUTCOMES, lineup
from workbench.analysis.ranking import ranking
from workbench.analysis.runs import MarkedRun
from workbench.cases.cells import to_cell
from workbench.cases.schema import subject
from workbench.errors import WorkbenchError
from workbench.store import disk
from workbench.views import charts, comparisons, html, lineups, rankings, results, runs
from workbench.views.attached import IN_A_REPORT
from workbench.wording import figure, quote

BLOCK, BLOCK_TEXT = 500, 2_000_000
"""So many rows or characters are packed at a time, so that the browser never has much to do at once."""
RESULTS_IN_DETAIL, PAIRS_IN_DETAIL, TEXT_IN_DETAIL = 5_000, 2_000, 3_000_000
"""Details take time to make. Past so many rows, or characters in their cells, a row opens to its whole text."""
WITH_PICTURES = 200
"""Later rows only name their files, so that a report stays small enough to send."""
_SEARCHED = ("label", "category", "kind", "tags", "notes", "reason", "reason_before", "reason_after")


class Entry(NamedTuple):
    """A row of the table. `state` is its status or its change, and `detail` is the page that it opens."""

    state: str
    row: results.Row
    detail: Callable[[int], str]
    """Given the size of its pictures."""


def run_report(run: MarkedRun, gate: str = "") -> str:
    table = run.on_request
    counts = Counter(table["status"].to_pylist())
    portions = _portions(results.failing_first(table), table)
    rows = (row for positions in portions for row in results.rows_at(table, positions))
    return _page(
        [run],
        (Entry(row["status"], row, partial(results.detail_html, row, run.store.folder, styled=False)) for row in rows),
        RESULTS_IN_DETAIL,
        {name: name for name in ("id", "repeat", "input", "expected", "label")}
        | {"output": "observed", "reason": "reason", "score": "score"}
        | results.metric_columns(run.table),
        {by: charts.rates_chart(run, by) for by in runs.groupings(run)},
        title=f"Run {run.info.name}",
        summary=runs.summary_html(run),
        static=runs.static_html(run),
        gate=gate,
        heading="Results",
        state="status",
        states={status: counts[status] for status in ("fail", "error", "pass", "unscored")},
        empty="This run has no results.",
    )


def comparison_report(comparison: PairedComparison, gate: str = "") -> str:
    if len(comparison.runs) > 2:
        return _lineup_report(comparison)
    old, new = comparison.before.name, comparison.after.name
    listed = {change: comparison.on_request(change) for change in comparisons.CHANGES}
    found = [(change, case) for change, cases in listed.items() for case in cases]
    portions = _portions([case for _, case in found], comparison.after.table)
    rows = (row for cases in portions for row in comparisons.side_by_side(comparison.cases(cases)))
    return _page(
        comparison.runs,
        (
            Entry(
                comparisons.word_for(comparison, change),
                row,
                partial(comparisons.detail_html, comparison, case, styled=False),
            )
            for (change, case), row in zip(found, rows, strict=True)
        ),
        PAIRS_IN_DETAIL,
        {name: name for name in ("id", "input", "expected", "label")}
        | {"output_before": old, "output_after": new, "reason": "reason" if comparison.preferences else "why excluded"},
        charts.of_comparison(comparison),
        title=f"{new} against {old}",
        summary=comparisons.summary_html(comparison),
        static=comparisons.static_html(comparison),
        gate=gate,
        heading="Cases that changed",
        state="change",
        states={comparisons.word_for(comparison, change): len(cases) for change, cases in listed.items()},
        empty="No case was fixed, broken or excluded.",
    )


def _lineup_report(comparison: PairedComparison) -> str:
    lines, standings = lineup(comparison), ranking(comparison)
    counts, axis = Counter(line.outcome for line in lines), rankings.axis_for(standings)
    return _page(
        comparison.runs,
        (
            Entry(line.outcome, lineups.row_of(line), partial(lineups.detail_html, comparison, line, styled=False))
            for line in lines
        ),
        PAIRS_IN_DETAIL,
        {name: name for name in ("id", "input", "expected")} | lineups.column_names(comparison),
        charts.of_comparison(comparison),
        rankings.chart(standings, comparison.scale, axis) if axis else None,
        title=f"{len(comparison.runs)} runs",
        summary=comparisons.summary_html(comparison),
        static=comparisons.static_html(comparison),
        gate="",
        heading="Every run's output",
        state="outcome",
        states={outcome: counts[outcome] for outcome in OUTCOMES},
        empty="These runs have no results.",
    )


def _portions[T](items: Sequence[T], table: pa.Table) -> Iterator[Sequence[T]]:
    """Of items that each stand for one of the table's rows, so that its texts are not in memory twice."""
    size = max(1, disk.PORTION * table.num_rows // max(table.nbytes, 1))
    return (items[start : start + size] for start in range(0, len(items), size))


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
    most_detailed: int,
    columns: dict[str, str],
    figures: dict[str, Figure],
    overview: Figure | None = None,
    **parts: Any,
) -> str:
    used, detailed, packing = {"id", "input"}, 0, []
    with ThreadPoolExecutor(2) as packers:
        for rows, details in _blocks(entries, most_detailed, columns, figures):
            used.update(name for name, *cells in zip(columns, *(row[1] for row in rows), strict=True) if any(cells))
            detailed += len(details)
            packing.append([packers.submit(_packed, msgspec.json.encode(part)) for part in (rows, details)])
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
        blocks=[[part.result() for part in block] for block in packing],
        detailed=detailed,
    )


def _blocks(
    entries: Iterable[Entry], most_detailed: int, columns: Iterable[str], groupings: Iterable[str]
) -> Iterator[tuple[list[list[Any]], list[str]]]:
    """Some rows, and the details of as many as have one."""
    rows, details, text, block_start = [], [], 0, 0
    for place, entry in enumerate(entries):
        rows.append(_row(entry, columns, groupings))
        if place < most_detailed and text < TEXT_IN_DETAIL:
            details.append(entry.detail(IN_A_REPORT if place < WITH_PICTURES else 0))
        text += sum(map(len, rows[-1][1]))
        if len(rows) == BLOCK or text - block_start > BLOCK_TEXT:
            yield rows, details
            rows, details, block_start = [], [], text
    if rows:
        yield rows, details


def _row(entry: Entry, columns: Iterable[str], groupings: Iterable[str]) -> list[Any]:
    """What the page's script reads: the state, the cells, the groups, and further text to search."""
    row = entry.row | {"input": subject(entry.row)}
    cells = [figure(cell) if isinstance(cell := row.get(name), float) else to_cell(name, cell) for name in columns]
    further = "\n".join(to_cell(name, row[name]) for name in _SEARCHED if row.get(name) and name not in columns)
    return [entry.state, cells, [row.get(by) or groups.NONE for by in groupings], further]


def _packed(data: bytes) -> str:
    """Small, and in letters that cannot end the element that holds them."""
    return b64encode(gzip.compress(data, compresslevel=4, mtime=0)).decode()
