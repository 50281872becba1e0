import pytest

import workbench as wb


@pytest.fixture
def claims(cases):
    for id, category in {"a": "Claims", "b": "Claims/Denials", "c": "Claims/Denials/Late", "d": "Claimsdesk"}.items():
        cases.add(id, id=id, expected=id.upper() if id < "c" else id * 2, category=category)
    return cases


def categories(cases):
    return dict(cases.cases[["id", "category"]].fillna("").values)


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


def echo(messages):
    return messages[-1]["content"]


def test_a_new_prompt_is_compared_with_the_one_it_edits_on_todays_cases(claims):
    v1 = wb.Prompt("{{ input }}", model=echo)
    claims.run(v1, name="v1")
    claims.run(lambda text: "", name="unrelated")
    claims.add("e", id="e", expected="ee")
    change = claims.explore(v1).run_prompt("{{ input }}{{ input }}", name="v2")
    assert "v1" in repr(change) and "unrelated" not in repr(change)
    assert (list(change.fixed["id"]), list(change.broken["id"])) == (["c", "d", "e"], ["a", "b"])


def test_a_stored_run_has_its_prompt_and_the_explorer_goes_on_from_it(claims):
    ran = claims.run(wb.Prompt("{{ input }}", system="Be <b>brief</b>.", model=echo), name="v1")
    assert claims.run(ran.prompt).pass_rate == 0.5
    assert claims.run(str).prompt is None
    stored = claims.runs["v1"]
    assert (stored.prompt.template, stored.prompt.system) == ("{{ input }}", "Be <b>brief</b>.")
    assert "Be &lt;b&gt;brief" in stored._repr_html_()
    with pytest.raises(wb.WorkbenchError, match="echo, which is not set up"):
        claims.run(stored.prompt)
    explorer = claims.explore(stored, model=echo)
    assert explorer.results["output"].isna().all()  # What a function does now cannot be told from an earlier run.
    assert list(explorer.run_prompt("{{ input }}{{ input }}").fixed["id"]) == ["c", "d"]


def test_a_stored_prompt_on_claude_runs_again_as_it_was(claims, api):
    claims.run(wb.Prompt("Say {{ input }}", model=wb.Claude(max_tokens=77)), name="v1")
    claims.run(claims.runs["v1"].prompt, name="again")
    assert [request["max_tokens"] for request in api.requests] == [77] * 8
