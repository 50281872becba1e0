"""An exploration: the target, checks and judge in use, and what they have made of the cases."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from itertools import count
from typing import Any

from workbench.cases.schema import Case, derive_id, same_request
from workbench.cases.selection import select
from workbench.cases.values import known_to_differ
from workbench.errors import WorkbenchError, nearest
from workbench.explore.scores import Scores
from workbench.explore.topics import Topics, lineage
from workbench.models.choice import as_model
from workbench.models.claude import FAST_MODEL
from workbench.models.functions import name_of
from workbench.models.prompt import Prompt, stored_prompt
from workbench.running.launch import name_for, planned_run
from workbench.running.plan import Concurrency, Plan
from workbench.running.recording import record
from workbench.running.runner import Watch
from workbench.scoring.judge import Judge
from workbench.scoring.scorers import Checks, named_checks
from workbench.store import edits
from workbench.store.case_store import CaseStore, Change
from workbench.store.run_store import StoredRun, full_runs, list_runs
from workbench.store.undo import Step, UndoStack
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
        self.store, self.model, self.pool, self.steps = store, model, pool, UndoStack()
        self.topics = Topics(store, self.steps)
        self.targets, self.checks, self.judges = _named(targets), named_checks(checks), _named(judges)
        self._concurrency = concurrency
        self._prompts: dict[str, Prompt | None] = {}
        self._made: dict[str | None, tuple[StoredRun, Plan]] = {}
        for name, target in self.targets.items():
            if isinstance(target, StoredRun):
                if (prompt := self._prompt_of(target)) is None:
                    raise WorkbenchError(
                        f"The run {target.info.name!r} was not of a Prompt. Pass its function instead."
                    )
                self.targets[name] = prompt
        self._scores: dict[str | None, Scores] = {}
        self.scores: Scores
        self.target, self.judge = next(iter(self.targets), None), next(iter(self.judges), None)
        self.chosen_checks = list(self.checks)
        self.use()

    def use(self, target: str | None = None, checks: Iterable[str] | None = None, judge: str | None = None) -> None:
        """Choose by name. Each target keeps its own results, and other checks or another judge make them stale."""
        chosen = self.chosen_checks if checks is None else list(checks)
        for names, known, what in (
            ([target], targets := self.versions(), "target"),
            ([judge], self.judges, "judge"),
            (chosen, self.checks, "check"),
        ):
            if unknown := [name for name in names if name is not None and name not in known]:
                raise WorkbenchError(f"No {what} is named {quote(unknown[0])}. {nearest(unknown[0], known)}")
        if target is not None:
            self.targets[target] = targets[target]
        self.target, self.judge, self.chosen_checks = target or self.target, judge or self.judge, chosen
        if self.target in self._scores:
            self.scores = self._scores[self.target]
            self.scores.score_with(**self._scoring())
            return
        called = self.targets.get(self.target or "")
        self.scores = self._scores[self.target] = Scores(
            self.store, called, **self._scoring(), concurrency=self._concurrency
        )
        if self.prompt and self.prompt.is_reusable and (run := self._latest_run()):
            self.scores.take(run, self.scores.describes(run.info))

    def versions(self) -> dict[str, Any]:
        """The targets by name, and after them the prompts of stored runs, the latest first."""
        found = dict(self.targets)
        for run in reversed(list_runs(self.store.folder)):
            if prompt := self._prompt_of(run):
                name = run.info.name
                if name in self.targets and not _same_text(self.targets[name], prompt):
                    name = f"{name} (stored)"
                found.setdefault(name, prompt)
        return found

    @property
    def prompt(self) -> Prompt | None:
        return self.scores.target if isinstance(self.scores.target, Prompt) else None

    def cases(self, topic: str | None = None) -> list[Case]:
        return select(self.store.shown(), None if topic is None else {"category": topic})

    def chips(self) -> dict[str, Counter[str | None]]:
        """The statuses of the cases under each topic. The empty path is the whole set."""
        chips = {path: Counter[str | None]() for path in ("", *self.topics)}
        found = Counter((case.get("category"), self.scores.status(case)) for case in self.cases())
        for (category, status), size in found.items():
            for path in ("", *lineage(category)):
                chips.setdefault(path, Counter())[status] += size
        return chips

    def keep(self, fields: Case) -> Change:
        """Add an input that was tried to the set, or bring back the retired case that has it."""
        with self.store.folder.locked():
            current = self.store.current()
            alike = [
                case for case in current.values() if case["input"] == fields["input"] and same_request(case, fields)
            ]
            if active := [case["id"] for case in alike if "retired" not in case]:
                raise WorkbenchError(f"Case {active[0]} has this input already, and was left as it is.")
            if alike:
                case = fields | {"id": alike[0]["id"]}
            else:
                id = derive_id(fields)
                case = fields | {"id": edits.fresh_id() if id in current else id, "source": "explorer"}
            changes = edits.edit(self.store, {}, [case], "keep")
        self.steps.push(Step(f"keeping {quote(fields['input'], 40)}", self.store, changes))
        return changes[0]

    def new_prompt(self, template: str, system: str | None, name: str | None, start: str | None = None) -> Prompt:
        """On the model of the version that it starts from. Raises if it could not be run under that name."""
        base = self.versions().get(start) if start else self.prompt
        if isinstance(base, Prompt):
            prompt = base.reworded(template, system or None)
        else:
            prompt = Prompt(template, system=system or None, model=self.model)
        for case in self.store.shown()[:1]:
            prompt.chat(case)
        namesakes = [run.info for run in list_runs(self.store.folder) if run.info.name == name]
        if name in self.targets or any(info.finished for info in namesakes):
            raise WorkbenchError(f"The name {name!r} is taken. Give this version a new one.")
        if name is not None:
            name_for(name, ())
        return prompt

    def run_prompt(self, prompt: Prompt, name: str | None, watch: Watch) -> list[StoredRun]:
        """Store a run of a new prompt, and make that the target. Returns it after a run of the target that it edits."""
        before = [] if self.scores.target is None else [self._run_to_compare(watch, other_than=name)]
        new = self._store_run(prompt, name, watch)
        self.targets[new.info.name] = prompt
        self._scores.pop(new.info.name, None)
        self.use(new.info.name)
        return [*before, self._made_now(new)]

    def _run_to_compare(self, watch: Watch, other_than: str | None) -> StoredRun:
        """A run of the target over today's cases, scored as the next run will be."""
        run, plan = self._made.get(self.target) or (self._latest_run(), None)
        described = run and self.prompt and self.prompt.is_reusable and self.scores.describes(run.info)
        if run and run.info.version == self.store.snapshot().version and (described or plan is self.scores.plan):
            return run
        taken = {other_than, *(run.info.name for run in list_runs(self.store.folder))}
        names = (f"{self.target} {number}" if number > 1 else self.target for number in count(1))
        name = run.info.name if run else next(name for name in names if name not in taken)
        return self._made_now(self._store_run(self.scores.target, name, watch))

    def _made_now(self, run: StoredRun) -> StoredRun:
        self._made[self.target] = run, self.scores.plan
        self.scores.take(run, current=True)
        return run

    def _store_run(self, target: Any, name: str | None, watch: Watch) -> StoredRun:
        options = {"name": name, "concurrency": self._concurrency, **self._scoring()}
        planned = planned_run(self.store, self.store.snapshot(), target, **options)
        return record(planned, lambda _: nullcontext(watch))[0]

    def _latest_run(self) -> StoredRun | None:
        """Of the current prompt, and of the target's own name if there are several."""
        if self.prompt is None:
            return None
        described = self.prompt.describe()
        runs = [run for run in full_runs(self.store.folder) if not known_to_differ(run.info.target, described)]
        return max(runs, key=lambda run: (run.info.name == self.target, run.info.started), default=None)

    def _prompt_of(self, run: StoredRun) -> Prompt | None:
        if run.info.id not in self._prompts:
            models = [target.model for target in self.targets.values() if isinstance(target, Prompt)]
            if self.model is not None:
                models.append(as_model(self.model, FAST_MODEL))
            self._prompts[run.info.id] = stored_prompt(run.info.target, models)
        return self._prompts[run.info.id]

    def _scoring(self) -> dict[str, Any]:
        checks = {name: self.checks[name] for name in self.chosen_checks}
        return {"checks": checks, "judge": self.judges.get(self.judge or "")}


def _same_text(target: Any, prompt: Prompt) -> bool:
    return isinstance(target, Prompt) and (target.template, target.system) == (prompt.template, prompt.system)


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
    if isinstance(thing, StoredRun):
        return thing.info.name
    return "prompt" if isinstance(thing, Prompt) else thing if isinstance(thing, str) else name_of(thing)
