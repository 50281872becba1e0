"""A run's results with people's marks laid over them."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from workbench.cases import columns
from workbench.cases.results import RESULT_SHAPES
from workbench.cases.schema import SHAPES
from workbench.store.marks import TIED_TO, Mark, key_of
from workbench.store.run_store import StoredRun

_KEYED = {name: (SHAPES | RESULT_SHAPES)[name] for name in ("id", "repeat", *TIED_TO, "error_in")}


def with_marks(run: StoredRun, marks: Sequence[Mark]) -> pa.Table:
    """A mark sets `status`. `auto_status` keeps the automatic verdict, and `marked` says how a mark came about."""
    table, size = run.table, run.table.num_rows
    blank: list[Any] = [[None] * size if marks else pa.nulls(size) for _ in range(3)]
    status, how, notes = blank
    latest = {mark.key: mark for mark in marks}
    here = [mark for mark in marks if mark.run == run.info.id]
    made_here = {(mark.id, mark.repeat): "picked" for mark in here}
    made_here |= {(mark.id, mark.repeat): "sampled" for mark in here if mark.sampled}
    if marks:
        concerned = pc.indices_nonzero(pc.is_in(table["id"], pa.array({mark.id for mark in marks}, pa.large_string())))
        rows = columns.to_rows(table.select(list(_KEYED)).take(concerned), _KEYED)
        for position, row in zip(concerned.to_pylist(), rows, strict=True):
            mark = latest.get(key_of(row, run.info))
            if mark and mark.passed is not None and row.get("error_in") not in ("target", "provider"):
                status[position], notes[position] = "pass" if mark.passed else "fail", mark.note
                how[position] = made_here.get((row["id"], row["repeat"]), "carried")
    status, how, notes = (pa.array(cells, pa.large_string()) for cells in (status, how, notes))
    every = dict(zip(table.column_names, table.columns, strict=True))
    if marks:
        every["status"] = pc.coalesce(status, table["status"])
        every["error_in"] = pc.if_else(status.is_valid(), pa.scalar(None, pa.large_string()), table["error_in"])
    return pa.table(every | {"auto_status": table["status"], "marked": how, "mark_note": notes})
