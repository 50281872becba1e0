import json
import sys
from pathlib import Path

import nbformat
import pytest

import workbench as wb
from workbench.cli import main

APP = """
import workbench as wb

def good(text):
    print("noise")
    return text

def bad(text):
    return "no"

wrong = iter(["no"])

def flaky(text):
    print("noise")
    return next(wrong, text)

def crash(text):
    raise ValueError(text)

def is_short(output, case):
    return len(output) < 2

def length(output, case):
    return len(output)

prompt = wb.Prompt("{{ input }}")
"""


@pytest.fixture(autouse=True)
def project(isolated, monkeypatch):
    wb.EvalSet("set").extend({"input": str(n), "expected": n, "category": "ab"[n % 2]} for n in range(12))
    Path("my_app.py").write_text(APP)
    Path("quits.py").write_text("raise SystemExit(0)")
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("my_app", None)


def command(line):
    return main(line.split())


@pytest.mark.parametrize(
    ("line", "status", "says"),
    [
        ("run set --target my_app:good --min-overall 1", 0, "gate passed"),
        ("run set --target my_app:bad --min-category 0.5", 1, "2 of 2 category slices"),
        ("run set --target my_app:good --check my_app:is_short --min-overall 0.9", 1, "83.3%"),
        ("run set --target my_app:crash --min-overall 0", 2, "12 errors"),
        ("run set --target my_app:good --where category=c", 2, "Nothing to run"),
        ("run set --target my_app:good --baseline main", 2, "no earlier run named 'main'"),
        ("run set --target my_app:good --min-overall 80", 2, "not a rate"),
        ("run set --target my_app:nope", 2, "nope"),
        ("run set --target quits:app", 2, "SystemExit"),
        ("run set --target my_app", 2, "module:attribute"),
        ("run sett --target my_app:good", 2, "no set at sett"),
        ("compare set a b", 2, "no run named 'a'"),
        ("report set", 2, "no runs"),
        ("run set --target my_app:good --report set/cases.jsonl", 2, "not the name of an HTML file"),
    ],
)
def test_the_exit_status_tells_a_failure_from_a_fault(capsys, line, status, says):
    assert command(line) == status
    assert says in "".join(capsys.readouterr())
    assert not Path("sett").exists()


def test_json_holds_the_figures_and_nothing_that_the_target_prints(capsys):
    assert command("run set --target my_app:good --name v1 --repeats 2 --where category=a --json") == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["name"], result["pass_rate"], result["passed"], result["gate"]["passed"]) == ("v1", 1, 12, True)


def test_a_prompt_is_called_afresh_unless_reuse_is_asked_for(api):
    for flags in ("", "", "--reuse"):
        assert command(f"run set --target my_app:prompt --name v1 {flags}") == 0
    assert len(api.requests) == 24


def test_a_pull_requests_round(capsys):
    assert command("run set --target my_app:good --name main --pin") == 0
    assert command("run set --target my_app:bad --name pr --baseline main --report pr.html") == 1
    capsys.readouterr()
    assert command("compare set main pr --json") == 1
    assert len(json.loads(capsys.readouterr().out)["broken"]) == 12
    assert command("compare set pr main") == 0
    assert "better" in capsys.readouterr().out
    assert command("report set main pr -o both.html") == 0
    assert "worse" in Path("both.html").read_text()
    assert "The gate failed" in Path("pr.html").read_text()


def test_it_says_whether_the_run_was_pinned(capsys):
    assert command("run set --target my_app:crash --pin") == 2 and "Nothing was pinned" in capsys.readouterr().err
    assert command("run set --target my_app:good --name main --pin") == 0 and "Pinned 'main'" in capsys.readouterr().err


def test_new_lays_down_a_notebook_for_the_task_and_never_overwrites():
    assert main(["new", "invoices"]) == 0
    assert 'wb.EvalSet("golden/invoices"' in nbformat.read("invoices.ipynb", 4).cells[1].source
    Path("invoices.ipynb").write_text("mine")
    assert main(["new", "invoices"]) == main(["new", "../elsewhere"]) == 2
    assert Path("invoices.ipynb").read_text() == "mine"


def test_compare_takes_the_pin_as_the_gate_does_and_cannot_judge_an_unfinished_run():
    assert command("run set --target my_app:good --name main --pin") == 0
    assert command("run set --target my_app:bad --name main") == command("run set --target my_app:bad --name pr") == 0
    assert command("compare set main pr") == 1
    wb.EvalSet("set").run(lambda text: wb.Output(text, usage={"cost": 1}), name="pr", budget=3)
    assert command("compare set main pr") == 2


def test_compare_cannot_judge_when_the_excluded_cases_could_make_it_worse(capsys):
    command("run set --target my_app:good --name main")
    cases = wb.EvalSet("set")
    for id in cases.cases["id"][1:]:
        cases.edit(id, min_words=2)
    command("run set --target my_app:good --name pr")
    assert command("compare set main pr") == 2
    assert "11 cases excluded, of which 11 passed in main and not in pr" in capsys.readouterr().out


@pytest.mark.parametrize(("option", "status", "flaky"), [("", 0, 1), ("--no-confirm", 1, 0)])
def test_the_gate_calls_a_changed_case_again_unless_told_not_to(capsys, option, status, flaky):
    command("run set --target my_app:good --name main --pin")
    capsys.readouterr()
    assert command(f"run set --target my_app:flaky --baseline main --json {option}") == status
    assert len(json.loads(capsys.readouterr().out)["gate"]["flaky"]) == flaky


def test_metrics_are_bounded_and_compared(capsys):
    run = ["run", "set", "--metric", "my_app:length", "--json", "--target"]
    assert main([*run, "my_app:good", "--name", "a", "--at-most", "length=1.5"]) == 0
    assert json.loads(capsys.readouterr().out)["metrics"]["length"]["mean"] == pytest.approx(14 / 12)
    assert main([*run, "my_app:bad", "--name", "b", "--at-most", "length=1.5"]) == 1
    assert main([*run, "my_app:bad", "--at-least", "length=long"]) == 2
    assert [main(["compare", "set", "a", "b", "--on", "length", *way]) for way in ([], ["--lower-is-better"])] == [0, 1]
