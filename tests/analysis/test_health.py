from datetime import date, timedelta

import pytest

import workbench as wb
from workbench.models import embeddings


def concerned(cases, check, *prompt):
    return set(cases.health(*prompt).findings.loc[check, "ids"])


def test_an_empty_set_says_what_to_do(cases):
    health = cases.health()
    assert "too few for any change" in repr(health)
    assert "suggest()" in health._repr_html_()
    assert not cases.path.exists()


def test_size_gives_the_smallest_change_that_shows(cases):
    cases.extend({"input": str(n), "expected": "x"} for n in range(20))
    size = cases.health().findings.loc["size"]
    assert not size["ok"]
    # 8 fixed and 1 broken is p = 0.039, and 7 and 1 is 0.070.
    assert "6 fixed and none broken (30% of them). One that breaks 1 must gain 35%." in size["finding"]


def test_the_mix_and_the_awkward_inputs(cases):
    cases.extend({"input": f"Where is order {n}?", "kind": "happy", "source": "synthetic"} for n in range(5))
    checks = ["kinds", "empty input", "long input", "other languages", "all synthetic"]
    assert not cases.health().findings.loc[checks, "ok"].any()
    cases.add("", kind="edge", source="a support ticket")
    cases.add("so " * 500, kind="adversarial")
    cases.add("¿Dónde está mi pedido?", kind="regression")
    assert cases.health().findings.loc[checks, "ok"].all()


@pytest.mark.parametrize(
    ("check", "fields"),
    [
        ("criteria", {"expected": None}),
        ("label", {"label": None}),
        ("spellings", {"category": "Late parcels"}),
        ("source", {"source": None}),
        ("long expected", {"expected": "Your parcel is on its way to you."}),
        ("contradictions", {"expected": None, "must_contain": "full refund", "must_not_contain": "refund"}),
        ("contradictions", {"must_contain": "order"}),
        ("contradictions", {"min_words": 3}),
        ("contradictions", {"reference": "You get a refund.", "must_not_contain": "refund"}),
        ("contradictions", {"checks": [{"type": "tools", "called": ["a"], "never": ["a"]}]}),
        ("not reviewed", {"reviewed": date.today() - timedelta(91)}),
    ],
)
def test_a_faulty_case_is_named_and_a_sound_one_is_not(cases, check, fields):
    sound = {"expected": "shipping", "label": "accuracy", "source": "logs", "category": "late_parcels"}
    cases.add("Where is my parcel?", **sound, must_not_contain="ship it", reviewed=date.today() - timedelta(89))
    faulty = cases.add("Do you sell bicycles?", **sound | fields)
    assert concerned(cases, check) == {faulty}


def test_copies_conflicts_and_leaks(cases):
    texts = {"a": "I was charged twice.", "b": "i was charged  twice.", "c": "How do I reset my password?"}
    texts |= {"d": "How can I reset my password?", "e": "Do you sell bicycles?"}
    cases.extend({"id": id, "input": text, "expected": "x"} for id, text in texts.items())
    cases.edit("b", expected="y")
    cases.edit("d", expected="X.", split="holdout")
    assert concerned(cases, "duplicates") == concerned(cases, "conflicting answers") == {"a", "b"}
    assert concerned(cases, "near-duplicates") == concerned(cases, "across the hold-out") == {"c", "d"}
    assert texts["d"] not in cases.health()._repr_html_()
    prompt = wb.Prompt("{{ input }}", system="Example: do you sell bicycles → sales", model=lambda messages: "x")
    assert concerned(cases, "in the prompt", prompt) == {"e"}
    cases.run(prompt)
    assert concerned(cases, "in the prompt") == {"e"}


def test_the_run_history_shows_cases_that_earn_nothing(cases):
    cases.extend({"id": id, "input": id, "expected": "yes"} for id in ("easy", "guard", "moves", "wrong", "edited"))
    cases.edit("guard", kind="regression")
    cases.run(lambda text: "yes" if text in ("easy", "guard") else "no")
    cases.run(lambda text: "yes" if text in ("easy", "guard", "moves") else "no")
    cases.edit("edited", expected="no")
    assert concerned(cases, "never tell runs apart") == {"easy"}
    assert concerned(cases, "always fail") == {"wrong"}
    assert cases.health().findings.loc["everything passes", "ok"]
    cases.run(lambda text: "no" if text == "edited" else "yes")
    assert not cases.health().findings.loc["everything passes", "ok"]


def test_it_changes_nothing_embeds_once_and_maps_the_coverage(cases, monkeypatch):
    cases.extend({"input": f"<img {n}>", "label": "tone", "category": "<b>" if n else None} for n in range(3))
    cases.add("other", label="safety")
    version, first = cases.version, cases.health()
    monkeypatch.setattr(embeddings, "_embed_batch", None)
    assert cases.health().findings.equals(first.findings)
    assert cases.version == version
    assert first.coverage.to_dict("index") == {"(none)": {"safety": 1, "tone": 1}, "<b>": {"safety": 0, "tone": 2}}
    assert "<img" not in first._repr_html_()


def test_a_case_that_crashes_in_one_run_and_fails_in_the_next_always_fails(cases):
    cases.add("one", expected="two")
    cases.run(int)
    cases.run(str)
    assert "failed by each of the last 2 runs" in repr(cases.health())
