"""Rate limits, spend limits, budgets and prompt caching."""

import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.judging import judge_by
from tests.running.servers import simulated
from tests.standin import Status, text_of
from workbench.models.caching import marked_turns, shared_beginning
from workbench.running import throttle

ECHO = wb.Prompt("{{ input }}")


@pytest.fixture
def many(cases):
    cases.extend({"input": f"n{n}", "expected": f"n{n}"} for n in range(100))
    return cases


@given(st.integers(1, 400), st.sampled_from([0, 0.5, 2, 10]))
def test_auto_settles_near_any_limit(limit, retry_after):
    assert simulated(40 * limit, allows=limit, retry_after=retry_after).seconds <= 40 * 1.15 + retry_after


def test_a_rate_limit_slows_the_run_and_fails_nothing(api, many):
    api.delay, api.most_open, api.retry_after = 0.02, 3, 0.05
    results = many.run(ECHO).results
    assert set(results["status"]) == {"pass"}
    assert results["calls"].sum() - 100 == api.refused > 0


def test_a_number_is_a_fixed_cap(api, many):
    api.delay = 0.01
    many.run(ECHO, concurrency=5)
    assert api.peak <= 5


@pytest.mark.parametrize("code", [429, 529])
def test_any_providers_exception_is_waited_out_and_the_row_counts_the_calls(many, code):
    refusals = iter([True, True])

    def target(text):
        if text == "n7" and next(refusals, False):
            raise type("Busy", (Exception,), {"status_code": code})
        return text

    results = many.run(target).results
    assert (results["calls"][7], results["calls"].sum(), set(results["status"])) == (3, 102, {"pass"})


@pytest.mark.parametrize(
    ("refusal", "says"),
    [
        (Status(429, "You have reached your spend limit."), "spend limit"),
        (Status(429, retry_after=3600), "not clearing"),
    ],
)
def test_a_limit_that_will_not_clear_stops_the_run_so_that_it_can_be_resumed(api, many, refusal, says):
    echo = api.reply
    api.reply = lambda body: echo(body) if len(api.requests) <= 30 else refusal
    with pytest.raises(wb.WorkbenchError, match=f"{says}.*30 of 100 results are kept"):
        many.run(ECHO, name="v1", concurrency=1)
    api.reply = echo
    assert many.run(ECHO, name="v1").results["reused"].sum() == 30


def test_a_function_that_computes_gets_few_threads(many):
    threads = set()
    many.run(lambda text: threads.add(threading.get_ident()) or str(sum(range(200_000))), concurrency="auto")
    assert len(threads) <= throttle.FIRST_WINDOW


def test_a_budget_stops_the_run_without_overspending_and_reuse_carries_it_on(many, capsys):
    async def priced(text):
        return wb.Output(text, usage={"cost": 0.01})

    first = many.run(priced, name="v1", budget=0.305)
    assert (first.finished, len(first.results), first.pass_rate) == (False, 30, 1)
    assert "Stopped at the budget, with $0.30 spent" in capsys.readouterr().err
    with pytest.raises(AssertionError, match="unfinished"):
        first.gate()
    assert len(many.run(priced, name="v1", budget=0.205, reuse=True).results) == 50
    assert many.run(priced, name="v1", budget=5, reuse=True).finished


def test_a_budget_counts_the_judge_and_leaves_nothing_half_done(many):
    grade = judge_by(lambda _: 9)
    judge = wb.Judge(lambda messages: wb.Output(grade(messages), usage={"cost": 0.1}), rubric="Fine")
    assert list(many.run(str, judge=judge, budget=0.55).results["status"]) == ["pass"] * 5


def test_a_budget_that_cannot_be_kept_is_an_error(many):
    with pytest.raises(wb.WorkbenchError, match=r"no known cost.*1 of 100"):
        many.run(str, budget=1)


@pytest.mark.parametrize("where", ["system", "template"])
def test_a_long_shared_beginning_is_marked_and_the_text_is_unchanged(api, many, where):
    policy = "A rule of the shop.\n" * 300
    prompt = wb.Prompt("{{ input }}", system=policy) if where == "system" else wb.Prompt(policy + "Say: {{ input }}")
    many.run(prompt, name="v1", where={"input": ["n1", "n2"]})
    for body in api.requests:
        blocks = body["system"] if where == "system" else body["messages"][0]["content"]
        assert blocks[0] == {"type": "text", "text": policy, "cache_control": {"type": "ephemeral"}}
        assert "cache_control" not in str(blocks[1:])
    assert many.run(prompt, name="v1").results["reused"].sum() == 2
    many.run(ECHO)
    assert "cache_control" not in str(api.requests[-1])


@given(st.lists(st.text(" \nab", max_size=4), min_size=2, max_size=4))
def test_marking_never_alters_the_text_or_makes_a_blank_block(endings):
    chats = [{"messages": [{"role": "user", "content": "word " * 500 + ending}]} for ending in endings]
    for chat in chats:
        (turn,) = marked_turns(chat | {"shared": shared_beginning(chats)})
        assert text_of(turn["content"]) == chat["messages"][0]["content"]
        assert all(block["text"].strip() for block in turn["content"])


def test_a_budget_holds_when_later_cases_cost_more(many):
    run = many.run(lambda text: wb.Output(text, usage={"cost": 0.001 if int(text[1:]) < 50 else 0.1}), budget=0.5)
    assert run.results["cost"].sum() < 0.6
    assert not run.finished
