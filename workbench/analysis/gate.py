"""Decides whether a run is good enough to ship, and says what fell short."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Real

import pyarrow.compute as pc

from workbench.analysis.baseline import AgainstBaseline, Findings
from workbench.analysis.rates import Rate
from workbench.analysis.runs import MarkedRun
from workbench.cases.schema import clean_value
from workbench.errors import WorkbenchError
from workbench.running.retrials import Retrials
from workbench.wording import LISTED, count, listing, percent, quote

Floor = float | Mapping[str, float] | None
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

    def __post_init__(self) -> None:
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
        return "\n".join([f"The gate {state}. {self.summary}", *self.obstacles, *self.shortfalls, *self.notes])


def rule(run: MarkedRun, limits: Limits, baseline: MarkedRun | None, retrials: Retrials | None) -> GateResult:
    obstacles = list(_obstacles(run, limits))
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
    gate = GateResult(obstacles, shortfalls, summary=_line(run.info.name, run.total) + ".")
    if baseline is not None and run.info.finished:
        AgainstBaseline(baseline, run, retrials).judge(gate, limits.max_drop, limits.confirm)
    return gate


def _obstacles(run: MarkedRun, limits: Limits) -> Iterator[str]:
    total = run.total
    if not run.info.finished:
        yield f"The run is unfinished: {run.table.num_rows:,} of {count(run.info.planned, 'result')}."
    if total.errors > limits.max_errors:
        errors = run.shown.filter(pc.field("status") == "error").select(["id", "error_in", "reason"])
        lines = [f"{row['id']}: in the {row['error_in']}: {row['reason']}" for row in errors[:LISTED].to_pylist()]
        yield listing(f"{count(total.errors, 'error')}, and max_errors is {limits.max_errors}:", lines, total.errors)
    if total.rate is None:
        yield "No case was scored. Give the cases criteria."
    elif total.unscored > limits.max_unscored:
        yield f"{total.unscored:,} unscored, and max_unscored is {limits.max_unscored}. Give those cases criteria."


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
