import json

import pytest

import workbench as wb
from tests.judging import judge_by
from workbench.widgets.reviewing import Review


def echo(text):
    return wb.Output(f"reply to {text}", context=["a passage"])


@pytest.fixture
def run(cases):
    """The judge passes q0 to q5 and fails q6 to q11."""
    cases.extend({"id": f"q{n}", "input": str(n), "rubric": "Is right."} for n in range(12))
    return cases.run(echo, name="v1", judge=wb.Judge(judge_by(lambda seen: 9 if int(seen["input"]) < 6 else 2)))


def opened(run):
    return Review(run._store, run._stored)


def result(run, id):
    return run.results.set_index("id").loc[id]


def test_an_answer_is_stored_at_once_as_a_sampled_mark_with_its_note(run):
    review = opened(run)
    first = review.row["id"]
    review.answer(False, "Invents a policy.")
    assert list(result(run, first)[["status", "marked", "mark_note"]]) == ["fail", "sampled", "Invents a policy."]
    assert review.row["id"] != first


def test_the_browser_is_told_the_same_whatever_the_verdict_until_the_person_has_answered(run):
    review, views = opened(run), set()
    while row := review.row:
        view = review.view()
        page = view["page"].replace(f">{row['input']}<", "><").replace(row["output"], "")
        views.add(json.dumps(view | {"place": 0, "page": page}))
        review.skip()
    assert len(views) == 1
    assert "because" not in views.pop()


def test_the_verdict_on_an_answered_row_is_shown_beside_the_next_output(run):
    review = opened(run)
    review.answer(review.row["status"] != "pass")
    view = review.view()
    assert "they disagree" in view["previous"] and "because" in view["previous"]
    assert "because" not in view["page"]


def test_going_back_to_a_skipped_row_reveals_nothing_and_to_an_answered_one_lets_it_be_changed(run):
    review = opened(run)
    first = review.row["id"]
    review.answer(True, "Fine.")
    review.skip()
    review.back()
    assert "because" not in json.dumps(review.view())
    review.back()
    assert "because" in review.view()["page"] and review.view()["note"] == "Fine."
    review.answer(False)
    assert result(run, first)["status"] == "fail"


def test_reopening_resumes_at_the_first_output_with_no_mark(run):
    review = opened(run)
    review.answer(True)
    review.answer(True)
    again = opened(run)
    assert (again.row["id"], again.view()["marked"]) == (review.row["id"], 2)


def test_a_picked_mark_joins_the_sample_only_when_the_draw_reaches_it(run):
    scout = opened(run)
    scout.skip()
    second = scout.row["id"]
    run.mark(second, False, note="Picked out.")
    review = opened(run)
    assert result(run, second)["marked"] == "picked"
    review.answer(True)
    assert review.place == 2
    assert list(result(run, second)[["status", "marked", "mark_note"]]) == ["fail", "sampled", "Picked out."]


def test_carried_marks_are_not_asked_for_again(run):
    for id in run.results["id"]:
        run.mark(id, True)
    later = run.rescore()
    assert opened(later).row is None
    assert set(later.results["marked"]) == {"sampled"}


def test_the_end_counts_the_skipped_and_points_to_calibration(run):
    review = opened(run)
    review.skip()
    while review.row:
        review.answer(review.row["status"] == "pass")
    assert "11 outputs marked, 1 skipped" in review.view()["page"]
    review.resume()
    review.answer(review.row["status"] == "pass")
    assert "Every output is marked" in review.view()["page"] and ".calibration()" in review.view()["page"]
    assert run.calibration().corrected_rate == 0.5


def test_a_set_with_no_criteria_is_scored_by_review_alone(cases):
    cases.extend([{"input": "a"}, {"input": "b"}])
    run = cases.run(echo)
    review = opened(run)
    review.answer(True)
    review.answer(False)
    assert run.pass_rate == 0.5


def test_a_run_whose_target_always_crashed_has_nothing_to_review(cases):
    cases.add("a", expected="b")
    assert "no outputs to review" in opened(cases.run(lambda text: 1 / 0)).view()["page"]


def test_the_label_and_criteria_are_edited_from_typed_text(cases, run):
    review = opened(run)
    review.edit({"label": "retrieval", "must_contain": "30 days\nreceipt", "rubric": ""})
    case = cases.cases.set_index("id").loc[review.row["id"]]
    assert (case["label"], list(case["must_contain"])) == ("retrieval", ["30 days", "receipt"])
    assert review.view()["cells"]["rubric"] == ""
    assert ".rescore()" in review.view()["page"]


def test_one_bad_cell_rejects_the_whole_edit(cases, run):
    before = cases.version
    with pytest.raises(wb.WorkbenchError, match="max_words"):
        opened(run).edit({"tone": "Warm", "max_words": "lots"})
    assert cases.version == before


def test_the_output_can_become_the_reference_unless_the_case_now_asks_something_else(cases, run):
    review = opened(run)
    review.take_as_reference()
    assert cases.cases.set_index("id").loc[review.row["id"], "reference"] == review.row["output"]
    cases.edit(review.row["id"], input="another question")
    with pytest.raises(wb.WorkbenchError, match="Run it again"):
        review.take_as_reference()


def test_an_empty_output_does_not_wipe_the_reference(cases):
    cases.add("a", reference="b")
    review = opened(cases.run(lambda text: "", judge=wb.Judge(judge_by(lambda seen: 1))))
    with pytest.raises(wb.WorkbenchError, match="empty"):
        review.take_as_reference()
    assert list(cases.cases["reference"]) == ["b"]


def test_markup_stays_text(cases):
    cases.extend([{"input": "<img src=1>", "expected": "x"}, {"input": "<img src=2>", "expected": "x"}])
    review = opened(cases.run(echo))
    review.answer(True)
    view = review.view()
    assert all("&lt;img" in view[part] and "<img" not in view[part] for part in ("page", "previous"))
