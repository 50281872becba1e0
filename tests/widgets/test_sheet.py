import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.widgets.acting import act, paste, shown, typed
from workbench.cases.cells import from_typed, to_typed
from workbench.formats.pasted import parse_block
from workbench.widgets.case_table import CaseTable
from workbench.widgets.grid import Grid


@pytest.fixture
def table(cases):
    return CaseTable(cases._store)


@given(st.lists(st.lists(st.text('a "\t\n\r,é'), min_size=2, max_size=2), min_size=1, max_size=4))
def test_any_block_that_a_spreadsheet_copies_is_read_back(block):
    text = io.StringIO()
    csv.writer(text, "excel-tab").writerows(block)
    assert parse_block(text.getvalue()) == block


@pytest.mark.parametrize(
    "text", ['"Hello" she said', '"never closed', '"Hello"', "x" * 200_000, '""' * 200_000 + "x"], ids=len
)
def test_plain_text_is_pasted_as_it_is(text):
    assert parse_block(text) == [[text]]


def test_rows_under_field_names_become_cases_and_equal_rows_stay_apart(cases):
    paste(CaseTable(cases._store), "Must contain\tInput\nx\tsame\ny\tsame\n\t\n")
    assert cases.cases[["input", "must_contain"]].values.tolist() == [["same", ["x"]], ["same", ["y"]]]


@pytest.mark.parametrize(("text", "says"), [("a\t1\nb\tmany", "Row 2, max_words"), ("a\t1\t2", "has 3 columns")])
def test_a_block_that_does_not_fit_changes_nothing(cases, text, says):
    with pytest.raises(wb.WorkbenchError, match=says):
        paste(CaseTable(cases._store), text, names=("input", "max_words"))
    assert len(cases) == 0


def test_a_quoted_cell_and_one_that_merely_starts_with_a_quote_are_two_cases(cases, table):
    paste(table, '"two\nlines"\ta\n"Premium" plan\tb\n')
    assert cases.cases[["input", "expected"]].values.tolist() == [["two\nlines", "a"], ['"Premium" plan', "b"]]


@pytest.mark.parametrize("heading", ["input\tQueue", "Question\tQueue", "Queue\tInput"])
def test_a_heading_with_an_unknown_name_is_no_case(cases, table, heading):
    assert "'Queue' → meta" in paste(table, f"{heading}\nsame\tsame")["said"]
    assert cases.cases[["input", "meta"]].values.tolist() == [["same", {"Queue": "same"}]]


def test_headings_with_none_for_the_input_are_refused_and_a_class_that_is_a_fields_name_is_not(cases, table):
    with pytest.raises(wb.WorkbenchError, match="change the heading 'Ticket' to input"):
        paste(table, "Ticket\tExpected\tCategory\nWhere is my parcel?\ta\tb")
    paste(table, "Why?\tquestion\nBuy milk\ttask")
    assert list(cases.cases["expected"]) == ["question", "task"]


@pytest.mark.parametrize("items", [["ls | grep", "[1]"], ["ls | grep"], ["[1]"], ["[]"]])
def test_each_line_of_a_list_is_stored_as_typed_or_pasted(cases, table, items):
    text = "\n".join(items)
    typed(table, " new", "must_contain", text)
    paste(table, f'input\tmust_contain\nq\t"{text}"' if len(items) > 1 else f"input\tmust_contain\nq\t{text}")
    assert list(cases.cases["must_contain"]) == [items, items]
    assert shown(table, "must_contain") == [text, text]


@given(st.sampled_from(["must_contain", "tags"]), st.lists(st.text('a|,["] \n1').filter(str.strip), min_size=1))
def test_any_list_that_is_shown_is_read_back(name, items):
    assert from_typed(name, to_typed(name, items)) == items


def test_one_pasted_value_fills_the_selection_and_no_more(cases, table):
    cases.extend({"id": id, "input": id} for id in "abc")
    paste(table, "x", keys="abc", names=("expected", "notes"), selected=[2, 1])
    assert (shown(table, "expected"), shown(table, "notes")) == (["x", "x", ""], ["", "", ""])


def test_a_refused_undo_stays_and_never_overwrites_a_later_change(cases, table):
    cases.extend({"id": id, "input": id} for id in "ab")
    typed(table, "b", "input", "B")
    typed(table, "a", "input", "A")
    cases.edit("a", input="theirs")
    with pytest.raises(wb.WorkbenchError, match="input changed elsewhere"):
        act(table, "undo")
    cases.edit("a", input="A")
    act(table, "undo")
    assert shown(table) == ["a", "B"]
    act(table, "redo")
    assert list(cases.history["by"][-2:]) == ["undo", "redo"]

    cases.edit("a", input="theirs")
    with pytest.raises(wb.WorkbenchError, match="Undo again"):
        act(table, "undo")
    act(table, "undo")
    act(table, "undo")
    assert shown(table) == ["theirs", "b"]


def test_undoing_a_change_that_was_refused_undoes_no_other(table):
    typed(table, " new", "input", "a", step="first")
    with pytest.raises(wb.WorkbenchError):
        typed(table, " new", "max_words", "many", step="second")
    act(table, "undo", step="second")
    assert shown(table) == ["a"]


def test_an_addition_that_is_undone_leaves_no_record_and_can_be_made_again(cases, table):
    typed(table, " new", "input", "a")
    act(table, "undo")
    assert (wb.EvalSet(cases.path).path / "cases.jsonl").read_text() == ""
    act(table, "redo")
    act(table, "undo")
    cases.add("a")
    assert shown(table) == ["a"]


@given(st.lists(st.lists(st.sampled_from("abcdefg"), unique=True), max_size=8), st.data())
def test_the_browser_can_rebuild_the_keys_from_any_list_that_it_had(lists, data):
    grid, had = Grid({}, [], detail=str, presets={}, empty="", folder=None), {0: []}
    for keys in lists:
        grid.set_rows({key: {} for key in keys})
        edition = data.draw(st.sampled_from(list(had)))
        order, base = grid.on_act({"window": {"edition": edition}})["view"]["order"], had[edition]
        assert base[: order["head"]] + order["keys"] + base[len(base) - order["tail"] :] == keys
        assert had.setdefault(order["edition"], keys) == keys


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
    page = act(CaseTable(cases._store))["view"]
    assert page["note"] == "1 hold-out case not shown"
    assert "secret" not in str(page) + cases._repr_html_()


@pytest.mark.parametrize("sentences", [0, 1, 5])
def test_a_block_with_headings_gives_the_cases_that_its_file_would(cases, table, tmp_path, sentences):
    answers = [f"It ships on day {n} of May." if n < sentences else f"class {n}" for n in range(10)]
    text = "Question\tAnswer\n" + "".join(f"q{n}\t{answer}\n" for n, answer in enumerate(answers))
    paste(table, text)
    (tmp_path / "same.tsv").write_text(text)
    imported = wb.EvalSet(tmp_path / "imported")
    imported.extend(tmp_path / "same.tsv")
    assert cases.version == imported.version
    assert cases.cases["reference"].count() == {0: 0, 1: 1, 5: 10}[sentences]


@pytest.mark.parametrize(
    ("text", "details"), [("question\nother", {"names": ["expected"]}), ("task\nother", {"copied": True})]
)
def test_a_class_that_is_a_columns_name_is_pasted_as_a_cell(cases, table, text, details):
    cases.extend({"id": id, "input": id} for id in "ab")
    paste(table, text, keys="ab", **details)
    assert shown(table, details.get("names", ["input"])[0]) == text.split()


def test_blank_lines_after_a_pasted_text_empty_no_other_case(cases, table):
    cases.extend({"id": id, "input": id, "expected": id} for id in "abc")
    paste(table, "hello\n\n\n", keys="abc", names=["expected"])
    assert shown(table, "expected") == ["hello", "b", "c"]


def test_pasted_rows_with_ids_that_are_taken_make_no_copies(cases, table):
    cases.add("a", id="a")
    with pytest.raises(wb.WorkbenchError, match="upload them"):
        paste(table, "id\tinput\na\tcorrected")


def test_ones_own_unseen_change_can_be_typed_over_and_is_not_lost_to_an_amendment_of_the_old_text(cases, table):
    cases.add("a", id="a", label="old")
    paste(table, "pasted", keys="a", names=["label"])
    with pytest.raises(wb.WorkbenchError, match="had become 'pasted'"):
        typed(table, "a", "label", "old and more", seen={"a": {"label": "old"}}, amends=True)
    typed(table, "a", "label", "Safety ", seen={"a": {"label": "old"}})
    typed(table, "a", "label", "Safety first", seen={"a": {"label": "Safety "}}, amends=True)
    assert shown(table, "label") == ["Safety first"]


def test_a_new_row_that_was_undone_can_be_typed_again(table):
    typed(table, " new", "input", "typo")
    act(table, "undo")
    typed(table, " new", "input", "right")
    typed(table, " new", "expected", "answer")
    assert (shown(table), shown(table, "expected")) == (["right"], ["answer"])
