import os
from random import Random

import pytest

import workbench as wb
from tests.browser.lab import Notebook, Table, serve
from tests.browser.walk import Walk

STEPS = int(os.environ.get("WALK_STEPS", 120))
CELL = "import workbench as wb\nwb.EvalSet('cases')"
SEEDS = os.environ.get("WALK_SEEDS", "0").split(",")


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_walk_loses_and_misplaces_nothing(notebook, folder, seed):
    walk_in(notebook(CELL), seed)


def test_nor_does_one_with_comms_over_subshells(browser, tmp_path):
    Notebook.write(tmp_path / "notebooks/test.ipynb", CELL)
    with serve(tmp_path, subshells="perCommTarget") as address:
        walk_in(book := Notebook(browser, address, "notebooks/test.ipynb", tmp_path / "notebooks"), SEEDS[0])
        book.close()
    assert not book.errors


def walk_in(book, seed):
    cases = wb.EvalSet(book.folder / "cases")
    cases.extend({"input": f"in{n}", "expected": f"ex{n % 7}", "notes": f"no{n % 5}"} for n in range(20))
    table = Table(book.run(0))
    for name in ("label", "category", "kind"):
        table.toggle_column(name)
    walk = Walk(book, table, cases, Random(seed))
    walk.run(STEPS)
    print(dict(walk.tally))
    assert walk.tally["while busy"] and walk.tally["refusals"]
