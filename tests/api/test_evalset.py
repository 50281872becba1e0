from pathlib import Path

import pandas as pd
import pytest

import workbench as wb


def only(cases):
    (case,) = cases.cases.to_dict("records")
    return case


def test_cases_come_back_in_the_order_added(cases):
    ids = [cases.add(text, expected="x") for text in ("zebra", "", "apple")]
    assert list(cases.cases["id"]) == ids
    assert list(cases.cases["input"]) == ["zebra", "", "apple"]
    assert len(cases) == 3


def test_an_id_comes_from_what_the_case_sends(cases):
    id = cases.add("Hi", expected="a")
    assert wb.EvalSet("elsewhere").add("Hi", expected="b") == id
    earlier = [{"role": "user", "content": "Hello"}]
    assert len({id, cases.add("Hi", vars={"plan": "pro"}), cases.add("Hi", history=earlier)}) == 3


def test_the_task_is_kept():
    wb.EvalSet("cases", task="Route tickets.")
    assert wb.EvalSet("cases").task == "Route tickets."


def test_changing_the_frame_or_the_given_values_does_not_change_the_set(cases):
    given = {"items": [1]}
    cases.add("one", vars=given)
    given["items"].append(2)
    cases.cases["vars"][0]["items"].append(3)
    assert only(cases)["vars"] == {"items": [1]}


def test_repeating_an_add_changes_nothing(cases, capsys):
    assert cases.add("one", expected="1") == cases.add("one", expected="1")
    assert (len(cases), len(cases.history)) == (1, 1)
    assert capsys.readouterr() == ("", "")


def test_repeating_an_add_undoes_no_edit(cases):
    id = cases.add("one", expected="1")
    cases.edit(id, input="uno", expected="un")
    assert cases.add("one", expected="1") == id
    assert (only(cases)["input"], only(cases)["expected"]) == ("uno", "un")


def test_repeating_an_add_revives_no_retired_case(cases):
    id = cases.add("one")
    cases.retire(id)
    cases.add("one")
    assert len(cases) == 0
    cases.reinstate(id)
    assert only(cases)["id"] == id


def test_a_changed_add_updates_those_fields_and_shows_the_old_values(cases, capsys):
    id = cases.add("one", expected="billing", notes="first")
    cases.edit(id, notes="edited")
    cases.add("one", expected="refunds", notes="first")
    assert (only(cases)["expected"], only(cases)["notes"]) == ("refunds", "edited")
    notice = capsys.readouterr().err
    assert "billing" in notice
    assert "id=" in notice
    assert "billing" in str(cases.history.iloc[-1].to_dict())


def test_an_id_makes_a_second_case_with_the_same_input(cases):
    cases.add("one")
    cases.add("one", id="again")
    assert list(cases.cases["input"]) == ["one", "one"]


ROWS = [{"input": "one", "expected": "007"}, {"input": "one", "expected": "NA"}, {"input": "two", "expected": "2"}]


@pytest.mark.parametrize(
    "source", [ROWS, pd.DataFrame(ROWS), "rows.csv", Path("rows.jsonl")], ids=lambda s: str(s)[:10]
)
def test_extend_keeps_every_row_and_can_be_repeated(cases, source):
    pd.DataFrame(ROWS).to_csv("rows.csv", index=False)
    pd.DataFrame(ROWS).to_json("rows.jsonl", orient="records", lines=True)
    first, second = cases.extend(source), cases.extend(source)
    assert cases.cases[["input", "expected"]].to_dict("records") == ROWS
    assert (first.added, second.added, second.unchanged) == (3, 0, 3)


def test_extending_a_set_with_its_own_cases_changes_nothing(cases):
    cases.add("one", expected={"a": 1}, tags=["x, y"], max_words=3, refuse=False, vars={"n": 1}, meta={"row": 4})
    cases.add("two")
    before = cases.version
    cases.extend(cases.cases)
    assert cases.version == before


def test_a_duplicate_id_names_both_lines(cases):
    Path("rows.csv").write_text("id,input\na,one\nb,two\na,three\n")
    with pytest.raises(wb.WorkbenchError) as error:
        cases.extend("rows.csv")
    assert "line 2" in str(error.value)
    assert "line 4" in str(error.value)
    assert len(cases) == 0


def test_one_bad_row_stops_the_whole_extend(cases):
    with pytest.raises(wb.WorkbenchError, match="max_words"):
        cases.extend([{"input": "good"}, {"input": "bad", "max_words": "many"}])
    assert len(cases) == 0


def test_an_unknown_field_suggests_the_nearest(cases):
    id = cases.add("one")
    with pytest.raises(wb.WorkbenchError, match="Did you mean 'expected'"):
        cases.add("two", expectd="2")
    with pytest.raises(wb.WorkbenchError, match="Did you mean 'category'"):
        cases.edit(id, catagory="x")


def test_none_clears_a_field(cases):
    cases.edit(cases.add("one", expected="1"), expected=None)
    assert pd.isna(only(cases)["expected"])


def test_a_refused_change_changes_nothing(cases):
    cases.add("one", id="first", max_words=5)
    before = cases.version
    with pytest.raises(wb.WorkbenchError, match="above max_words"):
        cases.edit("first", notes="new", min_words=9)
    with pytest.raises(wb.WorkbenchError, match="Did you mean 'first'"):
        cases.retire("first", "frist")
    assert cases.version == before


def test_a_retired_case_cannot_be_edited(cases):
    cases.retire(cases.add("one", id="a"))
    with pytest.raises(wb.WorkbenchError, match="reinstate"):
        cases.edit("a", notes="x")


def test_the_version_ignores_order_dates_and_retired_cases(cases):
    cases.extend([{"input": "one", "vars": {"a": 1, "b": 2}}, {"input": "two"}])
    other = wb.EvalSet("other")
    other.add("two", reviewed="2020-01-01")
    other.retire(other.add("gone"))
    other.add("one", vars={"a": 1, "b": 2})
    assert other.version == cases.version


def test_the_version_follows_every_field(cases):
    id = cases.add("one")
    before = cases.version
    cases.edit(id, notes="x")
    assert cases.version != before
    cases.edit(id, notes=None)
    assert cases.version == before


def test_every_version_in_the_history_can_be_restored(cases):
    cases.add("one", id="a")
    cases.add("two", id="b")
    cases.edit("a", input="uno")
    cases.retire("b")
    versions = list(cases.history["version"])
    for version, inputs in zip(versions, (["one"], ["one", "two"], ["uno", "two"], ["uno"]), strict=True):
        cases.restore(version)
        assert (cases.version, list(cases.cases["input"])) == (version, inputs)
    assert len(cases.history) == 8


def test_an_unknown_version_points_to_the_history(cases):
    cases.add("one")
    with pytest.raises(wb.WorkbenchError, match="history"):
        cases.restore("nonsense")


def test_two_objects_on_one_folder_are_one_set(cases):
    wb.EvalSet("./cases/").add("one")
    assert len(cases) == 1


def test_a_criterion_deleted_from_an_add_call_is_cleared_unless_it_is_someone_elses(cases, capsys):
    cases.extend([{"input": "a", "max_words": 9}])
    id = cases.add("a", expected="x", must_contain="x", tone="Warm", max_words=9, notes="mine")
    cases.edit(id, tone="Dry")
    for _ in range(2):
        cases.add("a", expected="x")
    left = cases.cases.loc[0, ["expected", "must_contain", "tone", "max_words", "notes"]].dropna().to_dict()
    assert left == {"expected": "x", "tone": "Dry", "max_words": 9, "notes": "mine"}
    assert capsys.readouterr().err.count("must_contain ['x'] → None") == 1
    cases.add_failure("a", source="ticket 1")
    assert cases.cases["expected"][0] == "x"
