import re

import mistune
from hypothesis import example, given
from hypothesis import strategies as st

import workbench as wb
from tests.analysis.runs import run_of

parse = mistune.create_markdown(renderer=None, plugins=["table", "strikethrough", "url", "math"])
PIECES = ["<img src=x>", "@team", "#12", "|", "\\", "`", "```", "\n", "# ", "- ", "1. ", "**", "_", "[a](b)", "$", " "]
PIECES += ["https://example.com", "&lt;", "</details>", "=SUM(A1)", "a", ":tada:"]
texts = st.lists(st.sampled_from(PIECES), max_size=4).map(lambda pieces: "".join(pieces) + "z")


def nodes(tokens):
    for token in tokens:
        yield token
        yield from nodes(token.get("children", ()))


def text_of(token):
    return "".join(node.get("raw", "") for node in nodes([token]))


def rows_of(markdown):
    rows = [node for node in nodes(parse(markdown)) if node["type"] == "table_row"]
    return [[text_of(cell) for cell in row["children"]] for row in rows]


def test_a_comparison_says_which_slices_moved_and_what_broke():
    fields = {"label": ["tone"] * 8 + ["safety"] * 2 + ["accuracy"], "reason": ["why"] * 11}
    text = wb.compare(run_of("F" * 8 + "PPP", **fields), run_of("P" * 8 + "FPP", "v2", **fields)).markdown()
    assert text.startswith("### v2 against v1: better\n\nv2 is better than v1: it fixes 8 cases and breaks 1.")
    assert "2 of 3 differ" in text
    assert rows_of(text)[:3] == [
        ["safety", "100% (2/2)", "50% (1/2)", "▼ -50"],
        ["tone", "0% (0/8)", "100% (8/8)", "▲ +100"],
        ["c8", "question 8", "✓ yes", "✗ no", "why"],
    ]


def test_a_run_lists_its_worst_slices_and_only_its_failures():
    assert rows_of(run_of("PFT", label="abb").markdown()) == [
        ["b", "0% (0/2), 1 error", "0% to 65.8%"],
        ["a", "100% (1/1)", "20.7% to 100%"],
        ["c1", "question 1", "✗ no", ""],
        ["c2", "question 2", "! error", ""],
    ]


def test_it_fits_in_a_comment_whatever_the_set():
    long = ["`|" * 500 + str(n) for n in range(300)]
    fields = dict.fromkeys(("input", "label", "category", "reason"), long)
    text = wb.compare(run_of("PFE" * 100, long[0], **fields), run_of("FPP" * 100, long[1], **fields)).markdown()
    assert len(text) < 65_536
    assert "… and 90 more." in text


def test_hold_out_cases_are_not_listed():
    old, new = (run_of(marks, marks, {"split": "holdout"}) for marks in ("PF", "FF"))
    for text in (old.markdown(), wb.compare(old, new).markdown()):
        assert "hold-out" in text
        assert "question" not in text


@given(texts)
@example("a\\|b `c` | @team\n<img src=x onerror=alert(1)>")
@example("- z")
def test_users_text_stays_text(text):
    fields = dict.fromkeys(("input", "label", "reason"), [text] * 2)
    old, new = run_of("PP", **fields), run_of("FP", text, **fields)
    shown = " ".join(text.split())
    for markdown in (new.markdown(), wb.compare(old, new).markdown()):
        found = list(nodes(parse(markdown)))
        ours = {"heading", "paragraph", "blank_line", "strong", "text", "codespan"}
        assert {node["type"] for node in found if not node["type"].startswith("table")} <= ours
        assert not [node for node in found if node["type"] == "text" and re.search("[@#]|:tada:", node["raw"])]
        group, case = rows_of(markdown)
        assert (group[0], case[1], case[-1]) == (shown, shown, shown)
