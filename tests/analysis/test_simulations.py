"""Whatever the shape of the data, equal targets seldom get a verdict, and the intervals hold the truth.

For the table in the docs: SIMULATIONS=2000 pytest -s -m slow tests/analysis/test_simulations.py
"""

import os
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import binom

import workbench as wb
from tests.analysis.runs import run_of

SIMULATIONS = int(os.environ.get("SIMULATIONS", 150))


@dataclass(frozen=True)
class World:
    families: int
    repeats: tuple[int, int] = (1, 1)
    largest_family: int = 1
    steady: bool = False
    """Every case passes as often as any other, nearly always, where otherwise they differ in difficulty."""
    errors: float = 0
    """The share of the second run's failures that are lost to the provider."""
    marked: bool = False
    """A person fails a third of what passed in the first run, and does not look at the second."""


WORLDS = {
    "20 cases": World(20),
    "200 cases": World(200),
    "20 cases, 5 repeats": World(20, (5, 5)),
    "30 cases that pass 95% of the time, 1 repeat against 10": World(30, (1, 10), steady=True),
    "60 cases, 5 repeats against 2": World(60, (5, 2)),
    "30 families of up to 8 cases": World(30, largest_family=8),
    "30 families, 1 repeat against 5": World(30, (1, 5), largest_family=4, steady=True),
    "60 cases, with marks on one side": World(60, marked=True),
    "100 cases, with errors that hide a fifth of the failures": World(100, errors=0.2),
}


def simulate(world, gain):
    """The shares of comparisons with a verdict and with the gain in their interval, and of runs with their rate."""
    random = np.random.default_rng(0)
    sizes = random.integers(1, world.largest_family + 1, world.families)
    family = np.repeat(np.arange(world.families), sizes)
    blanks = [run_of(["P" * repeats] * len(family), input=list(map(str, family))) for repeats in world.repeats]
    true_rate = (0.95 if world.steady else 2 / 3) * (1 - gain)
    outcomes = []
    for _ in range(SIMULATIONS):
        chance = (np.full(world.families, 0.95) if world.steady else random.beta(1, 0.5, world.families)) * (1 - gain)
        # The cases of a family pass and fail together, which is the worst that they can do.
        old, new = (
            np.where(random.random((world.families, repeats)) < (chance + rise)[:, None], "pass", "fail")[
                family
            ].ravel()
            for repeats, rise in zip(world.repeats, (0, gain), strict=True)
        )
        new = np.where((new == "fail") & (random.random(len(new)) < world.errors), "error", new)
        before, after = _with(blanks[0], old, "old"), _with(blanks[1], new, "new")
        low, high = before.interval
        if world.marked:
            for row in np.flatnonzero((old == "pass") & (random.random(len(old)) < 1 / 3)):
                before.mark(f"c{row}", False)
        change = wb.compare(before, after)
        held = change.interval[0] <= gain <= change.interval[1]
        before._store.folder.marks.unlink(missing_ok=True)
        outcomes.append((change.verdict != "cannot tell", held, low <= true_rate <= high))
    return np.mean(outcomes, axis=0)


def _with(blank, statuses, output):
    table = blank._stored.table
    error_in = np.where(statuses == "error", "provider", None)
    for name, cells in (("status", statuses), ("error_in", error_in), ("output", np.full(len(statuses), output))):
        table = table.set_column(table.column_names.index(name), name, pa.array(cells.tolist(), pa.large_string()))
    return wb.Run(blank._store, blank._stored.with_table(table))


@pytest.mark.parametrize("name", WORLDS)
def test_equal_targets_are_seldom_told_apart_and_intervals_hold_the_truth(name):
    false_verdicts, (_, gain_held, rate_held) = simulate(WORLDS[name], 0)[0], simulate(WORLDS[name], 0.1)
    print(f"| {name} | {false_verdicts:.1%} | {gain_held:.1%} | {rate_held:.1%} |")
    # The promises are 5% and 93%. These are the most that so many simulations would miss them by.
    assert false_verdicts <= binom.ppf(0.99, SIMULATIONS, 0.05) / SIMULATIONS
    assert min(gain_held, rate_held) >= binom.ppf(0.01, SIMULATIONS, 0.93) / SIMULATIONS
