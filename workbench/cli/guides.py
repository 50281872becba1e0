"""Copies the guides and example sets to where a user can change them."""

from pathlib import Path

from workbench.store import disk
from workbench.store.folder import Folder

FIRST_GUIDE = "notebooks/01-tour.ipynb"
_PATTERNS = ("notebooks/*.*", "golden/*/*.json*", "golden/*.md", "docs/*.md")  # frontend/build.py packs the same.


def lay_out(folder: Path) -> None:
    """Copy what the folder lacks. A set that is there already is the user's, and gains no file."""
    source = _source()
    files = [file.relative_to(source) for pattern in _PATTERNS for file in source.glob(pattern) if file.is_file()]
    with disk.writing(folder):
        missing = [file for file in files if not (folder / file).exists() and not _in_a_set(folder / file)]
        for file in missing:
            disk.replace(folder / file, (source / file).read_bytes())


def template() -> str:
    return (_source() / "notebooks/template.ipynb").read_text(encoding="utf-8")


def _in_a_set(file: Path) -> bool:
    return Folder(file.parent).holds_a_set()


def _source() -> Path:
    """A wheel carries the files inside the package. An editable install has them in the checkout."""
    package = Path(__file__).parents[1]
    return package / "course" if (package / "course").is_dir() else package.parent
