import io

import xlsxwriter
from playwright.sync_api import expect

import workbench as wb
from tests.browser.lab import Table

SHOW = "import workbench as wb\nwb.EvalSet('cases')"


def upload(table, name, data):
    with table.root.page.expect_file_chooser() as chooser:
        table.button("Upload").click()
    chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": data})


def test_a_file_is_previewed_mapped_imported_undone_and_imported_again(notebook, folder):
    output = notebook(SHOW).run(0)
    table, form = Table(output), output.locator(".wb-form")
    padding = "\n" + " " * 12_000_000 + "\n"  # More than Jupyter takes in one message.
    saved = f"Ticket;Queue\n<b>Café</b>;billing{padding}Late;shipping".encode("cp1252")
    for _ in range(2):
        upload(table, "a.csv", saved)
        expect(form).to_contain_text("no column for the input")
        expect(form).not_to_contain_text("columns=")
        form.get_by_label("Ticket").select_option("input")
        form.get_by_label("Queue").select_option("expected and category")
        expect(form).to_contain_text("<b>Café</b>")
        assert len(wb.EvalSet(folder / "cases")) == 0
        form.get_by_role("button", name="Import").dblclick()
        table.says("Imported a.csv: 2 new.")
        expect(table.column("category")).to_have_text(["billing", "shipping", ""])
        table.button("Undo").click()
        table.says("0 rows")


def test_the_sheet_and_the_encoding_are_chosen_and_the_preview_names_what_it_overwrites(notebook, folder):
    output = notebook(SHOW).run(0)
    table, form = Table(output), output.locator(".wb-form")
    table.cell(1, "input").click()
    table.type("Привет, где мой заказ?\ttyped by me\n")
    upload(table, "ru.csv", "input;expected\nПривет, где мой заказ?;доставка".encode("cp1251"))
    form.get_by_label("Encoding").select_option("cp1251")
    expect(form).to_contain_text("will overwrite 1 value")
    expect(form.locator("del")).to_have_text("typed by me")
    form.get_by_role("button", name="Import").click()
    expect(table.cell(1, "expected")).to_have_text("доставка")

    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        for title in ("Old", "New"):
            book.add_worksheet(title).write_column(0, 0, ["input", f"from {title}"])
    upload(table, "two.xlsx", data.getvalue())
    expect(form).to_contain_text("choose the sheet above")
    form.get_by_label("Sheet").select_option("New")
    expect(form).to_contain_text("from New")
    form.get_by_role("button", name="Import").click()
    expect(table.cell(2, "input")).to_contain_text("from New")
