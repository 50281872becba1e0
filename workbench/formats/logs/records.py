"""A log's records, one at a time, so that a large file is never all in memory."""

import gzip
import io
import os
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from workbench.cases.values import decoded
from workbench.errors import WorkbenchError
from workbench.formats import sources
from workbench.formats.stream import json_values
from workbench.formats.table import Table, row_number
from workbench.wording import quote

Records = Iterator[tuple[str, Any]]
"""Each with its place, for people."""

_READ_WHOLE = 2**25


@dataclass(frozen=True)
class Log:
    name: str
    records: Callable[[], Records]
    """Each call starts from the beginning."""
    size: int = 0
    """In bytes, if it is read as a stream."""


def open_log(source: Any, named: Collection[str] = ()) -> Log:
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if path.is_file() and sources.suffix_of(path.name) in (".json", ".jsonl", ".ndjson", ".log"):
            return Log(path.name, lambda: _streamed(path), path.stat().st_size)
    elif isinstance(source, Iterable) and not hasattr(source, "iloc"):
        rows = [source] if isinstance(source, Mapping) else list(source)
        return Log("the list", lambda: ((row_number(at), row) for at, row in enumerate(rows)))
    return log_in(sources.load(source, named))


def log_in(table: Table) -> Log:
    return Log(table.name, lambda: ((table.place(at), row) for at, row in enumerate(table.rows())))


def _streamed(path: Path) -> Records:
    try:
        with _opened(path) as file:
            yield from json_values(path.name, file)
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        raise WorkbenchError(f"Cannot read {quote(str(path), 200)} ({error}). Save it again, in UTF-8.") from None


def _opened(path: Path) -> TextIO:
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding="utf-8")
    if path.stat().st_size <= _READ_WHOLE and (text := decoded(path.read_bytes())) is not None:
        return io.StringIO(text, newline=None)
    return path.open(encoding="utf-8")
