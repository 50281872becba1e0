"""The paths of files that an imported file names. They may lead only to what lies beside it."""

import re
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import Any

from workbench.cases.cells import from_cell
from workbench.cases.files import MEDIA_TYPES, is_stored
from workbench.cases.messages import inline_content
from workbench.errors import WorkbenchError
from workbench.formats.table import Table, is_blank
from workbench.wording import quote

_ADDRESS = re.compile(r"\w+://")


def confined(source: str, table: Table) -> str:
    """What Python passes is the user's own, and may be anywhere."""
    if table.in_memory or inline_content(source) is not None:
        return source
    if _ADDRESS.match(source):
        raise ValueError(
            f"files: {quote(source)} is an address, which is never fetched. Download it, and give its path."
        )
    source = source.replace("\\", "/")
    if table.folder is None:
        if is_stored(name := source.rpartition("/")[2]):
            return name
        raise ValueError(f"files: {quote(source)} did not come with this. Use .extend(path), or drop it on its row.")
    if not (path := (table.folder / source).resolve()).is_relative_to(table.folder.resolve()):
        raise ValueError(f"files: {quote(source, 200)} is outside the folder of {table.name}. Move it in there.")
    return str(path)


def are_files(cells: Sequence[Any], table: Table) -> bool:
    """Whether each cell names a file that exists, or some cell an image or a PDF that does."""
    if not (table.folder or table.in_memory):
        return False
    exists = [any((Path(table.folder or "") / source).is_file() for source in _sources(cell)) for cell in cells]
    return any(exists) and (all(exists) or any(map(looks_like_a_file, compress(cells, exists))))


def looks_like_a_file(cell: Any) -> bool:
    return any(source.lower().endswith((*MEDIA_TYPES, ".jpeg")) for source in _sources(cell))


def _sources(cell: Any) -> list[str]:
    try:
        listed = [] if is_blank(cell) else from_cell("files", cell) or []
    except WorkbenchError:
        return []
    return [source.replace("\\", "/") for source in listed if len(source) < 255 and "\0" not in source]
