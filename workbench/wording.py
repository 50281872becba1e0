"""How numbers and values are written for people, the same everywhere."""

import math
import os
import sys
from collections import Counter

LISTED = 10


def count(n: int, noun: str, plural: str | None = None) -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def percent(rate: float) -> str:
    """One decimal at most, and never a rounded 0% or 100%."""
    shown = min(max(rate * 100, 0.1), 99.9) if 1e-9 < rate < 1 - 1e-9 else rate * 100
    return f"{shown:.1f}".removesuffix(".0") + "%"


def points(difference: float) -> str:
    return f"{difference * 100:+.1f}".removesuffix(".0")


def figure(value: float) -> str:
    """Three significant digits, or a whole number if that has more."""
    if not 1e-9 < abs(value) < 1e15:
        return f"{value + 0:.3g}"
    decimals = max(0, 2 - math.floor(math.log10(abs(value))))
    return f"{value:,.{decimals}f}".rstrip("0").rstrip(".") if decimals else f"{value:,.0f}"


def joined(names: list[str], most: int = 4) -> str:
    """ "a, b and c", or "a, b, c, d and 5 more"."""
    shown = names if len(names) <= most + 1 else [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def shortened(names: list[str], length: int) -> list[str]:
    """Long names lose their middle. Those that would then look alike keep the part where they differ."""

    def around(name: str, at: int) -> str:
        start = max(0, min(at - length // 4, len(name) - length + 1))
        return clip(("…" if start else "") + name[start:], length)

    short = {n: n if len(n) <= length else f"{n[: length // 2 - 1]}…{n[-length // 2 :]}" for n in names}
    alike: dict[str, list[str]] = {}
    for name, written in short.items():
        alike.setdefault(written, []).append(name)
    for group in (group for group in alike.values() if len(group) > 1):
        at = len(os.path.commonprefix(group))  # noqa: RUF071
        short |= {name: around(name, at) for name in group}
    taken = Counter(short.values())
    return [short[name] if taken[short[name]] == 1 else name for name in names]


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or amount == 0 else f"${amount:.4f}" if amount >= 0.0001 else "<$0.0001"


def seconds(duration: float) -> str:
    return f"{duration:.1f} s" if duration >= 1 else f"{duration * 1000:.0f} ms" if duration >= 0.001 else "<1 ms"


def clip(text: str, length: int = 80) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def quote(value: object, length: int = 80) -> str:
    return repr(clip(value, length)) if isinstance(value, str) else clip(repr(value), length)


def listing(heading: str, lines: list[str], size: int = 0) -> str:
    """The first few lines under a heading. `size` is how many there would be with those of the hold-out."""
    listed = lines[:LISTED]
    if rest := max(size, len(lines)) - len(listed):
        listed.append(f"… and {rest:,} more" if listed else "They are held out, and not shown.")
    return "\n  ".join([heading, *listed])


def tell(notice: str) -> None:
    """Print a notice: as plain output in a notebook, and clear of piped output in a terminal."""
    print(notice, file=sys.stdout if in_notebook() else sys.stderr)


def in_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")
