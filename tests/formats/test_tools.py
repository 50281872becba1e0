"""Small files in each tool's shape, written for these tests."""

import json
from pathlib import Path

import pytest

import workbench as wb
from tests.formats.files import read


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
    ) == [{"input": "Hi", "rubric": "Greets", "meta": {"output": "Hello", "scenario": "s"}}]
    assert read("a.json", json.dumps([{"question": "q", "contexts": ["c"], "answer": "5", "ground_truth": "4"}])) == [
        {"input": "q", "expected": "4", "meta": {"contexts": ["c"], "output": "5"}}
    ]


def test_an_adatest_failure_is_an_answer_not_to_give():
    tree = ",topic,input,output,label,labeler\n1,/A,,,topic_marker,\n2,/A/B%20C,bad,pos,fail,x\n3,/A,good,pos,pass,x\n"
    assert statuses("a.csv", tree, "pos", "neg") == ["fail", "pass"]
    found = wb.read_cases("a.csv")
    assert found[["id", "category", "expected"]].values.tolist() == [["2", "A/B C", None], ["3", "A", "pos"]]
