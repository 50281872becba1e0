import pandas as pd
import pytest

import workbench as wb
from tests.analysis.runs import run_of
from workbench.cases.results import Criterion
from workbench.views import comparisons, results

HOSTILE = "<img src=x onerror=alert(1)>"


def traces(figure):
    return {trace.name: trace for trace in figure.data}


def test_the_headline_gives_the_rate_its_interval_and_the_counts():
    assert repr(run_of("P" * 8 + "TTU")) == (
        "v1: 80% pass (95% interval 49% to 94.3%). 10 scored cases: 8 passed, 0 failed, 2 errors, 1 unscored."
    )


def test_the_headline_says_what_was_reused_unfinished_or_filtered():
    said = repr(run_of("PP", info={"finished": False, "planned": 5, "filtered": True}, reused=[True, None]))
    assert said.endswith("1 of 2 outputs reused. Unfinished: 2 of 5 results. Filtered: this is not the whole set.")


def test_only_new_calls_are_costed_and_an_unknown_cost_is_not_zero():
    spent = {"input_tokens": [100, 20, 3], "cost": [9, 0.5, None], "judge_input_tokens": [7, 7, 7]}
    page = run_of("PPP", reused=[True, None, None], latency=[1, 2, 3], **spent)._repr_html_()
    assert "Target: 23 tokens in, 0 out, $0.50 plus 1 result of unknown cost" in page
    assert "Judge: 21 tokens in, 0 out, cost unknown" in page
    assert "median 2.0 s, 95th percentile 2.9 s" in page


def test_each_bar_has_its_counts_and_interval_with_errors_apart():
    figure = run_of("PPFTUP", category=["10"] * 5 + ["2"]).chart(by="category")
    drawn = traces(figure)
    assert (figure.layout.yaxis.type, drawn["pass"].y) == ("category", ("10", "2"))
    assert [drawn[status].x for status in ("pass", "fail", "error")] == [(0.5, 1), (0.25, 0), (0.25, 0)]
    assert drawn["counts"].text == ("50% (2/4), 1 error, 1 unscored", "100% (1/1)")
    assert drawn["95% interval"].error_x.array == pytest.approx((0.35, 0), abs=0.001)
    assert len({drawn[status].marker.pattern.shape for status in ("pass", "fail", "error", "unscored")}) == 4


def test_a_chart_of_too_many_groups_keeps_the_worst_and_says_so():
    figure = run_of("P" * 249 + "F", category=[f"n{n}" for n in range(250)]).chart(by="category")
    assert figure.data[0].y[0] == "n249"
    assert "200 of 250" in figure.layout.title.text


def test_a_comparison_charts_each_run_on_the_paired_cases():
    drawn = traces(wb.compare(run_of("FFP", label="aba"), run_of("PFE", "v2", label="aba")).chart())
    assert (drawn["v1"].y, drawn["v1"].x, drawn["v2"].x) == (("b", "a"), (0, 0), (0, 1))


def test_the_detail_shows_all_that_lies_behind_a_result():
    run = run_of(
        "F",
        criteria=[[Criterion("tone", False, "too curt", 3, judged=True)]],
        context=[["Orders ship on Mondays."]],
        trace=[[{"name": "find_order", "args": {"id": 7}, "result": "packed"}]],
        traceback=["KeyError: 7"],
        clue=["not retrieved"],
    )
    page = results.detail_html(results.row_at(run._run.table, 0), None)
    for part in ("too curt", "score 3", "Orders ship", "find_order", "packed", "KeyError: 7", "not retrieved"):
        assert part in page


def test_users_text_stays_text_in_every_page_and_chart():
    fields = {name: [HOSTILE] * 2 for name in ("input", "label", "reason", "notes", "traceback")}
    fields |= {"context": [[HOSTILE]] * 2, "criteria": [[Criterion(HOSTILE, False, HOSTILE)]] * 2}
    run = run_of("FE", HOSTILE, **fields)
    change = wb.compare(run, run_of("PP", "v2", **fields))
    listed = change._comparison.listed("fixed") + change._comparison.listed("excluded")
    pages = [run._repr_html_(), change._repr_html_(), results.detail_html(results.row_at(run._run.table, 0), None)]
    pages += [comparisons.detail_html(change._comparison, case) for case in listed]
    for figure in (run.chart(), change.chart()):
        pages.append(str([figure.to_dict()["data"], figure.layout.yaxis.ticktext]))
    for page in pages:
        assert "<img src=x" not in page
        assert "&lt;img" in page


def test_displayed_failures_have_whole_texts_and_only_columns_to_read(cases):
    cases.add("<b>" + "word " * 60 + "end", expected="a")
    failures = cases.run(str).failures
    page = failures._repr_html_()
    assert "word end" in page and "<b>word" not in page and type(failures).__name__ == "DataFrame"
    assert failures.request[0] not in page and "<th>rubric</th>" not in page


def test_a_saved_notebook_has_pictures_of_the_charts_and_why_a_case_broke(cases):
    cases.add("a", expected="a", label="tone")
    old, new = cases.run(str), cases.run(lambda text: "b")
    for shown, bars in ((new, 1), (wb.compare(old, new), 2), (cases.runs, 2)):
        assert shown._repr_html_().count('src="data:image/png') == bars
    assert "expected &#39;a&#39;, got &#39;b&#39;" in wb.compare(old, new)._repr_html_()


def test_displayed_results_show_what_the_user_adds(cases):
    cases.add("one", id="first", expected="two")
    run = cases.run(str, metrics={"api_cost": lambda output, case: 7.25})
    assert "7.25" in run.failures._repr_html_()
    frame = run.results
    frame["when"] = pd.Timestamp("2027-01-04")
    frame.index = pd.Index(frame.pop("id"))
    assert "2027-01-04" in frame._repr_html_() and "first" in frame._repr_html_()


def test_a_saved_run_shows_who_overruled_a_verdict_and_why(cases):
    cases.add("one", id="first", expected="two")
    run = cases.run(str)
    run.mark("first", True, "Either will do.")
    assert "marked in review" in run._repr_html_() and "Either will do." in run._repr_html_()


def test_amounts_that_sometimes_repeat_are_no_classes(cases):
    cases.extend({"input": str(n), "expected": 15 * (n % 22)} for n in range(40))
    assert "macro F1" not in repr(cases.run(str))
