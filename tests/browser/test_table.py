import nbformat
import pandas as pd
import pytest
from playwright.sync_api import expect

import workbench as wb
from tests.browser.lab import Table

SHOW = 'import workbench as wb\ncases = wb.EvalSet("cases")\ncases'


@pytest.fixture
def cases(folder):
    cases = wb.EvalSet(folder / "cases")
    for id, input, label in [("a", "apple", "tone"), ("b", "banana", "accuracy"), ("c", "cherry", "tone")]:
        cases.add(input, id=id, expected=id.upper(), label=label)
    return cases


def stored(cases, name):
    return cases.cases[name].fillna("").tolist()


def paste(table, text):
    table.root.page.evaluate("text => navigator.clipboard.writeText(text)", text)
    table.keys.press("Control+v")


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
    table.button("input").click()
    table.root.locator('.wb-sort[name="input"]').click()
    table.button("Filter by label").click()
    table.root.get_by_label("tone").check()
    table.keys.press("Escape")
    expect(table.column("input")).to_have_text(["cherry", "apple", "Type to add a case"])
    table.type_into(1, "label", "Safety")
    expect(table.cell(1, "label")).to_have_text("safety")
    assert stored(cases, "label") == ["tone", "accuracy", "safety"]
    table.button("label: tone ✕").click()
    table.root.get_by_label("Search").fill("BAN")
    expect(table.column("input")).to_have_text(["banana", "Type to add a case"])


def test_a_first_set_is_typed_from_the_keyboard_without_a_pause(notebook, folder):
    table = Table(notebook(SHOW).run(0))
    expect(table.root).to_contain_text("paste rows from a spreadsheet")
    table.column("input").click()
    for key in "one\t1\ntwo\t2\nthree\n":
        table.keys.press({"\t": "Tab", "\n": "Enter"}.get(key, key))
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
    table.root.page.wait_for_function("() => !document.querySelector('.wb-grid').ariaBusy")
    assert stored(cases, "kind") == ["adversarial", "my own", "ed"]


def test_a_rejected_edit_says_why_and_keeps_what_was_typed(notebook, cases):
    table = Table(notebook(SHOW).run(0))
    table.button("Columns ▾").click()
    table.root.get_by_label("max_words").check()
    table.keys.press("Escape")
    table.type_into(2, "max_words", "fifty")
    expect(table.root.get_by_role("alert")).to_contain_text("'fifty' is not a whole number")
    expect(table.root.locator("textarea")).to_have_value("fifty")
    table.root.locator("textarea").fill("50")
    table.keys.press("Enter")
    table.says("Saved 1 case")
    assert cases.cases.set_index("id")["max_words"].dropna().to_dict() == {"b": 50}


def test_a_pasted_block_is_one_step_to_undo_and_copies_back_the_same(notebook, cases):
    table = Table(notebook(SHOW).run(0))
    block = '"two\nlines, ""quoted"""\tX\nnew\t007'
    table.cell(3, "input").click()
    paste(table, block.replace("X\n", "X\r\n") + "\r\n")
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
    table.root.page.wait_for_function("async text => await navigator.clipboard.readText() === text", arg=block)


def test_selected_rows_are_set_duplicated_and_retired_together(notebook, cases):
    table = Table(notebook(SHOW).run(0))
    table.cell(1, "input").click()
    table.cell(3, "input").click(modifiers=["Control"])
    table.says("2 selected")
    table.button("Set field").click()
    table.root.get_by_role("button", name="difficulty").click()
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
    expect(table.root.get_by_role("alert")).to_contain_text("changed elsewhere to 'newer'")
    assert stored(cases, "expected")[1] == "newer"
    table.keys.press("Enter")
    table.says("Saved 1 case")
    assert stored(cases, "expected")[1] == "B!"


def test_a_large_set_is_paged_and_a_long_cell_is_edited_whole(notebook, cases):
    cases.extend({"input": f"case {n}"} for n in range(500))
    cases.edit("a", input="word " * 2000)
    table = Table(notebook(SHOW).run(0))
    table.cell(1, "input").dblclick()
    expect(table.root.locator("textarea")).to_have_value("word " * 2000)
    table.keys.type("end\n")
    table.says("Saved 1 case")
    assert stored(cases, "input")[0] == "word " * 2000 + "end"
    table.keys.press("Control+End")
    expect(table.cell(503, "input")).to_contain_text("case 499")
    table.keys.press("Control+a")
    table.button("Select all 503").click()
    table.button("Set field").click()
    table.root.locator(".wb-menu").get_by_role("button", name="category").click()
    table.keys.type("fruit\n")
    table.says("Saved 503 cases")
    assert set(stored(cases, "category")) == {"fruit"}


def test_an_uploaded_file_is_previewed_mapped_imported_and_undone(notebook, folder):
    opened = notebook("import workbench as wb\nwb.EvalSet('cases')")
    output = opened.run(0)
    table, form = Table(output), output.locator(".wb-forms")
    padding = "\n" + " " * 4_000_000 + "\n"  # So that it comes in two parts.
    with opened.page.expect_file_chooser() as chooser:
        table.button("Upload").click()
    saved = f"Ticket;Queue\n<b>Café</b>;billing{padding}Late;shipping".encode("cp1252")
    chooser.value.set_files({"name": "a.csv", "mimeType": "text/csv", "buffer": saved})
    expect(form).to_contain_text("no column for the input")
    form.get_by_label("Ticket").select_option("input")
    form.get_by_label("Queue").select_option("expected and category")
    expect(form).to_contain_text("<b>Café</b>")
    assert not (folder / "cases").exists()
    form.get_by_role("button", name="Import").click()
    expect(table.column("category")).to_have_text(["billing", "shipping", ""])
    table.button("Undo").click()
    table.says("0 rows")
