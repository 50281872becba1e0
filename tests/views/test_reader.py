import json
import re

import pytest

import workbench as wb
from tests.documents import image, pdf
from workbench.scoring.phrases import locate
from workbench.views import comparisons, results
from workbench.widgets.review import Review

LONG = "Your parcel left our warehouse on Monday and is on its way. " * 12


def detail(run, position=0):
    return results.detail_html(results.row_at(run._run.table, position), run._store.folder, styled=False)


def pair(old, new):
    comparison = wb.compare(old, new)._comparison
    return comparisons.detail_html(comparison, *comparison.listed("broken"), styled=False)


def test_markdown_is_rendered_and_nothing_in_it_is_loaded_or_run(cases):
    cases.add("Hi")
    said = "**Bold** <img src=x onerror=f()> ![a](http://host/a.png) [b](http://host/b) <http://c> [d](javascript:e)"
    page = detail(cases.run(lambda text: said))
    assert "<strong>Bold</strong>" in page and "**Bold**" in page and "(http://host/b)" in page
    assert not re.search(r"<(img|a|script)\b", page)


def test_a_conversation_is_a_chat_whose_every_part_stays_text(cases):
    hostile = "<script>alert(1)</script>"
    call = {"id": "1", "function": {"name": hostile, "arguments": json.dumps({hostile: hostile})}}
    turns = [
        *({"role": role, "content": hostile + LONG} for role in ("system", "user")),
        {"role": "assistant", "content": f"`{hostile}`", "tool_calls": [call]},
        {"role": "tool", "content": hostile},
        {"role": "assistant", "content": json.dumps({hostile: hostile})},
    ]
    cases.add(hostile, expected={hostile: 1}, must_not_contain=hostile)
    run = cases.run(lambda text: wb.Output(messages=turns))
    for page in (detail(run), Review(cases._store, run._stored).page(0)["html"]):
        assert re.findall(r'"wb-bubble wb-(\w+)', page) == ["system", "user", "assistant", "assistant"]
        assert "<script" not in page and page.count('<details class="wb-call') == 1


@pytest.mark.parametrize(
    ("text", "phrase", "found"),
    [
        ("No. A **full** refund.", "full refund", "full** refund"),
        ("180, or 18.", "18", "18"),
        ("x\nIt is 95,000.", "95000", "95,000"),
        ("a\n$18.50", "18.5", "18.5"),
    ],
)
def test_a_phrase_is_found_where_it_stands(text, phrase, found):
    start, end = locate(text, phrase)
    assert (text[start:end], start) == (found, text.rindex(found))


def test_a_failure_shows_where_the_phrase_was_and_the_blind_review_does_not(cases):
    cases.add("One", follow_ups=["Two"], must_not_contain="full refund")
    run = cases.run(lambda text, history: "Goodbye." if history else f"{LONG}You get a full refund.")
    assert re.search(r"Reply 1: </span>….{0,80}You get a <mark>full refund</mark>", detail(run))
    assert "<mark>" not in Review(cases._store, run._stored).page(0)["html"]


def test_two_answers_that_differ_near_the_end_do_not_look_the_same(cases):
    cases.add("When?", must_contain="Friday")
    old, new = (cases.run(lambda text, day=day: f"{LONG}It comes on {day}.") for day in ("Friday", "Sunday"))
    change, page = wb.compare(old, new), pair(old, new)
    assert "<del>Friday</del>" in page and page.count("characters the same") == 2
    for text in (change.markdown(), change._repr_html_()):
        assert "on Friday." in text and "on Sunday." in text
    assert change.broken.output_before[0].startswith(LONG)


def test_json_is_compared_field_by_field_with_what_changed_first(cases):
    right = {"a": 1, "b": 2, "c": {"d": 3}}
    cases.add("Go", expected=right)
    old, new = (cases.run(lambda text, d=d: right | {"c": {"d": d}}) for d in (3, 4))
    for page in (pair(old, new), detail(new)):
        assert re.findall(r"<td><b>(.*?)</b>", page) == ["c.d", "a", "b"]
    assert "2 fields the same" in pair(old, new)


def test_pictures_are_inside_the_page_and_a_case_is_listed_by_its_files(cases):
    cases.add("", files=[image("scan.png"), pdf()], expected="red")
    run = cases.run(lambda text, files: "blue")
    for page in (detail(run), Review(cases._store, run._stored).page(0)["html"]):
        assert page.count('<img src="data:image/jpeg;base64,') == 2
    assert "scan.png, a.pdf" in run.markdown()
