"""Whether two runs' verdicts mean different things, so that they cannot be compared."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.analysis.evidence import PairedValues
from workbench.analysis.groups import Ints, holds
from workbench.analysis.metrics import SPENDING
from workbench.analysis.pairing import Pairs, Side
from workbench.analysis.statistics import sign_flip
from workbench.cases.results import ANSWERED, Result
from workbench.cases.values import decode, known_to_differ
from workbench.running.retrials import Retrials
from workbench.store.run_store import results_in

_CHECKED_AGAIN = 50
_CONFIRMATIONS = 5
_STEADILY = 0.01


def scoring_changes(before: Side, after: Side, pairs: Pairs, retrials: Retrials | None) -> list[str]:
    """What changed: the checks, the judges, both or neither."""
    a, b = before.info, after.info
    changes = []
    if (
        not a.has_checks(b.checks)
        or _code_disagrees(before, after, pairs)
        or (retrials and (b.checks or a.rules != b.rules) and _checks_have_moved(before, after, pairs, retrials))
    ):
        changes.append("checks")
    both_judged = before.judged().any() and after.judged().any()
    other_model = a.judge and b.judge and both_judged and known_to_differ(_uncapped(a.judge), _uncapped(b.judge))
    if other_model or any((a.judge or {}).get(part) != (b.judge or {}).get(part) for part in ("rubric", "examples")):
        changes.append("judges")
    return changes


def metric_changed(values: PairedValues) -> bool:
    """By its source, or because the same answers get other values, more steadily than a wavering metric would."""
    before, after, name = values.before, values.after, values.scale.name
    if known_to_differ(before.run.metric(name).definition, after.run.metric(name).definition):
        return True
    if name in SPENDING or not values.differences.any():
        return False
    old, new = before.first[values.old], after.first[values.new]
    alike = np.ones(len(old), bool)
    for column in ANSWERED:
        was, now = before.table[column].take(old).fill_null(""), after.table[column].take(new).fill_null("")
        alike &= holds(pc.equal(was, now))
    gaps = np.nan_to_num(after.value[new] - before.value[old])[alike & ~before.crashed[old] & ~after.crashed[new]]
    return sign_flip(np.where(np.abs(gaps) < 1e-9, 0.0, gaps)) < _STEADILY


def _uncapped(judge: dict[str, Any]) -> dict[str, Any]:
    """A reply that reaches max_tokens is no verdict, so the cap has no part in those that are."""
    model: dict[str, Any] = judge["model"]
    return model | {"options": model.get("options", {}) | {"max_tokens": None}}


def _code_disagrees(before: Side, after: Side, pairs: Pairs) -> bool:
    """Whether code gave one answer to one case two verdicts. Its source may be the same, but what it reads is not.

    A judge may waver without having changed.
    """
    keys = ["id", *ANSWERED, "stop_reason"]

    def graded(side: Side, cases: Ints, name: str) -> pa.Table:
        table = side.table.select([*keys, "criteria", "masked"]).filter(np.isin(side.case, cases))
        table = table.filter(pc.field("criteria").is_valid() & pc.field("masked").is_null())
        return pa.table({**{key: table[key].fill_null("") for key in keys}, name: table["criteria"]})

    joined = graded(before, pairs.before, "old").join(graded(after, pairs.after, "new"), keys, join_type="inner")
    unlike = joined.filter(pc.field("old") != pc.field("new")).group_by(["old", "new"]).aggregate([])
    for old, new in zip(unlike["old"].to_pylist(), unlike["new"].to_pylist(), strict=True):
        was, now = ({c["name"]: c["passed"] for c in decode(cell) if not c.get("judged")} for cell in (old, new))
        if any({was[name], now[name]} == {True, False} for name in was.keys() & now.keys()):
            return True
    return False


def _checks_have_moved(before: Side, after: Side, pairs: Pairs, retrials: Retrials) -> bool:
    """Where the runs share no output, today's checks tell: they bear out one run's verdicts, and not the other's."""
    gain = after.mean[pairs.after] - before.mean[pairs.before]
    changed = np.flatnonzero(np.abs(gain) > 0)[:_CHECKED_AGAIN]
    if not len(changed):
        return False
    old, new, rose = pairs.before[changed], pairs.after[changed], gain[changed] > 0
    rows = np.where(rose, before.worst[old], before.best[old]), np.where(rose, after.best[new], after.worst[new])
    contradicted = (
        _is_contradicted(results_in(s.table.take(r)), retrials) for s, r in zip((before, after), rows, strict=True)
    )
    return sum(contradicted) == 1


def _is_contradicted(results: Sequence[Result], retrials: Retrials) -> bool:
    """Time after time, since a check that asks a model may waver."""
    results = [result for result in results if result.criteria and result.output and not result.masked]
    for _ in range(_CONFIRMATIONS):
        again = zip(results, retrials.graded(results, retrials.cases, checks_only=True), strict=True)
        results = [stored for stored, now in again if _differ(stored, now)][:3]
    return bool(results)


def _differ(stored: Result, now: Result) -> bool:
    was = {criterion.name: criterion.passed for criterion in stored.criteria or () if not criterion.judged}
    return any({was.get(criterion.name), criterion.passed} == {True, False} for criterion in now.criteria or ())
