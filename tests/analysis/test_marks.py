import shutil
from itertools import product

import numpy as np
import pytest

import workbench as wb
from workbench.analysis.calibration import corrected_rate
from workbench.analysis.review import review_order
from workbench.analysis.samples import Stratum


@pytest.fixture
def run(cases):
    """The automatic verdict passes cases 0 to 79 and fails 80 to 99."""
    cases.extend({"id": str(n), "input": str(n), "expected": "ok"} for n in range(100))
    return cases.run(lambda text: "ok" if int(text) < 80 else "no", name="v1")


def mark(run, passed, failed, sampled=True):
    for id in passed:
        run.mark(str(id), True, sampled=sampled)
    for id in failed:
        run.mark(str(id), False, sampled=sampled)


def test_a_mark_sets_the_status_and_keeps_the_automatic_verdict(cases, run):
    run.mark("99", True, note="Fine by me")
    row = cases.runs["v1"].results.iloc[99]
    assert (row.status, row.auto_status, row.mark_note) == ("pass", "fail", "Fine by me")
    assert run.pass_rate == pytest.approx(0.81)
    assert "1 row marked" in repr(run)
    run.mark("99", None)
    assert run.pass_rate == pytest.approx(0.8)


def test_a_mark_carries_over_only_to_the_same_input_criteria_and_output(cases, run):
    mark(run, [96, 97, 98, 99], [])
    cases.edit("96", input="096")
    cases.edit("97", expected="yes")
    cases.edit("99", label="tone")
    later = cases.run(lambda text: "nope" if text == "98" else "no")
    assert list(later.results.query("status == 'pass'").id) == ["99"]
    assert "marks of v1 left out: they count once run-2 is reviewed too" in repr(wb.compare(run, later))


def test_marks_travel_with_the_files_in_git(cases, run, tmp_path):
    run.mark("99", True)
    (tmp_path / "clone").mkdir()
    for name in ("cases.jsonl", "marks.jsonl"):
        shutil.copy(cases.path / name, tmp_path / "clone")
    assert wb.EvalSet(tmp_path / "clone").run(lambda _: "no").pass_rate == pytest.approx(0.01)


@pytest.mark.parametrize(("damage", "kept"), [(lambda data: data[:-9], 0.81), (lambda data: data[:-1], 0.82)])
def test_marking_goes_on_after_an_unended_last_line(cases, run, damage, kept):
    run.mark("99", True)
    file = cases.path / "marks.jsonl"
    file.write_bytes(damage(file.read_bytes()))
    run.mark("98", True)
    assert run.pass_rate == pytest.approx(kept)


def test_review_alone_scores_a_set_without_criteria(cases):
    cases.extend({"id": text, "input": text} for text in "abc")
    run = cases.run(str)
    mark(run, "a", "b")
    assert (run.pass_rate, list(run.results.status)) == (0.5, ["pass", "fail", "unscored"])
    assert run.calibration().agreement is None


def test_what_cannot_be_marked_says_why(cases):
    id, crash = cases.add("a"), cases.add("crash")
    outputs = iter("xy")
    run = cases.run(lambda text: 1 / 0 if text == "crash" else next(outputs), repeats=2)
    for arguments, says in (((id, True), "repeat="), ((crash, True), "no output"), (("nope", True), "no result")):
        with pytest.raises(wb.WorkbenchError, match=says):
            run.mark(*arguments)
    with pytest.raises(wb.WorkbenchError, match="not a verdict"):
        run.mark(id, "fail", repeat=0)
    run.mark(id, True, repeat=1)
    assert list(run.results.status[:2]) == ["unscored", "pass"]


def test_the_corrected_rate_weighs_each_verdict_by_its_share(run):
    mark(run, [*range(9), *range(80, 84)], [9, *range(84, 96)])
    found = run.calibration()
    assert found.confusion.to_numpy().tolist() == [[9, 1], [4, 12]]
    assert found.agreement == pytest.approx(21 / 26)
    chance = (10 * 13 + 16 * 13) / 26**2
    assert found.kappa == pytest.approx((21 / 26 - chance) / (1 - chance))
    assert found.corrected_rate == pytest.approx(0.8 * 9 / 10 + 0.2 * 4 / 16)
    assert found.interval[0] < found.corrected_rate < found.interval[1]
    assert list(found.disagreements.id) == ["9", "80", "81", "82", "83"]
    assert "too strict" in found._repr_html_()


def test_picked_marks_count_towards_agreement_only_unless_every_row_is_marked(run):
    mark(run, range(10), range(80, 90), sampled=False)
    found = run.calibration()
    assert (found.agreement, found.corrected_rate, found.interval) == (1, None, None)
    assert "5 more rows that it passed and 5 more rows that it failed" in repr(found)
    mark(run, range(10, 70), [*range(70, 80), *range(90, 100)], sampled=False)
    assert run.calibration().corrected_rate == pytest.approx(0.7)


def test_a_judge_no_better_than_chance_is_called_that(run):
    mark(run, [*range(5), *range(80, 85)], [*range(5, 10), *range(85, 90)])
    assert "no better than chance" in repr(run.calibration())


def test_a_short_review_samples_both_verdicts_and_a_long_one_reaches_every_row(run):
    order = review_order(run._run)
    assert sorted(order) == list(range(100))
    assert sum(position >= 80 for position in order[:20]) == 10
    assert order == review_order(run._run)


@pytest.mark.parametrize(
    ("cases", "of_passes", "of_fails"),
    [(40, 5, 5), (60, 10, 10), (200, 5, 40), (1000, 20, 150), (300, 100, 100), (80, 80, 80)],
)
def test_the_corrected_interval_covers_the_true_rate(cases, of_passes, of_fails):
    rng = np.random.default_rng(cases)
    for rate, (sensitivity, specificity) in product((0.2, 0.5, 0.8, 0.95), ((0.95, 0.95), (0.9, 0.5), (0.6, 0.6))):
        covered = []
        for _ in range(300):
            truth = rng.random(cases) < rate
            judged = rng.random(cases) < np.where(truth, sensitivity, 1 - specificity)
            samples = ((truth[judged], of_passes), (truth[~judged], of_fails))
            strata = [Stratum(len(rows), len(rows[:n]), int(rows[:n].sum())) for rows, n in samples]
            _, low, high = corrected_rate(strata, cases)
            covered.append(low <= rate <= high)
        assert np.mean(covered) >= 0.93, (rate, sensitivity, specificity)
