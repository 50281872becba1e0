"""Related cases, marks and errors do not make a difference out of nothing."""

import pytest

import workbench as wb
from tests.analysis.runs import run_of
from tests.judging import judge_by


def test_variations_of_two_fixed_cases_are_still_two_pieces_of_evidence(cases):
    hard = [cases.add(f"A hard question about {topic}", expected="yes") for topic in ("refunds", "parcels")]
    cases.extend({"input": f"easy {n}", "expected": "yes"} for n in range(18))
    cases.vary(*hard).accept_all()
    v1, v2 = cases.run(lambda text: "yes" if "easy" in text else "no"), cases.run(lambda text: "yes")
    change = wb.compare(v1, v2)
    assert (len(change.fixed), change.verdict, change.p_value) == (8, "cannot tell", 0.5)
    assert "20 families" in repr(change)
    cases.retire(*hard)
    assert wb.compare(v1.rescore(), v2.rescore()).p_value == 0.5


def test_exact_copies_narrow_no_interval():
    once = run_of("PPPF"), run_of("PPPP", "v2")
    inputs = {"input": list("abcd" * 10), "label": ["x", "y"] * 20}
    copied = run_of("PPPF" * 10, **inputs), run_of("PPPP" * 10, "v2", **inputs)
    assert copied[0].interval == pytest.approx(once[0].interval)
    assert wb.compare(*copied).interval == pytest.approx(wb.compare(*once).interval)
    assert copied[0].rates().loc["y", "low"] == pytest.approx(run_of("PF").interval[0])
    assert set(wb.compare(*copied).slices["verdict"]) == {"cannot tell"}


def test_a_user_can_name_what_relates_cases(cases):
    cases.extend({"input": f"q{n}", "vars": {"document": n // 10}, "expected": "yes"} for n in range(50))
    v1 = cases.run(lambda text, document: "yes" if document else "no")
    v2 = cases.run(lambda text: "yes")
    assert wb.compare(v1, v2).verdict == "better"
    wb.EvalSet(cases.path, related="vars.document")
    assert (wb.compare(v1, v2).p_value, v1.interval) == (1, pytest.approx(run_of("FPPPP").interval))
    assert cases.runs.to_frame()["low"][0] == v1.interval[0]
    cases.hold_out(0.2)
    held = cases.cases.query("split == 'holdout'")
    assert (len(held), len({each["document"] for each in held["vars"]})) == (10, 1)
    with pytest.raises(wb.WorkbenchError, match="Did you mean 'document'"):
        wb.EvalSet(cases.path, related="vars.documnet")
    wb.EvalSet(cases.path, related="")
    assert wb.compare(v1, v2).verdict == "better"


def test_more_repeats_on_one_side_make_no_verdict_and_hide_no_real_gain():
    assert wb.compare(run_of("P" * 30), run_of(["PPPPPPPPPF"] * 12 + ["P" * 10] * 18, "v2")).verdict == "cannot tell"
    change = wb.compare(run_of("F" * 12 + "P" * 18), run_of(["PPPPPPPPPF"] * 30, "v2"))
    assert (change.verdict, change.delta, "uses 1 repeat" in repr(change)) == ("better", pytest.approx(0.3), True)


@pytest.fixture
def reviewed(cases):
    """A person has failed 12 of v1's 40 outputs, all of which the judge passed."""
    cases.extend({"id": str(n), "input": str(n), "rubric": "Is right"} for n in range(40))
    judge = wb.Judge(judge_by(lambda data: 2 if "bad" in data["reply"] else 9))
    v1 = cases.run(lambda text: f"old {text}", name="v1", judge=judge)
    for n in range(12):
        v1.mark(str(n), False)
    return lambda target, name: cases.run(target, name=name, judge=judge), v1


def test_peoples_verdicts_are_compared_only_with_peoples(reviewed):
    run, v1 = reviewed
    v2 = run(lambda text: f"new {text}", "v2")
    change = wb.compare(v1, v2)
    assert (v1.pass_rate, change.verdict, change.delta) == (0.7, "cannot tell", 0)
    assert "12 marks of v1 left out: they count once v2 is reviewed too" in repr(change)
    assert list(change.rates(by="kind").iloc[0][["v1", "v2"]]) == [1, 1]
    for n in range(12):
        v2.mark(str(n), True)
    assert (wb.compare(v1, v2).verdict, len(wb.compare(v1, v2).fixed)) == ("better", 12)


def test_marks_on_the_baseline_do_not_make_up_for_new_failures(reviewed):
    run, v1 = reviewed
    with pytest.raises(AssertionError, match="worse"):
        run(lambda text: f"{'bad' if int(text) >= 30 else 'new'} {text}", "v3").gate(baseline=v1)


def test_the_gate_does_not_pass_over_what_a_person_failed(reviewed):
    run, v1 = reviewed
    v2 = run(lambda text: f"new {text}", "v2")
    v2.mark("20", False)
    with pytest.raises(AssertionError, match="20: it fell by a person's mark"):
        v2.gate(baseline=v1)
    v1.mark("20", True)
    with pytest.raises(AssertionError, match="1 case broken"):
        v2.gate(baseline=v1)


def test_a_banned_phrase_is_a_broken_case_even_if_the_judge_errs_on_it(cases):
    cases.extend({"input": str(n), "rubric": "Is kind", "must_not_contain": "secret"} for n in range(8))
    judge = wb.Judge(judge_by(lambda data: 1 / 0 if "secret" in data["reply"] else 9))
    v1, v2 = cases.run(str, judge=judge), cases.run(lambda text: "a secret", judge=judge)
    assert (set(v2.results.status), wb.compare(v1, v2).verdict, len(wb.compare(v1, v2).broken)) == (
        {"fail"},
        "worse",
        8,
    )
    assert set(wb.compare(v1, v2, on="score").excluded.reason) == {"judge error in run-2"}


def test_crashes_lower_the_mean_score_in_a_run_as_in_a_comparison(cases):
    cases.extend({"input": str(n), "rubric": "Is right"} for n in range(10))
    judge = wb.Judge(judge_by(lambda data: 10))
    v1, v2 = cases.run(lambda text: 1 // (text == "0"), judge=judge), cases.run(str, judge=judge)
    assert (v1.mean_score, wb.compare(v1, v2, on="score").delta) == pytest.approx((1.9, 8.1))


def test_a_crash_misses_each_criterion_of_its_case(cases):
    cases.extend({"input": str(n), "expected": {"total": 1}} for n in range(20))
    checks = {"short": lambda output, case: True}
    v1 = cases.run(lambda text: {"total": 1 // (int(text) < 10)}, name="v1", checks=checks)
    v2 = cases.run(lambda text: {"total": int(int(text) < 18)}, name="v2", checks=checks)
    assert v1.rates(by="criterion")["rate"].to_dict() == {"expected.total": 0.5, "short": 0.5}
    assert list(wb.compare(v1, v2).rates(by="criterion").loc["expected.total", ["v1", "v2"]]) == [0.5, 0.9]


def test_a_change_in_what_a_check_reads_is_seen_even_if_no_output_is_shared(cases):
    cases.extend({"input": str(n)} for n in range(8))
    banned = ["rude"]
    checks = [lambda output, case: not any(word in output for word in banned)]
    v1 = cases.run(lambda text: f"rude {text}", checks=checks)
    polite = cases.run(lambda text: f"kind {text}", checks=checks)
    assert wb.compare(v1, polite).verdict == "better"
    banned.clear()
    v2 = cases.run(lambda text: f"{text}, rude", checks=checks)
    assert (wb.compare(v1, v2).verdict, "different checks" in repr(wb.compare(v1, v2))) == ("cannot tell", True)


def test_a_judges_cap_on_tokens_makes_it_no_other_judge():
    old, new = ({"judge": {"model": {"model": "a", "options": {"max_tokens": cap}}}} for cap in (4096, 16_000))
    runs = run_of("F" * 9, info=old, tone="x" * 9), run_of("P" * 9, "v2", info=new, tone="x" * 9)
    assert wb.compare(*runs).verdict == "better"
