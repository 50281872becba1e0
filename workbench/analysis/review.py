"""A person's pass through a run's outputs: which to show next, and storing what they say."""

import random
from itertools import zip_longest
from typing import Any

from workbench.analysis.runs import MarkedRun
from workbench.cases.trials import NO_ANSWER
from workbench.cases.values import prose
from workbench.errors import WorkbenchError
from workbench.redaction import Secrets
from workbench.store import disk
from workbench.store.folder import Folder
from workbench.store.marks import Mark, add_mark, key_of
from workbench.store.run_store import RunInfo
from workbench.wording import quote


def review_order(run: MarkedRun) -> list[int]:
    """The positions of the rows that have an output, at random within each automatic verdict.

    The verdicts share the first places evenly, so that a short review samples each, and come in no telling order.
    The order is the same every time, so a review can be left and taken up again.
    """
    rng = random.Random(run.info.id)
    strata: dict[str, list[int]] = {}
    shown = set(run.on_request["id"].to_pylist())
    columns = (run.stored.table[name].to_pylist() for name in ("id", "status", "error_in"))
    for position, (id, status, place) in enumerate(zip(*columns, strict=True)):
        if place not in NO_ANSWER and id in shown:
            strata.setdefault(status, []).append(position)
    shuffled = (rng.sample(positions, len(positions)) for positions in strata.values())
    dealt = [position for hand in zip_longest(*shuffled) for position in hand if position is not None]
    blocks = (dealt[start : start + 10] for start in range(0, len(dealt), 10))
    return [position for block in blocks for position in rng.sample(block, len(block))]


def mark_row(
    folder: Folder, info: RunInfo, row: dict[str, Any], passed: Any, note: str | None = None, sampled: bool = False
) -> None:
    if passed is not None and type(passed).__name__ != "bool":  # NumPy's has the same name.
        raise WorkbenchError(f"passed={quote(passed)} is not a verdict. Use True, False, or None to take a mark back.")
    if row.get("error_in") in NO_ANSWER:
        raise WorkbenchError(
            f"Case {row['id']!r} has no output to mark in {info.name!r} ({row.get('reason')}). Run it again first."
        )
    verdict = None if passed is None else bool(passed)
    written = None if note is None else Secrets().mask_data(prose(note))
    key = key_of(row, info)
    add_mark(folder, Mark(row["id"], verdict, key, info.id, row["repeat"], disk.now(), written, bool(sampled)))
