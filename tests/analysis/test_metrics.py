import json
import math
import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta, binom

import workbench as wb
from tests.analysis.runs import run_of
from workbench.analysis import statistics
from workbench.scoring import retrieval

SIMULATIONS = int(os.environ.get("SIMULATIONS", 150))


def length(output, case):
    return len(output)


def numbered(cases, n=20, **fields):
    cases.extend({"input": str(i), "category": "ab"[i % 2], **fields} for i in range(n))
    return cases


def retriever(rank):
    ids = ["x1", "x2", "x3", "x4", "x5"]
    ids.insert(rank - 1, "d")
    return lambda text: wb.Output("yes", context=[{"id": id, "text": "yes"} for id in ids])


def test_a_metric_has_a_column_a_mean_and_means_by_group(cases):
    run = numbered(cases).run(lambda text: "x" * int(text), metrics=[length])
    assert list(run.results["metric.length"]) == list(range(20))
    assert set(run.results.status) == {"unscored"}
    mean, low, high, size, errors = run.metrics.loc["length"]
    assert (mean, size, errors) == (9.5, 20, 0) and 5 < low < 7.5 and 11.5 < high < 14
    assert run.rates("category", on="length")["mean"].to_dict() == {"a": 9, "b": 10}
    assert run.chart("category").data[0].x == (9, 10)
    assert repr(run).startswith("run-1: mean length 9.5 (95% interval")
    assert "| length | 9.5 (20 cases) |" in run.markdown()
    assert cases.runs["run-1"].metrics.equals(run.metrics)
    assert list(pd.read_csv(run.export("out.csv"))["metric.length"]) == list(range(20))


@pytest.mark.parametrize("bad", [math.nan, math.inf, None, "7", ZeroDivisionError])
def test_a_metric_that_gives_no_number_is_an_error_and_leaves_no_mean(cases, bad):
    def quality(output, case):
        return 1 if int(output) < 15 else 1 / 0 if bad is ZeroDivisionError else bad

    run = numbered(cases).run(str, metrics=quality)
    assert list(run.failures.error_in) == ["check"] * 5
    assert math.isnan(run.metrics.loc["quality", "mean"]) and run.metrics.errors["quality"] == 5
    with pytest.raises(AssertionError, match="cannot be judged"):
        run.gate(at_least={"quality": 0.9})


def test_a_lost_value_is_noticed_on_a_case_that_fails_anyway(cases):
    run = numbered(cases, expected="no").run(str, metrics={"m": lambda output, case: 1 / int(output)})
    with pytest.raises(AssertionError, match="1 result gave no m"):
        run.gate(at_least={"m": 0})
    assert f"{(sum(1 / n for n in range(1, 20)) + 1 / 19) / 20:.2f}," in repr(run.gate(at_least={"m": 0}, max_errors=1))


def test_a_crash_counts_as_nothing_retrieved(cases):
    run = numbered(cases, relevant=["d"]).run(lambda t: retriever(1)(t) if int(t) % 4 else 1 / 0, metrics="mrr")
    assert tuple(run.metrics.loc["mrr", ["mean", "errors"]]) == (0.75, 5)


def test_a_cheap_crash_does_not_lower_the_cost(cases):
    run = numbered(cases).run(lambda t: wb.Output("", usage={"cost": 0.5}) if int(t) % 2 == 0 else 1 / 0)
    assert run.metrics.loc["cost", "mean"] == 0.5


def test_a_check_that_returns_a_number_points_to_metrics_and_a_scores_value_is_one(cases):
    assert "metrics=" in numbered(cases).run(str, checks=[length]).results.reason[0]
    run = cases.run(str, checks={"short": lambda output, case: wb.Score(True, value=len(output))})
    assert run.metrics.loc["short", "mean"] == 1.5


def test_what_is_no_metric_is_refused_before_any_call(cases):
    numbered(cases)
    for metrics, message in [("map", "not a metric"), (len, "not a metric"), ("mrr", "no case has them")]:
        with pytest.raises(wb.WorkbenchError, match=message):
            cases.run(pytest.fail, metrics=metrics)
    with pytest.raises(wb.WorkbenchError, match="another name"):
        cases.run(pytest.fail, metrics={"cost": length})


def test_a_rescore_keeps_the_metrics_or_asks_for_them(cases):
    run = numbered(cases).run(str, name="v1", metrics=[length])
    assert run.rescore().metrics.loc["length", "mean"] == 1.5
    with pytest.raises(wb.WorkbenchError, match="measured with length"):
        cases.runs["v1"].rescore()
    assert cases.score(["abc"] * 20, metrics=[length]).metrics.loc["length", "mean"] == 3


def test_the_measures_of_retrieval():
    ranked, relevant = ["a", "b", "c", "b", "d"], ["b", "d", "z"]
    names = ("mrr", "recall@2", "recall@9", "precision@4", "precision@10", "ndcg@5")
    ndcg = (1 / math.log2(3) + 1 / math.log2(6)) / (1 + 1 / math.log2(3) + 1 / 2)
    assert [retrieval.measure(n, ranked, relevant) for n in names] == pytest.approx(
        [0.5, 1 / 3, 2 / 3, 0.25, 0.2, ndcg]
    )


@given(st.lists(st.sampled_from("abcdef")), st.sets(st.sampled_from("abcdef"), min_size=1), st.integers(1, 8))
def test_putting_the_relevant_first_never_scores_less(ranked, relevant, k):
    ideal = [*relevant, *ranked]
    for name in ("mrr", f"recall@{k}", f"precision@{k}", f"ndcg@{k}"):
        assert 0 <= retrieval.measure(name, ranked, relevant) <= retrieval.measure(name, ideal, relevant) <= 1


def test_passages_without_ids_are_an_error_and_not_a_miss(cases):
    numbered(cases, 2, relevant=[7])
    assert (
        cases.run(lambda t: wb.Output("a", context=[{"id": 7.0}, 7]), metrics="precision@1").metrics["mean"].iloc[0]
        == 1
    )
    for reply in ("a", wb.Output("a", context=["Orders ship on Mondays."])):
        assert "wb.Output(text, context=" in cases.run(lambda t, reply=reply: reply, metrics="mrr").results.reason[0]


def test_with_relevant_the_clue_is_a_fact(cases):
    cases.extend(
        {"input": str(ids), "expected": "yes!!", "must_contain": "z", "relevant": ids}
        for ids in (["d"], ["q"], ["d", "q"])
    )
    assert list(cases.run(retriever(1)).results.clue) == [
        "generation: every relevant passage was retrieved, and the answer is still wrong",
        "retrieval: no relevant passage was retrieved",
        "retrieval: only some of the relevant passages were retrieved",
    ]


def test_a_column_of_ids_is_relevant_and_one_of_yes_and_no_is_not(cases, tmp_path):
    (tmp_path / "a.csv").write_text('input,relevant\nq,"[""d1"", ""d2""]"\n')
    (tmp_path / "b.csv").write_text("input,relevant\nr,yes\n")
    cases.extend("a.csv"), cases.extend("b.csv")
    assert (list(cases.cases.relevant), list(cases.cases.meta)) == ([["d1", "d2"], None], [None, {"relevant": "yes"}])


def test_a_fall_in_retrieval_is_told_unasked_and_fails_the_gate(cases):
    numbered(cases, expected="yes", relevant=["d"])
    v1, v2 = cases.run(retriever(1), name="v1"), cases.run(retriever(5), name="v2")
    assert repr(wb.compare(v1, v2)).startswith("Mean mrr fell from 1 to 0.2 on 20 cases.")
    assert wb.compare(v1, v2).markdown().startswith("### v2 against v1: worse in mrr")
    change = wb.compare(v1, v2, on="mrr")
    assert (change.verdict, change.delta, len(change.broken)) == ("worse", pytest.approx(-0.8), 20)
    assert list(change.rates("category").loc["a"]) == pytest.approx([1, 0.2, -0.8, 10])
    with pytest.raises(AssertionError, match="Mean mrr fell"):
        v2.gate(baseline=v1)
    v1.gate(baseline=v2)


def test_a_fall_in_right_fields_is_told_while_every_case_fails(cases):
    numbered(cases, expected=dict.fromkeys("abcdefghij", 1))
    v1, v2 = (cases.run(lambda t, right=right: json.dumps(dict.fromkeys(right, 1))) for right in ("abcdefghi", "a"))
    said = repr(wb.compare(v1, v2))
    assert said.startswith("Mean fields fell from 90% to 10%") and "The criterion expected.b fell" in said


def test_a_classifier_that_never_finds_fraud_leads_with_that_and_fails_the_gate(cases):
    cases.extend({"input": str(n), "expected": "fraud" if n < 10 else "ok"} for n in range(200))
    v1, v2 = cases.run(lambda t: "Fraud." if 0 < int(t) < 35 else "ok"), cases.run(lambda t: "ok")
    assert list(v1.classes.loc["fraud"]) == pytest.approx([9 / 34, 0.9, 18 / 44, 10])
    assert (list(v2.classes.loc["fraud"]), v2.macro_f1) == ([0, 0, 0, 10], pytest.approx(190 / 390))
    assert v2.rates("expected").rate.to_dict() == {"fraud": 0, "ok": 1}
    assert "macro F1 0.49" in v2._repr_html_() and "macro F1 0.49" in v2.patterns()._repr_html_()
    assert repr(wb.compare(v1, v2)).startswith("Recall of fraud fell from 90% to 0%")
    with pytest.raises(AssertionError, match="Recall of fraud fell"):
        v2.gate(baseline=v1)


@pytest.mark.parametrize("by", ["label", "category"])
def test_the_gate_fails_on_a_slice_that_a_gain_elsewhere_hides(by):
    groups = {by: ["tone"] * 10 + ["accuracy"] * 30}
    with pytest.raises(AssertionError, match=f"The {by} tone fell from 100% to 0%"):
        run_of("F" * 10 + "P" * 30, **groups).gate(baseline=run_of("P" * 10 + "F" * 30, **groups))


def test_rates_by_a_var_or_meta_leave_out_the_hold_out(cases):
    cases.extend({"input": str(n), "expected": 0, "vars": {"day": f"day {n}"}, "meta": {"n": n % 2}} for n in range(4))
    run = cases.run(lambda text, day: text)
    assert run.rates("meta.n").rate.to_dict() == {"1": 0, "0": 0.5}
    cases.edit(cases.cases.id[3], split="holdout")
    for found in (run.rates("vars.day"), run.rates("vars.day", on="latency"), wb.compare(run, run).rates("vars.day")):
        assert sorted(found.index) == ["day 0", "day 1", "day 2"]
    with pytest.raises(wb.WorkbenchError, match="Did you mean 'day'"):
        run.rates("vars.dya")


def test_lower_can_be_better_and_cost_is_by_default(cases):
    numbered(cases)
    v1, v2 = (cases.run(lambda t, n=n: wb.Output("x" * n, usage={"cost": n / 1000}), metrics=[length]) for n in (9, 3))
    assert [wb.compare(v1, v2, on="length", lower_is_better=way).verdict for way in (None, True)] == ["worse", "better"]
    change = wb.compare(v1, v2, on="cost")
    assert (change.verdict, change.delta, change.best) == ("better", pytest.approx(-0.006), ["run-2"])
    assert change.interval[0] <= change.delta <= change.interval[1] < 0
    assert (change.fixed.before[0], change.fixed.after[0]) == (0.009, 0.003)
    assert "Mean length fell from 9 to 3" in repr(wb.compare(v1, v2))
    v2.gate(at_most={"length": 20}, baseline=v1)
    with pytest.raises(AssertionError, match="Mean length rose"):
        v1.gate(at_most={"length": 20}, baseline=v2)


def test_latency_is_described_and_bounded_but_gets_no_verdict():
    v1, v2 = (run_of("P" * 30, latency=[seconds] * 30) for seconds in (1.0, 2.0))
    change = wb.compare(v1, v2, on="latency")
    assert (change.verdict, change.delta, len(change.best)) == ("cannot tell", 1, 2)
    v1.gate(at_most={"latency": 1})
    with pytest.raises(AssertionError, match=r"2\.0 s, and needs to be at most 1\.5 s"):
        v2.gate(at_most={"latency": 1.5})


def test_a_bound_scores_a_run_that_has_only_metrics_but_one_on_time_does_not(cases):
    run = numbered(cases).run(str, metrics=[length])
    run.gate(at_least={"length": 1.5})
    for limits in ({}, {"at_most": {"latency": 9}}, {"overall": 0.5, "at_least": {"length": 1}}):
        with pytest.raises(AssertionError, match="No case was scored"):
            run.gate(**limits)
    with pytest.raises(AssertionError, match="Did you mean 'length'"):
        run.gate(at_least={"lenght": 1})


def test_a_metric_that_has_changed_gives_no_verdict(cases):
    weights = [1]

    def weighed(output, case):
        return len(output) * weights[0]

    v1 = numbered(cases).run(str, metrics=[weighed])
    weights[0] = 2
    for v2 in (cases.run(str, metrics=[weighed]), cases.run(lambda t: t * 9, metrics={"weighed": length})):
        assert "scored with different metrics" in repr(wb.compare(v1, v2, on="weighed"))
        assert "rose" not in repr(wb.compare(v1, v2))


def measured_run(**metrics):
    rows = [dict(zip(metrics, map(float, row), strict=True)) for row in zip(*metrics.values(), strict=True)]
    return run_of("U" * len(rows), info={"metrics": [{"name": name} for name in metrics]}, metrics=rows)


SKEWED = {
    "lognormal": (lambda random, n: random.lognormal(0, 1, n), math.exp(0.5)),
    "exponential": (lambda random, n: random.exponential(1, n), 1),
    "mostly zero": (lambda random, n: (random.random(n) < 0.2) * random.exponential(50, n), 10),
}


@pytest.mark.parametrize("size", [30, 100])
@pytest.mark.parametrize("shape", SKEWED)
def test_skewed_metrics_keep_the_promise(shape, size):
    """For the table in the docs: SIMULATIONS=2000 pytest -s -m slow -k skewed"""
    random, (draw, mean) = np.random.default_rng(0), SKEWED[shape]
    outcomes = []
    for _ in range(SIMULATIONS):
        old, same, more = (measured_run(m=draw(random, size) * factor) for factor in (1, 1, 1.5))
        (low, high), own = wb.compare(old, more, on="m").interval, old._run.means["m"]
        outcomes.append(
            [
                wb.compare(old, same, on="m").verdict != "cannot tell",
                not low <= mean / 2 <= high,
                not own.low <= mean <= own.high,
            ]
        )
    false, missed, missed_own = np.sum(outcomes, axis=0)
    print(shape, size, np.mean(outcomes, axis=0))
    assert false <= binom.ppf(0.99, SIMULATIONS, 0.05)
    assert max(missed, missed_own) <= binom.ppf(0.99, SIMULATIONS, 0.07)


def test_among_many_metrics_that_are_noise_one_is_seldom_mentioned():
    random, mentioned = np.random.default_rng(0), 0
    for _ in range(SIMULATIONS):
        old, new = (measured_run(**{name: random.lognormal(0, 1, 20) for name in "abcdefgh"}) for _ in range(2))
        mentioned += (wb.compare(old, new).moves.verdict != "cannot tell").any()
    assert mentioned <= binom.ppf(0.99, SIMULATIONS, 0.05)


@given(st.integers(0, 40), st.integers(1, 40))
def test_the_interval_of_zeros_and_ones_is_clopper_and_pearsons(ones, zeros):
    values = np.array([1.0] * ones + [0.0] * zeros)
    sample = statistics.Clustered(values, np.ones(len(values)), np.zeros(len(values), int), 1)
    expected = beta.ppf(0.025, ones, zeros + 1) if ones else 0, beta.ppf(0.975, ones + 1, zeros)
    assert np.concatenate(statistics.mean_interval(sample, 0, 1, True)) == pytest.approx(expected, abs=1e-6)


def test_retrieval_that_stops_is_a_fall_whatever_else_is_measured(cases):
    v1 = numbered(cases, expected="yes", relevant=["d"]).run(retriever(1))
    for v2 in (cases.run(lambda text: "yes"), cases.run(retriever(5), metrics="recall@9")):
        with pytest.raises(AssertionError, match="Mean mrr fell from 1 to 0"):
            v2.gate(baseline=v1)


def test_a_class_is_not_lost_among_many_categories_nor_named_from_the_hold_out(cases):
    cases.extend(
        {"input": str(n), "expected": "fraud" if n < 10 else "ok", "category": f"c{n % 40}"} for n in range(200)
    )
    v1, v2 = cases.run(lambda t: "fraud" if 0 < int(t) < 35 else "ok"), cases.run(lambda t: "ok")
    assert repr(wb.compare(v1, v2)).startswith("Recall of fraud fell")
    for id in cases.cases.id[:10]:
        cases.edit(id, split="holdout")
    assert "fraud" not in repr(wb.compare(v1, v2))


def test_a_category_that_collapses_on_a_bounded_metric_fails_the_gate(cases):
    numbered(cases, 40)
    v1, v2 = (cases.run(lambda t, odd=odd: "xx" * (int(t) % 2 == odd), metrics=[length]) for odd in (0, 1))
    with pytest.raises(AssertionError, match="length: The category a fell from 2 to 0"):
        v2.gate(at_least={"length": 1}, baseline=v1)


def test_an_allowed_error_cannot_hide_the_fall_of_a_metric(cases):
    numbered(cases, 100)
    number = {"m": lambda output, case: float(output)}
    v1, v2 = (cases.score([usual] * 98 + ["nan", "100"], metrics=number) for usual in ("1", "0.2"))
    assert "the errors left out could overturn that" in repr(wb.compare(v1, v2)) and v2.pass_rate is None
    with pytest.raises(AssertionError, match=r"(?s)cannot be judged.*Mean m fell"):
        v2.gate(at_least={"m": 0}, baseline=v1, max_errors=1)
