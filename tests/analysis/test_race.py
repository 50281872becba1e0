import os
import time

import numpy as np
import pytest
from scipy.stats import binom

import workbench as wb
from tests.judging import judge_by
from tests.standin import Status, last_text
from workbench.analysis.betting import Bets

SIMULATIONS = int(os.environ.get("SIMULATIONS", 1000))


def filled(cases, n=600):
    cases.extend({"input": str(i), "expected": "yes"} for i in range(n))
    return cases


def passing(share, calls=None, **usage):
    """The set is sorted by difficulty."""

    def target(text):
        if calls is not None:
            calls.append(text)
        return wb.Output("yes" if int(text) < 600 * share else "no", usage=usage)

    return target


def test_the_best_is_found_in_a_fraction_of_the_calls(cases):
    calls = []
    race = filled(cases).race({name: passing(share, calls) for name, share in zip("abc", (0.3, 0.9, 0.6), strict=True)})
    assert (race.best, list(race.ranking.index), race.calls) == (["b"], ["b", "c", "a"], len(calls))
    assert race.calls < 1800 / 8
    assert repr(race).startswith(f"b is the best of 3 targets. It took {len(calls)} calls.") and "saved" in repr(race)


def test_a_run_that_was_stopped_early_is_unfinished_until_it_is_completed(cases):
    calls = []
    good = passing(0.9, calls)
    early = filled(cases).race({"good": good, "bad": passing(0.1)}).runs["good"]
    assert not early.finished and set(cases.runs.to_frame().scope) == {"unfinished"}
    with pytest.raises(AssertionError, match="unfinished"):
        early.gate(0.5)
    whole = cases.run(good, name="good", reuse=True)
    assert (whole.finished, whole.pass_rate, len(calls)) == (True, 0.9, 600)


def test_targets_that_cannot_be_told_apart_run_to_the_end_and_are_tied(cases):
    race = filled(cases, 60).race({"a": passing(0.05), "b": passing(0.052), "c": passing(0)})
    assert race.best == ["b", "a"] and "b and a are tied" in repr(race)
    assert [run.finished for run in race.runs.values()] == [True, True, False]


def test_copies_of_one_case_are_one_piece_of_evidence(cases):
    cases.extend({"id": f"c{n}", "input": "1", "expected": "yes"} for n in range(50))
    assert len(cases.race({"a": passing(1), "b": passing(0)}).best) == 2


def test_a_race_stops_at_its_budget_and_resumes_with_no_call_repeated(cases):
    calls = []
    targets = {"a": passing(0.9, calls, cost=0.01), "b": passing(0.7, calls, cost=0.01)}
    stopped = filled(cases).race(targets, budget=0.2)
    assert stopped.calls <= 21 and "stopped at the budget" in repr(stopped) and len(stopped.best) == 2
    resumed, so_far = cases.race(targets, reuse=True), len(calls)
    assert resumed.best == ["a"] and stopped.calls + resumed.calls == so_far == cases.race(targets).calls


def test_prompts_on_one_model_share_its_limit_and_keep_their_own_options(cases, api):
    api.delay, api.reply = 0.02, lambda body: "yes" if body["max_tokens"] == 100 else "no"
    prompts = {str(n): wb.Prompt("{{ input }}", model=wb.Claude(max_tokens=n)) for n in (50, 100, 200)}
    race = filled(cases).race(prompts, concurrency=2)
    assert (race.best, api.peak, race.calls) == (["100"], 2, len(api.requests))
    assert cases.race(prompts).calls == 0


def test_plain_functions_take_turns(cases):
    inside = []

    def app(text):
        inside.append(text)
        time.sleep(0.002)
        inside.pop()
        return "no" if inside else "yes"

    assert list(filled(cases, 20).race({"a": app, "b": lambda text: app(text)}).ranking.rate) == [1, 1]


def test_a_providers_errors_never_put_a_target_out(cases, api):
    api.reply = lambda body: Status(400) if last_text(body).startswith("b") and int(last_text(body)[1:]) % 2 else "yes"
    race = filled(cases, 60).race({name: wb.Prompt(name + "{{ input }}") for name in "ab"})
    assert race.best == ["a", "b"] and "b has 30 errors" in repr(race)


def test_what_cannot_be_raced_is_refused_before_any_call(cases):
    cases.add("no criteria")
    with pytest.raises(wb.WorkbenchError, match="two or more"):
        cases.race({"a": str})
    with pytest.raises(wb.WorkbenchError, match="no case has criteria"):
        cases.race({"a": str, "b": str})
    assert not cases.runs


@pytest.mark.parametrize("rivals", [2, 5])
def test_among_equal_targets_one_is_seldom_dropped_however_often_the_race_looks(rivals):
    random, dropped, everyone = np.random.default_rng(0), 0, list(range(rivals))
    for _ in range(SIMULATIONS):
        bets, results = Bets(rivals), (random.random((60, rivals, 10)) < 0.5).astype(float)
        dropped += any(bets.add(each, each, everyone) or bets.beaten(everyone) for each in results)
    print(rivals, dropped / SIMULATIONS)
    assert dropped <= binom.ppf(0.5, SIMULATIONS, 0.05)


def test_earlier_outputs_are_judged_only_as_far_as_the_race_goes(cases):
    judged, targets = [], {"good": passing(1), "bad": passing(0)}
    for name, target in targets.items():
        filled(cases, 200).run(target, name=name)
    judge = wb.Judge(judge_by(lambda seen: judged.append(seen) or 9), rubric="Is polite.")
    race = cases.race(targets, judge=judge, reuse=True)
    assert (race.best, race.calls, list(race.ranking.rate), len(judged)) == (["good"], 0, [1, 0], 16)
