import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from workbench.widgets.case_table import CaseTable
from workbench.widgets.sheet import parse_block

VIEW = {"query": {}, "shown": {}, "start": 0, "seen": {}}


def shown(table, name="input", **query):
    return [row[name] for row in table.on_page(VIEW | {"query": query})["rows"]]


def paste(table, text, at=0.5, onward=("input", "expected")):
    return table.on_paste(VIEW | {"text": text, "keys": [at], "names": onward[:1], "onward": onward})


@given(st.lists(st.lists(st.text('a "\t\n\r,é'), min_size=2, max_size=2), min_size=1, max_size=4))
def test_any_block_that_a_spreadsheet_copies_is_read_back(block):
    text = io.StringIO()
    csv.writer(text, "excel-tab").writerows(block)
    assert parse_block(text.getvalue()) == block


@pytest.mark.parametrize("text", ['"Hello" she said', '"never closed', "x" * 200_000])
def test_plain_text_is_pasted_as_it_is(text):
    assert parse_block(text) == [[text]]


def test_rows_under_field_names_become_cases_and_equal_rows_stay_apart(cases):
    paste(CaseTable(cases._store), "Must contain\tInput\nx\tsame\ny\tsame\n\t\n")
    assert cases.cases[["input", "must_contain"]].values.tolist() == [["same", ["x"]], ["same", ["y"]]]


@pytest.mark.parametrize(("text", "says"), [("a\t1\nb\tmany", "Row 2, max_words"), ("a\t1\t2", "has 3 columns")])
def test_a_block_that_does_not_fit_changes_nothing(cases, text, says):
    with pytest.raises(wb.WorkbenchError, match=says):
        paste(CaseTable(cases._store), text, onward=("input", "max_words"))
    assert len(cases) == 0


def test_undo_does_not_overwrite_a_later_change(cases):
    cases.add("a", id="a")
    table = CaseTable(cases._store)
    paste(table, "b", at="a")
    cases.edit("a", input="c")
    with pytest.raises(wb.WorkbenchError, match="has changed since"):
        table.on_undo(VIEW)
    assert shown(table) == ["c"]


def test_numbers_sort_as_numbers_with_empty_cells_last_and_a_category_takes_in_those_under_it(cases):
    rows = [("10", "a/b"), (None, "ab"), ("9", "a"), ("x", None)]
    cases.extend({"input": str(n), "expected": value, "category": path} for n, (value, path) in enumerate(rows))
    table = CaseTable(cases._store)
    assert shown(table, "expected", sort="expected") == ["9", "10", "x", ""]
    assert shown(table, "expected", sort="expected", descending=True) == ["x", "10", "9", ""]
    assert shown(table, filters={"category": ["a", ""]}) == ["0", "2", "3"]
    assert shown(table, preset="No criteria") == ["1"]


def test_hold_out_cases_are_counted_and_never_shown(cases):
    cases.add("open")
    cases.add("secret", split="holdout")
    page = CaseTable(cases._store).on_page(VIEW)
    assert page["note"] == "1 hold-out case not shown"
    assert "secret" not in str(page) + cases._repr_html_()


@pytest.mark.parametrize(("answer", "field"), [("Paris", "expected"), ("It ships on Monday morning.", "reference")])
def test_a_pasted_answer_column_of_sentences_is_no_exact_match(cases, answer, field):
    view = {"query": {}, "start": 0, "shown": {}, "keys": [0.5], "seen": {}}
    CaseTable(cases._store).on_paste(view | {"text": f"Question\tAnswer\nq\t{answer}"})
    assert cases.cases.loc[0, ["expected", "reference"]].dropna().to_dict() == {field: answer}
