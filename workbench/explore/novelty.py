"""How new a suggested case is, and whether it is a copy."""

import re
from collections.abc import Sequence

import numpy as np

from workbench.analysis import similarity
from workbench.analysis.similarity import Vectors
from workbench.cases.schema import Case
from workbench.scoring.text import fold
from workbench.store.folder import Folder

# Texts that differ only in these embed almost alike, and yet call for different answers.
_DECISIVE = re.compile(r"\d+|\b(?:no|not|never|cannot|without)\b|n['’]t\b")


class Known:
    """The cases that exist already, and the suggestions so far."""

    def __init__(self, folder: Folder, cases: Sequence[Case]) -> None:
        self._folder = folder
        self._texts = list(dict.fromkeys(map(similarity.text_of, cases)))
        self._in_set = similarity.vectors(folder, self._texts)
        self._suggested = self._in_set[:0]

    def vectors(self, cases: Sequence[Case]) -> Vectors:
        return similarity.vectors(self._folder, map(similarity.text_of, cases))

    def novelty(self, vector: Vectors) -> float | None:
        """The cosine distance to the nearest case of the set."""
        return max(0.0, 1 - float((self._in_set @ vector).max())) if len(self._in_set) else None

    def has_copy_of(self, case: Case, vector: Vectors) -> bool:
        alike = np.concatenate([self._in_set @ vector, self._suggested @ vector]) >= similarity.NEAR
        own = _decisive(similarity.text_of(case))
        return any(_decisive(self._texts[index]) == own for index in np.flatnonzero(alike))

    def add(self, case: Case, vector: Vectors) -> None:
        self._texts.append(similarity.text_of(case))
        self._suggested = np.vstack([self._suggested, vector])


def diversity(vectors: Vectors) -> list[float]:
    """Each row's cosine distance from the rows' mean direction."""
    mean = vectors.mean(axis=0)
    return [max(0.0, float(1 - along)) for along in vectors @ mean / max(float(np.linalg.norm(mean)), 1e-9)]


def _decisive(text: str) -> list[str]:
    return sorted(word if word.isdigit() else "not" for word in _DECISIVE.findall(fold(text)))
