"""Runs with chosen results, so that a test can state exactly what happened in each."""

from pathlib import Path

import msgspec

import workbench as wb
from workbench.cases import columns
from workbench.cases.results import Result
from workbench.cases.schema import FIELDS
from workbench.store.run_store import RunInfo, StoredRun, results_table

RESULTS = {
    "P": {"status": "pass", "output": "yes"},
    "F": {"status": "fail", "output": "no"},
    "U": {"status": "unscored", "output": "maybe"},
    "T": {"status": "error", "error_in": "target"},
    "E": {"status": "error", "error_in": "provider"},
    "J": {"status": "error", "error_in": "judge", "output": "yes"},
}


def run_of(marks, name="v1", info=None, **fields):
    """`marks` has an entry for each case and a letter for each repeat. Each field has a value for each case."""
    cases, results = [], []
    for place, repeats in enumerate(marks):
        own = {field: values[place] for field, values in fields.items()}
        case = {"id": f"c{place}", "input": f"question {place}"} | {k: v for k, v in own.items() if k in FIELDS}
        cases.append(case)
        for repeat, mark in enumerate(repeats):
            results.append(msgspec.convert(own | {"id": case["id"], "repeat": repeat} | RESULTS[mark], Result))
    settings = {"planned": len(results), "finished": True, "repeats": len(marks[0])} | (info or {})
    described = RunInfo(name=name, version="0", target={}, **settings)
    stored = StoredRun(Path(), described, results_table(columns.to_table(cases), results))
    return wb.Run(wb.EvalSet("unwritten")._store, stored)
