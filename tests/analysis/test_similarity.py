import numpy as np
import pytest

import workbench as wb
from workbench.analysis.similarity import near_duplicates, vectors
from workbench.models import embeddings
from workbench.store.folder import Folder


@pytest.fixture
def embedded(monkeypatch):
    """The texts that reach the model."""
    seen, embed = [], embeddings._embed_batch
    monkeypatch.setattr(embeddings, "_embed_batch", lambda texts: seen.extend(texts) or embed(texts))
    return seen


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def test_each_distinct_text_is_embedded_once_and_kept_with_the_set(cases, embedded):
    cases.add("anything")
    vectors(Folder(cases.path), ["a parcel", "tea", "a parcel"])
    rows = vectors(Folder(cases.path), ["a parcel", "new", "tea"])
    assert embedded == ["tea", "a parcel", "new"]
    assert rows == pytest.approx(wb.embed(["a parcel", "new", "tea"]), abs=1e-5)


def test_a_set_with_no_folder_yet_keeps_them_in_memory(tmp_path, embedded):
    folder = Folder(tmp_path / "unmade")
    assert (vectors(folder, ["tea"]) == vectors(folder, ["tea"])).all()
    assert embedded == ["tea"]
    assert not folder.path.exists()


def test_a_damaged_cache_costs_only_time(cases):
    cases.add("anything")
    (cases.path / ".local/embeddings.sqlite").write_bytes(b"not a database" * 100)
    assert vectors(Folder(cases.path), ["tea"]) == pytest.approx(wb.embed("tea"), abs=1e-5)


def test_nothing_has_no_near_duplicates(tmp_path):
    assert near_duplicates(vectors(Folder(tmp_path), [])) == []


def test_planted_copies_are_found_across_blocks_and_chains_are_joined():
    rows = unit(np.random.default_rng(0).normal(size=(5000, 384)))
    rows[4999] = rows[3] + 0.3 * rows[4999]
    rows[2500] = rows[3] - 0.3 * rows[2500]
    rows[11] = rows[10]
    rows[21] = rows[20] + 0.4 * rows[21]  # 0.93 alike, which is not enough
    assert near_duplicates(unit(rows), 0.95) == [[3, 2500, 4999], [10, 11]]


def test_thousands_of_alike_rows_are_one_group():
    assert near_duplicates(unit(np.ones((3000, 384)))) == [list(range(3000))]
