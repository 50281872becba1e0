import json

import pytest

import workbench as wb
from tests.judging import judge_by
from workbench.widgets.review import Review


def echo(text):
    return wb.Output(f"reply to {text}", context=["a passage"])


@pytest.fixture
def run(cases):
    """The judge passes q0 to q5 and fails q6 to q11."""
    cases.extend({"id": f"q{n}", "input": str(n), "rubric": "Is right."} for n in range(12))
    return cases.run(echo, name="v1", judge=wb.Judge(judge_by(lambda seen: 9 if int(seen["input"]) < 6 else 2)))


def opened(run):
    """A review, and the outputs that it has yet to ask about."""
    review = Review(run._store, run._stored)
    route, start = review.route()
    return review, route[start:]


def result(run, review, position):
    return run.results.set_index("id").loc[review.row(position)["id"]]


def test_an_answer_is_stored_at_once_as_a_sampled_mark_with_its_note(run):
    review, (first, *_) = opened(run)
    review.answer(first, False, "Invents a policy.")
    assert list(result(run, review, first)[["status", "marked", "mark_note"]]) == [
        "fail",
        "sampled",
        "Invents a policy.",
    ]


def test_the_browser_is_told_the_same_whatever_the_verdict_until_the_person_has_answered(run):
    (review, waiting), told = opened(run), set()
    for position in waiting:
        page, row = review.page(position), review.row(position)
        html = page["html"].replace(f">{row['input']}<", "><").replace(row["output"], "")
        told.add(json.dumps(page | {"position": 0, "html": html}))
    assert len(told) == 1
    assert "because" not in told.pop()


def test_an_answered_output_shows_both_verdicts_and_can_be_changed(run):
    review, (first, *_) = opened(run)
    against = review.row(first)["status"] != "pass"
    review.answer(first, against, "Mine.")
    page = review.page(first)
    assert (page["passed"], page["note"]) == (against, "Mine.")
    assert all("they disagree" in page[part] and "because" in page[part] for part in ("html", "previous"))
    review.answer(first, not against)
    assert "they agree" in review.page(first)["html"]


def test_reopening_resumes_at_the_first_output_with_no_mark(run):
    review, waiting = opened(run)
    review.answer(waiting[0], True)
    review.answer(waiting[2], True)
    again, left = opened(run)
    assert (left, again.progress()["marked"]) == ([waiting[1], *waiting[3:]], 2)


def test_a_picked_mark_joins_the_sample_only_when_the_draw_reaches_it(run):
    review, (first, second, third, *_) = opened(run)
    run.mark(review.row(second)["id"], False, note="Picked out.")
    review.reach(first)
    review.answer(second, False, "Picked out, and gone back to.")
    assert result(run, review, second)["marked"] == "picked"
    review.reach(third)
    marked = result(run, review, second)[["status", "marked", "mark_note"]]
    assert list(marked) == ["fail", "sampled", "Picked out, and gone back to."]


def test_carried_marks_are_not_asked_for_again(run):
    for id in run.results["id"]:
        run.mark(id, True)
    later = run.rescore()
    review, waiting = opened(later)
    assert waiting == []
    review.reach(None)
    assert set(later.results["marked"]) == {"sampled"}


def test_equal_repeats_are_asked_about_once(cases):
    cases.extend([{"input": "a"}, {"input": "b"}])
    review, waiting = opened(cases.run(echo, repeats=3))
    for position in waiting:
        review.answer(position, True)
    assert (len(waiting), review.progress()["marked"]) == (2, 6)


def test_the_end_counts_the_skipped_and_points_to_calibration(run):
    review, (skipped, *others) = opened(run)
    for position in others:
        review.answer(position, review.row(position)["status"] == "pass")
    assert "11 outputs marked, 1 skipped" in review.progress()["finished"]
    review.answer(skipped, review.row(skipped)["status"] == "pass")
    assert all(words in review.progress()["finished"] for words in ("Every output is marked", ".calibration()"))
    assert run.calibration().corrected_rate == 0.5


def test_a_set_with_no_criteria_is_scored_by_review_alone(cases):
    cases.extend([{"input": "a"}, {"input": "b"}])
    run = cases.run(echo)
    review, (first, second) = opened(run)
    review.answer(first, True)
    review.answer(second, False)
    assert run.pass_rate == 0.5


def test_a_run_whose_target_always_crashed_has_nothing_to_review(cases):
    cases.add("a", expected="b")
    review, _ = opened(cases.run(lambda text: 1 / 0))
    assert "no outputs to review" in review.progress()["finished"]


def test_the_label_and_criteria_are_edited_from_typed_text(cases, run):
    review, _ = opened(run)
    review.edit(0, {"label": "retrieval", "must_contain": "30 days\nls | grep", "rubric": ""}, {})
    assert cases.cases.loc[0, ["label", "must_contain"]].tolist() == ["retrieval", ["30 days", "ls | grep"]]
    assert review.page(0)["cells"]["rubric"] == ""
    assert ".rescore()" in review.page(0)["html"]


@pytest.mark.parametrize(
    ("cells", "seen", "says"),
    [({"tone": "Warm", "max_words": "lots"}, {}, "max_words"), ({"rubric": "New"}, {"rubric": "Old"}, "elsewhere")],
)
def test_one_bad_or_outdated_cell_rejects_the_whole_edit(cases, run, cells, seen, says):
    before = cases.version
    with pytest.raises(wb.WorkbenchError, match=says):
        opened(run)[0].edit(0, cells, seen)
    assert cases.version == before


def test_the_output_can_become_the_reference_unless_the_case_now_asks_something_else(cases, run):
    cases.edit("q0", reference="the old one")
    review, _ = opened(run)
    review.take_as_reference(0, {})
    assert cases.cases.loc[0, "reference"] == "reply to 0"
    review.edit(1, {"label": "tone"}, {})
    review.undo(0)
    assert cases.cases.loc[1, "label"] == "tone"
    assert cases.cases.loc[0, "reference"] == "the old one"
    cases.edit("q0", input="another question")
    with pytest.raises(wb.WorkbenchError, match="Run it again"):
        review.take_as_reference(0, {})


def test_an_empty_output_does_not_wipe_the_reference(cases):
    cases.add("a", reference="b")
    review, _ = opened(cases.run(lambda text: "", judge=wb.Judge(judge_by(lambda seen: 1))))
    with pytest.raises(wb.WorkbenchError, match="empty"):
        review.take_as_reference(0, {})
    assert list(cases.cases["reference"]) == ["b"]


def test_markup_stays_text(cases):
    cases.add("<img src=1>", expected="x")
    review, _ = opened(cases.run(echo))
    review.answer(0, True)
    page = review.page(0)
    assert all("&lt;img" in page[part] and "<img" not in page[part] for part in ("html", "previous"))
