"""Picks from real logs the inputs that are most likely to be new failures."""

from collections.abc import Mapping, Sequence
from random import Random

import numpy as np

from workbench.analysis import similarity
from workbench.analysis.similarity import Vectors
from workbench.cases.cells import to_cell
from workbench.cases.schema import Case, derive_id, is_under
from workbench.explore.generation import Source
from workbench.store import records
from workbench.store.folder import Folder

MOST_CANDIDATES = 20_000
"""Embedding takes minutes beyond this, so a larger pool is sampled."""
_CHUNK = 512
# How far a known verdict reaches, and the weights of novelty, of a disputed answer and of variety within a batch.
_REACH, _NOVELTY, _DISPUTED, _VARIETY = 0.12, 0.45, 0.1, 0.5
_USUAL_FAILURE_RATE, _PRIOR_WEIGHT = 0.3, 0.2


def candidates(name: str, rows: Sequence[Case]) -> list[Case]:
    """Each distinct input once, saying where it came from."""
    found: dict[str, Case] = {}
    for number in sorted(Random(0).sample(range(len(rows)), min(len(rows), MOST_CANDIDATES))):
        if (row := rows[number]).get("split") == "holdout":
            continue
        origin = {"pool": name, "row": number + 1} | ({"id": row["id"]} if row.get("id") else {})
        own = {"source": row.get("source") or name, "meta": (row.get("meta") or {}) | {"picked_from": origin}}
        case = records.ordered(row | own | {"id": derive_id(row), "split": None, "reviewed": None})
        found.setdefault(case["id"], case)
    return list(found.values())


def picked(
    folder: Folder,
    pool: Sequence[Case],
    known: Sequence[Case],
    failed: Mapping[str, bool],
    n: int,
    topic: str | None = None,
    guide: str | None = None,
) -> Source:
    """Best first, until the consumer has enough. `failed` has the verdicts that are known, by case id."""
    if not pool:
        return
    in_topic = [case for case in pool if topic and is_under(case.get("category"), topic)]
    pool, texts = in_topic or pool, list(map(similarity.text_of, in_topic or pool))
    parts = []
    for start in range(0, len(pool), _CHUNK):
        parts.append(similarity.vectors(folder, texts[start : start + _CHUNK]))
        yield []  # Lets Stop be heard while a new pool is embedded.
    vectors = np.vstack(parts)
    known_texts = list(map(similarity.text_of, known))
    worth = _worth(vectors, _disputed(pool, vectors), similarity.vectors(folder, known_texts), known, failed)
    if wanted := " ".join(filter(None, [None if in_topic else topic, guide])):
        relevance = vectors @ similarity.vectors(folder, [wanted])[0]
        relevant = min(max(5 * n, len(pool) // 50), len(pool))
        worth[relevance < np.sort(relevance)[-relevant]] -= 10
    seen = set(known_texts)
    worth[[text in seen for text in texts]] = -np.inf
    crowded, picks = np.zeros(len(pool)), list[Case]()
    while worth[best := int(np.argmax(worth - _VARIETY * crowded))] > -np.inf:
        worth[best] = -np.inf
        crowded = np.maximum(crowded, np.exp((vectors @ vectors[best] - 1) / 0.2))
        picks.append(pool[best] | {"category": topic} if topic and not in_topic else pool[best])
        if len(picks) == n:
            yield picks
            picks = []
    yield picks


def _worth(
    pool: Vectors, disputed: Vectors, vectors: Vectors, known: Sequence[Case], failed: Mapping[str, bool]
) -> Vectors:
    """The chance of failing, going by the known cases nearby, plus a reward for being far from them all."""
    verdicts = np.array([failed.get(case["id"], np.nan) for case in known], np.float32)
    fails = _PRIOR_WEIGHT * np.clip(_USUAL_FAILURE_RATE + _DISPUTED * disputed, 0, 1)
    weights, nearest = np.full(len(pool), _PRIOR_WEIGHT), np.zeros(len(pool))
    for start in range(0, len(known), _CHUNK):
        closeness, own = pool @ vectors[start : start + _CHUNK].T, verdicts[start : start + _CHUNK]
        nearest = np.maximum(nearest, closeness.max(axis=1))
        say = np.exp((closeness - 1) / _REACH)
        fails, weights = fails + say @ (own == 1), weights + say @ ~np.isnan(own)
    return np.asarray(fails / weights + _DISPUTED / 2 * disputed + _NOVELTY * (1 - nearest))


def _disputed(pool: Sequence[Case], vectors: Vectors) -> Vectors:
    """Where the logs hold classes: how much more an input resembles another class than its own, in deviations."""
    answers, own = np.unique([to_cell("expected", case.get("expected"))[:100] for case in pool], return_inverse=True)
    rows, labelled = np.arange(len(pool)), answers[own] != ""
    if not 1 < np.count_nonzero(answers) <= min(labelled.sum() / 5, 1000):
        return np.zeros(len(pool), np.float32)
    centres = np.array([vectors[own == answer].mean(axis=0) for answer in range(len(answers))])
    closeness = vectors @ (centres / np.linalg.norm(centres, axis=1, keepdims=True)).T
    to_own = closeness[rows, own]
    closeness[rows, own] = closeness[:, answers == ""] = -1
    margin = closeness.max(axis=1) - to_own
    return np.asarray(labelled * (margin - margin[labelled].mean()) / max(margin[labelled].std(), 1e-6))
