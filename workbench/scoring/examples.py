"""Outputs that people have marked, of which a judge is shown those most like the one that it grades."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from workbench.cases.answers import Answer
from workbench.cases.schema import SENT, Case, used_fields
from workbench.cases.values import digest
from workbench.models.embeddings import embed
from workbench.wording import clip

SHOWN, _LONGEST = 4, 1500


class Example(NamedTuple):
    case: Case
    reply: str
    verdicts: dict[str, bool]
    """By criterion, or under "overall"."""
    note: str | None


class Kin(NamedTuple):
    """Of a set's cases as they are now."""

    held_out: Container[str]
    family: dict[str, int]


@dataclass(frozen=True)
class Examples:
    marked: Sequence[Example]
    kin: Callable[[], Kin]

    @cached_property
    def digest(self) -> str:
        return digest([(each.case["id"], *each[1:]) for each in self.marked])

    @cached_property
    def _vectors(self) -> Any:
        return embed([_text(each.case, each.reply) for each in self.marked])

    @cached_property
    def _requests(self) -> list[str]:
        return [_request(each.case) for each in self.marked]

    def nearest(self, case: Case, answer: Answer, kin: Kin) -> list[dict[str, Any]]:
        """Never of the same case, a copy or a relative of it, since the judge would be shown the answer."""
        request, family = _request(case), kin.family.get(case["id"], -1)
        allowed = [
            place
            for place, (id, sent) in enumerate(
                zip((each.case["id"] for each in self.marked), self._requests, strict=True)
            )
            if id != case["id"] and sent != request and kin.family.get(id) != family and id not in kin.held_out
        ]
        if len(allowed) > SHOWN:
            closeness = self._vectors @ embed(_text(case, "\n".join(answer.said)))[0]
            allowed.sort(key=lambda place: -closeness[place])
        return [_written(self.marked[place]) for place in allowed[:SHOWN]]


def _request(case: Case) -> str:
    return digest(used_fields(case, SENT))


def _text(case: Case, reply: str) -> str:
    return f"{clip(case['input'], 400)}\n{reply}"


def _written(example: Example) -> dict[str, Any]:
    marked = {name: "pass" if passed else "fail" for name, passed in example.verdicts.items()}
    shown = {"input": clip(example.case["input"], _LONGEST), "reply": clip(example.reply, _LONGEST), "marked": marked}
    return shown | ({"note": example.note} if example.note else {})
