from playwright.sync_api import expect

import workbench as wb
from tests.browser.lab import Table
from tests.documents import image, pdf


def drop(onto, *files):
    """As the system does it, which a page's own script cannot imitate."""
    box, session = onto.bounding_box(), onto.page.context.new_cdp_session(onto.page)
    data = {"items": [], "files": [str(file.resolve()) for file in files], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": box["x"] + 9, "y": box["y"] + 9, "data": data})
        onto.page.wait_for_timeout(150)


def test_dropped_files_become_cases_or_join_the_case_under_them(notebook, folder, tmp_path):
    book = notebook("import workbench as wb\nwb.EvalSet('scans')")
    table = Table(output := book.run(0))
    drop(table.cell(1, "input"), image("a.png"), image("b.png", "blue"))
    table.says("Added 2 cases")
    table.button("Sort by files").click()
    table.button("Sort by files").click()
    expect(table.cell(1, "files")).to_have_text("b.png")
    drop(table.cell(1, "input"), pdf())
    table.says("Saved 1 case")
    expect(table.column("files").locator("img")).to_have_count(3)
    assert [len(files) for files in wb.EvalSet(folder / "scans").cases.files] == [1, 2]
    table.button("Undo").click()
    expect(table.column("files").locator("img")).to_have_count(2)

    (tmp_path / "more.csv").write_text("input\nHello\n")
    drop(table.cell(3, "input"), tmp_path / "more.csv")
    expect(output).to_contain_text("more.csv: 1 case.")


def test_a_reply_is_rendered_with_its_raw_text_a_click_away_and_loads_nothing(notebook):
    book = notebook(
        "import workbench as wb\ncases = wb.EvalSet('talk')\ncases.add('Hi')\n"
        "cases.run(lambda text: '**Hello** ![a](/not-loaded.png) <img src=/not-loaded.png>')"
    )
    asked = []
    book.page.on("request", lambda request: asked.append(request.url))
    detail = Table(book.run(0)).root.locator(".wb-detail")
    expect(detail.locator("strong")).to_be_visible()
    detail.get_by_text("raw", exact=True).click()
    expect(detail.get_by_text("**Hello**")).to_be_visible()
    expect(detail.locator("strong")).to_be_hidden()
    assert not [url for url in asked if "not-loaded" in url]
