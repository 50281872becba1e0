"""When two texts are the same answer, and how many words one has."""

import re
import unicodedata
from collections.abc import Hashable, Iterator
from decimal import Decimal

_QUOTES = {'"': '"', "'": "'", "`": "`", "«": "»", "「": "」", "„": '"'}
_WRAPPERS = _QUOTES | {"*": "*", "_": "_"}
_DASHES, _INVISIBLE = "−\u2010\u2012–", "\u00ad\u200b\u2060\ufeff"
_TYPOGRAPHY = str.maketrans("‘’“”" + _DASHES, "''\"\"" + "-" * len(_DASHES), _INVISIBLE)
_NOT_RAISED = re.compile("[^²³¹⁰-₟]+")  # NFKC would turn 10² into 102.
_NUMBER = re.compile(r"[+-]?(?:(?:0|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*)(?:\.\d+)?|\.\d+)(?:e[+-]?\d{1,3})?", re.ASCII)
_HAN_AND_KANA = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# Thai, Lao, Tibetan, Burmese and Khmer have no spaces either, and Korean joins its particles to the word.
UNSPACED = re.compile(f"[{_HAN_AND_KANA}\u0e00-\u109f\u1780-\u17ff\uac00-\ud7af]")
_IDEOGRAPH = re.compile(f"([{_HAN_AND_KANA}])")


def fold(text: str) -> str:
    if not text.isascii():
        text = _NOT_RAISED.sub(lambda part: unicodedata.normalize("NFKC", part[0]), text).translate(_TYPOGRAPHY)
    return text.casefold()


def bare(text: str) -> str:
    """Without wrapping quotes or emphasis, or a final full stop, in whichever order they come."""
    *_, innermost = _unwrapped(text, _WRAPPERS)
    return innermost


def _unwrapped(text: str, wrappers: dict[str, str]) -> Iterator[str]:
    """The text, and what is left as each layer comes off."""
    text, stop_dropped = fold(text).strip(), False
    for _ in range(12):
        yield text
        if len(text) > 2 and wrappers.get(text[0]) == text[-1]:
            if text[0] == "`":
                wrappers = _QUOTES  # In code, stars and underscores are no emphasis.
            text = text[1:-1].strip()
        elif len(text) > 1 and text[-1] in ".。" and not stop_dropped:
            text, stop_dropped = text[:-1].strip(), True
        else:
            break


def as_number(bare_text: str) -> Decimal | None:
    return Decimal(bare_text.replace(",", "")) if _NUMBER.fullmatch(bare_text) else None


def answer_key(text: str) -> Hashable:
    """For grouping texts that give one answer."""
    return _as_key(bare(text))


def _as_key(bare_text: str) -> Hashable:
    amount = bare_text.lstrip("$€£¥").rstrip("%€ ")
    return bare_text if (number := as_number(amount)) is None else (bare_text.replace(amount, "#"), number)


def same_answer(output: str, expected: str, emphasis: bool = True) -> bool:
    """An output may add emphasis. Stars and underscores in what is expected, as in `__init__`, are part of it."""
    if output == expected:
        return True
    *_, wanted = _unwrapped(expected, _QUOTES)
    return _as_key(wanted) in map(_as_key, _unwrapped(output, _WRAPPERS if emphasis else _QUOTES))


def searchable(text: str) -> str:
    """A form in which case, line breaks and runs of spaces do not matter."""
    return " ".join(fold(text).split())


def count_words(text: str) -> int:
    """A lone dash or bullet is no word. Each Chinese or Japanese character is one."""
    return sum(any(map(str.isalnum, word)) for word in _IDEOGRAPH.sub(r" \1 ", text).split())
