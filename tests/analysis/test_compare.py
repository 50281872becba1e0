import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench as wb
from tests.analysis.runs import run_of


def compared(before, after):
    return wb.compare(run_of(before), run_of(after, "v2"))


def test_four_fixed_and_one_broken_of_twenty_is_noise():
    change = compared("FFFFP" + "P" * 15, "PPPPF" + "P" * 15)
    assert (change.verdict, change.delta, change.p_value) == ("cannot tell", 0.15, pytest.approx(0.375))
    assert (list(change.fixed.id), list(change.broken.id)) == (["c0", "c1", "c2", "c3"], ["c4"])
    assert change.broken[["output_before", "output_after"]].to_numpy().tolist() == [["yes", "no"]]
    assert "p = 0.375" in repr(change)
    assert "It would take about 98 cases" in repr(change)


def test_six_fixed_and_none_broken_is_better():
    change = compared("F" * 6 + "P" * 14, "P" * 20)
    assert (change.verdict, change.p_value) == ("better", pytest.approx(2 / 2**6))
    assert repr(change).startswith("v2 is better than v1: it fixes 6 cases and breaks 0. Pass rate 70% → 100% on 20")
    assert "p = 0.031" in repr(change)
    assert change.broken.empty
    assert "id" in change.excluded


def test_repeats_are_not_more_cases():
    assert compared(["FFFFF"] * 3, ["PPPPP"] * 3).p_value == pytest.approx(0.25)


def test_edited_and_added_cases_are_excluded_but_not_annotated_ones(cases):
    ids = [cases.add(text, expected=text) for text in "abcd"]
    v1 = cases.run(lambda text: text, name="v1")
    cases.edit(ids[0], expected="z")
    cases.edit(ids[1], notes="checked", tags=["new"], label="tone")
    added = [cases.add(text, expected=text) for text in "ef"]
    change = wb.compare(v1, cases.run(lambda text: text, name="v2"))
    assert dict(zip(change.excluded.id, change.excluded.reason, strict=True)) == {
        ids[0]: "expected changed between the runs",
        **dict.fromkeys(added, "only in v2"),
    }
    assert change.rates(by="label").loc["tone"].to_dict() == {"v1": 1, "v2": 1, "delta": 0, "cases": 1}


def test_the_order_of_json_keys_is_no_edit():
    v1 = run_of("PP", vars=[{"a": 1, "b": 2}, {"a": 1}])
    assert list(wb.compare(v1, run_of("PP", vars=[{"b": 2, "a": 1}, {"a": True}])).excluded.id) == ["c1"]


def test_crashes_of_the_target_are_broken_cases(cases):
    cases.extend({"input": str(n), "expected": "1"} for n in range(20))
    change = wb.compare(cases.run(lambda text: 1), cases.run(lambda text: 1 // (int(text) % 2)))
    assert (change.verdict, len(change.broken), len(change.excluded)) == ("worse", 10, 0)


def test_other_errors_are_excluded_and_withhold_a_verdict_that_they_could_overturn():
    fragile = compared("F" * 6 + "PP", "P" * 6 + "EJ")
    assert (fragile.verdict, fragile.p_value < 0.05) == ("cannot tell", True)
    assert list(fragile.excluded.reason) == ["provider error in v2", "judge error in v2"]
    assert "The 2 errors left out could overturn that" in repr(fragile)
    assert compared("F" * 12 + "PP", "P" * 12 + "EJ").verdict == "better"


def test_a_lost_repeat_leaves_its_case_in_but_still_counts_against_the_verdict():
    change = compared(["FE"] * 6, ["PE"] * 6)
    assert (change.verdict, len(change.fixed), len(change.excluded)) == ("cannot tell", 6, 0)


@settings(max_examples=150)
@given(st.lists(st.sampled_from(["FP"] * 8 + ["PP", "PF", "PT", "PE", "JP", "EE", "UU"]), min_size=1, max_size=40))
def test_a_comparison_is_consistent_with_itself_and_with_its_mirror(pairs):
    before, after = zip(*pairs, strict=True)
    change, mirror = compared(before, after), compared(after, before)
    low, high = change.interval
    assert change.verdict == ("better" if low > 0 else "worse" if high < 0 else "cannot tell")
    assert mirror.interval == pytest.approx((-high, -low))
    assert len(change.fixed) == len(mirror.broken) == pairs.count("FP")
    assert len(change.excluded) == sum(pair in ("PE", "JP", "EE", "UU") for pair in pairs)


def judge(model="a", rubric=None):
    return {"judge": {"model": {"model": model}, "rubric": rubric}}


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ({}, {"checks": [{"name": "short", "code": "1"}]}, "cannot tell"),
        ({"checks": [{"name": "short", "code": "0"}]}, {"checks": [{"name": "short", "code": "1"}]}, "cannot tell"),
        (judge(), judge("b"), "cannot tell"),
        ({}, judge(rubric="Kind"), "cannot tell"),
        ({}, judge(), "better"),
        (judge(rubric="Kind"), judge(rubric="Kind"), "better"),
    ],
)
def test_runs_scored_differently_get_no_verdict(before, after, verdict):
    change = wb.compare(run_of("F" * 9, info=before, tone="x" * 9), run_of("P" * 9, "v2", info=after, tone="x" * 9))
    assert change.verdict == verdict
    assert ("rescore" in repr(change)) == (change.interval[0] < 0) == (verdict == "cannot tell")


def test_scores_can_show_what_passes_cannot():
    v1, v2 = run_of("P" * 8, score=[7] * 8), run_of("P" * 8, "v2", score=[9] * 8)
    change = wb.compare(v1, v2, on="score")
    assert (change.verdict, change.delta, wb.compare(v1, v2).verdict) == ("better", 2, "cannot tell")
    page = wb.compare(v1, v2)._repr_html_()
    assert "Cannot tell v2 from v1" in page
    assert "v2 is better than v1 on score" in page


def test_a_crash_has_the_lowest_score_if_the_case_is_judged():
    v1, v2 = run_of("PP", rubric=["Kind", None], score=[8, None]), run_of("TT", "v2", rubric=["Kind", None])
    change = wb.compare(v1, v2, on="score")
    assert (change.delta, list(change.excluded.id)) == (-7, ["c1"])


def test_with_more_runs_the_last_is_set_against_the_first_and_all_are_rated():
    change = wb.compare(run_of("FFFFFF"), run_of("PFPE", "v2"), run_of("PPPPPP", "v3"))
    assert change.verdict == "better"
    rates = change.rates(by="kind").loc["(none)"].to_dict()
    assert rates == pytest.approx({"v1": 0, "v2": 2 / 3, "v3": 1, "delta": 1, "cases": 3})


def test_runs_of_one_name_stay_apart():
    assert list(wb.compare(run_of("F"), run_of("P")).rates()) == ["v1 #1", "v1 #2", "delta", "cases"]


def test_runs_with_nothing_in_common_say_so():
    change = wb.compare(run_of("P", id=["a"]), run_of("P", "v2", id=["b"]))
    assert (change.verdict, change.delta, len(change.excluded)) == ("cannot tell", None, 2)
    assert "no case can be compared" in change._repr_html_()
    assert change.rates().empty
    assert not change.chart().data[0].x


@pytest.mark.parametrize(
    ("other", "on", "remedy"),
    [("v2", "pass", r"\.runs\[name\]"), (None, "scores", "Did you mean 'score'"), (None, "score", "Leave it out")],
)
def test_what_cannot_be_compared_is_refused(other, on, remedy):
    with pytest.raises(wb.WorkbenchError, match=remedy):
        wb.compare(run_of("P"), other or run_of("P"), on=on)
