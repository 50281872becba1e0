from playwright.sync_api import expect

import workbench as wb

SET_UP = """
import workbench as wb
cases = wb.EvalSet("cases")
cases.extend({"input": f"question {n}", "must_contain": "question" if n % 2 else "absent"} for n in range(4))
run = cases.run(lambda text: f"<img src=x onerror=alert(1)> {text}", name="v1")
run.review()
"""


def test_a_run_is_reviewed_from_the_keyboard_and_its_cases_are_fixed_on_the_way(notebook, folder):
    opened = notebook(SET_UP)
    panel, keys = opened.run(0).locator(".wb-review"), opened.page.keyboard
    page, message = panel.locator(".wb-output"), panel.get_by_role("status")
    expect(page).to_contain_text("<img src=x onerror=alert(1)>")
    expect(panel.locator("img")).to_have_count(0)
    expect(panel).not_to_contain_text("automatic verdict")

    def press(key):
        before = page.inner_text()
        keys.press(key)
        expect(page).not_to_have_text(before, use_inner_text=True)

    panel.locator(".wb-count").click()
    keys.type("nfalls short")  # N opens the note, where F and S are only letters.
    keys.press("Enter")
    press("f")
    expect(panel.locator(".wb-previous")).to_contain_text("automatic verdict")
    press("s")
    press("b")
    expect(panel).not_to_contain_text("automatic verdict")
    press("b")
    expect(page).to_contain_text("Already answered")
    expect(panel.get_by_label("Note")).to_have_value("falls short")

    panel.get_by_label("Note").press_sequentially("It ")
    keys.press("Enter")
    expect(message).to_have_text("Note saved.")
    panel.get_by_label("Failure label").press_sequentially("tone")
    keys.press("Enter")
    expect(message).to_have_text("Label saved.")
    panel.get_by_role("button", name="Edit criteria").click()
    panel.get_by_label("max_words").press_sequentially("many")
    panel.get_by_role("button", name="Save criteria").click()
    expect(message).to_contain_text("many")
    panel.get_by_role("button", name="Pass").click()
    expect(message).to_contain_text("Save or cancel")
    panel.get_by_label("max_words").fill("40")
    panel.get_by_role("button", name="Save criteria").click()
    expect(page).to_contain_text("max_words: 40")
    panel.get_by_role("button", name="Use output as reference").click()
    expect(message).to_contain_text("Saved as the case's reference")

    for key in "sppp":
        press(key)
    expect(page).to_contain_text("Every output is marked")
    expect(opened.page.locator(".jp-Cell")).to_have_count(1)  # To JupyterLab, B means a new cell.
    with opened.page.expect_response(lambda reply: reply.request.method == "PUT" and "/api/contents/" in reply.url):
        keys.press("Control+s")

    cases = wb.EvalSet(folder / "cases")
    results = cases.runs["v1"].results.set_index("id")
    assert list(results["marked"]) == ["sampled"] * 4
    (failed,) = results.index[results["status"] == "fail"]
    assert results.loc[failed, "mark_note"] == "It falls short"
    fixed = cases.cases.set_index("id").loc[failed]
    assert (fixed["label"], fixed["max_words"], fixed["reference"]) == ("tone", 40, results.loc[failed, "output"])


def test_each_answer_goes_to_the_output_that_was_showing_even_while_the_kernel_is_busy(notebook, folder):
    opened = notebook(SET_UP.replace("range(4)", "range(8)").replace("{text}", "{text}" + "\\nmore" * 80))
    panel, keys = opened.run(0).locator(".wb-review"), opened.page.keyboard
    question, output = panel.locator(".wb-output .wb-text").first, panel.locator(".wb-sides > div").last
    seen = [question.inner_text()]
    panel.get_by_role("button", name="Pass").dblclick()
    expect(panel).to_contain_text("1 of 8 marked")
    with opened.busy():
        for key in "fpf":
            seen.append(question.inner_text())
            keys.press(key)
        expect(panel).to_contain_text("3 answers to save")
    expect(panel).to_contain_text("4 of 8 marked")
    results = wb.EvalSet(folder / "cases").runs["v1"].results.set_index("input").dropna(subset="marked")
    assert results["status"].to_dict() == dict(zip(seen, ["pass", "fail", "pass", "fail"], strict=True))

    keys.type("bbbs")
    expect(question).to_have_text(seen[2])
    expect(panel.get_by_role("button", name="Pass")).to_have_attribute("aria-pressed", "true")
    expect(panel.get_by_text("Already answered")).to_be_in_viewport()
    keys.press("ArrowDown")
    assert output.evaluate("side => side.scrollTop") > 0


def test_answers_that_a_restart_cut_off_are_saved_by_the_next_panel(notebook, folder):
    opened = notebook(
        SET_UP, "import time; time.sleep(600)", "import workbench as wb\nwb.EvalSet('cases').runs['v1'].review()"
    )
    panel = opened.run(0).locator(".wb-review")
    expect(panel).to_contain_text("0 of 4 marked")
    opened.start(1)
    panel.locator(".wb-count").click()
    opened.page.keyboard.type("pf")
    opened.restart()
    panel = opened.run(2).locator(".wb-review")
    expect(panel).to_contain_text("2 of 4 marked")
    panel.get_by_role("button", name="Back").click()
    panel.get_by_role("button", name="Unmark").click()
    expect(panel).to_contain_text("1 of 4 marked")
    assert list(wb.EvalSet(folder / "cases").runs["v1"].results.dropna(subset="marked")["status"]) == ["pass"]


def test_a_blind_choice_goes_to_the_pair_in_sight_and_a_second_key_waits(notebook, folder):
    book = notebook(
        "import workbench as wb\ncases = wb.EvalSet('pairs')\ncases.extend({'input': str(n)} for n in range(3))\n"
        "wb.compare(cases.run(lambda t: 'worse', name='a'), cases.run(lambda t: 'finer', name='b')).review()"
    )
    panel = book.run(0).locator(".wb-preference")
    panel.locator(".wb-count").click()
    key = "1" if "finer" in panel.locator(".wb-sides > div").first.inner_text() else "2"
    with book.busy():
        book.page.keyboard.press(key)
        book.page.keyboard.press("t")
    expect(panel.locator(".wb-count")).to_have_text("1 of 3 chosen")
    change = wb.compare(*wb.EvalSet(folder / "pairs").runs.values(), on="preference", judge="people")
    assert (change.wins, change.ties) == (1, 0)


def test_a_note_is_saved_as_typed_a_key_labels_and_a_turn_becomes_a_case(notebook, folder):
    book = notebook(
        "import workbench as wb\ncases = wb.EvalSet('log')\ncases.add('Other', label='tone')\n"
        "turns = [{'role': role, 'content': text} for role, text in zip(['user', 'assistant'] * 2, 'abcd')]\n"
        "cases.import_traces([turns]).review()"
    )
    panel = book.run(0).locator(".wb-review")
    panel.locator(".wb-count").click()
    book.page.keyboard.type("nToo ", delay=60)
    expect(panel).to_contain_text("Note saved.")
    book.page.keyboard.type("short 1\n1", delay=60)
    expect(panel).to_contain_text("Labelled tone.")
    panel.get_by_text("Make a case from here").last.click()
    expect(panel).to_contain_text("Turn 2 is a regression case")
    cases = wb.EvalSet(folder / "log")
    assert list(cases.runs["log"].marks.note) == ["Too short 1"]
    assert (list(cases.cases.input), set(cases.cases.label)) == (["Other", "a", "c"], {"tone"})
