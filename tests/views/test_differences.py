import mistune
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.analysis.runs import run_of
from workbench.views.comparisons import detail_html
from workbench.views.differences import pieces

texts = st.lists(st.sampled_from(["a", "bc", " ", "\n", ".", "é", "返", "👍🏽", "\0"]) | st.text(max_size=2)).map(
    "".join
)


def changed(old, new):
    return [piece for piece in pieces(old, new) if piece.old != piece.new]


@given(texts, texts)
def test_the_pieces_hold_both_texts_whole(old, new):
    found = pieces(old, new)
    assert ("".join(piece.old for piece in found), "".join(piece.new for piece in found)) == (old, new)


def test_whole_words_change_and_neighbours_change_together():
    assert changed("Refunds take five long days.", "Refunds take 30 working days.") == [("five long", "30 working")]
    assert changed("我要退款", "我要付款") == [("退", "付")]


def test_edits_far_apart_in_a_long_repetitive_text_are_found():
    middle = " and so on" * 50_000
    assert changed(f"one{middle} two", f"uno{middle} dos") == [("one", "uno"), ("two", "dos")]
    assert len(pieces("a " * 50_000, "b " * 50_000)) == 1


def test_the_detail_marks_each_outputs_own_words_and_keeps_them_text(cases):
    cases.add("How long?", must_contain=["30"])
    old, new = (cases.run(lambda _, n=n: f"<b>It takes {n} days") for n in ("five", "30"))
    contrast = wb.compare(old, new)._comparison
    page = detail_html(contrast, *contrast.listed("fixed"))
    assert "&lt;b&gt;It takes <del>five</del> days" in page
    assert "&lt;b&gt;It takes <ins>30</ins> days" in page


def test_the_prompts_difference_reaches_the_page_the_report_and_the_markdown(cases):
    cases.add("one", expected="one")
    old, new = (
        cases.run(wb.Prompt("{{ input }}", system=f"Be {how}.\n```\n<img src=x> @team", model=lambda _: "one"))
        for how in ("brief", "kind")
    )
    change = wb.compare(old, new)
    for page in (change._repr_html_(), change.report("a.html").read_text("utf-8")):
        assert "Be <del>brief</del><ins>kind</ins>." in page
        assert "<img src=x>" not in page
        assert "Template" not in page
    blocks = [node["raw"] for node in mistune.create_markdown(renderer=None)(change.markdown()) if "raw" in node]
    assert blocks == ["Be [-brief-]{+kind+}.\n```\n<img src=x> @team\n"]


def test_cost_and_latency_are_of_the_paired_cases_and_count_reused_outputs():
    old = run_of("PP", cost=[0.001, 0.003], latency=[1.0, 3.0])
    new = run_of("PPP", "v2", cost=[0.003, 0.003, 9.0], latency=[1.0, 1.0, 99.0], reused=[True] * 3)
    for text in (wb.compare(old, new)._repr_html_(), wb.compare(old, new).markdown().replace("`", "")):
        assert "Cost of 1,000 results: $2.00 → $3.00 (+50%)" in text
        assert "Median latency: 2.0 s → 1.0 s (-50%)" in text


def test_a_cost_that_is_partly_unknown_is_not_called_a_saving():
    new = run_of("PP", "v2", cost=[0.001, None], input_tokens=[5, 5], output_tokens=[1, 1])
    assert "$2.00 → unknown" in wb.compare(run_of("PP", cost=[0.002] * 2), new)._repr_html_()
