"""An image, or a PDF's first page, as a picture."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pypdfium2
from PIL import Image, ImageOps

_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "TIFF", "BMP")
_pdfium = threading.Lock()  # It crashes if two threads use it, even on different files.


@contextmanager
def open_pdf(path: Path) -> Iterator[pypdfium2.PdfDocument | None]:
    """None for one that is damaged, or locked with a password."""
    with _pdfium:
        try:
            pdf = pypdfium2.PdfDocument(path)
        except pypdfium2.PdfiumError, OSError:
            yield None
        else:
            try:
                yield pdf
            finally:
                pdf.close()


def picture(path: Path, longest: int) -> Image.Image | None:
    """Upright, on white, and at most so many pixels long. None if it cannot be drawn."""
    with suppress(OSError, ValueError, Image.DecompressionBombError, pypdfium2.PdfiumError):
        if path.suffix == ".pdf":
            with open_pdf(path) as pdf:
                return pdf[0].render(scale=longest / max(pdf[0].get_size())).to_pil().convert("RGB") if pdf else None
        with Image.open(path, formats=_FORMATS) as image:
            image.thumbnail((longest, longest))
            upright = ImageOps.exif_transpose(image).convert("RGBA")
            return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
    return None
