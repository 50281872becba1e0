"""An eval set: its cases, and the runs over them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.api.importing import Imported, export, without_collection
from workbench.api.run import Run
from workbench.api.runs import Runs
from workbench.cases import columns as frames
from workbench.cases import matching, values
from workbench.cases.matching import Rules
from workbench.cases.schema import SHAPES, clean_fields, clean_value
from workbench.cases.selection import Where, check_related, select
from workbench.errors import WorkbenchError
from workbench.explore.topics import Topics
from workbench.formats import reading
from workbench.formats.mapping import Columns
from workbench.formats.table import FileOptions
from workbench.models.prompt import Prompt
from workbench.redaction import Secrets
from workbench.running.conversation import MAX_TURNS
from workbench.running.launch import planned_run, planned_scoring
from workbench.running.plan import TIMEOUT, Concurrency
from workbench.running.recording import record
from workbench.scoring.metrics import Metrics
from workbench.scoring.scorers import Checks
from workbench.store import attachments, edits, versions
from workbench.store.case_store import open_store
from workbench.store.disk import CannotWrite
from workbench.views import cases as views
from workbench.views.progress import progress
from workbench.wording import count, quote, tell

if TYPE_CHECKING:
    import pandas as pd

    from workbench.api.explorer import Explorer
    from workbench.api.health import Health
    from workbench.api.race import Race
    from workbench.api.suggestions import Suggestions
    from workbench.formats.logs.personal import Redact
    from workbench.models.chat import Model
    from workbench.scoring.judge import Judge


class EvalSet:
    """A set of cases in a folder, which is created on the first write. Display it for the editable table.

    >>> tickets = EvalSet("golden/tickets", task="Route a support ticket to its queue.")
    >>> tickets.add("I was charged twice.", expected="billing", label="accuracy")
    >>> tickets.run(my_app, name="v1")

    related: where cases have a value that makes them one piece of evidence, such as "vars.document" for many
        questions on each document. It is kept with the set, and "" takes it back.
    match: how fields of `expected` are compared, such as {"date": "date:dmy", "total": "amount", "weight": 0.01,
        "items": "unordered", "version": "exact", "notes": "ignore"}. It is kept too, and {} takes it back.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        task: str | None = None,
        related: str | None = None,
        match: Rules | None = None,
    ) -> None:
        self._store = open_store(Path(path))
        if match is not None and (rules := matching.checked(match)) != (
            self._store.folder.settings().get("match") or {}
        ):
            self._store.folder.state_settings(match=rules)
        if task is not None and task != self.task:
            self._store.folder.state_settings(task=task)
        if related is not None and related != (self._store.folder.related or ""):
            check_related(related, self._store.snapshot().cases)
            self._store.folder.state_settings(related=related)

    @property
    def path(self) -> Path:
        return self._store.folder.path

    @property
    def task(self) -> str | None:
        """What the target is meant to do, in a sentence."""
        return self._store.folder.settings().get("task")

    @property
    def cases(self) -> pd.DataFrame:
        """The active cases, in the order added. It is a copy: change cases with `edit` or in the table."""
        return attachments.located_in(self._store.folder, frames.to_frame(self._store.snapshot().table))

    @property
    def version(self) -> str:
        """A hash of the active cases' fields, whatever their order or dates."""
        return self._store.snapshot().version

    @property
    def history(self) -> pd.DataFrame:
        """A row for each change, oldest first: the version it led to, the old values, and the runs that used it."""
        from workbench.views.history import history

        return history(self._store)

    @property
    def runs(self) -> Runs:
        """The stored runs, by name."""
        return Runs(self._store)

    @property
    def topics(self) -> Topics:
        """The tree of category paths, to add to, rearrange and prune."""
        return Topics(self._store)

    def __len__(self) -> int:
        return len(self._store.snapshot().cases)

    def add(self, input: str, **fields: Any) -> str:
        """Add a case and return its id. Running the same call again changes nothing; changed values are updated.

        >>> tickets.add("Where is order 1042?", must_contain=["1042"], category="shipping", kind="happy")
        """
        return self._add("add", input, fields)

    def _add(self, call: str, input: str, fields: Mapping[str, Any]) -> str:
        if not isinstance(input, str | int | float):
            raise WorkbenchError(
                f"input={quote(input)} is not text. Use vars= for named values, history= for earlier turns, "
                "or .extend() for many cases."
            )
        case = attachments.attached(self._store.folder, clean_fields({"input": input, **fields}))
        ids = edits.with_ids([case])
        plan = edits.upsert(ids, [case], call=call)
        changes = self._store.change("add", edits.into_dev(plan) if call == "add_failure" else plan)
        if changes and changes[0].before and (notice := views.update_notice(changes, self._store.hold_out())):
            tell(notice)
        return ids[0]

    def add_failure(self, input: str, *, source: str, observed: str | None = None, **fields: Any) -> str:
        """Turn a production failure into a regression case, which the gate then never lets break.

        >>> tickets.add_failure("Cancel my plan", source="ticket 4812", observed="shipping", expected="billing")
        """
        meta = clean_value("meta", fields.pop("meta", None)) or {}
        if observed:
            meta["observed"] = Secrets().mask_data(values.plain(observed))
        id = self._add(
            "add_failure", input, {"kind": "regression", **fields, "source": f"production: {source}", "meta": meta}
        )
        if "retired" in self._store.current()[id]:
            tell(f"Case {id!r} was retired after this same failure was added. .reinstate({id!r}) brings it back.")
        return id

    def extend(
        self,
        source: Any,
        *,
        columns: Columns = None,
        encoding: str | None = None,
        sheet: str | None = None,
        header: int | None = None,
    ) -> Imported:
        """Add the cases of a file, a DataFrame or any iterable of dicts: all of them, or none if one is bad.

        It reads CSV, TSV, xlsx, JSON, JSON Lines, YAML and Parquet, common column names, and other tools' formats.

        header: the number of the row that names the columns, from 1, or 0 if none does.

        >>> tickets.extend("cases.csv", columns={"input": "Ticket text", "vars": ["language"]})
        """
        options = FileOptions(encoding, sheet, header)
        with without_collection():
            found = reading.read(source, columns, options, into=self._store)
            cases = attachments.all_attached(self._store.folder, found.cases, found.place)
            plan = edits.import_plan(self._store, cases, found.exported_from, found.fields, found.tabular)
            changes = self._store.change("extend", plan)
        for notice in filter(None, [*found.notices, views.update_notice(changes, self._store.hold_out())]):
            tell(notice)
        return Imported(*views.tally(changes, len(found.cases)), found.columns, found.notices, found.tool)

    def import_traces(
        self,
        source: Any,
        *,
        name: str | None = None,
        columns: Columns = None,
        sample: int | None = None,
        redact: Redact = True,
    ) -> Run:
        """Turn logged conversations into cases, and a run of what was said. Importing them again adds nothing.

        It reads OpenAI's and Anthropic's messages, OpenTelemetry's JSON and Langfuse's exports.

        columns: may name the "messages", an "id" that repeats share, and a recorded verdict as "passed".
        sample: take only so many, at random, from a log of any size.
        redact: False keeps e-mail addresses, phone numbers and card numbers. {"name": regex} replaces more.

        >>> tickets.import_traces("monday.jsonl", sample=100).review()
        """
        from workbench.running.logged import import_log

        with without_collection():
            return Run(self._store, import_log(self._store, source, name, columns, sample, redact))

    def export(self, path: str | os.PathLike[str]) -> Path:
        """Write the cases as .jsonl, .json, .csv, .tsv, .xlsx, .yaml or .parquet, and return the path.

        When the file comes back, `extend` applies what was changed in it and keeps your own edits since.

        >>> tickets.export("for-review.xlsx")
        """
        snapshot = self._store.snapshot()
        with suppress(CannotWrite):  # The journal can restore this version too.
            if snapshot.cases:
                snapshot.freeze(self._store.folder)
        return export(path, self._store.folder, snapshot.cases, SHAPES, snapshot.version)

    def edit(self, id: str, **fields: Any) -> None:
        """Change fields of a case. None clears one.

        >>> tickets.edit("k3f09a61c2d7", expected="refunds", notes=None)
        """
        edits.edit(self._store, {id: attachments.attached(self._store.folder, clean_fields(fields))})

    def retire(self, *ids: str) -> None:
        """Take cases out of the set. They stay on file, and `reinstate` brings them back."""
        edits.retire(self._store, ids)

    def reinstate(self, *ids: str) -> None:
        """Bring retired cases back."""
        edits.retire(self._store, ids, retired=False)

    def restore(self, version: str) -> None:
        """Go back to a version in `history`. This is itself a change, so nothing is lost."""
        changes = edits.restore(self._store, versions.cases_of(self._store.folder, version))
        if released := sum("split" in (before or ()) and "split" not in after for before, after in changes):
            tell(f"That version had {count(released, 'hold-out case')} in dev, and so does the set now.")

    def hold_out(self, fraction: float = 0.2) -> None:
        """Set a share of the cases aside, out of the table, default runs and suggestions, to test a finished change.

        The draw is stratified and repeatable, and keeps near-duplicates together. Call it again as the set grows:
        it then draws from the new cases only.

        >>> tickets.hold_out(0.2)
        >>> tickets.run(my_app, name="v2", split="holdout")
        """
        from workbench.analysis.holdout import hold_out

        moved = hold_out(self._store, fraction)
        held = len(select(self._store.snapshot().cases, split="holdout"))
        tell(f"{held:,} of {count(len(self), 'case')} are held out, {moved:,} of them newly.")

    def health(self, prompt: Prompt | str | None = None) -> Health:
        """A checklist of the set's weak points, and a map of its labels by category. It changes nothing.

        Cases are looked for in the prompts of stored runs, and in `prompt` if you give one.
        """
        from workbench.api.health import Health

        texts = [prompt.template, prompt.system or ""] if isinstance(prompt, Prompt) else [prompt or ""]
        if not isinstance(texts[0], str):
            raise WorkbenchError(
                f"{quote(prompt)} has no text to search. Pass a wb.Prompt, or your prompt as a string."
            )
        return Health(self._store, texts)

    def run(
        self,
        target: Any,
        *,
        name: str | None = None,
        checks: Checks = (),
        metrics: Metrics = (),
        judge: Judge | None = None,
        repeats: int = 1,
        where: Where = None,
        split: str = "dev",
        concurrency: Concurrency = None,
        timeout: float | None = TIMEOUT,
        reuse: bool | None = None,
        budget: float | None = None,
        via: Any = None,
        user: Model | str | None = None,
        max_turns: int = MAX_TURNS,
    ) -> Run:
        """Call a function or a Prompt for every case, score the outputs and store the run.

        checks: functions (output, case) -> a bool, a Score or a dict of those by name, applied to every case.
        metrics: functions (output, case) -> a number, or "mrr", "recall@K", "precision@K" and "ndcg@K".
        where: field values such as {"label": "safety"}, or a function of the case.
        concurrency: a cap, or "auto". A plain function runs one case at a time unless this is set.
        timeout: seconds for each call, or None.
        reuse: take unchanged outputs from earlier runs of this name. By default, only a Prompt's, if data describes it.
        budget: dollars. The run stops there, unfinished, and `reuse` carries it on.
        via: "batch" for Claude's Message Batches at half the price, or a Dask client.
        user: the model that plays the user in cases with a `user_goal`, for up to `max_turns` turns.

        >>> tickets.run(Prompt("Name the queue: {{ input }}"), name="v1", repeats=3)
        """
        which: dict[str, Any] = {"name": name, "repeats": repeats, "where": where, "split": split, "reuse": reuse}
        how: dict[str, Any] = {"concurrency": concurrency, "timeout": timeout, "budget": budget, "via": via}
        how |= {"user": user, "max_turns": max_turns, "checks": checks, "metrics": metrics, "judge": judge}
        planned = planned_run(self._store, self._store.snapshot(), target, **which, **how)
        return Run(self._store, *record(planned, progress))

    def race(
        self,
        targets: Mapping[str, Any],
        *,
        checks: Checks = (),
        metrics: Metrics = (),
        judge: Judge | None = None,
        where: Where = None,
        seed: int = 0,
        concurrency: Concurrency = None,
        timeout: float | None = TIMEOUT,
        reuse: bool | None = None,
        budget: float | None = None,
        user: Model | str | None = None,
        max_turns: int = MAX_TURNS,
    ) -> Race:
        """Find the target with the best pass rate, and stop calling each as soon as it is shown to be worse.

        seed: of the random order of the cases. The other options are those of `run`, and the budget is for all.

        >>> tickets.race({"short": short_prompt, "long": long_prompt}).best
        """
        from workbench.analysis.race import Contest
        from workbench.api.race import Race

        how: dict[str, Any] = {"concurrency": concurrency, "timeout": timeout, "budget": budget, "reuse": reuse}
        how |= {"user": user, "max_turns": max_turns, "checks": checks, "metrics": metrics, "judge": judge}
        contest = Contest(self._store, targets, seed, where=where, **how)
        contest.run(progress)
        return Race(self._store, contest)

    def score(
        self,
        outputs: Any,
        *,
        name: str | None = None,
        checks: Checks = (),
        metrics: Metrics = (),
        judge: Judge | None = None,
        where: Where = None,
        split: str = "dev",
        columns: Mapping[str, str] | None = None,
    ) -> Run:
        """Make a run of outputs that were recorded elsewhere. A case that has none is an error.

        outputs: a dict by id or input, a list in the order of the cases, or a file, DataFrame or list of dicts with
            an `output` column and an `id` or `input` column. `columns` names them if need be.

        >>> tickets.score("yesterday.csv", name="production")
        """
        which: dict[str, Any] = {"name": name, "where": where, "split": split, "checks": checks, "judge": judge}
        planned = planned_scoring(self._store, outputs, columns, metrics=metrics, **which)
        return Run(self._store, *record(planned, progress))

    def suggest(
        self,
        target: Any = None,
        *,
        topic: str | None = None,
        guide: str | None = None,
        n: int = 20,
        model: Model | str | None = None,
        pool: Any = None,
        columns: Columns = None,
        documents: Any = None,
        checks: Checks = (),
        judge: Judge | None = None,
        concurrency: Concurrency = None,
    ) -> Suggestions:
        """Propose new cases, run and scored if there is a target. Nothing is saved until you accept it.

        guide: what to look for, in up to 1,000 characters. On an empty set, it or the set's task is enough.
        model: writes the cases. The default is Claude Haiku.
        pool: real logs to pick from in place of a model, read as `extend` reads them, with `columns`.
        documents: your passages, as {id: text}. The model writes questions on them, with `relevant` and a reference.

        >>> tickets.suggest(my_app, topic="billing", guide="Two problems in one message").accept_all()
        """
        from workbench.api.suggestions import Suggestions
        from workbench.explore import sources
        from workbench.explore.batch import Batch
        from workbench.explore.scores import Scores

        scores = Scores(self._store, target, checks, judge, concurrency)
        logs = None if pool is None else sources.read_pool(self._store, pool, columns)
        request = sources.suggestions(
            self._store, scores, topic=topic, guide=guide, n=n, model=model, pool=logs, documents=documents
        )
        return Suggestions(Batch(self._store, scores), request).regenerate()

    def vary(self, *ids: str, target: Any = None, checks: Checks = (), judge: Judge | None = None) -> Suggestions:
        """Suggest each of these cases in capitals, with typos, and buried in a long message. It needs no model.

        >>> tickets.vary("k3f09a61c2d7", target=my_app).rows
        """
        from workbench.api.suggestions import Suggestions
        from workbench.explore import sources
        from workbench.explore.batch import Batch
        from workbench.explore.scores import Scores

        batch = Batch(self._store, Scores(self._store, target, checks, judge))
        return Suggestions(batch, sources.variations(self._store, ids)).regenerate()

    def explore(
        self,
        target: Any = None,
        *,
        checks: Checks = (),
        judge: Any = None,
        model: Model | str | None = None,
        pool: Any = None,
        columns: Columns = None,
        scratch: bool = False,
        concurrency: Concurrency = None,
    ) -> Explorer[EvalSet]:
        """A panel for hunting failures: a topic tree, inputs to try, suggestions and a prompt editor.

        target, judge: one, or a list or dict of several to choose among. A stored run stands for its prompt.
        model, pool, columns: where suggestions come from, as in `suggest`.
        scratch: work on a copy, and export from it what is worth keeping.

        >>> tickets.explore({"old": v1, "new": v2})
        """
        from workbench.api.explorer import Explorer, with_stored
        from workbench.explore.scratch import scratch_copy
        from workbench.explore.session import Session
        from workbench.explore.sources import read_pool

        logs = None if pool is None else read_pool(self._store, pool, columns)
        store = scratch_copy(self._store) if scratch else self._store
        session = Session(store, with_stored(target), checks, judge, model, logs, concurrency)
        return Explorer(session, EvalSet(store.folder.path))

    def __repr__(self) -> str:
        return f"EvalSet({self.path.name!r}: {count(len(self), 'case')}, version {self.version})"

    def _repr_html_(self) -> str:
        from workbench.views.cases import static_html

        return static_html(self._store)

    def _ipython_display_(self) -> None:
        from workbench.widgets.case_table import show

        show(self._store, repr(self))
