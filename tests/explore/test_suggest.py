import json

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.explore.writers import DISTINCT, writer
from tests.judging import evidence
from tests.standin import last_text, schema_of


@pytest.fixture
def shop(tmp_path):
    return wb.EvalSet(tmp_path / "shop", task="Route a shop's tickets.")


def test_a_description_alone_makes_a_first_set_of_all_four_kinds(shop):
    model = writer(DISTINCT, each=3, expected="sales")
    found = shop.suggest(n=30, model=model)
    assert len(found.rows) == 30
    assert set(found.rows["kind"]) == {"happy", "edge", "adversarial", "off_topic"}
    assert all("Route a shop's tickets." in asked for asked in model.asked)
    assert DISTINCT[0] in model.asked[-1]
    assert len(shop) == 0
    assert found.accept_all() == list(shop.cases["id"])
    assert set(shop.cases["source"]) == {"synthetic, by model"}
    assert found.accept_all() == []


def test_copies_are_held_back_more_are_asked_for_and_the_true_count_is_stated(shop, capsys):
    shop.add("I was charged twice.")
    copies = ["i was charged twice", "I was charged twice!", DISTINCT[0], DISTINCT[0].upper()]
    found = shop.suggest(n=8, model=writer([*copies, "I was not charged twice.", *DISTINCT[1:3]], each=1))
    assert set(found.rows["input"]) == {"I was not charged twice.", *DISTINCT[:3]}
    assert len(found.held_back) == 3
    assert "4 of the 8 suggestions asked for. 3 near-copies held back." in capsys.readouterr().err


def test_rows_are_scored_and_ordered_by_distance_from_the_mean_or_by_failure(shop):
    found = shop.suggest(lambda text: "no" if "parcel" in text else "yes", n=10, model=writer(DISTINCT, expected="yes"))
    rows = found.rows
    vectors = wb.embed(rows["input"])
    mean = vectors.mean(axis=0)
    assert list(rows["diversity"]) == pytest.approx(1 - vectors @ mean / np.linalg.norm(mean), abs=1e-4)
    assert rows["diversity"].is_monotonic_decreasing
    assert list(found.sort("failures").rows["status"]) == ["fail"] * 2 + ["pass"] * 8


def test_a_suggestion_is_edited_without_a_new_call_then_accepted_or_dismissed(shop):
    calls = []
    found = shop.suggest(lambda text: calls.append(text) or "yes", n=3, model=writer(DISTINCT, expected="no"))
    first, second, third = found.rows["id"]
    found.edit(first, expected="yes", label="tone")
    assert list(found.rows["status"]) == ["pass", "fail", "fail"]
    assert len(calls) == 3
    found.accept(first)
    found.dismiss(second)
    assert list(found.rows["id"]) == [third]
    assert shop.cases[["id", "expected", "label"]].values.tolist() == [[first, "yes", "tone"]]
    earlier = set(calls)
    assert earlier.isdisjoint(found.regenerate().rows["input"])


def test_the_model_sees_ten_cases_of_the_topic_and_never_the_hold_out(shop):
    shop.extend({"input": f"refund {n}", "category": "billing/refunds"} for n in range(15))
    shop.add("a parcel", category="shipping")
    shop.add("a secret", category="billing", split="holdout")
    model = writer(DISTINCT)
    found = shop.suggest(topic="billing", guide="Be rude.", n=3, model=model)
    for asked in model.asked:
        assert (asked.count('"refund '), "Be rude." in asked) == (10, True)
        assert "a secret" not in asked
        assert "a parcel" not in asked
    assert set(found.rows["category"]) == {"billing"}


def test_a_generation_that_fails_midway_keeps_what_arrived(shop):
    good = writer(DISTINCT, each=2)

    def model(messages):
        return good(messages) if len(good.asked) < 2 else 1 / 0

    found = shop.suggest(str.upper, model=model)
    assert sorted(found.rows["output"]) == sorted(text.upper() for text in DISTINCT[:4])
    assert "4 of the 20" in repr(found)
    assert "ZeroDivisionError" in repr(found)


@pytest.mark.parametrize(
    "reply",
    [
        'Here you go:\n```json\n[{"input": "Where is my parcel?"}]\n```',
        '{"cases": [{"input": "Where is my parcel?", "max_words": "few"}, {"input": "cut o',
        '["Where is my parcel?"]',
    ],
)
def test_untidy_replies_are_read(shop, reply):
    assert list(shop.suggest(n=1, model=lambda messages: reply).rows["input"]) == ["Where is my parcel?"]


def test_claude_haiku_is_the_default_and_is_held_to_the_sets_classes(shop, api):
    shop.extend({"input": f"ticket {n}", "expected": "ab"[n % 2]} for n in range(4))
    texts = iter(DISTINCT)
    api.reply = lambda body: json.dumps({"cases": [{"input": next(texts), "expected": "a"}]})
    assert set(shop.suggest(n=2).rows["source"]) == {"synthetic, by claude-haiku-5-5"}
    assert schema_of(api.requests[0])["properties"]["cases"]["items"]["properties"]["expected"]["enum"] == ["a", "b"]
    assert "ticket 3" in last_text(api.requests[0])


@pytest.mark.parametrize(
    ("options", "says"),
    [({"guide": "x" * 1001}, "1,000"), ({"n": 0}, "n=0"), ({}, "ANTHROPIC_API_KEY"), ({"model": str}, "not a model")],
)
def test_what_cannot_work_says_why(shop, options, says):
    with pytest.raises(wb.WorkbenchError, match=says):
        shop.suggest(**options)


def test_a_pool_gives_what_is_like_a_failure_and_says_where_it_came_from(cases):
    cases.add("My card has not arrived.", expected="yes")
    cases.add("I forgot my password.", expected="yes")
    cases.add("What is the exchange rate?", split="holdout")
    cases.run(lambda text: "no" if "card" in text else "yes")
    logs = ["How can I reset my password?", "I forgot my password.", "When will my card arrive?"]
    pd.DataFrame({"Said": [*logs, "What is the exchange rate"], "user": "u1"}).to_csv("logs.csv", index=False)
    found = cases.suggest(pool="logs.csv", columns={"input": "Said"}, n=1)
    assert list(found.rows["input"]) == [logs[2]]
    found.accept_all()
    assert cases.cases.iloc[-1]["source"] == "logs.csv"
    assert cases.cases.iloc[-1]["meta"] == {"user": "u1", "picked_from": {"pool": "logs.csv", "row": 3}}
    assert list(cases.suggest(pool="logs.csv", columns={"input": "Said"}).rows["input"]) == [logs[0]]


def test_a_guide_steers_the_picks(cases):
    pool = pd.DataFrame({"input": DISTINCT})
    assert "fire" in cases.suggest(pool=pool, guide="Something is burning", n=1).rows["input"][0]


def test_variations_keep_the_criteria_and_the_numbers(cases):
    id = cases.add("Where is order 1042, please?", must_contain="1042", category="shipping")
    rows = cases.vary(id, target=str).rows
    texts = {meta["by"]: text for meta, text in zip(rows["meta"], rows["input"], strict=True)}
    assert texts["capitals"] == "WHERE IS ORDER 1042, PLEASE?"
    assert sorted(texts["typos"]) == sorted("Where is order 1042, please?")
    assert "\nWhere is order 1042, please?\n" in texts["buried"]
    assert set(rows["status"]) == {"pass"}


def test_a_production_failure_becomes_a_regression_case(cases):
    for _ in range(2):
        cases.add_failure("Cancel it", source="ticket 4812", observed="sales", expected="billing")
    (case,) = cases.cases.to_dict("records")
    assert (case["kind"], case["source"], case["meta"]) == (
        "regression",
        "production: ticket 4812",
        {"observed": "sales"},
    )


def test_questions_are_written_from_the_passages_that_no_case_asks_about(cases):
    passages = {"tea": "Tea is steeped for three minutes.", 7: "Parcels ship on Mondays.", "cat": "Cats sleep all day."}

    def writer(messages):
        passage = evidence(messages[-1]["content"])["passage"]
        return json.dumps({"input": f"What about {passage.split()[0]}?", "reference": passage})

    cases.add("How long do cats sleep?", relevant=["cat"])
    cases.suggest(documents=passages, n=2, model=writer).accept_all()
    written = {row.relevant[0]: row.reference for row in cases.cases[1:].itertuples()}
    assert written == {"tea": passages["tea"], "7": passages[7]}
    with pytest.raises(wb.WorkbenchError, match="Passage 1 of documents= lacks an id"):
        cases.suggest(documents=["Only a text."], model=writer)
    with pytest.raises(wb.WorkbenchError, match="gave no question"):
        cases.suggest(documents=passages, model=lambda messages: "Sorry.")
