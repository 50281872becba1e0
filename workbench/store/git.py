"""What git knows about a set's files. Nothing here changes the repository."""

import subprocess
from contextlib import suppress
from pathlib import Path


def branch_of(folder: Path) -> str | None:
    """What is checked out: a branch's reference, or a commit. None outside a repository."""
    with suppress(OSError):
        for parent in (folder, *folder.parents):
            if (git := parent / ".git").exists():
                if git.is_file():  # In a worktree or a submodule, it says where the real one is.
                    git = parent / git.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
                return (git / "HEAD").read_text(encoding="utf-8").strip().removeprefix("ref: refs/heads/")
    return None


def common_ancestor(file: Path) -> bytes | None:
    """The file before the two sides of a conflict parted. None if git does not have it down as conflicted."""
    with suppress(OSError, subprocess.CalledProcessError):
        stages = [entry.split()[1:3] for entry in _git(file, "ls-files", "--unmerged", "--", file.name).splitlines()]
        if stages:  # There is no first stage if each side made the file itself.
            return b"".join(_git(file, "cat-file", "blob", blob.decode()) for blob, stage in stages if stage == b"1")
    return None


def _git(file: Path, *arguments: str) -> bytes:
    return subprocess.run(["git", *arguments], cwd=file.parent, check=True, capture_output=True).stdout
