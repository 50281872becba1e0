"""A marker is planted in a case that is then held out. No display may show it unasked."""

import base64
import gzip
import re

import pytest

import workbench as wb
from tests.explore.writers import writer
from tests.widgets.acting import act
from tests.widgets.test_explorer_panel import panel_of
from workbench.widgets.case_table import CaseTable
from workbench.widgets.results import changes_grid, results_grid
from workbench.widgets.review import Review

MARKER = "zebra"
INPUT = "Where is the zebra that I ordered last week?"


def displayed(*things):
    return "".join(repr(thing) + getattr(thing, "_repr_html_", str)() for thing in things)


def unpacked(report):
    page = report.read_text()
    parts = re.findall(r'class="(?:rows|details)">([^<]*)<', page)
    markup = re.sub(r"[A-Za-z0-9+/]{200,}", "", page)  # Packed data spells any word by chance.
    return markup + "".join(gzip.decompress(base64.b64decode(part)).decode() for part in parts)


@pytest.fixture
def planted(cases):
    cases.extend({"input": f"question {n}", "expected": f"question {n}", "label": "safety"} for n in range(2))
    cases.add(INPUT, id="h", expected="a zebra", label="safety")
    cases.edit("h", expected=INPUT)
    return cases


def test_nothing_made_before_the_draw_shows_it_afterwards(planted, tmp_path):
    good, bad = planted.run(str, name="good"), planted.run(lambda text: f"not {text}", name="bad")
    crashed = planted.run(lambda text: {}[text], name="crashed")
    bad.mark("h", True)
    change, scratch = wb.compare(good, crashed), planted.explore(str, scratch=True)
    made = [bad, crashed, change, crashed.patterns(), bad.calibration(), planted.health()]
    made.append(variations := planted.vary("h", target=str))
    scratch.run()
    table, panel = CaseTable(planted._store), panel_of(scratch)

    def everything():
        with pytest.raises(AssertionError) as failed:
            crashed.gate(baseline=good)
        review = Review(planted._store, bad._stored)
        grids = table, panel.table, results_grid(bad._run, bad._run.on_request), changes_grid(change._comparison)
        frames = bad.results, crashed.failures, change.broken, planted.history, scratch.results, variations.rows
        frames += bad.calibration().disagreements, crashed.patterns().rows
        return {
            "gate": str(failed.value),
            "set": displayed(planted, scratch.set, planted.history),
            "review": str([review.page(position) for position in review.route()[0]]),
            "export": bad.export(tmp_path / "results.csv").read_text(),
            **{f"display {n}": displayed(thing) for n, thing in enumerate(made)},
            **{f"grid {n}": str(act(grid)) for n, grid in enumerate(grids)},
            **{f"frame {n}": frame.to_csv() for n, frame in enumerate(frames)},
            **{f"markdown {n}": thing.markdown() for n, thing in enumerate((crashed, change))},
            **{f"report {n}": unpacked(thing.report(tmp_path / "r.html")) for n, thing in enumerate((bad, change))},
        }

    assert [name for name, text in everything().items() if MARKER not in text.lower()] == []
    planted.edit("h", split="holdout")
    assert [name for name, text in everything().items() if MARKER in text.lower()] == []
    assert good.rates()["passed"].sum() == 3 and "1 result of cases that are now held out" in repr(good)


def test_a_run_of_the_hold_out_shows_it_only_when_its_rows_are_asked_for(planted):
    planted.edit("h", split="holdout")
    good, bad = (planted.run(target, split="all") for target in (str, lambda text: {}[text]))
    with pytest.raises(AssertionError) as failed:
        bad.gate(baseline=good)
    change = wb.compare(good, bad)
    assert MARKER not in displayed(bad, change, bad.patterns()) + bad.markdown() + change.markdown() + str(failed.value)
    assert MARKER in bad.failures.to_csv() and MARKER in change.broken.to_csv()


def test_a_suggestion_like_it_and_a_notice_about_it_do_not_quote_it(planted, capsys):
    planted.edit("h", split="holdout")
    found = planted.suggest(model=writer([INPUT.upper(), "Do you sell lamps?"]), n=2)
    planted.add(INPUT, id="h", expected="another zebra")
    assert list(found.rows["input"]) == ["Do you sell lamps?"]
    assert MARKER not in (found.held_back.to_csv() + capsys.readouterr().err).lower()


def test_a_copy_that_was_held_back_goes_with_its_case(planted):
    found = planted.suggest(model=writer([INPUT.upper(), "Do you sell lamps?"]), n=2)
    assert MARKER in found.held_back.to_csv().lower()
    planted.edit("h", split="holdout")
    assert MARKER not in found.held_back.to_csv().lower()


def test_a_case_and_its_variations_are_on_one_side(cases):
    subjects = ["refund", "parcel", "password", "invoice", "doorbell", "voucher", "warranty", "battery"]
    ids = [cases.add(f"Tell me about my {subject}", expected=subject) for subject in subjects]
    cases.vary(*ids).accept_all()
    cases.hold_out(0.3)
    sides = [set(group["split"]) for _, group in cases.cases.groupby("expected")]
    assert list(map(len, sides)) == [1] * 8 and {"holdout"} in sides
