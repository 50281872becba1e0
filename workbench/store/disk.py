"""Writes that survive a crash: atomic replacement, and append-only journals."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from hashlib import file_digest
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO
from uuid import uuid4

import msgspec

from workbench.cases.values import decode, encode
from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    import pyarrow as pa

FORMAT = 2
PORTION = 2**22
"""Bytes that are encoded at a time, so that a large set is not in memory twice."""
Stamp = tuple[int, ...] | None


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def stamp(path: Path) -> Stamp:
    """Changes whenever the file does. None if there is no such file."""
    try:
        status = path.stat()
    except FileNotFoundError, NotADirectoryError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def check_format(found: object, path: Path) -> None:
    if not isinstance(found, int) or found > FORMAT:
        raise WorkbenchError(
            f"{path} has format version {found!r}, and this workbench reads up to {FORMAT}. Upgrade the workbench."
        )


class CannotWrite(WorkbenchError):
    pass


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CannotWrite(
            f"Cannot write to {path}: {error.strerror or error}. What was saved before is intact. "
            "Free some space or make the folder writable, then try again."
        ) from error


class Drafts(ExitStack):
    """New contents for some files. Each takes its file's place whole or not at all, and any other is deleted."""

    def __init__(self) -> None:
        super().__init__()
        self._drafts: dict[Path, Path] = {}

    @contextmanager
    def open(self, path: Path) -> Iterator[BinaryIO]:
        draft = self._drafts[path] = path.with_name(f".{uuid4().hex}.tmp")
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                self.callback(draft.unlink, missing_ok=True)
                yield file
                file.flush()
                os.fsync(file.fileno())

    def publish(self, path: Path) -> None:
        with writing(path):
            self._drafts.pop(path).replace(path)


def sweep_drafts(directory: Path) -> None:
    """Those that a killed process left. One that is being written is never an hour old."""
    for draft in directory.glob(f".{'[0-9a-f]' * 32}.tmp"):
        with suppress(OSError):
            if draft.stat().st_mtime < time.time() - 3600:
                draft.unlink()


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    with Drafts() as drafts:
        with drafts.open(path) as file:
            yield file
        drafts.publish(path)


def replace(path: Path, *parts: bytes) -> None:
    with replacing(path) as file:
        file.writelines(parts)


def write_parquet(file: BinaryIO, parts: Iterable[pa.Table], info: Mapping[str, Any], level: int = 1) -> None:
    """There is at least one part. `level` is how hard to compress."""
    import pyarrow.parquet as pq

    first = next(parts := iter(parts))
    schema = first.schema.with_metadata({"workbench": encode({"format": FORMAT, **info})})
    how = {"use_dictionary": False, "write_statistics": False, "write_page_checksum": True}
    with pq.ParquetWriter(file, schema, compression="zstd", compression_level=level, **how) as writer:
        for part in chain([first], parts):
            writer.write_table(part, row_group_size=max(1, part.num_rows * PORTION // max(part.nbytes, PORTION)))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    except (OSError, pa.ArrowException, KeyError, TypeError, ValueError, msgspec.DecodeError) as error:
        raise WorkbenchError(
            f"{path} cannot be read ({error}). It was left untouched: restore it from a backup, or move it away."
        ) from error


def read_info(path: Path) -> dict[str, Any]:
    import pyarrow.parquet as pq

    with _reading(path):
        info: dict[str, Any] = decode(pq.read_metadata(path).metadata[b"workbench"])
    check_format(info.get("format"), path)
    return info


def read_parquet(path: Path, columns: list[str] | None = None) -> pa.Table:
    import pyarrow.parquet as pq

    with _reading(path), pq.ParquetFile(path, page_checksum_verification=True) as file:
        return file.read(columns and [name for name in columns if name in file.schema_arrow.names])


def append(path: Path, line: bytes, at: int) -> int:
    """Add a line after the last whole one, which ends at `at`, and return the new end."""
    with writing(path), path.open("ab") as file:
        if file.tell() != at:
            file.truncate(at)
        file.writelines((line, b"\n"))
    return at + len(line) + 1


def digest_of(path: Path) -> str | None:
    with suppress(FileNotFoundError), path.open("rb") as file:
        return file_digest(file, "sha1").hexdigest()
    return None


def make_durable(path: Path) -> None:
    with writing(path), path.open("ab") as file:
        os.fsync(file.fileno())


def read_journal(path: Path, start: int = 0) -> Iterator[tuple[Any, int]]:
    """Each whole entry with the offset at which it ends. A last line that a crash cut short is left out."""
    if not path.exists():
        return
    with path.open("rb") as file:
        file.seek(start)
        for line in file:
            if not line.endswith(b"\n"):
                return
            start += len(line)
            try:
                entry = decode(line)
            except msgspec.DecodeError, UnicodeDecodeError:
                continue  # A power cut can leave a hole, and the entries after it are still good.
            yield entry, start
