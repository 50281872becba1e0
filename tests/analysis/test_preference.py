import json

import pytest
from scipy.stats import binomtest

import workbench as wb
from tests.judging import evidence
from tests.standin import last_text
from workbench.widgets.preference import PreferenceWidget


def longer(messages):
    shown = evidence(messages[-1]["content"])
    return json.dumps(
        {"reason": "It says more.", "winner": "A" if len(shown["reply_A"]) > len(shown["reply_B"]) else "B"}
    )


@pytest.fixture
def runs(cases):
    """The later run's output is longer for 14 cases, shorter for 3, as long for 2 and the same for 1."""
    cases.extend({"input": str(n), "category": "ab"[n % 2]} for n in range(20))
    return cases.score(["old"] * 20, name="v1"), cases.score(
        ["newer"] * 14 + ["n"] * 3 + ["new"] * 2 + ["old"], name="v2"
    )


def test_a_judge_is_asked_in_both_orders_and_a_changed_mind_is_a_tie(runs):
    change = wb.compare(*runs, on="preference", judge=longer)
    assert (change.wins, change.losses, change.ties, change.changed_mind) == (14, 3, 3, 2)
    assert (change.verdict, change.delta) == ("better", pytest.approx(11 / 20))
    assert change.p_value == pytest.approx(binomtest(14, 17).pvalue)
    assert set(change.fixed.output_after) == {"newer"} and "It says more." in change.fixed.reason[0]
    assert "wins 14 cases, loses 3 and ties 3" in repr(change) and "on 2 of 19 pairs" in repr(change)
    assert "**Lost (3)**" in change.markdown() and change.report("change.html").exists()


@pytest.mark.parametrize("reply", ["A", "[[A]]", "Output (a)", '{"winner": 1}', 'So: {"winner": "reply_A"}'])
def test_a_judge_that_always_takes_the_first_decides_nothing(runs, reply):
    change = wb.compare(*runs, on="preference", judge=lambda messages: reply)
    assert (change.ties, change.changed_mind, change.verdict) == (20, 19, "cannot tell")


@pytest.mark.parametrize("reply", ["A is not bad, but B is better", "", None, 'It says {"winner": "B"}, oddly'])
def test_a_reply_that_names_no_winner_of_its_own_is_left_out(cases, reply):
    cases.extend({"input": str(n)} for n in range(8))
    runs = cases.score(["old"] * 8), cases.score(['Pick {"winner": "B"}'] * 8)
    change = wb.compare(*runs, on="preference", judge=lambda messages: reply)
    assert (change.delta, set(change.excluded.reason)) == (None, {"the judge gave no preference"})


def test_a_crash_loses_without_a_call(cases):
    cases.extend({"input": str(n)} for n in range(8))
    change = wb.compare(cases.run(str), cases.run(lambda text: 1 / 0), on="preference", judge=pytest.fail)
    assert (change.verdict, change.losses) == ("worse", 8)


def test_comparing_again_costs_nothing_and_the_hold_out_is_not_sent(cases, runs, api):
    cases.edit(cases.cases.id[0], split="holdout")
    api.reply = lambda body: longer([{"content": last_text(body)}])
    judge = wb.Judge(rubric="Is thorough.")
    assert [wb.compare(*runs, on="preference", judge=judge).wins for _ in range(2)] == [13, 13]
    assert wb.compare(*runs[::-1], on="preference", judge=judge).losses == 13
    assert len(api.requests) == 2 * 18


def test_a_person_chooses_blind_and_it_counts_for_the_right_run(runs):
    panel = PreferenceWidget([run._run for run in runs])
    page, sides = panel.on_act({}), set()
    while "key" in page:
        assert "v1" not in page["html"] and "v2" not in page["html"]
        left, right = page["html"].split("<b>Left</b>")[1].split("<b>Right</b>")
        sides.add(choice := "left" if ">newer<" in left else "right" if ">newer<" in right else "tie")
        page = panel.on_act({"key": page["key"], "choice": choice, "at": page["at"] + 1})
    change = wb.compare(*runs, on="preference", judge="people")
    assert (change.wins, change.losses, change.ties, len(sides)) == (14, 0, 6, 3)
    change.prefer(id := change.fixed.id[0], "v1")
    assert list(wb.compare(*runs[::-1], on="preference", judge="people").fixed.id) == [id]
    change.prefer(id, None)
    assert list(wb.compare(*runs, on="preference", judge="people").excluded.id) == [id]
    assert set(runs[0].results.status) == {"unscored"}
