"""A case's files in a chat. They stay paths until the moment of the call, so a large set is never in memory."""

from base64 import b64encode
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any

from workbench.cases.files import MEDIA_TYPES, kind_of, title
from workbench.cases.messages import Turn
from workbench.cases.schema import Case
from workbench.cases.values import decoded
from workbench.errors import refuse_all
from workbench.models.chat import ChatModel
from workbench.redaction import Secrets

MB = 2**20
COMMON = (".jpg", ".png", ".gif", ".webp", ".pdf")
Block = dict[str, Any]


def with_files(text: str, paths: Sequence[Path], masked: bool = False) -> str | list[Block]:
    """A turn's content. Models do best with the files first. No name is sent, since it may give the answer away."""
    if not paths:
        return text
    attached: list[Block] = [{"type": "path", "path": path, "masked": masked} for path in paths]
    return [*attached, {"type": "text", "text": text}] if text.strip() else attached


def paths_in(turns: Iterable[Turn]) -> Iterator[Path]:
    for turn in turns:
        if isinstance(turn["content"], list):
            yield from (block["path"] for block in turn["content"] if _is_ours(block))


def inlined(turn: Turn, block_for: Callable[[Path], Block]) -> Turn:
    """`block_for` gives an image or a PDF in the provider's form. A turn with only text files becomes one text."""
    if not isinstance(turn["content"], list) or not any(map(_is_ours, turn["content"])):
        return turn

    def converted(block: Block) -> Block:
        if kind_of(block["path"]) != "text":
            return block_for(block["path"])
        text = decoded(block["path"].read_bytes()) or ""
        return {"type": "text", "text": f"<file>\n{Secrets().mask_data(text) if block['masked'] else text}\n</file>"}

    blocks = [converted(block) if _is_ours(block) else block for block in turn["content"]]
    only_text = all(block["type"] == "text" for block in blocks)
    return turn | {"content": "\n\n".join(block["text"] for block in blocks) if only_text else blocks}


def _is_ours(block: Any) -> bool:
    return isinstance(block, dict) and isinstance(block.get("path"), Path)


def base64_of(path: Path) -> tuple[str, str]:
    """Its media type and its content."""
    return MEDIA_TYPES[path.suffix], b64encode(path.read_bytes()).decode()


@dataclass(frozen=True)
class FileLimits:
    """What a provider takes in one request. Sizes are those of the files themselves."""

    suffixes: Collection[str] = COMMON
    image_bytes: float = inf
    total_bytes: float = inf
    images: float = inf
    pixels: tuple[float, float] = (inf, inf)
    """An image's longest side: in a request with up to 20 of them, and in one with more."""
    pages: float = inf

    def __call__(self, paths: Sequence[Path]) -> str | None:
        images = [path for path in paths if kind_of(path) == "image"]
        for path in paths:
            if kind_of(path) != "text" and path.suffix not in self.suffixes:
                taken = ", ".join([*self.suffixes, "text"])
                return f"{title(path.name)} is of a kind that it cannot take. It takes {taken}"
        longest = self.pixels[len(images) > 20]
        for path in images:
            if (size := path.stat().st_size) > self.image_bytes:
                return f"{title(path.name)} has {size / MB:.1f} MB, and the limit is {self.image_bytes / MB:g} MB"
            if longest < inf and (side := _longest_side(path)) > longest:
                return f"{title(path.name)} is {side:,} pixels long, and the limit is {longest:,}"
        if (size := sum(path.stat().st_size for path in paths)) > self.total_bytes:
            return f"its files have {size / MB:.1f} MB, and the limit is {self.total_bytes / MB:g} MB"
        if len(images) > self.images:
            return f"it has {len(images):,} images, and the limit is {self.images:,}"
        if self.pages < inf and (pages := sum(_pages(path) for path in paths if kind_of(path) == "pdf")) > self.pages:
            return f"its PDFs have {pages:,} pages, and the limit is {self.pages:,}"
        return None


def refuse_unsendable(model: ChatModel, who: str, cases: Iterable[Case]) -> None:
    fault_in = model.can.files
    faults = [
        f"case {case['id']!r}: {fault}." for case in cases if "files" in case and (fault := fault_in(case["files"]))
    ]
    if faults:
        refuse_all(
            f"Nothing was called, because {who}, {model.describe()['model']}, cannot be sent these files. "
            "Convert or shrink them, leave the cases out with where=, or use another model:",
            faults,
        )


def _longest_side(path: Path) -> int:
    from PIL import Image

    with suppress(OSError, Image.DecompressionBombError), Image.open(path) as image:
        return max(image.size)
    return 0  # The provider will say what is wrong with it.


def _pages(path: Path) -> int:
    from workbench.cases.pictures import open_pdf

    with open_pdf(path) as pdf:
        return len(pdf) if pdf else 0
