"""A set that was written in format version 1. Never write it again: every later version must open it as it is."""

import json
import shutil
import subprocess
import sys
import zlib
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


def tracked(folder):
    files = [*folder.glob("*.json*"), *folder.glob(".git*"), *folder.glob("pinned/*")]
    return {file.name: file.read_bytes() for file in files}


def test_reading_and_running_leave_it_as_it_is_and_the_first_write_makes_it_format_2(stored):
    (stored.path / ".gitignore").write_text("/*\n!/cases.jsonl\n!/my-notes.md\n")
    before = tracked(stored.path)
    stored.run(str.upper, name="v3").gate(baseline="v1", max_drop=1)
    assert tracked(stored.path) == before
    stored.edit("a", notes="edited")
    settings = json.loads((stored.path / "set.json").read_text())
    assert settings == {"format": 2, "task": "Shout.", "topics": ["empty/topic"]}
    assert (stored.path / ".gitignore").read_text().split() == ["/*", "!/files/", "!/cases.jsonl", "!/my-notes.md"]
    assert stored.runs["v1"].results["mark_note"][1] == "model-labelled"


def test_its_first_write_takes_the_old_scheme_of_merging_away(stored):
    (stored.path / ".gitattributes").write_text("# Two branches that both add lines keep both.\n*.jsonl merge=union\n")
    stored.edit("b", notes="edited")
    wb.EvalSet(stored.path)
    assert (stored.path / ".gitattributes").read_text().splitlines()[1:] == ["marks.jsonl merge=union"]
    old, new = (Path(__file__).with_name("format-1") / "cases.jsonl", stored.path / "cases.jsonl")
    (changed,) = set(new.read_text().splitlines()) - set(old.read_text().splitlines())
    assert isinstance(json.loads(changed)["given"], str)
    stored.add("é", id="a", expected="first", tags=["x, y"], vars={"n": 1}, category="letters/accents")
    assert stored.cases["expected"][0] == "É"


@pytest.mark.parametrize("step", [1, -1])
def test_of_two_lines_that_one_of_its_merges_left_the_later_holds(step):
    old = {"id": "a", "input": "q", "expected": "old"}
    new = old | {"expected": "new", "was": [zlib.crc32(json.dumps(old, separators=(",", ":")).encode())]}
    Path("merged").mkdir()
    Path("merged/cases.jsonl").write_text("\n".join(map(json.dumps, [old, new][::step])))
    assert list(wb.EvalSet("merged").cases["expected"]) == ["new"]


def test_its_unfinished_run_is_carried_on(stored):
    assert list(stored.run(str, name="killed", reuse=True).results["reused"].fillna(False)) == [True, False]


NEW_FIELD = """
import workbench as wb
stored = wb.EvalSet("set")
assert stored.version == "b7c133b12ad3"
assert stored.runs["v1"].results["mark_note"][1] == "model-labelled"
assert wb.compare(stored.runs["v1"], stored.run(str.lower)).excluded.empty
assert len(stored.runs["v1"].rescore().results) == 2 and len(stored.runs.to_frame()) == 5
print(stored.add("plain"), stored.add("plain", picture="one"), stored.add("plain", picture="two"))
"""


def test_a_new_field_changes_nothing_for_the_cases_that_do_not_use_it(stored, tmp_path):
    schema = shutil.copytree(Path(wb.__file__).parent, tmp_path / "workbench") / "cases/schema.py"
    line = '        Field("vars", '
    schema.write_text(schema.read_text().replace(line, 'Field("picture", "sent", "text", values.prose, ""),\n' + line))
    done = subprocess.run([sys.executable, "-c", NEW_FIELD], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    plain, *others = done.stdout.split()
    assert plain == wb.EvalSet("today").add("plain") and len({plain, *others}) == 3


def test_its_mark_has_no_author_outlives_a_new_check_and_is_replaced_by_the_next(stored):
    later = stored.runs["v1"].rescore(checks={"new": lambda output, case: True})
    assert (list(later.marks.note), later.marks.by.isna().all()) == (["model-labelled"], True)
    later.mark("b", False, by="someone")
    assert list(zip(later.marks.by, later.marks.passed, strict=True)) == [("someone", False)]
