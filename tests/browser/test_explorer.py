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
    panel, keys = opened.run(0).locator(".wb-explorer"), opened.page.keyboard
    topics = panel.get_by_role("treeitem")
    expect(topics).to_have_text(["All cases0"])
    panel.get_by_role("button", name="+ Topic").click()
    keys.type("Orders/Odd\n")
    expect(topics).to_have_text(["All cases0", "▾Orders0", "Odd0"])

    panel.get_by_label("expecting").press_sequentially("yes")
    panel.get_by_label("Try").press_sequentially("a lost parcel\n")
    expect(panel).to_contain_text("expected 'yes', got 'no'")
    panel.get_by_role("button", name="Keep").dblclick()
    expect(Table(panel).cell(1, "status")).to_have_attribute("title", "✗ expected: expected 'yes', got 'no'")
    Table(panel).type_into(1, "expected", "no")
    Table(panel).button("Re-evaluate").click()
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
    table.button("Dismiss").dblclick()
    table.says("Dismissed 1")
    table.says("4 rows")
    assert len(wb.EvalSet(folder / "cases")) == 1
    table.button("Accept all").click()
    expect(topics).to_have_text(["All cases4/5", "▾Orders4/5", "Odd4/5"])

    panel.get_by_role("button", name="Delete").click()
    panel.get_by_role("button", name="Move them up").click()
    expect(topics).to_have_text(["All cases4/5", "Orders4/5"])
    saved = wb.EvalSet(folder / "cases").cases
    assert set(saved["category"]) == {"Orders"}
    assert saved.loc[1, ["label", "source"]].tolist() == ["tone", "synthetic, by model"]
    table.button("Undo").click()
    expect(topics).to_have_text(["All cases4/5", "▾Orders4/5", "Odd4/5"])
    table.button("Undo").click()
    table.says("Undid the acceptance of 4 suggestions")
    table.says("4 rows")
    assert len(wb.EvalSet(folder / "cases")) == 1


def test_a_topic_shows_when_it_is_added_under_a_folded_one_or_from_python(notebook):
    opened = notebook(
        SET_UP.replace("cases.explore", "cases.topics.add('a/b')\ncases.explore"), "cases.topics.add('a/d')"
    )
    panel = opened.run(0).locator(".wb-explorer")
    topics, twist = panel.get_by_role("treeitem"), panel.locator(".wb-twist").nth(1)
    twist.click()
    expect(topics).to_have_text(["All cases0", "▸a0"])
    panel.get_by_role("button", name="+ Topic").click()
    opened.page.keyboard.type("c\n")
    expect(topics).to_have_text(["All cases0", "▾a0", "b0", "c0"])
    twist.click()
    opened.run(1)
    expect(topics).to_have_text(["All cases0", "▾a0", "b0", "c0", "d0"])


PROMPTS = """
import workbench as wb
cases = wb.EvalSet("cases")
cases.extend({"input": letter, "expected": letter + "!"} for letter in "abcdefgh")

def echo(messages):
    return messages[-1]["content"]
"""


def test_a_prompt_is_edited_compared_once_and_taken_up_again_after_a_restart(notebook, folder):
    two = "{name: wb.Prompt(name + ' {{ input }}', model=echo) for name in ('one', 'two')}"
    opened = notebook(
        PROMPTS + f"cases.run(str, name='other')\ncases.explore({two})", PROMPTS + "cases.explore(model=echo)"
    )
    panel, keys = opened.run(0).locator(".wb-explorer"), opened.page.keyboard
    panel.get_by_role("tab", name="Prompt").click()
    panel.get_by_label("Template").click()
    keys.press("Control+a")
    keys.type("{{ input }}!")
    panel.get_by_role("tab", name="Settings").click()
    panel.get_by_label("Target").select_option("two")
    expect(panel.get_by_role("tab", name="Cases · two")).to_be_visible()
    panel.get_by_role("tab", name="Prompt").click()
    expect(panel.get_by_label("Template")).to_have_value("{{ input }}!")
    panel.get_by_label("Name").press_sequentially("loud")
    panel.get_by_role("button", name="Run and compare").dblclick()
    expect(panel).to_contain_text("loud is better than one")
    expect(panel.get_by_label("Start from")).to_have_value("loud")
    panel.get_by_role("button", name="Run and compare").click()
    expect(panel).to_contain_text("unchanged")
    assert list(wb.EvalSet(folder / "cases").runs) == ["other", "one", "loud"]

    opened.restart()
    panel = opened.run(1).locator(".wb-explorer")
    panel.get_by_role("tab", name="Prompt").click()
    expect(panel.get_by_label("Template")).to_have_value("{{ input }}!")
    panel.get_by_label("Template").click()
    keys.type(" or not")
    panel.get_by_role("button", name="Run and compare").click()
    expect(panel).to_contain_text("is worse than loud")


def test_running_the_cell_again_stops_the_old_panels_calls_and_keeps_what_was_typed(notebook, folder):
    slow = "import time\ncases.explore(lambda text: open('calls', 'a').write('x') and time.sleep(0.7) or text)"
    opened = notebook(PROMPTS, slow)
    opened.run(0)
    panel = opened.run(1).locator(".wb-explorer")
    panel.get_by_label("Try").press_sequentially("two")
    opened.page.keyboard.press("Shift+Enter")
    opened.page.keyboard.type("lines")
    Table(panel).button("Run all").click()
    expect(panel).to_contain_text("1 of 8")
    panel = opened.run(1).locator(".wb-explorer")
    expect(panel.get_by_label("Try")).to_have_value("two\nlines")
    opened.page.wait_for_timeout(6000)
    assert len((folder / "calls").read_text()) < 8
