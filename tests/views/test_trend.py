import pandas as pd


def trace(figure, name):
    return next(trace for trace in figure.data if trace.name == name)


def test_the_trend_has_full_runs_only_and_breaks_where_the_set_changed(cases):
    cases.extend({"input": word, "expected": word, "label": word} for word in "ab")
    cases.add("held", expected="held", split="holdout")
    cases.run(lambda _: "a", name="v1")
    cases.run(str, name="part", where={"label": "a"})
    cases.run(str, name="v1", split="holdout")
    cases.run(str, name="both", split="all")
    cases.run(str, name="v2").pin()
    cases.extend({"input": word, "expected": "x"} for word in "cd")
    cases.run(lambda _: "a", name="<img src=x>")
    figure, frame = cases.runs.chart(), cases.runs.to_frame()
    assert trace(figure, "trend").y == (0.5, 1, None, 0.25)
    assert trace(figure, "set changed").x == (1.5, 1.5, None)
    assert list(frame["scope"]) == ["full", "filtered", "hold-out", "with hold-out", "full", "full"]
    assert list(frame["name"][frame["pinned"]]) == ["v2"]
    assert "The trend leaves out 3 runs" in cases.runs._repr_html_()
    assert "<img src=x" not in cases.runs._repr_html_() + str(figure.data) + str(figure.layout.xaxis)


def test_marks_count_in_the_trend_as_they_do_in_the_run(cases):
    id = cases.add("a", expected="b")
    cases.run(str, name="v1").mark(id, True)
    assert trace(cases.runs.chart(), "pass rate").y == (1,)


def test_with_nothing_to_show_it_says_what_to_do(cases):
    assert ".run(" in cases.runs._repr_html_()
    assert ".add(" in cases.history._repr_html_()
    assert cases.runs.to_frame().empty
    assert trace(cases.runs.chart(), "pass rate").y == ()


def test_the_history_names_what_changed_and_stays_short_after_an_import(cases):
    cases.extend({"id": f"c{n}", "input": f"<b>{n}", "expected": "x"} for n in range(10_000))
    cases.run(str, name="first", where={"id": "c1"})
    cases.edit("c7", expected="y")
    cases.retire("c8")
    history = cases.history
    assert isinstance(history, pd.DataFrame)
    assert list(history["runs"]) == [["first"], [], []]
    assert len(history["added"][0]) == 10_000
    assert list(history["summary"][1:]) == [
        "edited 1 case\n  c7 '<b>7': expected 'x' → 'y'",
        "retired 1 case\n  c8 '<b>8'",
    ]
    page = history._repr_html_()
    assert "added 10,000 cases" in page
    assert "<b>7" not in page
    assert len(page) < 20_000
    assert "<table" in history[["version"]]._repr_html_()
