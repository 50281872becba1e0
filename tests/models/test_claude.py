import pandas as pd
import pytest

import workbench as wb
from tests.standin import Status, last_text

ASK = "Say: {{ input }}"


def many(cases, n):
    cases.extend({"input": str(i), "must_contain": str(i)} for i in range(n))
    return cases


def stored_text(folder):
    files = [file for file in folder.rglob("*") if file.is_file()]
    tables = [pd.read_parquet(file).to_json() for file in files if file.suffix == ".parquet"]
    return "".join([*tables, *(file.read_bytes().decode("latin-1") for file in files)])


def test_a_prompt_sends_its_system_the_history_and_the_last_turn(api, cases):
    history = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    cases.add("a", history=history, vars={"shop": "Acme"}, expected="billing", notes="private")
    api.reply = lambda body: {
        "thinking": "Hmm.",
        "text": "billing",
        "usage": {"input_tokens": 1000, "output_tokens": 100},
    }
    row = cases.run(wb.Prompt(ASK, system="You work for {{ shop }}.")).results.iloc[0]
    assert api.requests == [
        {
            "model": "claude-haiku-5-5",
            "max_tokens": 16_000,
            "system": "You work for Acme.",
            "messages": [*history, {"role": "user", "content": "Say: a"}],
        }
    ]
    assert (row.status, row.output, row.input_tokens, row.output_tokens) == ("pass", "billing", 1000, 100)
    assert row.cost > 0


def test_an_unknown_models_cost_is_unknown(api, cases):
    api.models.add("home-made")
    assert many(cases, 1).run(wb.Prompt(ASK, model=wb.Claude("home-made"))).results.cost.isna().all()


def test_single_braces_and_a_cases_text_are_sent_as_typed(api, cases):
    cases.add("{{ x }} {% if %} <b>")
    cases.run(wb.Prompt('Like {"a": {"b": 1}} or {#tag}: {{ input }}\n'))
    assert last_text(api.requests[0]) == 'Like {"a": {"b": 1}} or {#tag}: {{ x }} {% if %} <b>\n'


def test_a_template_with_no_variable_shows_the_right_form():
    with pytest.raises(wb.WorkbenchError, match=r"\{\{ input \}\}"):
        wb.Prompt("Classify: {input}")


def test_a_missing_variable_is_an_error_before_any_call(api, cases):
    cases.add("a", vars={"plan": "pro"})
    lacking = cases.add("b")
    with pytest.raises(wb.WorkbenchError, match=f"{lacking}.*'plan'"):
        cases.run(wb.Prompt("{{ plan }} {{ input }}"))
    assert not api.requests


def test_a_reply_cut_off_is_an_error(api, cases):
    api.reply = lambda body: {"text": "0", "stop_reason": "max_tokens"}
    row = many(cases, 1).run(wb.Prompt(ASK)).results.iloc[0]
    assert (row.status, row.output) == ("error", "0")


@pytest.mark.parametrize(
    ("model", "says"), [({"api_key": "wrong-key-123"}, "Check the key"), ({"model": "claude-hiaku"}, "claude-hiaku")]
)
def test_a_fault_that_every_case_would_meet_stops_the_run(api, cases, model, says):
    with pytest.raises(wb.WorkbenchError, match=says):
        many(cases, 1000).run(wb.Prompt(ASK, model=wb.Claude(**model)))
    assert len(api.requests) <= 8


def test_an_option_that_the_model_rejects_stops_the_run(api, cases):
    with pytest.raises(wb.WorkbenchError, match="temperature"):
        many(cases, 1000).run(wb.Prompt(ASK, model=wb.Claude(temperature=0)))
    assert len(api.requests) <= 12


def test_a_mistyped_option_and_a_missing_key_say_what_to_do(cases):
    with pytest.raises(wb.WorkbenchError, match="Did you mean 'max_tokens'"):
        many(cases, 1).run(wb.Prompt(ASK, model=wb.Claude(max_token=5)))
    with pytest.raises(wb.WorkbenchError, match="ANTHROPIC_API_KEY"):
        cases.run(wb.Prompt(ASK))
    assert not cases.runs


def test_a_stopped_run_keeps_what_finished_and_carries_on(api, cases):
    api.reply = lambda body: last_text(body) if len(api.requests) <= 20 else Status(401)
    with pytest.raises(wb.WorkbenchError, match="20 of 30 results are kept"):
        many(cases, 30).run(wb.Prompt(ASK), name="v1", concurrency=1)
    api.reply, api.requests = last_text, []
    assert cases.run(wb.Prompt(ASK), name="v1").pass_rate == 1
    assert len(api.requests) == 10


def test_a_server_error_is_tried_again_and_then_is_the_providers(api, cases):
    api.reply = lambda body: Status(500) if last_text(body) == "Say: 1" or len(api.requests) == 1 else last_text(body)
    results = many(cases, 2).run(wb.Prompt(ASK), concurrency=1).results
    assert list(zip(results.status, results.calls, strict=True)) == [("pass", 2), ("error", 3)]
    assert results.error_in[1] == "provider"


@pytest.mark.parametrize(
    ("changed", "calls"),
    [
        (lambda: wb.Prompt(ASK), 0),
        (lambda: wb.Prompt(ASK + "!"), 3),
        (lambda: wb.Prompt(ASK, system="Be brief."), 3),
        (lambda: wb.Prompt(ASK, model=wb.Claude("claude-sonnet-5-6")), 3),
        (lambda: wb.Prompt(ASK, model=wb.Claude(max_tokens=9)), 3),
    ],
)
def test_only_an_unchanged_request_is_reused(api, cases, changed, calls):
    many(cases, 3).run(wb.Prompt(ASK), name="v1")
    cases.run(changed(), name="v1")
    assert len(api.requests) == 3 + calls


def test_a_changed_var_is_called_again_and_repeats_share_nothing(api, cases):
    id = cases.add("a", vars={"plan": "pro"})
    api.reply = lambda body: str(len(api.requests))
    prompt = wb.Prompt("{{ plan }} {{ input }}")
    cases.run(prompt, name="v1")
    assert list(cases.run(prompt, name="v1", repeats=3, concurrency=1).results.output) == ["1", "2", "3"]
    cases.edit(id, vars={"plan": "free"})
    assert list(cases.run(prompt, name="v1").results.output) == ["4"]


def test_no_key_is_stored(api, cases):
    api.key = "a-key-passed-in-code"
    api.reply = lambda body: Status(400, f"bad {api.key}") if last_text(body) == "Say: 0" else f"It is {api.key}"
    run = many(cases, 2).run(wb.Prompt(ASK, model=wb.Claude(api_key=api.key)))
    assert list(run.results.status) == ["error", "fail"]

    leak = "POST https://example.com/?key=query-secret with sk-" + "abcdef0123456789"

    def leaky(text):
        raise ConnectionError(leak)  # The traceback quotes this line, so the secrets are not written in it.

    shown = stored_text(cases.path) + cases.run(leaky)._repr_html_() + stored_text(cases.path)
    shown += str(wb.Claude(base_url="https://me:url-password@example.com").describe())
    assert "[redacted]" in shown
    assert not [secret for secret in (api.key, "url-password", "query-secret", "abcdef0123456789") if secret in shown]


def test_searches_are_priced_and_a_later_system_turn_goes_where_the_api_takes_it(api, cases):
    history = [{"role": role, "content": role} for role in ("system", "user", "assistant", "system")]
    cases.add("a", history=history)
    api.reply = lambda body: "a"
    plain = cases.run(wb.Prompt("{{ input }}")).results["cost"][0]
    assert api.requests[0]["system"] == "system"
    assert [turn["content"] for turn in api.requests[0]["messages"]] == ["user", "assistant", "a", "system"]
    api.reply = lambda body: {"text": "a", "usage": {"server_tool_use": {"web_search_requests": 5}}}
    assert cases.run(wb.Prompt("{{ input }}")).results["cost"][0] == pytest.approx(plain + 0.05)


def test_a_custom_headers_value_is_not_stored(api, cases, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Gate: opensesame-123456")
    cases.add("a")
    api.reply = lambda body: Status(400, "bad X-Gate opensesame-123456")
    assert "opensesame" not in cases.run(wb.Prompt("{{ input }}")).results.to_csv()
