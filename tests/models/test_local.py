import os
from importlib.util import find_spec

import pytest

import workbench as wb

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
