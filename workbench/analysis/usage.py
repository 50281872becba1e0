"""What a run took: tokens, money and time."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

TAKEN = ["latency", "input_tokens", "output_tokens", "cost"]


@dataclass(frozen=True)
class Usage:
    """`cost` is None when no result has a price. `unpriced` counts results that used tokens and have none."""

    input_tokens: int
    output_tokens: int
    cost: float | None
    unpriced: int


@dataclass(frozen=True)
class PerResult:
    """The target's median seconds, and its mean tokens and cost. Each is None where it is not known."""

    latency: float | None
    tokens: float | None
    cost: float | None


def per_result(table: pa.Table, wanted: NDArray[np.bool_] | None = None) -> PerResult:
    """A reused output counts at what it first took: the question is what the target costs, and not the run."""
    table = table.select(TAKEN) if wanted is None else table.select(TAKEN).filter(wanted)
    times, spent = latency(table), _usage(*table.columns[1:])
    tokens = pc.mean(pc.add(table["input_tokens"], table["output_tokens"])).as_py()
    cost = pc.mean(table["cost"]).as_py() if spent and not spent.unpriced else None
    return PerResult(times[0] if times else None, tokens, cost)


def reused(table: pa.Table) -> int:
    return int(pc.sum(table["reused"], min_count=0).as_py())


def target_usage(table: pa.Table) -> Usage | None:
    """What this run itself spent on the target. An earlier run paid for the reused outputs."""
    spent = table.select(["input_tokens", "output_tokens", "cost"])
    return _usage(*spent.filter(pc.invert(table["reused"].fill_null(False))).columns)


def judge_usage(table: pa.Table) -> Usage | None:
    return _usage(table["judge_input_tokens"], table["judge_output_tokens"], table["judge_cost"])


def user_usage(table: pa.Table) -> Usage | None:
    return _usage(table["user_input_tokens"], table["user_output_tokens"], table["user_cost"])


def latency(table: pa.Table) -> tuple[float, float] | None:
    """The median and the 95th percentile, in seconds."""
    known = table["latency"].drop_null().to_numpy()
    return (float(np.median(known)), float(np.percentile(known, 95))) if len(known) else None


def _usage(read: pa.ChunkedArray, written: pa.ChunkedArray, cost: pa.ChunkedArray) -> Usage | None:
    unpriced = pc.and_(pc.or_(read.is_valid(), written.is_valid()), cost.is_null())
    tokens_in, tokens_out, missing = (pc.sum(column, min_count=0).as_py() for column in (read, written, unpriced))
    usage = Usage(tokens_in, tokens_out, pc.sum(cost).as_py(), missing)
    return usage if usage.cost is not None or usage.unpriced else None
