"""The files that a case sends. A case holds their stored names, such as `receipt.3fa2c19b07d4e856.jpg`."""

import re
from hashlib import sha256
from pathlib import PurePath
from typing import Literal

from workbench.cases.values import decoded

Kind = Literal["image", "pdf", "text"]
MAX_BYTES = 100 * 2**20
MEDIA_TYPES = {
    ".jpg": "image/jpeg",
    ".pdf": "application/pdf",
    ".tif": "image/tiff",
    **{f".{name}": f"image/{name}" for name in ("png", "gif", "webp", "bmp", "heic", "avif")},
}
_STORED = re.compile(r"(?P<stem>[\w-]{1,40})\.(?P<digest>[0-9a-f]{16})(?P<suffix>\.[a-z0-9]{1,8})")


def content_digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:16]


def stored_name(name: str, data: bytes) -> str:
    """Its suffix goes by the content, since a provider rejects a PNG that is said to be a JPEG."""
    path = PurePath(title(name))
    stem = re.sub(r"[^\w-]+", "-", path.stem).strip("-")[:40] or "file"
    return f"{stem}.{content_digest(data)}{_suffix(path.suffix.lower(), data)}"


def _suffix(given: str, data: bytes) -> str:
    import filetype

    if not data:
        raise ValueError("it is empty. Leave it out")
    if data.startswith(b"version https://git-lfs.github.com/spec/"):
        raise ValueError("it is a Git LFS pointer, and not the file itself. Fetch that with `git lfs pull`")
    found = f".{filetype.guess_extension(data)}"
    if found in MEDIA_TYPES and (found == ".pdf" or b"\0" in data):  # A text may begin "BM".
        return found
    if given in (*MEDIA_TYPES, ".jpeg", ".tiff"):
        raise ValueError(f"its content is not that of a {given} file. Save it again")
    if (text := decoded(data)) is None or "\0" in text:
        raise ValueError("it is not an image, a PDF or text. Save it as one of those")
    return given if re.fullmatch(r"\.[a-z0-9]{1,8}", given) else ".txt"


def is_stored(name: str) -> bool:
    return _STORED.fullmatch(name) is not None


def digest_in(name: str) -> str:
    return found["digest"] if (found := _STORED.fullmatch(name)) else name


def title(name: str) -> str:
    """For people: the name without the digest."""
    return found["stem"] + found["suffix"] if (found := _STORED.fullmatch(name)) else name


def kind_of(path: PurePath) -> Kind:
    return "pdf" if path.suffix == ".pdf" else "image" if path.suffix in MEDIA_TYPES else "text"
