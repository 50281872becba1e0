import numpy as np
import pytest

import workbench as wb
from tests.analysis.runs import run_of
from workbench.analysis.statistics import holm


def compared(before, after, **fields):
    return wb.compare(run_of(before, **fields), run_of(after, "v2", **fields))


def test_holm_steps_down_and_never_lets_a_larger_p_value_overtake():
    assert holm(np.array([0.04, 0.01, 0.03, 0.005, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])


def test_a_gain_that_hides_a_loss_is_flagged_everywhere(tmp_path):
    change = compared("F" * 30 + "P" * 8, "P" * 30 + "F" * 8, label=["tone"] * 30 + ["safety"] * 8)
    assert change.verdict == "better"
    assert change.slices.iloc[0].tolist() == ["label", "safety", 8, 0, 8, -1, pytest.approx(2 / 2**8), "worse"]
    for text in (repr(change), change._repr_html_(), change.markdown(), change.report("a.html").read_text("utf-8")):
        assert "A gain in tone hides a loss in safety." in text
        assert "v2 is worse in label safety (-100 points on 8 cases), and better in label tone" in text


def test_a_loss_that_could_be_chance_is_pointed_out_and_not_claimed():
    change = compared("F" * 8 + "PP", "P" * 8 + "FP", label=["tone"] * 8 + ["safety"] * 2)
    assert "may hide a loss in label safety (-50 points on 2 cases)" in repr(change)
    assert list(change.slices["verdict"]) == ["cannot tell", "better"]


def test_nothing_is_hidden_when_no_label_falls_or_the_total_shows_it():
    assert "hide" not in repr(compared("FFPP", "PPPP", label="aabb"))
    assert "hide" not in repr(compared("F" + "P" * 12, "P" + "F" * 12, label="a" + "b" * 12))


@pytest.mark.parametrize(("others", "verdict"), [("b" * 9, "better"), ("bcdefghij", "cannot tell")])
def test_the_same_change_in_a_slice_counts_for_less_among_many(others, verdict):
    change = compared("F" * 7 + "P" * 9, "P" * 16, label="a" * 7 + others)
    found = change.slices.set_index("group").loc["a"]
    assert (found["verdict"], found["p_value"]) == (verdict, pytest.approx((1 + len(set(others))) * 2 / 2**7))


def test_errors_that_could_overturn_a_slice_withhold_its_claim():
    change = compared("F" * 7 + "PPP", "P" * 7 + "EEP", label="a" * 9 + "b")
    assert set(change.slices["verdict"]) == {"cannot tell"}


def test_runs_that_were_scored_differently_have_no_slices():
    old = run_of("FF", label="ab", info={"checks": [{"name": "short"}]})
    assert wb.compare(old, run_of("PP", "v2", label="ab")).slices.empty


@pytest.mark.parametrize("repeats", [1, 3])
def test_two_runs_of_one_noisy_target_are_seldom_told_apart_as_a_whole_or_in_any_slice(repeats):
    random, size, trials = np.random.default_rng(0), 120, 400
    chance, labels = random.beta(2, 1, (size, 1)), "abcd" * (size // 4)
    whole = sliced = 0
    for _ in range(trials):
        change = compared(*np.where(random.random((2, size, repeats)) < chance, "P", "F").tolist(), label=labels)
        whole += change.verdict != "cannot tell"
        sliced += (change.slices["verdict"] != "cannot tell").any()
    print(f"{repeats} repeats: false verdicts {whole / trials:.2%}, any false claim on a slice {sliced / trials:.2%}")
    assert max(whole, sliced) <= 0.05 * trials
