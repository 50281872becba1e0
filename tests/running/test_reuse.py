"""Nothing stale is reused, and nothing is guessed to be the same."""

from functools import partial

import pytest

import workbench as wb
from tests.judging import grades, judge_by
from workbench.models.functions import source_of
from workbench.store import disk

ASK = "Say: {{ input }}"


@pytest.fixture
def twenty(cases):
    cases.extend({"input": str(n), "expected": "old"} for n in range(20))
    return cases


def test_a_function_as_the_model_is_called_again_unless_reuse_is_asked_for(twenty):
    config = {"model": "old"}
    prompt = wb.Prompt(ASK, model=lambda messages: config["model"])
    assert twenty.run(prompt, name="v1").pass_rate == 1
    config["model"] = "new"
    assert twenty.run(prompt, name="v1").pass_rate == 0
    config["model"] = "old"
    assert twenty.run(prompt, name="v1", reuse=True).pass_rate == 0


@pytest.mark.parametrize(
    ("option", "header", "calls"),
    [
        ("extra_headers", "anthropic-beta", 2),
        ("default_headers", "Anthropic-Beta", 2),
        ("default_headers", "X-Route", 2),
        ("default_headers", "X-Gateway-Key", 1),
    ],
)
def test_a_changed_header_is_a_changed_request_unless_it_is_a_credential(api, cases, option, header, calls):
    cases.add("a")
    for value in ("first-value", "second-value", "second-value"):
        cases.run(wb.Prompt(ASK, model=wb.Claude(**{option: {header: value}})), name="v1")
    assert len(api.requests) == calls


def test_a_resume_takes_only_from_the_run_that_it_continues(twenty, capsys):
    calls = []

    def edited(text):
        calls.append(text)
        if len(calls) == 6:
            raise KeyboardInterrupt
        return "new"

    twenty.run(lambda text: "old", name="v1")
    with pytest.raises(KeyboardInterrupt):
        twenty.run(edited, name="v1")
    assert set(twenty.run(edited, name="v1", reuse=True).results["output"]) == {"new"}
    assert len(calls) == 6 + 15
    assert "has changed" not in capsys.readouterr().err


def test_asked_to_it_reuses_an_edited_functions_outputs_and_says_so(twenty, capsys):
    twenty.run(lambda text: "old", name="v1")
    run = twenty.run(lambda text: "new", name="v1", reuse=True)
    assert run.pass_rate == 1
    assert "has changed since" in capsys.readouterr().err


def test_a_judge_that_is_a_function_is_asked_again(cases):
    cases.add("a", rubric="Is good")
    config = {"score": 9}
    judge = wb.Judge(judge_by(lambda _: config["score"]))
    run = cases.run(str, name="v1", judge=judge)
    config["score"] = 2
    again = run.rescore(judge=judge), run.rescore(), cases.run(str, name="v1", judge=judge, reuse=True)
    assert [each.pass_rate for each in again] == [0, 0, 0]


def test_a_run_that_stopped_at_its_budget_does_not_pay_its_judge_twice(twenty):
    asked = []
    judge = wb.Judge(lambda _: asked.append(1) or wb.Output(grades(["rubric"], 9), usage={"cost": 1}), rubric="Fine")
    for size in (5, 10):
        assert len(twenty.run(str, name="v1", judge=judge, budget=5, reuse=True).results) == len(asked) == size


def test_the_judge_that_was_given_grades_a_rubric_that_is_added_later(api, cases):
    id = cases.add("a", expected="a")
    run = cases.run(str, name="v1", judge=wb.Judge(judge_by(lambda _: 3)))
    assert "different" not in repr(wb.compare(run, cases.run(str, judge=wb.Judge())))
    cases.edit(id, rubric="Is good")
    assert run.rescore().mean_score == 3
    with pytest.raises(wb.WorkbenchError, match="judge="):
        cases.runs["v1"].rescore()
    assert not api.requests


def test_a_check_that_changed_through_what_it_reads_gives_no_verdict_and_a_wavering_judge_does(twenty):
    banned = ["old"]

    def clean(output, case):
        return not any(word in output for word in banned)

    v1 = twenty.run(lambda text: "old", checks=[clean])
    banned.clear()
    change = wb.compare(v1, twenty.run(lambda text: "old", checks=[clean]))
    assert change.verdict == "cannot tell" and "different checks" in repr(change)

    scores = iter([2] * 20 + [9] * 20)
    judge = wb.Judge(judge_by(lambda _: next(scores)), rubric="Fine")
    assert "different" not in repr(wb.compare(*(twenty.run(lambda text: "old", judge=judge) for _ in range(2))))


def test_a_check_that_reads_a_file_beside_it_is_the_same_in_another_checkout(twenty, tmp_path):
    source = "WORDS = __file__ + '.txt'\ndef clean(output, case):\n    return bool(WORDS)\n"
    runs = []
    for folder, answer in (("here", "new"), ("there", "old")):
        (file := tmp_path / f"{folder}.py").write_text(source)
        exec(compile(source, file, "exec"), module := {"__file__": str(file)})
        runs.append(twenty.run(lambda text, answer=answer: answer, checks=[module["clean"]]))
    assert wb.compare(*runs).verdict == "better"


def test_a_hold_out_run_from_before_a_function_was_run_again_gives_no_verdict(twenty):
    twenty.edit(twenty.cases["id"][0], split="holdout")
    config = {"answer": "old"}

    def v2(text):
        return config["answer"]

    for name, target in (("v1", str), ("v2", v2)):
        twenty.run(target, name=name)
        twenty.run(target, name=name, split="holdout")
    first = twenty.runs["v2"]
    config["answer"] = "new"
    assert wb.compare(twenty.runs["v1"], twenty.run(v2, name="v2")).holdout is None
    twenty.run(v2, name="v2", split="holdout")
    assert wb.compare(twenty.runs["v1"], twenty.runs["v2"]).holdout.delta == 0
    assert wb.compare(twenty.runs["v1"], first.rescore(name="v2")).holdout.delta == 1


def test_only_the_keys_of_earlier_runs_of_other_prompts_are_read(api, twenty, monkeypatch):
    for number in range(3):
        twenty.run(wb.Prompt(f"{number} {ASK}"), name="v1")
    read, columns = disk.read_parquet, []
    monkeypatch.setattr(disk, "read_parquet", lambda path, names=None: columns.append(names) or read(path, names))
    twenty.run(wb.Prompt(ASK), name="v1")
    assert columns == [["request"]] * 3


def under(limit):
    def short(output, case):
        return len(output) < limit

    return short


def shorter(output, case, limit):
    return len(output) < limit


@pytest.mark.parametrize("check", [under, lambda limit: partial(shorter, limit=limit)])
def test_a_check_that_was_loosened_gives_no_verdict(cases, check):
    cases.extend({"input": str(n)} for n in range(20))
    v1 = cases.run(lambda text: "x" * 50, checks=[check(10)])
    assert wb.compare(v1, cases.run(lambda text: "x" * 5, checks=[check(10)])).verdict == "better"
    assert wb.compare(v1, cases.run(lambda text: "x" * 90, checks=[check(100)])).verdict == "cannot tell"


def test_a_check_has_the_hash_that_format_1_stored_for_it():
    assert source_of(under(10)) == {"code": "e6cc63d9f124ff60"}
    assert source_of(partial(shorter, limit=10)) == {"code": "6fed68c5734cf61b"}


def test_a_global_is_part_of_a_check_only_if_the_check_reads_it(monkeypatch):
    def echoes(output, case):
        return output.text == ASK

    before = source_of(echoes)
    monkeypatch.setitem(globals(), "text", "a notebook's loop variable")
    assert source_of(echoes) == before
    monkeypatch.setitem(globals(), "ASK", "edited")
    assert source_of(echoes) != before


def test_a_check_that_counts_its_calls_is_still_the_same_check(twenty):
    calls = 0

    def counted(output, case):
        nonlocal calls
        calls += 1
        return True

    assert wb.compare(*(twenty.run(app, checks=[counted]) for app in (str, lambda text: "old"))).verdict == "better"


def priced(score):
    return lambda messages: wb.Output(grades(["rubric"], score[0]), usage={"cost": 1})


def test_a_resume_takes_no_verdict_of_a_function_from_an_older_run(api, cases):
    cases.extend({"input": str(n), "rubric": "Fine"} for n in range(20))
    score = [9]
    run = partial(cases.run, wb.Prompt(ASK), name="a", judge=wb.Judge(priced(score)))
    assert run().pass_rate == 1
    score[0] = 2
    assert len(run(budget=5).results) < 20
    assert run(reuse=True).pass_rate == 0


def test_a_run_that_stops_early_keeps_every_output_that_it_took_over(twenty):
    calls = []
    run = partial(twenty.run, lambda text: calls.append(text) or "old", name="a")
    judge = wb.Judge(priced([9]), rubric="Fine")
    run()
    run(reuse=True, judge=judge, budget=4)
    assert (run(reuse=True, judge=judge).pass_rate, len(calls)) == (1, 20)
