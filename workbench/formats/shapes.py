"""Cells that hold more than one field, such as a chat or an answer of unknown sort, and the columns that have them."""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeGuard

from workbench.cases import messages, values
from workbench.cases.cells import from_cell, unpacked
from workbench.cases.messages import source_of
from workbench.cases.schema import CRITERIA, Case
from workbench.formats.mapping import Layout
from workbench.formats.table import ALIASES, ANSWER, Table, is_blank, spelled, uses_tools
from workbench.formats.table import is_chat as is_chat
from workbench.wording import quote

_EXAMPLE_ROLES = {"example_user": "user", "example_assistant": "assistant"}
_FILE_PARTS = ("image", "image_url", "document", "file")
_WORD_RANGE = re.compile(
    r"(?:(?:between )?(?P<least>\d+) ?(?:-|–|to|and|,) ?(?P<most>\d+)"
    r"|(?P<under>under|<|less than|fewer than) ?(?P<limit>\d+)|(?:max|at most|up to|<=|≤)? ?(?P<top>\d+)"
    r"|(?:min|at least|>=|≥) ?(?P<floor>\d+))(?: ?words?)?"
)
PROSE_SHARE = 0.3
"""With this share of sentences, a column's short answers are free text too."""
Parse = Callable[[Any], Case]


def unsupported(what: str) -> Case:
    """A criterion that we cannot apply. Its case is an error, and never a pass, until someone deals with it."""
    return {"checks": [{"type": "unsupported", "what": what}]}


def joined(*parts: Case) -> Case:
    """Criteria from several places add up."""
    case: Case = {}
    for name, value in (item for part in parts for item in part.items()):
        before: Any = case.get(name)
        if is_blank(before):
            case[name] = value
        elif name in ("checks", "must_contain", "must_not_contain", "tags", "history", "files"):
            case[name] = [*before, *(value or ())]
        elif name in ("meta", "vars"):
            case[name] = before | (value or {})
        elif name in ("rubric", "reference", "notes") and value not in (None, before):
            case[name] = f"{before}\n{value}"
        elif not is_blank(value):
            case[name] = value
    return case


def chat(turns: Sequence[dict[str, Any]]) -> Case:
    """The last turn to be answered is the input. What was answered then is kept, and is no criterion."""
    plain = [
        {"role": _EXAMPLE_ROLES.get(str(turn.get("name")), turn["role"]), "content": turn.get("content")}
        for turn in turns
    ]
    if uses_tools(turns):
        plain = messages.written(messages.read(turns))
    last = max((at for at, turn in enumerate(plain) if turn["role"] not in ("assistant", "tool")), default=None)
    if last is None:
        raise ValueError("the chat has no turn to answer. End it with a user's turn")
    content, sent = plain[last]["content"], Case()
    if isinstance(content, list):
        texts = [part["text"] for part in content if isinstance(part, dict) and isinstance(part.get("text"), str)]
        sources = [source_of(part) for part in content if isinstance(part, dict) and part.get("type") in _FILE_PARTS]
        if len(texts) + len(sources) < len(content) or None in sources:
            raise ValueError("the last turn holds something other than text, images and documents. Remove the case")
        content, sent = "\n".join(texts), {"files": sources} if sources else {}
    earlier = (part for turn in plain[:last] if isinstance(turn["content"], list) for part in turn["content"])
    if any(isinstance(part, dict) and isinstance(part.get("image") or part.get("document"), str) for part in earlier):
        sent |= unsupported("a file in an earlier turn")
    reply = {"meta": {"output": plain[-1]["content"]}} if plain[last + 1 :] else {}
    return {"input": content, "history": plain[:last], **sent, **reply}


def is_answered(cell: Any) -> bool:
    """It is a chat that goes on after the user's last turn."""
    turns = unpacked(cell)
    return is_chat(turns) and turns[-1]["role"] in ("assistant", "tool")


def request(cell: Any, as_text: bool) -> Case:
    """What an input's cell holds if that is a chat, or an object with the question in it. Otherwise nothing."""
    value = cell if as_text else unpacked(cell)
    if is_chat(value):
        return chat(value)
    asked = [key for key in value if ALIASES.get(spelled(key)) == "input"] if isinstance(value, dict) else []
    # Text may be the very JSON to be sent, as {"query": ...} is.
    if len(asked) != 1 or (isinstance(cell, str) and list(value) not in (["question"], ["messages"])):
        return {}
    inner, others = value[asked[0]], {key: item for key, item in value.items() if key != asked[0]}
    sent = chat(inner) if is_chat(inner) else {"input": inner} if isinstance(inner, str) else {}
    return sent and sent | {"vars": others or None}


def is_criteria(value: Any) -> TypeGuard[dict[str, Any]]:
    return isinstance(value, dict) and any(spelled(key) in ("must_contain", "must_not_contain") for key in value)


def criteria(expected: dict[str, Any]) -> Case:
    """{"category": "shipping", "must_contain": [...]}. The category must appear in the output too."""
    parts = []
    for key, value in expected.items():
        name = ALIASES.get(spelled(key))
        if name == "category" and not is_blank(value):
            parts.append({"category": value, "must_contain": values.phrases(value)})
        elif name in ("must_contain", "must_not_contain"):
            parts.append({name: values.phrases(value)})
        elif not is_blank(value):
            parts.append({name: from_cell(name, value)} if name in CRITERIA else unsupported(f"{key}: {quote(value)}"))
    return joined(*parts)


def answer(value: Any, column: str, as_prose: bool) -> Case:
    """OpenAI Evals and Inspect list the answers that they accept. Anywhere else, a list is the answer."""
    if isinstance(value, list) and spelled(column) in ("ideal", "target"):
        if len(value) > 1 and any(map(values.is_prose, value)):
            return {"reference": "Any one of:\n" + "\n".join(f"- {values.text(option)}" for option in value)}
        if len(value) > 1:
            return {"checks": [{"type": "one_of", "values": value}]}
        value = value[0] if value else None
    structured = isinstance(value, dict | list)
    return {"reference" if values.is_prose(value) or (as_prose and not structured) else "expected": value}


def word_range(value: Any) -> Case:
    if isinstance(value, dict) and value.keys() <= {"min", "max"}:
        return {"min_words": value.get("min"), "max_words": value.get("max")}
    typed = re.sub(r"(?<=\d),(?=\d{3}\b)", "", value) if isinstance(value, str) else values.text(value)
    if not (found := _WORD_RANGE.fullmatch(" ".join(typed.lower().strip("[]()").split()))):
        return unsupported(f"expected_length: {quote(value)}")
    most = int(found["limit"]) - 1 if found["under"] else found["most"] or found["top"]
    return {"min_words": found["least"] or found["floor"], "max_words": most}


def compound_columns(table: Table, layout: Layout) -> dict[str, Parse]:
    """How to read a cell of each. The layout is left with the columns that feed one field."""
    found: dict[str, Parse] = {}
    if any(type(cell) is not str or cell[:1] in "[{" for cell in table.columns[layout.fields["input"]]):
        found[layout.fields["input"]] = lambda cell: request(cell, as_text=not table.cells)
    for column in [column for column in layout.gathered["meta"] if spelled(column) == "expected_length"]:
        layout.gathered["meta"].remove(column)
        found[column] = lambda cell: {} if is_blank(cell) else word_range(cell)
    return found | _answers(table, layout)


def _answers(table: Table, layout: Layout) -> dict[str, Parse]:
    if (name := ANSWER if ANSWER in layout.fields else "expected") not in layout.fields:
        return {}
    cells = table.columns[column := layout.fields.pop(name)]
    texts = {cell for cell in cells if type(cell) is str and cell.strip()}
    sentences = sum(map(values.is_prose, texts))
    as_prose = sentences >= PROSE_SHARE * len(texts) > 0
    if name == "expected" and as_prose and not table.in_memory:
        hint = f"To compare them in meaning, {table.interface.assign(column, 'reference')}."
        table.notices.append(f"{column!r} holds sentences, which only the same words would match. {hint}")
    if not set(map(type, cells)) & {dict, list} and not any(text.lstrip()[0] in "{[" for text in texts):
        if name == "expected" or not sentences:
            layout.fields = {"expected": column} | layout.fields
            return {}
        if as_prose and "reference" not in layout.fields:
            layout.fields["reference"] = column
            return {}

    def parse(cell: Any) -> Case:
        as_typed = name != ANSWER and (table.in_memory or not table.cells) and not values.container(str(cell))
        value = cell if as_typed else unpacked(cell)
        if is_criteria(value):
            return criteria(value)
        return answer(value, column, as_prose) if name == ANSWER else {"expected": value}

    return {column: parse}
