"""A run's metrics: the value that each has for each result, wherever that is stored."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.analysis import groups
from workbench.analysis.groups import ERROR, Mask, holds
from workbench.analysis.statistics import Floats
from workbench.cases.results import METRIC
from workbench.cases.trials import NO_ANSWER
from workbench.cases.values import decode
from workbench.errors import WorkbenchError, nearest
from workbench.store.run_store import RunInfo
from workbench.wording import quote

SPENDING = ("latency", "cost")


@dataclass(frozen=True)
class Measured:
    """One metric in one run. The arrays have an entry for each result."""

    name: str
    values: Floats
    """NaN where there is none."""
    errors: Mask
    """Where an error took the value. The metric does not apply to the other results that have none."""
    is_share: bool = False
    """It runs from 0, the worst, to 1."""
    definition: Mapping[str, Any] = field(default_factory=dict)

    @property
    def lower_is_better(self) -> bool | None:
        """None for a user's own, which may be either."""
        return True if self.name in SPENDING else False if self.is_share else None

    @property
    def counted(self) -> Floats:
        """The values for a mean, which no error may flatter. They stay NaN if the worst value is not known."""
        return np.where(self.errors, 0.0, self.values) if self.is_share else self.values


def measured(table: pa.Table, info: RunInfo) -> dict[str, Measured]:
    """Those that were asked for come first."""
    found: dict[str, Measured] = {}
    unanswered = holds(pc.is_in(table["error_in"], pa.array(NO_ANSWER, pa.large_string())))
    for metric in (*_asked(table, info), *_fields(table, unanswered), *_spending(table, unanswered)):
        found[metric.name] = metric
    for name, values, errors in _check_values(table, info):
        source = [check for check in info.checks if f"{name}.".startswith(f"{check['name']}.")]
        name = f"check.{name}" if name in (*found, *SPENDING, "pass", "score", "preference") else name
        found[name] = Measured(name, values, errors, definition=source[0] if source else {})
    return dict(sorted(found.items(), key=lambda item: item[0] in SPENDING))


def named(metrics: Mapping[str, Measured], name: str, run: str) -> Measured:
    if not isinstance(name, str) or name not in metrics:
        hint = nearest(name, metrics) if metrics else "Pass it to .run() or .rescore() in metrics=."
        raise WorkbenchError(f"{run!r} has no metric {quote(name)}. {hint}")
    return metrics[name]


def _asked(table: pa.Table, info: RunInfo) -> Iterator[Measured]:
    described = {metric["name"]: metric for metric in info.metrics}
    unasked = ["mrr"] if table["relevant"].null_count < table.num_rows else []
    for name in dict.fromkeys([*described, *unasked]):
        definition = described.get(name, {"name": name, "retrieval": name})
        column = METRIC + name
        values = _numbers(table[column]) if column in table.column_names else np.full(table.num_rows, np.nan)
        is_share = "retrieval" in definition
        applies = holds(table["relevant"].is_valid()) if is_share else True
        yield Measured(name, values, np.isnan(values) & applies, is_share, definition)


def _fields(table: pa.Table, unanswered: Mask) -> Iterator[Measured]:
    if not (expects_fields := holds(pc.starts_with(table["expected"], '{"'))).any():
        return
    codes, cells = groups.coded(table["criteria"])
    passes = ([c["passed"] for c in decode(cell or "[]") if c["name"].startswith("expected.")] for cell in cells)
    values = np.array([each.count(True) / len(each) if each else np.nan for each in passes])[codes]
    ungraded = unanswered | ((groups.statuses(table) == ERROR) & holds(table["criteria"].is_null()))
    yield Measured("fields", values, ungraded & expects_fields, is_share=True)


def _spending(table: pa.Table, unanswered: Mask) -> Iterator[Measured]:
    for name in SPENDING:
        values = _numbers(table[name])
        if (sound := ~np.isnan(values) & ~unanswered).any():
            # A crash can be quick and cheap, so it counts as no less than the others' mean.
            values = np.where(unanswered, np.fmax(values, values[sound].mean()), values)
            unpriced = np.isnan(values) & holds(table["input_tokens"].is_valid()) & (name == "cost")
            yield Measured(name, values, unpriced)


def _check_values(table: pa.Table, info: RunInfo) -> Iterator[tuple[str, Floats, Mask]]:
    """What checks gave as `Score.value`. Where one gave none and did not pass, its value is lost."""
    with_value = table["criteria"].filter(holds(pc.match_substring(table["criteria"], '"value":'))).unique()
    given = (each for cell in with_value.to_pylist() for each in decode(cell) if not each.get("judged"))
    if not (names := dict.fromkeys(each["name"] for each in given if "value" in each)):
        return
    codes, cells = groups.coded(groups.ready_for("criterion", table, info)["criteria"])
    verdicts = [{each["name"]: each for each in decode(cell or "[]")} for cell in cells]
    for name in names:
        values = np.array([each.get(name, {}).get("value") for each in verdicts], float)
        missed = np.array([name in each and not each[name]["passed"] for each in verdicts])
        yield name, values[codes], (missed & np.isnan(values))[codes]


def _numbers(column: pa.ChunkedArray) -> Floats:
    return np.asarray(column.to_numpy(), float)
