import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

import workbench as wb
from tests.store.people import column, finish, jsonl, lines, python
from workbench.store import case_store, flushing
from workbench.store.checkpoint import draft_files


def test_the_folder_is_created_by_the_first_write_and_not_by_reading(cases):
    assert (len(cases), len(cases.cases), len(cases.history), len(cases.runs)) == (0, 0, 0, 0)
    assert not Path("cases").exists()
    cases.add("one")
    assert Path("cases").is_dir()


def test_the_files_are_current_when_the_process_ends():
    assert finish(python("cases.add('one', id='a'); cases.add('two', id='b'); cases.retire('a')")) == 0
    assert list(pd.read_parquet("cases/cases.parquet")["input"]) == ["two"]
    stored = [json.loads(line) for line in Path("cases/cases.jsonl").read_text().splitlines()]
    assert [(line["id"], line.get("retired")) for line in stored] == [("a", True), ("b", None)]


def test_the_files_are_current_when_the_cell_ends():
    cells = [
        "import pandas as pd, workbench as wb; cases = wb.EvalSet('cases'); cases.add('one')",
        "print(*pd.read_parquet('cases/cases.parquet').input, len(open('cases/cases.jsonl').readlines()), end='')",
    ]
    notebook = NotebookClient(new_notebook(cells=[new_code_cell(cell) for cell in cells])).execute()
    assert notebook.cells[1].outputs[0].text == "one 1"


def test_a_run_freezes_its_cases_and_is_readable_with_pandas_alone(cases):
    cases.add("one", expected="ONE")
    cases.run(lambda text: text.upper(), name="v1")
    assert Path("cases/cases.jsonl").read_text().count("\n") == 1
    assert list(pd.read_parquet(f"cases/versions/{cases.version}.parquet")["input"]) == ["one"]
    (run,) = Path("cases/runs").glob("[!.]*")
    assert pd.read_parquet(run)[["input", "output", "status"]].to_numpy().tolist() == [["one", "ONE", "pass"]]


def test_the_cases_are_frozen_before_a_bulk_change(cases):
    cases.add("one")
    before = cases.version
    cases.extend({"input": str(n)} for n in range(10))
    assert list(pd.read_parquet(f"cases/versions/{before}.parquet")["input"]) == ["one"]


def test_an_edit_changes_one_line_in_place(cases):
    cases.extend({"id": id, "input": id} for id in "cab")
    before = lines()
    cases.edit("a", notes="edited")
    assert [old == new for old, new in zip(before, lines(), strict=True)] == [True, False, True]


def test_cases_jsonl_alone_opens_whole(cases):
    cases.add(
        "two\nlines\u2028\x85 ✓", expected={"total": 1.5}, tags=["a, b"], vars={"n": 7}, max_words=0, refuse=False
    )
    cases.retire(cases.add("gone"))
    Path("copy").mkdir()
    shutil.copy(jsonl(), "copy")
    copy = wb.EvalSet("copy")
    assert copy.version == cases.version
    pd.testing.assert_frame_equal(copy.cases, cases.cases)


@pytest.mark.parametrize("lost", ["cases.jsonl", "cases.parquet", ".local/checkpoint.jsonl", ".local/journal.jsonl"])
def test_any_one_file_can_be_lost(lost):
    finish(python("cases.add('one', id='a'); cases.edit('a', expected='1')"))
    Path("cases", lost).unlink()
    assert column(wb.EvalSet("cases"), "expected") == {"a": "1"}
    assert Path("cases", lost).exists()


def test_an_edit_made_in_an_editor_is_taken_in_and_can_be_undone(cases):
    cases.add("one", id="a", expected="old")
    before, file = cases.version, jsonl()
    file.write_text(file.read_text().replace('"old"', '"new"') + '{"input": "typed by hand", "expected": 7}\n')
    assert list(cases.cases["expected"]) == ["new", "7"]
    cases.restore(before)
    assert column(cases, "expected") == {"a": "old"}


def test_a_deleted_line_leaves_the_set_and_stays_in_the_history(cases):
    cases.extend([{"input": "one"}, {"input": "two"}])
    before, file = cases.version, jsonl()
    file.write_text(file.read_text().splitlines()[1])
    assert list(cases.cases["input"]) == ["two"]
    cases.restore(before)
    assert cases.version == before


def test_an_outside_edit_and_an_unwritten_one_are_both_kept(cases):
    cases.add("one", id="a", expected="old")
    file = jsonl()
    theirs = file.read_text().replace('"old"', '"theirs"')
    cases.edit("a", notes="ours")
    cases.add("two", id="b", expected="2")
    file.write_text(theirs)
    assert column(cases, "expected") == {"a": "theirs", "b": "2"}
    assert lines()[0]["notes"] == "ours"


def test_a_file_saved_on_windows_holds_the_same_cases(cases):
    cases.extend([{"input": "one"}, {"input": "café"}])
    before, file = cases.version, jsonl()
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert cases.version == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("<<<<<<< HEAD", "conflict marker"),
        ('{"input": "cut', "not JSON"),
        ("[1, 2]", "not a case"),
        ('{"input": "x", "expectd": "y"}', "expected"),
        ('{"input": "x", "max_words": "many"}', "max_words"),
        ('{"id": "a", "input": "another"}', "line 1 too"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_overwritten(cases, line, message):
    cases.add("one", id="a")
    file = jsonl()
    good = file.read_text()
    file.write_text(good + line)
    for attempt in (lambda: wb.EvalSet("cases"), lambda: cases.add("two")):
        with pytest.raises(wb.WorkbenchError, match=f"line 2: .*{message}"):
            attempt()
    assert file.read_text() == good + line
    file.write_text(good)
    assert list(cases.cases["input"]) == ["one"]


def test_a_set_in_a_newer_format_is_refused(cases):
    cases.add("one")
    jsonl()
    Path("cases/set.json").write_text('{"format": 99}')
    with pytest.raises(wb.WorkbenchError, match=r"format version 99.*Upgrade"):
        wb.EvalSet("cases")


def test_a_run_in_a_newer_format_is_refused_and_the_others_still_open(cases, capsys):
    import pyarrow.parquet as pq

    cases.add("one", expected="one")
    cases.run(lambda text: text, name="old")
    table = pq.read_table(next(Path("cases/runs").glob("[!.]*")))
    pq.write_table(table.replace_schema_metadata({"workbench": '{"format": 99}'}), "cases/runs/new.parquet")
    assert list(cases.runs) == ["old"]
    assert "new.parquet has format version 99" in capsys.readouterr().err


def test_a_file_is_not_a_set():
    Path("cases.csv").write_text("input\none\n")
    with pytest.raises(wb.WorkbenchError, match="extend"):
        wb.EvalSet("cases.csv")


def test_a_loop_of_changes_does_not_rewrite_the_files_as_it_goes(cases, monkeypatch):
    now, timers = [0.0], []
    monkeypatch.setattr(flushing, "monotonic", lambda: now[0])
    monkeypatch.setattr(flushing, "_start_timer", lambda store, seconds=0: timers.append(store))
    for n in range(20):
        cases.add(str(n))
        now[0] += flushing.SOON_SECONDS / 2
        flushing._write(timers.pop())
    assert not Path("cases/cases.jsonl").exists()
    now[0] += flushing.SOON_SECONDS
    flushing._write(timers.pop())
    assert len(Path("cases/cases.jsonl").read_text().splitlines()) == 20


@pytest.mark.parametrize("by_hand", [False, True])
def test_an_edit_need_not_wait_for_the_files_and_is_not_overwritten_by_them(cases, monkeypatch, by_hand):
    def edit():
        if by_hand:
            Path("cases/cases.jsonl").write_text(Path("cases/cases.jsonl").read_text().replace("one", "uno"))
        else:
            cases.edit("a", input="uno")

    def drafted_during_an_edit(*given, **named):
        monkeypatch.setattr(case_store, "draft_files", draft_files)
        with ThreadPoolExecutor() as browser:
            browser.submit(edit).result(timeout=20)
        return draft_files(*given, **named)

    monkeypatch.setattr(flushing, "_start_timer", lambda *_: None)
    cases.add("one", id="a"), cases._store.flush(), cases.add("two", id="b")
    monkeypatch.setattr(case_store, "draft_files", drafted_during_an_edit)
    assert cases._store.write_aside() or cases._store.write_aside()
    assert list(pd.read_parquet("cases/cases.parquet").input) == ["uno", "two"]
    assert not list(Path("cases").rglob("*.tmp"))


def test_an_editors_save_during_a_flush_is_kept_and_old_drafts_are_swept(cases, monkeypatch):
    def drafted_during_a_save(*given, **named):
        monkeypatch.setattr(case_store, "draft_files", draft_files)
        with Path("cases/cases.jsonl").open("a") as file:
            print('{"input": "by hand"}', file=file)
        return draft_files(*given, **named)

    monkeypatch.setattr(flushing, "_start_timer", lambda *_: None)
    cases.add("one"), cases._store.flush(), cases.add("two")
    (left := Path(f"cases/.{'a' * 32}.tmp")).touch()
    os.utime(left, (0, 0))
    monkeypatch.setattr(case_store, "draft_files", drafted_during_a_save)
    cases._store.flush()
    assert set(pd.read_parquet("cases/cases.parquet").input) == {"one", "two", "by hand"} and not left.exists()
