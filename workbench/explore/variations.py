"""Variations of a case that need no model, and that should not change the right answer."""

import re
from collections.abc import Callable, Iterable
from random import Random

from workbench.cases.schema import CRITERIA, SENT, Case

_BEFORE = (
    "Hello, and sorry in advance that this is long. It has been one of those weeks: the kitchen is being painted, the "
    "dog has decided that four in the morning is a fine time to get up, and my neighbour is learning the trumpet. I "
    "meant to write days ago, and then it rained, and then my cousin came to stay. Anyway, here is why I am writing."
)
_AFTER = (
    "That is all, I think. The forecast says that it will brighten up by the weekend, so we may finally get out for a "
    "walk along the river. I hope that your own week is calmer than mine. Thank you for reading all of this."
)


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
