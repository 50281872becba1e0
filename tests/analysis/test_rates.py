from statistics import mean

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.analysis.runs import run_of
from workbench.cases.results import Criterion


@pytest.mark.parametrize(("marks", "interval"), [("P" * 15, (0.796, 1)), ("P" * 17 + "FFF", (0.640, 0.948))])
def test_a_rate_carries_its_wilson_interval(marks, interval):
    assert run_of(marks).interval == pytest.approx(interval, abs=0.0005)


def test_errors_count_against_the_rate_and_unscored_cases_do_not():
    assert run_of("P" * 8 + "TEUUU").pass_rate == 0.8
    assert run_of("UU").pass_rate is None


def test_the_interval_counts_cases_and_not_calls():
    assert run_of(["PPPPP"] * 15).interval == run_of("P" * 15).interval


def test_repeats_are_averaged_per_case_first():
    run = run_of(["PPP", "F"], score=[10, 2])
    assert (run.pass_rate, run.mean_score) == (0.5, 6)


def test_groups_come_worst_first_and_cases_without_a_value_are_one_of_them():
    rates = run_of("PFTPU", label=["a", "b", None, "b", "c"]).rates(by="label")
    assert list(rates.index) == ["(none)", "b", "a", "c"]
    assert list(rates) == ["passed", "failed", "errors", "unscored", "rate", "low", "high"]
    assert rates.iloc[:, :4].to_numpy().tolist() == [[0, 0, 1, 0], [1, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1]]
    assert rates.loc["c", ["rate", "low", "high"]].isna().all()


def test_categories_roll_up_by_depth():
    run = run_of("PFP", category=["billing/refund", "billing/tax/vat", "sales"])
    assert len(run.rates(by="category")) == 3
    assert run.rates(by="category", depth=1)["rate"].to_dict() == {"billing": 0.5, "sales": 1}


def test_each_criterion_is_rated_by_its_own_verdicts():
    criteria = [[Criterion("tone", True), Criterion("expected", False)], [Criterion("tone", None)], None]
    rates = run_of("FJT", criteria=criteria).rates(by="criterion")
    assert rates["rate"].to_dict() == {"tone": 0.5, "expected": 0, "(none)": 0}
    assert rates["errors"].to_dict() == {"tone": 1, "expected": 0, "(none)": 1}


@given(st.lists(st.tuples(st.text("PFTU", min_size=1, max_size=3), st.lists(st.sampled_from("abc"))), min_size=1))
def test_rates_by_tag_agree_with_counting_one_by_one(cases):
    expected = {}
    for marks, tags in cases:
        for tag in set(tags) or {"(none)"}:
            if scored := marks.replace("U", ""):
                expected.setdefault(tag, []).append(scored.count("P") / len(scored))
    run = run_of([marks for marks, _ in cases], tags=[tags or None for _, tags in cases])
    found = run.rates(by="tags")["rate"].dropna().to_dict()
    assert found == pytest.approx({tag: mean(rates) for tag, rates in expected.items()})


@pytest.mark.parametrize(
    ("asked", "remedy"),
    [({"by": "catgory"}, "'category'"), ({"by": "category", "depth": 0}, "1 or more"), ({"depth": 1}, "Leave it out")],
)
def test_a_grouping_that_does_not_exist_is_refused(asked, remedy):
    with pytest.raises(wb.WorkbenchError, match=remedy):
        run_of("P").rates(**asked)
