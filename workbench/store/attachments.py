"""A set's `files` folder, which holds each file that its cases send once, by content."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from workbench.cases import files
from workbench.cases.messages import inline_content
from workbench.cases.schema import Case
from workbench.errors import WorkbenchError, refuse_all
from workbench.store import disk
from workbench.store.folder import Folder
from workbench.wording import quote

_GIT_RULES = {".gitignore": b"!/files/[!.]*", ".gitattributes": b"files/** -text"}
"""A project may ignore *.pdf, and git may change a text's line ends."""
_names: dict[Path, tuple[disk.Stamp, dict[str, str]]] = {}
_verified: dict[Path, disk.Stamp] = {}


def attached(folder: Folder, case: Case) -> Case:
    """The case with the stored names of its files, which are copied into the set."""
    if not case.get("files"):
        return case
    return case | {"files": [attach(folder, *_read(_own(folder, source))) for source in case["files"]]}


def all_attached(folder: Folder, cases: Sequence[Case], place: Callable[[int], str]) -> Sequence[Case]:
    """Of an import. No file is copied unless all can be."""
    if not any(case.get("files") for case in cases):
        return cases
    named(cases, place, folder)
    return [attached(folder, case) for case in cases]


def named(cases: Sequence[Case], place: Callable[[int], str], folder: Folder | None = None) -> list[Case]:
    """The cases with the names that their files would be stored under. Nothing is copied."""
    names, found, problems = dict(_names_in(folder.files)) if folder else {}, list(cases), []
    for at, case in enumerate(cases):
        try:
            if sources := case.get("files"):
                own = (_named(*_read(_own(folder, source) if folder else source)) for source in sources)
                found[at] = case | {"files": [names.setdefault(files.digest_in(name), name) for name in own]}
        except WorkbenchError as error:
            problems.append(f"{place(at)}: {error}")
    refuse_all("Nothing was imported:", problems)
    return found


def attach(folder: Folder, name: str, data: bytes) -> str:
    """A content that the set has already keeps its first name."""
    stored = _named(name, data)
    with folder.locked():
        folder.upgrade()
        names = _names_in(folder.files)
        path = folder.files / names.setdefault(files.digest_in(stored), stored)
        if not _is_intact(path):
            _tell_git(folder)
            disk.replace(path, data)
            _names[folder.files], _verified[path] = (disk.stamp(folder.files), names), disk.stamp(path)
    return path.name


def copy(name: str, source: Folder, to: Folder) -> None:
    """Under the same name, which the cases that are copied with it have."""
    if not _is_intact(to.files / name):
        with to.locked():
            to.upgrade()
            _tell_git(to)
            disk.replace(to.files / name, _read(str(path_of(source, name)))[1])


def located(folder: Folder, row: Mapping[str, Any]) -> Any:
    """A case or a result with the paths of its files in place of their names."""
    return {**row, "files": [path_of(folder, name) for name in row["files"]]} if row.get("files") else row


def located_in(folder: Folder, frame: Any) -> Any:
    """A DataFrame in which `files` has paths, as text."""
    if "files" in frame:
        frame["files"] = frame["files"].map(lambda names: names and [str(path_of(folder, name)) for name in names])
    return frame


def path_of(folder: Folder, name: str | Path) -> Path:
    own = folder.files / Path(name).name
    return path_of(folder.origin, name) if folder.origin and not own.exists() else own


def verify(cases: Iterable[Case]) -> None:
    """Of located cases. A result is taken to be about the content that the name says."""
    faults = [
        f"case {case['id']!r}: {path} {'has been changed' if path.exists() else 'is missing'}"
        for case in cases
        for path in case.get("files", ())
        if not _is_intact(path)
    ]
    refuse_all("Nothing was done. Restore these files from git or Git LFS, or give them again with files=:", faults)


def _own(folder: Folder, source: str) -> str:
    """The path of the set's own copy, for a stored name that leads nowhere else."""
    name = source.rpartition("/")[2]
    return (
        str(path)
        if files.is_stored(name) and not Path(source).exists() and _is_intact(path := path_of(folder, name))
        else source
    )


def _read(source: str) -> tuple[str, bytes]:
    if (data := inline_content(source)) is not None:
        return "inline", data
    if re.match(r"\w+://", source):
        raise WorkbenchError(f"files: {quote(source)} is an address, which is never fetched. Download it first.")
    path = Path(source).expanduser()
    try:
        if not path.is_file():
            raise WorkbenchError(f"files: {quote(source, 200)} is not a file. Check the path.")
        with path.open("rb") as file:
            return path.name, file.read(files.MAX_BYTES + 1)
    except OSError as error:
        raise WorkbenchError(f"files: {quote(source, 200)} cannot be read ({error.strerror}).") from None


def _named(name: str, data: bytes) -> str:
    try:
        if len(data) > files.MAX_BYTES:
            raise ValueError(f"it is over the limit of {files.MAX_BYTES // 2**20} MB. Split it, or make it smaller")
        return files.stored_name(name, data)
    except ValueError as error:
        raise WorkbenchError(f"files: {name!r} cannot be used, as {error}.") from None


def _names_in(directory: Path) -> dict[str, str]:
    """By digest."""
    stamp = disk.stamp(directory)
    if directory not in _names or _names[directory][0] != stamp:
        listed = sorted(os.listdir(directory)) if stamp else []  # noqa: PTH208
        _names[directory] = stamp, {files.digest_in(name): name for name in listed}
    return _names[directory][1]


def _is_intact(path: Path) -> bool:
    if (stamp := disk.stamp(path)) is None:
        return False
    if _verified.get(path) != stamp and files.content_digest(path.read_bytes()) == files.digest_in(path.name):
        _verified[path] = stamp
    return _verified.get(path) == stamp


def _tell_git(folder: Folder) -> None:
    for name, rule in _GIT_RULES.items():
        path = folder.path / name
        if rule not in (lines := path.read_bytes().splitlines() if path.exists() else []):
            disk.replace(path, b"\n".join([*lines, rule, b""]))
