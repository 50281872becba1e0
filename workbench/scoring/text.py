"""When two texts are the same answer, when one contains a phrase, and how many words it has."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

_WRAPPERS = {'"': '"', "'": "'", "`": "`", "*": "*", "_": "_", "«": "»", "「": "」", "„": '"'}
_TYPOGRAPHY = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "−": "-"})
_NOT_RAISED = re.compile("[^²³¹⁰-₟]+")  # NFKC would turn 10² into 102.
_NUMBER = re.compile(r"[+-]?(?:(?:0|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*)(?:\.\d+)?|\.\d+)(?:e[+-]?\d{1,3})?", re.ASCII)
_NUMBER_GOES_ON = re.compile(r"\d|\.0*[1-9]|\.\d+\.\d|,\d{3}(?!\d)")
_HAN_AND_KANA = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# Thai, Lao, Tibetan, Burmese and Khmer have no spaces either, and Korean joins its particles to the word.
_UNSPACED = re.compile(f"[{_HAN_AND_KANA}\u0e00-\u109f\u1780-\u17ff\uac00-\ud7af]")
_IDEOGRAPH = re.compile(f"([{_HAN_AND_KANA}])")


def fold(text: str) -> str:
    if not text.isascii():
        text = _NOT_RAISED.sub(lambda part: unicodedata.normalize("NFKC", part[0]), text).translate(_TYPOGRAPHY)
    return text.casefold()


def bare(text: str) -> str:
    """Without wrapping quotes or emphasis, or a final full stop, in whichever order they come."""
    text, stop_dropped = fold(text).strip(), False
    for _ in range(12):
        if len(text) > 2 and _WRAPPERS.get(text[0]) == text[-1]:
            text = text[1:-1].strip()
        elif len(text) > 1 and text[-1] in ".。" and not stop_dropped:
            text, stop_dropped = text[:-1].strip(), True
        else:
            break
    return text


def as_number(bare_text: str) -> Decimal | None:
    return Decimal(bare_text.replace(",", "")) if _NUMBER.fullmatch(bare_text) else None


def answer_key(text: str) -> str | Decimal:
    """Equal for texts that are the same answer."""
    return key if (number := as_number(key := bare(text))) is None else number


def same_answer(output: str, expected: str) -> bool:
    return output == expected or answer_key(output) == answer_key(expected)


def searchable(text: str) -> str:
    """The form in which `contains` takes its text: case, line breaks and runs of spaces do not matter."""
    return " ".join(fold(text).split())


_searchable_phrase = lru_cache(maxsize=4096)(searchable)


def contains(text: str, phrase: str) -> bool:
    phrase = _searchable_phrase(phrase)
    start = text.find(phrase)
    while start >= 0:
        if _starts_well(text, start, phrase) and _ends_well(text, start + len(phrase), phrase):
            return True
        start = text.find(phrase, start + 1)
    return False


def _in_a_word(character: str) -> bool:
    if character.isascii():
        return character.isalnum()
    return unicodedata.category(character)[0] in "LNM" and not _UNSPACED.match(character)


def _starts_well(text: str, start: int, phrase: str) -> bool:
    if start == 0 or not _in_a_word(phrase[0]):
        return True
    before = text[start - 1]
    if before in ".,-" and phrase[0].isdigit():
        earlier = text[start - 2] if start > 1 else " "
        if before == ",":
            return not (earlier.isdigit() and re.match(r"\d{3}(?!\d)", text[start : start + 4]))
        return not (earlier in " ($" or (before == "." and earlier.isdigit()))
    return not _in_a_word(before)


def _ends_well(text: str, end: int, phrase: str) -> bool:
    if end == len(text) or text[end] == " ":
        return True
    if phrase[-1].isdigit():
        return not _NUMBER_GOES_ON.match(text, end)
    return not (_in_a_word(phrase[-1]) and _in_a_word(text[end])) or sum(map(str.isalpha, phrase)) > 3


def count_words(text: str) -> int:
    """A lone dash or bullet is no word. Each Chinese or Japanese character is one."""
    return sum(any(map(str.isalnum, word)) for word in _IDEOGRAPH.sub(r" \1 ", text).split())
