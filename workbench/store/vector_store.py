"""Embeddings kept by the digest of their text. It is only a cache, so one that cannot be used is never an error."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from weakref import WeakKeyDictionary

from workbench.store.folder import Folder

_unsaved: WeakKeyDictionary[Folder, dict[bytes, bytes]] = WeakKeyDictionary()


def load(folder: Folder, digests: Iterable[bytes]) -> dict[bytes, bytes]:
    """The vectors that are kept, of those asked for."""
    unsaved, wanted = _unsaved.get(folder, {}), list(digests)
    found = {digest: unsaved[digest] for digest in wanted if digest in unsaved}
    try:
        with _database(folder) as database:
            for digest in wanted:
                found.update(database.execute("SELECT digest, vector FROM vectors WHERE digest = ?", (digest,)))
    except sqlite3.Error:
        pass
    return found


def save(folder: Folder, vectors: Mapping[bytes, bytes]) -> None:
    """Keep all of them on disk, or in memory if the folder is read-only or not there yet."""
    try:
        with _database(folder) as database:
            database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", vectors.items())
    except sqlite3.Error:
        _unsaved.setdefault(folder, {}).update(vectors)


@contextmanager
def _database(folder: Folder) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(folder.local / "embeddings.sqlite")) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, vector BLOB)")
        database.execute("BEGIN")
        yield database
