import json
from pathlib import Path

import pandas as pd
import pytest

import workbench as wb
from tests.formats.files import read


def read_one(**row):
    return read("a.json", json.dumps([{"input": "q", **row}]))[0]


def test_the_result_says_how_columns_were_read_and_what_changed(cases):
    Path("a.csv").write_text("Ticket text,Queue,lang,agent\na,billing,en,kim\nb,sales,fr,\n")
    columns = {"input": "ticket text", "expected": "Queue", "category": "Queue", "vars": ["lang"]}
    assert repr(cases.extend("a.csv", columns=columns)) == (
        "2 cases added, 0 updated, 0 already there. "
        "Columns: 'Ticket text' → input, 'Queue' → expected and category, 'lang' → vars, 'agent' → meta."
    )
    assert cases.cases.loc[0, ["category", "vars", "meta"]].tolist() == ["billing", {"lang": "en"}, {"agent": "kim"}]
    Path("a.csv").write_text("Ticket text,Queue,lang,agent\na,returns,en,kim\nb,sales,fr,\nc,sales,de,\n")
    assert repr(cases.extend("a.csv", columns=columns)).startswith("1 case added, 1 updated, 1 already there.")


@pytest.mark.parametrize(
    ("saved", "columns", "says"),
    [
        ("question,prompt\na,b", None, r"'question' \(such as 'a'\), pass columns=\{'input': 'question'\}.*'prompt'\}"),
        ("input,answer,target\na,b,c", None, r"columns=\{'expected': 'answer'\}. For 'target'"),
        ("Routing checks, spring\nn;Ticket;by\n1;Where is it;me", None, r"columns=\{'input': 'Ticket'\}"),
        ("text,label\ngood,positive", None, r"columns=\{'expected': 'label'\}.*columns=\{'label': 'label'\}"),
        ("Ticket\na", {"input": "Tiket"}, "no column 'Tiket'"),
        ("Ticket\na", {"Ticket": "input"}, r"Write columns=\{'input': 'Ticket'\}"),
    ],
)
def test_an_unclear_mapping_shows_the_columns_to_pass(saved, columns, says):
    with pytest.raises(wb.WorkbenchError, match=says):
        read("a.csv", saved, columns=columns)


def test_a_label_is_ours_only_if_its_values_are(cases, capsys):
    assert read("a.csv", "Case ID,Input,Expected behavior,Label\n1,q,Says no,Instruction following") == [
        {"input": "q", "rubric": "Says no", "label": "instruction_following"}
    ]
    assert read("a.csv", "text,answer,label\nq,yes,1") == [{"input": "q", "expected": "yes", "meta": {"label": "1"}}]
    assert "went to meta" in capsys.readouterr().err
    assert read("a.csv", "text,label\nq,1", columns={"expected": "label"}) == [{"input": "q", "expected": "1"}]
    with pytest.raises(wb.WorkbenchError, match="could mean two things"):
        cases.extend(pd.DataFrame({"text": ["q"], "label": [1]}))


def test_sentences_become_references_and_short_values_stay_expected():
    assert read("a.csv", "question,answer\na,It ships on Monday morning.\nb,By post") == [
        {"input": "a", "reference": "It ships on Monday morning."},
        {"input": "b", "reference": "By post"},
    ]
    mixed = read("a.csv", "question,answer\na,Paris\nb,7\nc,Mount Everest\nd,It ships on Monday morning.")
    assert [next(reversed(case)) for case in mixed] == ["expected"] * 3 + ["reference"]
    assert "expected" in read("a.csv", "question,answer\na,It ships on Monday.", columns={"expected": "answer"})[0]


def test_an_expected_object_is_criteria_only_with_one_of_two_keys():
    assert read_one(expected={"category": "shipping", "must_contain": ["order"], "must_not_contain": ["refund"]}) == {
        "input": "q",
        "must_contain": ["shipping", "order"],
        "must_not_contain": ["refund"],
        "category": "shipping",
    }
    assert read_one(expected={"category": "shipping"}) == {"input": "q", "expected": {"category": "shipping"}}
    assert read_one(expected={"must_contain": "a", "fluency": 4})["checks"][0]["type"] == "unsupported"


@pytest.mark.parametrize(
    ("length", "limits"),
    [
        ("50-100 words", (50, 100)),
        ([5, 9], (5, 9)),
        ("under 30 words", (None, 29)),
        ({"min": 2}, (2, None)),
        (40, (None, 40)),
    ],
)
def test_a_summarys_criteria(length, limits):
    case = read_one(expected_summary_must_contain=["revenue"], expected_length=length, expected_tone="neutral")
    assert (case["must_contain"], case["tone"]) == (["revenue"], "neutral")
    assert (case.get("min_words"), case.get("max_words")) == limits


@pytest.mark.parametrize(
    ("typed", "day"),
    [
        ("1/3/2026 13/3/2026", "2026-03-01"),
        ("1/3/2026 1/13/2026", "2026-01-03"),
        ("1/3/26 25/3/26", "2026-03-01"),
        ("2026/3/1", "2026-03-01"),
        ("1-Mar-26", "2026-03-01"),
    ],
)
def test_dates_in_any_spelling(typed, day):
    assert read("a.csv", "input,reviewed\n" + "\n".join(f"q,{cell}" for cell in typed.split()))[0]["reviewed"] == day


def test_columns_that_only_share_our_names_are_kept_in_meta(capsys):
    assert read("a.csv", "input,split,reviewed\nq,train,1/3/2026") == [
        {"input": "q", "meta": {"split": "train", "reviewed": "1/3/2026"}}
    ]
    assert "day first or month first" in capsys.readouterr().err


def test_a_second_file_numbered_from_one_does_not_overwrite_the_first(cases):
    for name in "ab":
        Path(f"{name}.csv").write_text("id,input\n" + "\n".join(f"{n},{name}{n}" for n in range(5)))
    cases.extend("a.csv")
    with pytest.raises(wb.WorkbenchError, match="belong to cases with other inputs"):
        cases.extend("b.csv")
    assert cases.extend("b.csv", columns={"meta": ["id"]}).added == 5


def test_following_the_hint_moves_sentences_out_of_expected(cases):
    Path("a.csv").write_text("input,expected\nq,It ships on Monday morning.")
    assert "columns={'reference': 'expected'}" in cases.extend("a.csv").notices[0]
    cases.extend("a.csv", columns={"reference": "expected"})
    assert cases.cases.loc[0, ["expected", "reference"]].tolist() == [None, "It ships on Monday morning."]


def test_a_frame_of_the_sets_own_cases_may_change_their_inputs_but_another_numbering_may_not(cases):
    cases.extend("abc"[n] for n in range(3))
    assert cases.extend(cases.cases.assign(input=list("ABC"))).updated == 3
    cases.extend(pd.DataFrame({"id": range(3), "input": list("def")}))
    with pytest.raises(wb.WorkbenchError, match="other inputs"):
        cases.extend(pd.DataFrame({"id": range(3), "input": list("ghi")}))


def test_the_users_mapping_and_the_hold_out_outrank_a_guess():
    assert read("a.csv", "question,answer,contexts\nq,4,c", columns={"expected": "answer"})[0]["expected"] == "4"
    assert read_one(expected_length="1,500 words") == {"input": "q", "max_words": 1500}
    assert (
        read_one(expected="x", **{"assert": [{"type": "contains-any", "value": []}]})["checks"][0]["type"]
        == "unsupported"
    )
    with pytest.raises(wb.WorkbenchError, match="'test' is not a split"):
        read("a.csv", "input,split\na,holdout\nb,test")


def test_several_columns_make_an_expected_object():
    found = read("a.csv", "Text;Vendor;Total\nq;Acme;12.50\nr;Globex;", columns={"expected": ["Vendor", "Total"]})
    assert [case["expected"] for case in found] == [{"Vendor": "Acme", "Total": "12.50"}, {"Vendor": "Globex"}]


def test_a_known_field_is_not_suggested_as_the_input(cases):
    with pytest.raises(wb.WorkbenchError, match="If the input is in 'Phrase'"):
        cases.extend(pd.DataFrame({"Phrase": ["1h", "2h"], "Category": ["compound", "simple"]}))
