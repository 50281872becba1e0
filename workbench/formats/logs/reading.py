"""A log as cases, each with the conversations that began with it."""

import heapq
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from secrets import token_bytes
from typing import Any, Protocol

from workbench.cases import messages
from workbench.cases.answers import Answer
from workbench.cases.cells import unpacked
from workbench.cases.messages import File
from workbench.cases.schema import CRITERIA, Case, derive_id
from workbench.cases.values import digest
from workbench.errors import WorkbenchError
from workbench.formats.logs import conversations, langfuse, opentelemetry, spans
from workbench.formats.logs.conversations import Conversation
from workbench.formats.logs.personal import Placeholders, Redact
from workbench.formats.logs.records import Log
from workbench.formats.logs.rows import RowReader
from workbench.formats.logs.spans import Span
from workbench.formats.mapping import Columns
from workbench.formats.table import ALIASES, ANSWER, MAX_BYTES, Table, is_chat, refuse, spelled, uses_tools
from workbench.redaction import Secrets
from workbench.wording import count, joined, quote

SOURCE = "log: "
"""What the `source` of a case from a log begins with."""
Entry = Span | Conversation
_MOST_PROBLEMS = 1000
_MALFORMED = (ValueError, TypeError, KeyError, AttributeError, WorkbenchError)


@dataclass
class Logged:
    cases: dict[str, Case] = field(default_factory=dict)
    conversations: dict[str, list[Conversation]] = field(default_factory=dict)
    """By the id of their case."""
    notices: list[str] = field(default_factory=list)


class Destination(Protocol):
    """The set that a log is read for. A log's ids may happen to be those of its cases."""

    def current(self) -> Mapping[str, Case]: ...

    def placeholder_key(self) -> bytes: ...


class NoSet:
    def current(self) -> Mapping[str, Case]:
        return {}

    def placeholder_key(self) -> bytes:
        return token_bytes()


def is_log(table: Table) -> bool:
    """A file of plain chats, or one with criteria, is a file of cases: the last turn of each is what to answer."""
    meant = {ALIASES.get(spelled(name)) for name in table.columns}
    if table.own or not meant.isdisjoint((ANSWER, *CRITERIA)):
        return False
    for row in islice(table.rows(), 20):
        if _spans_in("", row) is not None or conversations.answered(row.get("response"))[1]:
            return True
        if isinstance(request := unpacked(row.get("request")), Mapping) and "messages" in request:
            return True
    columns = (
        cells
        for name, cells in table.columns.items()
        if len(cells)
        and is_chat(unpacked(cells[0]))
        and not ("input" in meant and ALIASES.get(spelled(name)) == "history")
    )
    return any(is_chat(chat := unpacked(cell)) and uses_tools(chat) for cells in columns for cell in cells)


def read_log(log: Log, columns: Columns, into: Destination, redact: Redact = True, sample: int | None = None) -> Logged:
    if sample is None and log.size > MAX_BYTES:
        raise WorkbenchError(f"{log.name} is over 1 GB. Import some of it, such as with sample=1000.")
    rows, found, known = RowReader(columns), Logged(), into.current()
    hide, blank, secrets = Placeholders(into.placeholder_key, redact), Placeholders(None, redact), Secrets()
    for conversation in _conversations(log, rows, sample, found.notices):
        hidden = _within(conversation, lambda data: hide.within(secrets.mask_data(data)))
        case = _opening(hidden) | hidden.fields
        id = conversation.id
        if id and id in known and id not in found.cases and not _may_be(known[id], case, is_named="id" in rows.asked):
            if "id" in rows.asked:
                raise WorkbenchError(
                    f"Nothing was imported: the id {id!r}, on {conversation.place}, belongs to a case with another "
                    "input. Leave id out of columns=, or import into another set."
                )
            id = None
        if id is None or hide.text(id) != id:
            id = _derived_id(conversation, case, blank, id and hide.text(id))
        found.cases.setdefault(id, {"source": SOURCE + log.name} | case | {"id": id})
        found.conversations.setdefault(id, []).append(hidden)
    if not found.cases:
        raise WorkbenchError(" ".join([f"{log.name} has no conversation.", *found.notices]))
    openings = (each.messages[each.opening - 1] for own in found.conversations.values() for each in own)
    if with_files := sum(any(isinstance(part, File) for part in opening.parts) for opening in openings):
        found.notices.append(
            f"Images and documents are not kept, and {count(with_files, 'conversation')} began with one."
        )
    if rows.unused:
        found.notices.append(
            f"Not used: {joined([quote(name, 30) for name in rows.unused], 8)}. "
            "columns= can name a recorded verdict as 'passed', an 'id' that repeats share, or what to keep in 'meta'."
        )
    found.notices.append(hide.notice())
    return found


def _may_be(known: Case, case: Case, is_named: bool) -> bool:
    """The same task opens with other words in another log. Two logs may also just number their rows alike."""
    return bool(known["input"] == case["input"] or (is_named and known.get("source", "").startswith(SOURCE)))


def _opening(conversation: Conversation) -> Case:
    """The system prompt is the application's, and no part of a case."""
    *earlier, first = conversation.messages[: conversation.opening]
    history = messages.written([message for message in earlier if message.role != "system"])
    return {"input": first.text or ""} | ({"history": history} if history else {})


def _derived_id(conversation: Conversation, case: Case, blank: Placeholders, own: str | None) -> str:
    """It depends on no detail and on no placeholder, so that it gives nothing away and is the same in every clone."""
    if own:
        return derive_id({"input": own})
    if (opening := _opening(conversation)).items() <= case.items():
        return derive_id(case)
    return derive_id(blank.within(opening))


def _within(conversation: Conversation, change: Callable[[Any], Any]) -> Conversation:
    told = Answer(conversation.messages, conversation.context, opening=0).masked(change, change)
    error, fields = change(conversation.error), change(conversation.fields)
    return replace(conversation, messages=told.messages, context=told.context, error=error, fields=fields)


def _spans_in(place: str, record: Any) -> Iterator[Span] | None:
    if not isinstance(record, Mapping):
        return None
    return opentelemetry.spans_in(place, record) or langfuse.spans_in(place, record)


def _entries(log: Log, rows: RowReader, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, Entry | None]]:
    """Each with a lot that all of one conversation's share, and that is the same each time.

    A row whose lot is plain to see is read only if it is wanted.
    """
    problems: list[str] = []
    records = ((place, each) for place, record in log.records() for each in _unwrapped(record))
    for number, (place, record) in enumerate(records):
        try:
            if (found := _spans_in(place, record)) is not None:
                yield from ((digest(span.trace), span) for span in found)
            elif (lot := rows.lot_of(number, record)) is not None:
                yield lot, rows.read(place, record) if is_wanted(lot) else None
            else:
                step = rows.read(place, record)
                yield digest([(each.text or "").strip() for each in step.messages[step.opening - 1 :][:2]]), step
        except _MALFORMED as error:
            cause = error if isinstance(error, ValueError | WorkbenchError) else f"it is malformed ({error!r})"
            problems.append(f"{place}: {str(cause).rstrip('.')}.")
            if len(problems) == _MOST_PROBLEMS:
                break
    rows.check_columns(log.name)
    refuse(log.name, problems)


def _unwrapped(record: Any) -> Sequence[Any]:
    """A page of an API's results has its rows in a list."""
    if isinstance(record, Mapping) and not record.keys() & {"messages", "input", "request"}:
        for name in ("data", "traces", "conversations", "rows", "items"):
            if isinstance(listed := record.get(name), list) and not conversations.is_turns(listed):
                return listed
    return [record]


def _conversations(log: Log, rows: RowReader, sample: int | None, notices: list[str]) -> list[Conversation]:
    chosen = None
    if sample is not None:
        lots = {
            lot for lot, each in _entries(log, rows, lambda _: False) if not isinstance(each, Span) or each.has_words
        }
        chosen = set(heapq.nsmallest(sample, lots))
        if len(chosen) < len(lots):
            notices.append(f"This is a sample of {len(chosen):,} from {len(lots):,}.")

    def is_wanted(lot: str) -> bool:
        return chosen is None or lot in chosen

    traces: dict[str, list[Span]] = {}
    logged = []
    for lot, entry in _entries(log, rows, is_wanted):
        if isinstance(entry, Span) and is_wanted(lot):
            traces.setdefault(entry.trace, []).append(entry)
        elif isinstance(entry, Conversation) and is_wanted(lot):
            logged.append(entry)
    silent = 0
    for own in sorted(traces.values(), key=lambda own: min(span.start for span in own)):
        try:
            found = spans.conversation_in(own)
        except ValueError as error:
            raise WorkbenchError(f"Nothing was read from {log.name}: {own[0].place}: {error}.") from None
        logged += [found] if found else []
        silent += found is None
    if silent:
        notices.append(
            f"Left out {count(silent, 'trace')} with no words. Have the instrumentation record message content."
        )
    whole = conversations.joined(logged)
    if len(whole) < len(logged):
        notices.append(f"{count(len(logged), 'request')} were steps of {count(len(whole), 'conversation')}.")
    if unopened := sum(not each.opening for each in whole):
        notices.append(f"Left out {count(unopened, 'conversation')} in which no user spoke.")
    return [each for each in whole if each.opening]
