import json
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from workbench.scoring.fields import check_expected, same_value
from workbench.scoring.quantities import as_amount, as_date

MATCH = {"date": "date:dmy", "total": "amount", "items": "unordered"}
EXPECTED = {"date": "2024-03-01", "total": 1200.5, "items": ["pen", "ink"], "tax_id": None}
WRITTEN = {"date": "1 March 2024", "total": "$1,200.50", "items": ["ink", "pen"]}


def test_a_right_extraction_passes_given_match_and_otherwise_is_pointed_to_it(cases):
    cases.add("invoice", expected=EXPECTED)
    before = cases.run(lambda text: WRITTEN)
    assert before.results.status[0] == "fail" and before.results.reason[0].count("match=") == 4
    wb.EvalSet(cases.path, match=MATCH)
    after = wb.EvalSet(cases.path).run(lambda text: WRITTEN)
    assert after.pass_rate == before.rescore().pass_rate == 1
    assert "match changed" in wb.compare(before, after).excluded.reason[0]
    assert json.loads((cases.path / "set.json").read_text())["match"] == MATCH


def test_a_rule_for_another_field_leaves_a_case_comparable_and_marked(cases, capsys):
    id = cases.add("a", expected={"total": 5})
    before = cases.run(lambda text: {"total": 6})
    before.mark(id, True)
    after = wb.EvalSet(cases.path, match={"totl": "amount"}).run(lambda text: {"total": 6})
    assert wb.compare(before, after).excluded.empty and after.pass_rate == 1
    assert "Did you mean 'total'?" in capsys.readouterr().err


def test_loosening_match_does_not_help_a_run_through_the_gate(cases):
    cases.extend({"input": str(n), "expected": {"total": 5, "name": "a"}} for n in range(8))
    cases.run(lambda text: {"total": 5, "name": "a"}, name="main")
    run = wb.EvalSet(cases.path, match={"total": 1}).run(lambda text: {"total": 5, "name": "b"})
    with pytest.raises(AssertionError, match="worse"):
        run.gate(baseline="main")


@pytest.mark.parametrize(
    ("rule", "expected", "right", "wrong"),
    [
        (
            "date:dmy",
            "01/03/2024",
            ["2024-03-01", "March 1st, 2024", "1.3.24", "20240301", "2024-03-01T09:30"],
            ["03/01/2024", "March 2024", "1", "2024-01-03", None],
        ),
        ("date:mdy", "2024-03-01", ["3/1/2024", "01 MAR 2024"], ["1/3/2024", "2024"]),
        (
            "amount",
            1200.5,
            ["1.200,50 €", "USD 1 200.5", "RM1,200.50", "1'200.50"],
            ["-1200.5", "(1,200.50)", "1200.5k", "1,200", "1200.5 or 3", True],
        ),
        ("amount", "$12", ["12", "12.00 USD", 12], ["€12", "12 EUR", "1,2", "12 CR"]),
        ("amount", "RM 9", ["MYR 9.00", "9"], ["$9", "9 BN", "CHF 9"]),
        ("amount", "Rp 25.000", [25000], [25]),
        (0.5, "10 kg", ["10.2 KG"], ["10 lb", 10]),
        ("amount", -12.5, ["-$12.50", "$-12.50", "(12.50)", "12,50-"], ["12.50"]),
        ("amount", 1200, ["1,200", "1.200,00", "1200,-"], ["1.200", "12,00"]),
        (0.01, 2.5, [2.51, "2.49"], [2.52, "heavy"]),
        (0.1, [1, 2], [[1.1, 2]], [[2, 1]]),
        ("exact", "1.10", ["1.10"], ["1.1", 1.1, "1.10."]),
        ("unordered", ["a", "a", "b"], [["B", "a", "a"]], [["a", "b", "b"], ["a", "b"], "aab"]),
        ("unordered", [{"a": 1}, {"a": 1, "b": 2}], [[{"a": 1, "b": 2}, {"a": 1, "b": 3}]], [[{"a": 1}, {"a": 1}]]),
    ],
)
def test_each_rule(rule, expected, right, wrong):
    verdicts = [same_value({"x": found}, {"x": expected}, {"x": rule}) for found in (*right, *wrong)]
    assert verdicts == [True] * len(right) + [False] * len(wrong)


def test_rules_reach_into_lists_and_objects_and_a_whole_value():
    rules = {"items": "unordered", "items.price": "amount", "note": "ignore"}
    expected = {"items": [{"price": 1, "note": "a"}, {"price": 2, "note": "b"}], "note": "c"}
    found = json.dumps({"items": [{"price": "$2.00"}, {"price": "$1"}]})
    assert [(grade.name, grade.passed) for grade in check_expected(found, expected, rules)] == [
        ("expected.items", True)
    ]
    assert check_expected("**$1,200.00**.", "1200", {"expected": "amount"})[0].passed
    assert check_expected("[2, 1]", [1, 2], {"expected": "unordered"})[0].passed
    assert not check_expected("No JSON", {"a": None}, {})[0].passed


@pytest.mark.parametrize("match", [{"date": "date"}, {"total": "money"}, {"total": -1}, {"total": True}, "amount"])
def test_what_is_no_rule_is_refused(cases, match):
    with pytest.raises(wb.WorkbenchError, match="match"):
        wb.EvalSet(cases.path, match=match)


@given(
    st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'."]), st.sampled_from(["{}", "${}", "{} EUR"])
)
def test_an_amount_is_read_in_any_convention(cents, marks, form):
    value = Decimal(cents) / 100
    assert as_amount(form.format(f"{value:,.2f}".translate(str.maketrans(",.", marks)))).value == value


@given(st.dates(date(1990, 1, 1), date(2060, 1, 1)), st.booleans())
def test_a_date_is_read_in_any_spelling(day, day_first):
    for form in ("%Y-%m-%d", "%d %B %Y", "%b %d, %Y", "%d/%m/%Y" if day_first else "%m/%d/%Y"):
        assert as_date(day.strftime(form), day_first) == day


def test_a_check_may_give_several_verdicts_and_a_crash_counts_under_each(cases):
    def parts(output, case):
        return {"long": len(output) > 1, "loud": wb.Score(output.isupper(), reason="too quiet")}

    cases.extend({"input": text} for text in ("AB", "ab", "crash", "blank"))
    run = cases.run(lambda text: {"crash": None, "blank": ""}.get(text, text), checks=parts)
    assert run.results[["check.parts.long", "check.parts.loud"]][:2].values.tolist() == [[True, True], [True, False]]
    assert run.results.reason[1] == "too quiet"
    assert run.rates("criterion").rate.to_dict() == {"parts.loud": 0.25, "parts.long": 0.5}
