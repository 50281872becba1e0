"""A grid in which cells are typed and pasted, with undo."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from workbench.cases.cells import to_typed
from workbench.cases.schema import CRITERIA, FIELDS
from workbench.errors import WorkbenchError
from workbench.formats.pasted import Block, has_headings, parse_block
from workbench.store.undo import Step, UndoStack
from workbench.widgets.grid import Action, Button, Column, Grid, Payload
from workbench.widgets.listing import Row
from workbench.widgets.sheet import Cells, new_key

_WIDTHS = {"input": 260, "rubric": 220, "reference": 220, "notes": 200, "history": 180, "vars": 160, "checks": 160}
_WIDTHS |= {"must_contain": 130, "must_not_contain": 140, "label": 160, "category": 130, "kind": 95, "difficulty": 95}
_WIDTHS |= {"files": 170, "follow_ups": 200, "user_goal": 220}
_ON_REQUEST = {"id", "reviewed", "split"}


def case_column(name: str, shown: bool = False) -> Column:
    field = FIELDS[name]
    choice = field.shape in ("choice", "bool") or name == "tags"
    width = _WIDTHS.get(name, 110)
    return Column(name, name, width, choice=choice, editable=name != "id", shown=shown, help=field.help)


class EditableGrid(Grid):
    def __init__(self, steps: UndoStack, columns: Sequence[Column], **options: Any) -> None:
        super().__init__({}, columns, **options)
        self.steps = steps

    def write(self, rows: Sequence[tuple[str, Cells]], action: Action) -> str:
        """Store typed cells by key, all or none, and say what was done."""
        raise NotImplementedError

    def add_headed(self, block: Block) -> str:
        raise WorkbenchError("The block's first row names columns. Here, copy the cells without it.")

    def reversed(self, step: Step) -> None:
        """A step was undone or redone."""

    def show_used(self, changed: Sequence[Row]) -> None:
        """A column that has been in use stays, so that clearing its last value does not take it from under the user."""
        used = set[str]().union(*changed) - _ON_REQUEST | {column.name for column in self.columns if column.shown}
        if used.isdisjoint(CRITERIA):
            used.add("expected")
        # A class needs little room, and JSON much.
        longest = max((len(to_typed("expected", row.get("expected"))) for row in changed[:200]), default=0)
        widths = {"expected": 110 if longest <= 14 else 160 if longest <= 30 else 260}
        self.columns = [
            replace(column, shown=column.name in used, width=max(column.width, widths.get(column.name, 0)))
            for column in self.columns
        ]

    def buttons(self) -> list[Button]:
        done, undone = self.steps.done[-1:], self.steps.undone[-1:]
        return [
            Button("undo", "Undo", f"Undo {done[0].title} (Ctrl+Z)" if done else "", enabled=bool(done)),
            Button("redo", "Redo", f"Redo {undone[0].title} (Ctrl+Y)" if undone else "", enabled=bool(undone)),
        ]

    def on_act(self, payload: Payload) -> Payload:
        before = self.steps.done[-1:]
        reply = super().on_act(payload)
        if payload.get("name") not in ("undo", "redo") and (latest := self.steps.done[-1:]) != before:
            latest[0].id = payload.get("step")
        return reply

    def do_set(self, action: Action) -> str:
        def cells(key: str) -> Cells:
            row = self._listing.rows.get(key)
            if action.append and row is None:
                raise WorkbenchError("That row is no longer in the table, so the text was not added to it.")
            start = row if action.append and row else {}
            return {name: to_typed(name, start.get(name)) + action.text for name in action.names}

        self.catch_up()
        return self.write([(key, cells(key)) for key in action.keys], action)

    def do_paste(self, action: Action) -> str:
        """One value fills the selection. A block starts at its corner, and rows past the last key are new."""
        block = parse_block(action.text)
        while not action.copied and len(block) > 1 and block[-1] == [""]:
            block.pop()  # Blank lines after some text are no cells, and must not empty the cases below.
        if len(block) == len(block[0]) == 1:
            height, width = action.selected
            block = [block[0] * width] * height
        elif not action.copied and has_headings(block, at_input=action.names[0] == "input"):
            return self.add_headed(block)
        if (width := max(map(len, block))) > len(action.names):
            raise WorkbenchError(
                f"The block has {width} columns, and there is room for {len(action.names)} from here. "
                "Show more columns, start further left, or copy a first row of field names with it."
            )
        editable = {column.name for column in self.columns if column.editable}
        keys = [*action.keys, *(new_key() for _ in block[len(action.keys) :])]
        rows = [
            (key, {name: cell for name, cell in zip(action.names, cells, strict=False) if name in editable})
            for key, cells in zip(keys, block, strict=False)
        ]
        return self.write(rows, action)

    def do_undo(self, action: Action) -> str:
        return self._said("Undid", self.steps.undo(action.step))

    def do_redo(self, _: Action) -> str:
        return self._said("Redid", self.steps.redo())

    def _said(self, verb: str, step: Step | None) -> str:
        if step is None:
            return ""
        self.reversed(step)
        return f"{verb} {step.title}"
