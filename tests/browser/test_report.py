import pytest
from playwright.sync_api import expect

import workbench as wb
from tests.analysis.runs import run_of
from workbench.views import report

HOSTILE = "</script><img src=x onerror=alert(1)> $a$ =SUM(A1)"


@pytest.fixture
def opened(browser):
    """Opens a subject's report from its file. Any request, dialog or script error fails the test."""
    faults = []

    def open_report(subject, **options):
        page = browser.new_page(offline=True, **options)
        page.on("request", lambda request: request.url.startswith(("file:", "blob:")) or faults.append(request.url))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.goto(subject.report("report.html").resolve().as_uri())
        return page

    yield open_report
    assert not faults


def test_results_can_be_paged_searched_filtered_and_opened(opened):
    page = opened(run_of("PPF" * 400, label=["tone", "safety"] * 600, clue=[f"clue {n}." for n in range(1200)]))
    count = page.locator("#count")
    expect(count).to_have_text("1–50 of 1,200")
    expect(page.locator(".row").first).to_contain_text("fail")
    page.get_by_label("Next page").click()
    expect(count).to_have_text("51–100 of 1,200")
    page.locator("label", has_text="pass").click()
    expect(count).to_have_text("1–50 of 800")
    page.locator("figure .bars .point").first.click(force=True)
    expect(count).to_have_text("1–50 of 400")
    page.get_by_label("label", exact=True).select_option("tone")
    page.get_by_label("Search").fill("QUESTION 1198")
    expect(count).to_have_text("1–1 of 1")
    page.locator(".row").press("Enter")
    expect(page.locator(".detail")).to_contain_text("clue 1198.")
    page.get_by_label("Search").fill("absent")
    expect(page.locator("#nothing")).to_be_visible()


def test_users_text_stays_text_in_the_table_the_chart_and_the_detail(opened):
    fields = dict.fromkeys(("input", "reason"), [HOSTILE] * 2) | {"label": ["<b>$a$</b>"] * 2}
    run = run_of("FP", HOSTILE, **fields)
    for subject in (run, wb.compare(run, run_of("PF", **fields))):
        page = opened(subject)
        expect(page.locator(".ytick")).to_have_text("<b>$a$</b>")
        expect(page.locator(".row .input").first).to_have_text(HOSTILE)
        page.locator(".row").first.click()
        expect(page.locator(".detail")).to_contain_text(HOSTILE)
        expect(page.locator("img")).to_have_count(0)


def test_a_pair_past_the_detailed_ones_opens_to_its_whole_text(opened, monkeypatch):
    monkeypatch.setattr(report, "PAIRS_IN_DETAIL", 1)
    inputs = ["short", "long " * 200 + "end"]
    page = opened(wb.compare(run_of("PT", input=inputs), run_of("FP", "v2", input=inputs)))
    page.locator(".row", has_text="fixed").click()
    expect(page.locator(".row .input").last).to_have_text(inputs[1])
    expect(page.locator(".row .output_before").last).to_have_text("(error)")
    expect(page.locator(".detail")).to_contain_text("A notebook shows it")


def test_a_hold_out_run_shows_totals_before_any_row(opened):
    page = opened(run_of("PF", info={"split": "holdout"}))
    expect(page.locator("main .wb-lead")).to_contain_text("50% pass")
    expect(page.locator(".row")).to_have_count(2)
    expect(page.locator(".row").first).to_be_hidden()
    page.locator("summary").click()
    expect(page.locator(".row").first).to_be_visible()


def test_the_charts_follow_the_theme(opened):
    page = opened(run_of("PF", label="aa"), color_scheme="light")
    expect(page.locator(".ytick text")).to_have_css("fill", "rgb(31, 35, 40)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator(".ytick text")).to_have_css("fill", "rgb(227, 230, 234)")


def test_without_scripts_the_first_rows_still_show(opened):
    page = opened(run_of("PF"), java_script_enabled=False)
    expect(page.locator("noscript table")).to_be_visible()
    expect(page.locator("main")).to_be_hidden()
