"""A log becomes cases, a run of trials that have no grades, and marks for any verdicts that it recorded."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from workbench.cases.answers import Answer, Output
from workbench.cases.results import to_result
from workbench.cases.trials import Failure, Trial, Usage
from workbench.cases.values import digest
from workbench.errors import WorkbenchError, at_least_one
from workbench.formats.logs.conversations import Conversation
from workbench.formats.logs.personal import Redact
from workbench.formats.logs.reading import Logged, read_log
from workbench.formats.logs.records import open_log
from workbench.formats.mapping import Columns
from workbench.models.prices import usage_of
from workbench.running.launch import name_for
from workbench.store import disk, edits, marks
from workbench.store.case_store import CaseStore
from workbench.store.run_store import RunInfo, RunJournal, StoredRun, list_runs
from workbench.wording import count, tell


def import_log(
    store: CaseStore, source: Any, name: str | None, columns: Columns, sample: int | None, redact: Redact
) -> StoredRun:
    log, sample = open_log(source), None if sample is None else at_least_one("sample", sample)
    name = name_for((Path(log.name).stem if log.size else "log").removesuffix(".jsonl") if name is None else name, ())
    found = read_log(log, columns, store, redact, sample)
    for notice in found.notices:
        tell(notice)
    new = {id: case for id, case in found.cases.items() if id not in store.current()}
    store.change("import_traces", edits.upsert(list(new), list(new.values())))

    active = {case["id"] for case in store.snapshot().cases}
    if not (ids := [id for id in found.cases if id in active]):
        raise WorkbenchError(f"Every case of {log.name} has been retired. Bring some back with .reinstate().")
    if retired := len(found.cases) - len(ids):
        tell(f"Left out the conversations of {count(retired, 'retired case')}.")
    trials = [_trial(id, repeat, each) for id in ids for repeat, each in enumerate(found.conversations[id])]
    run = _stored(store, name, log.name, trials)
    _mark(store, run, found, log.name)
    tell(f"{count(len(trials), 'conversation')} of {count(len(ids), 'case')}, {len(new):,} of them new.")
    return run


def _trial(id: str, repeat: int, conversation: Conversation) -> Trial:
    answer = Answer(conversation.messages, conversation.context, opening=conversation.opening)
    spent = Usage(seconds=conversation.seconds)
    for usage in conversation.usage:
        spent.add(usage_of(Output("", usage=usage)))
    trial = Trial(id, repeat, answer=answer, usage={"target": spent})
    if conversation.error or not any(message.role == "assistant" for message in answer.own):
        trial.error = Failure("target", conversation.error or "the log has no reply")
    return trial


def _stored(store: CaseStore, name: str, log: str, trials: Sequence[Trial]) -> StoredRun:
    """The run that has these results already, if there is one of this name."""
    results = list(map(to_result, trials))
    target = {"kind": "log", "name": log, "content": digest(results)}
    for run in list_runs(store.folder):
        if run.info.name == name and run.info.target.get("content") == target["content"] and not run.info.rescored_from:
            return run
    snapshot, ids = store.snapshot(), {trial.id for trial in trials}
    info = RunInfo(name=name, version=snapshot.version, target=target, planned=len(trials), finished=True)
    info.repeats = 1 + max(trial.repeat for trial in trials)
    info.filtered = any(case["id"] not in ids for case in store.shown())
    store.flush()
    snapshot.freeze(store.folder)
    stored = RunJournal(store.folder, info).close(snapshot.table, results)
    assert stored is not None
    return stored


def _mark(store: CaseStore, run: StoredRun, found: Logged, by: str) -> None:
    """Conversations that are the same word for word are one output. Two verdicts on one are a dispute."""
    ids, repeats = run.table["id"].to_pylist(), run.table["repeat"].to_pylist()
    verdicts = [found.conversations[id][repeat].passed for id, repeat in zip(ids, repeats, strict=True)]
    judged = [row for row, passed in enumerate(verdicts) if passed is not None]
    outputs: dict[tuple[str, str], dict[bool | None, int]] = {}
    for row, key in zip(judged, marks.keys_of(run, judged), strict=True):
        outputs.setdefault((ids[row], key), {}).setdefault(verdicts[row], repeats[row])
    standing = {(mark.id, mark.key, mark.by): mark.passed for mark in marks.read_marks(store.folder)}
    new = [
        marks.Mark(id, passed, key, run.info.id, repeat, disk.now(), by=author)
        for (id, key), given in outputs.items()
        for author, (passed, repeat) in zip((by, f"{by}, again"), (*given.items(), (None, 0)), strict=False)
        if standing.get((id, key, author)) != passed
    ]
    marks.add_marks(store.folder, new)
