import threading

import pytest

import workbench as wb
from tests.explore.writers import DISTINCT, writer
from tests.widgets.acting import act, paste, shown, typed
from workbench.widgets.explorer_panel import ExplorerPanel


def panel_of(explorer):
    return ExplorerPanel(explorer._session, explorer._origin)


def wait(panel):
    if thread := panel.worker.thread:
        thread.join(60)


def press(panel, form, title, **values):
    form.on_press({"title": title, "values": values})
    wait(panel)


def suggest(panel, n=3):
    press(panel, panel.guide, "Suggest", guide="Tickets", n=str(n))
    return act(panel.suggestions)["view"]["order"]["keys"]


def test_a_chip_rolls_up_all_under_its_topic_and_selecting_it_filters_the_table(cases):
    for id, category in {"a": "Claims", "b": "Claims/Denials", "c": "Claims/Denials/Late", "d": "Claimsdesk"}.items():
        cases.add(id, id=id, expected=id.upper() if id < "c" else id * 2, category=category)
    explorer = cases.explore(str.upper)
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
    rows = act(panel.table)["view"]["rows"]
    assert [(row["cells"]["input"], row["tips"]["status"]) for row in rows] == [
        ("b", "✓ expected"),
        ("c", "✗ expected: expected 'cc', got 'C'"),
    ]


def test_rows_arrive_while_the_model_is_still_writing_and_stop_keeps_them(cases):
    good, scored, release = writer(DISTINCT, each=2, expected="x"), threading.Semaphore(0), threading.Event()

    def model(messages):
        return good(messages) if not good.asked else release.wait()

    explorer = cases.explore(str, model=model, checks=[lambda output, case: scored.release() or True])
    panel = panel_of(explorer)
    panel.guide.on_press({"title": "Suggest", "values": {"guide": "Tickets", "n": "20"}})
    thread = panel.worker.thread
    assert scored.acquire(timeout=60)
    assert scored.acquire(timeout=60)
    panel.worker.stop()
    thread.join(60)
    release.set()
    assert panel.tabs.titles[1] == "Suggestions (2)"
    assert len(cases) == 0


def test_keep_stores_the_failure_that_was_seen_and_shows_its_row(cases):
    replies = iter(["wrong", "right"])
    panel = panel_of(cases.explore(lambda text: next(replies)))
    press(panel, panel.trial, "Run", input="q", expected="")
    press(panel, panel.trial, "Keep", input="q", expected="right")
    view = act(panel.table, query={"search": ""})["view"]
    assert view["reveal"] == cases.cases["id"][0]
    assert (shown(panel.table, "output"), shown(panel.table, "status")) == (["wrong"], ["fail"])


@pytest.mark.parametrize(
    ("input", "expected", "says"), [("known", "other", "already"), ("new", '{"a": 1', "JSON"), (" ", "x", "nothing")]
)
def test_keep_never_changes_a_case_or_stores_a_bad_one(cases, input, expected, says):
    cases.add("known", expected="right")
    panel = panel_of(cases.explore(str))
    with pytest.raises(wb.WorkbenchError, match=says):
        press(panel, panel.trial, "Keep", input=input, expected=expected)
    assert cases.cases[["input", "expected"]].values.tolist() == [["known", "right"]]


def test_keep_takes_an_input_that_was_undone_or_retired(cases):
    panel = panel_of(cases.explore(str))
    press(panel, panel.trial, "Keep", input="q", expected="1")
    act(panel.table, "undo")
    press(panel, panel.trial, "Keep", input="q", expected="2")
    cases.retire(*cases.cases["id"])
    press(panel, panel.trial, "Keep", input="q", expected="3")
    assert cases.cases[["input", "expected"]].values.tolist() == [["q", "3"]]


def test_edited_suggestions_outlast_suggest_and_vary_and_a_failure_replaces_none(cases):
    cases.add("Where is my order of towels?", id="a")
    writers = [writer(DISTINCT[:2])]
    panel = panel_of(cases.explore(model=lambda messages: writers[-1](messages)))
    first, second = suggest(panel, 2)
    typed(panel.suggestions, first, "expected", "mine")
    wait(panel)
    writers.append(writer(DISTINCT[2:4]))
    later = suggest(panel, 2)
    assert first in later and second not in later and len(later) == 3
    assert suggest(panel, 2) == later  # The model has nothing more to give.
    act(panel.table, "vary", keys=["a"])
    wait(panel)
    assert sorted(shown(panel.suggestions, "expected")) == ["", "", "", "mine"]
    act(panel.suggestions, "undo")
    assert set(later) <= set(act(panel.suggestions)["view"]["order"]["keys"])


def test_a_column_is_pasted_down_the_suggestions_and_each_step_can_be_undone(cases):
    panel = panel_of(cases.explore(model=writer(DISTINCT)))
    table, keys = panel.suggestions, suggest(panel)
    with pytest.raises(wb.WorkbenchError, match="4 rows, and there are 3"):
        paste(table, "a\nb\nc\nd\n", keys=keys, names=["expected"])
    paste(table, "a\nb\nc\n", keys=keys, names=["expected"])
    act(table, "dismiss", keys=keys[:1])
    act(table, "accept", keys=keys[1:2])
    assert (shown(table, "expected"), list(cases.cases["expected"])) == (["c"], ["b"])
    for left in (["b", "c"], ["a", "b", "c"], ["", "", ""]):
        act(table, "undo")
        assert (shown(table, "expected"), len(cases)) == (left, 0)
    act(table, "accept_all", keys=keys)
    assert len(cases) == 3


def test_suggestions_follow_their_topic_when_it_is_renamed_or_deleted_and_back_when_that_is_undone(cases):
    panel = panel_of(cases.explore(model=writer(DISTINCT)))
    panel.tree.on_add({"to": "shop/old"})
    keys = suggest(panel)
    cases.topics.move("shop/old", "shop/new")
    panel.tree.on_delete({"path": "shop/new", "size": 0, "cases": "keep"})
    assert set(shown(panel.suggestions, "category")) == {"shop"}
    act(panel.table, "undo")
    act(panel.suggestions, "accept", keys=keys)
    assert list(cases.topics) == ["shop", "shop/new"]
    assert set(cases.cases["category"]) == {"shop/new"}


def test_deleting_a_topic_counts_its_hold_out_cases_and_those_added_since_the_question(cases):
    cases.extend([{"input": "a", "category": "t"}, {"input": "b", "category": "t", "split": "holdout"}])
    panel = panel_of(cases.explore())
    assert (panel.tree.topics[1]["size"], panel.tree.topics[1]["held"]) == (2, 1)
    cases.add("c", category="t")
    with pytest.raises(wb.WorkbenchError, match="3 cases now"):
        panel.tree.on_delete({"path": "t", "size": 2, "cases": "retire"})
    panel.tree.on_delete({"path": "t", "size": 3, "cases": "retire"})
    assert len(cases) == 0
    act(panel.table, "undo")
    assert len(cases) == 3


def test_an_export_from_the_scratch_copy_is_undone_and_made_again(cases):
    cases.add("a", id="a", expected="old")
    panel = panel_of(cases.explore(scratch=True))
    typed(panel.table, "a", "expected", "new")
    typed(panel.table, " row", "input", "b")
    for _ in range(2):
        press(panel, panel.children[1].children[0], "Export")
        assert cases.cases["expected"].fillna("").tolist() == ["new", ""]
        act(panel.table, "undo")
        assert cases.cases["expected"].tolist() == ["old"]


def test_an_edited_suggestion_outlasts_its_panel_even_if_it_was_replaced_while_it_was_typed(cases):
    cases.add("Where is my order of towels?", id="a")
    panel = panel_of(cases.explore(model=writer(DISTINCT)))
    first, *_ = suggest(panel)
    act(panel.table, "vary", keys=["a"])
    wait(panel)
    typed(panel.suggestions, first, "input", "my own words")
    later = panel_of(cases.explore()).suggestions
    assert shown(later) == ["my own words"]
    act(later, "accept", keys=[first])
    assert shown(panel_of(cases.explore()).suggestions) == []


def test_waiting_work_runs_on_the_target_that_it_was_asked_of_and_does_not_wipe_a_problem(cases):
    release, calls = threading.Event(), []
    explorer = cases.explore({name: lambda text, name=name: calls.append(name) or "" for name in ("old", "new")})
    panel = panel_of(explorer)
    panel.worker.start("Failing", lambda watch: release.wait() and 1 / 0)
    panel.trial.on_press({"title": "Run", "values": {"input": "q", "expected": ""}})
    explorer.use("new")
    release.set()
    wait(panel)
    assert calls == ["old"]
    assert "ZeroDivisionError" in panel.worker.children[0].value


def test_a_prompt_that_cannot_run_leaves_the_target_as_it_is(cases):
    cases.add("a")
    explorer = cases.explore({name: wb.Prompt("{{ input }}", model=lambda _: "") for name in ("v2", "v1")})
    with pytest.raises(wb.WorkbenchError, match="not valid"):
        panel_of(explorer).prompt.on_run({"start": "v1", "template": "{{ input", "system": "", "name": ""})
    assert explorer._session.target == "v2"


def test_an_export_names_the_newer_value_that_it_replaces(cases, capsys):
    cases.add("a", id="a", expected="old")
    explorer = cases.explore(scratch=True)
    explorer.set.edit("a", expected="from the copy")
    cases.edit("a", expected="a colleague's")
    explorer.export()
    assert 'expected of a was "a colleague\'s"' in capsys.readouterr().err
