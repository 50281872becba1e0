from playwright.sync_api import expect

import workbench as wb
from tests.browser.lab import Table

SET_UP = """
import workbench as wb
cases = wb.EvalSet("cases")
cases.extend({"input": str(n), "expected": str(n), "label": "tone" if n < 4 else "safety"} for n in range(10))

def v1(text):
    if text == "0":
        raise ValueError("no zero")
    return wb.Output(text if text > "5" else "<img src=x onerror=alert(1)>", context=["a passage"])

first = cases.run(v1, name="v1")
"""


def click_bar(output, index):
    bar = output.locator(".wb-chart .bars .point").nth(index)
    bar.scroll_into_view_if_needed()
    box = bar.bounding_box()
    output.page.mouse.click(box["x"] + 10, box["y"] + box["height"] / 2)


def test_a_run_is_narrowed_by_a_bar_and_to_its_failures_and_opens_each_result(notebook):
    output = notebook(SET_UP + "first").run(0)
    table = Table(output)
    expect(output.locator(".widget-html .wb-lead")).to_contain_text("v1: 40% pass")
    click_bar(output, 0)
    expect(table.column("input")).to_have_text(["0", "1", "2", "3"])
    detail = table.root.locator(".wb-detail")
    expect(detail).to_contain_text("ValueError: no zero")
    table.button("label: tone ✕").click()
    table.button("Failures 6").click()
    table.says("6 rows, filtered from 10")
    table.cell(2, "output").click()
    expect(detail).to_contain_text("a passage")
    expect(detail).to_contain_text("<img src=x")
    expect(output.locator("img:not(.wb-bar-picture)")).to_have_count(0)


def test_a_comparison_gives_its_verdict_and_both_outputs(notebook):
    output = notebook(SET_UP + "wb.compare(first, cases.run(str, name='v2'))").run(0)
    table = Table(output)
    expect(output.locator(".widget-html .wb-lead")).to_contain_text("v2 is better than v1")
    expect(table.column("output_after")).to_have_text(list("012345"))
    table.cell(2, "input").click()
    expect(table.root.locator(".wb-sides > div")).to_contain_text(["<img", "pass"])


def test_an_interrupt_stops_a_run_that_shows_its_progress_and_keeps_what_finished(notebook, folder):
    slow = "import time\ncases.run(lambda text: time.sleep(600 * (text == '3')) or text, name='slow')"
    book = notebook(SET_UP, slow)
    book.run(0)
    book.start(1)
    expect(book.cell(1)).to_contain_text("slow: 3 of 10 · 3 pass")
    book.command("notebook:interrupt-kernel")
    expect(book.cell(1)).to_contain_text("3 of 10 results are kept")
    assert wb.EvalSet(folder / "cases").runs["slow"].results["output"].tolist() == ["0", "1", "2"]


def test_a_charts_text_follows_a_change_of_theme(notebook):
    book = notebook(SET_UP + "first")
    title = book.run(0).locator(".wb-chart .gtitle")
    expect(title).to_have_css("fill", "rgb(0, 0, 0)")
    try:
        book.theme("Dark")
        expect(title).to_have_css("fill", "rgb(255, 255, 255)")
    finally:
        book.theme("Light")
