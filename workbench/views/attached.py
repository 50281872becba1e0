"""A case's files on a page. A picture is inside the page, so nothing is loaded."""

import io
from base64 import b64encode
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from workbench.cases import files
from workbench.cases.values import decoded
from workbench.redaction import Secrets
from workbench.wording import clip

THUMBNAIL, IN_A_REPORT, LEGIBLE = 72, 700, 1600
"""A picture's longest side, in pixels."""
_MOST_TEXT = 20_000


class Attached(NamedTuple):
    title: str
    picture: str | None = None
    text: str | None = None


def attached(path: Path, size: int) -> Attached:
    """With a size of 0, only its name."""
    title = files.title(path.name)
    if not path.exists():
        return Attached(f"{title} (missing from the set's files folder)")
    if not size:
        return Attached(title)
    if files.kind_of(path) == "text":
        return Attached(title, text=clip(Secrets().mask_data(decoded(path.read_bytes()) or ""), _MOST_TEXT))
    return Attached(title + (", page 1" if path.suffix == ".pdf" else ""), data_url(path, size))


def data_url(path: Path, size: int) -> str | None:
    return _drawn(path, size) if files.kind_of(path) != "text" and path.exists() else None


@lru_cache(maxsize=128)  # A stored file never changes.
def _drawn(path: Path, size: int) -> str | None:
    from workbench.cases.pictures import picture

    if (image := picture(path, size)) is None:
        return None
    image.save(jpeg := io.BytesIO(), "JPEG", quality=75)
    return f"data:image/jpeg;base64,{b64encode(jpeg.getvalue()).decode()}"
