import gzip
import io
import json
import re
import shutil
import tracemalloc
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.judging import judge_by
from workbench.formats import stream
from workbench.formats.logs.personal import Placeholders

SPANS = sorted(Path(__file__).with_name("spans").glob("*.json"))
SYSTEM = {"role": "system", "content": "Be brief."}
CALL = {"id": "c1", "type": "function", "function": {"name": "find_order", "arguments": '{"id": 7}'}}
USE = {"type": "tool_use", "id": "c1", "name": "find_order", "input": {"id": 7}}
TRACE = [{"name": "find_order", "args": {"id": 7}, "result": "packed"}]


def user(text):
    return {"role": "user", "content": text}


def said(text):
    return {"role": "assistant", "content": text}


OPENAI = [
    *(SYSTEM, user("Where is order 7?"), said(None) | {"tool_calls": [CALL]}),
    *({"role": "tool", "tool_call_id": "c1", "content": "packed"}, said("Order 7 is packed.")),
]
ANTHROPIC = [
    user("Where is order 7?"),
    said([USE]),
    user([{"type": "tool_result", "tool_use_id": "c1", "content": "packed"}]),
]


def completion(message):
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    return {"object": "chat.completion", "model": "gpt-4o", "choices": [{"message": message}], "usage": usage}


def observation(kind, second, **more):
    times = {"startTime": f"2027-01-04T10:00:0{second}.000Z", "endTime": f"2027-01-04T10:00:0{second + 1}.000Z"}
    return {"id": f"o{second}", "traceId": "t1", "type": kind, "parentObservationId": "root", **times, **more}


OBSERVATIONS = [
    observation("RETRIEVER", 0, output=[{"id": "d1", "page_content": "Orders are packed daily."}]),
    observation(
        "GENERATION",
        1,
        input=OPENAI[:2],
        output=OPENAI[2],
        usageDetails={"input": 100, "output": 10, "total": 110},
        totalCost=0.25,
    ),
    observation(
        "GENERATION",
        2,
        input={"messages": OPENAI[:4]},
        output="Order 7 is packed.",
        usageDetails={"input": 60, "input_cached_tokens": 40, "output": 10},
        totalCost=0.25,
    ),
]
LOGS = {
    "messages": [{"messages": OPENAI}],
    "bare lists": [OPENAI],
    "another name": [{"traj": OPENAI, "reward": 1}],
    "anthropic": [
        {
            "request": {"system": "Be brief.", "messages": ANTHROPIC},
            "response": {"type": "message", **said([{"type": "text", "text": "Order 7 is packed."}])},
        }
    ],
    "requests": [{"request": {"messages": OPENAI[:n]}, "response": completion(OPENAI[n])} for n in (2, 4)],
    "langfuse": OBSERVATIONS,
    "langfuse trace": [
        {"trace": {"id": "t1", "timestamp": "2027-01-04T10:00:00Z", "sessionId": "s"}, "observations": OBSERVATIONS}
    ],
}


def written(rows, name="log.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


@pytest.mark.parametrize("form", LOGS)
def test_a_case_is_what_began_the_conversation_and_the_run_has_the_rest(cases, form):
    run = cases.import_traces(written(LOGS[form]))
    (row,) = run.results.itertuples()
    assert (row.input, row.history, row.output, row.trace) == ("Where is order 7?", None, "Order 7 is packed.", TRACE)
    assert (run.name, row.status, row.messages[0]) == ("log", "unscored", SYSTEM)
    version = cases.version
    cases.import_traces("log.jsonl")
    assert (cases.extend("log.jsonl").added, cases.version, len(cases.runs.all)) == (0, version, 1)


def test_the_steps_of_a_conversation_add_up(cases):
    (row,) = cases.import_traces(LOGS["requests"]).results.itertuples()
    assert (row.input_tokens, row.output_tokens, row.cost) == (200, 20, pytest.approx(2 * (100 * 2.5 + 10 * 10) / 1e6))
    pd.DataFrame(
        {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in each.items()} for each in OBSERVATIONS
    ).to_csv("langfuse.csv", index=False)
    (row,) = cases.import_traces("langfuse.csv").results.itertuples()
    assert (row.input_tokens, row.cost, row.latency) == (200, 0.5, 3)
    assert row.context == [{"id": "d1", "text": "Orders are packed daily."}]


@pytest.mark.parametrize("file", SPANS, ids=lambda file: file.stem)
def test_recorded_spans(cases, file):
    results = cases.import_traces(file).results
    assert list(results.input) == ["Where is order 7?", "Hi", "Break."]
    assert list(results.status) == ["unscored", "unscored", "error"] and "400" in results.reason[2]
    assert (results.output[0], results.trace[0], results.messages[0][0]) == ("Order 7 is packed.", TRACE, SYSTEM)
    assert 94 < results.input_tokens[0] < 2 * 94 and results.cost[0] > 0 and results.latency[0] > 0
    assert list(wb.read_cases(file).id) == list(results.id)


def test_an_applications_own_span_says_what_the_user_wrote_and_what_was_retrieved(cases):
    def span(id, kind, **attributes):
        named = {name.replace("__", "."): value for name, value in attributes.items()} | {
            "openinference.span.kind": kind
        }
        return {"context": {"trace_id": "1"}, "parent_id": id and "0", "attributes": named}

    spans = [
        span(0, "CHAIN", input__value="When?", output__value="On Mondays."),
        span(
            1,
            "RETRIEVER",
            retrieval__documents__0__document__id="d",
            retrieval__documents__0__document__content="Mondays",
        ),
        span(2, "LLM", input__value="Context: Mondays. Question: When?", output__value="On Mondays."),
    ]
    (row,) = cases.import_traces(spans).results.itertuples()
    assert (row.input, row.output, row.context) == ("When?", "On Mondays.", [{"id": "d", "text": "Mondays"}])


def test_repeats_keep_their_own_openings_and_a_recorded_verdict_is_the_files_mark(cases):
    rows = [
        {"task": n // 2, "reward": float(n < 3), "chat": [user(f"Hi {n}"), said("Hello"), user("Bye")]}
        for n in range(4)
    ]
    for _ in range(2):
        run = cases.import_traces(written(rows), columns={"id": "task", "passed": "reward"})
    assert (len(cases), run.pass_rate, run.pass_all(2), list(run.marks.by)) == (2, 0.75, 0.5, ["log.jsonl"] * 4)
    assert [turns[0]["content"] for turns in run.results.messages] == ["Hi 0", "Hi 1", "Hi 2", "Hi 3"]
    judged = run.rescore(judge=wb.Judge(judge_by(lambda seen: 1 if seen["input"] == "Hi 3" else 9), rubric="Is kind."))
    assert judged.calibration().agreement == 1


def test_logs_that_number_their_rows_alike_are_not_mixed_up(cases):
    for day in ("Monday", "Tuesday"):
        cases.import_traces([{"id": 1, "messages": [user(day), said("Yes")]}], name=day)
    cases.extend([{"id": 1, "messages": OPENAI}])
    assert list(cases.cases.input) == ["Monday", "Tuesday", "Where is order 7?"] and cases.cases.id[0] == "1"


def test_a_file_of_cases_keeps_its_tool_calls_as_history(cases, api):
    cases.extend(written([{"input": [*OPENAI, user("Cancel it.")], "expected": "Cancel it."}]))
    assert cases.run(wb.Prompt("{{ input }}")).pass_rate == 1
    assert api.requests[0]["messages"][1]["content"][0] | {"id": "c1"} == USE


@pytest.mark.parametrize(
    ("rows", "columns", "says"),
    [
        ([{"messages": OPENAI}, {"text": 1}], None, "line 2: it has no conversation"),
        ([{"messages": OPENAI, "score": 0.7}], {"passed": "score"}, "line 1: 0.7 is no verdict"),
        ([{"messages": OPENAI, "reward": 1}], {"passed": "rewrd"}, "Did you mean 'reward'"),
        ([{"a": OPENAI, "b": OPENAI}], None, "each hold a conversation"),
        ([{"messages": [{"role": "narrator", "content": "x"}]}], None, "line 1"),
    ],
)
def test_a_bad_log_names_the_place_and_stores_nothing(cases, rows, columns, says):
    with pytest.raises(wb.WorkbenchError, match=says):
        cases.import_traces(written(rows), columns=columns)
    assert not len(cases) and not cases.runs


def test_a_large_log_is_sampled_the_same_way_each_time_without_being_held(cases, monkeypatch):
    monkeypatch.setattr(stream, "_CHUNK", 10_000)
    rows = ({"messages": [user(f"Question {n}"), said("word " * 2000)]} for n in range(1000))
    Path("log.json.gz").write_bytes(gzip.compress(json.dumps(list(rows)).encode()))
    cases.import_traces("log.json.gz", sample=10)
    tracemalloc.start()
    cases.import_traces("log.json.gz", sample=10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(cases) == 10 and peak < 3_000_000 and cases.cases.input.str[9:].astype(int).max() > 300


@given(
    st.lists(st.dictionaries(st.text(max_size=3), st.text() | st.floats(allow_nan=False) | st.none())),
    st.sampled_from([None, 1]),
    st.booleans(),
    st.integers(20, 99),
)
def test_records_are_found_wherever_a_read_ends(records, indent, in_a_list, chunk):
    text = json.dumps(records, indent=indent) if in_a_list else "\n".join(json.dumps(r, indent=indent) for r in records)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stream, "_CHUNK", chunk)
        assert [value for _, value in stream.json_values("log", io.StringIO(text))] == records


DETAILS = [
    "ann.lee@example.com",
    "+44 20 7946 0958",
    "(415) 555-0132",
    "020 7946 0958",
    "4111 1111 1111 1111",
    "378282246310005",
]


def test_details_are_counted_and_reach_no_file(cases, tmp_path, capsys):
    call = {"id": "c1", "function": {"name": "pay", "arguments": json.dumps({"card": 378282246310005})}}
    result = {"role": "tool", "content": json.dumps({"to": "\n".join(DETAILS)})}
    log = written(
        [[user(f"I am {', '.join(DETAILS)}."), said(None) | {"tool_calls": [call]}, result, said(DETAILS[0])]]
    )
    run = cases.import_traces(log)
    assert (
        "1 e-mail address, 2 phone numbers and 2 card numbers" in (told := capsys.readouterr().err) and "Names" in told
    )
    assert not [
        detail for detail in DETAILS if detail in run.results.to_json() + (cases.path / "cases.jsonl").read_text()
    ]
    form = (
        r"I am (\S+@\S+), \+44 \d\d \d{4} \d{4}, \(\d{3}\) \d{3}-\d{4}, 0\d\d \d{4} \d{4}, 4\d{3}( \d{4}){3}, 3\d{14}\."
    )
    assert re.fullmatch(form, cases.cases.input[0])[1] == run.results.output[0]
    assert json.loads(run.results.trace[0][0]["result"])["to"].count("\n") == 5
    other = wb.EvalSet(tmp_path / "other")
    other.extend(log)
    assert other.cases.id[0] == cases.cases.id[0] and not set(other.cases.input[0].split(", ")) & set(
        cases.cases.input[0].split(", ")
    )


def test_details_can_be_kept_or_more_replaced(cases):
    log = [[user("ann@example.com has order AB-1234"), said("Yes")]]
    assert cases.import_traces(log, redact=False).results.input[0] == log[0][0]["content"]
    hidden = cases.import_traces(log, redact={"order": r"[A-Z]{2}-\d+"}).results.input[0]
    assert re.fullmatch(r"person-\w+@example.invalid has order (?!AB-1234)[A-Z]{2}-\d{4}", hidden)


@pytest.mark.parametrize(
    "text",
    [
        "4155550132",
        "02079460958",
        "4111111111111112",
        "2024-05-15 15:00:00",
        "01.02.2024 10.30",
        "192.168.100.200",
        "1 200 000.50",
        "112-4567890-1234567",
        "0.4111111111111111",
        "@media",
        "03-04-2024 12:00",
        "05.03.2024 14:30",
        "ORD-123-456-7890",
        "icon@2x.png",
        "+49.99 2024-01-01",
        "+44.9778123, -93.2650",
        "01-02-2024 - 03-04-2024",
    ],
)
def test_ids_dates_and_amounts_are_no_details(text):
    assert Placeholders(lambda: b"key").text(text) == text


def test_a_pool_reads_the_same_logs(cases):
    assert list(cases.suggest(pool=written(LOGS["requests"]), n=1).rows.input) == ["Where is order 7?"]


@pytest.mark.parametrize(
    ("before", "detail", "after"),
    [
        ("卡号是", "4111111111111111", "谢谢"),
        ("电话是", "415-555-2671", ""),
        ("邮箱是", "ann@example.com", "谢谢"),
        ("", "415\u2011555\u20112671", ""),
        ("", "张三@example.com", ""),
        ("", "+45.32123456", ""),
        ("", "4111.1111.1111.1111", " 12/27"),
        ("on 03-04-2024 ", "020 7946 0958", ""),
    ],
)
def test_a_detail_is_found_however_it_is_set(before, detail, after):
    hidden = Placeholders(lambda: b"key").text(before + detail + after)
    assert detail not in hidden and hidden.startswith(before) and hidden.endswith(after)


@pytest.mark.parametrize("more", [{}, {"topic": "billing"}])
def test_chats_that_hold_their_replies_lose_their_details_as_cases_too(cases, capsys, more):
    columns = {"category": "topic"} if "topic" in more else None
    cases.extend(written([{"messages": [user("I am ann@example.com"), said("Yes")], **more}]), columns=columns)
    assert "ann@" not in cases.cases.to_json() and "1 e-mail address" in capsys.readouterr().err


@pytest.mark.parametrize(
    "row",
    [
        {"input": "I am ann@example.com", "history": OPENAI[1:]},
        {"input": "I am ann@example.com", "batches": 3},
        {"input": "I am ann@example.com", "attributes": "red", "context": 5},
        {"messages": [user("I am ann@example.com")]},
    ],
)
def test_a_case_that_only_looks_like_a_log_is_read_as_written(cases, row):
    cases.extend(written([row]))
    assert list(cases.cases.input) == ["I am ann@example.com"]


def trace(asked, answered, *calls):
    calls = [observation("GENERATION", n, input=[SYSTEM, user(a)], output=said(b)) for n, (a, b) in enumerate(calls)]
    root = {"id": "t1", "timestamp": "2027-01-04T10:00:00Z", "sessionId": "s", "input": asked, "output": answered}
    return root | {"observations": calls}


STATE = [{"type": "human", "content": "Where?"}, {"type": "ai", "content": "It is packed."}]
SEARCHED = [{"type": "web_search_call", "id": "w"}, said([{"type": "output_text", "text": "It is packed."}])]
AWKWARD = {
    "several arguments": [trace({"args": ["Where?", 7], "kwargs": {"stream": False}}, "It is packed.")],
    "named arguments": [trace({"args": [], "kwargs": {"question": "Where?", "user": 7}}, "It is packed.")],
    "a guard": [trace(None, None, ("Where?", "orders"), ("Where?", "It is packed."), ("It is packed.", "SAFE"))],
    "a graph's state": [trace({"messages": STATE[:1]}, {"messages": STATE})],
    "a provider's tool": [{"request": {"input": "Where?"}, "response": {"object": "response", "output": SEARCHED}}],
    "a reply that was begun": [{"messages": [user("Where?"), said("Answer:")], "output": "It is packed."}],
    "a reply given twice": [{"messages": [user("Where?"), said("It is packed.")], "output": "packed"}],
    "requests with ids": [
        {"id": "r1", "messages": [user("Where?")], "response": "Which?"},
        {"id": "r2", "messages": [user("Where?"), said("Which?"), user("7")], "response": "It is packed."},
    ],
}


@pytest.mark.parametrize("form", AWKWARD)
def test_the_users_words_and_the_reply_are_found(cases, form):
    results = cases.import_traces(AWKWARD[form]).results
    assert (list(results.input), list(results.output)) == (["Where?"], ["It is packed."])


def test_a_providers_error_is_no_reply(cases):
    run = cases.import_traces([{"request": {"messages": [user("Where?")]}, "response": {"error": {"message": "Busy"}}}])
    assert list(run.results.status) == ["error"] and "Busy" in run.results.reason[0]


def test_openings_that_differ_only_in_a_detail_are_repeats(cases):
    run = cases.import_traces([[user(f"I am {name}@example.com"), said(name)] for name in "aab"])
    assert (len(cases), len({turns[0]["content"] for turns in run.results.messages})) == (1, 2)


def test_two_verdicts_on_one_conversation_are_a_dispute_until_the_log_is_corrected(cases):
    def imported(*verdicts):
        return cases.import_traces(written([{"messages": OPENAI, "passed": passed} for passed in verdicts]))

    assert imported(True, False, True).results.disputed.all()
    assert list(imported(False, False, False).results.status) == ["fail"] * 3


def test_a_chat_with_a_criterion_is_kept_as_written_and_its_details_are_counted(cases, capsys):
    cases.extend([{"messages": [user("I am ann@example.com"), said("Yes")], "must_contain": "ann@example.com"}])
    assert cases.run(str).pass_rate == 1 and "1 e-mail address" in capsys.readouterr().err


@pytest.mark.parametrize("rest", [[said("Yes")], OPENAI[2:]])
def test_chats_that_are_imported_again_in_a_clone_change_nothing(cases, rest):
    rows = [{"messages": [user(f"I am {name}@example.com"), *rest]} for name in ("ann", "bob")]
    cases.extend(rows), cases._store.flush()
    shutil.copytree(cases.path, "clone", ignore=shutil.ignore_patterns(".local"))
    again = wb.EvalSet("clone").extend(rows)
    assert (again.added, again.updated, again.unchanged) == (0, 0, len(cases))


def test_several_texts_that_a_function_was_given_are_all_kept(cases):
    run = cases.import_traces([trace({"args": ["user-17"], "kwargs": {"question": "Where?"}}, "It is packed.")])
    assert "user-17" in run.results.input[0] and "Where?" in run.results.input[0]
