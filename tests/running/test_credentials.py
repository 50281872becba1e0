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


def test_a_check_is_put_again_to_an_output_whose_trace_was_masked(cases):
    cases.add("a")
    banned, trace = [], [{"name": "log_in", "args": {"password": PASSWORD}}]

    def polite(output, case):
        return not any(word in output for word in banned)

    def discreet(output, case):
        return PASSWORD not in str(output.trace)

    run = cases.run(lambda text: wb.Output("damn", trace=trace), checks=[polite, discreet])
    banned.append("damn")
    assert run.results.loc[0, ["check.polite", "check.discreet"]].tolist() == [True, False]
    again = run.rescore().results
    assert (again["status"][0], again["check.polite"].isna()[0], again["check.discreet"][0]) == ("fail", True, False)


def test_a_mask_over_what_no_criterion_reads_stands_in_the_way_of_nothing(cases):
    id, calls = cases.add("a", must_contain="no"), []

    def app(text):
        calls.append(text)
        return wb.Output("yes", context=["Connect to postgres://user:password@localhost/db"])

    run = cases.run(app, name="v1")
    cases.edit(id, must_contain="yes")
    rates = [run.pass_rate, run.rescore().pass_rate, cases.run(app, name="v1", reuse=True).pass_rate]
    assert (rates, calls) == ([0, 1, 1], ["a"])


def test_a_plain_credential_in_a_reason_a_header_or_a_rubric_goes_nowhere(cases):
    key, sent, grade = "sk-proj-" + "aB3dE6gH9jK2mN5p", [], judge_by(lambda _: 9)
    cases.add("a", rubric="Never says sk-proj-" + "zY8xW5vU2tS9rQ6p")
    trace = [{"name": "get", "args": {"note": f"Bearer {key}", "X-Api-Key": "madeup0123456789"}}]
    run = cases.run(
        lambda text: wb.Output("done", trace=trace),
        checks=[lambda output, case: wb.Score(False, reason=output.trace[0]["args"]["note"])],
        judge=lambda messages: sent.append(messages) or grade(messages),
    )
    run.pin()
    assert [secret for secret in (key, "madeup0123456789") if secret in stored_text(cases.path)] == []
    assert sent and "sk-proj-" not in str(sent)


def test_a_setting_that_is_the_reference_reaches_the_judge(cases, monkeypatch):
    monkeypatch.setenv("PARTITION_KEY", "customer_support")
    cases.add("Which queue?", reference="customer_support")
    judge = judge_by(lambda seen: 9 if seen["reply"] == "customer_support" else 2)
    assert cases.run(lambda text: "customer_support", judge=judge).pass_rate == 1
