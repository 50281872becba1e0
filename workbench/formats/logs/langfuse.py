"""Langfuse's traces and observations, as its API, its tables and its storage exports give them."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from workbench.cases.cells import unpacked
from workbench.formats.logs import conversations
from workbench.formats.logs.opentelemetry import passage
from workbench.formats.logs.spans import Span, moment
from workbench.formats.table import is_blank, spelled

_spelled = lru_cache(maxsize=1024)(spelled)
_OF_A_TRACE = {"session_id", "project_id", "html_path", "user_id", "total_cost", "observations"}


def spans_in(place: str, record: Mapping[str, Any]) -> Iterator[Span] | None:
    """None if the record is not Langfuse's."""
    if isinstance(trace := record.get("trace"), Mapping) and "observations" in record:
        record = {**trace, "observations": record["observations"]}
    names = set(map(_spelled, record))
    if names >= {"trace_id", "type", "start_time"}:
        return iter([_observation(place, _fields(record))])
    if names >= {"id", "timestamp"} and names & {"input", "observations"} and len(names & _OF_A_TRACE) > 1:
        return _trace(place, _fields(record))
    return None


def _fields(record: Mapping[str, Any]) -> dict[str, Any]:
    return {_spelled(name): value for name, value in record.items() if not is_blank(value)}


def _trace(place: str, row: dict[str, Any]) -> Iterator[Span]:
    observations = [_fields(each) for each in unpacked(row.get("observations")) or () if isinstance(each, Mapping)]
    start = moment(row["timestamp"])
    span = _observation(place, row | {"trace_id": row["id"], "type": "TRACE", "start_time": row["timestamp"]})
    span.end = start + float(row.get("latency", 0)) if not observations else 0
    yield span
    yield from (_observation(place, {"trace_id": row["id"]} | each) for each in observations)


def _observation(place: str, row: dict[str, Any]) -> Span:
    kind = str(row["type"]).upper()
    span = Span(
        place,
        str(row["trace_id"]),
        moment(row.get("start_time")),
        moment(row.get("end_time")),
        is_call=kind == "GENERATION",
        is_root="parent_observation_id" not in row and kind not in ("TOOL", "RETRIEVER", "EMBEDDING", "EVENT"),
        usage=_usage(row),
        error=str(row.get("status_message", "the call failed")) if row.get("level") == "ERROR" else None,
        session=str(row.get("session_id", "")),
    )
    if span.is_call or span.is_root:
        span.asked, span.answered = conversations.asked(row.get("input")), conversations.answered(row.get("output"))[0]
    if kind == "RETRIEVER":
        found = unpacked(row.get("output", []))
        span.passages = list(map(passage, found if isinstance(found, list) else [found]))
    return span


def _usage(row: dict[str, Any]) -> dict[str, Any]:
    """Its kinds of tokens, such as `input` and `input_cached_tokens`, do not overlap."""
    counts = unpacked(row.get("usage_details")) or unpacked(row.get("usage")) or {}
    usage: dict[str, Any] = {}
    for side in ("input", "output"):
        own = [n for name, n in counts.items() if side in name and "cost" not in name.lower() and isinstance(n, int)]
        if own or f"{side}_tokens" in row:
            usage[f"{side}_tokens"] = sum(own) if own else int(float(row[f"{side}_tokens"]))
    costs = (
        row.get("total_cost"),
        row.get("calculated_total_cost"),
        (unpacked(row.get("cost_details")) or {}).get("total"),
    )
    if cost := next((float(cost) for cost in costs if cost is not None), None):
        usage["cost"] = cost
    return usage and usage | {"model": row.get("model") or row.get("provided_model_name")}
