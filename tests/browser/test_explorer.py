from pathlib import Path

from playwright.sync_api import expect

import workbench as wb
from tests.browser.lab import Table

SET_UP = f"""
import sys
sys.path.append({str(Path(__file__).parents[2])!r})
import workbench as wb
from tests.explore.writers import DISTINCT, writer

cases = wb.EvalSet("cases", task="Route a shop's tickets.")
cases.explore(lambda text: "no" if "parcel" in text else "yes", model=writer(DISTINCT, expected="yes"))
"""


def test_from_an_empty_tree_to_accepted_suggestions(notebook, folder):
    opened = notebook(SET_UP)
    panel, keys = opened.run(0).locator(".wb-forms"), opened.page.keyboard
    topics = panel.get_by_role("treeitem")
    expect(topics).to_have_text(["All cases0"])
    panel.get_by_role("button", name="＋ Topic").click()
    keys.type("Orders/Odd\n")
    expect(topics).to_have_text(["All cases0", "▾Orders0", "Odd0"])

    panel.get_by_label("expecting").fill("yes")
    panel.get_by_label("Try").press_sequentially("a lost parcel\n")
    expect(panel).to_contain_text("expected 'yes', got 'no'")
    panel.get_by_role("button", name="Keep").click()
    expect(Table(panel).cell(1, "status")).to_have_attribute("title", "✗ expected: expected 'yes', got 'no'")
    Table(panel).type_into(1, "expected", "no")
    Table(panel).button("Re-evaluate 1").click()
    expect(topics.last).to_have_text("Odd1/1")

    panel.get_by_role("tab", name="Suggestions").click()
    panel.get_by_label("How many").fill("5")
    panel.get_by_label("Guide").press_sequentially("Lost things\n")
    expect(panel).to_contain_text("5 suggestions. 1 failing.")
    table = Table(panel)
    table.button("Order: most diverse first").click()
    expect(table.cell(1, "input")).to_have_text("Where is my parcel?")
    assert table.cell(1, "input").get_attribute("title").startswith("Diversity 0.")
    table.type_into(1, "label", "tone")
    table.says("Changed")
    table.button("Dismiss").click()
    table.says("Dismissed 1")
    assert len(wb.EvalSet(folder / "cases")) == 1
    table.button("Accept all").click()
    expect(topics).to_have_text(["All cases4/5", "▾Orders4/5", "Odd4/5"])

    panel.get_by_role("button", name="Delete").click()
    panel.get_by_role("button", name="Move them up").click()
    expect(topics).to_have_text(["All cases4/5", "Orders4/5"])
    saved = wb.EvalSet(folder / "cases").cases
    assert set(saved["category"]) == {"Orders"}
    assert saved.loc[1, ["label", "source"]].tolist() == ["tone", "synthetic, by model"]
