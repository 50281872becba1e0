"""The hold-out: drawing it, and whether a gain on the dev cases holds on it."""

import heapq
import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any, Literal

import numpy as np

from workbench.analysis import similarity
from workbench.analysis.comparison import PairedComparison
from workbench.analysis.families import families
from workbench.analysis.statistics import Floats, Z, by_family
from workbench.cases import columns
from workbench.cases.cells import to_cell
from workbench.cases.schema import Case
from workbench.cases.values import digest, known_to_differ
from workbench.errors import WorkbenchError
from workbench.store import edits
from workbench.store.case_store import CaseStore
from workbench.store.folder import Folder
from workbench.store.run_store import RunInfo, StoredRun, list_runs
from workbench.wording import quote, tell

STRATA = ("category", "label", "kind", "expected")
Unit = list[Case]
"""Cases that must be on the same side."""
HoldOutVerdict = Literal["overfitting", "agrees", "too small to tell"]
SMALL_GAP = 0.1
"""Of the scale: ten points of pass rate."""


def hold_out(store: CaseStore, fraction: float) -> int:
    """Bring the hold-out up to this share of the set, and return how many cases that moved.

    No case leaves it. A case that an earlier draw left in dev has been tuned on since, so only a larger fraction
    draws from those again.
    """
    if isinstance(fraction, bool) or not isinstance(fraction, int | float) or not 0 < fraction < 1:
        raise WorkbenchError(f"{quote(fraction)} is not a share of the set. Pass one between 0 and 1, such as 0.2.")
    cases, ids = store.snapshot().cases, list(store.current())
    if round(fraction * len(cases)) in (0, len(cases)):
        raise WorkbenchError(f"Holding out {fraction:g} of {len(cases):,} would leave one side empty. Add more cases.")
    last = store.folder.settings().get("holdout", {})
    settled = ids[: ids.index(last["through"]) + 1] if last.get("through") in ids else []
    if fraction > last.get("fraction", 0) or not any(map(_held, cases)):
        settled = []
    # A regression case is a failure that someone set out to fix, and the gate must keep seeing it.
    free = {case["id"] for case in cases if not _held(case) and case.get("kind") != "regression"}.difference(settled)
    moved = _draw(_units(store.folder, cases, fraction), free, fraction) if free else []
    changes = {case["id"]: {"split": "holdout", "reviewed": case.get("reviewed")} for case in moved}
    edits.edit(store, changes, why="hold_out")
    if len(settled) < len(ids):
        store.folder.update_settings(holdout={"fraction": max(fraction, last.get("fraction", 0)), "through": ids[-1]})
    return len(moved)


def _units(folder: Folder, cases: Sequence[Case], fraction: float) -> list[Unit]:
    alike: dict[tuple[str, str], Unit] = {}
    for case in cases:
        alike.setdefault((similarity.text_of(case), similarity.files_of(case)), []).append(case)
    units = list(alike.values())
    for group in similarity.near_cases(folder, [unit[0] for unit in units]):
        joined = [case for index in group for case in units[index]]
        if len(joined) > max(fraction * len(cases), 5):
            tell(f"{len(joined):,} cases are worded alike, too many for one side. Only exact copies stay together.")
            continue
        for index in group:
            units[index] = joined if index == group[0] else []
    place = {case["id"]: index for index, unit in enumerate(units) for case in unit}
    first: dict[int, str] = {}
    for case, family in zip(cases, families(columns.to_table(cases), folder.related).tolist(), strict=True):
        own, other = place[case["id"]], place[first.setdefault(family, case["id"])]
        if own != other:
            place |= {member["id"]: other for member in units[own]}
            units[other], units[own] = units[other] + units[own], []
    return [sorted(unit, key=lambda case: case["id"]) for unit in units if unit]


def _draw(units: list[Unit], free: Collection[str], fraction: float) -> list[Case]:
    moved = [case for unit in units if any(map(_held, unit)) for case in unit if case["id"] in free]
    cases = [case for unit in units for case in unit]
    wanted = round(fraction * len(cases)) - sum(map(_held, cases)) - len(moved)
    for unit in _in_turn(units, free, fraction):
        if wanted <= 0:
            break
        if len(unit) < 2 * wanted:
            moved += unit
            wanted -= len(unit)
    return moved


def _in_turn(units: list[Unit], free: Collection[str], fraction: float, path: tuple[str, ...] = ()) -> Iterator[Unit]:
    """The units that may move, each next one from the stratum that is furthest below its share."""
    if len(path) == len(STRATA):
        movable = [unit for unit in units if all(case["id"] in free for case in unit)]
        yield from sorted(movable, key=lambda unit: _chance(unit[0]["id"]))
        return
    strata: dict[str, list[Unit]] = {}
    for unit in units:
        strata.setdefault(to_cell("", unit[0].get(STRATA[len(path)])), []).append(unit)
    queue = []
    for name, members in strata.items():
        excess = sum(len(unit) * (any(map(_held, unit)) - fraction) for unit in members)
        # Without the offset, a stratum whose share is under one case would never be drawn from.
        queue.append((excess + _chance((*path, name)), name, _in_turn(members, free, fraction, (*path, name))))
    heapq.heapify(queue)
    while queue:
        excess, name, rest = heapq.heappop(queue)
        if drawn := next(rest, None):
            yield drawn
            heapq.heappush(queue, (excess + len(drawn), name, rest))


def _held(case: Case) -> bool:
    return case.get("split") == "holdout"


def _chance(key: Any) -> float:
    return int(digest(key), 16) / 16**16


def holdout_run(folder: Folder, dev: RunInfo) -> StoredRun | None:
    """The latest whole hold-out run of the same version: the same name, and the same prompt or function.

    A function may have been edited unseen. Its hold-out run counts only between this dev run and the next.
    """
    if dev.split != "dev":
        return None
    runs = list_runs(folder)
    by_id = {run.info.id: run.info for run in runs}

    def called(info: RunInfo) -> str:
        return called(by_id[info.rescored_from]) if info.rescored_from in by_id else info.started

    namesakes = [run for run in runs if run.info.name == dev.name]
    found = [
        run for run in namesakes if run.info.apart == ["hold-out"] and not known_to_differ(run.info.target, dev.target)
    ]
    if "options" not in dev.target:  # Only a model that data describes has those.
        later = [called(run.info) for run in namesakes if run.info.split == "dev" and called(run.info) > called(dev)]
        found = [run for run in found if called(dev) < called(run.info) and all(called(run.info) < at for at in later)]
    return found[-1] if found else None


def agreement(dev: PairedComparison, held: PairedComparison) -> HoldOutVerdict:
    """From the 95% interval of the gap between the two gains."""
    if dev.estimate.delta is None or held.estimate.delta is None or dev.scoring_changes or held.scoring_changes:
        return "too small to tell"
    span = max(dev.scale.span, held.scale.span)
    gap = dev.estimate.delta - held.estimate.delta
    margin = gap_margin(_per_family(dev), _per_family(held), span)
    if gap > margin:
        return "overfitting"
    confirmed = held.estimate.verdict == dev.estimate.verdict != "cannot tell"
    gain_survives = gap + margin < max(dev.estimate.delta, SMALL_GAP * span)
    return "agrees" if confirmed or gain_survives else "too small to tell"


def _per_family(comparison: PairedComparison) -> Floats:
    """Values with the mean of the cases' differences, and the spread of the families'."""
    sums, sizes = by_family(comparison.evidence.differences, comparison.evidence.family)
    delta = comparison.evidence.delta
    return np.asarray(delta + (sums - delta * sizes) / sizes.mean())


def gap_margin(dev: Floats, held: Floats, span: float) -> float:
    """Half the interval. A few cases can be alike by chance, so neither side's spread is taken as less than both's."""
    pooled = np.concatenate([dev, held, [-span, span]]).var()
    return Z * math.sqrt(sum(max(side.var(), pooled) / len(side) for side in (dev, held)))
