"""Pass rates with their intervals, and what repeats show: the flaky cases, and the chance that every try passes."""

from dataclasses import dataclass
from math import comb

import numpy as np
import pyarrow as pa

from workbench.analysis import groups
from workbench.analysis.groups import PASS, UNSCORED, Ints, Members
from workbench.analysis.statistics import wilson
from workbench.cases.trials import STATUSES


@dataclass(frozen=True)
class Rate:
    """`cases` is how many were scored. With none, there is no rate and no interval."""

    passed: int = 0
    failed: int = 0
    errors: int = 0
    unscored: int = 0
    cases: int = 0
    rate: float | None = None
    low: float | None = None
    high: float | None = None
    families: int = 0
    """How many families of related cases those are."""

    @property
    def scored(self) -> int:
        return self.passed + self.failed + self.errors


def overall(table: pa.Table, family: Ints) -> Rate:
    return _tally(table, family, groups.whole(table))[""]


def grouped(table: pa.Table, family: Ints, by: str, depth: int | None = None) -> dict[str, Rate]:
    """Each group's rate, worst first. Of equal rates, the one with more misses behind it is the worse."""
    rates = _tally(table, family, groups.members(table, by, depth))

    def standing(name: str) -> tuple[bool, float, int, str]:
        rate = rates[name]
        return rate.rate is None, round(rate.rate or 0, 12), rate.passed - rate.scored, name

    return {name: rates[name] for name in sorted(rates, key=standing)}


def _tally(table: pa.Table, family: Ints, members: Members) -> dict[str, Rate]:
    size, kinds = len(members.names), len(STATUSES)
    counts = np.bincount(members.group * kinds + members.status, minlength=size * kinds).reshape(size, kinds)
    case, ids = groups.coded(table["id"])
    scored = members.status != UNSCORED
    pairs, pair = np.unique((members.group * len(ids) + case[members.row])[scored], return_inverse=True)
    per_case = np.bincount(pair, members.status[scored] == PASS) / np.bincount(pair)
    cases = np.bincount(pairs // len(ids), minlength=size)
    rate = np.bincount(pairs // len(ids), per_case, size) / np.maximum(cases, 1)
    # Related cases are one piece of evidence. With families of unequal size, this is Kish's effective number.
    family_of = np.zeros(len(ids), np.int64)
    family_of[case] = np.unique(family, return_inverse=True)[1]
    kin, sizes = np.unique(pairs - pairs % len(ids) + family_of[pairs % len(ids)], return_counts=True)
    worth = cases**2 / np.maximum(np.bincount(kin // len(ids), sizes**2, size), 1)
    families = np.bincount(kin // len(ids), minlength=size)
    columns = (*counts.T, cases, rate, *wilson(rate, worth), families)
    rows = zip(members.names, *(column.tolist() for column in columns), strict=True)
    return {name: Rate(*row) if any(row[:UNSCORED]) else Rate(unscored=row[UNSCORED]) for name, *row in rows}


def flaky(table: pa.Table) -> pa.Table:
    """Least reliable first."""
    case, passed, tries = _tries(table)
    unsteady = np.flatnonzero((passed > 0) & (passed < tries))
    unsteady = unsteady[np.argsort(passed[unsteady] / tries[unsteady], kind="stable")]
    first = np.unique(case, return_index=True)[1][unsteady]
    shown = table.select(["id", "input", "expected", "label", "category"]).take(first)
    return shown.append_column("passed", [passed[unsteady]]).append_column("tries", [tries[unsteady]])


def pass_all(table: pa.Table, k: int) -> float | None:
    """For each case, the chance that k of its tries drawn at random all passed. That estimate has no bias."""
    _, passed, tries = _tries(table)
    kinds, sizes = np.unique(np.column_stack([passed, tries])[tries >= k], axis=0, return_counts=True)
    chances = [comb(passes, k) / comb(total, k) for passes, total in kinds.tolist()]
    return float(np.average(chances, weights=sizes)) if chances else None


def _tries(table: pa.Table) -> tuple[Ints, Ints, Ints]:
    """Each result's case, and each case's passes and scored tries."""
    (case, ids), status = groups.coded(table["id"]), groups.statuses(table)
    passed, tries = (np.bincount(case[wanted], minlength=len(ids)) for wanted in (status == PASS, status != UNSCORED))
    return case, passed, tries
