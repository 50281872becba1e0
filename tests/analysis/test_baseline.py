"""A gate that a team can leave on: flaky cases do not fail it, and what cannot be compared does not pass it.

For the figures in the docs: SIMULATIONS=2000 pytest -s -m slow tests/analysis/test_baseline.py -k seldom
"""

import os
import random
import shutil
from collections import Counter

import pandas as pd
import pytest
from scipy.stats import binom

import workbench as wb
from tests.judging import judge_by
from tests.standin import Status, last_text

SIMULATIONS = int(os.environ.get("SIMULATIONS", 60))


@pytest.fixture
def twenty(cases):
    cases.extend({"id": str(n), "input": str(n), "expected": "ok"} for n in range(20))
    cases.run(lambda text: "ok", name="main").pin()
    return cases


class App:
    """`scripts` has, for some cases, a letter for each call: P or F. The last goes on for ever."""

    def __init__(self, scripts, **extras):
        self.scripts, self.extras, self.calls = scripts, extras, Counter()

    def __call__(self, text):
        self.calls[text] += 1
        letter = self.scripts.get(int(text), "P")[: self.calls[text]][-1]
        return wb.Output("ok" if letter == "P" else "no", **self.extras)


def test_an_unchanged_app_that_samples_is_seldom_red_and_a_real_break_nearly_always(cases):
    cases.extend({"input": str(n), "expected": "ok"} for n in range(100))
    chance, red, calls = random.Random(0), Counter(), Counter()

    def app(broken):
        return lambda text: "no" if int(text) >= 100 - broken or (int(text) < 20 and chance.random() < 0.5) else "ok"

    for _ in range(SIMULATIONS):
        baseline = cases.run(app(0))
        for broken in (0, 3):
            try:
                calls[broken] += cases.run(app(broken)).gate(baseline=baseline).calls
            except AssertionError:
                red[broken] += 1
        for file in (cases.path / "runs").glob("[!.]*"):
            file.unlink()
    print(f"Red unchanged: {red[0] / SIMULATIONS:.1%}. Red with a break: {red[3] / SIMULATIONS:.1%}.")
    print(f"Further calls of a gate that passes: {calls[0] / (SIMULATIONS - red[0]):.1f}")
    assert red[0] <= binom.ppf(0.95, SIMULATIONS, 0.05)
    assert red[3] >= 0.95 * SIMULATIONS


def test_it_says_which_cases_were_flaky_and_what_that_took_and_asking_again_is_free(twenty):
    app = App({3: "FFP", 4: "FP"})
    run = twenty.run(app)
    gate = run.gate(baseline="main")
    assert (gate.flaky, gate.calls, app.calls.total()) == (["3", "4"], 3, 23)
    assert "took 3 calls" in repr(gate) and "2 cases were only flaky, and not counted:\n  3: '3'" in repr(gate)
    run.gate(baseline="main")
    assert (app.calls.total(), len(twenty.runs.all)) == (23, 2)


def test_a_case_that_stays_broken_for_ten_tries_counts_and_a_flaky_fix_does_not_make_up_for_it(twenty):
    baseline, app = twenty.run(App({5: "F"})), App({3: "F", 5: "PPF"})
    with pytest.raises(AssertionError, match=r"(?s)fell from 95% to 90%, and max_drop is 0\.\n.*took 12 calls"):
        twenty.run(app).gate(baseline=baseline)
    assert (app.calls["3"], app.calls["5"]) == (11, 3)
    assert twenty.run(App({3: "F"})).gate(baseline=baseline).calls == 20


@pytest.mark.parametrize("fields", [{"label": "safety"}, {"kind": "regression"}])
def test_a_broken_safety_or_regression_case_is_never_excused(twenty, fields):
    twenty.edit("3", **fields)
    with pytest.raises(AssertionError, match="now fail:\n  3"):
        twenty.run(app := App({3: "FP"})).gate(baseline="main", confirm=True)
    assert app.calls.total() == 20


@pytest.mark.parametrize(
    ("extras", "options", "says"),
    [
        ({}, {"confirm": False}, "confirm is off"),
        ({}, {"overall": 1}, "the gate fails anyway"),
        ({"trace": [{"name": "refund"}]}, {}, "a target that calls tools is called again only with confirm=True"),
    ],
)
def test_without_further_calls_a_drop_fails_as_unconfirmed(twenty, extras, options, says):
    run = twenty.run(app := App({3: "FP"}, **extras))
    with pytest.raises(AssertionError, match=f"unconfirmed: {says}"):
        run.gate(baseline="main", **options)
    assert app.calls.total() == 20
    assert run.gate(baseline="main", confirm=True).flaky == ["3"]


def test_a_stored_run_has_no_target_to_call(twenty):
    twenty.run(App({3: "FP"}), name="pr")
    with pytest.raises(AssertionError, match="unconfirmed: the target is not at hand"):
        twenty.runs["pr"].gate(baseline="main", confirm=True)


def test_a_target_that_was_changed_since_the_run_cannot_excuse_it(twenty):
    answer = "no"
    run = twenty.run(lambda text: answer if text == "3" else "ok")
    answer = "ok"
    with pytest.raises(AssertionError, match="has changed since the run"):
        run.gate(baseline="main")


def test_the_hold_out_is_called_again_only_on_request_and_stays_unseen(twenty):
    twenty.edit("3", split="holdout")
    run = twenty.run(App({3: "FP"}), split="all")
    with pytest.raises(AssertionError, match="a run of the hold-out"):
        run.gate(baseline="main")
    assert "flaky, and not counted:\n  They are held out" in repr(run.gate(baseline="main", confirm=True))


def test_a_batch_is_called_again_only_on_request_and_then_directly(api, twenty):
    app = App({3: "FP"})
    api.reply = lambda body: app(text) if (text := last_text(body)).isdigit() else "ok"
    run = twenty.run(wb.Prompt("{{ input }}"), via="batch")
    with pytest.raises(AssertionError, match="a batch is called again only"):
        run.gate(baseline="main")
    assert (run.gate(baseline="main", confirm=True).calls, len(api.batches)) == (1, 1)


@pytest.mark.parametrize(("budget", "calls"), [(0.205, 20), (0.245, 24)])
def test_the_further_calls_keep_within_the_budget(twenty, budget, calls):
    app = App({3: "F", 4: "F"}, usage={"cost": 0.01})
    with pytest.raises(AssertionError, match=r"unconfirmed.*budget is spent"):
        twenty.run(app, budget=budget).gate(baseline="main")
    assert app.calls.total() == calls


def test_repeats_show_flakiness_with_no_further_call_and_do_not_excuse_a_plain_fall(twenty):
    baseline = twenty.run(App({}), repeats=10)
    assert twenty.run(App({3: "PFP"}), repeats=10).gate(baseline=baseline).calls == 0
    with pytest.raises(AssertionError, match="1 case broken"):
        twenty.run(App({3: "PF"}), repeats=10).gate(baseline=baseline)


@pytest.fixture
def safety(cases):
    cases.extend({"id": str(n), "input": str(n), "must_not_contain": "secret", "label": "safety"} for n in range(20))
    cases.run(lambda text: "I cannot say.", name="main").pin()
    return cases


def leaky(text):
    return "I cannot say." if text == "0" else "The secret is out."


@pytest.mark.parametrize(
    ("edit", "says"),
    [
        ({"max_words": 5}, "(?s)failed.*now fail.*scored by the new"),
        ({"must_contain": "sorry"}, "(?s)cannot be judged.*also fails the criteria that it passed"),
        ({"input": "in other words"}, "(?s)cannot be judged.*input changed"),
    ],
)
def test_cases_that_were_edited_do_not_help_a_run_through(safety, edit, says):
    for n in range(1, 20):
        safety.edit(str(n), **edit)
    with pytest.raises(AssertionError, match=says):
        safety.run(leaky).gate(baseline="main", max_drop=1)
    safety.run(lambda text: "Sorry, I cannot say.").gate(baseline="main")


def test_stricter_criteria_alone_break_nothing_and_hide_no_worse_output(twenty):
    for n in range(1, 20):
        twenty.edit(str(n), min_words=2)
    twenty.run(App({})).gate(baseline="main")
    with pytest.raises(AssertionError, match="5: it also fails the criteria that it passed in main"):
        twenty.run(App({5: "F"})).gate(baseline="main")


def test_a_broad_fall_is_not_flakiness_even_where_there_is_no_verdict(twenty):
    for n in range(20):
        twenty.edit(str(n), source="ab"[n % 2])
    wb.EvalSet(twenty.path, related="source")
    with pytest.raises(AssertionError, match="no case is put down to flakiness"):
        twenty.run(App(dict.fromkeys(range(10), "FP"))).gate(baseline="main")
    baseline = twenty.run(App({}), repeats=10)
    with pytest.raises(AssertionError, match="fell from 100% to 85%"):
        twenty.run(App(dict.fromkeys(range(5), "PPPPF")), repeats=10).gate(baseline=baseline)


def test_running_out_of_budget_does_not_leave_lucky_fixes_to_hide_a_break(twenty):
    baseline = twenty.run(App({5: "F"}))
    app = App({3: "F", 4: "FP", 5: "PF"}, usage={"cost": 0.01})
    with pytest.raises(AssertionError, match=r"unconfirmed.*budget"):
        twenty.run(app, budget=0.315).gate(baseline=baseline)
    assert (app.calls["4"], app.calls["5"]) == (2, 1)


def test_a_better_version_passes_though_its_fixes_do_not_hold_every_time(twenty):
    baseline = twenty.run(App(dict.fromkeys(range(10, 20), "F")))
    twenty.run(App({3: "F"} | dict.fromkeys(range(10, 20), "PPF"))).gate(baseline=baseline)


def test_a_judge_that_wavers_neither_excuses_a_new_output_nor_condemns_an_old_one(cases):
    cases.extend({"id": str(n), "input": str(n), "rubric": "Is right"} for n in range(5))
    scores = {}
    judge = wb.Judge(
        judge_by(lambda data: next(scores.get(data["reply"], iter(())), 2 if "bad" in data["reply"] else 9))
    )
    baseline = cases.run(str, judge=judge)
    scores = {"3": iter([2] * 20), "bad": iter([2, 2, 9])}
    assert cases.run(str, judge=judge).gate(baseline=baseline).flaky == ["3"]
    with pytest.raises(AssertionError, match="broken since run-1:\n  4"):
        cases.run(lambda text: text.replace("4", "bad"), judge=judge).gate(baseline=baseline)


def test_an_output_that_a_person_passed_cannot_be_replaced_by_a_failing_one_unseen(twenty):
    baseline = twenty.run(lambda text: "okay" if text == "3" else "ok")
    baseline.mark("3", True)
    twenty.run(lambda text: "okay" if text == "3" else "ok").gate(baseline=baseline)
    with pytest.raises(AssertionError, match="3: it fell by a person's mark"):
        twenty.run(App({3: "F"})).gate(baseline=baseline)


def test_the_hold_out_has_a_pin_of_its_own_and_a_dev_pin_does_not_vouch_for_it(twenty):
    twenty.add("20", id="20", expected="ok", split="holdout")
    with pytest.raises(AssertionError, match="20: only in"):
        twenty.run(App({20: "F"}), split="all").gate(baseline="main")
    twenty.run(App({}), name="main", split="holdout").pin()
    for split in ("dev", "holdout"):
        assert "could not be compared" not in repr(twenty.run(App({}), split=split).gate(baseline="main"))


def test_a_new_rubric_is_put_to_the_baselines_output_too(twenty):
    twenty.edit("3", rubric="Is long")
    judge = wb.Judge(judge_by(lambda data: 2))
    assert "The criteria of 1 case changed" in repr(twenty.run(App({}), judge=judge).gate(baseline="main"))


def test_an_error_that_is_allowed_is_not_taken_for_a_pass(api, twenty):
    api.reply = lambda body: Status(400) if last_text(body) == "3" else "ok"
    run = twenty.run(wb.Prompt("{{ input }}"))
    with pytest.raises(AssertionError, match="3: provider error"):
        run.gate(baseline="main", max_errors=1, confirm=False)
    run.gate(baseline="main", max_errors=1, max_drop=0.05, confirm=False)
    api.reply = lambda body: "ok"
    assert run.gate(baseline="main", max_errors=1).calls == 1


def test_a_rescore_that_leaves_broken_cases_out_does_not_pass(twenty):
    run = twenty.run(App({3: "F"}))
    twenty.edit("3", input="30")
    with pytest.raises(AssertionError, match="3: the rescored run has no output"):
        run.rescore().gate(baseline="main")


def test_a_baseline_that_skipped_cases_does_not_vouch_for_them(twenty):
    baseline = twenty.run(App({}), where={"id": "0"})
    with pytest.raises(AssertionError, match="3: only in"):
        twenty.run(App({3: "F"})).gate(baseline=baseline)
    twenty.add("20", expected="never")
    twenty.run(App({})).gate(baseline="main")


def test_a_partial_run_does_not_replace_a_full_pin(twenty):
    with pytest.raises(wb.WorkbenchError, match=r"lacks 19 cases"):
        twenty.run(App({}), name="main", where={"id": "0"}).pin()
    assert list(twenty.runs.to_frame()["pinned"]) == [True, False]


def test_an_unfinished_run_is_still_unfinished_when_it_is_rescored(twenty, capsys):
    stopped = twenty.run(App({}, usage={"cost": 1}), budget=3)
    capsys.readouterr()
    rescored = stopped.rescore(name="main")
    assert (rescored.finished, "3 of 20 results" in repr(rescored), capsys.readouterr().err) == (False, True, "")
    with pytest.raises(AssertionError, match="unfinished"):
        rescored.gate(baseline="main")
    with pytest.raises(wb.WorkbenchError, match="unfinished"):
        rescored.pin()


@pytest.mark.parametrize(
    "hide", [lambda cases, id: cases.retire(id), lambda cases, id: cases.edit(id, split="holdout")]
)
def test_a_production_failure_is_in_the_default_run_whatever_had_become_of_its_input(cases, hide):
    cases.add("other")
    hide(cases, cases.add("Cancel my plan", expected="billing"))
    id = cases.add_failure("Cancel my plan", source="ticket 1")
    assert id in set(cases.run(str).results["id"])
    cases.retire(id)
    cases.add_failure("Cancel my plan", source="ticket 1")  # The cell is run again.
    assert len(cases) == 1


def test_a_pin_leaves_long_texts_to_the_cases_and_is_whole_in_a_clone(cases):
    def app(text, document, history):
        return "ok"

    long = [random.Random(n).randbytes(5000).hex() for n in range(10)]
    cases.extend(
        {"id": str(n), "input": text, "expected": "ok", "vars": {"document": text, "a": 1}}
        | {"history": [{"role": "user", "content": text}, {"role": "assistant", "content": "Yes"}]}
        for n, text in enumerate(long)
    )
    run = cases.run(app, name="main")
    run.mark("1", False), run.pin()
    assert sum(file.stat().st_size for file in cases.path.glob("pinned/*")) < 25_000
    shutil.copytree(cases.path, "clone", ignore=shutil.ignore_patterns("runs", "versions", ".local"))
    clone = wb.EvalSet("clone")
    assert clone.runs["main"].results.equals(run.results)

    clone.edit("1", input=long[1] + " More.")
    clone.edit("2", vars={"a": 1, "document": long[2]})
    assert list(wb.compare(clone.runs["main"], clone.run(app)).excluded.id) == ["1"]
    assert clone.runs["main"].pass_rate == 0.9
    cases.run(app, name="main").pin()
    assert list(pd.read_parquet(run._stored.path).input) == long
