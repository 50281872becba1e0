"""A model's text as its user would see it. HTML in it stays text, and no address in it is loaded or followed."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from markupsafe import Markup, escape

from workbench.cases.values import shallow_container
from workbench.scoring.phrases import locate

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_MOST_RENDERED, _AROUND = 100_000, 70
_PLAIN = {"paragraph_open", "paragraph_close", "inline", "text", "softbreak"}


def rendered(text: str) -> Markup | None:
    """JSON indented, or Markdown as HTML. None if the text is best shown as it is."""
    if len(text) > _MOST_RENDERED:
        return None
    if (data := shallow_container(text)) is not None:
        return (
            None if indented(data) == text else Markup('<div class="wb-text wb-code">{}</div>').format(indented(data))
        )
    if text.replace(" ", "").isalnum():
        return None
    tokens = _markdown().parse(text)
    if all(inner.type in _PLAIN for token in tokens for inner in (token, *(token.children or ()))):
        return None
    return Markup(_markdown().renderer.render(tokens, _markdown().options, {"addresses": []}))


def indented(value: Any) -> str:
    """Text stays as it is, unless it is JSON."""
    if isinstance(value, str) and (data := shallow_container(value)) is None:
        return value
    return json.dumps(data if isinstance(value, str) else value, ensure_ascii=False, indent=2)


@cache
def _markdown() -> MarkdownIt:
    from markdown_it import MarkdownIt

    def link_open(_: Any, tokens: Sequence[Token], at: int, __: Any, env: dict[str, Any]) -> str:
        env["addresses"].append("" if tokens[at].markup == "autolink" else tokens[at].attrs["href"])
        return "<u>"

    def link_close(_: Any, __: Any, ___: Any, ____: Any, env: dict[str, Any]) -> str:
        address = env["addresses"].pop()
        return Markup('</u> <span class="wb-quiet">({})</span>').format(address) if address else "</u>"

    def image(_: Any, tokens: Sequence[Token], at: int, *__: Any) -> str:
        about = " ".join(filter(None, (tokens[at].content, str(tokens[at].attrs["src"])[:200])))
        return Markup('<span class="wb-quiet">(image: {})</span>').format(about)

    markdown = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    for rule in (link_open, link_close, image):
        markdown.add_render_rule(rule.__name__, lambda *given, rule=rule: str.__str__(rule(*given)))
    return markdown


class Find(NamedTuple):
    """A phrase where it stands in a text."""

    before: str
    phrase: str
    after: str


def finds(text: str, phrases: Sequence[str]) -> Iterator[Find]:
    for start, end in _spans(text, phrases):
        before, after = text[max(start - _AROUND, 0) : start], text[end : end + _AROUND]
        yield Find("…" * (start > _AROUND) + before, text[start:end], after + "…" * (end + _AROUND < len(text)))


def marked(text: str, phrases: Sequence[str]) -> Markup:
    pieces, done = [], 0
    for start, end in _spans(text, phrases):
        if start >= done:
            pieces += [escape(text[done:start]), Markup("<mark>{}</mark>").format(text[start:end])]
            done = end
    return Markup("").join([*pieces, escape(text[done:])])


def _spans(text: str, phrases: Sequence[str]) -> list[tuple[int, int]]:
    return sorted(filter(None, (locate(text, phrase) for phrase in phrases)))
