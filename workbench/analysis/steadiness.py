"""What repeats show: the cases that pass only sometimes, and the chance that every try passes."""

from math import comb

import numpy as np
import pyarrow as pa

from workbench.analysis import groups
from workbench.analysis.groups import PASS, UNSCORED, Ints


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
