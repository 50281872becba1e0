from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.analysis.runs import run_of


def test_failures_are_grouped_by_criterion_label_and_error_largest_first(cases):
    cases.extend({"input": f"a{n}", "must_contain": "sorry", "label": "tone"} for n in range(9))
    cases.extend({"input": f"b{n}", "max_words": 5, "label": "accuracy"} for n in range(4))
    patterns = cases.run(lambda text: 1 / 0 if text in ("b0", "b1") else "no", repeats=2).patterns()
    rows = patterns.rows.set_index(["by", "group"])
    assert list(rows["failures"]) == sorted(rows["failures"], reverse=True)
    assert rows.loc[("criterion", "must_contain"), "sentence"].startswith("9 of 11 failures miss the same criterion")
    assert rows.loc[("label", "accuracy"), "sentence"] == "2 of 11 failures have the label accuracy, which has 4 cases."
    assert rows.loc[("error", "target: ZeroDivisionError"), "examples"] == ["b0", "b1"]
    assert "9 of 11 failures miss" in repr(patterns)
    assert patterns.confusion is None


def test_failures_on_one_subject_cluster(cases):
    cards = ["My card has not arrived.", "When will my card arrive?", "I am still waiting for my card to arrive."]
    passwords = ["I forgot my password.", "How do I reset my password?"]
    cases.extend({"input": text, "must_contain": "yes"} for text in [*passwords, "Do you sell bicycles?", *cards])
    clusters = cases.run(lambda text: "no").patterns().rows.query("by == 'similar'")
    assert [set(examples) for examples in clusters["examples"]] == [set(cards), set(passwords)]


def test_a_classification_has_its_confusion_matrix(cases):
    answers = {"1": "**Cat.**", "2": "dog", "3": "dog", "4": "dog", "5": "a fish", "6": None}
    cases.extend({"input": text, "expected": "cat" if text < "4" else "dog"} for text in answers)
    patterns = cases.run(lambda text: answers[text]).patterns()
    assert patterns.confusion.to_dict("index") == {
        "cat": {"cat": 1, "dog": 2, "(other)": 0, "(error)": 0},
        "dog": {"cat": 0, "dog": 1, "(other)": 1, "(error)": 1},
    }
    assert "2 of 4 failures answer 'dog' where 'cat' is expected." in repr(patterns)


def test_the_page_keeps_text_as_text_and_the_hold_out_hidden(cases):
    cases.extend({"input": f"<img src={n}>", "expected": f"<i>{n % 2}", "label": "<b>"} for n in range(4))
    cases.extend({"input": f"secret {n}", "expected": "x", "split": "holdout"} for n in range(3))
    page = cases.run(lambda text: "<i>0").patterns()._repr_html_()
    assert "&lt;img src=1" in page
    assert "<img" not in page
    assert "<i>0" not in page
    held = cases.run(lambda text: "no", split="holdout").patterns()
    assert "secret" not in held._repr_html_() + repr(held)


def test_a_run_with_no_failures_says_so(cases):
    cases.add("a", expected="a")
    patterns = cases.run(str, name="v1").patterns()
    assert repr(patterns) == "v1: 0 failing cases."
    assert patterns.rows.empty


def test_flaky_cases_and_the_chance_that_every_try_passes():
    run = run_of(["PPP", "PPF", "FTP", "FFF", "UUU"])
    assert run.flaky[["id", "passed", "tries"]].values.tolist() == [["c2", 1, 3], ["c1", 2, 3]]
    assert run.pass_all() == 0.25
    assert "All 3 tries pass for 25% of cases; 2 flaky cases." in repr(run)
    with pytest.raises(wb.WorkbenchError, match="repeats=4"):
        run.pass_all(4)


@given(st.lists(st.text("PF", min_size=4, max_size=4), min_size=1, max_size=6), st.integers(1, 4))
def test_pass_all_is_the_share_of_all_draws_of_k_that_pass(marks, k):
    draws = ["F" not in draw for case in marks for draw in combinations(case, k)]
    assert run_of(marks).pass_all(k) == pytest.approx(sum(draws) / len(draws))


def test_a_class_is_matched_as_expected_matches_it(cases):
    cases.extend({"input": str(n), "expected": n % 2} for n in range(4))
    assert cases.run(lambda text: "1.0").patterns().confusion["1"].tolist() == [2, 2]
