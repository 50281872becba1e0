import os

import numpy as np
import pytest
from scipy.stats import binom

import workbench as wb
from tests.analysis.runs import run_of
from workbench.wording import shortened

SIMULATIONS = int(os.environ.get("SIMULATIONS", 150))


def test_the_middle_of_three_is_named_as_the_best():
    runs = [run_of(mark * 12, name, cost=[cost] * 12) for mark, name, cost in zip("FPF", "abc", (1, 3, 2), strict=True)]
    change = wb.compare(*runs)
    assert (change.best, change.verdict) == (["b"], "cannot tell")
    assert repr(change).startswith("b is the best of 3 runs, with 100% pass on 12 shared cases. a and c are shown")
    assert change.ranking[["rate", "cost", "worse"]].T.to_dict("list") == {
        "b": [1, 3, False],
        "a": [0, 1, True],
        "c": [0, 2, True],
    }
    assert (change.tradeoff().data[0].x, change.tradeoff().data[0].y) == ((3000, 1000, 2000), (1, 0, 0))
    assert list(change.outputs.loc["c0", ["a", "b", "c"]]) == ["no", "yes", "no"]
    assert "| b | 100% |" in change.markdown()


def test_runs_that_cannot_be_told_apart_are_all_best():
    change = wb.compare(run_of("P" * 18 + "FF", "a"), run_of("F" * 20, "b"), run_of("P" * 19 + "F", "c"))
    assert change.best == ["c", "a"]
    assert "c leads the 3 runs" in repr(change) and "cannot be told from a" in repr(change)


def test_a_run_that_was_scored_differently_or_lost_to_errors_is_not_called_worse():
    other = run_of("F" * 20, "b", info={"checks": [{"name": "strict"}]})
    change = wb.compare(run_of("P" * 20, "a"), other, run_of("F" * 6 + "E" * 14, "c"))
    assert change.best == ["a", "b", "c"] and "scored with different checks" in change._repr_html_()


def test_a_short_run_does_not_decide_the_order_of_the_long_ones():
    change = wb.compare(run_of("PP" + "F" * 30, "a"), run_of("FF", "short"), run_of("FF" + "P" * 30, "c"))
    assert change.best[0] == "c" and "a" not in change.best


def test_among_equal_runs_one_is_seldom_called_worse():
    random, excluded = np.random.default_rng(0), 0
    for _ in range(SIMULATIONS):
        runs = [run_of(list(random.choice(["P", "F"], 40)), str(place)) for place in range(6)]
        excluded += len(wb.compare(*runs).best) < 6
    assert excluded <= binom.ppf(0.99, SIMULATIONS, 0.05)


def test_the_list_of_runs_has_each_ones_model_cost_and_latency(cases, api):
    cases.add("a", expected="a")
    run = cases.run(wb.Prompt("{{ input }}"))
    (row,) = cases.runs.to_frame().itertuples()
    assert (row.model, row.cost, row.latency) == ("claude-haiku-5-5", run.results.cost[0], run.results.latency[0])


@pytest.mark.parametrize("form", ["the-support-prompt-{}", "the-long-support-prompt-{}-with-three-worked-examples"])
def test_long_names_stay_distinct_on_an_axis(form):
    names = [form.format(n) for n in ("v1", "v2", "v10")]
    assert len(set(short := shortened(names, 14))) == 3 and max(map(len, short)) <= 14
    chart = wb.compare(*(run_of("P", name, label=["tone"]) for name in names)).chart()
    assert len({trace.text for trace in chart.data if trace.text}) == 3


@pytest.mark.parametrize("top", ["other checks", "errors"])
def test_a_top_run_that_cannot_be_compared_shields_no_other(top):
    odd = run_of("PP" + "E" * 58, "odd") if top == "errors" else run_of("P" * 60, "odd", {"checks": [{"name": "x"}]})
    assert set(wb.compare(odd, run_of("PP" + "F" * 58, "bad"), run_of("P" * 59 + "F", "good")).best) == {"odd", "good"}
