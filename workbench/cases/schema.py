"""The one description of a case. Validation, the table's columns and the Parquet schema all come from it."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, Literal

from workbench.cases import check_types, files, values
from workbench.errors import WorkbenchError, nearest

Case = dict[str, Any]
"""Field name to value, in the order of FIELDS, with empty fields left out. Never changed in place."""

Shape = Literal["text", "choice", "int", "float", "bool", "list", "json", "answer"]

LABELS = (
    *("accuracy", "instruction_following", "tone", "safety"),
    *("task_completion", "retrieval", "generation", "refusal"),
)
KINDS = ("happy", "edge", "adversarial", "off_topic", "regression")
DIFFICULTIES = ("easy", "medium", "hard")


@dataclass(frozen=True)
class Field:
    name: str
    group: Literal["sent", "code", "judge", "about"]
    shape: Shape
    clean: Callable[[Any], Any]
    help: str
    choices: tuple[str, ...] = ()


FIELDS = {
    field.name: field
    for field in (
        Field("id", "about", "text", values.name, "Never changed or reused"),
        Field("input", "sent", "text", values.text, "The text sent to the target. May be empty on purpose"),
        Field("history", "sent", "json", values.turns, "Earlier chat turns, each with a role and content"),
        Field("vars", "sent", "json", values.mapping, "Other named values for the template or function"),
        Field("files", "sent", "list", values.paths, "Images, PDFs or text files that go with the input"),
        Field("follow_ups", "sent", "list", values.phrases, "Further user turns, each sent after a reply"),
        Field("user_goal", "sent", "text", values.prose, "What a simulated user wants from the conversation"),
        Field("expected", "code", "answer", values.answer, "The right class, number, short value or JSON"),
        Field("must_contain", "code", "list", values.phrases, "Phrases that must all appear"),
        Field("must_not_contain", "code", "list", values.phrases, "Phrases that must not appear"),
        Field("min_words", "code", "int", values.whole_number, "The fewest words allowed"),
        Field("max_words", "code", "int", values.whole_number, "The most words allowed"),
        Field("checks", "code", "json", check_types.checks, "Further checks, each with a type"),
        Field("relevant", "code", "list", values.ids, "The ids of the passages that should be retrieved"),
        Field("rubric", "judge", "text", values.prose, "The expected behaviour, in words"),
        Field("reference", "judge", "text", values.prose, "A model answer, compared in meaning"),
        Field("tone", "judge", "text", values.prose, "The tone that the reply should have"),
        Field("refuse", "judge", "bool", values.truth, "True if it should decline, false if it must not"),
        Field("label", "about", "choice", values.choice(*LABELS), "The failure that this case watches for", LABELS),
        Field("category", "about", "choice", values.path, "The topic, as a path such as billing/refunds"),
        Field("kind", "about", "choice", values.choice(*KINDS), "What sort of case this is", KINDS),
        Field("difficulty", "about", "choice", values.choice(*DIFFICULTIES), "How hard it is", DIFFICULTIES),
        Field("source", "about", "choice", values.name, "Where it came from"),
        Field("tags", "about", "list", values.phrases, "Your own tags"),
        Field("notes", "about", "text", values.prose, "Anything a colleague should know"),
        Field("split", "about", "choice", values.split, "dev (the default) or holdout", ("dev", "holdout")),
        Field("reviewed", "about", "text", values.day, "The day it was last added, edited or reviewed"),
        Field("meta", "about", "json", values.mapping, "A file's other columns: kept and reported, never sent"),
    )
}
SHAPES: dict[str, Shape] = {name: field.shape for name, field in FIELDS.items()}
SENT = tuple(name for name, field in FIELDS.items() if field.group == "sent")
JUDGED = tuple(name for name, field in FIELDS.items() if field.group == "judge")
CRITERIA = tuple(name for name, field in FIELDS.items() if field.group in ("code", "judge"))
TESTED = (*SENT, *CRITERIA, "match")
"""What a result depends on. `match` is no field: a case gets it from its set's rules when it is run."""
TESTED_SHAPES: dict[str, Shape] = SHAPES | {"match": "json"}
_LATER_SENT = [name for name in SENT if name not in ("input", "history", "vars")]
SPECIALISED = ("files", "follow_ups", "user_goal", "relevant")
"""Fields that a plain text set never shows. Before they existed, a file's column of such a name went to meta."""


def field_named(name: str) -> Field:
    if name not in FIELDS:
        raise WorkbenchError(f"A case has no field {name!r}. {nearest(name, FIELDS)}")
    return FIELDS[name]


def clean_value(name: str, value: Any) -> Any:
    """The value as a case stores it, or None for an empty one."""
    field = field_named(name)
    try:
        return None if values.is_missing(value) else field.clean(value)
    except ValueError as error:
        raise WorkbenchError(f"{name}: {str(error).rstrip('.')}.".replace("?.", "?")) from None


def clean_fields(fields: Mapping[str, Any]) -> Case:
    """Validated values. An emptied field is kept as None, so that an edit can clear it."""
    return {name: clean_value(name, value) for name, value in fields.items()}


def check_whole(case: Case) -> None:
    """The rules that span fields, and that of a stored case's files."""
    for name in case.get("files") or ():
        if not files.is_stored(name):
            raise WorkbenchError(f"files: {name!r} is not in the set. Give it with .add(files=...) or in the table.")
    if "min_words" in case and case["min_words"] > case.get("max_words", case["min_words"]):
        raise WorkbenchError(
            f"min_words ({case['min_words']}) is above max_words ({case['max_words']}). Lower one or raise the other."
        )


DERIVED_ID = re.compile("[g-z][0-9a-f]{11}")


def derive_id(case: Case, occurrence: int = 0) -> str:
    """An id from what the case sends. It starts with a letter so that no spreadsheet reads it as a number."""
    sent = [case.get("input") or "", case.get("history"), case.get("vars"), occurrence]
    if not case.keys().isdisjoint(_LATER_SENT):
        contents = [files.digest_in(name) for name in case.get("files") or ()]
        sent += used_fields(case | {"files": contents or None}, _LATER_SENT)
    hashed = blake2b(values.encode(sent), digest_size=6).hexdigest()
    return "ghjkmnpqrstuvwxz"[int(hashed[0], 16)] + hashed[1:]


def used_fields(case: Mapping[str, Any], names: Iterable[str]) -> list[tuple[str, Any]]:
    """For a hash. A field that is added to FIELDS then changes nothing for the cases that do not use it."""
    return [(name, case[name]) for name in names if case.get(name) is not None]


def differing(one: Mapping[str, Any], other: Mapping[str, Any], names: Iterable[str]) -> list[str]:
    """The order of an object's keys is no difference."""
    pairs = ((name, one.get(name), other.get(name)) for name in names)
    return [name for name, a, b in pairs if a is not b and values.canonical(a) != values.canonical(b)]


def same_request(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Whether two cases, or results of them, send the same."""
    return one is other or not differing(one, other, SENT)


def same_criteria(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    return one is other or not differing(one, other, (*CRITERIA, "match"))


def has_criteria(case: Case) -> bool:
    """`relevant` gives metrics, and no verdict."""
    return any(name in case for name in CRITERIA if name != "relevant")


def subject(row: Mapping[str, Any]) -> str:
    """What a list calls a case: its input, or else what it does send."""
    names = values.decode(sent) if isinstance(sent := row.get("files"), str) else sent
    return str(row.get("input") or row.get("user_goal") or ", ".join(map(files.title, names or ())))


def is_under(category: str | None, topic: str) -> bool:
    return category is not None and (category == topic or category.startswith(topic + "/"))


class CaseView(Mapping[str, Any]):
    """A case as your own checks and filters see it: `case.label` or `case["label"]`, None when empty."""

    def __init__(self, case: Case) -> None:
        self._case = case

    def __getitem__(self, name: str) -> Any:
        shape = SHAPES[name]
        if shape == "list" or name in ("history", "checks"):
            return deepcopy(self._case.get(name, []))
        if shape == "json":
            return deepcopy(self._case.get(name, {}))
        return deepcopy(self._case.get(name, "dev" if name == "split" else None))

    def __getattr__(self, name: str) -> Any:
        if name not in FIELDS:
            raise AttributeError(f"A case has no field {name!r}. {nearest(name, FIELDS)}")
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(FIELDS)

    def __len__(self) -> int:
        return len(FIELDS)

    def __repr__(self) -> str:
        return f"Case({', '.join(f'{name}={value!r}' for name, value in self._case.items() if name in FIELDS)})"
