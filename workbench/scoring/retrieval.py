"""How well the retrieved passages match a case's `relevant` ids. The measures are trec_eval's."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from workbench.cases.values import text

NAMES = re.compile(r"mrr|(recall|precision|ndcg)@[1-9][0-9]{0,5}")
_NO_ID = "a retrieved passage has no id. Return wb.Output(text, context=[{'id': ..., 'text': ...}, ...])"


def ranked_ids(context: Sequence[Any], relevant: Collection[str]) -> list[str]:
    """A passage may also be given as its id alone. ValueError if they are plainly texts."""
    ids = []
    for passage in context:
        id = passage.get("id") if isinstance(passage, Mapping) else passage
        if not isinstance(id, str | int | float):
            raise ValueError(_NO_ID)
        ids.append(text(int(id) if isinstance(id, float) and id.is_integer() else id).strip())
    bare = [passage for passage in context if isinstance(passage, str)]
    if any(" " in passage.strip() for passage in bare) and not any(" " in id for id in relevant):
        raise ValueError(_NO_ID)
    return ids


def measure(name: str, ranked: Sequence[str], relevant: Collection[str]) -> float:
    """An id that comes twice, as two chunks of one document do, takes two places and counts at the first."""
    kind, _, depth = name.partition("@")
    cut, wanted = int(depth or len(ranked)), set(relevant)
    first: dict[str, int] = {}
    for rank, id in enumerate(ranked[:cut], 1):
        if id in wanted:
            first.setdefault(id, rank)
    match kind:
        case "mrr":
            return 1 / min(first.values()) if first else 0.0
        case "recall":
            return len(first) / len(wanted)
        case "precision":
            return len(first) / cut
    ideal = range(1, min(cut, len(wanted)) + 1)
    return sum(1 / math.log2(rank + 1) for rank in first.values()) / sum(1 / math.log2(rank + 1) for rank in ideal)


def clue(relevant: Collection[str], context: Sequence[Any]) -> str | None:
    """For a failure: a fact, where the other clues are guesses. None if the passages have no ids."""
    try:
        missed = set(relevant).difference(ranked_ids(context, relevant))
    except ValueError:
        return None
    if not missed:
        return "generation: every relevant passage was retrieved, and the answer is still wrong"
    if len(missed) < len(relevant):
        return "retrieval: only some of the relevant passages were retrieved"
    return "retrieval: no relevant passage was retrieved"
