"""On a real LocalCluster of worker processes."""

import os
import threading
import time
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

import workbench as wb
from tests.documents import image
from tests.judging import grades
from tests.standin import last_text, schema_of

COMPARED = ["id", "repeat", "output", "status", "error_in", "reason", "context", "criteria"]


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 2, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(**options, silence_logs=50) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def forty(cases):
    cases.extend({"input": str(n), "expected": str(n)} for n in range(40))
    return cases


def test_the_stored_result_is_that_of_a_local_run(client, forty):
    def target(text):
        if text == "1":
            raise ValueError("no one")
        return {"2": None, "3": {"a": 1}, "4": wb.Output("x", context=["c"])}.get(text, text)

    def short(output, case):
        return wb.Score(len(output) < 2, reason=f"{len(output.context)} passages")

    here, there = (forty.run(target, checks=[short], via=via) for via in (None, client))
    assert there.results[COMPARED].equals(here.results[COMPARED])
    assert "in target" in there.results["traceback"][1]
    assert wb.compare(here, there).excluded.empty


def test_a_worker_that_is_killed_in_mid_run_loses_no_case(client, forty, tmp_path):
    died = tmp_path / "died"

    def target(text):
        if text == "20" and not Path(died).exists():
            Path(died).write_text(str(os.getpid()))
            os._exit(9)
        time.sleep(0.02)
        return wb.Output(text, context=[os.getpid()])

    run = forty.run(target, via=client)
    processes = {context[0] for context in run.results["context"]}
    assert (run.pass_rate, len(run.results), died.exists()) == (1, 40, True)
    assert len(processes) > 1
    assert os.getpid() not in processes


def test_claude_is_called_from_the_workers_and_a_rate_limit_fails_nothing(client, forty, api):
    model = wb.Claude(api_key=api.key, base_url=api.url)
    api.reply = lambda body: grades(["rubric"], 9) if schema_of(body) else last_text(body)
    api.delay, api.most_open, api.retry_after = 0.1, 6, 0.05
    run = forty.run(wb.Prompt("{{ input }}", model=model), judge=wb.Judge(model, rubric="Fine"), via=client)
    assert (run.pass_rate, run.mean_score, api.refused > 0) == (1, 9, True)
    assert run.results["cost"].gt(0).all()
    with pytest.raises(wb.WorkbenchError, match="Check the key"):
        forty.run(wb.Prompt("{{ input }}", model=wb.Claude(api_key="wrong-key", base_url=api.url)), via=client)


def test_a_call_that_hangs_costs_only_its_case(client, forty):
    run = forty.run(lambda text: time.sleep(600 * (int(text) < 5)) or text, via=client, timeout=3)
    assert list(run.failures["input"]) == list("01234")


def test_a_target_that_cannot_travel_is_an_error_before_any_call(client, forty):
    lock = threading.Lock()
    with pytest.raises(wb.WorkbenchError, match="picklable"):
        forty.run(lambda text: lock and text, via=client)


def test_a_wait_in_the_clusters_queue_is_no_timeout(client, forty):
    assert forty.run(lambda text: time.sleep(0.3) or text, via=client, concurrency=40, timeout=2).pass_rate == 1


def test_files_travel_to_the_workers_and_tools_stay_here(client, cases, api):
    cases.add("a", files=image(), expected=len(Path("a.png").read_bytes()))
    own = str(cases.path)
    assert (
        cases.run(lambda text, files: own not in str(files[0]) and files[0].stat().st_size, via=client).pass_rate == 1
    )

    def process():
        return os.getpid()

    api.reply = lambda body: {"calls": [("process", {})]} if len(body["messages"]) == 1 else "Done"
    prompt = wb.Prompt("{{ input }}", model=wb.Claude(api_key=api.key, base_url=api.url), tools=[process])
    assert cases.run(prompt, via=client).results.trace[0][0]["result"] == os.getpid()
