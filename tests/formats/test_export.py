import json
import zipfile
from pathlib import Path
from tempfile import mkdtemp

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import workbench as wb
from tests.formats.files import filled
from tests.formats.test_files import TYPED
from workbench.cli import main

AWKWARD = [
    *TYPED,
    "a, b",
    "a|b",
    "a\nb",
    "a\r\nb",
    " a ",
    "-5",
    "+x",
    "@a",
    "\t",
    '"',
    "[1]",
    "['a']",
    "_x000D_",
    "<r>a</r>",
]
texts = st.sampled_from([*AWKWARD, "It is a whole sentence, and more.", "input"]) | st.text(max_size=12)
data = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**20), 10**20) | st.floats(allow_nan=False) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=4,
)
objects = st.dictionaries(texts | st.just("must_contain"), data, max_size=2)
a_case = st.fixed_dictionaries(
    {"input": texts},
    optional={
        **dict.fromkeys(("rubric", "label", "category", "notes", "source"), texts),
        **dict.fromkeys(("must_contain", "tags"), st.lists(texts, max_size=3)),
        **dict.fromkeys(("vars", "meta"), objects),
        "expected": texts | objects | st.lists(data, max_size=2),
        "history": st.lists(st.fixed_dictionaries({"role": st.just("user"), "content": texts}), max_size=2),
        "checks": st.just([{"type": "number", "value": 1.5, "negate": True}]),
        "max_words": st.integers(0, 99),
        "refuse": st.booleans(),
        "split": st.just("holdout"),
    },
)


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "tsv", "xlsx", "yaml", "parquet"])
@given(st.lists(a_case, max_size=4))
@example([{"input": text, "expected": text, "must_contain": [text], "tags": [text, "b"]} for text in AWKWARD])
def test_exporting_and_importing_gives_the_same_cases(suffix, given_cases):
    sent, back = wb.EvalSet(mkdtemp(dir=".")), wb.EvalSet(mkdtemp(dir="."))
    for number, case in enumerate(given_cases):
        sent.add(**case, id=f"00{number}")
    back.extend(sent.export(f"cases.{suffix}"))
    assert filled(back.cases) == filled(sent.cases)
    assert back.version == sent.version


def test_a_colleagues_edits_are_merged_with_those_made_since(cases):
    for id in "abcd":
        cases.add(id, id=id, expected="first")
    cases.edit("a", expected="second")
    cases.edit("b", expected="second", notes="to clear")
    sheet = pd.read_csv(cases.export("out.csv"), dtype=str).set_index("id")
    cases.edit("a", expected="mine")
    cases.retire("d")
    sheet.loc["a", "label"] = "tone"
    sheet.loc["b", ["expected", "notes"]] = "first", None
    sheet.loc["", "input"] = "new"
    sheet.assign(reviewed="1/2/2027").drop(index="c").to_csv("back.csv", sep=";")
    assert (cases.extend("back.csv").added, len(cases)) == (1, 4)
    assert filled(cases.cases, without=("id", "split", "reviewed"))[:3] == [
        {"input": "a", "expected": "mine", "label": "tone"},
        {"input": "b", "expected": "first"},
        {"input": "c", "expected": "first"},
    ]
    cases.edit("a", label="safety")
    version = cases.version
    cases.extend("back.csv")
    cases.add("a", id="a", expected="first")
    assert cases.version == version


def test_nothing_in_a_spreadsheet_is_a_formula(cases):
    cases.add("=SUM(A1)", expected="-5")
    run = cases.run(lambda text: "@cmd")
    for exporter in (cases, run):
        assert pd.read_csv(exporter.export("a.csv"))[["input", "expected"]].values.tolist() == [["'=SUM(A1)", -5]]
        assert b"<f>" not in zipfile.ZipFile(exporter.export("a.xlsx")).read("xl/worksheets/sheet1.xml")
    row = pd.read_excel("a.xlsx", engine="calamine").iloc[0]
    assert row[["output", "status", "check.expected"]].tolist() == ["@cmd", "fail", False]
    assert cases.score("a.csv").results["output"][0] == "@cmd"


def test_an_export_that_would_lose_something_is_refused(cases):
    cases.add("x" * 40_000)
    for path, says in (("a.xlsx", "a cell holds 32,767"), (cases.path / "cases.jsonl", "own files"), ("a.pdf", "csv")):
        with pytest.raises(wb.WorkbenchError, match=says):
            cases.export(path)


def test_a_sets_own_files_can_be_imported_and_printed(cases, capsysbinary):
    cases.add("kept", expected="A whole sentence, word for word.", label="mine", tags=["a"])
    cases.retire(cases.add("gone"))
    wb.EvalSet(cases.path)
    for name in ("cases.jsonl", "cases.parquet"):
        assert filled(wb.read_cases(cases.path / name)) == filled(cases.cases)
    Path("a.csv").write_text("Said\nkept\n")
    assert main(["cases", str(cases.path)]) == main(["cases", "a.csv", "--column", "input=Said"]) == 0
    first, second = map(json.loads, capsysbinary.readouterr().out.splitlines())
    assert (first["tags"], second) == (["a"], {"id": first["id"], "input": "kept"})
    assert main(["cases", "a.csv"]) == 2


@pytest.mark.parametrize(
    "outputs",
    [
        ["A", "x"],
        {"b": "x", "first": "A"},
        pd.Series({"b": "x", "a": "A"}),
        [{"id": "b", "output": "x"}, {"id": "a", "output": "A"}],
        pd.DataFrame({"Question": ["second ", "first"], "Response": ["x", "A"]}),
    ],
)
def test_recorded_outputs_make_a_run(cases, outputs):
    cases.extend([{"id": "a", "input": "first", "expected": "a"}, {"id": "b", "input": "second", "expected": "b"}])
    cases.score(outputs, name="logs")
    assert cases.runs["logs"].results[["id", "status"]].values.tolist() == [["a", "pass"], ["b", "fail"]]


def test_a_missing_output_is_an_error_and_a_stray_one_is_refused(cases):
    cases.extend({"input": text, "must_contain": "fact"} for text in "ab")
    run = cases.score([{"input": "a", "output": "no", "contexts": ["the fact"]}])
    assert list(run.results["status"]) == ["fail", "error"]
    assert run.results["clue"][0].startswith("generation")
    for outputs, says in (({"c": "x"}, "no case has the id or the input 'c'"), (["x"], "1 output for 2 cases")):
        with pytest.raises(wb.WorkbenchError, match=says):
            cases.score(outputs)


def test_an_output_never_goes_to_another_case(cases):
    turn = [{"role": "user", "content": "earlier"}]
    cases.retire(cases.add("a", id="gone"))
    cases.extend([{"id": 1, "input": "a", "expected": "A"}, {"id": 2, "input": "b", "expected": "B"}])
    assert cases.score([{"id": 1, "input": "b", "output": "B"}, {"id": 2, "input": "a", "output": "A"}]).pass_rate == 1
    cases.add("a", history=turn, expected="again")
    log = [{"input": [*turn, {"role": "user", "content": "a"}], "output": "again"}, {"input": "a", "output": "A"}]
    assert list(cases.score(log).results["status"]) == ["pass", "error", "pass"]
    cases.add("b", vars={"n": 1})
    for outputs, says in (
        ({"b": "B"}, "2 different cases"),
        (cases.cases["expected"][::-1], "not in the order"),
        ([{"id": 1, "response": "A", "prediction": "B"}], "could be the output"),
    ):
        with pytest.raises(wb.WorkbenchError, match=says):
            cases.score(outputs)


def test_a_recorded_error_stays_an_error(cases):
    cases.add("a", must_not_contain="x")
    run = cases.run(lambda text: 1 / 0)
    for recorded in (run.results, run.export("a.csv")):
        assert cases.score(recorded).results[["status", "reason"]].equals(run.results[["status", "reason"]])


def test_a_colleagues_new_columns_add_to_a_case(cases):
    cases.add("=1+1", meta={"row": 1})
    sheet = pd.read_csv(cases.export("a.csv"), dtype=str).drop(columns="meta")
    cases.extend(sheet.assign(Rubric="Says 2", Comment="fine"))
    assert cases.cases.loc[0, ["input", "rubric", "meta"]].tolist() == ["=1+1", "Says 2", {"row": 1, "Comment": "fine"}]


def test_an_exported_row_that_holds_a_columns_name_is_not_taken_for_the_header(cases, tmp_path):
    cases.add("NA", rubric="NA", label="input", max_words=0, checks=[{"type": "number", "value": 1.5, "negate": True}])
    assert list(wb.read_cases(cases.export(tmp_path / "a.csv"))["label"]) == ["input"]
