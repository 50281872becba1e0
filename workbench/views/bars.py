"""Bars as small pictures, for a page that has no script. Their names and counts stay text, beside them."""

from base64 import b64encode
from functools import lru_cache
from io import BytesIO

from workbench.views.html import COLOURS

_WIDTH, _HEIGHT = 400, 28
_TRACK, _WHISKER, _EARLIER = (128, 128, 128, 40), "#333333", "#8FC4E8"


def bar(value: float | None, low: float | None, high: float | None, end: float = 1, is_earlier: bool = False) -> str:
    """A `data:` address, or nothing if there is no value. The bar runs from 0 to `end`."""
    if value is None or value < 0 or end <= 0:
        return ""
    places = (
        round((_WIDTH - 1) * min(max(each, 0) / end, 1))
        for each in (value, value if low is None else low, high or value)
    )
    return _drawn(_EARLIER if is_earlier else COLOURS["pass"], *places)


@lru_cache(maxsize=1024)
def _drawn(colour: str, length: int, low: int, high: int) -> str:
    from PIL import Image, ImageDraw

    picture, middle = Image.new("RGBA", (_WIDTH, _HEIGHT), _TRACK), _HEIGHT // 2
    draw = ImageDraw.Draw(picture)
    if length:
        draw.rectangle((0, 0, length, _HEIGHT), colour)
    draw.rectangle((low, middle - 2, high, middle + 2), _WHISKER, "white")
    picture.save(file := BytesIO(), "PNG")
    return f"data:image/png;base64,{b64encode(file.getvalue()).decode()}"
