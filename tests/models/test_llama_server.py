"""The Claude path against a server that we did not write."""

import os
import shutil
from importlib.util import find_spec

import pytest

import workbench as wb
from tests.models import llama

pytestmark = pytest.mark.skipif(
    not (os.environ.get("CI") or (shutil.which("llama-server") and find_spec("gguf") and find_spec("torch"))),
    reason="needs llama-server on PATH, gguf and the local extra, which .ci/run installs",
)
CAPITALS = {"France": "Paris", "Japan": "Tokyo", "Italy": "Rome", "Germany": "Berlin", "Spain": "Madrid"}
ASK = "What is the capital of {{ input }}? Answer in one sentence."


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    llama.convert(path := tmp_path_factory.mktemp("llama") / "model.gguf")
    with llama.serving(path, "--parallel", "1", "--ctx-size", "1024") as address:
        yield address


@pytest.fixture
def model(address):
    return lambda **options: wb.Claude("smol", base_url=address, api_key="none", temperature=0, **options)


@pytest.fixture
def capitals(cases):
    cases.extend({"input": country, "must_contain": capital} for country, capital in CAPITALS.items())
    return cases


def test_a_real_model_answers_and_is_reused(capitals, model):
    prompt = wb.Prompt(ASK, system="You know geography.", model=model())
    results = capitals.run(prompt, name="v1").results
    assert (results.status == "pass").sum() >= 4
    assert (results.input_tokens > 20).all() and results.cost.isna().all()
    assert capitals.run(prompt, name="v1").results.reused.all()


def test_default_concurrency_does_not_flood_it(capitals, model, monkeypatch):
    from workbench.running.throttle import Throttle

    loads, sent = [], Throttle.sent
    monkeypatch.setattr(Throttle, "sent", lambda self, load, now: loads.append(load) or sent(self, load, now))
    assert "error" not in set(capitals.run(wb.Prompt(ASK, model=model()), repeats=16).results.status)
    assert sorted(loads)[len(loads) // 2] <= 2


def test_a_reply_cut_off_and_a_request_too_long_are_errors_of_their_own_cases(cases, model):
    cases.extend({"input": text, "min_words": 1} for text in ("word " * 3000, "Tell a long story."))
    results = cases.run(wb.Prompt("{{ input }}", model=model(max_tokens=3)), repeats=5).results
    assert list(results.error_in) == ["provider"] * 5 + ["target"] * 5


def test_a_judge_that_ignores_the_schema_gives_an_error_and_never_a_verdict_out_of_prose(cases, model):
    cases.add("Hello", rubric="Greets the user")
    row = cases.run(str, judge=wb.Judge(model(max_tokens=20))).results.iloc[0]
    assert (row.status, row.error_in, "no verdict" in row.reason) == ("error", "judge", True)
