"""What a run's failures have in common."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.analysis import groups, similarity
from workbench.analysis.classes import classes_in
from workbench.analysis.runs import ROW_SHAPES
from workbench.cases import columns
from workbench.cases.schema import SENT, subject
from workbench.cases.trials import FAILING
from workbench.errors import WorkbenchError
from workbench.scoring.text import answer_key
from workbench.store.folder import Folder
from workbench.wording import clip, count, quote, tell

ALIKE = 0.55
"""The cosine similarity to a cluster's central input from which another input joins it."""
MOST_CLUSTERED = 2000
_PASSES_SAMPLED = 200
_READ = ("id", *SENT, "expected", "output", "status", "error_in", "reason", "criteria", "clue", "label", "category")
Row = dict[str, Any]


@dataclass(frozen=True)
class Pattern:
    by: str
    group: str
    rows: list[Row]
    """One failed result for each case."""
    sentence: str
    telling: bool = True
    """False if the passes are as much in the group, so that failures say nothing by being there."""


def failed_cases(table: pa.Table) -> list[Row]:
    """A case counts once, however many of its repeats failed."""
    failed = table.select(list(_READ)).filter(pc.field("status").isin(FAILING))
    first: dict[str, Row] = {}
    for row in columns.to_rows(failed, ROW_SHAPES):
        first.setdefault(row["id"], row)
    return list(first.values())


def find(folder: Folder, table: pa.Table, failures: Sequence[Row]) -> list[Pattern]:
    """Largest first."""
    classes, found = classes_in(table), []

    def share(rows: Sequence[Row], many: str, one: str) -> str:
        return f"{len(rows):,} of {count(len(failures), 'failure')} {many if len(rows) > 1 else one}"

    criteria = len(set(groups.members(table, "criterion").names) - {groups.NONE})
    for name, rows in _grouped(failures, _missed):
        said = f"{share(rows, 'miss the same criterion:', 'misses the criterion')} {name}."
        found.append(Pattern("criterion", name, rows, said, criteria > 1))
    for name, rows in _grouped(failures, _error):
        found.append(Pattern("error", name, rows, f"{share(rows, 'are the same error', 'is an error')} in the {name}."))
    for name, rows in _grouped(failures, lambda row: [row["clue"]] if "clue" in row else []):
        found.append(Pattern("clue", name.partition(":")[0], rows, f"{share(rows, 'point', 'points')} to {name}."))
    for (wanted, given), rows in _grouped(failures, lambda row: _mix_up(row, classes)):
        said = f"{share(rows, 'answer', 'answers')} {quote(given)} where {quote(wanted)} is expected."
        found.append(Pattern("mix-up", f"{wanted} → {given}", rows, said))
    for by in ("label", "category"):
        scored = table.select(["id", by, "status"]).filter(pc.field("status") != "unscored")
        sizes = Counter(scored.group_by(["id", by]).aggregate([])[by].to_pylist())
        for name, rows in _grouped(failures, lambda row: [row[by]] if by in row else []):  # noqa: B023
            said = f"{share(rows, 'have', 'has')} the {by} {name}, which has {count(sizes[name], 'case')}."
            found.append(Pattern(by, name, rows, said, len(sizes) > 1))
    worded = [row for row in failures if "files" not in row or similarity.text_of(row)]
    sample = worded if len(worded) <= MOST_CLUSTERED else Random(0).sample(worded, MOST_CLUSTERED)
    passes = columns.to_rows(
        table.select(list(_READ)).filter(pc.field("status") == "pass"), dict.fromkeys(SENT, "text")
    )
    for rows, passes_alike in _clusters(folder, sample, Random(0).sample(passes, min(len(passes), _PASSES_SAMPLED))):
        among = f"{len(sample):,} {'sampled failures' if len(sample) < len(worded) else 'failures'}"
        said = f"{len(rows):,} of {among} have inputs like {quote(subject(rows[0]))}."
        found.append(Pattern("similar", clip(subject(rows[0])), rows, said, len(rows) / len(sample) > passes_alike))
    return sorted(found, key=lambda pattern: -len(pattern.rows))


def _grouped(rows: Iterable[Row], keys: Callable[[Row], Iterable[Any]]) -> Iterable[tuple[Any, list[Row]]]:
    found: dict[Any, list[Row]] = {}
    for row in rows:
        for key in keys(row):
            found.setdefault(key, []).append(row)
    return found.items()


def _missed(row: Row) -> list[str]:
    return [verdict["name"] for verdict in row.get("criteria", ()) if verdict["passed"] is False]


def _error(row: Row) -> list[str]:
    return [f"{row['error_in']}: {clip(row['reason'].partition(':')[0], 60)}"] if "error_in" in row else []


def _mix_up(row: Row, classes: dict[Any, str]) -> list[tuple[str, str]]:
    if not classes or row["status"] != "fail" or "expected" not in row:
        return []
    wanted, given = classes[answer_key(row["expected"])], classes.get(answer_key(row["output"]))
    return [(wanted, given)] if given and given != wanted else []


def _clusters(folder: Folder, rows: Sequence[Row], passes: Sequence[Row]) -> Iterator[tuple[list[Row], float]]:
    """Takes the input with the most others near it, with those others, again and again. It comes first of them.

    With each cluster comes the share of the `passes` that would be in it too.
    """
    if len(rows) < 2:
        return
    try:
        vectors = similarity.vectors(folder, map(similarity.text_of, rows))
        passed = similarity.vectors(folder, map(similarity.text_of, passes))
    except WorkbenchError as error:
        tell(f"Failures were not clustered by their wording. {error}")
        return
    closeness = vectors @ vectors.T
    near = closeness >= ALIKE
    sizes, free = near.sum(axis=1), np.ones(len(rows), bool)
    while sizes[centre := np.argmax(sizes * free)] * free[centre] > 1:
        members = np.flatnonzero(near[centre] & free)
        nearest_first = members[np.argsort(-closeness[centre, members], kind="stable")]
        yield [rows[index] for index in nearest_first], (passed @ vectors[centre] >= ALIKE).sum() / max(len(passes), 1)
        free[members] = False
        sizes = sizes - near[members].sum(axis=0)
