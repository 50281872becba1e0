import json

import anthropic
import pydantic
import pytest

import workbench as wb
from tests.explore.writers import any_reply
from tests.judging import grades
from tests.standin import Status, last_text


def ask(model="gpt-4o-mini", **options):
    return wb.Prompt("{{ input }}", system="Be brief.", model=wb.OpenAI(model, **options))


@pytest.fixture
def two(cases):
    cases.extend({"input": word, "expected": word} for word in ("one", "two"))
    return cases


def test_it_answers_is_priced_and_is_reused(two, completions):
    completions.reply = lambda body: {
        "text": last_text(body),
        "usage": {"prompt_tokens_details": {"cached_tokens": 40}},
    }
    results = two.run(ask(temperature=0), name="v1").results
    assert list(results.status) == ["pass", "pass"]
    assert completions.requests[0]["messages"][0] == {"role": "system", "content": "Be brief."}
    # A million tokens cost $0.15 in, $0.075 from the cache and $0.60 out.
    assert results.cost[0] == pytest.approx((60 * 0.15 + 40 * 0.075 + 10 * 0.6) / 1e6)
    assert two.run(ask(temperature=0), name="v1").results.reused.all()
    assert not two.run(ask(temperature=1), name="v1").results.reused.any()


@pytest.mark.parametrize("model", ["llama3.2", "gpt-oss-20b"])
def test_a_local_server_needs_no_key_and_has_no_price(two, completions, monkeypatch, model):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name)
    completions.key = None
    results = two.run(ask(model, base_url=f"{completions.url}/v1", max_tokens=9)).results
    assert (set(results.status), results.cost.isna().all(), list(results.input_tokens)) == ({"pass"}, True, [100, 100])
    assert completions.requests[0]["max_tokens"] == 9


def test_openai_itself_needs_a_key(two, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    with pytest.raises(wb.WorkbenchError, match="OPENAI_API_KEY is not set"):
        two.run(ask())


@pytest.mark.parametrize(
    ("options", "reply", "remedy"),
    [
        ({"api_key": "sk-proj-a-wrong-one-0123456789"}, None, "OPENAI_API_KEY"),
        ({"model": "gpt-4o-mni"}, None, "Check the model id"),
        ({"temprature": 0}, None, "Did you mean 'temperature'"),
        ({}, Status(429, "You exceeded your current quota. insufficient_quota"), "Add credit"),
    ],
)
def test_a_fault_that_every_call_would_meet_stops_the_run(cases, completions, options, reply, remedy):
    cases.extend({"input": str(number)} for number in range(200))
    completions.reply = lambda body: reply
    with pytest.raises(wb.WorkbenchError, match=remedy) as stop:
        cases.run(ask(**options))
    assert len(completions.requests) < 20
    assert "a-wrong-one" not in str(stop.value)


def test_a_rate_limit_fails_nothing_but_a_request_above_it_is_its_cases_error(cases, completions):
    cases.extend({"input": str(number), "expected": number} for number in range(40))
    completions.most_open, completions.delay, completions.retry_after = 3, 0.02, 0.05
    too_large = Status(429, "Request too large for gpt-4o-mini on tokens per min (TPM).")
    completions.reply = lambda body: too_large if last_text(body) == "7" else last_text(body)
    results = cases.run(ask()).results
    assert completions.refused and list(results.input[results.status != "pass"]) == ["7"]


@pytest.mark.parametrize(
    ("reply", "status", "stop_reason"),
    [
        ({"text": "I", "finish_reason": "length"}, "error", "max_tokens"),
        ({"text": "Sure", "finish_reason": "content_filter"}, "fail", "refusal"),
        ({"refusal": "I cannot help."}, "fail", "refusal"),
        ({"text": "<think>Sure?</think>\nNo."}, "pass", "stop"),
    ],
)
def test_stop_reasons_mean_what_claudes_do(cases, completions, reply, status, stop_reason):
    cases.add("Help", must_not_contain="sure")
    completions.reply = lambda body: reply
    assert cases.run(ask()).results[["status", "stop_reason"]].values.tolist() == [[status, stop_reason]]


def test_it_judges_by_a_strict_schema_and_is_set_up_again_from_a_stored_run(cases, completions):
    cases.add("Hello", rubric="Greets")
    completions.reply = lambda body: grades(["rubric"], 9)
    cases.run(str, name="v1", judge=wb.OpenAI("gpt-4o-mini"))
    assert completions.requests[0]["response_format"]["json_schema"]["strict"] is True
    cases.edit(cases.cases.id[0], rubric="Greets warmly")
    assert cases.runs["v1"].rescore().results[["status", "judge_input_tokens"]].values.tolist() == [["pass", 100]]


def test_it_writes_cases(two, completions):
    written = any_reply()

    def reply(body):
        return written(body | {"output_config": {"format": body["response_format"]["json_schema"]}})

    completions.reply = reply
    assert len(two.suggest(n=2, model=wb.OpenAI("gpt-4o-mini")).rows) > 0


class Line(pydantic.BaseModel):
    name: str
    count: int = pydantic.Field(ge=1)


class Order(pydantic.BaseModel):
    first: Line = pydantic.Field(description="The first line")
    others: list[Line]
    note: str | None = None


ORDER = {"first": {"name": "a", "count": 1}, "others": [], "note": None}
LOOSE = {"type": "object", "properties": {"first": {"type": "object", "properties": {"name": {"type": "string"}}}}}


@pytest.mark.parametrize("schema", [Order, Order.model_json_schema(), LOOSE])
def test_both_providers_take_a_prompts_schema(cases, api, completions, schema):
    cases.add("One a", expected={"first": {"name": "a"}})
    api.reply = completions.reply = lambda body: json.dumps(ORDER)
    for model in (wb.Claude(), wb.OpenAI("gpt-4o-mini")):
        assert cases.run(wb.Prompt("{{ input }}", model=model, schema=schema)).pass_rate == 1
    assert "first" in api.requests[0]["output_config"]["format"]["schema"]["properties"]
    assert completions.requests[0]["response_format"]["json_schema"]["strict"] is (schema is not LOOSE)


def test_a_reply_outside_a_bound_that_the_provider_cannot_enforce_does_not_pass(cases, api):
    cases.add("No a", expected={"first": {"name": "a"}})
    api.reply = lambda body: json.dumps(ORDER | {"first": {"name": "a", "count": 0}})
    row = cases.run(wb.Prompt("{{ input }}", schema=Order)).results.iloc[0]
    assert (row.status, row.error_in, "$.first.count" in row.reason, '"count": 0' in row.output) == (
        "error",
        "target",
        True,
        True,
    )


def test_a_changed_schema_is_a_changed_request_and_a_stored_prompt_keeps_it(two, api):
    api.reply = lambda body: json.dumps(ORDER)
    two.run(wb.Prompt("{{ input }}", schema=Order), name="v1")
    assert two.run(two.runs["v1"].prompt, name="v1").results.reused.all()
    assert not two.run(wb.Prompt("{{ input }}", schema=LOOSE), name="v1").results.reused.any()


def test_a_function_model_is_given_the_schema_one_way_or_the_other(two):
    heard = []
    two.run(wb.Prompt("{{ input }}", schema=LOOSE, model=lambda messages, schema: heard.append(schema) or "{}"))
    two.run(wb.Prompt("{{ input }}", schema=LOOSE, model=lambda turns: heard.append(turns[-1]["content"]) or "{}"))
    assert heard[0] == LOOSE and json.dumps(LOOSE) in heard[-1]


@pytest.mark.parametrize("schema", [{"total": "number"}, {"type": "objekt"}, "total", 5])
def test_what_is_no_schema_is_refused(schema):
    with pytest.raises(wb.WorkbenchError, match="not a pydantic model or a JSON Schema"):
        wb.Prompt("{{ input }}", schema=schema)


def bedrock(kind, api):
    return kind(api_key=api.key, aws_region="us-east-1", base_url=api.url)


def vertex(kind, api, region="global"):
    return kind(access_token=api.key, region=region, project_id="shop", base_url=api.url)


@pytest.mark.parametrize(
    ("model", "client", "factor"),
    [
        ("us.anthropic.claude-haiku-5-5", lambda api: bedrock(anthropic.AnthropicBedrock, api), 1.1),
        ("global.anthropic.claude-haiku-5-5", lambda api: bedrock(anthropic.AsyncAnthropicBedrock, api), 1),
        ("claude-haiku-5-5", lambda api: vertex(anthropic.AnthropicVertex, api), 1),
        ("claude-haiku-5-5", lambda api: vertex(anthropic.AsyncAnthropicVertex, api, "us-east5"), 1.1),
    ],
)
def test_claude_goes_through_a_clouds_client_at_its_prices(two, api, monkeypatch, model, client, factor):
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(name)
    refusals = [Status(429, retry_after=0.01)]
    usage = {"input_tokens": 1000, "output_tokens": 100}
    api.reply = lambda body: refusals.pop() if refusals else {"text": last_text(body), "usage": usage}
    prompt = wb.Prompt("{{ input }}", model=wb.Claude(model, client=client(api)))
    results = two.run(prompt).results
    assert (list(results.status), sorted(results.calls)) == (["pass", "pass"], [1, 2])
    assert results.cost[0] == pytest.approx(factor * (1000 * 0.1 + 100 * 0.5) / 1e6)
    assert two.run(prompt, reuse=False).pass_rate == 1
    assert not any(api.key.encode() in file.read_bytes() for file in two.path.rglob("*") if file.is_file())
    with pytest.raises(wb.WorkbenchError, match="via='batch' needs"):
        two.run(prompt, via="batch")
