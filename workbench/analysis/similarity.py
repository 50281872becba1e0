"""Which texts are alike: their embeddings, and the groups of near-duplicates among them."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.cases.cells import to_cell
from workbench.cases.schema import SENT, Case
from workbench.models import embeddings
from workbench.store import vector_store
from workbench.store.folder import Folder
from workbench.wording import in_notebook

Vectors = NDArray[np.float32]

NEAR = 0.92
"""The cosine similarity from which two texts count as near-duplicates."""
_SAVED_EVERY = 512
_BLOCK = 2048
_SKETCH = 95


def text_of(case: Case) -> str:
    """All that a case sends in words."""
    return "\n".join(to_cell(name, case[name]) for name in SENT if name in case and name != "files")


def files_of(case: Case) -> str:
    return to_cell("files", case.get("files"))


def near_cases(folder: Folder, cases: Sequence[Case]) -> list[list[int]]:
    """The same question about another document is no near-duplicate."""
    files = np.unique(list(map(files_of, cases)), return_inverse=True)[1]
    return near_duplicates(vectors(folder, map(text_of, cases)), kinds=files)


def vectors(folder: Folder, texts: Iterable[str]) -> Vectors:
    """A unit row for each text. Each distinct text is embedded once, and kept with the set."""
    listed = list(texts)
    digests = {text: _digest(text) for text in listed}
    kept = vector_store.load(folder, digests.values())
    missing = sorted((text for text, digest in digests.items() if digest not in kept), key=len)
    for start in _progress(range(0, len(missing), _SAVED_EVERY), f"Embedding {len(missing):,} texts, once"):
        batch = missing[start : start + _SAVED_EVERY]
        fresh = {digests[text]: row.tobytes() for text, row in zip(batch, embeddings.embed(batch), strict=True)}
        vector_store.save(folder, fresh)
        kept |= fresh
    rows = bytearray().join(kept[digests[text]] for text in listed)
    return np.frombuffer(rows, np.float32).reshape(len(listed), embeddings.DIMENSIONS)


def near_duplicates(vectors: Vectors, threshold: float = NEAR, kinds: NDArray[Any] | None = None) -> list[list[int]]:
    """Groups of two or more rows, largest first. Rows at least `threshold` alike are always in one group,
    unless they are of different `kinds`.

    Groups and not pairs, since a thousand alike rows make half a million pairs. Memory is one block's.
    """
    group = np.arange(len(vectors))
    sketch = _sketch(vectors)
    blocks = [(top, left) for top in range(0, len(vectors), _BLOCK) for left in range(0, top + 1, _BLOCK)]
    for top, left in _progress(blocks, "Looking for near-duplicates"):
        ceiling = sketch[top : top + _BLOCK] @ sketch[left : left + _BLOCK].T
        rows = top + np.flatnonzero(ceiling.max(axis=1) >= threshold - 1e-4)
        alike = vectors[rows] @ vectors[left : left + _BLOCK].T >= threshold - 1e-6
        if kinds is not None:
            alike &= kinds[rows, None] == kinds[left : left + _BLOCK]
        row, column = np.nonzero(alike & (group[rows, None] != group[left : left + _BLOCK]))
        if len(row):
            group = _joined(group, rows[row], left + column)
    members: dict[int, list[int]] = {}
    for index in np.flatnonzero(np.bincount(group)[group] > 1).tolist():
        members.setdefault(int(group[index]), []).append(index)
    return sorted(members.values(), key=len, reverse=True)


def _sketch(vectors: Vectors) -> Vectors:
    """Short rows whose dot products are never below the true ones, so most pairs are ruled out at a quarter the cost.

    They hold the strongest directions, and the length of the rest (the Cauchy-Schwarz bound).
    """
    head = vectors @ np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -_SKETCH:]
    rest = np.einsum("ij,ij->i", vectors, vectors) - np.einsum("ij,ij->i", head, head)
    return np.column_stack([head, np.sqrt(np.maximum(rest, 0))])


def _joined(group: NDArray[Any], these: NDArray[Any], those: NDArray[Any]) -> NDArray[Any]:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(these), bool), (group[these], group[those])), shape=(len(group), len(group)))
    return np.asarray(connected_components(links, directed=False)[1][group])


def _digest(text: str) -> bytes:
    return blake2b(f"{embeddings.MODEL}\n{text}".encode(errors="replace"), digest_size=16).digest()


def _progress(steps: Any, title: str) -> Any:
    if len(steps) < 2:
        return steps
    from tqdm.auto import tqdm

    layout = "{desc} {bar} {percentage:.0f}%, {remaining} left"
    return tqdm(steps, title, leave=False, delay=1, bar_format=layout, disable=False if in_notebook() else None)
