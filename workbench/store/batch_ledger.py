"""The batches that have been paid for and not yet collected, so that no request is sent twice."""

from collections.abc import Collection
from pathlib import Path

from workbench.cases.values import decode, digest, encode
from workbench.store import disk
from workbench.store.folder import Folder


def outstanding(folder: Folder) -> dict[str, str]:
    """From each request's id to its batch's."""
    entries = (decode(path.read_bytes()) for path in sorted((folder.local / "batches").glob("*.json")))
    return {request: entry["batch"] for entry in entries for request in entry["requests"]}


def path_of(folder: Folder, batch: str) -> Path:
    return folder.local / "batches" / f"{digest(batch)}.json"


def enter(folder: Folder, batch: str, requests: Collection[str]) -> None:
    """With no requests left, the batch is forgotten."""
    path = path_of(folder, batch)
    if requests:
        disk.replace(path, encode({"batch": batch, "requests": list(requests)}))
    else:
        path.unlink(missing_ok=True)


def strike(folder: Folder, collected: Collection[str]) -> None:
    with folder.locked():
        left: dict[str, list[str]] = {}
        for request, batch in outstanding(folder).items():
            left.setdefault(batch, []).extend([request] * (request not in collected))
        for batch, requests in left.items():
            enter(folder, batch, requests)
