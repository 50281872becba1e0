"""Runs on disk: a journal while one goes on, then one Parquet file that is never rewritten."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import msgspec

from workbench.cases import columns
from workbench.cases.bulk import in_bulk
from workbench.cases.results import RESULT_SHAPES, Result, Verdict
from workbench.cases.schema import FIELDS, SHAPES
from workbench.cases.values import encode
from workbench.errors import WorkbenchError, nearest
from workbench.store import disk, versions
from workbench.store.folder import Folder
from workbench.wording import tell

if TYPE_CHECKING:
    import pyarrow as pa

MAX_CHECK_COLUMNS = 200


class RunInfo(msgspec.Struct, kw_only=True):
    """A run's settings, kept in its file's metadata."""

    name: str
    id: str = ""
    started: str = ""
    version: str
    target: dict[str, Any]
    checks: list[dict[str, Any]] = []
    judge: dict[str, Any] | None = None
    repeats: int = 1
    split: str = "dev"
    look: int = 0
    """For a run that takes in the hold-out: how many have, this one included."""
    filtered: bool = False
    planned: int
    finished: bool = False
    seconds: float | None = None
    rescored_from: str | None = None

    @property
    def full(self) -> bool:
        return not self.filtered and self.split != "holdout"


class StoredRun:
    def __init__(self, path: Path, info: RunInfo, table: pa.Table | None = None) -> None:
        self.path, self.info = path, info
        if table is not None:
            self.table = table

    @cached_property
    def table(self) -> pa.Table:
        return disk.read_parquet(self.path)

    def rows(self) -> list[dict[str, Any]]:
        return columns.to_rows(self.table, SHAPES | RESULT_SHAPES)

    def rows_of(self, id: str) -> list[dict[str, Any]]:
        import pyarrow.compute as pc

        return columns.to_rows(self.table.filter(pc.equal(self.table["id"], id)), SHAPES | RESULT_SHAPES)

    def results(self) -> list[Result]:
        return columns.to_rows(self.table, {"id": "text", **RESULT_SHAPES})


class RunJournal:
    """Takes results as they come. The lock tells other processes that the run is alive."""

    def __init__(self, folder: Folder, info: RunInfo) -> None:
        from filelock import FileLock

        info.started = disk.now()
        slug = re.sub(r"[^a-z0-9]+", "-", info.name.lower()).strip("-")[:40] or "run"
        info.id = f"{re.sub(r'[^0-9T]', '', info.started[:19])}-{slug}-{uuid4().hex[:6]}"
        self.info, self.folder = info, folder
        self.path = folder.runs / f"{info.id}.journal"
        self._lock = FileLock(self.path.with_suffix(".lock"), thread_local=False)
        with folder.locked(), disk.writing(self.path):
            folder.runs.mkdir(exist_ok=True)
            self._lock.acquire()
            self._file = self.path.open("ab", buffering=0)
            self.add({"format": disk.FORMAT, **msgspec.to_builtins(info)})

    def add(self, result: Result) -> None:
        line = encode(result) + b"\n"
        try:
            while line:
                line = line[self._file.write(line) :]
        except OSError:
            with disk.writing(self.path):
                raise

    def close(self, cases: pa.Table, results: Sequence[Result]) -> StoredRun | None:
        """Turn the journal into the run's file. If that fails the journal stays, and is recovered later."""
        self._file.close()
        try:
            return _settle(self.path, self.info, cases, results)
        finally:
            self._lock.release()
            with suppress(OSError):
                self.path.with_suffix(".lock").unlink()


def list_runs(folder: Folder) -> list[StoredRun]:
    """Every readable run, oldest first. Runs of processes that died are recovered on the way."""
    runs = {}
    for journal in folder.runs.glob("*.journal"):
        try:
            _recover(folder, journal)
        except (WorkbenchError, OSError) as error:
            tell(f"Could not recover the unfinished run in {journal}: {error}")
    for path in [*folder.pinned.glob("*.parquet"), *folder.runs.glob("*.parquet")]:
        try:
            info = _info(path)
            runs[info.id] = StoredRun(path, info)
        except WorkbenchError as error:
            tell(f"Skipped a run. {error}")
    return sorted(runs.values(), key=lambda run: run.info.started)


def whole(runs: Iterable[StoredRun]) -> list[StoredRun]:
    """Those that have a result for every dev case."""
    return [run for run in runs if run.info.full and run.info.finished]


def pin(folder: Folder, run: StoredRun) -> None:
    """Copy the run to where git sees it. An earlier pin of that name goes back among the local runs."""
    with folder.locked(), disk.writing(folder.pinned):
        content = (run.path if run.path.exists() else folder.runs / run.path.name).read_bytes()
        disk.replace(folder.pinned / run.path.name, content)
        for other in list_runs(folder):
            if other.info.name == run.info.name and other.info.id != run.info.id and is_pinned(folder, other):
                folder.runs.mkdir(exist_ok=True)
                (folder.pinned / other.path.name).replace(folder.runs / other.path.name)


def is_pinned(folder: Folder, run: StoredRun) -> bool:
    return (folder.pinned / run.path.name).exists()


def baseline_named(folder: Folder, name: str, other_than: str | None = None) -> StoredRun:
    """The pinned run of that name, or else the latest full one. A run is never its own baseline."""
    others = [run for run in list_runs(folder) if run.info.id != other_than]
    if not (named := [run for run in others if run.info.name == name]):
        hint = nearest(name, dict.fromkeys(run.info.name for run in others))
        raise WorkbenchError(
            f"{folder.path} has no earlier run named {name!r} to be the baseline. {hint} "
            "A fresh clone has only the runs that were pinned and committed."
        )
    return max(named, key=lambda run: (is_pinned(folder, run), run.info.full, run.info.finished, run.info.started))


_infos: dict[Path, tuple[disk.Stamp, RunInfo]] = {}


def _info(path: Path) -> RunInfo:
    stamp = disk.stamp(path)
    if path not in _infos or _infos[path][0] != stamp:
        try:
            _infos[path] = stamp, msgspec.convert(disk.read_info(path), RunInfo)
        except msgspec.ValidationError as error:
            raise WorkbenchError(f"{path} is not a run ({error}). Move it out of the folder.") from None
    return _infos[path][1]


def _recover(folder: Folder, path: Path) -> None:
    from filelock import FileLock, Timeout

    with suppress(Timeout):
        with FileLock(path.with_suffix(".lock"), timeout=0):
            entries = [entry for entry, _ in disk.read_journal(path)]
            if len(entries) < 2 or path.with_suffix(".parquet").exists():
                path.unlink(missing_ok=True)
            else:
                disk.check_format(entries[0].get("format"), path)
                info = msgspec.convert(entries[0], RunInfo)
                cases = versions.cases_of(folder, info.version)
                latest = {(entry["id"], entry["repeat"]): entry for entry in entries[1:]}
                for result in latest.values():
                    result["criteria"] = msgspec.convert(result.get("criteria"), list[Verdict] | None)
                _settle(path, info, columns.to_table(cases), list(latest.values()))
        path.with_suffix(".lock").unlink(missing_ok=True)


def _settle(journal: Path, info: RunInfo, cases: pa.Table, results: Sequence[Result]) -> StoredRun | None:
    run = None
    if results:
        table = results_table(cases, results)
        run = StoredRun(journal.with_suffix(".parquet"), info, table)
        disk.write_parquet(run.path, table, msgspec.to_builtins(info))
    journal.unlink(missing_ok=True)
    return run


@in_bulk()
def results_table(cases: pa.Table, results: Sequence[Result]) -> pa.Table:
    """Each result beside its case, in the order of the cases, with a column for each criterion."""
    import pyarrow as pa

    position = {id: index for index, id in enumerate(cases["id"].to_pylist())}
    results = sorted(results, key=lambda result: (position[result["id"]], result["repeat"]))
    beside = cases.take(pa.array([position[result["id"]] for result in results], pa.int64()))
    own = columns.to_table(results, RESULT_SHAPES)
    every = {name: beside[name] for name in FIELDS} | {name: own[name] for name in RESULT_SHAPES}
    checks = _check_columns(result.get("criteria") or () for result in results)
    every |= {f"check.{name}": pa.array(map(cells.get, range(len(results))), pa.bool_()) for name, cells in checks}
    first = ("id", "repeat", "input", "expected", "output", "status", "reason", "label", "category", "kind")
    return pa.table({name: every[name] for name in (*first, *every)})


def _check_columns(criteria: Iterable[Iterable[Verdict]]) -> list[tuple[str, dict[int, bool | None]]]:
    cells: dict[str, dict[int, bool | None]] = {}
    for row, verdicts in enumerate(criteria):
        for verdict in verdicts:
            cells.setdefault(verdict.name, {})[row] = verdict.passed
    commonest = dict(Counter({name: len(column) for name, column in cells.items()}).most_common(MAX_CHECK_COLUMNS))
    return [(name, column) for name, column in cells.items() if name in commonest]
