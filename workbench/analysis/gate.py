"""Decides whether a run is good enough to ship, and says what fell short."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pyarrow.compute as pc

from workbench.analysis import groups, means
from workbench.analysis.baseline import AgainstBaseline, Findings
from workbench.analysis.metrics import SPENDING, Measured
from workbench.analysis.rates import Rate
from workbench.analysis.runs import MarkedRun
from workbench.analysis.scales import scale_of
from workbench.cases.schema import clean_value
from workbench.errors import WorkbenchError, nearest
from workbench.running.retrials import Retrials
from workbench.wording import LISTED, count, listing, percent, quote

Floor = float | Mapping[str, float] | None
Bounds = Mapping[str, float] | None
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Limits:
    overall: float | None = None
    category: Floor = None
    label: Floor = None
    max_drop: float = 0
    max_errors: int = 0
    max_unscored: int = 0
    confirm: bool | None = None
    at_least: Bounds = None
    at_most: Bounds = None

    @property
    def bounded(self) -> dict[str, bool | None]:
        """The metrics that have a bound, and whether that makes lower better. None if it has both."""
        least, most = self.at_least or {}, self.at_most or {}
        return {name: None if name in least and name in most else name in most for name in (*least, *most)}

    def __post_init__(self) -> None:
        for name, bounds in (("at_least", self.at_least), ("at_most", self.at_most)):
            if not (bounds is None or (isinstance(bounds, Mapping) and all(map(_is_finite, bounds.values())))):
                raise WorkbenchError(f"{name}={quote(bounds)} sets no bound. Write it as {name}={{'mrr': 0.8}}.")
        for name in ("overall", "category", "label", "max_drop"):
            given = getattr(self, name)
            for share in given.values() if isinstance(given, Mapping) else [given]:
                if share is not None and not (isinstance(share, Real) and 0 <= float(share) <= 1):
                    raise WorkbenchError(f"{name}={quote(share)} is not a rate. Use 0 to 1, such as 0.8 for 80%.")


@dataclass(kw_only=True)
class GateResult(Findings):
    summary: str

    @property
    def passed(self) -> bool:
        return not (self.obstacles or self.shortfalls)

    def __repr__(self) -> str:
        state = "cannot be judged" if self.obstacles else "failed" if self.shortfalls else "passed"
        if self.obstacles and self.shortfalls:
            state += " in full, and what can be judged falls short"
        return "\n".join([f"The gate {state}. {self.summary}", *self.obstacles, *self.shortfalls, *self.notes])


def rule(run: MarkedRun, limits: Limits, baseline: MarkedRun | None, retrials: Retrials | None) -> GateResult:
    obstacles = list(_obstacles(run, limits, _unscored(run, limits, baseline is not None)))
    shortfalls = list(_overall(run, limits.overall))
    for by, floor in (("category", limits.category), ("label", limits.label)):
        floors = _floors(run, by, floor)
        if isinstance(floor, Mapping):
            obstacles += [
                f"No case with {by} {name!r} was scored." for name, (rate, _) in floors.items() if not rate.cases
            ]
        low = [
            f"{_line(name, rate)}, needs {percent(least)}"
            for name, (rate, least) in floors.items()
            if _below(rate, least)
        ]
        if low:
            which = (
                f"One {by} has collapsed" if len(low) == 1 else f"{len(low)} of {len(floors)} {by} slices fell short"
            )
            shortfalls.append(listing(f"{which}:", low))
    summary = f"{run.info.name}: metrics only" if run.has_only_metrics else _line(run.info.name, run.total)
    gate = GateResult(obstacles, shortfalls, summary=f"{summary}.")
    _bound_metrics(run, limits, gate)
    if baseline is not None and run.info.finished:
        AgainstBaseline(baseline, run, retrials).judge(gate, limits.max_drop, limits.confirm, limits.bounded)
    return gate


def _bound_metrics(run: MarkedRun, limits: Limits, gate: GateResult) -> None:
    """A value that an error took counts as the worst that was seen, where errors are allowed at all."""
    for bounds, sign, words in ((limits.at_least, 1, "at least"), (limits.at_most, -1, "at most")):
        for name, bound in (bounds or {}).items():
            if name not in run.metrics or not run.means[name].cases:
                others = [other for other in run.metrics if other != name]
                gate.obstacles.append(f"No result has the metric {name!r}. {nearest(name, others)}")
                continue
            metric, lost = run.metric(name), run.means[name].errors
            if lost > limits.max_errors >= run.total.errors:
                gate.obstacles.append(f"{count(lost, 'result')} gave no {name}, and max_errors is {limits.max_errors}.")
            scale = scale_of([metric], lower_is_better=sign < 0)
            worst = sign * (scale.worst if metric.is_share else np.nanmin(sign * metric.values))
            whole = Measured(name, np.where(metric.errors, worst, metric.values), np.zeros_like(metric.errors))
            mean = means.overall(whole, run.table, run.family).mean or 0
            line = f"The mean {name} is {scale.written(mean)}, and needs to be {words} {scale.written(bound)}."
            (gate.shortfalls if sign * (bound - mean) > _ROUNDING * abs(bound) else gate.notes).append(line)


def _is_finite(bound: object) -> bool:
    return isinstance(bound, Real) and math.isfinite(bound)


def _unscored(run: MarkedRun, limits: Limits, has_baseline: bool) -> int:
    """A bound on a metric scores the results that have it. One on time or money does only if nothing else could."""
    unscored = groups.statuses(run.table) == groups.UNSCORED
    nothing_else = not (run.total.passed or run.total.failed or run.quality_metrics or has_baseline)
    for name in limits.bounded.keys() & run.metrics.keys():
        if name not in SPENDING:
            unscored &= np.isnan(run.metric(name).values)
        elif nothing_else:
            return 0
    return int(unscored.sum())


def _obstacles(run: MarkedRun, limits: Limits, unscored: int) -> Iterator[str]:
    total = run.total
    if not run.info.finished:
        yield f"The run is unfinished: {run.table.num_rows:,} of {count(run.info.planned, 'result')}."
    if total.errors > limits.max_errors:
        errors = run.shown.filter(pc.field("status") == "error").select(["id", "error_in", "reason"])
        lines = [f"{row['id']}: in the {row['error_in']}: {row['reason']}" for row in errors[:LISTED].to_pylist()]
        yield listing(f"{count(total.errors, 'error')}, and max_errors is {limits.max_errors}:", lines, total.errors)
    needs_a_rate = any(floor is not None for floor in (limits.overall, limits.category, limits.label))
    if total.rate is None and (needs_a_rate or unscored == total.unscored):
        metric = ", or bound a metric with at_least or at_most" if run.quality_metrics and not needs_a_rate else ""
        yield f"No case was scored. Give the cases criteria{metric}."
    elif unscored > limits.max_unscored:
        yield f"{unscored:,} unscored, and max_unscored is {limits.max_unscored}. Give those cases criteria."


def _overall(run: MarkedRun, least: float | None) -> Iterator[str]:
    total = run.total
    if least is None or total.rate is None or not _below(total, least):
        return
    slices = {name: rate for name, rate in run.grouped("category").items() if rate.cases}
    low = [name for name, rate in slices.items() if _below(rate, least)]
    below = f"The pass rate, {percent(total.rate)}, is below {percent(least)}"
    if len(slices) == 1:
        heading, slices = f"{below}. By label:", run.grouped("label")
    elif len(low) == 1:
        heading = f"{below}, because one category has collapsed: {low[0]}. The others are above it."
    else:
        heading = f"{below}. The drop is broad: {len(low)} of {len(slices)} categories are under it."
    yield listing(heading, [_line(name, rate) for name, rate in slices.items()])


def _floors(run: MarkedRun, by: str, floor: Floor) -> dict[str, tuple[Rate, float]]:
    """Each slice's rate and the least that it may be. A named category takes in those under it."""
    if floor is None:
        return {}
    if not isinstance(floor, Mapping):
        return {name: (rate, floor) for name, rate in run.grouped(by).items()}
    floors = {}
    for given, least in floor.items():
        name = clean_value(by, given) or ""
        depth = name.count("/") + 1 if by == "category" else None
        floors[name] = run.grouped(by, depth).get(name, Rate()), least
    return floors


def _below(rate: Rate, least: float) -> bool:
    return rate.rate is not None and rate.rate < least - _ROUNDING


def _line(name: str, rate: Rate) -> str:
    return f"{name}: " + (
        "unscored" if rate.rate is None else f"{percent(rate.rate)} ({rate.passed:,}/{rate.scored:,})"
    )
