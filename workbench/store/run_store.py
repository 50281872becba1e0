"""Runs on disk: a journal while one goes on, then one Parquet file that is never rewritten."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, reduce
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import msgspec

from workbench.cases import columns
from workbench.cases.matching import with_match
from workbench.cases.results import METRIC, RESULT_SHAPES, Criterion, Result
from workbench.cases.schema import TESTED, TESTED_SHAPES, Case
from workbench.cases.selection import select
from workbench.cases.values import encode, known_to_differ
from workbench.errors import WorkbenchError, nearest
from workbench.redaction import MASK
from workbench.store import disk, pins, versions
from workbench.store.case_store import open_store
from workbench.store.folder import Folder
from workbench.wording import count, tell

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
    metrics: list[dict[str, Any]] = []
    judge: dict[str, Any] | None = None
    user: dict[str, Any] | None = None
    """The simulated user, if a case has a goal."""
    match: dict[str, Any] = {}
    rules: int = 1
    """The edition of the built-in criteria that scored it."""
    repeats: int = 1
    split: str = "dev"
    look: int = 0
    """For a run that takes in the hold-out: how many have, this one included."""
    filtered: bool = False
    planned: int
    finished: bool = False
    seconds: float | None = None
    rescored_from: str | None = None
    is_shortened: bool = False
    """The file is a pin, as pins.py describes."""

    @property
    def apart(self) -> list[str]:
        """What sets it apart from a full run."""
        ways = {
            "hold-out": self.split == "holdout",
            "with hold-out": self.split == "all",
            "filtered": self.filtered,
            "unfinished": not self.finished,
        }
        return [name for name, holds in ways.items() if holds]

    @property
    def model(self) -> str | None:
        """None unless the target is a Prompt."""
        return self.target.get("model")

    @property
    def full(self) -> bool:
        """It has a result for every dev case, and for no other."""
        return not self.apart

    def has_checks(self, checks: Sequence[Mapping[str, Any]]) -> bool:
        """Whether it was scored with checks of these descriptions, as far as is known."""
        return len(self.checks) == len(checks) and not any(map(known_to_differ, self.checks, checks, strict=True))

    @property
    def covers_dev(self) -> bool:
        """It set out to run every dev case."""
        return {"hold-out", "filtered"}.isdisjoint(self.apart)


class StoredRun:
    def __init__(self, path: Path, info: RunInfo, table: pa.Table | None = None) -> None:
        self.path, self.info = path, info
        self.keys: dict[int, str] = {}
        """By row, as far as they have been needed: what a mark on it is tied to."""
        if table is not None:
            self.table = table

    @cached_property
    def table(self) -> pa.Table:
        return self._read()

    def slim(self, names: Sequence[str]) -> StoredRun:
        """The same run with only these columns read. The others are empty."""
        return StoredRun(self.path, self.info, self._read(list(names)))

    def _read(self, names: list[str] | None = None) -> pa.Table:
        table = disk.read_parquet(self.path, names)
        return _with_every_column(
            pins.whole(table, lambda: open_store(self.path.parents[1]).current()) if self.info.is_shortened else table
        )

    def with_table(self, table: pa.Table) -> StoredRun:
        return StoredRun(self.path, self.info, table)

    def rows(self, positions: Sequence[int]) -> StoredRun:
        import pyarrow as pa

        return self.with_table(self.table.take(pa.array(positions, pa.int64())))

    def with_results(self, cases: pa.Table, results: Sequence[Result]) -> StoredRun:
        """In memory: the run with these results, of these cases, in place of its own for the same ids and repeats."""
        import pyarrow as pa

        both = pa.concat_tables([self.table, results_table(cases, results)], promote_options="default")
        keys = zip(both["id"].to_pylist(), both["repeat"].to_pylist(), strict=True)
        return self.with_table(both).rows(list({key: row for row, key in enumerate(keys)}.values()))

    def cases(self) -> list[Case]:
        """For each result, what its case sent and asked for at the time."""
        return columns.to_rows(self.table, {name: TESTED_SHAPES[name] for name in ("id", *TESTED)})

    def results(self) -> list[Result]:
        return results_in(self.table)

    def results_of(self, requests: Collection[str | None]) -> list[Result]:
        """It keeps nothing in memory, and reads no more than the keys of a run that has none of these requests."""
        import pyarrow as pa
        import pyarrow.compute as pc

        keys = disk.read_parquet(self.path, ["request"])["request"]
        wanted = pc.is_in(keys, pa.array(list(requests), pa.large_string()))
        if not pc.any(wanted).as_py():
            return []
        return results_in(self.slim(["id", *RESULT_SHAPES]).table.filter(wanted))


def results_in(table: pa.Table) -> list[Result]:
    return msgspec.convert(columns.to_rows(table, {"id": "text", **RESULT_SHAPES}), list[Result])


def _with_every_column(table: pa.Table) -> pa.Table:
    """A run has no column for a field that was added after it."""
    import pyarrow.compute as pc

    if "masked" not in table.column_names and "trace" in table.column_names:  # Format 1 left only the mask itself.
        found = (pc.match_substring(table[name], MASK) for name in ("output", "context", "trace"))
        table = table.append_column("masked", pc.if_else(reduce(pc.or_kleene, found), True, None))
    present = set(table.column_names)
    for name, shape in (TESTED_SHAPES | RESULT_SHAPES).items():
        if name not in present:
            table = table.append_column(name, columns.nulls(table.num_rows, shape))
    return table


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
            folder.keep_out_of_git(folder.runs)
            self._lock.acquire()
            self._file = self.path.open("ab", buffering=0)
            self.add({"format": disk.FORMAT, **msgspec.to_builtins(info)})

    def add(self, result: Result | dict[str, Any]) -> None:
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


def full_runs(folder: Folder) -> list[StoredRun]:
    return [run for run in list_runs(folder) if run.info.full]


def pin(folder: Folder, run: StoredRun, active: Sequence[Case]) -> None:
    """Copy the run to where git sees it. An earlier pin of that name and split goes back among the local runs."""
    with folder.locked(), disk.writing(folder.pinned):
        named = [other for other in list_runs(folder) if other.info.name == run.info.name and is_pinned(folder, other)]
        replaced = [
            other
            for other in named
            if other.info.id != run.info.id and {other.info.split, run.info.split} != {"dev", "holdout"}
        ]
        for other in replaced:
            wanted = {case["id"] for case in select(active, split=other.info.split)}
            lost = wanted.intersection(other.table["id"].to_pylist()).difference(run.table["id"].to_pylist())
            if lost or (other.info.finished and not run.info.finished):
                fault = f"lacks {count(len(lost), 'case')} that the pin has" if run.info.finished else "is unfinished"
                raise WorkbenchError(
                    f"This run of {run.info.name!r} {fault}, so the gate would lose cases. Pin a full run, or use "
                    f"another name. To replace the pin anyway, first delete {folder.pinned / other.path.name}."
                )
        folder.upgrade()
        if not is_pinned(folder, run):
            local = StoredRun(folder.runs / run.path.name, run.info) if not run.path.exists() else run
            info = msgspec.to_builtins(run.info) | {"is_shortened": True}
            with disk.replacing(folder.pinned / run.path.name) as file:
                disk.write_parquet(file, [pins.shortened(local.table)], info, level=9)
        for other in replaced:
            folder.keep_out_of_git(folder.runs)
            if (folder.runs / other.path.name).exists():
                (folder.pinned / other.path.name).unlink()
            else:
                (folder.pinned / other.path.name).replace(folder.runs / other.path.name)


def is_pinned(folder: Folder, run: StoredRun) -> bool:
    return (folder.pinned / run.path.name).exists()


def baseline_named(folder: Folder, name: str, split: str, other_than: str | None = None) -> StoredRun:
    """The pinned run of that name, or else the latest full one, with this split. A run is never its own baseline."""
    others = [run for run in list_runs(folder) if run.info.id != other_than]
    if not (named := [run for run in others if run.info.name == name]):
        hint = nearest(name, dict.fromkeys(run.info.name for run in others))
        raise WorkbenchError(
            f"{folder.path} has no earlier run named {name!r} to be the baseline. {hint} "
            "A fresh clone has only the runs that were pinned and committed."
        )

    def standing(run: StoredRun) -> tuple[Any, ...]:
        info = run.info
        covers = info.split in (split, "all"), info.split != "holdout" or split == "holdout"
        return *covers, is_pinned(folder, run), not info.filtered, info.finished, info.started

    return max(named, key=standing)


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
                latest = {(result.id, result.repeat): result for result in msgspec.convert(entries[1:], list[Result])}
                _settle(path, info, columns.to_table(cases), list(latest.values()))
        path.with_suffix(".lock").unlink(missing_ok=True)


def _settle(journal: Path, info: RunInfo, cases: pa.Table, results: Sequence[Result]) -> StoredRun | None:
    run = None
    if results:
        if info.match:
            rules = [
                with_match(case, info.match).get("match") for case in columns.to_rows(cases, {"expected": "answer"})
            ]
            cases = cases.append_column("match", columns.to_array(rules, "json"))
        table = results_table(cases, results)
        run = StoredRun(journal.with_suffix(".parquet"), info, table)
        with disk.replacing(run.path) as file:
            disk.write_parquet(file, [table], msgspec.to_builtins(info))
    journal.unlink(missing_ok=True)
    return run


def results_table(cases: pa.Table, results: Sequence[Result]) -> pa.Table:
    """Each result beside its case, in the order of the cases, with a column for each criterion."""
    import pyarrow as pa

    position = {id: index for index, id in enumerate(cases["id"].to_pylist())}
    results = sorted(sorted(results, key=attrgetter("repeat")), key=lambda result: position[result.id])
    beside = columns.taken(cases, [position[result.id] for result in results])
    present = set(beside.column_names)
    every = {name: beside[name] for name in TESTED_SHAPES if name in present}
    every |= {
        name: columns.to_array(list(map(attrgetter(name), results)), shape) for name, shape in RESULT_SHAPES.items()
    }
    checks = _check_columns(result.criteria or () for result in results)
    every |= {f"check.{name}": pa.array(map(cells.get, range(len(results))), pa.bool_()) for name, cells in checks}
    measured = [result.metrics for result in results if result.metrics]
    for name in dict.fromkeys(name for metrics in measured for name in metrics):
        every[METRIC + name] = pa.array([(result.metrics or {}).get(name) for result in results], pa.float64())
    first = ("id", "repeat", "input", "expected", "output", "status", "reason", "label", "category", "kind")
    return _with_every_column(pa.table({name: every[name] for name in (*first, *every)}))


def _check_columns(criteria: Iterable[Iterable[Criterion]]) -> list[tuple[str, dict[int, bool | None]]]:
    cells: dict[str, dict[int, bool | None]] = {}
    for row, entries in enumerate(criteria):
        for entry in entries:
            cells.setdefault(entry.name, {})[row] = entry.passed
    commonest = dict(Counter({name: len(column) for name, column in cells.items()}).most_common(MAX_CHECK_COLUMNS))
    return [(name, column) for name, column in cells.items() if name in commonest]
