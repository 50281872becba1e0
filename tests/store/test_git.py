import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

import workbench as wb
from tests.store.people import column, finish, git, jsonl, lines, python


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
    with suppress(subprocess.CalledProcessError):  # It stops at a conflict.
        git("merge", "theirs", "-m", "Merge")


def by_hand(change):
    def edit():
        file = jsonl()
        file.write_text(change(file.read_text()))

    return edit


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


def test_cases_added_on_two_branches_are_all_kept_once(cases, capsys):
    merge(
        lambda: cases.extend([{"input": "theirs"}, {"input": "both"}]),
        lambda: cases.extend([{"input": "both"}, {"input": "ours"}]),
    )
    assert sorted(cases.cases["input"]) == ["a", "b", "both", "c", "ours", "theirs"]
    assert "ready for `git add`" in capsys.readouterr().err
    git("commit", "-am", "Merge")
    assert len(lines()) == 6


def test_neighbouring_cases_changed_on_two_branches_keep_both_changes(cases):
    merge(lambda: (cases.edit("a", expected="theirs"), cases.retire("c")), lambda: cases.edit("b", expected="ours"))
    assert list(column(cases, "expected").items()) == [("a", "theirs"), ("b", "ours")]


def test_two_fields_of_one_case_changed_on_two_branches_keep_both_changes(cases):
    merge(lambda: cases.edit("b", expected="theirs"), lambda: cases.edit("b", notes="ours"))
    assert (column(cases, "expected")["b"], column(cases, "notes")["b"]) == ("theirs", "ours")


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_only_a_real_clash_is_left_for_a_person_to_settle(cases, style):
    git("config", "merge.conflictStyle", style)
    file = jsonl()
    merge(
        lambda: (cases.edit("b", expected="theirs", notes="kept"), cases.add("d", id="d", expected="new")),
        lambda: (cases.edit("b", expected="ours"), cases.edit("c", expected="edited")),
    )
    for _ in range(2):
        with pytest.raises(wb.WorkbenchError, match="line 2: case 'b': expected is 'ours' or 'theirs'"):
            len(cases)
    wanted = [line for line in file.read_text().splitlines(keepends=True) if line[0] == "{" and '"ours"' not in line]
    file.write_text("".join(wanted))
    assert column(cases, "expected") == {"a": "old", "b": "theirs", "c": "edited", "d": "new"}
    assert column(cases, "notes")["b"] == "kept"


def test_a_case_that_one_branch_deleted_and_the_other_changed_is_a_clash(cases):
    merge(by_hand(lambda text: text.split("\n", 1)[1]), lambda: cases.edit("a", expected="ours"))
    with pytest.raises(wb.WorkbenchError, match="case 'a': one side deleted it"):
        len(cases)


@pytest.mark.parametrize(
    ("change", "wanted"),
    [
        (lambda: git("revert", "--no-commit", "HEAD"), ["old", "old", "old", "typed", "new"]),
        (by_hand(lambda text: text[: text.index('{"input"')]), ["old", "old", "edited", "new"]),
        (by_hand(lambda text: text.replace('"typed"', '"retyped"')), ["old", "old", "edited", "retyped", "new"]),
    ],
)
def test_a_change_stays_made_when_another_branch_appends_beside_it(cases, change, wanted):
    typed = '{"input": "by hand", "expected": "typed"}\n'
    by_hand(lambda text: text + typed)()
    commit()
    by_hand(lambda text: text.replace('"c","expected":"old"', '"c","expected":"edited"'))()
    commit()
    merge(change, lambda: cases.add("d", expected="new"))
    assert list(cases.cases["expected"]) == wanted


def move_a_to_the_end(text):
    first, rest = text.split("\n", 1)
    return f"{rest}{first}\n"


def test_a_line_that_one_branch_moved_keeps_the_others_edit(cases):
    merge(by_hand(move_a_to_the_end), lambda: cases.edit("a", expected="ours"))
    assert column(cases, "expected") == {"a": "ours", "b": "old", "c": "old"}


def test_a_hand_written_line_that_one_branch_retyped_and_the_other_deleted_is_a_clash(cases):
    by_hand(lambda text: text + '{"input": "a tpyo"}\n')()
    commit()
    merge(by_hand(lambda text: text.replace("tpyo", "typo")), by_hand(lambda text: text[: text.index('{"input"')]))
    with pytest.raises(wb.WorkbenchError, match="hand-written line that both sides changed"):
        len(cases)


def test_topics_added_on_two_branches_are_all_kept(cases):
    merge(lambda: cases.topics.add("theirs"), lambda: cases.topics.add("ours"))
    assert {"ours", "theirs"} <= set(wb.EvalSet("cases").topics)


def test_nor_does_a_notebook_that_imports_a_case_and_then_corrects_it(cases):
    def notebook(on):
        on.extend([{"id": "a", "input": "a", "expected": "old"}])
        on.add("a", id="a", expected="corrected")

    notebook(cases)
    cases.edit("a", expected="edited")
    commit()
    git("clone", ".", "clone")
    notebook(clone := wb.EvalSet("clone/cases"))
    assert column(clone, "expected")["a"] == "edited"
    clone.extend([{"id": "a", "input": "a", "expected": "a new file"}])
    assert column(clone, "expected")["a"] == "a new file"


def test_a_returned_export_undoes_no_later_edit_in_a_clone(cases):
    cases.edit("b", expected="before the export")
    file = cases.export("review.csv")
    file.write_text(file.read_text().replace("old", "reviewed", 1))
    cases.extend(file)
    for id in "abc":
        cases.edit(id, expected="final")
    commit()
    git("clone", ".", "clone")
    clone = wb.EvalSet("clone/cases")
    clone.extend(file)
    assert set(clone.cases["expected"]) == {"final"}


def test_a_branch_that_has_only_the_sets_settings_gets_no_cases(cases):
    git("switch", "-c", "empty")
    git("rm", "cases/cases.jsonl")
    git("commit", "-m", "Start again")
    assert (len(wb.EvalSet("cases")), git("status", "--porcelain")) == (0, "")
    git("switch", "main")
    assert len(cases) == 3


def test_after_ten_edits_a_line_is_the_case_and_little_else(cases):
    fields = {"expected": "billing", "label": "accuracy", "category": "billing", "kind": "happy", "source": "a ticket"}
    id = cases.add("I was charged twice for order 48213. Please reverse one of the payments.", **fields)
    for number in range(10):
        cases.edit(id, expected=str(number))
    line = lines()[-1]
    assert (set(line) - {"id", "input", "reviewed", *fields}, len(line["given"])) == ({"given"}, 25)


def test_running_the_notebook_again_in_a_clone_undoes_no_edit_by_hand(cases):
    file = jsonl()
    file.write_text(file.read_text().replace('"old"', '"by hand"', 1))
    git("commit", "-am", "Correct a case")
    git("clone", ".", "clone")
    clone = wb.EvalSet("clone/cases")
    clone.extend({"id": id, "input": id, "expected": "old", "notes": "new"} for id in "abc")
    assert (column(clone, "expected")["a"], column(clone, "notes")["a"]) == ("by hand", "new")


@pytest.mark.parametrize("then", [["clean", "-fd"], ["add", "-A"], ["status"]])
def test_runs_and_history_survive_a_branch_from_before_the_set(cases, then):
    cases.run(str, name="paid for")
    before = cases.version
    git("switch", "--orphan", "older")
    git("commit", "--allow-empty", "-m", "Start")
    if then == ["status"]:
        assert finish(python("assert len(wb.EvalSet('cases', task='Shout.')) == 0")) == 0
    git(*then)
    assert set(git("status", "--porcelain", "-uall").split()) <= {"A", "cases/cases.parquet"}
    git("switch", "main")
    assert (cases.version, list(cases.runs), cases.history["version"][0]) == (before, ["paid for"], before)


def test_a_script_that_lives_on_writes_its_edit_unasked():
    process = python("cases.edit('a', expected='new'); print(flush=True); sys.stdin.read()")
    process.stdout.readline()
    for _ in range(300):  # It takes under a second, unless the machine is very busy.
        if git("status", "--porcelain"):
            break
        time.sleep(0.1)
    assert '"new"' in Path("cases/cases.jsonl").read_text()
    finish(process)


def test_an_edit_that_was_not_yet_written_never_lands_on_another_branch(cases, capsys):
    git("switch", "-c", "other")
    cases.add("d", id="d", expected="other")
    commit()
    finish(python("cases.edit('a', expected='for other'); os.kill(os.getpid(), signal.SIGKILL)"))
    git("switch", "main")
    assert column(wb.EvalSet("cases"), "expected") == dict.fromkeys("abc", "old")
    assert (git("status", "--porcelain"), "checked out again" in capsys.readouterr().err) == ("", True)
    git("switch", "-c", "alike", "other")
    assert lines()[0]["expected"] == "old"
    git("switch", "other")
    assert [line["expected"] for line in lines()] == ["for other", "old", "old", "other"]
