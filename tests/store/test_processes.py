import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import workbench as wb
from tests.store.people import column, finish, lines, python

DIE = "os.kill(os.getpid(), signal.SIGKILL)"


def test_threads_lose_nothing(cases):
    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(cases.add, map(str, range(200))))
    assert {line["id"] for line in lines()} == ids
    assert len(ids) == 200


def test_an_acknowledged_edit_survives_kill_9():
    assert finish(python(f"cases.add('one', id='a'); cases.edit('a', expected='1'); {DIE}")) == -signal.SIGKILL
    assert column(wb.EvalSet("cases"), "expected") == {"a": "1"}
    assert list(pd.read_parquet("cases/cases.parquet")["expected"]) == ["1"]


@pytest.mark.parametrize("file", ["cases.parquet", "cases.jsonl", "checkpoint.jsonl"])
def test_kill_9_while_a_file_is_being_replaced_loses_nothing(cases, file):
    cases.add("one", id="a", expected="old")
    lines()
    script = f"""
cases.edit("a", expected="new")
cases.add("two", id="b", expected="2")
sys.addaudithook(lambda event, args: event == "os.rename" and str(args[1]).endswith({file!r}) and {DIE})
"""
    assert finish(python(script)) == -signal.SIGKILL
    assert len(pd.read_parquet("cases/cases.parquet")) in (1, 2)
    assert column(cases, "expected") == {"a": "new", "b": "2"}
    assert [line["expected"] for line in lines()] == ["new", "2"]


def test_a_journal_entry_cut_short_is_dropped_and_writing_goes_on():
    finish(python(f"cases.add('one'); {DIE}"))
    with Path("cases/.local/journal.jsonl").open("ab") as journal:
        journal.write(b'{"at": "2027-01-01", "put": [{"id": "x", "inp')
    finish(python(f"cases.add('two'); {DIE}"))
    assert list(wb.EvalSet("cases").cases["input"]) == ["one", "two"]


def test_a_killed_run_keeps_what_finished_and_reuse_completes_it(cases):
    cases.extend({"input": str(n), "expected": n} for n in range(1000))
    assert finish(python(f"cases.run(lambda text: {DIE} if text == '900' else text, name='v1')")) == -signal.SIGKILL
    assert list(cases.runs["v1"].results["status"]) == ["pass"] * 900
    called = []
    run = cases.run(lambda text: called.append(text) or text, name="v1", reuse=True)
    assert called == [str(n) for n in range(900, 1000)]
    assert (len(run.results), run.pass_rate) == (1000, 1)
