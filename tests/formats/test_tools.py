"""Small files in each tool's shape, written for these tests."""

import json
from pathlib import Path

import pandas as pd
import pytest

import workbench as wb
from tests.formats.files import filled, read
from workbench.formats import reading


def statuses(name, content, *outputs):
    """What the file's first case makes of each output."""
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
    cases = wb.EvalSet("cases")
    cases.extend(name)
    id = cases.cases["id"][0]
    return list(cases.score([{"id": id, "output": output} for output in outputs], where={"id": id}).results["status"])


@pytest.mark.parametrize(
    ("assertion", "passes", "fails"),
    [
        ("Paris", "Paris", "paris"),
        ("Note: a.b", "Note: a.b", "Note: axb"),
        ("contains: Bon", "aBonjour", "bonjour"),
        ("icontains:JOUR", "bonjour", "bonsoir"),
        ("not-contains:no", "No", "snow"),
        ("contains-any:a+b, c", "a+b", "aab"),
        ("icontains-all:a, b", "B A", "a"),
        ("starts-with:Yes", "Yes, sir", "Oh Yes"),
        (r"regex:^\d+$", "12", "12a"),
        ("is-json", "{}", "{"),
        ("not-equals:x", "X", "x"),
    ],
)
def test_promptfoo_assertions_keep_their_meaning(assertion, passes, fails):
    assert statuses("a.csv", f'body,__expected\nq,"{assertion}"', passes, fails) == ["pass", "fail"]


@pytest.mark.parametrize(
    "more",
    [
        {"assert": [{"type": "javascript", "value": "output.length > 0"}]},
        {"assert": [{"type": "equals", "value": "file://answer.txt"}]},
        {"assert": [{"type": "contains", "value": "a", "transform": "output.trim()"}]},
        {"assert": [{"type": "regex", "value": "("}]},
        {"vars": {"input": "file://question.txt"}},
    ],
)
def test_what_cannot_be_expressed_is_reported_and_never_passes(more, capsys):
    config = {
        "defaultTest": {"assert": [{"type": "contains", "value": "a"}]},
        "tests": [{"vars": {"input": "q"}} | more],
    }
    assert statuses("a.yaml", config, "a") == ["error"]
    assert "1 assertion cannot be expressed" in capsys.readouterr().err


def test_a_promptfoo_config():
    config = """
defaultTest: {vars: {style: brief}}
tests:
- description: greets
  vars: {language: [French, Welsh], text: Hello}
  metadata: {category: greetings, owner: docs}
  assert:
  - {type: llm-rubric, value: "Is in {{ language }}"}
"""
    assert read("a.yaml", config) == [
        {"input": "Hello", "vars": {"style": "brief", "language": language, "text": "Hello"}}
        | {"rubric": f"Is in {language}", "category": "greetings", "notes": "greets", "meta": {"owner": "docs"}}
        for language in ("French", "Welsh")
    ]
    assert read("a.yaml", config, columns={"input": "style"})[0]["input"] == "brief"
    with pytest.raises(wb.WorkbenchError, match="never opened"):
        read("a.yaml", "tests: file://tests.csv")


def test_chats_and_lists_of_answers_as_openai_evals_and_inspect_have_them():
    turns = [{"role": "system", "content": "2+2?", "name": "example_user"}, {"role": "user", "content": "3+3?"}]
    assert read("a.jsonl", json.dumps({"input": turns, "ideal": ["6"]})) == [
        {"input": "3+3?", "history": [{"role": "user", "content": "2+2?"}], "expected": "6"}
    ]
    assert statuses("b.json", [{"input": "q", "target": ["6", "six"]}], "Six", "7") == ["pass", "fail"]
    assert read("a.json", json.dumps([{"input": "q", "choices": ["x", "y"], "target": "B"}])) == [
        {"input": "q", "vars": {"choices": ["x", "y"]}, "expected": "B"}
    ]


def test_pydantic_evals():
    case = {"inputs": {"question": "q", "n": 1}, "expected_output": "Paris", "evaluators": [{"Contains": "ari"}]}
    dataset = {"cases": [case], "evaluators": ["EqualsExpected"]}
    assert statuses("a.json", dataset, "Paris", "paris") == ["pass", "fail"]
    dataset["evaluators"] = [{"LLMJudge": {"rubric": "Is brief"}}, {"MaxDuration": 2}]
    (found,) = read("a.json", json.dumps(dataset))
    assert (found["input"], found["rubric"], found["checks"][-1]["what"]) == ("q", "Is brief", "MaxDuration 2")


def test_deepeval_and_ragas():
    golden = {"input": "q", "actual_output": "5", "expected_output": "4", "expected_tools": [{"name": "add"}]}
    (found,) = read("a.json", json.dumps([golden]))
    assert (found["expected"], found["checks"][0]["called"], found["meta"]) == ("4", ["add"], {"actual_output": "5"})
    turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    assert read(
        "a.json", json.dumps([{"scenario": "s", "turns": json.dumps(turns), "expected_outcome": "Greets"}])
    ) == [{"input": "Hi", "user_goal": "s", "rubric": "Greets", "meta": {"output": "Hello"}}]
    scenario = {"scenario": "Wants a refund", "user_description": "Curt", "expected_outcome": "Refunds"}
    assert read("a.json", json.dumps([scenario])) == [
        {"input": "", "user_goal": "Wants a refund\n\nAbout the user: Curt", "rubric": "Refunds"}
    ]
    assert read("a.json", json.dumps([{"question": "q", "contexts": ["c"], "answer": "5", "ground_truth": "4"}])) == [
        {"input": "q", "expected": "4", "meta": {"contexts": ["c"], "output": "5"}}
    ]


def test_an_adatest_failure_is_an_answer_not_to_give():
    tree = ",topic,input,output,label,labeler\n1,/A,,,topic_marker,\n2,/A/B%20C,bad,pos,fail,x\n3,/A,good,pos,pass,x\n"
    assert statuses("a.csv", tree, "pos", "neg") == ["fail", "pass"]
    found = wb.read_cases("a.csv")
    assert found[["id", "category", "expected"]].values.tolist() == [["2", "A/B C", None], ["3", "A", "pos"]]


def imported(content, name="a.json", **options):
    """The cases, and all the notices as one text."""
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
    found = reading.read(name, **options)
    cases = [{field: value for field, value in case.items() if value is not None} for case in found.cases]
    return cases, "\n".join(found.notices)


def unmet(case):
    return " ".join(check["what"] for check in case.get("checks", ()) if check["type"] == "unsupported")


def promptfoo(*assertions, **more):
    return {"tests": [{"vars": {"input": "q"}, "assert": list(assertions)} | more]}


def pydantic(*evaluators, **more):
    return {"cases": [{"inputs": "q", "evaluators": list(evaluators)} | more]}


HAS_A = {"type": "contains", "value": "a"}
NEW = {"madeUp": 1}
HUMAN = {"type": "human", "content": "Hi"}


@pytest.mark.parametrize(
    "content",
    [
        promptfoo(HAS_A) | NEW,
        promptfoo(HAS_A, **NEW),
        promptfoo(HAS_A) | {"defaultTest": NEW},
        promptfoo(HAS_A) | {"scenarios": [{"config": [{}], "tests": [{}]} | NEW]},
        promptfoo(HAS_A) | {"scenarios": [{"config": [NEW], "tests": [{}]}]},
        pydantic({"Contains": "a"}) | NEW,
        pydantic({"Contains": "a"}, **NEW),
        [{"input": "q", "expected_tools": ["add"]} | NEW],
        {"goldens": [{"input": "q", "expected_tools": ["add"]}]} | NEW,
        [{"scenario": "s", "turns": [{"role": "user", "content": "Hi"} | NEW]}],
        [{"user_input": "q", "retrieved_contexts": ["c"]} | NEW],
        [{"user_input": [HUMAN | NEW]}],
        [{"inputs": {"question": "q"}, "outputs": {"answer": "a"}} | NEW],
        [{"inputs": {"question": "q"}, "outputs": {"answer": "a"} | NEW}],
        [{"input": "q", "choices": ["x", "y"], "target": "A"} | NEW],
        [{"turns": ["q"]} | NEW],
        [{"topic": "/A", "input": "q", "output": "a", "label": "pass", "labeler": "x"} | NEW],
    ],
)
def test_a_new_key_of_a_file_or_a_case_is_reported(content):
    cases, notices = imported(content)
    assert "'madeUp' in" in notices
    assert not unmet(cases[0])


@pytest.mark.parametrize(
    "content",
    [
        promptfoo(HAS_A | NEW),
        promptfoo({"type": "llm-rubric", "value": "Is kind"} | NEW),
        promptfoo({"type": "assert-set", "assert": [HAS_A]} | NEW),
        promptfoo({"type": "assert-set", "assert": [HAS_A | NEW]}),
        promptfoo({"type": "word-count", "value": {"max": 3} | NEW}),
        promptfoo({"type": "is-json", "value": {"properties": {"a": NEW}}}),
        promptfoo(HAS_A, options=NEW),
        promptfoo(HAS_A) | {"defaultTest": {"options": NEW}},
        pydantic({"Contains": {"value": "a"} | NEW}),
        pydantic({"LLMJudge": {"rubric": "Is kind"} | NEW}),
        pydantic({"EqualsExpected": NEW}, expected_output="a"),
        [{"input": "q", "expected_tools": [{"name": "add"} | NEW]}],
        [{"input": "q", "expectations": {"must": ["greet"]} | NEW}],
    ],
)
def test_a_new_key_of_a_criterion_or_an_option_is_unsupported(content):
    assert "madeUp" in unmet(imported(content)[0][0])


def test_keys_that_cannot_matter_are_not_reported():
    config = promptfoo(HAS_A | {"metric": "m", "weight": 2}, options={"runSerially": True}) | {"description": "d"}
    assert imported(config)[1] == ""
    assert imported(pydantic({"Contains": {"value": "a", "evaluation_name": "n"}}, name="c") | {"name": "d"})[1] == ""


def test_a_providers_settings_are_reported_and_not_kept():
    provider = {"provider": {"id": "grader", "config": {"apiKey": "hunter2"}}}
    config = promptfoo({"type": "llm-rubric", "value": "Is kind"} | provider, {"type": "moderation"} | provider)
    config["tests"][0] |= provider | {"options": provider}
    cases, notices = imported(config)
    assert notices.count("'provider' in") == 3
    assert "hunter2" not in f"{cases} {notices}"


def sheet(cell):
    quoted = cell.replace('"', '""')
    return f'input,__expected\nq,"{quoted}"'


@pytest.mark.parametrize(
    ("cell", "passes", "fails"),
    [
        ('not-contains-any: "as an AI","I cannot"', "Gladly", "Well, as an AI"),
        (r'contains-all: "a, b", "say \"hi\""', 'a, b say "hi"', 'b, a say "hi"'),
        ("well-known", "well-known", "known"),
        ("grade", "grade", "A"),
        ("icontains:istanbul", "ISTANBUL", "İstanbul"),
        ("icontains:É", "é", "e"),
        (r"regex:^\d+$", "12", "12\n"),
        (r"regex:^\d+$", "12", "١٢"),
        ("regex:a.b", "a-b", "a\rb"),
        (r"regex:\bcaf\b", "café", "cafe"),
        ("regex:a{,2}", "a{,2}", "aa"),
        ("word-count:3", "a - b", "a b"),
        ("not-word-count:1", "a b", "你好"),
    ],
)
def test_a_promptfoo_cell_means_what_it_does_there(cell, passes, fails):
    assert statuses("a.csv", sheet(cell), passes, fails) == ["pass", "fail"]


@pytest.mark.parametrize(
    "cell",
    [
        *("trajectory:tool-used:search", "skill-used:sql", "pi:Is it kind?", "similar:dot(0.5):hi", "made-up-type: a"),
        *("agent-rubric:Is kind", "file://check.py", 'contains-any:"a', r"regex:\Aa", r"regex:\p{L}", "regex:(?i)a"),
        *(r"regex:(x)?\1", 'is-json:{"format": "email"}', "contains:{{ input | upper }}"),
    ],
)
def test_a_promptfoo_cell_with_no_equal_is_unsupported(cell):
    assert statuses("a.csv", sheet(cell), cell) == ["error"]


def test_a_word_before_a_colon_that_is_no_known_type_is_text_and_is_reported():
    assert "'note:' is no assertion" in imported(sheet("note: a"), "a.csv")[1]
    assert statuses("a.csv", sheet("note: a"), "note: a", "a") == ["pass", "fail"]


def test_json_in_a_fence_is_not_equal_to_the_json():
    config = promptfoo({"type": "equals", "value": {"a": 1}})
    assert statuses("a.json", config, '{"a": 1.0}', '```json\n{"a": 1}\n```') == ["pass", "fail"]


@pytest.mark.parametrize("tests", [{"tests": [{"vars": {"input": "own"}}]}, {"tests": []}, {}])
def test_a_scenario_is_each_config_with_each_test(tests):
    scenario = {
        "config": [{"vars": {"word": "Bonjour"}}, {"vars": {"word": "Hola"}}],
        "tests": [{"vars": {"input": "Hello"}, "assert": [{"type": "contains", "value": "{{word}}"}]}],
    }
    cases, _ = imported(tests | {"scenarios": [scenario], "defaultTest": {"assert": [HAS_A]}})
    assert [(case["input"], [check["pattern"] for check in case["checks"]]) for case in cases] == [
        *[("own", ["a"]) for _ in tests.get("tests", ())],
        ("Hello", ["a", "Bonjour"]),
        ("Hello", ["a", "Hola"]),
    ]


def test_scenarios_in_another_file_are_refused():
    with pytest.raises(wb.WorkbenchError, match="never opened"):
        imported(promptfoo(HAS_A) | {"scenarios": ["file://more.yaml"]})


def test_what_changes_a_rubrics_verdict_is_unsupported():
    rubric = {"type": "llm-rubric", "value": "Is kind"}
    assert "threshold" in unmet(imported(promptfoo(rubric | {"threshold": 0.9}))[0][0])
    assert "rubricPrompt" in unmet(imported(promptfoo(rubric, options={"rubricPrompt": "p"}))[0][0])
    assert not unmet(imported(promptfoo(HAS_A, options={"rubricPrompt": "p"}))[0][0])
    by_column = "input,__expected,__config:__expected:threshold\nq,llm-rubric:Is kind,0.9"
    assert "threshold" in unmet(imported(by_column, "a.csv")[0][0])


def test_a_test_can_disable_the_default_assertions():
    config = promptfoo({"type": "contains", "value": "b"}, options={"disableDefaultAsserts": True})
    assert statuses("a.json", config | {"defaultTest": {"assert": [HAS_A]}}, "b", "a") == ["pass", "fail"]


def test_a_variable_inside_a_variable_is_filled_in():
    variables = {"input": "Visit {{ place }} {{unknown}}", "place": "{{city}}, France", "city": "Paris"}
    (case,), _ = imported(promptfoo({"type": "contains", "value": "{{place}}"}, vars=variables))
    assert (case["input"], case["checks"][0]["pattern"]) == ("Visit Paris, France {{unknown}}", "Paris, France")
    for text in ("{{ input }}", "{{ city | upper }}", "{% if city %}a{% endif %}"):
        assert text in unmet(imported(promptfoo(vars={"input": text, "city": "Paris"}))[0][0])


def test_an_expected_output_counts_only_if_an_evaluator_reads_it():
    dataset = pydantic({"Contains": "Hello"}, expected_output="Hello")
    assert statuses("a.json", dataset, "Hello there", "hello") == ["pass", "fail"]
    judge = {"LLMJudge": {"rubric": "Agrees", "include_expected_output": True}}
    (case,), _ = imported(pydantic(judge, expected_output="Hello"))
    assert (case["rubric"], case.get("expected")) == ("Agrees\nThe expected output is: Hello", None)
    (case,), notices = imported(pydantic(expected_output="Hello"))
    assert case["expected"] == "Hello"
    assert "no evaluator" in notices


@pytest.mark.parametrize("target", [["A", "C"], "AC", "C,A"])
def test_several_letters_must_all_be_chosen(target):
    sample = [{"input": "q", "choices": ["x", "y", "z"], "target": target}]
    right, wrong = ["A, C", "C and A", "Hmm.\nANSWER: AC"], ["A", "C and C", "A, B, C", "ANSWER: A,C\nANSWER: B"]
    assert statuses("a.json", sample, *right, *wrong) == ["pass"] * 3 + ["fail"] * 4


def questions(*answers, choices=("red", "green", "blue")):
    return [{"question": f"q{at}", "choices": choices, "answer": answer} for at, answer in enumerate(answers)]


def test_a_number_that_could_count_from_0_or_1_is_no_criterion():
    (case,), _ = imported(questions(1))
    assert (case["input"], case["vars"], case.get("expected")) == ("q0", {"choices": ["red", "green", "blue"]}, None)
    assert "from 0 or 1" in unmet(case)
    assert unmet(imported(questions(0, 2, choices=[2, 1, 0]))[0][0])


@pytest.mark.parametrize("answers", [(1, 0), (2, 3)])
def test_the_other_rows_can_show_how_the_choices_are_counted(answers):
    assert statuses("a.json", questions(*answers), "green", "B", "red", "1") == ["pass", "pass", "fail", "fail"]


def test_an_answer_that_is_a_choice_stays_as_it_is():
    assert imported(questions("green"))[0][0]["expected"] == "green"
    assert imported(questions(20, choices=[10, 20]))[0][0]["expected"] == "20"
    (case,), _ = imported(questions(1), columns={"expected": "answer"})
    assert (case["expected"], case["vars"]["choices"][1], unmet(case)) == ("1", "green", "")


def test_deepevals_expectations_and_tools():
    (case,), _ = imported([{"input": "q", "expectations": {"must": ["greet"], "mustNot": ["swear"]}}])
    assert case["rubric"] == "It must: greet\nIt must not: swear"
    (case,), _ = imported([{"input": "q", "expected_tools": ["forecast"]}])
    assert case["checks"] == [{"type": "tools", "name": "expected_tools", "called": ["forecast"]}]
    calls = [{"name": "forecast", "input_parameters": {"city": "Oslo"}}]
    (case,), _ = imported([{"input": "q", "expected_tools": calls}])
    assert case["checks"][0]["called"] == [{"name": "forecast", "args": {"city": "Oslo"}}]
    (case,), _ = imported([{"input": "q", "expected_tools": [calls[0] | {"output": "rain"}]}])
    assert "output" in unmet(case)


@pytest.mark.parametrize(
    "more",
    [
        {"rubrics": {"score1_description": "Wrong", "score5_description": "Right"}},
        {"reference_tool_calls": [{"name": "forecast", "args": {"city": "Oslo"}}]},
        {"reference_topics": ["weather"]},
    ],
)
def test_what_ragas_makes_a_score_of_is_kept_and_unsupported(more):
    (case,), _ = imported([{"user_input": "q"} | more])
    assert unmet(case).startswith(*more)
    assert case["meta"] == more


@pytest.mark.parametrize(
    "more",
    [
        {"contexts": ["c"]},
        {"contexts": ["c"], "ground_truths": ["Oslo"]},
        {"context": "c", "ground_truth": "Oslo"},
        {"context": "c", "reference": "Oslo"},
    ],
)
def test_the_applications_own_answer_is_never_a_criterion(more):
    (case,), notices = imported([{"question": "q", "answer": "It is Bergen, I believe."} | more])
    assert "Bergen" in case.pop("meta")["output"]
    assert "Bergen" not in str(case)
    assert "what the application said" in notices


def test_ragas_turns():
    turns = [HUMAN, {"type": "ai", "content": "Hello"}, HUMAN | {"content": "Rain?"}]
    call = [{"type": "ai", "content": "", "tool_calls": [{"name": "forecast"}]}, {"type": "tool", "content": "dry"}]
    history = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    assert imported([{"user_input": [*turns, *call, {"type": "ai", "content": "No"}]}])[0] == [
        {"input": "Rain?", "history": history, "meta": {"output": "No"}}
    ]
    assert unmet(imported([{"user_input": [HUMAN, *call, HUMAN]}])[0][0]) == "tool calls in earlier turns"


def test_langsmith_examples():
    example = {"inputs": {"question": "q", "tone": "dry"}, "outputs": {"answer": "4"}}
    assert imported([example])[0] == [{"input": "q", "vars": example["inputs"], "expected": "4"}]
    assert imported([example], columns={"input": "tone"})[0][0]["input"] == "dry"
    assert "expected" not in imported([example | {"run_type": "chain"}])[0][0]
    chat = {
        "inputs": {"messages": [{"type": "human", "data": {"content": "Hi"}}]},
        "outputs": {"message": {"type": "ai", "data": {"content": "Hello"}}},
    }
    assert imported([chat])[0] == [{"input": "Hi", "expected": "Hello"}]


def test_further_turns_are_follow_ups_and_the_last_reference_is_the_criterion():
    turns = ["Write a verse", "Now shorter"]
    (one, two), said = imported([{"turns": turns[:1]}, {"turns": turns, "reference": ["A long one.", "A short one."]}])
    assert one == {"input": "Write a verse"}
    assert (two["input"], two["follow_ups"], two["reference"]) == ("Write a verse", ["Now shorter"], "A short one.")
    assert two["meta"] == {"earlier_references": ["A long one."]}
    assert "earlier turns went to meta" in said


@pytest.mark.parametrize("row", [{"turns": ["a", "b"]}, {"input": "q", "expected_tools": ["add", "subtract"]}])
def test_a_dataframes_arrays_are_read_as_lists(row):
    pd.DataFrame([row]).to_parquet("a.parquet")
    assert filled(wb.read_cases(pd.read_parquet("a.parquet"))) == filled(wb.read_cases([row]))
