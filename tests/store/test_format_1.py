"""A set that was written in format version 1. Never write it again: every later version must open it as it is."""

import shutil
from pathlib import Path

import pytest

import workbench as wb


@pytest.fixture
def stored():
    return wb.EvalSet(shutil.copytree(Path(__file__).with_name("format-1"), "set"))


def test_its_cases_and_history(stored):
    cases = stored.cases.set_index("id")
    assert (stored.task, list(cases.index), "empty/topic" in stored.topics) == ("Shout.", ["a", "b", "h"], True)
    assert cases.loc["a", ["expected", "tags", "vars"]].tolist() == ["É", ["x, y"], {"n": 1}]
    assert (cases.loc["b", "expected"], cases.loc["h", "split"]) == ({"total": 12.5}, "holdout")
    assert stored.version == "b7c133b12ad3"
    stored.add("é", id="a", expected="first", tags=["x, y"], vars={"n": 1}, category="letters/accents")
    assert stored.version == "b7c133b12ad3"
    stored.restore(stored.history["version"][0])
    assert list(stored.cases["expected"]) == ["first"]


def test_its_runs_and_marks(stored):
    assert list(stored.runs) == ["v1", "v2", "killed"]
    results = stored.runs["v1"].results
    assert results[["status", "auto_status"]].values.tolist() == [["pass", "pass"], ["pass", "fail"]]
    assert (results["mark_note"][1], results["context"][0]) == ("model-labelled", ["a passage"])
    assert stored.runs["v2"].results["error_in"][1] == "target"
    assert (stored.runs["killed"].finished, len(stored.runs["killed"].results)) == (False, 1)
    assert list(wb.compare(stored.runs["v1"], stored.runs["v2"]).broken["id"]) == ["b"]
    assert list(stored.runs.to_frame()["pinned"]) == [True, False, False]
