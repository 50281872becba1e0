"""The workbench beside inspect-ai and pydantic-evals, against one stand-in for the Messages API.

uv run --with inspect-ai --with pydantic-evals python -m tests.benchmarks.peers [JOB...] [--only TOOL...]
"""

import argparse
import json
import os
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.standin import StandIn

ALL = ("workbench", "pydantic_evals", "inspect_ai")
# A job is its size, its concurrency (None for the default), the server's settings if it calls one, and its tools.
# With "again" for the concurrency, it is the default, and the second of two runs is timed.
JOBS = {
    "10k": (10_000, None, None, ALL),
    "100k": (100_000, None, None, ALL[:2]),
    "20-at-once": (500, None, {"delay": 0.5, "most_open": 20}, ALL),
    "2400-a-minute": (500, None, {"delay": 0.5, "a_second": 40}, ALL),
    "no-limit": (500, None, {"delay": 0.5}, ALL),
    "no-limit-again": (500, "again", {"delay": 0.5}, ALL[:2]),
    "no-limit-500": (500, 500, {"delay": 0.5}, ALL[:2]),
    "cpu": (2000, 64, {"delay": 0.1}, (*ALL, "bare_sdk")),
    "7-at-once": (400, None, {"delay": 0.23, "most_open": 7, "retry_after": 2}, ALL[:1]),
    "150-at-once": (2500, None, {"delay": 1.3, "most_open": 150, "retry_after": None}, ALL[:1]),
    "600-a-minute": (250, None, {"delay": 1.7, "a_second": 10}, ALL[:1]),
}


def measure(tool, size, concurrency, settings):
    with StandIn() as server, TemporaryDirectory() as folder:
        vars(server).update(settings or {})
        environment = os.environ | {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": server.key}
        command = [sys.executable, Path(__file__).with_name("contestants.py")]
        command.append(json.dumps([tool, size, settings is not None, concurrency]))
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        return json.loads(done.stdout.splitlines()[-1]) | {"refused": server.refused}


def limit(size, settings):
    """The least time that the server allows."""
    delay, rate = settings["delay"], settings.get("a_second")
    return (size - rate) / rate + delay if rate else -(-size // settings.get("most_open", size)) * delay


def import_seconds(statement):
    def once(code):
        began = time.perf_counter()
        subprocess.run([sys.executable, "-c", code], check=True)
        return time.perf_counter() - began

    return min(once(statement) for _ in range(5)) - min(once("pass") for _ in range(5))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("jobs", nargs="*", default=[*JOBS, "import"])
    parser.add_argument("--only", nargs="+", default=[*ALL, "bare_sdk"])
    options = parser.parse_args()
    print(
        *(f"{name} {version(name)}" for name in ("eval-workbench", "inspect-ai", "pydantic-evals", "anthropic")),
        sep=", ",
    )
    for job in (job for job in options.jobs if job != "import"):
        size, concurrency, settings, tools = JOBS[job]
        print(job + (f" (the limit is {limit(size, settings):.1f} s)" if settings else ""))
        ours = None
        for tool in (tool for tool in tools if tool in options.only):
            took = measure(tool, size, concurrency, settings)
            ours = ours or took
            print(
                f"  {tool:15}{took['seconds']:7.2f} s ({took['seconds'] / ours['seconds']:.1f}x ours)"
                f"{1000 * took['cpu'] / size:8.3f} ms CPU a case{took['mb']:6.0f} MB"
                f"{took['lost']:5} lost{took['refused']:6} refused",
                flush=True,
            )
    if "import" in options.jobs:
        for statement in (
            "import workbench",
            "from workbench import EvalSet",
            "import pydantic_evals",
            "import inspect_ai",
        ):
            print(f"{statement}: {import_seconds(statement):.3f} s")


if __name__ == "__main__":
    main()
