"""The table beside a second notebook, and with a kernel that is busy or gone."""

import pytest
from playwright.sync_api import expect

import workbench as wb
from tests.browser.lab import Table

SHOW = 'import workbench as wb\ncases = wb.EvalSet("cases")\ncases'


@pytest.fixture
def cases(folder):
    cases = wb.EvalSet(folder / "cases")
    cases.extend({"id": f"c{n}", "input": f"case {n}", "expected": str(n)} for n in range(1, 6))
    return cases


def answers(cases):
    return dict(cases.cases[["input", "expected"]].fillna("").values)


def test_edits_land_on_their_cases_while_another_notebook_adds_and_retires(notebook, cases):
    a, b = (Table(notebook(SHOW, name=name).run(0)) for name in "ab")
    a.cell(6, "input").click()
    a.type("mine")
    b.type_into(6, "input", "theirs")
    b.says("Saved")
    a.type("\tmy answer\n")
    a.says("7 rows")
    # A's static page is renewed last of all. Until then, A would hear of the next change as it rewrites the files.
    expect(a.root.page.locator(".wb-page table").first).to_contain_text("my answer")
    a.root.page.wait_for_timeout(1000)
    b.cell(1, "input").click()
    b.button("Retire").click()
    b.says("Retired")
    expect(a.cell(3, "input")).to_have_text("case 3")
    a.root.page.locator(".cm-content").first.click()
    a.cell(3, "expected").dblclick()  # The rows move up between its two halves.
    a.type("!\n")
    a.says("6 rows")
    a.settle()
    wanted = {"case 2": "2", "case 3": "3!", "case 4": "4", "case 5": "5", "theirs": "", "mine": "my answer"}
    assert answers(cases) == wanted


def test_text_typed_into_a_case_that_is_retired_meanwhile_is_kept_and_can_bring_it_back(notebook, cases):
    table = Table(notebook(SHOW).run(0))
    table.cell(2, "expected").click()
    table.type("typed")
    cases.retire("c2")
    table.type("\n")
    table.says("retired elsewhere")
    expect(table.cell(2, "expected")).to_have_text("typed")
    assert "case 2" not in answers(cases)
    table.button("1 cell not saved").click()
    table.type("\n")
    table.says("Saved 1 case")
    assert answers(cases)["case 2"] == "typed"


def test_what_is_done_while_the_kernel_is_busy_is_saved_as_seen_and_before_the_next_cell(notebook, cases):
    cases.edit("c4", input="long " * 100)
    cases.edit("c5", input="longer " * 1000)
    book = notebook(SHOW, "print(*cases.cases['expected'].fillna('-'))")
    table = Table(book.run(0))
    with book.busy():
        table.cell(1, "expected").click()
        table.keys.press("Control+x")
        table.cell(2, "expected").click()
        table.keys.press("Control+v")
        table.type_into(3, "expected", "first try")
        table.type_into(3, "expected", "taken back")
        table.keys.press("Control+z")
        for row in (4, 5):
            table.cell(row, "input").dblclick()
            table.type("end\n")
        table.type("new\t6\n")
        table.says("Waiting for the kernel")
        book.start(1)
    expect(book.cell(1).locator(".jp-OutputArea")).to_have_text("- 1 first try 4 5 6")
    assert list(answers(cases))[3:] == ["long " * 100 + "end", "longer " * 1000 + "end", "new"]


def test_unsaved_text_holds_up_a_reload_and_outlives_its_kernel(notebook, cases):
    book = notebook(SHOW, "import time; time.sleep(600)")
    table = Table(book.run(0))
    asks = "() => !dispatchEvent(new Event('beforeunload', {cancelable: true}))"
    book.page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    assert not book.page.evaluate(asks)
    table.cell(6, "input").click()
    table.type("new")
    assert book.page.evaluate(asks)
    table.type('\t{"a": oops\n')
    table.says("not valid JSON")
    book.start(1)
    table.type_into(1, "expected", "waiting")
    book.restart()
    table = Table(book.run(0))
    table.says("2 cells not saved")
    expect(table.column("expected")).to_have_text(["waiting", "2", "3", "4", "5", '{"a": oops', ""])
    table.cell(1, "expected").click()
    table.type("\n\n")
    table.says("Saved 1 case")
    assert answers(cases)["case 1"] == "waiting"


def test_typed_text_survives_a_file_that_cannot_be_read(notebook, cases):
    table = Table(notebook(SHOW).run(0))
    file = cases.path / "cases.jsonl"
    sound = file.read_bytes()
    file.write_bytes(sound + b"<<<<<<< HEAD\n")
    table.type_into(1, "expected", "typed")
    table.says("conflict marker")
    file.write_bytes(sound)
    table.button("1 cell not saved").click()
    table.type("\n")
    table.says("Saved 1 case")
    assert answers(cases)["case 1"] == "typed"


def test_with_a_busy_kernel_typing_after_duplicate_goes_to_the_copy_and_a_paste_is_not_lost(notebook, cases):
    book = notebook(SHOW)
    table = Table(book.run(0))
    with book.busy():
        table.cell(2, "input").click()
        table.button("Duplicate").click()
        table.type("variant\n")
        table.cell(1, "expected").click()
        table.paste("pasted")
        table.type("\n more\n")
    table.says("had become 'pasted'")
    assert answers(cases).items() >= {("case 1", "pasted"), ("case 2", "2"), ("variant", "2")}
    table.cell(1, "expected").click()
    table.paste("\t".join("abcdefg"))
    table.says("The block has 7 columns")
    expect(table.cell(1, "expected")).to_have_text("1 more")


def test_a_refused_paste_leaves_the_cursor_where_it_was_put(notebook, cases):
    book = notebook(SHOW)
    table = Table(book.run(0))
    with book.busy():
        table.cell(2, "input").click()
        table.button("Retire").click()
        table.cell(2, "expected").click()
        table.paste("pasted")
    table.says("retired")
    table.settle()
    expect(table.root.locator(".wb-row:has(.wb-cursor)")).to_contain_text("case 2")
    assert "pasted" not in answers(cases).values()
