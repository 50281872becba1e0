"""Copies the guides and example sets to where a user can change them."""

from pathlib import Path

from workbench.store import disk
from workbench.store.folder import Folder

FIRST_GUIDE = "notebooks/01-tour.ipynb"
# frontend/build.py packs the same. A set's rules for git keep its files tracked, and their line ends as they are.
_PATTERNS = ("notebooks/*.*", "golden/*/*.json*", "golden/*/.git*", "golden/*/files/*", "golden/*.md", "docs/*.md")


def lay_out(folder: Path) -> None:
    """Copy what the folder lacks. A set that is there already is the user's, and gains no file."""
    source = _source()
    files = [file.relative_to(source) for pattern in _PATTERNS for file in source.glob(pattern) if file.is_file()]
    files.sort(key=lambda file: ".json" in file.suffix)  # These make a folder a set, so its files go in first.
    with disk.writing(folder):
        missing = [file for file in files if not (folder / file).exists() and not _in_a_set(folder, file)]
        for file in missing:
            disk.replace(folder / file, (source / file).read_bytes())


def template() -> str:
    return (_source() / "notebooks/template.ipynb").read_text(encoding="utf-8")


def _in_a_set(folder: Path, file: Path) -> bool:
    parent = file.parent.parent if file.parent.name == "files" else file.parent
    return Folder(folder / parent).holds_a_set()


def _source() -> Path:
    """A wheel carries the files inside the package. An editable install has them in the checkout."""
    package = Path(__file__).parents[1]
    return package / "course" if (package / "course").is_dir() else package.parent
