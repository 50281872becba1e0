import pytest

import workbench as wb
from tests.store.people import column, git, jsonl


def commit():
    jsonl()
    git("add", "-A")
    git("commit", "-m", "Change the cases")


@pytest.fixture(autouse=True)
def repository(cases):
    git("init", "-b", "main")
    cases.extend({"id": id, "input": id, "expected": "old"} for id in "abc")
    commit()


def merge(theirs, ours):
    git("switch", "-c", "theirs")
    theirs()
    commit()
    git("switch", "main")
    ours()
    commit()
    git("merge", "theirs", "-m", "Merge")


def test_git_tracks_the_text_files_and_a_run_changes_none(cases):
    cases.run(lambda text: text)
    assert git("status", "--porcelain") == ""
    assert git("ls-files").split() == [
        f"cases/{name}" for name in (".gitattributes", ".gitignore", "cases.jsonl", "set.json")
    ]


def test_a_fresh_clone_is_the_same_set_and_stays_clean_when_its_cells_are_run_again(cases):
    cases.edit("a", expected="edited")
    cases.retire("b")
    commit()
    git("clone", ".", "clone")
    clone = wb.EvalSet("clone/cases")
    clone.extend({"id": id, "input": id, "expected": "old"} for id in "abc")
    assert column(clone, "expected") == {"a": "edited", "c": "old"}
    assert wb.EvalSet("clone/cases").version == cases.version
    assert git("-C", "clone", "status", "--porcelain") == ""


def test_an_open_set_follows_the_branch(cases):
    git("switch", "-c", "other")
    cases.add("d")
    commit()
    git("switch", "main")
    assert len(cases) == 3
    jsonl()
    assert git("status", "--porcelain") == ""
    git("switch", "other")
    assert len(cases) == 4


def test_cases_added_on_two_branches_are_all_kept_once(cases):
    merge(
        lambda: cases.extend([{"input": "theirs"}, {"input": "both"}]),
        lambda: cases.extend([{"input": "both"}, {"input": "ours"}]),
    )
    assert sorted(cases.cases["input"]) == ["a", "b", "both", "c", "ours", "theirs"]


def test_neighbouring_cases_changed_on_two_branches_keep_both_changes(cases):
    merge(lambda: (cases.edit("a", expected="theirs"), cases.retire("c")), lambda: cases.edit("b", expected="ours"))
    assert list(column(cases, "expected").items()) == [("a", "theirs"), ("b", "ours")]


def test_one_case_changed_on_two_branches_is_left_for_a_person_to_settle(cases):
    file = jsonl()
    merge(lambda: cases.edit("b", expected="theirs"), lambda: cases.edit("b", expected="ours"))
    with pytest.raises(wb.WorkbenchError, match="line 3: the id 'b' is on line 2 too"):
        len(cases)
    file.write_text("".join(line for line in file.read_text().splitlines(keepends=True) if '"ours"' not in line))
    assert column(cases, "expected") == {"a": "old", "b": "theirs", "c": "old"}
