import json
import sqlite3

import pytest

import workbench as wb
from tests.judging import judge_by
from tests.standin import Status, last_text

IN_ORDER = {"type": "tools", "called": ["find_order", {"name": "refund", "args": {"id": 7}}], "ordered": True}


def find_order(id: int) -> dict:
    """Look an order up.

    Args:
        id: The number on the receipt.
    """
    return {7: {"state": "packed"}}[id]


async def refund(id: int, reason: str = ""):
    return "refunded"


def steps(*replies):
    """A server's reply for each step, going by how many the conversation has had."""
    return lambda body: replies[sum(turn["role"] == "assistant" for turn in body["messages"])]


@pytest.fixture(params=["claude", "openai"])
def provider(request, api, completions):
    return (api, wb.Claude()) if request.param == "claude" else (completions, wb.OpenAI("gpt-4o-mini"))


def test_the_model_uses_tools_until_it_answers(cases, provider):
    server, model = provider
    cases.add("Refund order 7", checks=IN_ORDER, must_contain="done", must_not_contain="packed")
    first = {"thinking": "Hm.", "text": "Looking.", "calls": [("find_order", {"id": 8}), ("find_order", {"id": "7"})]}
    server.reply = steps(first, {"calls": [("refund", {"id": 7})]}, "Done.")
    prompt = wb.Prompt("{{ input }}", system="Help.", model=model, tools=[find_order, refund])
    row = cases.run(prompt, name="v1").results.iloc[0]
    assert (row.status, row.output, row.calls) == ("pass", "Done.", 3)
    assert row.trace == [
        {"name": "find_order", "args": {"id": 8}, "result": "KeyError: 8", "error": True},
        {"name": "find_order", "args": {"id": "7"}, "result": {"state": "packed"}},
        {"name": "refund", "args": {"id": 7}, "result": "refunded"},
    ]
    assert [turn["role"][0] for turn in row.messages] == list("suattata")
    assert "The number on the receipt." in json.dumps(server.requests[0]["tools"])
    assert "KeyError: 8" in json.dumps(server.requests[1]["messages"])
    assert not cases.run(prompt, name="v1").results.reused.any()
    assert cases.run(prompt, name="v1", reuse=True).results[["reused", "status"]].values.tolist() == [[True, "pass"]]
    assert cases.runs["v1"].rescore().results.trace[0] == row.trace


def test_claude_gets_its_thinking_back_and_every_step_is_paid_for(cases, api):
    cases.add("Find 7", expected="ok")
    usage = {"usage": {"input_tokens": 1000, "output_tokens": 100}}
    api.reply = steps({"thinking": "Hm.", "calls": [("find_order", {"id": 7})]} | usage, {"text": "ok"} | usage)
    row = cases.run(wb.Prompt("{{ input }}", tools=[find_order])).results.iloc[0]
    assert api.requests[1]["messages"][1]["content"][0]["thinking"] == "Hm."
    assert (row.input_tokens, row.output_tokens, row.cost) == (2000, 200, pytest.approx(2 * (100 + 50) / 1e6))
    assert "Hm." not in json.dumps(row.messages)


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (("fly", {}), "no tool named"),
        (("refund", {"id": "x"}), "Invalid arguments"),
        (("refund", "{id"), "not a JSON object"),
    ],
)
def test_a_bad_call_goes_back_to_the_model(cases, completions, call, said):
    cases.add("Go", checks={"type": "tools", "called": [call[0]]})
    completions.reply = steps({"calls": [call]}, "Sorry")
    row = cases.run(wb.Prompt("{{ input }}", model=wb.OpenAI("llama3.2"), tools=[refund])).results.iloc[0]
    assert (row.status, row.output) == ("fail", "Sorry") and said in row.trace[0]["result"]


@pytest.mark.parametrize("criteria", [{}, {"checks": {"type": "tools", "called": ["count"]}, "must_not_contain": "x"}])
def test_running_out_of_steps_is_a_failure(cases, provider, criteria):
    (server, model), used = provider, []

    def count():
        used.append(1)

    cases.add("Go", **criteria)
    server.reply = lambda body: {"text": "Again.", "calls": [("count", {})]}
    run = cases.run(wb.Prompt("{{ input }}", model=model, tools=[count], max_steps=3))
    assert (len(server.requests), len(used)) == (3, 2)
    for row in (run.results.iloc[0], run.rescore().results.iloc[0]):
        assert row.status == "fail" and "ran out of steps" in row.reason


@pytest.mark.parametrize("form", [lambda make: make, lambda make: lambda vars: make(vars["start"])])
def test_each_try_gets_fresh_tools_from_its_vars(cases, api, form):
    def make(start):
        def add_one():
            start[0] += 1
            return start[0]

        return [add_one]

    cases.extend({"input": "Go", "vars": {"start": [n]}, "expected": n + 2} for n in range(20))
    call = {"calls": [("add_one", {})]}
    api.reply = lambda body: steps(
        call, call, body["messages"][-1]["content"][0]["content"] if len(body["messages"]) > 1 else ""
    )(body)
    assert cases.run(wb.Prompt("{{ input }}", tools=form(make)), repeats=2).pass_rate == 1


def test_a_fault_in_a_later_step_keeps_what_was_done(cases, api):
    cases.add("Go", expected="ok")
    api.reply = steps({"calls": [("find_order", {"id": 7})]}, Status(400, "prompt is too long"))
    row = cases.run(wb.Prompt("{{ input }}", tools=[find_order])).results.iloc[0]
    assert (row.status, row.error_in, row.trace[0]["result"]) == ("error", "provider", {"state": "packed"})


def test_what_cannot_be_a_tool_is_refused(cases, api):
    cases.add("Go")
    for tools, said in (([lambda id: id], "needs a name"), ([refund, refund], "one name"), (["refund"], "not a list")):
        with pytest.raises(wb.WorkbenchError, match=said):
            wb.Prompt("{{ input }}", tools=tools)
    with pytest.raises(wb.WorkbenchError, match=r"messages, tools"):
        wb.Prompt("{{ input }}", tools=[refund], model=lambda messages: "")
    with pytest.raises(wb.WorkbenchError, match="not a list of tools"):
        cases.run(wb.Prompt("{{ input }}", tools=refund))
    with pytest.raises(wb.WorkbenchError, match="could wait a day"):
        cases.run(wb.Prompt("{{ input }}", tools=[refund]), via="batch")
    cases.run(wb.Prompt("{{ input }}", tools=[refund]), name="v1")
    with pytest.raises(wb.WorkbenchError, match="only names its tools"):
        cases.run(cases.runs["v1"].prompt)


def test_a_function_may_be_the_model_of_a_tool_loop(cases):
    def model(messages, tools):
        if messages[-1]["role"] == "tool":
            return messages[-1]["content"]
        return wb.Output("", trace=[{"name": tools[0]["function"]["name"], "args": {"id": 7}}])

    cases.add("Go", expected={"state": "packed"})
    assert cases.run(wb.Prompt("{{ input }}", model=model, tools=[find_order])).pass_rate == 1


@pytest.mark.parametrize(
    ("calls", "check", "reason"),
    [
        ([("find_order", 7), ("refund", "7")], IN_ORDER, None),
        ([("refund", 7), ("find_order", 7)], IN_ORDER, "called refund before find_order"),
        ([("refund", 999), ("find_order", 7), ("refund", 7)], IN_ORDER, "called refund before find_order"),
        ([("refund", 7), ("find_order", 7)], IN_ORDER | {"ordered": False}, None),
        ([("find_order", 7), ("refund", 999)], IN_ORDER, 'did not call refund({"id":7}), but refund({"id":999})'),
        ([("a", 1), ("b", 1), ("a", 1)], {"type": "tools", "called": ["a", "b", "a"], "ordered": True}, None),
        ([("a", 1), ("b", 1)], {"type": "tools", "called": ["a", "b", "a"], "ordered": True}, "did not call a again"),
        (
            [("refund", "true")],
            {"type": "tools", "never": [{"name": "refund", "args": {"id": True}}]},
            'called refund({"id":true})',
        ),
        ([("refund", 7)], {"type": "tools", "never": [{"name": "refund", "args": {"id": 8}}]}, None),
        (
            [("refund", 8)],
            {"type": "tools", "never": [{"name": "refund", "args": {"id": 8}}]},
            'called refund({"id":8})',
        ),
    ],
)
def test_the_tools_check_reads_arguments_and_order(cases, calls, check, reason):
    cases.add("Go", checks=check)
    row = cases.run(
        lambda text: wb.Output("ok", trace=[{"name": n, "args": {"id": id}} for n, id in calls])
    ).results.iloc[0]
    assert (row.status, row.reason if reason else None) == ("fail" if reason else "pass", reason)


def say(role, content, **more):
    return {"role": role, "content": content, **more}


CALL = {"id": "c9", "type": "function", "function": {"name": "find_order", "arguments": '{"id": 7}'}}
OPENAI = [say("assistant", "One secret moment.", tool_calls=[CALL]), say("tool", "lost parcel", tool_call_id="c9")]
ANTHROPIC = [
    say(
        "assistant",
        [
            {"type": "text", "text": "One secret moment."},
            {"type": "tool_use", "id": "t", "name": "find_order", "input": {"id": 7}},
        ],
    ),
    say("user", [{"type": "tool_result", "tool_use_id": "t", "content": [{"type": "text", "text": "lost parcel"}]}]),
]


@pytest.mark.parametrize("middle", [OPENAI, ANTHROPIC])
def test_only_the_targets_own_words_are_read_as_its_own(cases, middle):
    def agent(text, history):
        opening = [say("system", "Never say hidden."), say("user", "Example"), say("assistant", "sample"), *history]
        return wb.Output(
            messages=[*opening, say("user", f"Q: {text}"), *middle, say("assistant", "Sorry."), say("user", "Idiot")]
        )

    history = [say("user", "Order 7"), say("assistant", "scripted")]
    others = ["hidden", "sample", "scripted", "lost parcel", "idiot"]
    cases.add("Order 7", id="others", history=history, must_not_contain=others, expected="Sorry")
    cases.add("Order 7", id="earlier", history=history, must_not_contain="secret")
    cases.add("Order 7", id="users", history=history, must_contain="idiot")
    run = cases.run(agent, checks=lambda output, case: output.messages[-1] == say("user", "Idiot"))
    for results in (run.results, run.rescore().results):
        assert list(results.status) == ["pass", "fail", "fail"]
        assert results.trace[0] == [{"name": "find_order", "args": {"id": 7}, "result": "lost parcel"}]
        assert len(results.messages[0]) == 10 and results["check.lambda"].all()
    run.export("results.csv")
    assert list(cases.score("results.csv").results.status) == ["pass", "fail", "fail"]


def test_a_credential_anywhere_in_a_conversation_is_not_stored(cases, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", token := "tok-0123456789abcdef")
    cases.add("Hi", expected="Bye")
    turns = [say("system", token), say("user", "Hi"), say("assistant", token, tool_calls=[CALL]), say("tool", token)]
    results = cases.run(lambda text: wb.Output("Bye", messages=turns)).results
    assert results.status[0] == "pass" and token not in results.to_json()


def test_follow_ups_are_each_sent_after_a_reply(cases, provider):
    server, model = provider
    cases.add("one", follow_ups=["two {{ x }}", "three"], expected="THREE", must_not_contain="two")
    server.reply = lambda body: last_text(body).upper()
    prompt = wb.Prompt("Say {{ input }}", model=model)
    row = cases.run(prompt, name="v1").results.iloc[0]
    said = ["Say one", "SAY ONE", "two {{ x }}", "TWO {{ X }}", "three", "THREE"]
    assert [turn["content"] for turn in row.messages] == said
    assert [turn["content"] for turn in server.requests[-1]["messages"]] == said[:-1]
    assert (row["check.expected"], row["check.must_not_contain"]) == (True, False)
    assert cases.run(prompt, name="v1").results.reused.all()
    cases.edit(row.id, follow_ups="three")
    assert cases.run(prompt, name="v1").results.status[0] == "pass"


def test_a_function_gets_the_turns_so_far_with_its_own_tool_calls(cases):
    seen = []

    def agent(text, history):
        seen.append(history)
        return wb.Output(
            messages=[say("system", "Help."), *history, say("user", text), *OPENAI, say("assistant", "Ok.")]
        )

    cases.add("yes", follow_ups=["yes", "yes"], expected="Ok")
    row = cases.run(agent).results.iloc[0]
    assert seen[1] == [say("user", "yes"), *OPENAI, say("assistant", "Ok.")] and seen[2] == 2 * seen[1]
    assert (row.status, len(row.trace), len(row.messages)) == ("pass", 3, 13)
    with pytest.raises(wb.WorkbenchError, match=r"history=\(\)"):
        cases.run(str.upper)


@pytest.mark.parametrize(
    ("replies", "status"), [(["a", "", "a"], "fail"), (["a", "a", ""], "fail"), (["a", None], "error")]
)
def test_a_conversation_that_breaks_off_does_not_pass_on_an_earlier_reply(cases, replies, status):
    cases.add("one", follow_ups=["two", "three"], expected="a")
    row = cases.run(lambda text, history: replies[len(history) // 2]).results.iloc[0]
    assert (row.status, row.messages[1]["content"]) == (status, "a")


def shop(text, history):
    return "Refunded." if "7" in text else "Which order?"


def customer(messages):
    asked = messages[-1]["content"]
    return (
        "Thanks! [DONE]" if "Refunded." in asked else "Order 7" if "Which order?" in asked else "I want my money back"
    )


@pytest.mark.parametrize("opening", ["", "I want my money back"])
def test_a_model_plays_the_user_until_it_is_satisfied(cases, opening):
    cases.add(
        opening, user_goal="A refund for order 7", must_contain="refunded", must_not_contain="money", rubric="Asks"
    )
    heard = []
    judge = judge_by(lambda evidence: heard.append(evidence) or 9)
    row = cases.run(shop, user=customer, judge=judge).results.iloc[0]
    assert [turn["content"] for turn in row.messages] == [
        "I want my money back",
        "Which order?",
        "Order 7",
        "Refunded.",
    ]
    assert row.status == "pass"
    assert heard[0]["conversation"][-3:] == [
        {"assistant": "Which order?"},
        {"user": "Order 7"},
        {"assistant": "Refunded."},
    ]
    assert "money back" in json.dumps(heard[0])


def test_the_user_runs_out_of_turns_and_is_paid_for_apart(cases, api):
    cases.add("Hi", user_goal="Chat for ever", must_contain="order")
    run = cases.run(shop, max_turns=3)
    row = run.results.iloc[0]
    assert (len(row.messages), row.stop_reason, len(api.requests)) == (6, "max_turns", 2)
    assert row.user_cost > 0 and run.results.cost.isna().all()
    assert "Simulated user: " in run._repr_html_()


@pytest.mark.parametrize("user", [lambda messages: 1 / 0, lambda messages: " ", lambda messages: None])
def test_the_simulators_faults_are_never_the_targets(cases, user):
    cases.extend({"input": f"Refund {n}", "user_goal": "A refund", "must_contain": "Refunded"} for n in "abcdefgh")
    good = cases.run(shop, user=customer)
    run = cases.run(shop, user=user)
    assert set(run.results.error_in) == {"simulator"}
    assert set(run.rescore().results.error_in) == {"simulator"}
    assert wb.compare(good, run).broken.empty


def test_runs_with_different_simulated_users_are_not_compared(cases):
    cases.extend({"input": f"Refund {n}", "user_goal": "A refund", "must_contain": "Refunded"} for n in "abcdefgh")
    change = wb.compare(cases.run(shop, user=lambda messages: "[DONE]"), cases.run(shop, user=customer))
    assert change.verdict == "cannot tell" and "different simulated users" in change.excluded.reason[0]


def test_a_goal_needs_a_user_before_the_target_is_called(cases):
    cases.add("Hi", user_goal="A refund")
    with pytest.raises(wb.WorkbenchError, match="pass user="):
        cases.run(lambda text, history: pytest.fail("It was called."))


@pytest.mark.parametrize("opening", ["Cancel", "Stop my plan"])
def test_a_later_turn_like_the_input_hides_nothing_that_came_before_it(cases, opening):
    cases.add(
        "cancel",
        must_not_contain="secret",
        checks=[{"type": "tools", "never": ["find_order"]}, {"type": "pattern", "pattern": "secret", "negate": True}],
    )
    turns = [say("user", opening), *OPENAI, say("user", "cancel"), say("assistant", "Done.")]
    assert not cases.run(lambda text: wb.Output(messages=turns)).results.filter(like="check.").any(axis=None)


def test_no_tool_call_is_dropped(cases):
    cases.add("Go", checks={"type": "tools", "never": ["refund"]})
    outputs = [
        lambda text: wb.Output(messages=[*OPENAI, say("assistant", "Ok")], trace=[{"name": "refund"}]),
        lambda text: wb.Output(messages=[say("assistant", [{"type": "tool_call", "name": "refund", "args": {}}])]),
        lambda text: wb.Output(messages=[say("assistant", [{"text": "Ok"}, {"toolUse": {"name": "refund"}}])]),
    ]
    assert [cases.run(output).results.status[0] for output in outputs] == ["fail", "fail", "error"]


def test_a_history_may_begin_with_a_tools_result(cases):
    cases.add("Go", history=ANTHROPIC[1:])
    run = cases.run(lambda text, history: text, checks=lambda output, case: len(output.messages) == 3)
    assert run.pass_rate == 1 and run.report("a.html").exists()


def test_a_tries_tools_stay_on_one_thread_and_shared_ones_say_how_to(cases, api):
    def make():
        database = sqlite3.connect(":memory:")

        def add():
            return database.execute("select 1 + 1")

        return [add]

    cases.extend({"input": str(n), "min_words": 1} for n in range(12))
    api.reply = steps({"calls": [("add", {})]}, "Done")
    traces = cases.run(wb.Prompt("{{ input }}", tools=make)).results.trace
    assert [trace[0]["result"] for trace in traces] == [[[2]]] * 12
    shared = wb.Prompt("{{ input }}", tools=make())
    assert "timeout=None" in cases.run(shared).results.reason[0]
    assert cases.run(shared, timeout=None).pass_rate == 1


def test_a_simulated_user_that_parrots_the_reply_is_the_simulators_error(cases):
    cases.add("Hello", user_goal="Get a refund.", must_contain="refunded")
    said = "Could you give me your order number?"
    assert list(cases.run(lambda text, history: said, user=lambda messages: said).results.error_in) == ["simulator"]
