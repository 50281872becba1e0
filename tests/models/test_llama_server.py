"""Claude and OpenAI against a server that we did not write."""

import json
import os
import shutil
from importlib.util import find_spec

import pytest

import workbench as wb
from tests.documents import image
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


@pytest.fixture
def local(address):
    return lambda **options: wb.OpenAI("smol", base_url=f"{address}/v1", temperature=0, **options)


def test_openai_needs_no_key_there_and_holds_a_conversation(capitals, local):
    capitals.add("France", id="talk", follow_ups="And of Japan?", must_contain="Tokyo")
    results = capitals.run(wb.Prompt(ASK, model=local(max_tokens=60))).results
    assert (results.status == "pass").sum() >= 5
    assert (results.input_tokens > 20).all() and results.cost.isna().all()
    assert [turn["role"] for turn in results.messages.iloc[-1]] == ["user", "assistant"] * 2


def test_it_holds_a_target_and_a_judge_to_their_schemas(cases, local):
    cases.add("France", rubric="Names a city")
    city = {
        "type": "object",
        "properties": {"city": {"type": "string", "enum": list(CAPITALS.values())}},
        "required": ["city"],
    }
    row = cases.run(wb.Prompt(ASK, model=local(), schema=city), judge=local(max_tokens=200)).results.iloc[0]
    assert json.loads(row.output)["city"] in CAPITALS.values()
    assert 1 <= row.score <= 10


def test_a_request_too_long_or_with_an_image_that_it_cannot_see_is_its_own_cases_error(cases, local):
    cases.extend([{"input": "word " * 3000}, {"input": "Colour?", "files": image()}, {"input": "Tell a long story."}])
    results = cases.run(wb.Prompt("{{ input }}", model=local(max_tokens=3))).results
    assert list(results.error_in) == ["provider", "provider", "target"]
    assert list(results.calls) == [1, 1, 1]
