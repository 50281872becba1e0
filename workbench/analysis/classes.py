"""A run as a classification: the confusion matrix, and precision, recall and F1 for each class."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import pyarrow as pa

from workbench.cases.trials import NO_ANSWER
from workbench.scoring.text import answer_key, as_number, bare

MOST_CLASSES = 200
OTHER, ERROR = "(other)", "(error)"
Confusion = Mapping[str, Counter[str]]
"""From the expected class to how often each was answered."""


class ClassFigures(NamedTuple):
    precision: float
    """0 for a class that was never answered."""
    recall: float
    f1: float
    support: int


def classes_in(table: pa.Table, must_recur: bool = True) -> dict[Any, str]:
    """From each class as it is compared to its first spelling. Empty unless the expected answers are few and plain."""
    answers = table.select(["id", "expected"]).group_by(["id", "expected"], use_threads=False).aggregate([])
    expected = answers["expected"].drop_null()
    if len(spellings := expected.unique()) > 10 * MOST_CLASSES:
        return {}
    classes = {answer_key(answer): answer for answer in reversed(spellings.to_pylist())}
    plain = not any(name.startswith(("{", "[")) for name in classes.values())
    most = min(len(expected) * 0.75, MOST_CLASSES) if must_recur else MOST_CLASSES
    if must_recur and all(as_number(bare(name)) is not None for name in classes.values()):
        most = min(most, max(len(expected) / 4, 5))  # Amounts also repeat now and then.
    return classes if plain and 1 < len(classes) <= most else {}


def confusion(table: pa.Table, must_recur: bool = True) -> Confusion:
    """Empty unless the cases are a classification."""
    if not (classes := classes_in(table, must_recur)):
        return {}
    counts = {name: Counter[str]() for name in sorted(classes.values())}
    right = table["check.expected"] if "check.expected" in table.column_names else pa.nulls(table.num_rows, pa.bool_())
    said = table.select(["expected", "output", "error_in"]).append_column("right", right)
    for row in said.group_by(said.column_names).aggregate([([], "count_all")]).to_pylist():
        if row["expected"] is not None:
            wanted = classes[answer_key(row["expected"])]
            if row["output"] is None or row["error_in"] in NO_ANSWER:
                given = ERROR
            else:
                given = wanted if row["right"] else classes.get(answer_key(row["output"]), OTHER)
            counts[wanted][given] += row["count_all"]
    return counts


def figures(counts: Confusion) -> dict[str, ClassFigures]:
    """Lowest F1 first. An error, or an answer that is no class, counts against recall."""
    answered = sum(counts.values(), Counter[str]())
    found = {}
    for name, row in counts.items():
        right, support = row[name], row.total()
        precision = right / answered[name] if right else 0.0
        found[name] = ClassFigures(precision, right / support, 2 * right / (answered[name] + support), support)
    return dict(sorted(found.items(), key=lambda item: item[1].f1))


def macro_f1(counts: Confusion) -> float | None:
    return sum(each.f1 for each in figures(counts).values()) / len(counts) if counts else None
