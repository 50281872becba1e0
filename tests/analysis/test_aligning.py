"""From people's marks and notes to a judge that agrees with them."""

import itertools
import json
import subprocess
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.judging import criteria_in, evidence, grades, judge_by
from workbench.analysis.calibration import true_rates
from workbench.widgets.review import Review


def numbered(cases, n=20):
    cases.extend({"id": str(i), "input": str(i)} for i in range(n))
    return cases


def failing(*numbers, rubric="Is right."):
    return wb.Judge(judge_by(lambda seen: 1 if int(seen["input"]) in numbers else 9), rubric=rubric)


def test_marks_outlive_the_judge_and_the_checks(cases):
    run = numbered(cases).run(str, judge=failing(0))
    for n in range(20):
        run.mark(str(n), n > 1)
    later = run.rescore(judge=failing(0, 1, rubric="Is right"), checks=[lambda output, case: True])
    assert (len(later.marks), run.calibration().true_negative_rate, later.calibration().true_negative_rate) == (
        20,
        0.5,
        1,
    )


def test_nobodys_mark_replaces_anothers_and_a_dispute_keeps_the_automatic_verdict(cases):
    run = numbered(cases).run(str, judge=failing(0))
    for n in range(10):
        run.mark(str(n), False, "Wrong.", by="first")
        run.mark(str(n), n < 4, by="second")
    assert list(run.results.status[:6]) == ["fail", "pass", "pass", "pass", "fail", "fail"]
    assert (run.results.disputed.sum(), len(run.marks)) == (4, 20) and "disagree on 4 rows" in repr(run)
    found = run.calibration()
    assert found.raters.to_dict("records") == [
        {"first": "first", "second": "second", "cases": 10, "agreement": 0.6, "kappa": 0}
    ]
    assert found.confusion.to_numpy().sum() == 6 and "first and second agree on 6 of 10" in repr(found)
    assert len(Review(run._store, run._stored, {"disputed": True}).route()[0]) == 4


def test_the_author_is_gits_user_and_two_branches_marks_merge(cases):
    def git(*arguments):
        subprocess.run(
            ["git", "-c", "user.email=a@example.com", *arguments], cwd=cases.path, check=True, capture_output=True
        )

    run = numbered(cases).run(str)
    for command in ("init -b main", "config user.name first", "add -A", "commit -m cases", "checkout -b other"):
        git(*command.split())
    for name, branch in (("second", "main"), (None, "main")):
        run.mark("0", name is None, by=name)
        git("add", "-A"), git("commit", "-m", "marks"), git("checkout", branch)
    git("merge", "other")
    assert sorted(zip(run.marks.by, run.marks.passed, strict=True)) == [("first", True), ("second", False)]


def test_equal_cases_keep_their_own_marks_and_equal_repeats_count_once(cases):
    cases.extend({"id": id, "input": "a", "expected": "a"} for id in "xy")
    run = cases.run(str, repeats=5)
    run.mark("x", True), run.mark("y", False)
    assert list(run.results.status) == ["pass"] * 5 + ["fail"] * 5
    assert (run.calibration().confusion.to_numpy().sum(), len(run.marks)) == (2, 2)


def test_a_marks_note_is_its_reason_and_a_note_needs_no_verdict(cases):
    run = numbered(cases, 3).run(str, judge=failing(1))
    run.mark("0", False, "Invents a policy."), run.mark("1", True)
    for typed in ("Too", "Too long."):
        run.note("2", typed)
    assert list(run.results.reason.fillna("")) == ["Invents a policy.", "", ""]
    assert (list(run.results.status), run.results.auto_reason[1]) == (["fail", "pass", "pass"], "rubric: because")
    assert len((cases.path / "marks.jsonl").read_text().splitlines()) == 3
    run.mark("2", False)
    assert run.results.reason[2] == "Too long."


def test_named_criteria_have_their_own_rates_marks_and_calibration(cases):
    def model(messages):
        asked = messages[-1]["content"]
        assert criteria_in(asked) == ["honest", "brief"]
        return json.dumps(
            json.loads(grades(["honest"], 9)) | json.loads(grades(["brief"], int(evidence(asked)["input"]) + 1))
        )

    run = numbered(cases, 10).run(
        str, name="v1", judge=wb.Judge(model, rubric={"honest": "Is true.", "brief": "Is short."})
    )
    assert run.rates("criterion").rate.to_dict() == {"brief": 0.5, "honest": 1}
    run.mark("0", True, criterion="brief"), run.mark("9", False, "A lie.", criterion="honest")
    assert (run.results.status[0], run.results.reason[9], run.results["check.honest"][9]) == (
        "pass",
        "honest: A lie.",
        False,
    )
    assert (run.calibration("brief").true_positive_rate, run.calibration("honest").true_negative_rate) == (0, 0)
    assert run.calibration().agreement is None
    with pytest.raises(wb.WorkbenchError, match="Did you mean 'brief'"):
        run.mark("0", True, criterion="breif")


def test_marks_are_weighted_by_their_chance_of_being_drawn_also_after_a_rescore(cases):
    """Of 200 outputs, 40 are bad. The judge catches 20 of those, and passes all else."""
    run = numbered(cases, 200).run(str, judge=failing(*range(20)))
    for n in [*range(20), *range(20, 200, 10)]:
        run.mark(str(n), n >= 40, sampled=True)
    found = run.calibration()
    assert (found.true_positive_rate, found.true_negative_rate) == (1, 0.5)
    assert repr(found).startswith("The judge passes 100% of good outputs") and "catches 50% of bad" in repr(found)
    later = run.rescore(judge=failing(*range(10), *range(20, 40))).calibration()
    assert (later.true_negative_rate, later.corrected_rate) == (0.75, pytest.approx(0.8))


@pytest.mark.parametrize(
    ("bad", "catches", "passes", "drawn"), [(0.2, 0.5, 0.95, 25), (0.5, 0.9, 0.7, 15), (0.1, 0.8, 0.9, 50)]
)
def test_the_intervals_of_the_two_rates_cover(bad, catches, passes, drawn):
    random, covered = np.random.default_rng(0), []
    for _ in range(200):
        good = random.random(400) > bad
        judged = random.random(400) < np.where(good, passes, 1 - catches)
        strata = [
            ((judged == v).sum(), Counter((v, bool(g)) for g in good[judged == v][:drawn])) for v in (True, False)
        ]
        found = zip(true_rates([strata]), (passes, catches), strict=True)
        covered.append([share is None or share.low <= truth <= share.high for share, truth in found])
    assert np.mean(covered, axis=0).min() >= 0.92


def test_another_rubric_is_tried_on_the_marked_outputs_alone(cases):
    asked = []

    def model(messages):
        asked.append(text := messages[-1]["content"])
        return grades(["rubric"], 1 if evidence(text)["input"] in text.split("described: ")[1].split("\n")[0] else 9)

    run = numbered(cases, 9).run(str, judge=wb.Judge(model, rubric="Not 0."))
    for n in range(4):
        run.mark(str(n), n == 3)
    tried = run.calibration().rejudge("Not 1 or 2.")
    assert (list(tried.fixed.id), list(tried.broken.id), len(asked), len(cases.runs.all)) == (["1", "2"], ["0"], 13, 1)
    assert repr(tried).startswith("Agreement 50% → 75%: 2 fixed, 1 broken.") and "Broken" in tried._repr_html_()


def test_an_output_is_never_its_own_example_nor_a_held_out_case_anyones(cases):
    topics = ["refund", "parcel", "password", "invoice", "battery", "voucher", "delivery"]
    cases.extend(
        [
            *({"id": topic, "input": f"Help with my {topic}"} for topic in topics),
            {"id": "copy", "input": "Help with my refund"},
        ]
    )
    run, shown = cases.run(str), {}
    for id in run.results.id:
        run.mark(id, False, f"note on {id}")

    def model(messages):
        shown[evidence(messages[-1]["content"])["input"]] = [
            e["note"][8:] for e in evidence(messages[0]["content"].split("next.")[1])
        ]
        return grades(["rubric"], 9)

    judge = wb.Judge(model, rubric="Helps.", examples=run)
    cases.edit("voucher", split="holdout")
    run.rescore(judge=judge)
    assert shown["Help with my parcel"][0] == "delivery" and {len(notes) for notes in shown.values()} == {4}
    assert not {"refund", "copy"} & set(shown["Help with my refund"])
    assert not [notes for asked, notes in shown.items() if "voucher" in notes or asked.split()[-1] in notes]


NOTES = [
    *("Made up a refund policy", "invents a 60-day refund policy", "The return policy it cites does not exist"),
    *("Rude to the customer", "rude and sarcastic tone", "Forgot the tracking number"),
]


def test_notes_are_grouped_and_accepting_a_group_labels_its_cases(cases):
    run = numbered(cases, 7).run(str)
    for n, note in enumerate(NOTES):
        run.mark(str(n), False, note) if n else run.note("0", note)
    run.mark("6", True, "A fine refund policy")
    cases.edit("2", label="safety")
    patterns = run.patterns()
    assert [sorted(ids) for ids in patterns.notes.ids] == [["0", "1", "2"], ["3", "4"], ["5"]]
    assert sorted(patterns.accept(0, "invented policy")) == ["0", "1"]
    assert run.rates().loc["invented policy", ["failed", "unscored"]].tolist() == [1, 1]

    def model(messages):
        return '{"name": "rudeness", "criterion": "Is polite."}' if "rude" in messages[-1]["content"] else "Sorry."

    assert run.patterns(model).rubric == {"rudeness": "Is polite."}


def test_a_turn_becomes_a_regression_case_with_its_history(cases, api):
    call = {"id": "c", "function": {"name": "find", "arguments": "{}"}}
    turns = [
        {"role": role, "content": text}
        for role, text in [
            ("system", "Be kind."),
            ("user", "Hi"),
            ("assistant", None),
            ("tool", "none"),
            ("assistant", "Hello"),
            ("user", "Refund?"),
            ("assistant", "Never."),
        ]
    ]
    turns[2]["tool_calls"] = [call]
    run = cases.import_traces([turns])
    assert run.make_case(run.results.id[0], 2, must_contain="Refund") == run.make_case(run.results.id[0])
    new = cases.cases.iloc[1]
    assert (new.input, new.kind, new.meta["observed"]) == ("Refund?", "regression", "Never.")
    assert [turn["role"] for turn in new.history] == ["user", "assistant", "tool", "assistant"]
    assert cases.run(wb.Prompt("{{ input }}")).pass_rate == 1


@pytest.mark.parametrize("suffix", ["xlsx", "csv"])
def test_a_colleague_fills_in_a_sheet_and_changed_outputs_are_refused(cases, suffix, capsys):
    run = numbered(cases, 4).run(lambda text: f"={text}", name="v1")
    read = (
        (lambda file: pd.read_excel(file, engine="calamine", dtype=str))
        if suffix == "xlsx"
        else lambda file: pd.read_csv(file, dtype=str)
    )
    sheet = read(run.export(f"out.{suffix}"))
    assert list(sheet.columns[:3]) == ["id", "passed", "note"] and sheet.passed.isna().all()
    sheet = sheet.assign(passed=["Yes", "FAIL", None, "no"], note=[None, "Wrong.", "Unsure.", None])[::-1]
    sheet.to_csv("back.csv", index=False)
    later = cases.run(lambda text: "other" if text == "3" else f"={text}")
    assert [later.import_marks("back.csv", by="colleague") for _ in range(2)] == [3, 3]
    assert (
        list(later.results.status) == ["pass", "fail", "unscored", "unscored"]
        and "has changed" in capsys.readouterr().err
    )
    assert (list(later.marks.note.fillna("")), len((cases.path / "marks.jsonl").read_text().splitlines())) == (
        ["", "Wrong.", "Unsure."],
        3,
    )
    sheet.assign(passed="maybe").to_csv("back.csv", index=False)
    with pytest.raises(wb.WorkbenchError, match="'maybe' is no verdict"):
        run.import_marks("back.csv", by="colleague")


def test_a_second_reviewer_is_asked_about_every_output_and_sees_the_first_only_after_answering(cases):
    run = numbered(cases, 2).run(str)
    run.mark("0", False, "Mine.", by="first")
    review = Review(run._store, run._stored, by="second")
    assert review.route()[1] == 0 and "Mine." not in json.dumps(review.page(0))
    review.answer(0, True)
    assert "Mine." in review.page(0)["html"]


def reviewed(run, is_good, marks=None, **options):
    review = Review(run._store, run._stored, **options)
    for position in review.route()[0][:marks]:
        review.answer(position, is_good(int(review.row(position)["id"])))


def test_rows_that_fail_by_a_mark_are_no_random_sample(cases):
    run = numbered(cases, 200).run(str, judge=failing(*range(20)))
    reviewed(run, lambda n: n >= 40, 40)
    before = run.calibration().corrected_rate
    for n in range(20, 40):
        run.mark(str(n), False)
    reviewed(run, lambda n: n >= 40, where={"status": "fail"}, by="second")
    assert run.calibration().corrected_rate == before


def test_an_output_counts_for_the_repeats_that_share_it(cases):
    calls = itertools.count()

    def app(text):
        return str(next(calls)) if 10 <= int(text) < 20 else "same"

    run = numbered(cases, 100).run(app, repeats=5, judge=failing(*range(10)))
    reviewed(run, lambda n: n >= 20, -1)
    found = run.calibration()
    assert (found.corrected_rate, found.true_negative_rate) == pytest.approx((0.8, 0.5), abs=0.02)


def test_another_judge_is_weighed_by_the_draw_that_was_made(cases):
    run = numbered(cases, 200).run(str, judge=failing(*range(20)))
    reviewed(run, lambda n: n >= 80, 40)
    other = failing(*range(50), rubric="Is exact.")
    tried, stored = run.calibration().rejudge(other).after, run.rescore(judge=other).calibration()
    assert tried.true_negative_rate == pytest.approx(stored.true_negative_rate)


def test_taking_a_mark_back_leaves_a_note_that_stood_alone(cases):
    run = numbered(cases, 1).run(str)
    run.note("0", "Too long."), run.mark("0", False), run.mark("0", None)
    assert list(run.marks.note) == ["Too long."]


def test_a_case_made_from_a_conversation_is_not_shown_that_conversation(cases):
    def conversation(n):
        turns = (f"Order {n}?", "Which?", "The last.", f"Reply {n}")
        return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(turns)]

    def model(messages):
        shown.append(messages[0]["content"])
        return grades(criteria_in(messages[-1]["content"]), 9)

    logged, shown = cases.import_traces([conversation(n) for n in range(2)]), []
    for id in logged.results.id:
        logged.mark(id, False)
    made = logged.make_case(logged.results.id[0], turn=2)
    judge = wb.Judge(model, rubric="Is right.", examples=logged)
    cases.run(lambda text, history: "No.", where={"id": made}, judge=judge)
    assert "Reply 1" in shown[0] and "Reply 0" not in shown[0]
