"""What other people and programs do to a set's folder."""

import json
import os
import subprocess
import sys
from pathlib import Path

import workbench as wb


def python(code):
    """Start a script in another process, with `cases` open on the same folder as the `cases` fixture."""
    script = f"import os, signal, sys, workbench as wb\ncases = wb.EvalSet('cases')\n{code}"
    return subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def finish(process):
    process.communicate(timeout=300)
    return process.returncode


def git(*arguments):
    plain = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    plain |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
    return subprocess.run(command, env=plain, check=True, capture_output=True, text=True).stdout


def jsonl():
    """The set's cases.jsonl, which opening brings up to date."""
    wb.EvalSet("cases")
    return Path("cases/cases.jsonl")


def lines():
    return [json.loads(line) for line in jsonl().read_bytes().splitlines()]


def column(cases, name):
    return dict(zip(cases.cases["id"], cases.cases[name], strict=True))
