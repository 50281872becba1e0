"""A run or a comparison as one HTML file that needs no network: the notebook's summary, charts and details."""

import gzip
import os
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from plotly.graph_objects import Figure

from workbench.analysis import groups
from workbench.analysis.contrast import Contrast
from workbench.analysis.outcome import Outcome
from workbench.cases.cells import to_cell
from workbench.errors import WorkbenchError
from workbench.store import disk
from workbench.views import charts, comparisons, html, results, runs
from workbench.wording import quote

BLOCK = 500
"""Rows are packed this many at a time, so that the browser never has much to do at once."""
PAIRS_IN_DETAIL = 2_000
"""A pair's detail takes milliseconds to make. Later rows open to their whole text."""
_SEARCHED = ("label", "category", "kind", "tags", "notes", "reason", "reason_before", "reason_after")


class Entry(NamedTuple):
    """A row of the table. `state` is its status or its change, and `detail` is the page that it opens."""

    state: str
    row: results.Row
    detail: str


def run_report(outcome: Outcome) -> str:
    total, table = outcome.total, outcome.table
    rows = results.failures_first(table, table.num_rows)
    return _page(
        [outcome],
        (Entry(row["status"], row, results.detail_html(row, styled=False)) for row in rows),
        {name: name for name in ("id", "repeat", "input", "expected", "label")}
        | {"output": "observed", "reason": "reason", "score": "score"},
        {by: charts.rates_chart(outcome, by) for by in runs.groupings(outcome)},
        title=f"Run {outcome.info.name}",
        summary=runs.summary_html(outcome),
        static=runs.static_html(outcome),
        heading="Results",
        state="status",
        states={"fail": total.failed, "error": total.errors, "pass": total.passed, "unscored": total.unscored},
        empty="This run has no results.",
    )


def comparison_report(contrast: Contrast) -> str:
    old, new = contrast.before.name, contrast.after.name
    listed = {change: contrast.listed(change) for change in comparisons.CHANGES}
    found = [(change, case) for change, cases in listed.items() for case in cases]
    rows = map(comparisons.with_errors, contrast.cases([case for _, case in found]).to_pylist())
    groupings = runs.groupings(contrast.outcomes[-1]) if len(contrast.differences) else []
    return _page(
        contrast.outcomes,
        (
            Entry(change, row, comparisons.detail_html(contrast, case) if place < PAIRS_IN_DETAIL else "")
            for place, ((change, case), row) in enumerate(zip(found, rows, strict=True))
        ),
        {name: name for name in ("id", "input", "expected", "label")}
        | {"output_before": old, "output_after": new, "reason": "why excluded"},
        {by: charts.comparison_chart(contrast, by) for by in groupings},
        title=f"{new} against {old}",
        summary=comparisons.summary_html(contrast),
        static=comparisons.static_html(contrast),
        heading="Cases that changed",
        state="change",
        states={change: len(cases) for change, cases in listed.items()},
        empty="No case was fixed, broken or excluded.",
    )


def destination(path: str | os.PathLike[str]) -> Path:
    """Requiring the suffix keeps a slip from replacing a case file."""
    if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() not in (".html", ".htm"):
        raise WorkbenchError(f"{quote(str(path))} is not the name of an HTML file. Use one such as 'report.html'.")
    return Path(path).expanduser()


def save(path: Path, page: str) -> Path:
    disk.replace(path, page.encode())
    return path


def _page(
    outcomes: Sequence[Outcome],
    entries: Iterable[Entry],
    columns: dict[str, str],
    figures: dict[str, Figure],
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
        versions=[outcome.info.version for outcome in outcomes],
        held_out=any(outcome.info.split != "dev" for outcome in outcomes),
        columns=[(name, title, name in used) for name, title in columns.items()],
        figures={
            by: (figure.layout.meta["groups"], _packed(figure.to_json().encode())) for by, figure in figures.items()
        },
        chart_module=_packed(files("workbench.views").joinpath("static/chart.js").read_bytes()) if figures else "",
        blocks=blocks,
        detailed=PAIRS_IN_DETAIL,
    )


def _blocks(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    remaining = iter(entries)
    while block := list(islice(remaining, BLOCK)):
        yield block


def _row(entry: Entry, columns: Iterable[str], groupings: Iterable[str]) -> list[Any]:
    """What the page's script reads: the state, the cells, the groups, and further text to search."""
    row = entry.row
    cells = [
        f"{row[name]:.3g}" if name == "score" and name in row else to_cell(name, row.get(name)) for name in columns
    ]
    further = "\n".join(to_cell(name, row[name]) for name in _SEARCHED if row.get(name) and name not in columns)
    return [entry.state, cells, [row.get(by) or groups.NONE for by in groupings], further]


def _packed(data: bytes) -> str:
    """Small, and in letters that cannot end the element that holds them."""
    return b64encode(gzip.compress(data, compresslevel=4, mtime=0)).decode()
