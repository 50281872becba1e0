import threading

import pytest

import workbench as wb
from tests.explore.writers import DISTINCT, writer
from workbench.widgets.explorer_panel import ExplorerPanel


@pytest.fixture
def claims(cases):
    for id, category in {"a": "Claims", "b": "Claims/Denials", "c": "Claims/Denials/Late", "d": "Claimsdesk"}.items():
        cases.add(id, id=id, expected=id.upper() if id < "c" else id * 2, category=category)
    return cases


def categories(cases):
    return dict(cases.cases[["id", "category"]].fillna("").values)


def panel_of(explorer):
    return ExplorerPanel(explorer._session, explorer._origin)


def test_topics_are_added_moved_and_merged_with_all_under_them(claims):
    claims.topics.add(" Claims / Denials / Appeals ")
    claims.topics.move("Claims/Denials", "Refusals")
    assert list(claims.topics) == ["Claims", "Claimsdesk", "Refusals", "Refusals/Appeals", "Refusals/Late"]
    claims.topics.move("Claims", "Refusals")
    assert categories(claims) == {"a": "Refusals", "b": "Refusals", "c": "Refusals/Late", "d": "Claimsdesk"}
    with pytest.raises(wb.WorkbenchError, match="inside itself"):
        claims.topics.move("Refusals", "Refusals/Late")


def test_deleting_a_topic_never_silently_takes_its_cases(claims):
    with pytest.raises(wb.WorkbenchError, match="has 2 cases"):
        claims.topics.delete("Claims/Denials")
    claims.topics.delete("Claims/Denials", cases="keep")
    claims.topics.delete("Claimsdesk", cases="retire")
    assert categories(claims) == dict.fromkeys("abc", "Claims")


def test_a_chip_rolls_up_all_under_its_topic_and_selecting_it_filters_the_table(claims):
    explorer = claims.explore(str.upper)
    explorer.run()
    panel = panel_of(explorer)
    chips = {topic["path"]: topic["chip"] for topic in panel.tree.topics}
    assert chips == {
        "": "2/4",
        "Claims": "2/3",
        "Claims/Denials": "1/2",
        "Claims/Denials/Late": "0/1",
        "Claimsdesk": "0/1",
    }
    panel.tree.on_select({"path": "Claims/Denials"})
    rows = panel.table.on_page({"query": {}, "start": 0, "shown": {}})["rows"]
    assert [(row["input"], row["_tips"]["status"]) for row in rows] == [
        ("b", "✓ expected"),
        ("c", "✗ expected: expected 'cc', got 'C'"),
    ]


def test_changed_criteria_are_stale_until_scored_again_with_no_call(claims):
    calls = []
    explorer = claims.explore(
        lambda text: calls.append(text) or text, checks={"not b": lambda output, _: output != "b"}
    )
    explorer.run()
    claims.edit("c", expected="c")
    claims.edit("d", input="changed")
    assert list(explorer.results["status"].fillna("")) == ["pass", "fail", "stale", ""]
    explorer.use(checks=[])
    assert list(explorer.results["status"].fillna("")) == ["stale", "stale", "stale", ""]
    explorer.reevaluate()
    assert list(explorer.results["status"].fillna("")) == ["pass", "pass", "pass", ""]
    assert len(calls) == 4


def test_an_input_is_tried_on_the_chosen_target_and_not_saved(claims):
    explorer = claims.explore({"loud": str.upper, "twice": lambda text: text * 2})
    assert explorer.ask("x", expected="xx")[["output", "status"]].tolist() == ["X", "fail"]
    explorer.use("twice")
    assert explorer.ask("x", expected="xx")["status"] == "pass"
    assert len(claims) == 4
    with pytest.raises(wb.WorkbenchError, match="Did you mean 'loud'"):
        explorer.use("lout")


def test_a_new_prompt_is_stored_as_a_run_and_compared_with_the_previous(claims):
    explorer = claims.explore(wb.Prompt("{{ input }}", model=lambda messages: messages[-1]["content"]))
    change = explorer.run_prompt("{{ input }}{{ input }}", name="v2")
    assert (list(change.fixed["id"]), list(change.broken["id"])) == (["c", "d"], ["a", "b"])
    assert list(claims.runs) == ["prompt", "v2"]
    assert list(explorer.results["output"]) == ["aa", "bb", "cc", "dd"]
    with pytest.raises(wb.WorkbenchError, match="taken"):
        explorer.run_prompt("{{ input }}!", name="v2")


def test_a_scratch_copy_lasts_and_exports_only_what_was_done_in_it(claims):
    scratch = claims.explore(scratch=True).set
    scratch.add("e", id="e", category="Claims/New")
    scratch.add("f", id="f", category="Other")
    scratch.edit("a", notes="from the copy")
    scratch.retire("b")
    explorer = claims.explore(scratch=True)
    claims.edit("a", expected="from the set")
    assert len(claims) == 4
    explorer.export(topic="Claims")
    cases = claims.cases.set_index("id")
    assert list(cases.index) == list("abcde")
    assert cases.loc["a", ["expected", "notes"]].tolist() == ["from the set", "from the copy"]
    claims.edit("a", notes="later")
    claims.edit("e", category="Moved")
    explorer.export()
    assert claims.cases["notes"][0] == "later"
    assert categories(claims).items() >= {("e", "Moved"), ("f", "Other")}
    explorer.export("elsewhere", topic="Other")
    assert categories(wb.EvalSet("elsewhere")) == {"f": "Other"}


def test_rows_arrive_while_the_model_is_still_writing_and_stop_keeps_them(cases):
    good, scored, release = writer(DISTINCT, each=2, expected="x"), threading.Semaphore(0), threading.Event()

    def model(messages):
        return good(messages) if not good.asked else release.wait()

    explorer = cases.explore(str, model=model, checks=[lambda output, case: scored.release() or True])
    panel = panel_of(explorer)
    guide, _, suggest = panel.tabs.children[1].children[0].children
    guide.value = "Tickets"
    suggest.click()
    thread = panel.worker.thread
    assert scored.acquire(timeout=60)
    assert scored.acquire(timeout=60)
    panel.worker.stop()
    thread.join(60)
    release.set()
    assert panel.tabs.titles[1] == "Suggestions (2)"
    assert len(cases) == 0


def test_keep_adds_a_case_and_never_changes_one(cases):
    cases.add("known", expected="right")
    panel = panel_of(cases.explore(str))
    typed, expected, _, keep = panel.children[1].children[0].children[0].children
    for typed.value, expected.value in (("known", "wrong"), ("broken", '{"a": 1'), ("new", "x")):
        keep.click()
    assert cases.cases[["input", "expected"]].values.tolist() == [["known", "right"], ["new", "x"]]
    assert typed.value == expected.value == ""
