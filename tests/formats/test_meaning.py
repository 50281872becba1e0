"""An import never changes a file's meaning, and a refusal's advice leads to the right cases."""

import ast
import gzip
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import workbench as wb
from tests.formats.files import filled, read


def first_advice(message):
    """The options in the first sentence that says what to pass."""
    sentence = re.search(r"pass (?:header|columns)=.*?(?:\.\s|\.$)", message)[0]
    return {name: ast.literal_eval(value) for name, value in re.findall(r"(header|columns)=(\d+|\{.*?\})", sentence)}


def as_advised(name, content):
    with pytest.raises(wb.WorkbenchError) as refusal:
        read(name, content)
    return read(name, content, **first_advice(str(refusal.value)))


@pytest.mark.parametrize(
    ("saved", "inputs"),
    [
        ("text,answer,annotator\nfirst,a,kim\nquery,question,\nlast,b,lee", ["first", "query", "last"]),
        ('input,calls\na,"[{""x"": 1, ""y"": 2}]"\nb,"[{""x"": 3, ""y"": 4}]"', ["a", "b"]),
        ("input,kind\na,b\n\nquestion,answer\nc,d", ["a", "question", "c"]),
        ("Task,routing\nOwner,support\nquestion,answer,topic\na,b,c\nd,e,f\ng,h,i", ["a", "d", "g"]),
        (",text,intent\n0,How do I pay?,question\n1,Hi,greeting", ["How do I pay?", "Hi"]),
        ("Task,Route tickets\nOwner,Ann\n\nquestion,answer\na,b", ["a"]),
    ],
)
def test_a_row_of_data_is_never_taken_for_the_header(saved, inputs):
    assert [case["input"] for case in read("a.csv", saved)] == inputs


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("a.csv", "pay my bill,billing\nwhere is it,shipping"),
        ("a.csv", "billing;pay my bill\nshipping;where is it"),
        ("a.csv", "Routing,spring\nquestion,answer\npay my bill,billing\nwhere is it,shipping"),
        ("a.csv", "Ticket,Queue\npay my bill,billing\nwhere is it,shipping"),
        ("a.json", '{"train": [["pay my bill", "billing"], ["where is it", "shipping"]]}'),
        ("a.csv", "Task,routing\nquestion,answer\npay my bill,billing\nwhere is it,shipping"),
        ("a.csv", ",Ticket,Queue\n0,pay my bill,question\n1,where is it,shipping"),
        ("a.csv", "Support evals\nquestion\npay my bill\nwhere is it"),
        ("a.log", "2027-01-04 10:00:00.000\tpay my bill\n2027-01-04 10:00:01.000\twhere is it"),
        ("a.jsonl", '["pay my bill", "billing"]\n["where is it", "shipping"]'),
        (
            "a.json",
            json.dumps([{"info": {"a": "long " * 20}, "said": text} for text in ("pay my bill", "where is it")]),
        ),
    ],
)
def test_following_a_refusals_advice_gives_the_right_inputs(name, saved):
    assert [case["input"] for case in as_advised(name, saved)] == ["pay my bill", "where is it"]


def test_a_first_case_whose_class_is_a_columns_name_is_not_the_header():
    assert len(as_advised("a.csv", "How do I pay?,question\nHello there,greeting")) == 2


def test_rows_as_lists_may_begin_with_their_names_and_json_in_a_string_stays_text():
    assert read("a.json", '[["question", "answer"], ["a", "b"]]') == [{"input": "a", "expected": "b"}]
    for name, saved in (("a.jsonl", json.dumps({"input": '{"query": "x"}'})), ("a.csv", 'input\n"{""query"": ""x""}"')):
        assert read(name, saved) == [{"input": '{"query": "x"}'}]


def test_a_workbook_takes_header_too():
    pd.DataFrame([["pay my bill", "billing"]]).to_excel("a.xlsx", header=False, index=False)
    columns = {"input": "column 1", "expected": "column 2"}
    assert filled(wb.read_cases("a.xlsx", header=0, columns=columns))[0]["expected"] == "billing"
    with pytest.raises(wb.WorkbenchError, match="header='none' is no row"):
        wb.read_cases("a.xlsx", header="none")


@pytest.mark.parametrize(
    ("document", "says"),
    [
        (
            {"data": [{"title": "Owls", "paragraphs": [{"context": "They hunt.", "qas": [{"question": "Do they?"}]}]}]},
            "nested, under 'paragraphs' → 'qas' → 'question'",
        ),
        ({"train": [["a", "x"]], "test": [["b", "y"]]}, "several lists of cases: train, test"),
    ],
)
def test_where_no_option_would_help_the_refusal_names_the_cause_and_offers_none(document, says):
    with pytest.raises(wb.WorkbenchError, match=says) as refusal:
        read("a.json", json.dumps(document))
    assert "columns=" not in str(refusal.value)


@pytest.mark.parametrize("truth", ["truth", "Gold answer", "reference", "expected_response", "ground_truth", "gt"])
def test_the_applications_own_answer_is_not_taken_for_the_truth(truth):
    saved = f"question,{truth},answer\nWhen?,It ships on Monday morning.,It will never ship at all."
    with pytest.raises(wb.WorkbenchError, match=r"(?=.*such as 'It ships on)(?=.*such as 'It will never)"):
        read("a.csv", saved)
    (case,) = as_advised("a.csv", saved)
    assert (case["reference"], "expected" in case) == ("It ships on Monday morning.", False)


def test_an_instruction_reaches_the_target():
    rows = [{"instruction": "Name a fruit", "input": ""}, {"instruction": "Translate", "input": "Hello"}]
    assert read("a.json", json.dumps(rows)) == [{"input": "Name a fruit"}, {"input": "Translate\n\nHello"}]
    assert read("a.csv", "Instruction\nName a fruit") == [{"input": "Name a fruit"}]
    assert read("a.json", json.dumps(rows), columns={"vars": ["instruction"]})[1]["input"] == "Hello"


def test_a_column_that_the_target_may_need_is_pointed_out(cases):
    Path("a.csv").write_text("question,passage,answer\nWho?,Owls hunt.,Owls")
    (notice,) = cases.extend("a.csv").notices
    assert filled(wb.read_cases("a.csv", **first_advice(notice)))[0]["vars"] == {"passage": "Owls hunt."}


@pytest.mark.parametrize("items", [["red", "blue"], ["it's", 'a "b"', "c, d"], [f"word {n}" for n in range(40)]])
def test_a_list_as_pandas_writes_an_array_keeps_its_items(items):
    saved = pd.DataFrame({"input": ["q"], "must_contain": [np.array(items, object)]}).to_csv(index=False)
    assert read("a.csv", saved)[0]["must_contain"] == items


TURNS = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]


@pytest.mark.parametrize(
    ("given", "case"),
    [
        (TURNS, {"input": "Hi", "history": TURNS[:1]}),
        ({"messages": TURNS}, {"input": "Hi", "history": TURNS[:1]}),
        ({"question": "Why?"}, {"input": "Why?"}),
        ({"total": 7}, {"input": '{"total": 7}'}),
    ],
)
def test_a_chat_or_a_wrapped_question_is_not_sent_as_json(given, case):
    assert read("a.csv", pd.DataFrame({"input": [json.dumps(given)]}).to_csv(index=False)) == [case]
    assert read("a.jsonl", json.dumps({"input": given}))[0]["input"].replace(" ", "") == case["input"].replace(" ", "")


def test_the_rest_of_an_inputs_object_becomes_vars_and_text_given_in_python_stays_text(cases):
    assert read("a.jsonl", '{"input": {"question": "Why?", "plan": "pro"}}') == [
        {"input": "Why?", "vars": {"plan": "pro"}}
    ]
    cases.extend([{"input": json.dumps(TURNS)}])
    assert cases.cases["input"][0] == json.dumps(TURNS)


def test_a_file_with_no_criterion_says_so_and_which_column_may_be_one(cases):
    Path("a.csv").write_text("question,asked_by,best_reply\nWhere?,kim,shipping")
    (notice,) = cases.extend("a.csv").notices
    cases.extend("a.csv", **first_advice(notice))
    assert (notice.startswith("No case has a criterion"), list(cases.cases["expected"])) == (True, ["shipping"])


def test_a_pointer_is_named_and_a_packed_file_and_a_plain_log_are_read(capsys):
    with pytest.raises(wb.WorkbenchError, match="Git LFS pointer"):
        read("a.jsonl", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n")
    assert read("a.jsonl.gz", gzip.compress(b'{"input": "a"}\n{"input": "b"}')) == [{"input": "a"}, {"input": "b"}]
    with pytest.raises(wb.WorkbenchError, match="cannot be unpacked"):
        read("a.jsonl.gz", gzip.compress(b"{}")[:-6])
    assert read("a.log", "Where is it, please?\n\nquestion\n") == [
        {"input": "Where is it, please?"},
        {"input": "question"},
    ]
    assert set(wb.EvalSet("set").suggest(pool="a.log", n=2).rows["input"]) == {"Where is it, please?", "question"}


@pytest.mark.parametrize("suffix", ["xlsx", "csv", "jsonl", "parquet"])
def test_a_runs_results_write_nothing_into_the_cases(cases, suffix):
    cases.extend({"input": text, "expected": "a"} for text in "ab")
    before, run = cases.version, cases.run(str, repeats=2)
    assert cases.extend(run.export(f"results.{suffix}")).unchanged == cases.extend(run.results).unchanged == 2
    assert cases.version == before


def repeating_workbook():
    book = xlsxwriter.Workbook(file := io.BytesIO())
    book.add_worksheet().write_column(0, 0, ["input", *["x" * 32_000] * 100_000])
    book.close()
    return file.getvalue()


def repeating_parquet(nested):
    texts = pa.DictionaryArray.from_arrays([0] * 100_000, ["x" * 32_000])
    column = pa.ListArray.from_arrays([0, len(texts)], texts) if nested else texts
    pq.write_table(pa.table({"input": column}), file := io.BytesIO(), store_schema=False)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("a.xlsx", repeating_workbook),
        ("a.parquet", lambda: repeating_parquet(False)),
        ("a.parquet", lambda: repeating_parquet(True)),
    ],
)
def test_a_small_file_that_repeats_one_long_text_is_refused_within_little_memory(name, make):
    Path(name).write_bytes(make())
    capped = "import resource; resource.setrlimit(resource.RLIMIT_AS, (3 * 2**30,) * 2); from workbench.cli import main"
    done = subprocess.run(
        [sys.executable, "-c", f"{capped}; main(['cases', {name!r}])"], capture_output=True, text=True
    )
    assert "the limit is 1 GB" in done.stderr
