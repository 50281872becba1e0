import pytest

import workbench as wb
from tests.widgets.acting import act, shown
from workbench.widgets.case_table import CaseTable

FILE = b"id,input,expected\na,apple,A\nb,banana,B\n"


@pytest.fixture
def table(cases):
    return CaseTable(cases._store)


def upload(table, data=FILE, name="a.csv"):
    table.upload.receive(name, data)
    return table.upload.view["page"]


def press_import(table, **values):
    table.upload.on_press({"title": "Import", "values": values})


def test_a_file_that_changes_nothing_cannot_be_imported_and_adds_nothing_to_undo(table):
    upload(table)
    press_import(table)
    assert "2 already there" in upload(table)
    assert not table.upload.view["buttons"][0]["enabled"]
    assert len(table.steps.done) == 1


def test_values_that_were_overwritten_come_back_with_undo_and_can_be_overwritten_again(cases, table):
    cases.add("apple", id="a", expected="mine")
    for _ in range(2):
        assert "<del>mine</del>" in upload(table)
        press_import(table)
        assert shown(table, "expected") == ["A", "B"]
        act(table, "undo")
        assert shown(table, "expected") == ["mine"]


def test_a_value_typed_after_the_preview_is_shown_before_it_is_overwritten(cases, table):
    cases.add("apple", id="a")
    upload(table)
    cases.edit("a", expected="later")
    with pytest.raises(wb.WorkbenchError, match="Look again"):
        press_import(table)
    assert "<del>later</del>" in table.upload.view["page"]
    assert shown(table, "expected") == ["later"]


def test_retired_cases_stay_out_unless_they_are_asked_back(cases, table):
    upload(table)
    press_import(table)
    cases.retire("a", "b")
    assert "2 retired and left out" in upload(table)
    table.upload.on_change({"values": {"back": True}})
    press_import(table, back=True)
    assert shown(table) == ["apple", "banana"]


def test_the_preview_counts_a_hold_out_value_and_does_not_show_it(cases, table):
    cases.add("apple", id="a", expected="secret", split="holdout")
    page = upload(table)
    assert "overwrite 1 value" in page and "secret" not in page


@pytest.mark.parametrize(
    "data",
    [
        b"Ticket,Queue\nx,y",
        b"question,prompt\nx,y",
        b"text,label\nx,spam",
        b"text,label,answer\nx,spam,y",
        b"input,expected\nx,It ships on Monday morning.",
        "input\nこんにちは、注文はどこですか".encode("cp932"),
    ],
)
def test_advice_is_for_the_form_and_not_for_python(table, data):
    page = upload(table, data).partition("</style>")[2]
    assert " above" in page and "columns=" not in page and "encoding=" not in page
