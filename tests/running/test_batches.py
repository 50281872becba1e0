import asyncio
import signal
import subprocess
import sys
import threading
import time

import pytest

import workbench as wb
from tests.judging import grades
from tests.standin import EXPIRED, Status, last_text, schema_of
from workbench.running import batches

ECHO = wb.Prompt("{{ input }}")


@pytest.fixture
def five(cases):
    cases.extend({"input": f"n{n}", "expected": f"n{n}"} for n in range(5))
    return cases


def sizes(api):
    return [len(requests) for requests in api.batches.values()]


def test_a_batch_gives_the_same_results_at_half_the_price(api, five):
    batched = five.run(ECHO, via="batch", repeats=2).results
    assert (sizes(api), [last_text(body)[:14] for body in api.requests]) == ([10], ["This is a test"])
    direct = five.run(ECHO, repeats=2).results
    assert batched[["id", "output", "status"]].equals(direct[["id", "output", "status"]])
    assert list(batched["cost"] * 2) == pytest.approx(list(direct["cost"]))
    five.run(ECHO, via="batch")
    assert sizes(api) == [10, 5]


@pytest.mark.parametrize("target", [ECHO, lambda text: time.sleep(0.05) or text])
def test_the_judge_gets_one_batch_after_the_last_output(api, five, target):
    api.reply = lambda body: grades(["rubric"], 8) if schema_of(body) else last_text(body)
    run = five.run(target, judge=wb.Judge(rubric="Fine"), via="batch")
    assert (run.mean_score, sizes(api)) == (8, [5] * (1 + (target is ECHO)))


def test_expired_and_errored_items_are_errors_that_the_next_run_retries(api, five):
    api.reply = lambda body: {"n1": EXPIRED, "n3": Status(529, "Overloaded")}.get(last_text(body), last_text(body))
    failures = five.run(ECHO, name="v1", via="batch").failures
    assert list(failures["error_in"]) == ["provider"] * 2
    assert "expired" in failures["reason"][1]
    api.reply = last_text
    assert five.run(ECHO, name="v1", via="batch").pass_rate == 1
    assert sizes(api) == [5, 2]


def test_a_killed_kernel_does_not_pay_twice(api, five):
    api.batches_end = False
    code = f"import workbench as wb; wb.EvalSet({str(five.path)!r}).run(wb.Prompt('{{{{ input }}}}'), via='batch')"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE, text=True) as process:
        assert "Sent 5 requests as batch msgbatch_" in process.stderr.readline()
        process.kill()
    api.batches_end = True
    five.add("n5", expected="n5")
    assert five.run(ECHO, via="batch").pass_rate == 1
    assert sizes(api) == [5, 1]
    assert not list((five.path / ".local/batches").iterdir())


def test_outputs_from_before_an_interrupt_are_not_handed_to_a_later_run(api, five):
    def judged_slowly(body):
        if schema_of(body) and api.batches_end:
            api.batches_end = False
            threading.Timer(0.3, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]).start()
        return grades(["rubric"], 8) if schema_of(body) else "old"

    api.reply = judged_slowly
    with pytest.raises(KeyboardInterrupt):
        five.run(ECHO, judge=wb.Judge(rubric="Fine"), via="batch")
    api.reply, api.batches_end = last_text, True
    assert five.run(ECHO, via="batch").pass_rate == 1


def test_a_large_run_is_sent_in_parts(api, five, monkeypatch):
    monkeypatch.setattr(batches, "MOST_REQUESTS", 2)
    assert five.run(ECHO, via="batch").pass_rate == 1
    assert sizes(api) == [2, 2, 1]


@pytest.mark.parametrize(
    ("target", "options", "says"),
    [
        (str, {"via": "batch"}, "needs a Prompt or a judge on Claude"),
        (ECHO, {"via": "batch", "budget": 1}, "paid for whole"),
        (ECHO, {"via": "dask"}, "no way to run"),
        (wb.Prompt("{{ input }}", model=wb.Claude(api_key="wrong-key")), {"via": "batch"}, "Check the key"),
    ],
)
def test_what_cannot_be_batched_says_why(api, five, target, options, says):
    with pytest.raises(wb.WorkbenchError, match=says):
        five.run(target, **options)


def test_a_batch_that_may_have_been_accepted_is_not_sent_again(api, five):
    api.after_accepting = lambda: asyncio.sleep(0, Status(504))
    with pytest.raises(wb.WorkbenchError, match="may have been accepted"):
        five.run(ECHO, via="batch")
    assert sizes(api) == [5]


def test_a_batch_that_is_interrupted_in_the_sending_or_cannot_be_found_is_not_forgotten(api, five):
    api.after_accepting = lambda: (
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT) or asyncio.sleep(0.3)
    )
    with pytest.raises(KeyboardInterrupt):
        five.run(ECHO, via="batch")
    sent, api.batches = api.batches, {}
    with pytest.raises(wb.WorkbenchError, match="Use the key that sent it"):
        five.run(ECHO, via="batch")
    api.batches = sent
    assert (five.run(ECHO, via="batch").pass_rate, sizes(api)) == (1, [5])
