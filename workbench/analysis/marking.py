"""What people have said about a run's outputs, and the run's rows with that laid over them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from workbench.cases import columns
from workbench.cases.results import MARK_SHAPES, RESULT_SHAPES
from workbench.cases.schema import Shape
from workbench.cases.trials import NO_ANSWER
from workbench.cases.values import decode
from workbench.store.folder import Folder
from workbench.store.marks import Mark, format_1_scoring, key_of, keys_of, tied_rows
from workbench.store.run_store import StoredRun, list_runs


@dataclass
class Opinion:
    """One person's standing word on an output, or on one criterion of it."""

    by: str | None
    criterion: str | None
    passed: bool | None = None
    note: str | None = None
    at: str = ""
    marks: list[Mark] = field(default_factory=list)
    """Those that gave a verdict, oldest first."""

    def take(self, mark: Mark) -> None:
        """A note that came with a verdict does not outlast a change of mind."""
        is_reversed = not mark.only_note and self.passed not in (None, mark.passed)
        is_reversed &= any(earlier.note == self.note for earlier in self.marks)
        self.note = (mark.note or None) if mark.note is not None or is_reversed else self.note
        self.at = mark.at
        if not mark.only_note:
            self.passed = mark.passed
            self.marks.append(mark)


@dataclass
class MarkedOutput:
    """Repeats that came out the same are one output."""

    id: str
    rows: list[int] = field(default_factory=list)
    opinions: list[Opinion] = field(default_factory=list)

    def on(self, criterion: str | None) -> list[Opinion]:
        return [opinion for opinion in self.opinions if opinion.criterion == criterion]

    def verdicts(self, criterion: str | None = None) -> set[bool]:
        return {opinion.passed for opinion in self.on(criterion) if opinion.passed is not None}

    def verdict(self, criterion: str | None = None) -> bool | None:
        """None unless all who gave one agree."""
        return next(iter(given)) if len(given := self.verdicts(criterion)) == 1 else None

    def marks(self, criterion: str | None = None) -> list[Mark]:
        return [mark for opinion in self.on(criterion) if opinion.passed is not None for mark in opinion.marks]

    def note(self) -> str | None:
        noted = [opinion for opinion in self.opinions if opinion.note]
        if len({opinion.by for opinion in self.opinions}) == 1:
            return "\n".join(opinion.note or "" for opinion in noted) or None
        return "\n".join(f"{opinion.by or 'Someone'}: {opinion.note}" for opinion in noted) or None

    def take(self, mark: Mark) -> None:
        if mark.by and not mark.only_note and mark.criterion is None:
            self.opinions = [opinion for opinion in self.opinions if opinion.by]  # It replaces one of format 1.
        if not (own := [opinion for opinion in self.on(mark.criterion) if opinion.by == mark.by]):
            self.opinions.append(Opinion(mark.by, mark.criterion))
        (own or self.opinions)[-1].take(mark)


def marked_outputs(folder: Folder, run: StoredRun, marks: Sequence[Mark]) -> list[MarkedOutput]:
    if not (marks := [mark for mark in marks if mark.run]):
        return []
    table = run.table
    has_marks = pc.is_in(table["id"], pa.array({mark.id for mark in marks}, pa.large_string()))
    has_output = pc.invert(pc.is_in(table["error_in"], pa.array(NO_ANSWER, pa.large_string())))
    rows = pc.indices_nonzero(pc.and_(has_marks, has_output)).to_pylist()
    outputs: dict[tuple[str, str], MarkedOutput] = {}
    ids = table["id"].take(pa.array(rows, pa.int64())).to_pylist()
    for row, id, key in zip(rows, ids, keys_of(run, rows), strict=True):
        outputs.setdefault((id, key), MarkedOutput(id)).rows.append(row)
    by_any_key = outputs | dict(_in_format_1(folder, run, marks, outputs.values()))
    for mark in marks:
        if output := by_any_key.get((mark.id, mark.key)):
            output.take(mark)
    return [output for output in outputs.values() if output.opinions]


def _in_format_1(
    folder: Folder, run: StoredRun, marks: Sequence[Mark], outputs: Iterable[MarkedOutput]
) -> Iterator[tuple[tuple[str, str], MarkedOutput]]:
    if not (ids := {mark.id for mark in marks if mark.by is None}):
        return
    scorings = {format_1_scoring(each.info) for each in (run, *list_runs(folder))}
    concerned = [output for output in outputs if output.id in ids]
    for output, row in zip(concerned, tied_rows(run, [output.rows[0] for output in concerned]), strict=True):
        yield from (((output.id, key_of(row, scoring)), output) for scoring in scorings)


def with_marks(run: StoredRun, outputs: Sequence[MarkedOutput]) -> pa.Table:
    """Marks set `status` and `reason`, and the `auto_` columns keep the automatic ones."""
    table = run.table
    every = dict(zip(table.column_names, table.columns, strict=True))
    every |= {name: columns.nulls(table.num_rows, shape) for name, shape in MARK_SHAPES.items()}
    every["auto_status"] = table["status"]
    marked = [(row, output) for output in outputs for row in output.rows]
    read = table.select(["status", "reason", "criteria"]).take(pa.array([row for row, _ in marked], pa.int64()))
    changes: dict[str, dict[int, Any]] = {}
    for (row, output), automatic in zip(marked, read.to_pylist(), strict=True):
        for name, value in _overruled(output, automatic, run.info.id).items():
            changes.setdefault(name, {})[row] = value
    shapes: dict[str, Shape] = RESULT_SHAPES | MARK_SHAPES
    for name in changes.keys() & every.keys():
        rows = sorted(changes[name])
        cells = columns.to_array([changes[name][row] for row in rows], shapes.get(name, "bool"))
        chosen = pc.is_in(pa.arange(0, table.num_rows), pa.array(rows, pa.int64()))
        every[name] = pc.replace_with_mask(every[name], chosen, cells)
    return pa.table(every)


def _overruled(output: MarkedOutput, automatic: dict[str, Any], run: str) -> dict[str, Any]:
    """The cells that people's opinions change. Where they disagree, the automatic verdict stands."""
    cells: dict[str, Any] = {"mark_note": output.note()}
    if any(len(output.verdicts(opinion.criterion)) > 1 for opinion in output.opinions):
        cells["disputed"] = True
    criteria, deciding = decode(automatic["criteria"] or "[]"), output.marks()
    marked = [each for each in criteria if output.verdict(each["name"]) is not None]
    for each in marked:
        each["passed"] = cells[f"check.{each['name']}"] = output.verdict(each["name"])
        each["reason"] = "\n".join(opinion.note for opinion in output.on(each["name"]) if opinion.note)
        cells["criteria"] = criteria
    passed, reason = output.verdict(), output.note()
    if marked and not output.verdicts():
        missed = [each for each in criteria if each["passed"] is False]
        passed = False if missed else True if all(each["passed"] for each in criteria) else None
        reason = "; ".join(f"{each['name']}: {each.get('reason') or 'marked as failing'}" for each in missed)
        deciding = [mark for each in marked for mark in output.marks(each["name"])]
    if passed is None:
        return cells
    here = [mark for mark in deciding if mark.run == run]
    how = "sampled" if any(mark.sampled for mark in here) else "picked" if here else "carried"
    cells |= {"status": "pass" if passed else "fail", "marked": how, "error_in": None}
    cells["auto_reason"] = automatic["reason"]
    if passed:
        return cells | {"reason": None, "clue": None}
    return cells | {"reason": reason or (automatic["reason"] if automatic["status"] == "fail" else "marked as failing")}
