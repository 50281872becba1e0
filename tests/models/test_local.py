import os
from importlib.util import find_spec
from typing import Literal

import pytest

import workbench as wb
from tests.documents import image

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
needs_extra = pytest.mark.skipif(not find_spec("torch") and not os.environ.get("CI"), reason="needs the local extra")


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr("workbench.models.local.find_spec", lambda name: None)
    with pytest.raises(wb.WorkbenchError, match=r'pip install "\.\[local\]"'):
        wb.Local(MODEL)


@needs_extra
def test_a_real_model_answers_in_one_batch_and_judges(cases, monkeypatch):
    from workbench.models import decoding

    batches, generate = [], decoding.generate
    monkeypatch.setattr(decoding, "generate", lambda *a, **k: batches.append(len(a[1])) or generate(*a, **k))
    cases.add("France", must_contain="Paris")
    cases.add("Japan", must_contain="Tokyo", rubric="Names a city")
    prompt = wb.Prompt("What is the capital of {{ input }}? Answer briefly.", model=wb.Local(MODEL, max_tokens=40))
    results = cases.run(prompt, judge=wb.Judge(wb.Local(MODEL))).results
    assert results["check.must_contain"].all()
    assert 1 <= results.score[1] <= 10
    assert batches == [2, 1]


@needs_extra
def test_a_reply_cut_off_and_a_request_too_long_are_errors(cases):
    cases.extend({"input": text, "min_words": 1} for text in ("Tell a long story.", "word " * 9000))
    results = cases.run(wb.Prompt("{{ input }}", model=wb.Local(MODEL, max_tokens=3))).results
    assert list(results.error_in) == ["target", "provider"]


@needs_extra
def test_it_is_held_to_real_tools_and_a_text_model_refuses_an_image(cases):
    def weather(city: Literal["Oslo", "Rome"]):
        """Today's weather in a city."""
        return "rain"

    cases.add("What is the weather in Oslo?")
    model = wb.Local(MODEL, max_tokens=200)
    row = cases.run(wb.Prompt("{{ input }}", model=model, tools=[weather], max_steps=2)).results.iloc[0]
    assert row.trace[0] == {"name": "weather", "args": {"city": "Oslo"}, "result": "rain"}
    cases.add("Colour?", files=image())
    with pytest.raises(wb.WorkbenchError, match="of a kind that it cannot take"):
        cases.run(model)


@needs_extra
def test_a_vision_model_sees_an_image(cases):
    cases.add("What colour is this? Answer in one word.", files=image(colour="blue"), must_contain="blue")
    assert cases.run(wb.Local("HuggingFaceTB/SmolVLM-256M-Instruct", max_tokens=8)).pass_rate == 1
