"""Servers that queue, refuse or fail for a while, and what the user is told meanwhile."""

import asyncio
import random
import signal
import subprocess
import sys
import threading
import time
from statistics import median

import pytest

import workbench as wb
from tests.running.servers import simulated
from tests.standin import Status, last_text
from workbench.running import throttle
from workbench.running.runner import Tally
from workbench.views import progress

ECHO = wb.Prompt("{{ input }}")


def numbered(cases, size):
    cases.extend({"input": f"n{n}", "expected": f"n{n}"} for n in range(size))
    return cases


@pytest.fixture
def captions(monkeypatch):
    shown = []
    monkeypatch.setattr(progress, "EVERY_SECONDS", 0.02)
    monkeypatch.setattr(progress._TerminalBar, "show", lambda _, *state: shown.append(progress.caption(*state)))
    return shown


@pytest.mark.parametrize("slots", [1, 2, 4, 6, 16])
def test_a_server_that_queues_is_kept_busy_and_its_latency_is_its_own(slots):
    first = simulated(500, slots=slots)
    assert (median(first.latencies), first.seconds <= 1.3 * 500 / slots) == (1, True)
    second = simulated(8 * slots, slots=slots, known=first.throttle.learned)
    assert median(second.latencies) == 1


@pytest.mark.parametrize("spread", [0.3, 0.6, 1, "two kinds"])
def test_times_that_only_vary_are_not_taken_for_a_queue_for_long(spread):
    chance = random.Random(0)

    def duration():
        return chance.choices([0.2, 1], [3, 7])[0] if spread == "two kinds" else chance.lognormvariate(0, spread)

    runs = [simulated(500, duration=duration) for _ in range(40)]
    assert all(0.8 < median(run.latencies) < 1.25 for run in runs)
    assert sum(len(run.latencies) == 500 for run in runs) >= 36


def test_easy_cases_at_the_start_are_no_sign_of_a_queue_later():
    durations = iter([0.3] * 30 + [1] * 270)
    assert len(simulated(300, duration=lambda: next(durations)).latencies) == 300


def test_a_server_that_has_begun_to_queue_is_not_flooded_twice():
    first = simulated(60, slots=1, known=simulated(500).throttle.learned)
    assert (first.latencies, first.throttle.learned.calls) == ([1], 1)


def test_the_timeout_holds_for_calls_that_only_take_long(cases):
    async def app(text):
        return await asyncio.sleep(0.2 * (1 + int(text[1])), text)

    assert list(numbered(cases, 6).run(app, timeout=0.3).results.status) == ["pass"] + ["error"] * 5


def test_a_server_that_takes_one_call_at_a_time_causes_no_timeout(api, cases):
    api.slots, api.delay = 1, 0.15
    results = numbered(cases, 14).run(ECHO, timeout=0.4).results
    assert (set(results.status), len(api.requests)) == ({"pass"}, 14)
    assert (api.peak, results.latency.median() < 2 * api.delay) == (4, True)


def test_nor_does_one_that_took_many_in_the_last_run(api, cases):
    numbered(cases, 40).run(ECHO)
    api.delay, api._turns = 0.08, asyncio.Semaphore(1)
    assert cases.run(ECHO, timeout=1.2).pass_rate == 1


def test_the_next_run_starts_at_what_the_server_could_take(api, cases):
    def first_burst():
        arrived, api.requests = [], []
        api.reply = lambda body: arrived.append(len(api.requests)) or last_text(body)
        cases.run(ECHO)
        return arrived[0]

    api.delay = 0.4
    numbered(cases, 40)
    assert (first_burst(), first_burst()) == (1, 40)
    (cases.path / ".local/capacities.json").write_text("damaged")
    assert first_burst() == 1


def test_a_known_rate_limit_is_not_run_into_again():
    first = simulated(400, allows=20, retry_after=2)
    assert 14 <= first.throttle.learned.calls <= 28
    assert simulated(400, allows=20, retry_after=2, known=first.throttle.learned).seconds <= first.seconds


@pytest.mark.parametrize(
    ("refusal", "says"),
    [(Status(429, retry_after=2), "waiting 2 s: the rate limit of"), (Status(529, retry_after=1), "is overloaded")],
)
def test_the_bar_says_why_it_waits_and_for_how_long(api, cases, captions, refusal, says):
    api.reply = lambda body: refusal if len(api.requests) == 1 else last_text(body)
    assert numbered(cases, 1).run(ECHO).pass_rate == 1
    assert any(says in caption for caption in captions)


@pytest.mark.parametrize(
    ("refusal", "says"),
    [
        (
            Status(429),
            "rate limit of claude-haiku-5-5 is reached, and that is not clearing.*ask for a higher rate limit",
        ),
        (Status(529), "claude-haiku-5-5 is overloaded.*Try later"),
        (Status(503), "server of claude-haiku-5-5 is failing.*status page"),
        (Status(400, "Your credit balance is too low."), "Add credit"),
        (Status(429, "You have reached your spend limit."), "Raise the account's spend limit"),
    ],
)
def test_each_stop_names_its_own_cause_and_remedy(api, cases, monkeypatch, refusal, says):
    monkeypatch.setattr(throttle, "MAX_REFUSED_ROUNDS", 2)
    monkeypatch.setattr(throttle, "MAX_OUTAGE_SECONDS", 1)
    api.reply = lambda body: last_text(body) if len(api.requests) <= 4 else refusal
    with pytest.raises(wb.WorkbenchError, match=says):
        numbered(cases, 200).run(ECHO, name="v1")
    assert set(cases.runs["v1"].results.status) == {"pass"}


def test_one_rejected_case_is_its_own_error_however_often_it_is_repeated(api, cases):
    api.reply = lambda body: Status(400, "prompt is too long") if last_text(body) == "n0" else last_text(body)
    results = numbered(cases, 3).run(ECHO, repeats=5, concurrency=1).results
    assert list(results.status) == ["error"] * 5 + ["pass"] * 10


@pytest.mark.parametrize(("starts_at", "concurrency"), [(0, None), (100, None), (100, 1)])
def test_an_outage_loses_no_case(api, cases, captions, starts_at, concurrency):
    began = []

    def reply(body):
        if len(api.requests) > starts_at and not began:
            began.append(time.monotonic())
        return Status(500) if began and time.monotonic() - began[0] < 1.5 else last_text(body)

    api.reply = reply
    assert numbered(cases, 300).run(ECHO, concurrency=concurrency).pass_rate == 1
    assert len(api.requests) < 600
    assert any("is failing" in caption for caption in captions)


def test_cases_that_always_make_the_server_fail_are_no_outage(api, cases):
    api.reply = lambda body: Status(500) if last_text(body) in [f"n{n}" for n in range(0, 80, 10)] else last_text(body)
    assert list(numbered(cases, 200).run(ECHO, concurrency=4).failures.calls) == [3] * 8


@pytest.mark.parametrize("first", [10, 24])
def test_nor_are_six_of_them_in_a_row_and_a_run_of_only_those_ends(api, cases, monkeypatch, first):
    monkeypatch.setattr(throttle, "MAX_OUTAGE_SECONDS", 3 if first == 10 else 0.5)
    api.reply = lambda body: Status(500) if 0 <= int(last_text(body)[1:]) - first < 6 else last_text(body)
    assert len(numbered(cases, 30).run(ECHO, name="v1", concurrency=1).failures) == 6
    monkeypatch.setattr(throttle, "MAX_OUTAGE_SECONDS", 0.5)
    assert len(cases.run(ECHO, name="v1").failures) == 6


def test_first_cases_that_are_too_long_do_not_stop_the_others(api, cases):
    api.reply = lambda body: Status(400, "prompt is too long") if last_text(body)[1] < "6" else last_text(body)
    assert numbered(cases, 10).run(ECHO).pass_rate == 0.4


LONG = wb.Prompt("{{ input }}", system="A rule of the shop.\n" * 300)


@pytest.mark.parametrize("concurrency", [None, 8])
def test_one_call_writes_the_cache_and_the_others_read_it_together(api, cases, concurrency):
    api.delay = 0.1
    costs = numbered(cases, 8).run(LONG, concurrency=concurrency).results.cost
    assert list(costs > 5 * costs.min()) == [True] + [False] * 7
    assert api.peak > 1


def test_a_batch_caches_for_an_hour(api, cases):
    numbered(cases, 8).run(LONG, via="batch")
    (requests,) = api.batches.values()
    assert {each["params"]["system"][0]["cache_control"]["ttl"] for each in requests} == {"1h"}


@pytest.mark.parametrize("option", [{"temperature": 0}, {"max_tokens": 10**6}, {"model": "claude-hiaku"}])
def test_an_option_that_would_fail_every_request_is_found_before_the_batch_goes_out(api, cases, option):
    with pytest.raises(wb.WorkbenchError, match=next(iter(option))):
        numbered(cases, 8).run(wb.Prompt("{{ input }}", model=wb.Claude(**option)), via="batch")
    assert not api.batches


class Stateful:
    """Leaves its answer where the next call would find it."""

    def __init__(self, wait):
        self.wait, self.answer = wait, None

    def __call__(self, text):
        self.answer = text
        if text == "n1":
            self.wait()
            self.answer = text
        time.sleep(0.05)
        return self.answer


def test_the_next_case_waits_for_a_function_that_overran(cases):
    run = numbered(cases, 8).run(Stateful(lambda: time.sleep(0.6)), timeout=0.5)
    assert list(run.results.status) == ["pass", "error"] + ["pass"] * 6


def test_a_function_that_still_hangs_stops_this_run_and_the_next_until_told_to_go_on(cases, captions):
    release = threading.Event()
    app = Stateful(release.wait)
    with pytest.raises(wb.WorkbenchError, match=r"concurrency=.*2 of 4 results are kept"):
        numbered(cases, 4).run(app, name="v1", timeout=0.3)
    assert (cases.runs["v1"].finished, any("abandoned call" in caption for caption in captions)) == (False, True)
    with pytest.raises(wb.WorkbenchError, match="still hangs"):
        cases.run(app, where={"input": "n3"})
    assert cases.run(app, where={"input": "n3"}, concurrency="auto").pass_rate == 1
    release.set()


def test_an_interrupted_script_prints_one_line(cases):
    numbered(cases, 4)
    app = "lambda text: time.sleep(60, *print('now', flush=True) or ()) if text == 'n2' else text"
    code = f"import time, workbench as wb; wb.EvalSet({str(cases.path)!r}).run({app}, name='v1'); print('went on')"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"now\n"
        process.send_signal(signal.SIGINT)
        printed, (line,) = process.stdout.read(), process.stderr.read().splitlines()
    assert (printed, process.returncode) == (b"", -signal.SIGINT)
    assert line.startswith(b"Interrupted. 2 of 4 results are kept")


def test_the_time_left_does_not_count_reused_results():
    assert "80 s left" in progress.caption(Tally(total=1000, done=920, reused=900, reused_done=900), elapsed=20)
    assert "left" not in progress.caption(Tally(total=1000, done=900, reused=900, reused_done=900), elapsed=20)
    assert "60 s left" in progress.caption(Tally(total=100, done=25, reused=100, reused_done=25), elapsed=20)
