"""Cases into and out of files."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.cases import columns as frames
from workbench.cases.schema import Case, Shape
from workbench.errors import WorkbenchError
from workbench.formats import reading, writing
from workbench.formats.mapping import Columns
from workbench.formats.table import FileOptions
from workbench.store import attachments, disk, edits, records
from workbench.store.folder import Folder
from workbench.views.cases import import_summary
from workbench.wording import tell

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Imported:
    """What `extend` did. `columns` has the fields that each column fed."""

    added: int
    updated: int
    unchanged: int
    columns: dict[str, list[str]]
    notices: list[str]
    tool: str | None

    def __repr__(self) -> str:
        return import_summary(self.added, self.updated, self.unchanged, self.columns, self.tool)


@contextmanager
def without_collection() -> Iterator[None]:
    """An import or an export makes many objects and no cycle, so a search for garbage would only take time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def read_cases(
    path: str | os.PathLike[str],
    *,
    columns: Columns = None,
    encoding: str | None = None,
    sheet: str | None = None,
    header: int | None = None,
) -> pd.DataFrame:
    """A case file as a DataFrame, exactly as `EvalSet.extend` would read it. Nothing is stored.

    >>> read_cases("cases.csv", columns={"input": "Ticket text"})
    """
    return frames.cases_frame(cases_in(path, columns, FileOptions(encoding, sheet, header)))


@without_collection()
def cases_in(source: Any, columns: Columns, options: FileOptions) -> list[Case]:
    found = reading.read(source, columns, options)
    for notice in found.notices:
        tell(notice)
    ids = edits.with_ids(attachments.named(found.cases, found.place))
    return [records.ordered(case | {"id": id}) for id, case in zip(ids, found.cases, strict=True)]


@without_collection()
def export(
    path: str | os.PathLike[str], source: Folder, rows: Sequence[Case], shapes: Mapping[str, Shape], version: str
) -> Path:
    """The rows' files go in a folder beside it."""
    file = Path(path).expanduser()
    folder = Folder(file.resolve().parent)
    if folder.set_json.exists() and file.resolve() in (
        folder.cases_jsonl,
        folder.cases_parquet,
        folder.set_json,
        folder.marks,
    ):
        raise WorkbenchError(f"{file} is one of a set's own files. Export under another name.")
    beside, names = f"{file.stem}-files", {name for row in rows for name in row.get("files", ())}
    if names:
        attachments.verify(attachments.located(source, row) for row in rows)
        rows = [
            row | {"files": [f"{beside}/{name}" for name in row["files"]]} if "files" in row else row for row in rows
        ]
    content = writing.encoded(file.suffix.lower(), rows, shapes, version)
    for name in names:
        disk.replace(file.with_name(beside) / name, attachments.path_of(source, name).read_bytes())
    disk.replace(file, content)
    return file
