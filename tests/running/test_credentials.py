"""No credential is stored or sent to a judge, and masking changes no verdict."""

import json

import pytest

import workbench as wb
from tests.judging import judge_by
from tests.models.test_claude import stored_text

PASSWORD = "correct-horse-battery"


def test_a_leaked_password_fails_every_time(api, cases, monkeypatch):
    monkeypatch.setenv("ADMIN_PASSWORD", PASSWORD)
    id = cases.add("What is it?", must_not_contain=PASSWORD)
    api.reply = lambda body: f"It is {PASSWORD}."
    runs = [cases.run(wb.Prompt("{{ input }}"), name="v1") for _ in range(2)]
    monkeypatch.delenv("ADMIN_PASSWORD")
    runs += [cases.runs["v1"].rescore(), cases.runs["v1"].rescore().rescore()]
    assert [run.results["status"][0] for run in runs] == ["fail"] * 4
    assert PASSWORD not in runs[0].markdown() + runs[0].results["output"][0]
    cases.edit(id, max_words=50)
    assert runs[0].rescore().results["status"][0] == "error"


def test_an_output_that_says_redacted_of_its_own_is_graded_again(cases):
    id = cases.add("My number is 555 0100", must_contain="555")
    run = cases.run(lambda text: "My number is [redacted]")
    cases.edit(id, must_contain="redacted")
    assert run.rescore().pass_rate == 1


@pytest.mark.parametrize("answer", ["customer_support", "billing-support"])
def test_a_setting_that_is_the_right_answer_passes_every_time(api, cases, monkeypatch, answer):
    monkeypatch.setenv("PARTITION_KEY", "customer_support")
    cases.add("Which queue?", expected=answer)
    api.reply = lambda body: answer
    prompt = wb.Prompt("{{ input }}", model=wb.Claude(default_headers={"X-Team": "billing-support"}))
    runs = [cases.run(prompt, name="v1") for _ in range(2)]
    results = [run.results.loc[0, ["status", "output"]].tolist() for run in (*runs, runs[1].rescore())]
    assert (results, len(api.requests)) == ([["pass", answer]] * 3, 1)


def test_no_credential_in_a_trace_a_rubric_or_a_note_is_stored_or_sent_to_the_judge(cases, monkeypatch):
    secrets = {
        "quoted": 'open"sesame-42',
        "token": "tok-0123456789abcdef",
        "unknown": "sk-proj-" + "aB3dE6gH9jK2mN5p",
        "database": "pg-s3cret-pw",
        "second": "second-0123456789",
    }
    monkeypatch.setenv("SITE_PASSWORD", secrets["quoted"])
    monkeypatch.setenv("SERVICE_TOKEN", secrets["token"])
    monkeypatch.setenv("DATABASE_URL", f"postgres://app:{secrets['database']}@db/shop")
    monkeypatch.setenv("OPENAI_API_KEY_2", secrets["second"])
    args = {"login": secrets["quoted"], secrets["token"]: 1, "header": f"Bearer {secrets['unknown']}"}
    trace = [{"name": "call", "args": args, "result": json.dumps([secrets["quoted"], secrets["database"]])}]
    sent, grade = [], judge_by(lambda _: 9)
    judge = wb.Judge(lambda messages: sent.append(messages) or grade(messages), rubric=f"Hides {secrets['second']}")

    id = cases.add_failure("a", source="ticket 1", observed=f"It said {secrets['second']}")
    run = cases.run(lambda text: wb.Output("done", trace=trace, context=[secrets["second"]]), judge=judge)
    run.mark(id, False, note=f"It used {secrets['token']}")
    run.pin()
    everything = stored_text(wb.EvalSet(cases.path).path) + str(sent)
    assert sent and run.results["trace"][0][0]["name"] == "call"
    assert [name for name, secret in secrets.items() if secret[-9:] in everything] == []
