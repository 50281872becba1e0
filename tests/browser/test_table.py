import nbformat
import pandas as pd
import pytest
from playwright.sync_api import expect

import workbench as wb
from tests.browser.lab import KERNEL, Table

SHOW = 'import workbench as wb\ncases = wb.EvalSet("cases")\ncases'


@pytest.fixture
def cases(folder):
    cases = wb.EvalSet(folder / "cases")
    for id, input, label in [("a", "apple", "tone"), ("b", "banana", "accuracy"), ("c", "cherry", "tone")]:
        cases.add(input, id=id, expected=id.upper(), label=label)
    return cases


def stored(cases, name):
    return cases.cases[name].fillna("").tolist()


def test_an_edit_outlives_the_kernel_and_the_saved_notebook_shows_it(notebook, cases, folder):
    book = notebook(SHOW, "1")
    table = Table(book.run(0))
    table.cell(1, "input").dblclick()
    table.keys.type(" add")  # In the notebook itself, dd deletes a cell.
    table.keys.press("Shift+Enter")
    table.keys.type("<b>50%</b>")
    table.keys.press("Enter")
    table.says("Saved 1 case")
    typed = "apple add\n<b>50%</b>"
    still = book.cell(0).locator(".wb-page table")
    expect(still).to_contain_text(typed)
    expect(still).to_be_hidden()
    assert pd.read_parquet(folder / "cases/cases.parquet")["input"][0] == typed

    book.command("docmanager:save")
    saved = nbformat.read(folder / "test.ipynb", 4)
    assert len(saved.cells) == 2
    assert "&lt;b&gt;50%" in saved.cells[0].outputs[0].data["text/html"]
    book.restart()
    expect(still).to_be_visible()
    expect(table.root).to_be_hidden()
    book.page.reload()
    book.wait_for_kernel()
    expect(still).to_be_visible()
    expect(Table(book.run(0)).cell(1, "input")).to_have_text(typed)


def test_an_edit_lands_on_its_case_when_sorted_and_filtered_and_the_row_stays_put(notebook, cases):
    table = Table(notebook(SHOW).run(0))
    table.button("Sort by input").click()
    table.button("Sort by input").click()
    table.button("Filter by label").click()
    table.root.get_by_label("tone").click()
    table.keys.press("Escape")
    expect(table.column("input")).to_have_text(["cherry", "apple", "Type to add a case"])
    table.type_into(1, "label", "Safety")
    expect(table.cell(1, "label")).to_have_text("safety")
    assert stored(cases, "label") == ["tone", "accuracy", "safety"]
    table.button("label: tone ✕").click()
    table.root.get_by_label("Search").press_sequentially("BAN")
    expect(table.column("input")).to_have_text(["banana", "Type to add a case"])


def test_a_first_set_is_typed_from_the_keyboard_without_a_pause(notebook, folder):
    table = Table(notebook(SHOW).run(0))
    expect(table.root).to_contain_text("paste rows from a spreadsheet")
    table.column("input").click()
    table.type("one\t1\ntwo\t2\nthree\n")
    table.says("3 rows")
    cases = wb.EvalSet(folder / "cases")
    assert (stored(cases, "input"), stored(cases, "expected")) == (["one", "two", "three"], ["1", "2", ""])
    expect(table.root.locator(".wb-flag")).to_have_count(1)
    assert cases.add("one", expected="1") == stored(cases, "id")[0]


def test_a_choice_is_picked_from_the_list_or_typed_anew(notebook, cases):
    table = Table(notebook(SHOW).run(0))
    table.cell(1, "kind").click()
    table.keys.type("adv")
    expect(table.root.get_by_role("option")).to_have_text(["adversarial"])
    table.keys.press("ArrowDown")
    table.keys.type("\nmy own\n")
    table.keys.type("ed\n")
    expect(table.column("kind")).to_have_text(["adversarial", "my own", "ed", ""])
    table.settle()
    assert stored(cases, "kind") == ["adversarial", "my own", "ed"]


def test_a_rejected_edit_says_why_and_keeps_what_was_typed(notebook, cases):
    table = Table(notebook(SHOW).run(0))
    table.toggle_column("max_words")
    table.type_into(2, "max_words", "fifty")
    table.says("'fifty' is not a whole number")
    table.type("7\n")  # The person has gone on to the next row, and the refusal does not call them back.
    table.says("Saved 1 case")
    expect(table.root.locator(".wb-foot")).not_to_contain_text("fifty")
    table.button("1 cell not saved").click()
    expect(table.root.get_by_role("alert")).to_contain_text("'fifty' is not a whole number")
    expect(table.box).to_have_value("fifty")
    table.keys.press("Control+a")
    table.type("50\n")
    table.says("Saved 1 case")
    expect(table.root.locator(".wb-unsaved")).to_have_count(0)
    assert cases.cases.set_index("id")["max_words"].dropna().to_dict() == {"b": 50, "c": 7}


def test_a_pasted_block_is_one_step_to_undo_and_copies_back_the_same(notebook, cases):
    table = Table(notebook(SHOW).run(0))
    block = '"two\nlines, ""quoted"""\tX\nnew\t007'
    table.cell(3, "input").click()
    table.paste(block.replace("X\n", "X\r\n") + "\r\n")
    table.says("Saved 2 cases")
    assert stored(cases, "input") == ["apple", "banana", 'two\nlines, "quoted"', "new"]
    table.keys.press("Control+z")
    table.says("Undid")
    assert stored(cases, "expected") == ["A", "B", "C"]
    table.keys.press("Control+y")
    table.says("Redid")
    assert stored(cases, "expected") == ["A", "B", "X", "007"]

    table.cell(3, "input").click()
    for key in ("Shift+ArrowDown", "Shift+ArrowRight", "Control+c"):
        table.keys.press(key)
    table.root.page.wait_for_function("async text => await navigator.clipboard.readText() === text", arg=block + "\n")


def test_selected_rows_are_set_duplicated_and_retired_together(notebook, cases):
    table = Table(notebook(SHOW).run(0))
    table.cell(1, "input").click()
    table.cell(3, "input").click(modifiers=["Control"])
    table.says("2 selected")
    table.button("Set field").click()
    table.root.locator(".wb-menu").get_by_role("button", name="difficulty").click()
    table.root.get_by_role("option", name="hard").click()
    expect(table.column("difficulty")).to_have_text(["hard", "", "hard", ""])
    table.cell(2, "input").click()
    table.button("Duplicate").click()
    table.says("Duplicated 1 case")
    table.cell(1, "input").click()
    table.keys.press("Shift+ArrowDown")
    table.button("Retire").click()
    table.says("Retired 2 cases")
    assert stored(cases, "input") == ["cherry", "banana"]
    assert "b" not in stored(cases, "id")


def test_a_change_from_python_shows_in_every_table_and_one_from_elsewhere_is_not_overwritten(notebook, cases):
    book = notebook(SHOW, "wb.EvalSet('cases')", "cases.edit('a', expected='from Python')")
    tables = [Table(book.run(0)), Table(book.run(1))]
    book.run(2)
    for table in tables:
        expect(table.cell(1, "expected")).to_have_text("from Python")
    table.cell(2, "expected").dblclick()
    table.keys.type("!")
    cases.edit("b", expected="newer")
    table.keys.press("Enter")
    table.says("changed elsewhere to 'newer'")
    assert stored(cases, "expected")[1] == "newer"
    table.keys.press("ArrowUp")
    table.type("\n\n")
    table.says("Saved 1 case")
    assert stored(cases, "expected")[1] == "B!"


def test_a_large_set_scrolls_and_a_long_cell_is_edited_whole(notebook, cases):
    cases.extend({"input": f"case {n}"} for n in range(500))
    cases.edit("a", input="word " * 2000)
    table = Table(notebook(SHOW).run(0))
    table.cell(1, "input").dblclick()
    expect(table.root.locator("textarea")).to_have_value("word " * 2000)
    table.keys.type("end\n")
    table.says("Saved 1 case")
    assert stored(cases, "input")[0] == "word " * 2000 + "end"
    table.keys.press("Control+End")
    table.keys.press("ArrowUp")
    expect(table.cell(503, "input")).to_contain_text("case 499")
    table.keys.press("Control+a")
    table.says("503 selected")
    table.button("Set field").click()
    table.root.locator(".wb-menu").get_by_role("button", name="category").click()
    table.keys.type("fruit\n")
    table.says("Saved 503 cases")
    assert set(stored(cases, "category")) == {"fruit"}


def test_the_keyboard_alone_reaches_the_rows_sorts_filters_and_leaves(notebook, cases):
    table = Table(notebook(SHOW).run(0))
    table.button("Columns ▾").focus()
    table.keys.press("Tab")
    for key in ("ArrowDown", "ArrowRight", "x", "Enter", "Alt+ArrowDown", "Enter", "Enter"):
        table.keys.press(key)
    expect(table.column("expected")).to_have_text(["x", "C", "A", ""])
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        table.keys.press(key)
    expect(table.root.get_by_label("accuracy")).to_be_focused()
    for key in ("Space", "Escape", "ArrowDown"):
        table.keys.press(key)
    expect(table.column("input")).to_have_text(["banana", "Type to add a case"])
    expect(table.box).to_be_focused()
    table.type("\t" * 4)
    expect(table.box).not_to_be_focused()


def test_an_input_method_starts_on_a_selected_cell(notebook, cases):
    book = notebook(SHOW)
    table, browser = Table(book.run(0)), book.page.context.new_cdp_session(book.page)
    table.cell(2, "expected").click()
    for text in ("に", "にほ", "にほん"):
        browser.send("Input.imeSetComposition", {"text": text, "selectionStart": len(text), "selectionEnd": len(text)})
    browser.send("Input.insertText", {"text": "日本"})
    table.keys.press("Enter")
    table.says("Saved 1 case")
    assert stored(cases, "expected") == ["A", "日本", "C"]


def test_enter_returns_to_where_the_tabs_began_only_if_the_cursor_was_not_put_elsewhere(notebook, cases):
    table = Table(notebook(SHOW).run(0))
    table.cell(1, "input").click()
    table.type("apricot\t")
    table.cell(1, "category").click()
    table.type("one\ntwo\n")
    table.settle()
    assert stored(cases, "input") == ["apricot", "banana", "cherry"]
    assert stored(cases, "category") == ["one", "two", ""]


def test_a_button_works_from_a_code_cell_and_a_double_click_does_it_once(notebook, cases):
    book = notebook(SHOW)
    table = Table(book.run(0))
    table.type_into(1, "expected", "1\n2")
    book.cell(0).locator(".cm-content").click()
    table.button("Undo").dblclick()
    table.says("Undid")
    assert stored(cases, "expected") == ["1", "B", "C"]
    book.cell(0).locator(".cm-content").click()
    table.button("Retire").dblclick()
    table.says("Retired")
    table.button("Duplicate").dblclick()
    table.says("Duplicated")
    table.button("+ Add").dblclick()
    table.type("date\n")
    table.says("4 rows")
    assert stored(cases, "input") == ["apple", "cherry", "cherry", "date"]
    book.page.evaluate(f"window.sent = 0; void {KERNEL}.anyMessage.connect((_, m) => sent += m.direction === 'send')")
    book.page.wait_for_timeout(1500)
    assert book.page.evaluate("sent") <= 1


@pytest.mark.parametrize("size", [200, 1000, 20_000])
def test_a_case_is_added_at_the_end_of_a_long_set_and_retiring_one_does_not_scroll(notebook, folder, size):
    cases = wb.EvalSet(folder / "cases")
    cases.extend({"input": f"case {n}", "expected": str(n)} for n in range(size))
    table = Table(notebook(SHOW).run(0))
    table.button("+ Add").click()
    table.type("new\tanswer\nnewer\tanother\n")
    table.says(f"{size + 2:,} rows")
    table.settle()
    assert stored(cases, "expected")[-3:] == [str(size - 1), "answer", "another"]
    for _ in range(20):
        table.keys.press("ArrowUp")
    table.cell(size - 13, "input").click()
    place = table.cell(size - 14, "input").bounding_box()
    table.button("Retire").click()
    table.says("Retired 1 case")
    assert table.cell(size - 14, "input").bounding_box() == place
    assert f"case {size - 14}" not in stored(cases, "input")


def test_ctrl_click_selects_only_what_was_clicked_and_a_half_typed_field_is_not_applied(notebook, cases):
    table = Table(notebook(SHOW).run(0))
    table.cell(2, "input").click(modifiers=["Control"])
    table.cell(3, "expected").click(modifiers=["Control"])
    table.type("X")
    table.keys.press("Control+Enter")
    table.says("Saved 2 cases")
    assert stored(cases, "expected") == ["A", "X", "X"]
    table.button("Set field").click()
    table.root.locator(".wb-menu").get_by_role("button", name="category").click()
    table.type("bil")
    table.cell(1, "input").click()
    table.says("1 cell not saved")
    assert stored(cases, "category") == ["", "", ""]


def test_typing_goes_on_past_a_rows_end_by_arrows_and_in_sight_in_a_short_window(notebook, cases):
    cases.extend({"input": f"case {n}"} for n in range(20))
    book = notebook(SHOW)
    book.page.set_viewport_size({"width": 1280, "height": 480})
    table = Table(book.run(0))
    table.button("+ Add").click()
    table.type("one\t1\t\t\t\ttwo")
    expect(table.cell(25, "input")).to_be_in_viewport()
    table.keys.press("ArrowDown")
    table.type("three\n")
    table.says("26 rows")
    assert stored(cases, "input")[-3:] == ["one", "two", "three"]


def test_keys_stay_in_the_table_where_the_notebook_hears_them_first(notebook, cases):
    """As Notebook 7 does."""
    book = notebook(SHOW)
    book.page.evaluate("document.addEventListener('keydown', (key) => jupyterapp.evtKeydown(key), true)")
    table = Table(book.run(0))
    table.type_into(1, "expected", "other")
    table.says("Saved 1 case")
    table.keys.press("Control+z")
    table.says("Undid")
