import asyncio
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from pathlib import Path

import pandas as pd
import pytest

import workbench as wb


@pytest.fixture
def ten(cases):
    cases.extend({"input": str(n), "expected": n, "category": "even/x" if n % 2 == 0 else "odd"} for n in range(10))
    return cases


class Echo:
    """Returns its input, and records the calls and the most that were open at once."""

    def __init__(self, seconds=0.0):
        self.calls, self.open, self.peak, self.seconds = [], set(), 0, seconds

    def __call__(self, text):
        self.calls.append(text)
        self.open.add(text)
        self.peak = max(self.peak, len(self.open))
        time.sleep(self.seconds)
        self.open.discard(text)
        return text


def test_errors_count_against_the_rate_and_keep_their_traceback(ten):
    def app(text):
        if text == "3":
            raise KeyError("no such order")
        return time.sleep(0.45) if text == "7" else text

    run = ten.run(app, timeout=0.3)
    assert run.pass_rate == pytest.approx(0.8)
    assert "2 errors" in repr(run)
    assert list(run.failures.input) == ["3", "7"]
    assert set(run.failures.error_in) == {"target"}
    assert 'raise KeyError("no such order")' in run.failures.traceback[3]
    assert "timed out" in run.failures.reason[7]


def test_an_error_message_is_never_scored_as_an_output(cases):
    cases.add("question", must_not_contain="refund")
    row = cases.run(lambda text: 1 / 0).results.iloc[0]
    assert row.status == "error"
    assert pd.isna(row.output)


@pytest.mark.parametrize(
    ("reply", "status"), [(None, "error"), (object(), "error"), (b"caf\xc3\xa9 \xff", "pass"), ("café \ud800", "pass")]
)
def test_odd_replies_get_a_true_status(cases, reply, status):
    cases.add("question", must_contain="café")
    assert cases.run(lambda text: reply).results.status[0] == status


def test_a_target_that_exits_is_an_error(ten):
    assert set(ten.run(lambda text: sys.exit(1)).results.status) == {"error"}


def test_repeats_are_separate_calls_and_the_interval_counts_cases(ten):
    echo = Echo()
    run = ten.run(echo, repeats=5)
    assert (len(echo.calls), len(run.results)) == (50, 50)
    assert run.interval == pytest.approx((10 / (10 + 1.959964**2), 1))


def test_a_plain_function_runs_one_case_at_a_time_in_order(ten):
    echo = Echo(0.005)
    ten.run(echo)
    assert (echo.peak, echo.calls) == (1, [str(n) for n in range(10)])


@pytest.mark.parametrize(("concurrency", "least", "most"), [(3, 3, 3), ("auto", 4, 10)])
def test_a_plain_function_overlaps_when_asked(ten, concurrency, least, most):
    echo = Echo(0.1)
    ten.run(echo, concurrency=concurrency)
    assert least <= echo.peak <= most


def test_without_a_timeout_a_function_runs_on_the_callers_thread(ten):
    database = sqlite3.connect(":memory:")

    def app(text):
        return database.execute("select ?", [text]).fetchone()[0]

    assert "timeout=None" in ten.run(app).failures.reason[0]
    assert ten.run(app, timeout=None).pass_rate == 1


def test_async_functions_overlap_even_inside_a_running_loop(ten):
    everyone = asyncio.Barrier(5)

    async def app(text):
        await everyone.wait()
        return text

    async def notebook_cell():
        return ten.run(app, timeout=10)

    assert asyncio.run(notebook_cell()).pass_rate == 1


def test_a_lambda_around_an_async_function_is_awaited(ten):
    assert ten.run(lambda text: asyncio.sleep(0, text)).pass_rate == 1


def test_an_async_function_that_blocks_for_ever_costs_only_its_case(ten):
    release = threading.Event()

    async def app(text):
        return release.wait() if text == "2" else text

    assert list(ten.run(app, timeout=0.3).failures.input) == ["2"]
    release.set()


def test_named_parameters_come_from_vars_and_history(cases):
    history = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    cases.add("a", vars={"plan": "pro", "other": 1}, history=history, expected="secret")
    cases.add("b")
    seen = []
    cases.run(lambda text, plan="free", history=(), expected=None: seen.append((text, plan, history, expected)))
    assert seen == [("a", "pro", history, None), ("b", "free", (), None)]


@pytest.mark.parametrize(
    ("fields", "says"), [({"history": [{"role": "user", "content": "Hi"}]}, "has a history"), ({}, "needs 'plan'")]
)
def test_a_request_that_does_not_fit_is_an_error_before_any_call(cases, fields, says):
    cases.add("fits", vars={"plan": "pro"})
    cases.add("does not", **fields)
    calls = []
    with pytest.raises(wb.WorkbenchError, match=says):
        cases.run(lambda text, plan: calls.append(text))
    assert not calls


def test_where_filters_and_does_not_displace_the_full_run(ten):
    ten.run(str, name="v1")
    assert len(ten.run(str, name="v1", where={"category": "even"}).results) == 5
    assert list(ten.run(str, where=lambda case: case.input in "12").results.input) == ["1", "2"]
    assert list(ten.run(str, where={"input": ["3", "4"]}).results.input) == ["3", "4"]
    assert len(ten.runs["v1"].results) == 10
    with pytest.raises(wb.WorkbenchError, match="Nothing to run"):
        ten.run(str, where={"category": "eve"})
    with pytest.raises(wb.WorkbenchError, match="Did you mean 'category'"):
        ten.run(str, where={"catgory": "odd"})


@pytest.mark.parametrize(
    "option", [{"repeats": 0}, {"concurrency": "fast"}, {"timeout": 0}, {"split": "test"}, {"name": ""}]
)
def test_a_bad_option_is_named(ten, option):
    with pytest.raises(wb.WorkbenchError, match=f"{next(iter(option))}="):
        ten.run(str, **option)


def test_reuse_calls_only_new_changed_and_errored_cases(ten):
    ten.run(lambda text: 1 / 0 if text == "4" else text, name="v1")
    ids = ten.cases.id
    ten.edit(ids[0], input="zero")
    ten.edit(ids[1], expected="one")
    ten.add("10", expected=10)
    echo = Echo()
    run = ten.run(echo, name="v1", reuse=True)
    assert echo.calls == ["zero", "4", "10"]
    assert list(run.failures.input) == ["zero", "1"]
    assert "8 of 11 outputs reused" in repr(run)


def test_a_function_is_not_reused_unless_asked_and_runs_are_never_overwritten(ten):
    echo = Echo()
    ten.run(echo, name="v1")
    ten.run(echo, name="v1")
    ten.run(echo, name="v2", reuse=True)
    ten.run(echo, reuse=True)
    assert len(echo.calls) == 40
    files = list((ten.path / "runs").glob("[!.]*"))
    assert [len(pd.read_parquet(file)) for file in files] == [10] * 4


def test_an_interrupt_keeps_what_finished(ten, capsys):
    def app(text):
        if text == "6":
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(60)
        return text

    with pytest.raises(KeyboardInterrupt):
        ten.run(app, name="v1")
    assert "6 of 10 results are kept" in capsys.readouterr().err
    assert (len(ten.runs["v1"].results), ten.runs["v1"].finished) == (6, False)
    ten.run(str, name="v1")
    assert "unfinished" in capsys.readouterr().err


def test_a_killed_process_loses_only_the_call_in_flight(cases):
    cases.extend({"input": str(n), "expected": n} for n in range(1000))
    script = f"""
import os, workbench as wb
wb.EvalSet({str(cases.path)!r}).run(lambda text: os.kill(os.getpid(), 9) if text == "900" else text, name="v1")
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode != 0
    assert len(cases.runs["v1"].results) == 900
    echo = Echo()
    assert cases.run(echo, name="v1", reuse=True).pass_rate == 1
    assert len(echo.calls) == 100


@pytest.mark.parametrize("name", ["../../out", "CON", "a/b", "🙂", "."])
def test_any_run_name_stays_inside_the_folder(ten, name):
    ten.run(str, name=name)
    assert ten.runs[name].pass_rate == 1
    assert [file.suffix for file in (ten.path / "runs").glob("[!.]*")] == [".parquet"]


def test_a_damaged_run_is_named_and_blocks_no_other(ten, capsys):
    ten.run(str, name="good")
    damaged = Path(ten.path / "runs" / "damaged.parquet")
    damaged.write_bytes(b"PAR1 nonsense")
    assert list(ten.runs) == ["good"]
    assert "damaged.parquet" in capsys.readouterr().err
    assert damaged.read_bytes() == b"PAR1 nonsense"
