"""Two texts word by word: a pair of outputs, or the prompts of two runs."""

from collections.abc import Mapping
from os.path import commonprefix
from typing import Any, NamedTuple

import regex
from rapidfuzz.distance import Levenshtein

from workbench.wording import quote

MAX_EDITS = 4_000
"""Bounds the search, so that its time grows with the texts' length and not with its square."""
CONTEXT = 120
_LEAST_SHARED, _LEAD_IN = 0.3, 16
# A word, a gap or any other sign. In scripts that have no spaces, each character stands alone.
_TOKEN = regex.compile(r"(?V1)[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]+|\s+|\X")
_TEXTS = {"system": "System prompt", "template": "Template"}


class Piece(NamedTuple):
    """A stretch of the earlier text, and what stands in its place in the later one."""

    old: str
    new: str


def pieces(old: str, new: str) -> list[Piece]:
    """Both texts whole, in stretches that are alternately shared and changed. Very unlike texts are one stretch."""
    a, b = _TOKEN.findall(old), _TOKEN.findall(new)
    edits = Levenshtein.distance(a, b, score_cutoff=MAX_EDITS)
    if edits > MAX_EDITS:
        return [Piece(old, new)]
    found: list[Piece] = []
    for step in Levenshtein.opcodes(a, b, score_hint=edits):
        piece = Piece("".join(a[step.src_start : step.src_end]), "".join(b[step.dest_start : step.dest_end]))
        # A shared gap between changed words would only chop one change into many.
        inner_gap = piece.old.isspace() and step.src_end < len(a) and step.dest_end < len(b)
        if found and found[-1].old != found[-1].new and (step.tag != "equal" or inner_gap):
            piece = Piece(*map(str.__add__, found.pop(), piece, strict=True))
        found.append(piece)
    return found


def telling(old: str, new: str) -> list[Piece]:
    """Their pieces, or none if the texts are the same, or so unlike that marking the changes would say nothing."""
    found = pieces(old, new) if old and new and old != new else []
    shared = sum(len(piece.old) for piece in found if piece.old == piece.new)
    return found if shared > _LEAST_SHARED * min(len(old), len(new)) and len(found) > 1 else []


def from_the_difference(old: str, new: str) -> tuple[str, str]:
    """For a cell that has room only for a text's beginning."""
    if (words := old.split()) != (others := new.split()):
        old, new = " ".join(words), " ".join(others)
    shared = commonprefix([old, new])  # noqa: RUF071
    if len(shared) <= 2 * _LEAD_IN or old == new:
        return old, new
    start = len(shared) - _LEAD_IN
    start += gap.end() if (gap := regex.search(r"\s+", shared[start:-1])) else 0
    return f"…{old[start:]}", f"…{new[start:]}"


def prompt_changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, list[Piece]]:
    """The texts that differ between two Prompts, with the middle of long shared stretches left out."""
    if not _prompts(old, new):
        return {}
    texts = {title: (old.get(name) or "", new.get(name) or "") for name, title in _TEXTS.items()}
    return {title: list(map(_elided, pieces(a, b))) for title, (a, b) in texts.items() if a != b}


def setting_changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """What else differs between two Prompts, such as the model."""
    if not _prompts(old, new):
        return []
    a, b = ({**target, **target.get("options", {})} for target in (old, new))
    names = [name for name in a | b if name not in (*_TEXTS, "options") and a.get(name) != b.get(name)]
    changed = [f"{name} changed" for name in names if name in ("tools", "schema")]
    return changed + [
        f"{name} {quote(a.get(name))} → {quote(b.get(name))}" for name in names if name not in ("tools", "schema")
    ]


def _prompts(*targets: Mapping[str, Any]) -> bool:
    return all("template" in target for target in targets)


def _elided(piece: Piece) -> Piece:
    if piece.old != piece.new or len(piece.old) <= 3 * CONTEXT:
        return piece
    text = f"{piece.old[:CONTEXT]} […] {piece.old[-CONTEXT:]}"
    return Piece(text, text)
