"""What earlier runs and reviews say about the cases."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from workbench.analysis.health.finding import Finding, about
from workbench.analysis.runs import MarkedRun
from workbench.cases import columns
from workbench.cases.matching import with_match
from workbench.cases.schema import TESTED, TESTED_SHAPES, Case
from workbench.cases.selection import select
from workbench.errors import WorkbenchError
from workbench.store.case_store import CaseStore
from workbench.store.marks import read_marks
from workbench.store.run_store import StoredRun
from workbench.wording import count, tell

LATEST_RUNS, STALE_DAYS = 10, 90
_TESTED = {name: TESTED_SHAPES[name] for name in ("id", *TESTED)}


def findings(store: CaseStore, cases: Sequence[Case], runs: Sequence[StoredRun]) -> Iterator[Finding]:
    limit = (date.today() - timedelta(STALE_DAYS)).isoformat()
    marked = {mark.id for mark in read_marks(store.folder) if mark.at >= limit}
    yield about(
        "not reviewed",
        (case for case in cases if case.get("reviewed", "") < limit and case["id"] not in marked),
        f"unreviewed for {STALE_DAYS} days",
        "Check that they still hold. An edit or a mark counts, and so does edit(id, reviewed=date.today()).",
    )
    history = list(_statuses(store, cases, runs))
    if len(history) < 2:
        remedy = "Run two versions, to see which cases tell them apart."
        yield Finding("run history", None, f"{count(len(history), 'full run')} of these cases so far.", remedy)
    if not history:
        return
    too_easy = all(statuses == {"pass"} for statuses in history[-1].values())
    yield Finding(
        "everything passes",
        not too_easy,
        f"{'Every case passes' if too_easy else 'Some cases fail'} in the latest run.",
        "The set can show no further gain. Add harder cases, and failures from production." if too_easy else "",
        if_ok="room to improve",
    )
    if len(history) < 2:
        return
    seen = Counter(id for run in history for id in run)

    def always(status: str) -> Iterator[Case]:
        steady = Counter(id for run in history for id, statuses in run.items() if statuses == {status})
        return (case for case in cases if 2 <= steady[case["id"]] == seen[case["id"]])

    yield about(
        "never tell runs apart",
        (case for case in always("pass") if not _guards(case)),
        f"passed by each of the last {len(history)} runs, apart from production and safety cases",
        "They have told no two runs apart. If runs are slow or dear, retire some of those that are alike.",
    )
    yield about(
        "always fail",
        always("fail"),
        f"failed by each of the last {len(history)} runs",
        "Read them: they may be mislabelled. If they are right, they are what to fix next.",
    )


def _guards(case: Case) -> bool:
    from_production = re.search(r"(?i)\bprod(uction)?\b", case.get("source", ""))
    return bool(from_production) or case.get("kind") == "regression" or case.get("label") == "safety"


def _statuses(store: CaseStore, cases: Sequence[Case], runs: Sequence[StoredRun]) -> Iterator[dict[str, set[str]]]:
    """For each of the latest full runs, the verdicts on the dev cases that are today as they were then."""
    rescored = {run.info.rescored_from for run in runs}
    full = [run for run in runs if run.info.full and run.info.id not in rescored]
    rules = store.folder.match
    today = _keys(
        columns.to_table([with_match(case, rules) for case in select(cases, split="dev")], _TESTED)
    ).combine_chunks()
    for run in full[-LATEST_RUNS:]:
        try:
            table = MarkedRun(store, StoredRun(run.path, run.info)).table
        except WorkbenchError as error:
            tell(f"Skipped a run. {error}")
            continue
        table = table.filter(pc.is_in(_keys(table), today))
        found: dict[str, set[str]] = {}
        for id, status, place in zip(*(table[name].to_pylist() for name in ("id", "status", "error_in")), strict=True):
            if status in ("pass", "fail") or place == "target":
                found.setdefault(id, set()).add("pass" if status == "pass" else "fail")
        if found:
            yield found


def _keys(table: pa.Table) -> pa.ChunkedArray:
    parts = [table[name].cast(pa.large_string()) for name in _TESTED]
    return pc.binary_join_element_wise(*parts, pa.scalar("\0", pa.large_string()), null_handling="replace")
