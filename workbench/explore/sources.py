"""Sets up a batch of suggestions: from a model, from logs, or as variations of cases."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any

from workbench.analysis.runs import MarkedRun
from workbench.cases.schema import CRITERIA, SENT, Case, derive_id
from workbench.cases.selection import select
from workbench.errors import WorkbenchError, at_least_one
from workbench.explore import pool as pools
from workbench.explore.batch import FIRST_STATUS, Request
from workbench.explore.generation import GenerationPrompt, Source, generated
from workbench.explore.questions import passages_in, questions
from workbench.explore.scores import Scores
from workbench.explore.topics import as_topic, followed, moves
from workbench.formats import reading
from workbench.models.choice import as_model
from workbench.models.claude import FAST_MODEL
from workbench.running.runner import Runner
from workbench.store import edits
from workbench.store.case_store import CaseStore
from workbench.store.run_store import full_runs
from workbench.wording import quote, tell

MAX_GUIDE = 1000
_BEFORE = (
    "Hello, and sorry in advance that this is long. It has been one of those weeks: the kitchen is being painted, the "
    "dog has decided that four in the morning is a fine time to get up, and my neighbour is learning the trumpet. I "
    "meant to write days ago, and then it rained, and then my cousin came to stay. Anyway, here is why I am writing."
)
_AFTER = (
    "That is all, I think. The forecast says that it will brighten up by the weekend, so we may finally get out for a "
    "walk along the river. I hope that your own week is calmer than mine. Thank you for reading all of this."
)


def read_pool(store: CaseStore, pool: Any, columns: Mapping[str, Any] | None = None) -> list[Case]:
    name = Path(pool).name if isinstance(pool, str | os.PathLike) else "logs"
    found = reading.read(pool, columns, scored=False, into=store)
    for notice in found.notices:
        tell(notice)
    if not (rows := found.cases):
        raise WorkbenchError(f"The pool ({name}) has no rows. Pass a file or a DataFrame of real inputs.")
    return pools.candidates(name, rows)


def suggestions(
    store: CaseStore,
    scores: Scores,
    *,
    topic: str | None = None,
    guide: str | None = None,
    n: int = 20,
    model: Any = None,
    pool: Sequence[Case] | None = None,
    documents: Any = None,
) -> Request:
    """Each time that it is met, it starts from the set as it is then."""
    n, topic = at_least_one("n", n), None if topic is None else as_topic(topic)
    if guide is not None and (not isinstance(guide, str) or len(guide) > MAX_GUIDE):
        raise WorkbenchError(f"guide={quote(guide)} will not do. Use a text of at most {MAX_GUIDE:,} characters.")
    if pool is not None and model is not None:
        raise WorkbenchError("pool= takes the place of model=. Pass one of them.")
    if pool is not None and documents is not None:
        raise WorkbenchError("pool= has real inputs, and documents= has passages to write some from. Pass one of them.")
    since, passages = len(moves(store)), None if documents is None else passages_in(documents)

    def from_pool(kept: Sequence[Case], runner: Runner) -> Source:
        known = list({case["id"]: case for case in [*scores.tried(), *store.shown()]}.values())
        held = {derive_id(case) for case in select(store.snapshot().cases, split="holdout")}
        logs = [case for case in pool or () if case["id"] not in held]
        failed = _failed(store, scores, known)
        return pools.picked(store.folder, logs, known, failed, n, followed(store, topic, since), guide)

    def from_model(kept: Sequence[Case], runner: Runner) -> Source:
        prompt = GenerationPrompt(
            store.folder.settings().get("task"), guide, followed(store, topic, since), store.shown()
        )
        if passages:
            return questions(as_model(model, FAST_MODEL), prompt, passages, n, kept, runner)
        if not (prompt.task or prompt.guide or prompt.cases):
            raise WorkbenchError(
                "There is nothing to go on. Say what the application does, with EvalSet(path, task=...) or a guide."
            )
        if prompt.cases and all("files" in case for case in prompt.cases):
            raise WorkbenchError("Each case of this set sends files, which a model cannot make up. Add real ones.")
        return generated(as_model(model, FAST_MODEL), prompt, n, kept, runner)

    return Request(from_model if pool is None else from_pool, n)


def variations(store: CaseStore, ids: Iterable[str]) -> Request:
    ids = list(ids)
    cases = [edits.find(store.current(), id) for id in ids]
    if held := [case["id"] for case in cases if store.hold_out().hides(case["id"])]:
        raise WorkbenchError(f"Case {held[0]!r} is held out, and a variation would give it away. Vary a dev case.")
    if not (found := varied(cases)):
        raise WorkbenchError("There is nothing to vary. Give the id of a case whose input is not empty.")

    def source(kept: Sequence[Case], runner: Runner) -> Source:
        yield varied(edits.find(store.current(), id) for id in ids)

    return Request(source, len(found), allows_copies=True)


def _failed(store: CaseStore, scores: Scores, known: Sequence[Case]) -> dict[str, bool]:
    """The newest verdict on each case: from just now, from the latest run, or from when it was added."""
    statuses = {case["id"]: "fail" for case in known if case.get("kind") == "regression"}
    statuses |= {case["id"]: status for case in known if (status := case.get("meta", {}).get(FIRST_STATUS))}
    for run in full_runs(store.folder)[-1:]:
        table = MarkedRun(store, run).table
        statuses |= zip(table["id"].to_pylist(), table["status"].to_pylist(), strict=True)
    statuses |= {case["id"]: status for case in known if (status := scores.status(case)) in ("pass", "fail")}
    return {id: status == "fail" for id, status in statuses.items() if status in ("pass", "fail")}


def _typos(text: str) -> str:
    """Swaps two inner letters in a third of the longer words. Numbers and codes are left alone."""
    random, letters = Random(text), list(text)
    words = list(re.finditer(r"\b[^\W\d_]{4,}\b", text))
    for word in random.sample(words, -(-len(words) // 3)):
        at = random.randrange(word.start() + 1, word.end() - 2)
        letters[at : at + 2] = letters[at + 1], letters[at]
    return "".join(letters)


VARIATIONS: dict[str, Callable[[str], str]] = {
    "capitals": str.upper,
    "typos": _typos,
    "buried": lambda text: f"{_BEFORE}\n\n{text}\n\n{_AFTER}",
}


def varied(cases: Iterable[Case]) -> list[Case]:
    return [
        {name: case[name] for name in (*SENT, *CRITERIA, "label", "category") if name in case}
        | {"input": text, "kind": "edge", "source": "synthetic, a variation", "meta": {"varies": case["id"], "by": how}}
        for case in cases
        for how, vary in VARIATIONS.items()
        if case["input"].strip() and (text := vary(case["input"])) != case["input"]
    ]
