"""Times the public calls, the widgets' actions in the kernel, and the commands, in milliseconds.

python -m tests.benchmarks.scale [SIZE...]
"""

import json
import os
import random
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from copy import copy
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import workbench as wb
from tests.widgets.acting import act, typed
from workbench.cases.schema import LABELS
from workbench.store.run_store import RunJournal
from workbench.widgets.case_table import CaseTable
from workbench.widgets.explorer_panel import ExplorerPanel
from workbench.widgets.results import comparison_panel, results_grid
from workbench.widgets.review import Review

WORDS = Path(__file__).parents[2].joinpath("LICENSE").read_text().lower().split()
MOST_EMBEDDED = 10_000


def rows(size):
    draw = random.Random(size)
    for n in range(size):
        topic, text = draw.randrange(60), " ".join(draw.choices(WORDS, k=draw.randint(4, 30)))
        about = {"label": draw.choice(LABELS), "category": f"area {topic % 6}/topic {topic}"}
        yield {"input": f"{text} {n}", "expected": str(n % 7), **about}


def answering(share):
    return lambda text: str((int(text.split()[-1]) + (len(text) * 37 % 100 >= share)) % 7)


def command(*arguments):
    subprocess.run([Path(sys.executable).with_name("workbench"), *arguments], capture_output=True, check=True)


def steps(size):
    """Each name is yielded when its work is done. None stands for set-up."""
    listed = list(rows(size))
    pd.DataFrame(listed).to_csv("cases.csv", index=False)
    chats = ([{"role": "user", "content": row["input"]}, {"role": "assistant", "content": "Done."}] for row in listed)
    Path("log.jsonl").write_text("\n".join(map(json.dumps, chats)))
    cases, looped = wb.EvalSet(f"set-{size}"), wb.EvalSet(f"loop-{size}")
    looped.extend(listed[:-1000]), looped._store.flush()
    yield None
    frame = pd.read_csv("cases.csv")
    frame.to_parquet("pandas.parquet"), frame.to_json("pandas.jsonl", orient="records", lines=True)
    yield "pandas: read that CSV, write Parquet and JSON Lines"
    cases.extend("cases.csv"), cases._store.flush()
    yield "`extend` from CSV, with every file written"
    cases.extend("cases.csv")
    yield "`extend` again"
    for row in listed[-1000:]:
        looped.add(**row)
    yield "`add`, 1,000 times or for every case"
    looped._store.flush()
    del looped
    yield None
    ids = cases.cases["id"]
    yield "`cases`"
    cases.edit(ids[0], notes="edited")
    yield "`edit`"
    cases._store.flush()  # Otherwise it is done beside the next step.
    yield None
    first = cases.history["version"][0]
    yield "`history`"
    cases.restore(first), cases._store.flush()
    yield "`restore`, with every file written"
    for suffix in ("csv", "xlsx"):
        cases.export(f"out.{suffix}")
        yield f"`export` to {suffix}"
    wb.read_cases("out.xlsx")
    yield "`read_cases` from xlsx"
    table = CaseTable(cases._store)
    act(table)
    yield "Table: open"
    typed(table, ids[1], "notes", "typed")
    yield "Table: edit, saved and confirmed"
    cases._store.flush()
    yield "Table: rewrite the files after it"
    for name, query in (
        ("sort", {"sort": "input"}),
        ("filter", {"filters": {"label": ["tone"]}}),
        ("search", {"search": "the 7"}),
    ):
        act(table, query=query)
        yield f"Table: {name}"
    table.close()
    v1 = cases.run(answering(70), name="v1")
    yield "`run`"
    v2 = cases.run(answering(75), name="v2")
    yield None
    cases.run(answering(75), name="v2", reuse=True)
    yield "`run` with everything reused"
    v1.rescore()
    yield "`rescore`"
    len(v1.results)
    yield "`results`"
    v1.chart(by="category")
    yield "`chart` of 60 categories"
    v1._repr_html_(), act(results_grid(v1._run, v1._run.table))
    yield "Run: summary and table"
    change = wb.compare(v1, v2)
    repr(change), change.broken
    yield "`compare`"
    comparison_panel(change._comparison)
    yield "Comparison: charts and table"
    v2.gate(0.5, baseline=v1), change.markdown()
    yield "`gate` and `markdown`"
    v1.report("report.html")
    yield "`report`"
    v1.mark(ids[2], True), v1.calibration()
    yield "`mark` and `calibration`"
    review = Review(cases._store, v1._stored)
    route, _ = review.route()
    review.page(route[0])
    yield "Review: open"
    review.answer(route[0], True), review.reach(route[1]), review.page(route[1]), review.progress()
    yield "Review: mark, and the next output"
    measured = cases.run(answering(70), name="measured", metrics={"length": lambda output, case: len(output)})
    yield "`run` with a metric"
    len(wb.compare(v1, v2, measured).ranking)
    yield "`compare` and rank three runs"
    cases.race({"poor": answering(50), "good": answering(70)})
    yield "`race` of two targets"
    wb.EvalSet(f"logged-{size}").import_traces("log.jsonl")
    yield "`import_traces`"
    explorer = cases.explore(str)
    ExplorerPanel(explorer._session, cases._store)
    yield "Explorer: open"
    v1.patterns()
    yield "`patterns`"
    if size <= MOST_EMBEDDED:
        cases.health()
        yield "`health`, embedding every case"
        cases.health()
        yield "`health` again"
    for arguments in (["cases"], ["run", "--target", "builtins:str"], ["compare", "v1", "v2"]):
        command(arguments[0], cases.path, *arguments[1:])
        yield f"`workbench {arguments[0]}`"
    if size <= MOST_EMBEDDED:
        results = v1._stored.results()
        for _ in range(200):
            RunJournal(cases._store.folder, copy(v1._stored.info)).close(cases._store.snapshot().table, results)
        yield None
        cases.runs._repr_html_(), cases.runs.chart()
        yield "With 200 runs: `runs`, table and trend"
        cases.run(str)
        yield "With 200 runs: `run`"


def main(sizes):
    times = {}
    for size in [20, *sizes]:  # The first loads the libraries and the model.
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            began = time.perf_counter()
            for name in steps(size):
                times.setdefault(name, {})[size] = 1000 * (time.perf_counter() - began)
                began = time.perf_counter()
    print("| Milliseconds |", *(f"{size:,} cases |" for size in sizes), "\n| --- |" + " ---: |" * len(sizes))
    for name in filter(None, times):
        print(f"| {name} |", *(f"{times[name][size]:,.0f} |" if size in times[name] else "|" for size in sizes))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        main([int(size) for size in sys.argv[1:]] or [100, 10_000, 100_000])
