import os
from random import Random

import pytest

import workbench as wb
from tests.browser.lab import Table
from tests.browser.walk import Walk

STEPS = int(os.environ.get("WALK_STEPS", 120))
SEEDS = os.environ.get("WALK_SEEDS", "0").split(",")


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_walk_loses_and_misplaces_nothing(notebook, folder, seed):
    cases = wb.EvalSet(folder / "cases")
    cases.extend({"input": f"in{n}", "expected": f"ex{n % 7}", "notes": f"no{n % 5}"} for n in range(20))
    book = notebook("import workbench as wb\nwb.EvalSet('cases')")
    table = Table(book.run(0))
    for name in ("label", "category", "kind"):
        table.toggle_column(name)
    walk = Walk(book, table, cases, Random(seed))
    walk.run(STEPS)
    print(dict(walk.tally))
    assert walk.tally["while busy"] and walk.tally["refusals"]
