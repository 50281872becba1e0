"""Kills, full disks and crowds. KILLS=200 in the environment makes the first test longer."""

import errno
import os
import random
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import workbench as wb
from tests.store.people import column, finish, python

# It forks for each life, so that every kill lands in the work and none in the imports.
VICTIM = """
import itertools, os, sys, time, pandas, pyarrow.parquet, filelock, workbench as wb
wb.EvalSet

def say(*words):
    os.write(1, (" ".join(map(str, words)) + "\\n").encode())

def live(life):
    say("pid", os.getpid())
    cases = wb.EvalSet("cases")
    for step in itertools.count():
        name = f"{life}.{step}"
        cases.edit("shared", notes=name)
        say("edited", name)
        cases.extend({"input": f"{name} {n}", "tags": [name]} for n in range(5))
        say("imported", name)
        cases.run(lambda text: say("called", name) or time.sleep(0.002) or text, name=name, where={"tags": name})

for life in sys.stdin:
    if not os.fork():
        live(life.strip())
    os.wait()
    say("dead", 0)
"""


def test_kill_9_at_random_moments_loses_nothing_that_was_acknowledged(cases):
    cases.add("shared", id="shared", notes="none")
    moments, imported = random.Random(9), set()
    with subprocess.Popen(
        [sys.executable, "-c", VICTIM], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as victim:
        for life in range(int(os.environ.get("KILLS", 25))):
            before = column(cases, "notes")["shared"]
            print(life, file=victim.stdin, flush=True)
            pid = int(victim.stdout.readline().split()[1])
            time.sleep(moments.uniform(0, 0.3))
            os.kill(pid, signal.SIGKILL)
            said = [line.split() for line in iter(victim.stdout.readline, "dead 0\n")]

            reopened = wb.EvalSet("cases")
            edits = [name for what, name in said if what == "edited"]
            assert column(reopened, "notes")["shared"] in ([before, *edits][-1], f"{life}.{len(edits)}")
            imported |= {name for what, name in said if what == "imported"}
            sizes = reopened.cases["tags"].explode().value_counts()
            assert (imported <= set(sizes.index), set(sizes) <= {5}) == (True, True)
            assert len(pd.read_parquet("cases/cases.parquet")) == len(reopened)
            runs = reopened.runs
            for name, calls in pd.Series([name for what, name in said if what == "called"]).value_counts().items():
                assert (len(runs[name].results) if name in runs else 0) >= calls - 1
        victim.stdin.close()
    assert imported


def test_four_processes_edit_and_run_one_set_at_once(cases):
    cases.add("shared", id="shared")
    work = """
print("ready", flush=True)
sys.stdin.readline()
for n in range(30):
    cases.add(f"{field} {n}")
    cases.edit("shared", **{field: str(n)})
    if n % 10 == 0:
        cases.run(str, name=f"{field} {n}")
"""
    fields = ("notes", "expected", "source", "label")
    writers = [python(f"field = {field!r}{work}") for field in fields]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        print(file=writer.stdin, flush=True)
    assert [finish(writer) for writer in writers] == [0] * 4
    assert (len(cases), [column(cases, field)["shared"] for field in fields]) == (121, ["29"] * 4)
    assert [run.finished for run in cases.runs.all] == [True] * 12


@pytest.fixture
def disk_full_at():
    """No file can then grow past that size, and a write stops partway, as on a full disk."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    yield lambda size: resource.setrlimit(resource.RLIMIT_FSIZE, (size or usual[0], usual[1]))
    resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def test_a_full_disk_gives_a_clear_error_and_leaves_the_last_good_state(cases, disk_full_at):
    cases.extend({"input": str(n), "id": str(n)} for n in range(20))
    cases.run(str)
    version = cases.version
    disk_full_at(30_000)
    with pytest.raises(wb.WorkbenchError, match="Free some space") as edit:
        cases.edit("1", notes="x" * 50_000)
    with pytest.raises(wb.WorkbenchError, match="Free some space") as run:
        cases.run(lambda text: os.urandom(2000).hex(), name="big")
    disk_full_at(None)
    assert str(cases.path) in str(edit.value)
    assert cases.version == version, run
    assert 0 < len(cases.runs["big"].results) < 20
    cases.edit("1", notes="fits")
    assert finish(python("assert cases.cases['notes'][1] == 'fits'")) == 0
    assert not list(cases.path.rglob("*.tmp"))


def test_a_full_disk_at_the_first_write_leaves_no_file_missing_for_good(cases, disk_full_at):
    disk_full_at(1)
    with pytest.raises(wb.WorkbenchError, match="Free some space"):
        cases.add("one")
    disk_full_at(None)
    wb.EvalSet(cases.path).add("one")
    assert all((cases.path / name).exists() for name in (".gitignore", ".gitattributes", "set.json"))


@pytest.mark.parametrize("fresh_clone", [False, True])
def test_a_read_only_folder_can_be_read_and_gated_and_refuses_changes(fresh_clone):
    """The refusal comes from an audit hook, since permissions do not bind root."""
    assert finish(python("cases.add('one', id='a', expected='one'); cases.run(str, name='v1').pin()")) == 0
    if fresh_clone:
        subprocess.run(["rm", "-r", "cases/.local", "cases/cases.parquet", "cases/runs", "cases/versions"], check=True)
    before = {path: path.read_bytes() for path in Path("cases").rglob("*") if path.is_file()}
    script = f"""
import os, sys, pytest, workbench as wb
def refuse(event, args):
    writes = event in ("os.mkdir", "os.rename", "os.remove") or event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
    if writes and "cases" in str(args[0]).split(os.sep):
        raise OSError({errno.EROFS}, "Read-only file system")
sys.addaudithook(refuse)
cases = wb.EvalSet("cases")
assert (len(cases), cases.runs["v1"].pass_rate) == (1, 1)
cases.export("out.csv")
cases.run(str).gate(1, baseline="v1")
pytest.raises(AssertionError, cases.run(lambda text: "two").gate, baseline="v1").match("1 case broken")
for change in (lambda: cases.add("two"), lambda: cases.runs["v1"].mark("a", False)):
    pytest.raises(wb.WorkbenchError, change).match("make the folder writable")
assert len(cases) == 1
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert before == {path: path.read_bytes() for path in Path("cases").rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["../../up", "/etc/x", "..", "CON", "nul.txt", "a\\b:c*?", "🙂", "x" * 400])
def test_no_name_leaves_the_folder_or_makes_a_file_that_windows_refuses(cases, tmp_path, name):
    cases.add("one", id=name, category=name, expected="one")
    run = cases.run(str, name=name)
    run.pin()
    run.mark(name, True)
    assert cases.runs[name].results["id"][0] == name
    assert list(tmp_path.iterdir()) == [cases.path]
    for file in cases.path.rglob("*"):
        assert file.name.replace(".", "").replace("-", "").isalnum()
        assert (file.name.isascii(), file.name.partition(".")[0].upper() in ("CON", "NUL")) == (True, False)
