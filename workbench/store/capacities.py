"""How many calls at once each server could take, so that the set's next run starts there."""

from contextlib import suppress

import msgspec

from workbench.store import disk
from workbench.store.folder import Folder

_MOST_KEPT = 100


class Capacity(msgspec.Struct, frozen=True):
    calls: int
    refused: bool = False
    """The provider refused more."""
    found_full: bool = False
    """The server queued more."""


def known_capacities(folder: Folder) -> dict[str, Capacity]:
    """By the endpoint's key. They only save time, so a file that cannot be read is as good as none."""
    try:
        known = msgspec.json.decode(folder.capacities.read_bytes(), type=dict[str, Capacity])
    except OSError, ValueError:
        return {}
    return {key: capacity for key, capacity in known.items() if capacity.calls >= 1}


def remember(folder: Folder, key: str, capacity: Capacity) -> None:
    known = known_capacities(folder)
    if folder.local.exists() and known.pop(key, None) != capacity:
        latest = dict(list(known.items())[-_MOST_KEPT:]) | {key: capacity}
        with suppress(disk.CannotWrite):
            disk.replace(folder.capacities, msgspec.json.encode(latest))
