"""What git knows about a set's files. Nothing here changes the repository."""

import subprocess
from contextlib import suppress
from pathlib import Path


def branch_of(folder: Path) -> str | None:
    """What is checked out: a branch's name, or a commit. None outside a repository."""
    with suppress(OSError):
        if git := _git_folder(folder):
            return (git / "HEAD").read_text(encoding="utf-8").strip().removeprefix("ref: refs/heads/")
    return None


def is_at_work(folder: Path) -> bool:
    """In the middle of a checkout, the files may be one branch's while HEAD is still another's."""
    return bool((git := _git_folder(folder)) and (git / "index.lock").exists())


def user_name(folder: Path) -> str | None:
    with suppress(OSError, subprocess.CalledProcessError):
        return _git(folder / "set.json", "config", "user.name").decode(errors="replace").strip()
    return None


def sides_of(file: Path) -> tuple[bytes, bytes, bytes] | None:
    """The common ancestor, ours and theirs. One that lacks the file is empty. None if git has no conflict in it."""
    with suppress(OSError, subprocess.CalledProcessError):
        entries = (entry.split() for entry in _git(file, "ls-files", "--unmerged", "--", file.name).splitlines())
        if stages := {int(entry[2]): _git(file, "cat-file", "blob", entry[1].decode()) for entry in entries}:
            return stages.get(1, b""), stages.get(2, b""), stages.get(3, b"")
    return None


def _git_folder(folder: Path) -> Path | None:
    for parent in (folder, *folder.parents):
        if (git := parent / ".git").is_file():  # In a worktree or a submodule, it says where the real one is.
            return parent / git.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
        if git.exists():
            return git
    return None


def _git(file: Path, *arguments: str) -> bytes:
    return subprocess.run(["git", *arguments], cwd=file.parent, check=True, capture_output=True).stdout
