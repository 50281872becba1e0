"""Use it or report it. A reader lists the keys that it knows, and no other key is dropped in silence."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from workbench.cases.schema import Case
from workbench.formats.shapes import joined, unsupported
from workbench.formats.table import ALIASES, Row, Table, is_blank, spelled
from workbench.wording import quote


@dataclass(frozen=True)
class Keys:
    """The keys of one level of a tool's file, between spaces and as `spelled` writes them."""

    of: str
    """The level, for messages: "the file", "a test"."""
    honoured: str = ""
    harmless: str = ""
    """They bear neither on what is sent nor on the verdict."""
    reported: str = ""
    """They get a notice even where an unknown key would be unsupported."""

    def unused(self, given: Mapping[str, Any]) -> list[str]:
        known = f"{self.honoured} {self.harmless}".split()
        return [key for key, value in given.items() if spelled(key) not in known and not is_empty(value)]


@dataclass
class Source:
    """The file being read, and what its reader has to say. Only keys are named, since a value may be a credential."""

    table: Table
    input_column: str | None = None
    """The one that the user named."""
    _unused: dict[str, dict[str, None]] = field(default_factory=dict)
    _said: dict[str, None] = field(default_factory=dict)

    def say(self, notice: str) -> None:
        self._said[notice] = None

    def report(self, keys: Keys, given: Mapping[str, Any]) -> None:
        """A notice for each key that is not used."""
        for key in keys.unused(given):
            self._unused.setdefault(keys.of, {})[key] = None

    def report_columns(self, keys: Keys, row: Row) -> None:
        """As `report`, for a row whose other keys go on to be read as any file's columns are."""
        if unused := keys.unused(row):
            self.report(keys, {key: row[key] for key in unused if not self._is_ours(key)})

    def unmet(self, keys: Keys, given: Mapping[str, Any]) -> Case:
        """An unsupported check for each key that is not used, where it would probably decide the verdict."""
        unused = keys.unused(given)
        reported = [key for key in unused if spelled(key) in keys.reported.split()]
        self.report(keys, {key: given[key] for key in reported})
        return joined(*(unsupported(f"{key} in {keys.of}") for key in unused if key not in reported))

    def notices(self) -> list[str]:
        places = "; ".join(f"{quote(list(keys), 500).strip('[]')} in {of}" for of, keys in self._unused.items())
        unused = f"Not applied, though they may bear on what is sent or on the verdict: {places}."
        return [unused, *self._said] if places else list(self._said)

    def _is_ours(self, key: str) -> bool:
        return spelled(key) in ALIASES or spelled(key) == self.input_column


def is_empty(value: Any) -> bool:
    return (
        is_blank(value) or (isinstance(value, list | dict) and not value) or (type(value) is float and value != value)
    )


def listed(cell: Any) -> Any:
    """A DataFrame that was read from Parquet holds arrays where the file had lists."""
    return cell.tolist() if hasattr(cell, "tolist") else cell


def take(row: Row, name: str) -> Any:
    """Removes the key, in any spelling, and gives its value or None."""
    key = next((key for key in row if spelled(key) == name), None)
    return None if key is None or is_blank(value := row.pop(key)) else value
