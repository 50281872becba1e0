"""Failures found by `suggest(pool=)`, against random picks from the same pool.

python -m tests.benchmarks.pool banking77/train.csv
"""

import sys
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import workbench as wb
from notebooks.router import router
from workbench.explore import pool as pools

SEEDS, FIRST, ROUNDS, EACH = 5, 50, 10, 20


def hunt(cases, logs, target, seed):
    """The failures among the 200 picks of the workbench, and among 200 at random."""
    shuffled = logs.sample(frac=1, random_state=seed)
    cases.extend(shuffled[:FIRST])
    cases.run(target)
    picked = []
    for _ in range(ROUNDS):
        found = cases.suggest(target, pool=logs, n=EACH)
        picked.append(found.rows.query("status == 'fail'")["expected"])
        found.accept_all()
    random = shuffled[FIRST : FIRST + ROUNDS * EACH]
    return pd.concat(picked), random["expected"][random["input"].map(target) != random["expected"]]


def main(path):
    logs = pd.read_csv(path).rename(columns={"text": "input", "category": "expected"})
    examples = logs.groupby("expected").head(5)
    logs = logs.drop(examples.index)
    names = {name: [name.replace("_", " ")] for name in logs["expected"].unique()}
    described = {name: names[name] + list(rows["input"]) for name, rows in examples.groupby("expected")}
    print("router | pool's classes used | failures in 100 calls: picked, random | categories with failures")
    with TemporaryDirectory() as folder:
        kept = None
        for weight in (pools._DISPUTED, 0):
            pools._DISPUTED = weight
            for title, queues in (("names only", names), ("five examples", described)):
                found = []
                for seed in range(SEEDS):
                    cases = wb.EvalSet(f"{folder}/{weight}-{title}-{seed}", task="Route a banking query.")
                    if kept:  # The pool is embedded once.
                        (cases.path / ".local" / kept.name).hardlink_to(kept)
                    found.append(hunt(cases, logs, router(queues), seed))
                    kept = kept or cases.path / ".local/embeddings.sqlite"
                rates = np.mean([[100 * len(side) / (ROUNDS * EACH) for side in pair] for pair in found], axis=0)
                spread = np.mean([[side.nunique() for side in pair] for pair in found], axis=0)
                print(title, bool(weight), *(f"{a:.1f}, {b:.1f} ({a / b:.2f}x)" for a, b in (rates, spread)), sep=" | ")


if __name__ == "__main__":
    main(sys.argv[1])
