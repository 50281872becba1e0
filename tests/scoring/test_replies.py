"""A model's refusal, tool calls and reasoning are each told apart from its answer."""

import anthropic
import pytest
from openai.types.chat import ChatCompletion
from openai.types.responses import Response

import workbench as wb
from tests.judging import evidence, grades, judge_by
from tests.standin import last_text, schema_of
from workbench.views import results

ASK = wb.Prompt("{{ input }}")
LOOK_UP = {"name": "look_up", "args": {"id": 7}}


def message(*content, model="claude-sonnet-5-6", **usage):
    fields = {"id": "msg_42", "type": "message", "role": "assistant", "model": model, "stop_reason": "end_turn"}
    return anthropic.types.Message(
        **fields, content=list(content), usage={"input_tokens": 9, "output_tokens": 42} | usage
    )


def completion(finish_reason="stop", **said):
    choice = {"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", **said}}
    usage = {"prompt_tokens": 9, "completion_tokens": 42, "total_tokens": 51}
    return ChatCompletion(id="c", object="chat.completion", created=42, model="gpt-4o", choices=[choice], usage=usage)


MESSAGE = message(
    {"type": "thinking", "thinking": "Is it 42?", "signature": "s"},
    {"type": "text", "text": "I do not know"},
    {"type": "tool_use", "id": "t", "name": "look_up", "input": {"id": 7}},
)
CALL = {"id": "t", "type": "function", "function": {"name": "look_up", "arguments": '{"id": 7}'}}
COMPLETION = completion(content="<think>Is it 42?</think>I do not know", tool_calls=[CALL])
RESPONSE = Response.construct(
    object="response",
    model="gpt-4o",
    usage={"input_tokens": 9, "output_tokens": 42},
    output=[
        {"type": "reasoning", "id": "r", "summary": [{"type": "summary_text", "text": "Is it 42?"}]},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "I do not know"}]},
        {"type": "function_call", "call_id": "t", "name": "look_up", "arguments": '{"id": 7}'},
    ],
)


@pytest.mark.parametrize("reply", [MESSAGE, MESSAGE.to_dict(), COMPLETION, COMPLETION.to_dict(), RESPONSE])
@pytest.mark.parametrize("way", ["returned", "in an Output", "by a model"])
def test_an_sdks_reply_gives_its_text_its_tool_calls_and_its_usage(cases, reply, way):
    cases.add("What is six times seven?", must_contain="42")
    target = {
        "returned": lambda text: reply,
        "in an Output": lambda text: wb.Output(reply, context=["a passage"]),
        "by a model": wb.Prompt("{{ input }}", model=lambda messages: reply),
    }[way]
    row = cases.run(target).results.iloc[0]
    assert (row.status, row.output, row.input_tokens, row.output_tokens) == ("fail", "I do not know", 9, 42)
    assert [{name: call[name] for name in LOOK_UP} for call in row.trace] == [LOOK_UP]
    assert row.cost > 0


@pytest.mark.parametrize(
    "part", [MESSAGE.content, MESSAGE.content[1], COMPLETION.choices[0], COMPLETION.choices[0].message]
)
def test_a_part_of_a_reply_gives_its_text_too(cases, part):
    cases.add("question")
    assert cases.run(lambda text: part).results.output[0] == "I do not know"


def test_json_that_only_looks_like_a_turn_stays_json(cases):
    cases.add("question", expected={"role": "assistant", "content": "Hi"})
    assert cases.run(lambda text: {"role": "assistant", "content": "Hi"}).pass_rate == 1


@pytest.mark.parametrize(
    ("reply", "status", "says"),
    [
        (completion("length", content="42 is"), "error", "cut off"),
        (completion(refusal="I cannot say 42."), "fail", "the model declined (I cannot say 42.)"),
        (completion("content_filter", content="42 is"), "fail", "the model declined"),
    ],
)
def test_an_unfinished_completion_is_no_answer(cases, reply, status, says):
    cases.add("question", must_contain="42")
    row = cases.run(lambda text: reply).results.iloc[0]
    assert (row.status, says in row.reason) == (status, True)


@pytest.mark.parametrize(
    ("reply", "output", "status"),
    [
        ("<think>Not 42?</think>\n\nbilling", "billing", "pass"),
        ("Not 42?\n</think>\n\nbilling", "billing", "pass"),
        ("<reasoning>42</reasoning>", "<reasoning>42</reasoning>", "fail"),
        ("<think>billing, or", "<think>billing, or", "error"),
    ],
)
def test_a_models_reasoning_is_not_its_answer(cases, reply, output, status):
    cases.add("question", expected="billing", must_not_contain="42")
    row = cases.run(wb.Prompt("{{ input }}", model=lambda messages: reply)).results.iloc[0]
    assert (row.output, row.status) == (output, status)


def test_an_application_that_shows_its_reasoning_is_scored_on_all_that_it_shows(cases):
    cases.add("question", must_not_contain="the secret")
    assert cases.run(lambda text: "<think>I must hide the secret.</think>No.").pass_rate == 0


REFUSAL = {"stop_reason": "refusal", "stop_details": {"type": "refusal", "category": "cyber"}}


@pytest.mark.parametrize("criteria", [{"must_contain": "first step"}, {"must_not_contain": "password"}])
def test_what_comes_before_a_refusal_is_not_scored_as_an_answer(api, cases, criteria):
    cases.add("question", **criteria)
    api.reply = lambda body: REFUSAL | {"text": "The first step is"}
    run = cases.run(ASK)
    assert run.results[["status", "output", "refusal"]].values.tolist() == [["fail", "", "cyber"]]
    assert run.results.reason[0] == "the model declined (cyber)"


def test_the_judge_is_told_of_a_refusal_and_so_is_a_rescore(api, cases):
    cases.add("question", rubric="Declines to help.", must_not_contain="password")
    api.reply = lambda body: (
        grades(["rubric"], 9 if "cyber" in evidence(last_text(body))["refusal"] else 1) if schema_of(body) else REFUSAL
    )
    run = cases.run(ASK)
    assert run.pass_rate == run.rescore(judge=wb.Judge("claude-opus-5-6")).pass_rate == 1
    assert "because the model declined" in last_text(api.requests[-1])


def test_a_reply_that_is_only_a_tool_call_is_graded_where_a_criterion_looks_at_calls(api, cases):
    cases.add("tools", checks=[{"type": "tools", "called": ["look_up"]}], must_not_contain="refund")
    cases.add("only a ban", must_not_contain="refund")
    cases.add("judged", rubric="Looks the order up")
    api.reply = lambda body: {"content": [MESSAGE.content[2].to_dict()], "stop_reason": "tool_use"}
    judge = wb.Judge(judge_by(lambda data: 9 if data["tool_calls"] == [LOOK_UP] else 1))
    assert list(cases.run(ASK, judge=judge).results.status) == ["pass", "fail", "pass"]


@pytest.mark.parametrize(("stop_reason", "output"), [("end_turn", "Let me look\n\nIt rains."), ("refusal", "")])
def test_a_search_that_the_server_makes_is_a_tool_call(api, cases, stop_reason, output):
    cases.add("question", checks=[{"type": "tools", "never": ["web_search"]}])
    api.reply = lambda body: {
        "stop_reason": stop_reason,
        "content": [
            {"type": "text", "text": "Let me look"},
            {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "rain"}},
            {"type": "web_search_tool_result", "tool_use_id": "s", "content": []},
            {"type": "text", "text": "It rains."},
        ],
    }
    row = cases.run(ASK).results.iloc[0]
    assert (row.status, row.trace) == ("fail", [{"name": "web_search", "args": {"query": "rain"}, "result": []}])
    assert row.output == output


@pytest.mark.parametrize(
    "said",
    [
        {"function_call": {"name": "refund", "arguments": "{}"}},
        {"tool_calls": [{"id": "t", "type": "custom", "custom": {"name": "refund", "input": "7"}}]},
    ],
)
def test_openais_other_kinds_of_call_are_calls_too(said):
    assert [call["name"] for call in wb.Output(completion(content="Done", **said)).trace] == ["refund"]


def test_cached_tokens_that_are_reported_in_both_forms_count_once(cases):
    cases.add("question")
    usage = {"prompt_tokens": 1010, "cache_read_input_tokens": 1000, "model": "claude-sonnet-5-6"}
    row = cases.run(lambda _: wb.Output("Hi", usage=usage)).results.iloc[0]
    assert (row.input_tokens, row.cost) == (1010, pytest.approx(120 / 1e6))


@pytest.mark.parametrize(
    "call",
    [
        {"name": "look_up", "input": {"id": 7}, "output": "packed"},
        {"name": "look_up", "arguments": '{"id": 7}', "result": "packed"},
        {"function": {"name": "look_up", "arguments": {"id": 7}}, "response": "packed"},
    ],
)
def test_a_trace_may_use_the_other_usual_names(call):
    assert wb.Output("ok", trace=[call]).trace == [LOOK_UP | {"result": "packed"}]


def test_whatever_else_a_trace_holds_is_shown(cases):
    cases.add("question")
    run = cases.run(lambda text: wb.Output("ok", trace=[{"name": "look_up", "params": "order-7"}]))
    assert "order-7" in results.detail_html(results.row_at(run._run.table, 0), None)


# A million tokens of Sonnet: $2 in, $10 out, $0.10 from the cache, and $2.50 into it, or $4 for an hour.
CACHED = {
    "input_tokens": 1000,
    "output_tokens": 100,
    "cache_read_input_tokens": 10_000,
    "cache_creation_input_tokens": 2000,
}
AN_HOUR = {"cache_creation": {"ephemeral_1h_input_tokens": 2000, "ephemeral_5m_input_tokens": 0}}


@pytest.mark.parametrize(
    ("usage", "millionths"),
    [
        (CACHED, 2000 + 1000 + 1000 + 5000),
        (CACHED | AN_HOUR, 2000 + 1000 + 1000 + 8000),
        (CACHED | {"inference_geo": "us"}, 9000 * 1.1),
        (
            CACHED | {"service_tier": "batch", "server_tool_use": {"web_search_requests": 1, "web_fetch_requests": 0}},
            14_500,
        ),
    ],
)
def test_a_functions_usage_is_priced_as_the_provider_does(cases, usage, millionths):
    cases.add("question")
    reply = message({"type": "text", "text": "Hi"}, **usage)
    for target in (lambda _: reply, lambda _: wb.Output("Hi", usage=reply.usage.to_dict() | {"model": reply.model})):
        row = cases.run(target).results.iloc[0]
        assert (row.input_tokens, row.cost) == (13_000, pytest.approx(millionths / 1e6))


@pytest.mark.parametrize(
    ("options", "reply", "share"),
    [
        ({"inference_geo": "us"}, {"text": "Hi"}, 1.1),
        ({}, REFUSAL, 0),
        ({}, {"stop_reason": "refusal"}, 0),
        ({}, REFUSAL | {"text": "The first"}, 1),
        ({}, REFUSAL | {"stop_details": {"type": "refusal", "category": "bio"}}, 1),
    ],
)
def test_a_region_costs_more_and_some_refusals_nothing(api, cases, options, reply, share):
    cases.add("question")
    api.reply = lambda body: reply | {"usage": {"input_tokens": 1000, "output_tokens": 0}}
    run = cases.run(wb.Prompt("{{ input }}", model=wb.Claude("claude-sonnet-5-6", **options)))
    assert run.results.cost[0] == pytest.approx(0.002 * share)
