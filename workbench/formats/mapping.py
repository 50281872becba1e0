"""Decides which column feeds which field."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from workbench.cases import values
from workbench.cases.schema import CRITERIA, FIELDS, LABELS, SENT, SPECIALISED, field_named
from workbench.errors import Interface, WorkbenchError, nearest
from workbench.formats import advice, paths
from workbench.formats.table import ALIASES, ANSWER, Table, is_blank, spelled
from workbench.wording import quote

Columns = Mapping[str, str | Sequence[str]] | None
"""From a field to its column. `vars`, `meta` and `expected` take several, as an object."""
NO_INPUT = "(no input)"
"""A column that stands in where the documents or the goal are all that a case sends."""
GATHERING = ("vars", "meta", "expected")
_IN_A_SETS_FRAME = FIELDS.keys() - SPECIALISED
_YES_OR_NO = {"true", "false", "yes", "no", "y", "n", "0", "1"}
_OTHER_SPLITS = {"train", "training", "test", "val", "valid", "validation", "eval"}


@dataclass
class Layout:
    fields: dict[str, str] = field(default_factory=dict)
    """From a field, or ANSWER, to its column."""
    gathered: dict[str, list[str]] = field(default_factory=lambda: {name: [] for name in GATHERING})
    """The columns that become named values in each of GATHERING."""
    vacated: list[str] = field(default_factory=list)
    """Fields that an answer column would have fed, had the user not sent it to another. An earlier import may have."""
    instruction: str | None = None
    """A column that goes before the input, as in Alpaca's form."""


def asked_for(columns: Columns) -> dict[str, list[str]]:
    if columns is not None and not isinstance(columns, Mapping):
        raise WorkbenchError(f"columns={quote(columns)} is not a mapping. Write columns={{'input': 'Ticket text'}}.")
    asked = {}
    for name, given in (columns or {}).items():
        if name not in FIELDS and isinstance(given, str) and given in FIELDS:
            raise WorkbenchError(f"columns= goes from a field to a column. Write columns={{{given!r}: {name!r}}}.")
        asked[field_named(name).name] = list(map(str, given)) if isinstance(given, list | tuple) else [str(given)]
        if len(asked[name]) != 1 and name not in GATHERING:
            raise WorkbenchError(f"{name} takes one column, and was given {quote(given)}. Choose one.")
    return asked


def column_named(table: Table, name: str) -> str:
    found = [name] if name in table.columns else [other for other in table.columns if spelled(other) == spelled(name)]
    if not found:
        raise WorkbenchError(f"{table.name} has no column {name!r}. {nearest(name, table.columns)}")
    return found[0]


def one_column(table: Table, name: str, candidates: list[str]) -> str:
    used = [column for column in candidates if not all(map(is_blank, table.columns[column]))] or candidates[:1]
    if len(used) > 1:
        what = "right answer" if name == "expected" else name
        raise WorkbenchError(
            f"In {table.name}, {len(used)} columns could be the {what}. {advice.choices(table, used, name)}"
        )
    return used[0]


def lay_out(table: Table, asked: Mapping[str, list[str]]) -> Layout:
    if "input" not in asked and table.interface is not Interface.PASTE and (doubt := advice.on_doubtful_header(table)):
        raise WorkbenchError(f"It is not clear which row of {table.name} is its header. {doubt}")
    layout, taken = Layout(), set[str]()
    for name, given in asked.items():
        taken.update(found := [column_named(table, column) for column in given])
        if name in GATHERING and (len(found) != 1 or name not in ("expected", ALIASES.get(spelled(found[0])))):
            layout.gathered[name] += found
        else:
            layout.fields[name] = found[0]
    candidates: dict[str, list[str]] = {}
    for column in (column for column in table.columns if column not in taken):
        meant = (spelled(column) if spelled(column) in FIELDS else None) if table.own else ALIASES.get(spelled(column))
        slot = "expected" if meant == ANSWER else meant
        if (
            slot is None
            or slot in layout.fields
            or (slot == "expected" and slot in asked)
            or (meant == ANSWER and "reference" in asked)
            or _differs(table, column)
        ):
            layout.gathered["meta"].append(column)
        else:
            candidates.setdefault(slot, []).append(column)
    if [spelled(column) for column in candidates.get("expected", ())] == ["answer"]:
        # Beside a column such as `truth`, it may well be what the application said.
        unasked = (
            column for column in layout.gathered["meta"] if column not in taken and advice.may_be_the_truth(column)
        )
        one_column(table, "expected", [*candidates.get("reference", ()), *unasked, *candidates["expected"]])
    for name, found in candidates.items():
        column = one_column(table, name, found)
        layout.fields[ANSWER if not table.own and ALIASES.get(spelled(column)) == ANSWER else name] = column
    instructions = [c for c in layout.gathered["meta"] if spelled(c) == "instruction" and c not in taken]
    if (
        instructions
        and not table.own
        and "input" not in asked
        and spelled(layout.fields.get("input", "input")) == "input"
    ):
        layout.gathered["meta"].remove(instructions[0])
        if layout.fields.setdefault("input", instructions[0]) != instructions[0]:
            layout.instruction = instructions[0]
    if "input" not in layout.fields and not layout.fields.keys().isdisjoint(("files", "user_goal")):
        table.columns[NO_INPUT], layout.fields["input"] = [""] * len(table), NO_INPUT
    if "input" not in layout.fields:
        raise WorkbenchError(
            f"{table.name} has no column for the input. Its columns are {quote(list(table.columns), 300)}. "
            + advice.on_missing_input(table)
        )
    for name, other in (("expected", "reference"), ("reference", "expected")):
        if name in asked and other not in layout.fields and ALIASES.get(spelled(asked[name][0])) in (ANSWER, other):
            layout.vacated.append(other)
    if "label" in layout.fields and "label" not in asked:
        _settle_label(table, layout)
    return layout


def _differs(table: Table, column: str) -> bool:
    """Whether a column has one of our names, and plainly means something else by it."""
    meant = ALIASES.get(spelled(column))
    if meant in SPECIALISED and not table.own:
        return not _is_specialised(table, column, meant)
    if table.own or meant not in ("split", "meta"):
        return False
    filled = [cell for cell in table.columns[column] if not is_blank(cell)]
    if meant == "meta":
        return any(isinstance(cell, str) and not cell.lstrip().startswith("{") for cell in filled)
    splits = {spelled(cell).replace("_", "") for cell in set(map(str, filled))}
    return "holdout" not in splits and not _OTHER_SPLITS.isdisjoint(splits)


def _is_specialised(table: Table, column: str, field: str) -> bool:
    """Files have long had columns of these names for their own ends, and those go to meta."""
    filled = [cell for cell in table.columns[column] if not is_blank(cell)]
    if field in table.translated or table.interface is Interface.PASTE or table.columns.keys() >= _IN_A_SETS_FRAME:
        return True
    if field == "files":
        is_it, may_be = (
            paths.are_files(filled, table),
            any(map(paths.looks_like_a_file, filled)),
        )
    elif field == "relevant":
        may_be = not all(str(cell).lower() in _YES_OR_NO for cell in filled)
        is_it = may_be and (all(map(_lists_ids, filled)) or (table.in_memory and not table.cells))
    else:
        may_be = any(isinstance(cell, list) or (isinstance(cell, str) and " " in cell.strip()) for cell in filled)
        is_it = may_be and table.in_memory and not table.cells
    if may_be and not is_it:
        cause = ", since no such file was found" if field == "files" else ""
        use = "send" if field in SENT else "use"
        table.notices.append(f"{column!r} went to meta{cause}. To {use} it, {table.interface.assign(column, field)}.")
    return is_it


def _lists_ids(cell: Any) -> bool:
    listed = values.container(cell) if isinstance(cell, str) else values.plain(cell)
    return isinstance(listed, list) and all(isinstance(id, str | int) and " " not in str(id) for id in listed)


def _settle_label(table: Table, layout: Layout) -> None:
    """In most data sets a label is the right answer. Here it is the failure that a case watches for."""
    column, fields = layout.fields["label"], layout.fields
    as_add_takes_them = fields["input"] == "input" and (not table.cells or any(fields.get(n) == n for n in CRITERIA))
    if table.own or spelled(column) != "label" or (table.in_memory and as_add_takes_them):
        return
    typed: set[Any] = {str(cell) for cell in table.columns[column] if not is_blank(cell)}
    labels = set(map(values.choice(*LABELS), typed))
    if 2 * len(labels.intersection(LABELS)) >= len(labels):
        return
    such_as = f"{column!r}, with values such as {quote(min(typed), 30)},"
    as_label, as_answer = (table.interface.assign(column, name) for name in ("label", "expected"))
    if fields.keys().isdisjoint((ANSWER, "expected", "reference")) and not layout.gathered["expected"]:
        raise WorkbenchError(
            f"In {table.name}, {such_as} could mean two things. If it is the right answer, {as_answer}. "
            f"If it is the failure that a case watches for, {as_label}."
        )
    layout.gathered["meta"].append(fields.pop("label"))
    table.notices.append(
        f"{such_as} went to meta. If it names the failure that a case watches for, {as_label}. "
        f"If it is the right answer, {as_answer}."
    )
