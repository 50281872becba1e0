from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import workbench as wb
from tests.explore.writers import any_reply
from workbench.cli.guides import FIRST_GUIDE, lay_out

CHECKOUT = Path(__file__).parents[2]
GUIDES = sorted(f"notebooks/{path.name}" for path in CHECKOUT.glob("notebooks/*.ipynb"))
every_guide = pytest.mark.parametrize("guide", GUIDES)


@pytest.fixture(autouse=True)
def working_folder(tmp_path):
    lay_out(tmp_path)


def follow(guide):
    """Run every cell in a new kernel, and return what was printed. An error in a cell fails the test."""
    notebook = nbformat.read(guide, 4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": "notebooks"}}).execute()
    return "".join(output.get("text", "") for cell in notebook.cells for output in cell.get("outputs", ()))


@every_guide
def test_a_guide_stores_no_outputs(guide):
    assert not any(cell.get("outputs") for cell in nbformat.read(guide, 4).cells)


@every_guide
def test_a_guide_runs_without_a_key_and_again_without_changing_its_sets(guide):
    def sets():
        return {path: wb.EvalSet(path.parent).version for path in Path("golden").glob("*/cases.jsonl")}

    follow(guide)
    after_once = sets()
    follow(guide)
    assert sets() == after_once
    if guide == FIRST_GUIDE:
        tickets = wb.EvalSet("golden/tickets")
        for name in ("v1", "v2", "v3"):
            assert len(tickets.runs[name].results) == len(tickets)
            assert set(tickets.runs[name].results["status"]) <= {"pass", "fail"}


@every_guide
def test_a_guide_runs_with_a_key(guide, api):
    api.reply = any_reply()
    follow(guide)
    if guide == FIRST_GUIDE:
        tickets = wb.EvalSet("golden/tickets")
        assert len(api.requests) == 3 * len(tickets)
        assert tickets.runs["v2"].pass_rate == pytest.approx((tickets.cases["expected"] == "billing").mean())
    if guide == "notebooks/08-judge.ipynb":
        assert set(wb.EvalSet("golden/support-bot").runs["v1"].results["score"]) == {1}


def test_the_router_has_seen_no_ticket_of_the_set():
    source = Path("notebooks/router.py").read_text().casefold()
    assert not [text for text in wb.EvalSet("golden/tickets").cases["input"] if text and text.casefold() in source]


def test_every_aws_task_can_be_passed_but_not_with_a_fence_around_it():
    tasks = wb.EvalSet("golden/aws-artifacts")
    solutions = {case.input: case.meta["solution"] for case in tasks.cases.itertuples()}
    assert tasks.run(lambda task: solutions[task]).pass_rate == 1
    assert tasks.run(lambda task: f"```\n{solutions[task]}\n```").pass_rate == 0


def test_the_template_takes_a_set_from_its_cases_to_the_report():
    wb.EvalSet("notebooks/golden/my-task").add("a", expected="a")
    assert "v2 against v1: cannot tell" in follow("notebooks/template.ipynb").replace("`", "")


def test_the_guide_on_judging_runs_again_after_an_output_became_a_reference():
    follow("notebooks/08-judge.ipynb")
    for name in ("support-bot-unjudged", "my-replies"):
        cases = wb.EvalSet(f"golden/{name}")
        cases.edit(cases.cases["id"][0], reference="Three to five days.")
    follow("notebooks/08-judge.ipynb")
    assert "check.is_brief" in wb.EvalSet("golden/support-bot-unjudged").runs["v1-strict"].results
