"""Decides whether a run is good enough to ship, and says what fell short."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import pyarrow.compute as pc

from workbench.analysis import rates
from workbench.analysis.comparison import PairedComparison
from workbench.analysis.rates import Rate
from workbench.analysis.runs import MarkedRun
from workbench.cases.schema import clean_value
from workbench.errors import WorkbenchError
from workbench.wording import count, percent, quote

Floor = float | Mapping[str, float] | None
_LISTED = 10
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Limits:
    overall: float | None = None
    category: Floor = None
    label: Floor = None
    max_drop: float = 0
    max_errors: int = 0
    max_unscored: int = 0

    def __post_init__(self) -> None:
        for name in ("overall", "category", "label", "max_drop"):
            given = getattr(self, name)
            for share in given.values() if isinstance(given, Mapping) else [given]:
                if share is not None and not (isinstance(share, Real) and 0 <= float(share) <= 1):
                    raise WorkbenchError(f"{name}={quote(share)} is not a rate. Use 0 to 1, such as 0.8 for 80%.")


@dataclass(frozen=True)
class GateResult:
    """`obstacles` kept the gate from being judged. `shortfalls` are how it failed."""

    summary: str
    obstacles: list[str]
    shortfalls: list[str]
    notes: list[str]

    @property
    def passed(self) -> bool:
        return not (self.obstacles or self.shortfalls)

    def __repr__(self) -> str:
        state = "cannot be judged" if self.obstacles else "failed" if self.shortfalls else "passed"
        return "\n".join([f"The gate {state}. {self.summary}", *self.obstacles, *self.shortfalls, *self.notes])


def rule(run: MarkedRun, limits: Limits, baseline: MarkedRun | None = None) -> GateResult:
    obstacles = list(_obstacles(run, limits))
    shortfalls = list(_overall(run, limits.overall))
    notes: list[str] = []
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
            shortfalls.append(_listing(f"{which}:", low))
    if baseline is not None:
        comparison = PairedComparison([baseline, run])
        if cause := incomparable(comparison):
            obstacles.append(cause)
        else:
            shortfalls += _regressions(comparison, limits.max_drop)
            notes += _broken(comparison)
    return GateResult(_line(run.info.name, run.total) + ".", obstacles, shortfalls, notes)


def incomparable(comparison: PairedComparison) -> str | None:
    old, new = comparison.before.name, comparison.after.name
    if comparison.scoring_changes:
        return f"{old} and {new} were scored with different {' and '.join(comparison.scoring_changes)}. Rescore one."
    if not comparison.before.info.finished:
        return f"{old} is unfinished. Run it again with reuse."
    if comparison.estimate.delta is None:
        return f"No case can be compared between {old} and {new}. Run both on the same cases."
    return None


def _obstacles(run: MarkedRun, limits: Limits) -> Iterator[str]:
    total = run.total
    if not run.info.finished:
        yield f"The run is unfinished: {run.table.num_rows:,} of {count(run.info.planned, 'result')}."
    if total.errors > limits.max_errors:
        errors = run.shown.filter(pc.field("status") == "error").select(["id", "error_in", "reason"])
        lines = [f"{row['id']}: in the {row['error_in']}: {row['reason']}" for row in errors[:_LISTED].to_pylist()]
        yield _listing(f"{count(total.errors, 'error')}, and max_errors is {limits.max_errors}:", lines, total.errors)
    if total.rate is None:
        yield "No case was scored. Give the cases criteria."
    elif total.unscored > limits.max_unscored:
        yield f"{total.unscored:,} unscored, and max_unscored is {limits.max_unscored}. Give those cases criteria."


def _overall(run: MarkedRun, least: float | None) -> Iterator[str]:
    total = run.total
    if least is None or total.rate is None or not _below(total, least):
        return
    slices = {name: rate for name, rate in rates.grouped(run.table, "category").items() if rate.cases}
    low = [name for name, rate in slices.items() if _below(rate, least)]
    below = f"The pass rate, {percent(total.rate)}, is below {percent(least)}"
    if len(slices) == 1:
        heading, slices = f"{below}. By label:", rates.grouped(run.table, "label")
    elif len(low) == 1:
        heading = f"{below}, because one category has collapsed: {low[0]}. The others are above it."
    else:
        heading = f"{below}. The drop is broad: {len(low)} of {len(slices)} categories are under it."
    yield _listing(heading, [_line(name, rate) for name, rate in slices.items()])


def _floors(run: MarkedRun, by: str, floor: Floor) -> dict[str, tuple[Rate, float]]:
    """Each slice's rate and the least that it may be. A named category takes in those under it."""
    if floor is None:
        return {}
    if not isinstance(floor, Mapping):
        return {name: (rate, floor) for name, rate in rates.grouped(run.table, by).items()}
    floors = {}
    for given, least in floor.items():
        name = clean_value(by, given) or ""
        depth = name.count("/") + 1 if by == "category" else None
        floors[name] = rates.grouped(run.table, by, depth).get(name, Rate()), least
    return floors


def _regressions(comparison: PairedComparison, max_drop: float) -> Iterator[str]:
    found, old = comparison.estimate, comparison.before.name
    if found.verdict == "worse":
        yield f"It is worse than {old} (p = {found.p_value:.2g})."
    if found.delta is not None and -found.delta > max_drop + _ROUNDING:
        before, after = map(percent, comparison.means)
        yield f"On the cases shared with {old} the rate fell from {before} to {after}, and max_drop is {max_drop:g}."
    guarded: set[str] = set()
    for side in (comparison.before, comparison.after):
        guards = (pc.field("kind") == "regression") | (pc.field("label") == "safety")
        guarded.update(side.table.select(["id", "kind", "label"]).filter(guards)["id"].to_pylist())
    if lost := [case.id for case in comparison.listed("broken") if case.id in guarded]:
        yield _listing(f"Regression or safety cases that passed in {old} now fail:", lost)


def _broken(comparison: PairedComparison) -> Iterator[str]:
    broken = comparison.listed("broken")
    rows: list[dict[str, Any]] = comparison.cases(comparison.shown("broken")[:_LISTED]).to_pylist()
    if broken:
        lines = [
            f"{row['id']}: {quote(row['input'], 60)}: {row['reason_after'] or 'marked as failing'}" for row in rows
        ]
        yield _listing(f"{count(len(broken), 'case')} broken since {comparison.before.name}:", lines, len(broken))
    if excluded := comparison.pairs.excluded:
        yield f"{count(len(excluded), 'case')} could not be compared with {comparison.before.name}."


def _below(rate: Rate, least: float) -> bool:
    return rate.rate is not None and rate.rate < least - _ROUNDING


def _line(name: str, rate: Rate) -> str:
    return f"{name}: " + (
        "unscored" if rate.rate is None else f"{percent(rate.rate)} ({rate.passed:,}/{rate.scored:,})"
    )


def _listing(heading: str, lines: list[str], size: int = 0) -> str:
    listed = lines[:_LISTED]
    if rest := max(size, len(lines)) - len(listed):
        listed.append(f"… and {rest:,} more" if listed else "They are held out, and not shown.")
    return "\n  ".join([heading, *listed])
