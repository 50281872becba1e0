"""Times a set of long documents with long outputs, and measures its memory and what it adds to git.

python -m tests.benchmarks.heavy [CASES]
"""

import json
import os
import random
import resource
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from pydoc_data.topics import topics
from tempfile import TemporaryDirectory

import workbench as wb
from tests.benchmarks.scale import command
from tests.widgets.acting import act, typed
from workbench.cases.schema import LABELS
from workbench.widgets.case_table import CaseTable
from workbench.widgets.results import comparison_panel, results_grid

WORDS = " ".join(topics.values()).split()


def prose(seed, size):
    return " ".join(random.Random(seed).choices(WORDS, k=size // 5))[:size]


def answering(share):
    def summarise(text):
        is_right = random.Random(f"{text[:50]} {share}").random() < share
        return prose(f"{text[:50]} {share}", 20_000) + (" In sum: approved." if is_right else "")

    return summarise


def importing():
    cases = wb.EvalSet("heavy")
    cases.extend("cases.jsonl"), cases._store.flush()
    yield "`extend`"


def editing():
    cases = wb.EvalSet("heavy")
    table = CaseTable(cases._store)
    act(table)
    yield "Open the set and its table"
    typed(table, "1", "notes", "typed")
    yield "Table: edit, saved and confirmed"
    cases._store.flush()
    yield "Table: rewrite the files after it"
    cases.edit("2", notes="edited")
    yield "`edit`"
    act(table, query={"search": "the 7"})
    yield "Table: search"
    table.close()


def running():
    cases = wb.EvalSet("heavy")
    yield None
    run = cases.run(answering(0.7), name="v1")
    yield "`run`"
    run._repr_html_(), act(results_grid(run._run, run._run.table))
    yield "Run: summary and table"
    run.pin()
    yield "`pin`"


def running_again():
    wb.EvalSet("heavy").run(answering(0.75), name="v2")
    yield None


def comparing():
    cases = wb.EvalSet("heavy")
    yield None
    change = wb.compare(cases.runs["v1"], cases.runs["v2"])
    comparison_panel(change._comparison), change._repr_html_()
    yield "`compare`, with charts and table"
    change.report("report.html")
    yield "The comparison's `report`"


def commands():
    command("compare", "heavy", "v1", "v2")
    yield "`workbench compare`"


SITTINGS = (importing, editing, running, running_again, comparing, commands)


def sit(steps):
    """In a process of its own, so that the peak of memory is its own too."""
    import pandas  # noqa: F401  A notebook has it already.

    printed, began = sys.stdout, time.perf_counter()
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        for name in steps():
            peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
            if name:
                print(f"| {name} | {1000 * (time.perf_counter() - began):,.0f} | {peak / 1024:,.0f} |", file=printed)
            began = time.perf_counter()


def main(size):
    with TemporaryDirectory() as folder:
        with Path(folder, "cases.jsonl").open("w") as file:
            for n in range(size):
                case = {"id": str(n), "input": prose(n, 50_000), "label": LABELS[n % len(LABELS)]}
                print(json.dumps(case | {"must_contain": "In sum: approved"}), file=file)
        print("| | Milliseconds | Peak MB so far |\n| --- | ---: | ---: |", flush=True)
        for steps in SITTINGS:
            subprocess.run([sys.executable, "-m", __spec__.name, steps.__name__, folder], check=True)
        for name, pattern in (("cases", "heavy/cases.jsonl"), ("pin", "heavy/pinned/*"), ("report", "report.html")):
            print(f"{name}: {sum(file.stat().st_size for file in Path(folder).glob(pattern)) / 1e6:.1f} MB")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        os.chdir(sys.argv[2])
        sit(globals()[sys.argv[1]])
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 2000)
