"""An exploration: the target, checks and judge in use, and what they have made of the cases."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from workbench.cases.schema import Case, check_whole, derive_id
from workbench.cases.selection import select
from workbench.errors import WorkbenchError, nearest
from workbench.explore.scores import Scores
from workbench.explore.topics import Topics, lineage
from workbench.models.identity import name_of
from workbench.models.prompt import Prompt
from workbench.running.launch import Watch, name_for, run_set
from workbench.running.plan import Concurrency
from workbench.scoring.criteria import Checks, named_checks
from workbench.scoring.judge import Judge
from workbench.store import records
from workbench.store.case_store import CaseStore
from workbench.store.run_store import StoredRun, list_runs, whole
from workbench.wording import quote


class Session:
    def __init__(
        self,
        store: CaseStore,
        targets: Any,
        checks: Checks,
        judges: Any,
        model: Any,
        pool: Sequence[Case] | None,
        concurrency: Concurrency,
    ) -> None:
        self.store, self.topics, self.model, self.pool = store, Topics(store), model, pool
        self.targets, self.checks, self.judges = _named(targets), named_checks(checks), _named(judges)
        self._concurrency = concurrency
        self._scores: dict[str | None, Scores] = {}
        self.target, self.judge = next(iter(self.targets), None), next(iter(self.judges), None)
        self.chosen_checks = list(self.checks)
        self.use()

    def use(self, target: str | None = None, checks: Iterable[str] | None = None, judge: str | None = None) -> None:
        """Choose by name. Each target keeps its own results, and other checks or another judge make them stale."""
        chosen = self.chosen_checks if checks is None else list(checks)
        for names, known, what in (
            ([target], self.targets, "target"),
            ([judge], self.judges, "judge"),
            (chosen, self.checks, "check"),
        ):
            if unknown := [name for name in names if name is not None and name not in known]:
                raise WorkbenchError(f"No {what} is named {quote(unknown[0])}. {nearest(unknown[0], known)}")
        self.target, self.judge, self.chosen_checks = target or self.target, judge or self.judge, chosen
        if fresh := self.target not in self._scores:
            self._scores[self.target] = Scores(self.targets.get(self.target or ""), concurrency=self._concurrency)
        self.scores = self._scores[self.target]
        self.scores.score_with(**self._scoring())
        # A function's code may have changed since its last run, but a Prompt is all in its settings.
        if fresh and self.prompt and (runs := [r for r in self._runs() if r.info.target == self.prompt.describe()]):
            self.scores.take(runs[-1])

    @property
    def prompt(self) -> Prompt | None:
        return self.scores.target if isinstance(self.scores.target, Prompt) else None

    def cases(self, topic: str | None = None) -> list[Case]:
        return select(self.store.snapshot().cases, None if topic is None else {"category": topic}, "dev")

    def chips(self) -> dict[str, Counter[str | None]]:
        """The statuses of the cases under each topic. The empty path is the whole set."""
        chips = {path: Counter[str | None]() for path in ("", *self.topics)}
        found = Counter((case.get("category"), self.scores.status(case)) for case in self.cases())
        for (category, status), size in found.items():
            for path in ("", *lineage(category)):
                chips.setdefault(path, Counter())[status] += size
        return chips

    def run(self, cases: Sequence[Case], watch: Watch) -> None:
        if self.scores.target is None:
            raise WorkbenchError("There is no target to run. Pass one to .explore(), or write a prompt.")
        self.scores.evaluate([cases], watch)

    def trial(self, fields: Case, watch: Watch) -> Case:
        """Run an input that is not in the set. Returns it as a case, whose result `scores` then has."""
        case = records.ordered(fields | {"id": f"trial {derive_id(fields)}"})
        check_whole(case)
        self.run([case], watch)
        return case

    def run_prompt(self, template: str, system: str | None, name: str | None, watch: Watch) -> list[StoredRun]:
        """Store a run of a new prompt, and make that the target. Returns it after the previous run, if there is one."""
        prompt = Prompt(template, system=system or None, model=self.prompt.model if self.prompt else self.model)
        earlier = self._runs()
        if name in {*self.targets, *(run.info.name for run in earlier)}:
            raise WorkbenchError(f"The name {name!r} is taken. Give this version a new one.")
        name = name and name_for(name, ())

        def run(target: Any, name: str | None) -> StoredRun:
            options = {"name": name, "concurrency": self._concurrency, **self._scoring()}
            return run_set(self.store, target, lambda _: nullcontext(watch), **options)[0]

        if not earlier and self.scores.target is not None:
            earlier.append(run(self.scores.target, self.target))
        new = run(prompt, name or None)
        self.targets[new.info.name] = prompt
        self.use(new.info.name)
        return [*earlier[-1:], new]

    def _runs(self) -> list[StoredRun]:
        return whole(list_runs(self.store.folder))

    def _scoring(self) -> dict[str, Any]:
        checks = {name: self.checks[name] for name in self.chosen_checks}
        return {"checks": checks, "judge": self.judges.get(self.judge or "")}


def _named(given: Any) -> dict[str, Any]:
    """One thing, a list of them or a dict by name, as a dict by name."""
    if isinstance(given, Mapping):
        return {str(name): thing for name, thing in given.items()}
    things = given if isinstance(given, list | tuple) else [] if given is None else [given]
    names = [_name(thing) for thing in things]
    numbered = (f"{name} {at}" if names.count(name) > 1 else name for at, name in enumerate(names, 1))
    return dict(zip(numbered, things, strict=True))


def _name(thing: Any) -> str:
    if isinstance(thing, Judge):
        return str(thing.model.describe()["model"])
    return "prompt" if isinstance(thing, Prompt) else thing if isinstance(thing, str) else name_of(thing)
