"""Whether a text contains a phrase: as it is written, or as a reader sees it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from html import unescape
from itertools import islice
from typing import TYPE_CHECKING, Any

from workbench.cases.values import dumps, shallow_container
from workbench.scoring.text import UNSPACED, searchable

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_MARKDOWN = 1_000_000
"""Characters: about twice the longest reply that a model can give."""
_MARKUP = re.compile(r"[*_`~\[<>\\&\u00a0\u2009\u202f]|\{,\}")
_BLOCK_TAG = re.compile(r"</?(?:br|p|div|li|t[dhr]|h\d)\b", re.IGNORECASE)
_TAG = re.compile("<[^<>]*>")
_GROUPED_OR_DECIMAL = re.compile(
    r"(?<![a-z0-9])(?<![0-9][.,])(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]+)?|[0-9]+\.[0-9]+|(?<![\w.])\.[0-9]+)"
    r"(?![0-9]|\.[0-9]|,[0-9]{3})"
)
_NUMBER_GOES_ON = re.compile(r"\d|\.\d|,\d{3}(?!\d)")
_MINUS_BEFORE = re.compile(r"""(?:^|[ (\[{=:,*_`<>~≈]|(?<![0-9])["']|(?<![0-9])(?<![0-9] )[$€£¥])-[$€£¥]?\Z""")
"""Anywhere else, as in "3-5 days" or "9 a.m.-5 p.m.", a dash is no sign."""
_AS_SPELLED = re.compile(r"[a-z] [0-9]+\.[0-9]|[0-9]\.[0-9]{2}0\b")
"""A phrase whose zeros may matter: "Python 3.10", or "10.000" with a point between the thousands."""
_THOUSANDS_MARK = re.compile(r"(?<=[0-9])(?:[\u00a0\u2009\u202f]|\{,\})(?=[0-9]{3}(?![0-9]))")  # The last is LaTeX's.


class TooLong(ValueError):
    pass


def missing(text: str, phrases: Iterable[str]) -> list[str]:
    """The phrases that are in neither the raw text nor the text as it is displayed."""
    raw = searchable(text)
    absent = [phrase for phrase in phrases if not contains(raw, phrase)]
    if absent and _MARKUP.search(text):
        seen = searchable(as_displayed(text))
        absent = [phrase for phrase in absent if not contains(seen, phrase)]
    return absent


def locate(text: str, phrase: str) -> tuple[int, int] | None:
    """Where the phrase first stands in the raw text: its own letters if they can be told, and otherwise its line."""
    if len(text) > MAX_MARKDOWN or missing(text, [phrase]):
        return None
    letters = r"[\W_]{0,8}".join(re.escape(letter) for letter in phrase if letter.isalnum()) or re.escape(phrase)
    for pattern in (re.escape(phrase), letters, r".+"):
        for found in islice(re.finditer(pattern, text, re.IGNORECASE), 1000):
            if not missing(text[max(found.start() - 3, 0) : found.end() + 4], [phrase]) or (
                pattern is letters and _MARKUP.search(found[0])
            ):
                return found.span()
    return None


@lru_cache(maxsize=1)  # Each criterion of a case asks for the same text.
def as_displayed(text: str) -> str:
    """Without Markdown's markup. Of JSON, each key and value on its own, with its escapes undone."""
    if len(text) > MAX_MARKDOWN:
        raise TooLong(f"the reply has over {MAX_MARKDOWN:,} characters, too many to read as Markdown. Ask for less")
    return _THOUSANDS_MARK.sub(",", "".join(map(_words, _markdown().parse(_unescaped(text)))))


def _unescaped(text: str) -> str:
    data = shallow_container(text)
    return text if data is None else "\n\n;\n\n".join(_leaves(data))


def _leaves(data: Any) -> Iterator[str]:
    if isinstance(data, dict):
        for key, item in data.items():
            yield key
            yield from _leaves(item)
    elif isinstance(data, list):
        for item in data:
            yield from _leaves(item)
    else:
        yield data if isinstance(data, str) else dumps(data)


def _words(token: Token) -> str:
    if token.children is not None:
        return "".join(map(_words, token.children))
    if token.type == "fence":
        return _unescaped(token.content) + "\n"
    if token.type == "html_inline":
        return unescape(_TAG.sub(lambda tag: " " if _BLOCK_TAG.match(tag[0]) else "", token.content))
    return f"{token.content}\n" if token.block or token.type.endswith("break") else token.content


@cache
def _markdown() -> MarkdownIt:
    from markdown_it import MarkdownIt

    # Models wrap Markdown in tags such as <answer>, inside which a block of HTML would leave it unread.
    return MarkdownIt("commonmark").enable("strikethrough").disable("html_block")


def contains(text: str, phrase: str) -> bool:
    """The text is in the form that `searchable` gives."""
    phrase, as_numbers = _sought(phrase)
    if as_numbers:
        text = _plain_numbers(text)
    start = text.find(phrase)
    while start >= 0:
        if _starts_well(text, start, phrase) and _ends_well(text, start + len(phrase), phrase):
            return True
        start = text.find(phrase, start + 1)
    return False


@lru_cache(maxsize=4096)
def _sought(phrase: str) -> tuple[str, bool]:
    phrase = searchable(phrase)
    as_numbers = any(map(str.isdigit, phrase)) and not _AS_SPELLED.search(phrase)
    return _plain_numbers(phrase) if as_numbers else phrase, as_numbers


def _plain_numbers(text: str) -> str:
    """One spelling for each number: "1,200.50" is "1200.5". A dotted series such as 1.10.2 is no number."""

    def plain(number: re.Match[str]) -> str:
        whole, _, fraction = number[0].replace(",", "").partition(".")
        return f"{whole or 0}.{fraction.rstrip('0')}".removesuffix(".")

    return _GROUPED_OR_DECIMAL.sub(plain, text)


def _in_a_word(character: str) -> bool:
    if character.isascii():
        return character.isalnum()
    return unicodedata.category(character)[0] in "LNM" and not UNSPACED.match(character)


def _starts_well(text: str, start: int, phrase: str) -> bool:
    if start == 0:
        return True
    before = text[start - 1]
    if phrase.removeprefix("-").lstrip("$€£¥")[:1].isdigit():
        if phrase[0] == "-":
            return not _in_a_word(before)
        if _MINUS_BEFORE.search(text, max(start - 3, 0), start):
            return False
        if before in ".," and text[max(start - 2, 0)].isdigit() and phrase[0].isdigit():
            return before == "," and not _NUMBER_GOES_ON.match(text, start - 1)
    return not (_in_a_word(phrase[0]) and _in_a_word(before))


def _ends_well(text: str, end: int, phrase: str) -> bool:
    if end == len(text) or text[end] == " ":
        return True
    if phrase[-1].isdigit():
        return not _NUMBER_GOES_ON.match(text, end)
    return not (_in_a_word(phrase[-1]) and _in_a_word(text[end])) or sum(map(str.isalpha, phrase)) > 3
