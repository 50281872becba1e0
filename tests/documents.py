"""Small real files for cases to send."""

import random
from pathlib import Path

from PIL import Image


def image(name="a.png", colour="red", size=(40, 30), **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, colour).save(name, **options)
    return Path(name)


def noise(name, side, seed=0):
    """A PNG of about three bytes a pixel."""
    Image.frombytes("RGB", (side, side), random.Random(seed).randbytes(3 * side * side)).save(name, compress_level=0)
    return Path(name)


def pdf(name="a.pdf", pages=1):
    first, *others = [Image.new("RGB", (20, 30), "white") for _ in range(pages)]
    first.save(name, save_all=True, append_images=others)
    return Path(name)
