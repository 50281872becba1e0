"""Finds the long beginning that a run's chats share, so that the provider can cache it."""

from collections.abc import Sequence
from os.path import commonprefix
from typing import Any

from workbench.models.chat import Chat

LEAST_CHARACTERS = 2000
"""Providers cache nothing under several hundred tokens. A mark on too short a prefix is ignored, and costs nothing."""


def shared_beginning(chats: Sequence[Chat]) -> tuple[int, int] | None:
    """A chat's `shared`: the turn in which the common beginning ends, and how far into its text."""
    if len(chats) < 2:
        return None
    size, end = 0, None
    for place, turns in enumerate(zip(*(chat["messages"] for chat in chats), strict=False)):
        if any(turn["role"] != turns[0]["role"] or not isinstance(turn["content"], str) for turn in turns):
            break
        texts = list({turn["content"] for turn in turns})
        common = texts[0] if len(texts) == 1 else _before_a_break(commonprefix(texts), texts)  # noqa: RUF071
        if common.strip():
            size, end = size + len(common), (place, len(common))
        if len(texts) > 1:
            break
    return end if size >= LEAST_CHARACTERS else None


def _before_a_break(common: str, texts: Sequence[str]) -> str:
    """A block of only white space is refused, so every text keeps a word after the cut. No word is cut in two."""
    common = common[: min(len(text.rstrip()) for text in texts) - 1]
    line = common.rfind("\n")
    return common[: (line if line > 0.8 * len(common) else common.rfind(" ")) + 1]


def marked_turns(chat: Chat, lasting: bool = False) -> list[dict[str, Any]]:
    """The chat's turns, with the mark of the Messages API where the shared part ends.

    A `lasting` entry lives for an hour in place of five minutes, which a batch may well outlast.
    """
    (place, length), turns = chat["shared"], list(chat["messages"])
    head, tail = turns[place]["content"][:length], turns[place]["content"][length:]
    mark = {"type": "ephemeral", "ttl": "1h"} if lasting else {"type": "ephemeral"}
    blocks: list[dict[str, Any]] = [{"type": "text", "text": head, "cache_control": mark}]
    if tail:
        blocks.append({"type": "text", "text": tail})
    turns[place] = turns[place] | {"content": blocks}
    return turns
