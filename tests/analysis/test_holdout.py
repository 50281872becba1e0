from random import Random

import numpy as np
import pytest

import workbench as wb
from tests.analysis.runs import run_of
from workbench.analysis.comparison import PairedComparison
from workbench.analysis.holdout import agreement, gap_margin

WORDS = "apple bridge candle desert engine forest garden harbour island jacket kettle ladder mirror needle orange"
WORDS += " pencil quarry river saddle tunnel umbrella violin window yacht zebra anchor basket castle dragon eagle"


def rows(numbers):
    return [
        {
            "input": " ".join(Random(n).sample(WORDS.split(), 4)) + f" {n}",
            "expected": "yes",
            "category": "ab"[n % 4 == 0],
            "label": ("tone", "safety")[n % 8 < 4],
        }
        for n in numbers
    ]


def held(cases):
    return set(cases.cases.query("split == 'holdout'")["id"])


def test_the_draw_is_stratified_and_the_same_whatever_the_order(cases, tmp_path):
    other = wb.EvalSet(tmp_path / "other")
    cases.extend(rows(range(80)))
    other.extend(rows(range(80))[::-1])
    for each in (cases, other):
        each.hold_out(0.2)
    assert held(cases) == held(other)
    counts = cases.cases.query("split == 'holdout'").groupby(["category", "label"]).size()
    assert counts.tolist() == [6, 6, 2, 2]


def test_no_case_changes_sides_as_the_set_grows_and_the_call_is_repeated(cases):
    cases.extend(rows(range(40)))
    cases.hold_out(0.25)
    first, old, version = held(cases), set(cases.cases["id"]), cases.version
    cases.hold_out(0.25)
    cases.extend(rows(range(40)))
    assert cases.version == version
    cases.extend(rows(range(40, 80)))
    cases.hold_out(0.25)
    assert (held(cases) & old, len(held(cases))) == (first, 20)
    cases.hold_out(0.5)
    assert first < held(cases) and len(held(cases)) == 40


def test_near_duplicates_stay_together_even_when_one_arrives_later(cases):
    originals = rows(range(30))
    cases.extend(originals + [row | {"input": row["input"].upper() + "!"} for row in originals[:15]])
    cases.hold_out(0.3)
    cases.extend(row | {"input": row["input"].title()} for row in originals[15:])
    cases.hold_out(0.3)
    frame = cases.cases
    assert held(cases)
    assert set(frame.groupby(frame["input"].str.lower().str.rstrip("!"))["split"].nunique()) == {1}


def test_regression_cases_stay_in_dev_and_nothing_counts_as_reviewed(cases):
    kinds = ["regression", "happy"] * 10
    cases.extend(row | {"kind": k, "reviewed": "2020-01-01"} for row, k in zip(rows(range(20)), kinds, strict=True))
    cases.hold_out(0.3)
    assert cases.cases.query("split == 'holdout'")["kind"].tolist() == ["happy"] * 6
    assert set(cases.cases["reviewed"]) == {"2020-01-01"}


@pytest.mark.parametrize(("fraction", "says"), [(20, "between 0 and 1"), ("0.2", "between 0 and 1"), (0.01, "empty")])
def test_a_fraction_that_cannot_work_is_refused(cases, fraction, says):
    cases.extend(rows(range(10)))
    with pytest.raises(wb.WorkbenchError, match=says):
        cases.hold_out(fraction)


def test_looks_are_counted_rows_stay_unseen_and_a_memorised_gain_is_called_overfitting(cases):
    cases.extend(rows(range(60)))
    early = cases.run(str, name="early")
    cases.hold_out(0.25)
    seen = set(cases.cases.query("split == 'dev'")["input"])
    targets = {"v1": lambda text: "no", "v2": lambda text: "yes" if text in seen else "no", "v3": lambda text: "yes"}
    dev = {name: cases.run(target, name=name) for name, target in targets.items()}
    assert set(dev["v1"].results["input"]) == set(early.rescore().results["input"]) == seen
    assert wb.compare(dev["v1"], dev["v2"]).holdout is None

    looks = [cases.run(target, name=name, split="holdout") for name, target in targets.items()]
    assert "look 3" in repr(looks[2])
    change = wb.compare(cases.runs["v1"], cases.runs["v2"])
    assert (change.verdict, change.holdout.delta, change.holdout_verdict) == ("better", 0, "overfitting")
    assert "Overfitting" in change.markdown()
    assert wb.compare(dev["v1"], dev["v3"]).holdout_verdict == "agrees"
    pages = looks[0]._repr_html_() + wb.compare(looks[0], looks[2])._repr_html_()
    assert not [text for text in looks[0].results["input"] if text in pages]


def contrast(before, after):
    return PairedComparison([run_of(list(marks), name)._run for name, marks in (("v1", before), ("v2", after))])


def test_a_few_cases_that_did_not_move_are_too_few_to_tell():
    assert agreement(contrast("F" * 50, "P" * 10 + "F" * 40), contrast("PPFFF", "PPFFF")) == "too small to tell"


@pytest.mark.parametrize("size", [5, 12, 40])
def test_a_gain_that_is_real_is_seldom_called_overfitting(size):
    random = np.random.default_rng(size)

    def gains(n):
        return (random.random(n) < 0.85) * 1.0 - (random.random(n) < 0.6)

    draws = [(gains(4 * size), gains(size)) for _ in range(2000)]
    assert np.mean([dev.mean() - held.mean() > gap_margin(dev, held, 1) for dev, held in draws]) <= 0.03


def test_a_run_from_before_the_draw_and_a_pool_do_not_list_the_hold_out(cases, capsys):
    cases.extend([{"input": "open", "expected": "open"}, {"id": "h", "input": "secret", "expected": "x"}])
    before, version = cases.run(str), cases.version
    cases.edit("h", split="holdout")
    change = wb.compare(before, cases.run(str))
    assert "secret" not in change._repr_html_() + change.markdown() + change.excluded.to_csv()
    assert change.excluded[["id", "reason"]].values.tolist() == [["h", "held out"]]
    found = cases.suggest(pool=cases.cases[["input", "expected"]])
    assert (found.rows.empty, found.held_back.empty) == (True, True)
    cases.restore(version)
    assert "had 1 hold-out case in dev" in capsys.readouterr().err
