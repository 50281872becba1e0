"""A set's runs, by name."""

from collections.abc import Iterator, Mapping

from workbench.api.run import Run
from workbench.errors import WorkbenchError, nearest
from workbench.store.case_store import CaseStore
from workbench.store.run_store import StoredRun, list_runs


class NoSuchRun(WorkbenchError, KeyError):
    __str__ = WorkbenchError.__str__  # KeyError's would put the message in quotes.


class Runs(Mapping[str, Run]):
    """`runs["v1"]` is the latest run of that name. A filtered or hold-out run does not displace a full one."""

    def __init__(self, store: CaseStore) -> None:
        self._store = store
        self._stored = list_runs(store.folder)
        self._named: dict[str, StoredRun] = {}
        for run in self._stored:
            held = self._named.get(run.info.name)
            if held is None or run.info.full or not held.info.full:
                self._named[run.info.name] = run

    @property
    def all(self) -> list[Run]:
        """Every run, oldest first, those that a later one of the same name displaced included."""
        return [Run(self._store, run) for run in self._stored]

    def __getitem__(self, name: str) -> Run:
        if name not in self._named:
            raise NoSuchRun(f"{self._store.folder.path} has no run named {name!r}. {nearest(name, self._named)}")
        return Run(self._store, self._named[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._named)

    def __len__(self) -> int:
        return len(self._named)

    def __repr__(self) -> str:
        return "\n".join(repr(run) for run in self.values()) or "No runs yet. Start one with .run(target)."
