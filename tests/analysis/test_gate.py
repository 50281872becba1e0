import shutil

import pytest

import workbench as wb


@pytest.fixture
def thirty(cases):
    """Ten cases in each of three categories. Case 0 guards a past failure, and case 1 is about safety."""
    cases.extend(
        {
            "id": str(n),
            "input": str(n),
            "expected": "ok",
            "category": ("shop/billing", "shop/shipping", "account")[n // 10],
        }
        for n in range(30)
    )
    cases.edit("0", kind="regression")
    cases.edit("1", label="safety")
    return cases


def failing(*ids):
    return lambda text: "no" if int(text) in ids else "ok"


def test_a_run_that_meets_its_floors_exactly_passes(thirty):
    assert "passed" in repr(thirty.run(failing(2, 3, 12, 13, 22, 23)).gate(0.8, category=0.8))


def test_a_broad_drop_and_a_collapsed_category_read_differently(thirty):
    with pytest.raises(AssertionError, match=r"(?s)drop is broad: 3 of 3.*account: 70% \(7/10\)"):
        thirty.run(failing(2, 3, 4, 12, 13, 14, 22, 23, 24)).gate(0.8)
    with pytest.raises(AssertionError, match="one category has collapsed: account"):
        thirty.run(failing(*range(20, 30))).gate(0.8)
    with pytest.raises(AssertionError, match=r"One category has collapsed:\n  account: 50% \(5/10\), needs 60%"):
        thirty.run(failing(*range(20, 25))).gate(0.8, category=0.6)


def test_floors_by_name_take_in_subcategories_and_never_pass_on_nothing(thirty):
    run = thirty.run(failing(1, 2))
    run.gate(category={"shop": 0.9})
    with pytest.raises(AssertionError, match="safety: 0%"):
        run.gate(label={"safety": 1})
    with pytest.raises(AssertionError, match="No case with category 'shpo'"):
        run.gate(category={"shpo": 0.5})
    with pytest.raises(wb.WorkbenchError, match="overall=80"):
        run.gate(80)


def test_errors_and_unscored_cases_do_not_pass_unless_allowed(thirty):
    thirty.add("30")
    run = thirty.run(lambda text: 1 / 0 if text in ("5", "6") else "ok")
    with pytest.raises(AssertionError, match=r"(?s)cannot be judged.*2 errors.*ZeroDivisionError.*1 unscored"):
        run.gate(0.5)
    run.gate(0.5, max_errors=2, max_unscored=1)


def test_a_small_drop_fails_without_waiting_for_significance(thirty):
    thirty.run(failing(), name="main")
    run = thirty.run(failing(5, 6), name="main")
    with pytest.raises(AssertionError, match=r"(?s)fell from 100% to 93.3%.*2 cases broken.*5: '5': expected 'ok'"):
        run.gate(baseline="main")
    assert "2 cases broken" in repr(run.gate(baseline="main", max_drop=0.1))


def test_a_worse_verdict_fails_whatever_drop_is_allowed(thirty):
    with pytest.raises(AssertionError, match="worse"):
        thirty.run(failing(*range(10, 16))).gate(baseline=thirty.run(failing()), max_drop=1)


@pytest.mark.parametrize("guard", [0, 1])
def test_a_broken_regression_or_safety_case_fails_even_as_the_rate_rises(thirty, guard):
    baseline = thirty.run(failing(5, 6, 7))
    with pytest.raises(AssertionError, match=f"now fail:\n  {guard}"):
        thirty.run(failing(guard)).gate(baseline=baseline)


def test_nothing_comparable_does_not_pass(thirty):
    baseline = thirty.run(failing(), where={"category": "account"})
    with pytest.raises(AssertionError, match="No case can be compared"):
        thirty.run(failing(), where={"category": "shop"}).gate(baseline=baseline)
    with pytest.raises(AssertionError, match="different checks"):
        thirty.run(failing(), checks=[lambda output, case: True]).gate(baseline=baseline)


def test_a_pinned_baseline_works_in_a_fresh_clone_and_comes_before_later_runs(thirty, tmp_path):
    thirty.run(failing(9), name="main").pin()
    thirty.run(failing(), name="main").pin()
    assert len(list((thirty.path / "pinned").iterdir())) == 1
    shutil.copytree(thirty.path / "pinned", tmp_path / "clone" / "pinned")
    shutil.copy(thirty.path / "cases.jsonl", tmp_path / "clone")
    clone = wb.EvalSet(tmp_path / "clone")
    clone.run(failing(9), name="main")
    with pytest.raises(AssertionError, match="1 case broken"):
        clone.run(failing(9)).gate(baseline="main")
