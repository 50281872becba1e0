"""A set's folder: where each file lives, the lock on it, and set.json."""

import json
import re
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.cases import matching
from workbench.cases.matching import Rules
from workbench.errors import WorkbenchError
from workbench.store import disk, merging
from workbench.wording import tell

if TYPE_CHECKING:
    from filelock import BaseFileLock

_GITIGNORE = b"""\
# Everything else is rebuilt from these files, or is local history.
/*
!/.gitignore
!/.gitattributes
!/cases.jsonl
!/set.json
!/marks.jsonl
!/pinned/
!/files/
.*.tmp
"""
_GITATTRIBUTES = b"""\
# Marks are only ever added, so two branches' can all be kept.
marks.jsonl merge=union
"""
_IGNORE_ALL = b"# This holds on every branch, even one from before the set existed.\n*\n"
_LOCK_SECONDS = 120


class Folder:
    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise WorkbenchError(
                f"{path} is a file, and a set is a folder. To import it: EvalSet('golden/my-set').extend({path.name!r})"
            )
        self.path = path
        self.cases_jsonl = path / "cases.jsonl"
        self.cases_parquet = path / "cases.parquet"
        self.set_json = path / "set.json"
        self.marks = path / "marks.jsonl"
        self.versions = path / "versions"
        self.runs = path / "runs"
        self.pinned = path / "pinned"
        self.files = path / "files"
        self.local = path / ".local"
        self.journal = self.local / "journal.jsonl"
        self.checkpoint = self.local / "checkpoint.jsonl"
        self.capacities = self.local / "capacities.json"
        self.origin: Folder | None = None
        """For a scratch copy: the set whose files it shares."""
        self.threads = threading.RLock()
        self._match: tuple[disk.Stamp, Rules] = None, {}
        self._upgraded: tuple[disk.Stamp, ...] = ()
        self._unwritten_settings: dict[str, Any] = {}

    def holds_a_set(self) -> bool:
        return any(file.exists() for file in (self.cases_jsonl, self.journal, self.set_json, self.cases_parquet))

    @property
    def is_away(self) -> bool:
        """The set has been here, and git has checked out a branch that does not have it."""
        return not self.set_json.exists() and not self.cases_jsonl.exists() and self.checkpoint.exists()

    def keep_out_of_git(self, directory: Path) -> None:
        """The set's own .gitignore goes away with its branch, and `git clean` would then delete what it covered."""
        if not (directory / ".gitignore").exists():
            disk.replace(directory / ".gitignore", _IGNORE_ALL)

    @cached_property
    def _processes(self) -> BaseFileLock:
        from filelock import FileLock

        return FileLock(self.local / "lock", timeout=_LOCK_SECONDS, thread_local=False)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the set against other threads and processes, creating the folder if need be."""
        with self.threads:
            with disk.writing(self.path):
                new = not (self.local / ".gitignore").exists()
                if new:
                    self.local.mkdir(parents=True, exist_ok=True)
                try:
                    self._processes.acquire(poll_interval=0.005)
                except TimeoutError:
                    raise WorkbenchError(
                        f"Another process has held {self.path} for {_LOCK_SECONDS} s. Wait for it or stop it."
                    ) from None
            try:
                if new:
                    self._set_up()
                yield
            finally:
                self._processes.release()

    def _set_up(self) -> None:
        """The last file shows that this was finished, so a first write that failed is taken up again."""
        if not self.journal.exists():
            self._furnish()
        for directory in (self.runs, self.versions, self.local):
            if directory.exists():
                self.keep_out_of_git(directory)

    def _furnish(self) -> None:
        for name, content in ((".gitignore", _GITIGNORE), (".gitattributes", _GITATTRIBUTES)):
            if not (self.path / name).exists():
                disk.replace(self.path / name, content)
        if not self.set_json.exists():
            self._write_settings(self.settings())
            self._unwritten_settings = {}

    def upgrade(self) -> None:
        """Called under the lock before a tracked file is changed. Reading or running a set leaves its format alone."""
        attributes = self.path / ".gitattributes"
        if self._upgraded == (stamp := (disk.stamp(self.set_json), disk.stamp(attributes))) and stamp[0]:
            return
        if not self.set_json.exists():
            self._furnish()
        # Format 1 had git keep both sides' lines of cases.jsonl too, which brings back what one side removed.
        if attributes.exists() and b"*.jsonl merge=union" in (rules := attributes.read_bytes()):
            rules = re.sub(rb"# Two branches that both add lines keep both\.\r?\n", b"", rules)
            disk.replace(attributes, re.sub(rb"(?m)^\*\.jsonl merge=union\r?\n?", _GITATTRIBUTES, rules))
        if (settings := self.settings())["format"] < disk.FORMAT:
            ignore = self.path / ".gitignore"
            lines = ignore.read_bytes().splitlines() if ignore.exists() else []
            # Where the user has rules of their own, ours would hide files that they track.
            if b"/*" in lines and b"!/files/" not in lines:
                lines.insert(lines.index(b"/*") + 1, b"!/files/")
                disk.replace(ignore, b"\n".join(lines), b"\n")
            elif not ignore.exists():
                disk.replace(ignore, _GITIGNORE)
            self._write_settings(settings | {"format": disk.FORMAT})
        self._upgraded = stamp

    def placeholder_key(self) -> bytes:
        """It stays on this machine. With it, whoever has the set could test guesses at what a placeholder hides."""
        with self.locked():
            if not (file := self.local / "placeholder.key").exists():
                disk.replace(file, secrets.token_bytes())
            return file.read_bytes()

    def settings(self) -> dict[str, Any]:
        if not self.set_json.exists():
            return {"format": disk.FORMAT, **self._unwritten_settings}
        try:
            if b"<<<<<<<" in self.set_json.read_bytes() and (merged := merging.merged_settings(self.set_json)):
                self._write_settings(merged)
                tell(f"Both branches' settings are merged, and {self.set_json} is ready for `git add` and to commit.")
            settings = {"format": disk.FORMAT, **json.loads(self.set_json.read_bytes())}
        except (ValueError, TypeError) as error:
            raise WorkbenchError(f"{self.set_json} is not a JSON object ({error}). Correct it in an editor.") from None
        disk.check_format(settings["format"], self.set_json)
        return settings

    @property
    def related(self) -> str | None:
        """Where cases have a value that makes them one family, such as "vars.document"."""
        return self.settings().get("related") or None

    @property
    def match(self) -> Rules:
        if self._match[0] != (stamp := disk.stamp(self.set_json)) or stamp is None:
            self._match = stamp, matching.checked(self.settings().get("match") or {})
        return self._match[1]

    def state_settings(self, **settings: Any) -> None:
        """As opening a set does. That makes no file on a branch without the set, where it would block a checkout."""
        if self.is_away:
            self._unwritten_settings |= settings
        else:
            self.update_settings(**settings)

    def update_settings(self, **changes: Any) -> None:
        with self.locked():
            self.upgrade()
            self._write_settings(self.settings() | changes)

    def _write_settings(self, settings: dict[str, Any]) -> None:
        disk.replace(self.set_json, json.dumps(settings, indent=2, ensure_ascii=False).encode(), b"\n")
