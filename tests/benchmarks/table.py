"""Times the table in JupyterLab, in milliseconds from a key or a click until the frame that shows its effect.

python -m tests.benchmarks.table [SIZE...]

The size "heavy" is 2,000 cases of 50 kB.
"""

import shutil
import sys
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import workbench as wb
from tests.benchmarks.heavy import prose
from tests.benchmarks.scale import rows
from tests.browser.lab import QUIET, Notebook, Table, serve

TRIES = 20
_WATCH = """root => {
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const answered = () => new Promise((done) => {
    const watcher = new MutationObserver(() => root.ariaBusy || (watcher.disconnect(), done()));
    watcher.observe(root, { attributeFilter: ["aria-busy"] });
  });
  window.time = (type) => {
    window.timed = new Promise((done) => addEventListener(type, async ({ timeStamp }) => {
      const since = () => performance.now() - timeStamp;
      done(await Promise.all([painted().then(since), answered().then(painted).then(since)]));
    }, { once: true, capture: true }));
  };
}"""
_SCROLL = """async box => {
  const frames = [];
  box.scrollTop = Math.max(0, box.scrollHeight / 2 - 2100);
  await new Promise((done) => setTimeout(done, 1000));
  for (let last = performance.now(); frames.length < 120; last += frames.at(-1)) {
    box.scrollTop += 30;
    await new Promise(requestAnimationFrame);
    frames.push(performance.now() - last);
  }
  return frames;
}"""


def timed(page, event, act):
    page.wait_for_timeout(1200)  # A person's pause, in which the set's files are rewritten.
    page.evaluate("type => time(type)", event)
    act()
    return page.evaluate("timed")


def measure(book):
    table, page = Table(book.run(0)), book.page
    table.root.evaluate(_WATCH)
    table.cell(1, "expected").click()
    edits = []
    for number in range(TRIES):
        table.keys.type(f"typed {number}", delay=35)
        edits.append(timed(page, "keydown", lambda: table.keys.press("Enter")))
    yield "An edit shows", [shown for shown, _ in edits]
    yield "An edit is confirmed", [confirmed for _, confirmed in edits]
    yield "A frame while scrolling", table.scroller.evaluate(_SCROLL)
    jump = "(box, share) => { box.scrollTop = box.scrollHeight * share }"
    if table.scroller.evaluate("box => box.scrollHeight") > 100_000:
        jumps = [timed(page, "scroll", lambda n=n: table.scroller.evaluate(jump, n / 7)) for n in (1, 5, 2, 6, 3)]
        yield "A jump of the scrollbar is filled", [filled for _, filled in jumps]
    yield "Sorting", [timed(page, "click", table.button("Sort by input").click)[1] for _ in range(6)]


def main(folder, sizes):
    times = {}
    with serve(folder) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for size in sizes:
            heavy = ({"input": prose(n, 50_000), "expected": "yes"} for n in range(2000))
            wb.EvalSet(folder / size).extend(heavy if size == "heavy" else rows(int(size)))
            Notebook.write(folder / f"{size}.ipynb", f"import workbench as wb\nwb.EvalSet('{size}')")
            book = Notebook(browser, address, f"{size}.ipynb", folder)
            for name, found in measure(book):
                worst = quantiles(found, n=10, method="inclusive")[-1]
                times.setdefault(name, {})[size] = f"{median(found):.0f} ({worst:.0f})"
            book.close()
    print("| Median (90th percentile) |", *(f"{size} |" for size in sizes), "\n| --- |" + " ---: |" * len(sizes))
    for name, by_size in times.items():
        print(f"| {name} |", *(f"{by_size.get(size, '')} |" for size in sizes))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder), sys.argv[1:] or ["100", "10000", "100000", "heavy"])
