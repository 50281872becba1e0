"""People's marks, as a DataFrame and on a sheet that a colleague fills in."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from workbench.analysis.review import Marker
from workbench.analysis.runs import MarkedRun, shapes_in
from workbench.cases import columns, messages
from workbench.cases.results import ANSWERED
from workbench.cases.schema import SENT, Shape, used_fields
from workbench.cases.values import digest, text
from workbench.errors import WorkbenchError
from workbench.formats import sources
from workbench.formats.logs.rows import verdict_in
from workbench.formats.table import is_blank, refuse, spelled
from workbench.store.marks import add_marks, keys_of
from workbench.store.run_store import StoredRun
from workbench.wording import clip, count, listing, tell

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]
_BOOKKEEPING = ("request", "judge_request", "criteria", "masked", "opening", "match")
_LONGEST_CONVERSATION = 30_000


def row_of(run: StoredRun, id: str, repeat: int | None) -> int:
    import pyarrow.compute as pc

    own = pc.indices_nonzero(pc.equal(run.table["id"], str(id))).to_pylist()
    if not (rows := [row for row in own if repeat in (None, run.table["repeat"][row].as_py())]):
        which = "" if repeat is None else f" and repeat {repeat!r}"
        raise WorkbenchError(f"{run.info.name!r} has no result with the id {id!r}{which}. See `.results`.")
    if len(set(keys_of(run, rows))) > 1:
        raise WorkbenchError(f"The repeats of case {id!r} have different outputs. Say which with repeat=0, 1, …")
    return int(rows[0])


def frame(run: MarkedRun) -> pd.DataFrame:
    import pandas as pd

    may_be_seen, repeats = run.may_be_quoted, run.table["repeat"].to_pylist()
    rows = (
        (output.id, repeats[output.rows[0]], said.by, said.criterion, said.passed, said.note, pd.Timestamp(said.at))
        for output in run.marked_outputs
        for said in output.opinions
        if may_be_seen[output.rows[0]] and (said.passed is not None or said.note)
    )
    names = ["id", "repeat", "by", "criterion", "passed", "note", "at"]
    return pd.DataFrame(rows, columns=names).astype({"passed": "boolean"})


def for_export(run: MarkedRun, suffix: str) -> tuple[list[Row], dict[str, Shape]]:
    """A sheet gets columns to fill in, and a workbook has each conversation as a person would read it."""
    table = run.on_request
    shapes: dict[str, Shape] = dict.fromkeys(table.column_names, "bool")
    shapes |= shapes_in(table)
    rows = columns.to_rows(table, shapes)
    if suffix in (".xlsx", ".csv", ".tsv"):
        first: dict[str, Shape] = dict.fromkeys(("id", "passed", "note", "input", "conversation", "output"), "text")
        shapes = first | shapes
        shapes["fingerprint"] = "text"
        for row in rows:
            row |= {"fingerprint": _fingerprint(row), "passed": "", "note": ""}
            if suffix == ".xlsx" and "messages" in row:
                row["conversation"] = _transcript(row.pop("messages"))
                row.pop("trace", None)
    return rows, {name: shape for name, shape in shapes.items() if name not in _BOOKKEEPING}


def import_marks(run: MarkedRun, path: str | os.PathLike[str], by: str) -> int:
    table, marker = sources.load(path, ("id", "passed", "note")), Marker(run.store.folder, run.stored, by)
    names = set(map(spelled, table.columns))
    if "id" not in names or not names & {"passed", "note"}:
        raise WorkbenchError(f"{table.name} needs the columns id, and passed or note. Start from the run's .export().")
    results = columns.to_rows(run.stored.table, shapes_in(run.table))
    places = {(row["id"], row["repeat"]): at for at, row in enumerate(results)}
    standing = {
        (o.rows[0], said.passed, said.note) for o in run.marked_outputs for said in o.on(None) if said.by == marker.by
    }
    marks, problems, refused, filled = [], [], [], 0
    for number, cells in enumerate(table.rows()):
        given = {spelled(name): cell for name, cell in cells.items() if not is_blank(cell)}
        try:
            passed, note = verdict_in(given.get("passed")), text(given["note"]) if "note" in given else None
            if passed is None and note is None:
                continue
            if "repeat" not in given and run.info.repeats > 1:
                raise ValueError("it does not say which repeat. Keep the repeat column")
            at = places.get((text(given.get("id", "")).strip(), int(float(given.get("repeat", 0)))))
        except ValueError as error:
            problems.append(f"{table.place(number)}: {error}.")
            continue
        if at is None or marker.verdicts[at] is None or not _is_the_same(given, results[at], "output" in names):
            cause = (
                "this run has no such output" if at is None or marker.verdicts[at] is None else "its output has changed"
            )
            refused.append(f"{table.place(number)}: {cause}.")
            continue
        filled += 1
        if (at, passed, note) not in standing:
            marks.append(marker.note(at, note or "") if passed is None else marker.verdict(at, passed, note))
    refuse(table.name, problems or ([] if filled else refused))
    add_marks(run.store.folder, marks)
    took = f"Took {count(filled, 'row')} by {marker.by}"
    tell(listing(f"{took}, and refused {len(refused):,}:", refused) if refused else f"{took}.")
    return filled


def _fingerprint(row: Row) -> str:
    """It starts with a letter, so that no spreadsheet reads it as a number."""
    return "x" + digest(used_fields(row, (*SENT, *ANSWERED)))


def _is_the_same(given: Row, result: Row, has_output: bool) -> bool:
    """A spreadsheet program may respace a cell, or rewrite a number."""

    def bare(cell: Any) -> str:
        return "".join(filter(str.isalnum, text(cell).replace("_x000D_", ""))).casefold().rstrip("0")

    if given.get("fingerprint", own := _fingerprint(result)) != own:
        return False
    return not has_output or bare(given.get("output", "")) == bare(result.get("output", ""))


def _transcript(turns: list[messages.Turn]) -> str:
    lines = []
    for message in messages.read(turns):
        if message.text and message.role != "system":
            lines.append(f"{message.role.capitalize()}: {message.text}")
        for part in message.parts:
            if isinstance(part, messages.ToolCall):
                lines.append(f"Called {part.name}: {clip(text(part.args or {}), 300)}")
            elif isinstance(part, messages.ToolResult):
                lines.append(f"Result: {clip(text(part.result), 300)}")
    return clip("\n\n".join(lines), _LONGEST_CONVERSATION)
