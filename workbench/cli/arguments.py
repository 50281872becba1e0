"""What several commands take: a set that exists, and an object in the user's code."""

from __future__ import annotations

import json
import pkgutil
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import workbench
from workbench.errors import WorkbenchError
from workbench.redaction import traceback_of
from workbench.store.folder import Folder
from workbench.store.run_store import baseline_named

if TYPE_CHECKING:
    from workbench.api.evalset import EvalSet
    from workbench.api.run import Run


def add_set(parser: ArgumentParser) -> None:
    parser.add_argument("set", type=Path, metavar="SET", help="the set's folder")


def existing_set(path: Path) -> EvalSet:
    if not Folder(path).holds_a_set():
        raise WorkbenchError(f"There is no set at {path}. Check the path: a set is a folder with a cases.jsonl.")
    return workbench.EvalSet(path)


def named_runs(cases: EvalSet, names: Sequence[str]) -> list[Run]:
    """The latest of each name, except that the first of several is a baseline, as in the gate: a pin comes first."""
    runs, store = cases.runs, cases._store
    chosen = [runs[name] for name in names]
    if len(chosen) > 1:
        last = chosen[-1]._stored.info
        chosen[0] = workbench.Run(store, baseline_named(store.folder, names[0], last.split, last.id))
    return chosen


def load(reference: str) -> Any:
    """The object that `module:attribute` names. Modules are found in the current folder first."""
    module, colon, attribute = reference.rpartition(":")
    if not colon:
        raise WorkbenchError(f"{reference!r} names no object. Write it as module:attribute, such as my_app:answer.")
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    try:
        return pkgutil.resolve_name(f"{module.removesuffix('.py').replace('/', '.')}:{attribute}")
    except (Exception, SystemExit) as error:
        cause = traceback_of(error).splitlines()[-1] if isinstance(error, ImportError) else traceback_of(error)
        raise WorkbenchError(f"Cannot load {reference} from {Path.cwd()}: {cause}") from None


def pairs(flag: str, given: list[str], example: str) -> dict[str, list[str]]:
    """The values of a repeated NAME=VALUE option, by name."""
    found: dict[str, list[str]] = {}
    for pair in given:
        name, equals, value = pair.partition("=")
        if not equals:
            raise WorkbenchError(f"{flag} {pair} has no value. Write it as {example}.")
        found.setdefault(name, []).append(value)
    return found


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2))


def model_named(name: str | None) -> Any:
    """MODULE:NAME, or else a Claude model's id."""
    return load(name) if name and ":" in name else name
