import io
import json
import zipfile
from datetime import date
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.formats.files import read
from workbench.formats import table

CLEAN = 'question,answer,topic\nWhere is my café order?,shipping,a\n"Charged twice, why?",billing,b\n'
CASES = [
    {"input": "Where is my café order?", "expected": "shipping", "meta": {"topic": "a"}},
    {"input": "Charged twice, why?", "expected": "billing", "meta": {"topic": "b"}},
]
TYPED = ["NA", "null", "None", "007", "1.10", "TRUE", "2024-01-02", "no", "1e3", "=SUM(A1)", "'=1"]


def workbook(**sheets):
    book = xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "d/m/yy"})
    for title, rows in sheets.items():
        sheet = book.add_worksheet(title)
        for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
            sheet.write_row(number, 0, row)
    book.close()
    return file.getvalue()


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "cp1252", "utf-16")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n,,\n")),
        *(CLEAN.replace(",", mark).replace(f"{mark} why", ", why") for mark in (";", "\t", "|", ", ")),
        "sep=,\n" + CLEAN,
        f"```csv\n{CLEAN}```\n",
        CLEAN + "Total,2,\n",
        "Support cases, Q1\nSource,the help desk\n\n" + CLEAN,
        CLEAN.replace("question,answer", " Question ,ANSWER"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",a\n", ",a\nquestion,answer,topic\n"),
    ],
)
def test_a_csv_file_as_people_save_it_gives_the_same_cases(saved):
    assert read("Cases.CSV", saved) == CASES


@pytest.mark.parametrize("suffix", ["csv", "tsv", "yaml"])
def test_text_stays_as_typed(suffix):
    typed = [text for text in TYPED if suffix != "yaml" or text not in ("null", "'=1")]
    lines = [f"- input: {text}\n  expected: {text}" for text in typed]
    if suffix != "yaml":
        lines = [(",", "\t")[suffix == "tsv"].join([text, text]) for text in typed]
        lines.insert(0, (",", "\t")[suffix == "tsv"].join(["input", "expected"]))
    assert read(f"a.{suffix}", "\n".join(lines)) == [{"input": text, "expected": text} for text in typed]


def test_one_column_is_not_split_and_a_blank_answer_is_no_criterion():
    assert read("a.csv", "text\nyes; or no\nit's | odd\n") == [{"input": "yes; or no"}, {"input": "it's | odd"}]
    assert read("a.csv", "input,expected\nhello, \nshort\n") == [{"input": "hello"}, {"input": "short"}]


def test_another_encoding_is_asked_for():
    saved = "input\nГде мой заказ? Он не пришёл вовремя, помогите\n".replace(",", "").encode("cp1251")
    with pytest.raises(wb.WorkbenchError, match="encoding="):
        read("a.csv", saved)
    assert read("a.csv", saved, encoding="cp1251")[0]["input"].startswith("Где")


def test_a_workbook_is_read_as_it_looks(capsys):
    rows = [
        ["Cases for Q1"],
        [],
        ["Question", "Answer", "asked"],
        ["Sum?", 42, date(2024, 1, 2)],
        [],
        [7, True, 0.1 + 0.2],
    ]
    saved = workbook(Notes=[["Read me"]], Cases=rows, Old=[["input"], ["x"]])
    assert read("a.xlsx", saved) == [
        {"input": "Sum?", "expected": "42", "meta": {"asked": "2024-01-02"}},
        {"input": "7", "expected": "TRUE", "meta": {"asked": "0.3"}},
    ]
    assert "Read the sheet 'Cases', and not 'Notes', 'Old'" in capsys.readouterr().err
    assert read("a.xlsx", saved, sheet="Old") == [{"input": "x"}]


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("a.json", '[{"task": "a"}, {"task": "b"}]'),
        ("a.json", '{"task": "Route them", "data": [{"Prompt": "a"}, {"Prompt": "b"}]}'),
        ("a.json", '{"question": ["a", "b"]}'),
        ("a.json", '["a", "b"]'),
        ("a.json", '{"input": "a", "expected": NaN}\n{"input": "b"}'),
        ("a.jsonl", '\ufeff{"input": "a"}\r\n\r\n{"input": "b"}\r\n'),
        (
            "a.yml",
            "base: &base {expected: }\ncases:\n- {<<: *base, input: a}\n- input: !!python/object/apply:os.system b",
        ),
        ("a.yaml", "input: a\n---\ninput: b"),
    ],
)
def test_the_list_of_cases_is_found(name, saved):
    assert read(name, saved) == [{"input": "a"}, {"input": "b"}]


@pytest.mark.parametrize(
    ("name", "saved", "says"),
    [
        ("a.csv", 'input,expected\n"two\nlines",x\nb,{"a": 1, "b": 2}\n', "line 4: it has 3 cells"),
        ("a.csv", 'input,expected\na,b\n"open,c\nd,e\n', "line 3: .* must end with one"),
        ("a.csv", "input,max_words\na,many\nb,5\nc,-1\n", r"line 2: max_words.*\n.*line 4: max_words"),
        ("a.csv", "input,input\na,b\n", "two columns are named"),
        ("a.jsonl", '{"input": "a"}\n{"input": b}\n{"input": "c"}\n7', "line 2: this is not JSON"),
        ("a.jsonl", '{"input": "a"}\n{"expected": "b"}', "line 2: it has no input"),
        ("a.json", '{"cases": [\n{"input": "a"},\n\n{"input": "b", "refuse": 5}]}', r"line 4 \(item 2\): refuse"),
        ("a.yaml", "- input: a\n\n- input: b\n  min_words: 9\n  max_words: 2", r"line 3 \(item 2\): min_words"),
        ("a.yaml", "- input: a\n  input: b", "line 2: 'input' is given twice"),
        ("a.yaml", "- input: a: b", "line 1"),
        ("a.xlsx", "not a workbook", "Save it as .xlsx"),
        ("a.parquet", "not Parquet", "Export it again"),
        ("a.docx", "", "Save it as one of"),
    ],
)
def test_a_bad_file_names_the_place_and_imports_nothing(cases, name, saved, says):
    Path(name).write_text(saved)
    with pytest.raises(wb.WorkbenchError, match=says):
        cases.extend(name)
    assert not cases.path.exists()


def test_input_past_a_limit_is_refused(monkeypatch):
    laughs = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
    far = workbook(Cases={0: ["input"], 1_000_000: [None] * 900 + ["stray"]})
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2_000_000)
    monkeypatch.setattr(table, "MAX_BYTES", 1_000_000)
    for name, saved, says in [
        ("a.yaml", laughs, "aliases expand too far"),
        ("a.yaml", "[" * 100_000, "nest"),
        ("a.json", "[" * 100_000, "nested more than 50"),
        ("a.json", '[{"input": "a", "vars": ' + '{"a": ' * 60 + "1" + "}" * 61 + "]", "nested more than 50"),
        ("a.json", json.dumps([{"input": "a", f"key {n}": 1} for n in range(1001)]), "columns, and the limit"),
        ("a.xlsx", far, "cells, and the limit"),
        ("a.xlsx", packed.getvalue(), "limit is 1 GB"),
    ]:
        with pytest.raises(wb.WorkbenchError, match=says):
            read(name, saved)


def test_what_pandas_wrote_is_read_back():
    frame = pd.DataFrame({"text": ["a", "b"], "answer": [7, None], "tags": [["x, y", "z"], []], "vars": [{"n": 1}, {}]})
    wanted = [{"input": "a", "vars": {"n": 1}, "expected": "7", "tags": ["x, y", "z"]}, {"input": "b"}]
    assert read("a.csv", frame.convert_dtypes().to_csv(index=False)) == wanted
    cases = wb.EvalSet("cases")
    cases.extend(frame)
    assert cases.cases["expected"][0] == "7"


@given(
    st.sampled_from(["csv", "json", "jsonl", "yaml"]),
    st.lists(
        st.sampled_from([*'{}[],:"-\n *&a1', "input", "expected", "assert", "vars", "null", '"input": ', "input: "])
    ),
)
def test_any_text_is_read_or_refused_and_never_crashes(suffix, parts):
    try:
        found = read(f"a.{suffix}", "".join(parts))
    except wb.WorkbenchError as error:
        assert f"a.{suffix}" in str(error)
    else:
        assert all(isinstance(case["input"], str) for case in found)


def test_a_case_that_holds_a_columns_name_is_not_taken_for_the_header():
    assert len(read("a.csv", "input,intent,topic\nWho was Caesar?,question,history\nHi,greeting,none")) == 2
    assert len(read("a.csv", 'input,expected\n"Give the id, category, label, source, text",x')) == 1
    with pytest.raises(wb.WorkbenchError, match="no column for the input"):
        read("a.csv", "Ticket,Queue\nlost parcel,shipping\nwhen do you open,question\nrefund,billing")


def test_a_document_is_not_taken_for_one_case_nor_a_strangers_file_for_ours():
    both = [{"input": "a"}, {"input": "b"}]
    assert read("a.json", json.dumps({"prompt": "Be brief.", "cases": both})) == both
    assert read("a.json", pd.DataFrame(both).to_json()) == both
    assert read("a.csv", "id,input,given,retired\n1,q,2020,no") == [
        {"input": "q", "meta": {"given": "2020", "retired": "no"}}
    ]


def test_parquet_gives_back_what_was_written():
    columns = {
        "input": ["a", "b"],
        "expected": [{"x": 1}, {"y": 2}],
        "vars": pa.array([[("k", "v")], None], pa.map_(pa.string(), pa.string())),
        "must_contain": pa.array([0.1, 7], pa.float32()),
    }
    pq.write_table(pa.table(columns), file := io.BytesIO())
    assert read("a.parquet", file.getvalue()) == [
        {"input": "a", "vars": {"k": "v"}, "expected": {"x": 1}, "must_contain": ["0.1"]},
        {"input": "b", "expected": {"y": 2}, "must_contain": ["7"]},
    ]
