"""Sends calls as Message Batches, at half the price. A ledger keeps any from being paid for twice."""

import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, wait
from pathlib import Path
from time import monotonic
from typing import Any

from workbench.cases.values import decode, digest, encode
from workbench.errors import WorkbenchError
from workbench.models import loop
from workbench.models.chat import Chat
from workbench.models.claude import Claude
from workbench.running import faults
from workbench.running.attempt import Attempt
from workbench.store import disk
from workbench.store.folder import Folder
from workbench.wording import count, tell

MOST_REQUESTS, MOST_BYTES = 100_000, 200 * 2**20
_FIRST_PAUSE, _LONGEST_PAUSE, _MOST_FAULTS, _LONGEST_CREATION = 0.1, 30, 15, 120
_UNCERTAIN = "It may have been accepted: look in the provider's console before you run this again."


class BatchFault(Exception):
    """One request of a batch errored, expired or was cancelled."""


class BatchLane:
    """Nothing is sent until `ready`, so that a stage fed one output at a time still makes one batch."""

    backed_up, wait = False, None

    def __init__(
        self, model: Claude, folder: Folder, *, ready: Callable[[object], bool], lock: threading.RLock
    ) -> None:
        self._model, self._folder, self._ready, self._lock = model, folder, ready, lock
        self._client, self._described = model.client(), model.describe()
        self._paid = _outstanding(folder)
        self._unsent: dict[str, Attempt] = {}
        self._sent: dict[str, dict[str, Attempt]] = {}
        self._pause, self._due, self._faults = _FIRST_PAUSE, 0.0, 0
        self._tried = False
        self._creating: Future[str] | None = None
        self.collected: set[str] = set()
        self.paused = False

    @property
    def busy(self) -> bool:
        return bool(self._unsent or self._sent)

    def submit(self, call: Attempt) -> None:
        chat, trial = call.request, call.trial
        assert trial is not None
        id = digest([trial.id, trial.repeat, self._described, chat["messages"], chat.get("schema")])
        waiting = self._sent.setdefault(self._paid[id], {}) if id in self._paid else self._unsent
        waiting[id] = call

    def work_inline(self, _: float) -> bool:
        if self.paused or not self.busy or not self._ready(self) or monotonic() < self._due:
            return False
        try:
            if self._unsent and not self._tried:
                self._try_options(next(iter(self._unsent.values())).request)
            for requests in self._parts():
                self._send(requests)
            for batch in list(self._sent):
                self._collect(batch)
            self._faults = 0
        except WorkbenchError:
            raise
        except Exception as error:
            self._faults += 1
            if faults.meaning(error, from_provider=True) not in ("wait", "retry") or self._faults > _MOST_FAULTS:
                raise faults.stopping(error, "the Message Batches API") from None
            self._pause = max(self._pause, faults.retry_after(error))
        self._due, self._pause = monotonic() + self._pause, min(self._pause * 1.5, _LONGEST_PAUSE)
        return False

    def trust(self) -> None:
        pass

    def tick(self) -> None:
        pass

    def close(self) -> None:
        if self._creating and not self._creating.done():
            tell("Waiting to hear the id of the batch that is being sent, so that it is not paid for twice.")
            if wait([self._creating], _LONGEST_CREATION).not_done or self._creating.exception():
                tell(_UNCERTAIN)
        if self._sent:
            tell(f"Batch {', '.join(self._sent)} goes on. The same call with via='batch' collects it, at no new cost.")
        loop.start(self._client.close()).exception(timeout=5)

    def _try_options(self, chat: Chat) -> None:
        """A batch's requests are checked only as it runs, which can take a day. A tiny call shows a bad option now."""
        self._tried = True
        try:
            loop.wait_for(self._client.messages.with_raw_response.create(**self._model.trial_request(chat)))
        except Exception as error:
            if faults.status_of(error) == 400 or faults.meaning(error, from_provider=True) == "stop":
                raise faults.stopping(error, self._model.model) from None

    def _parts(self) -> Iterator[list[dict[str, Any]]]:
        part: list[dict[str, Any]] = []
        size = 0
        for id, call in list(self._unsent.items()):
            request = {"custom_id": id, "params": self._model.batch_request(call.request)}
            # Files count several times over, so that a large set is not all in memory at once.
            weight = len(encode(request)) + 4 * call.file_bytes
            if part and (len(part) == MOST_REQUESTS or size + weight > MOST_BYTES):
                yield part
                part, size = [], 0
            part.append(request)
            size += weight
        if part:
            yield part

    def _send(self, requests: list[Any]) -> None:
        ids = [request["custom_id"] for request in requests]

        async def create() -> str:
            batch = await self._client.messages.batches.create(requests=requests, **self._model.transport)
            _enter(self._folder, batch.id, ids)
            return batch.id

        self._creating = loop.start(create())
        try:
            batch = self._creating.result()
        except Exception as error:
            status = faults.status_of(error) or 500
            if isinstance(error, WorkbenchError) or status == 529 or (status < 500 and status != 408):
                raise  # It was turned away, so nothing is owed.
            raise WorkbenchError(f"Sending the batch failed: {faults.describe(error)}. {_UNCERTAIN}") from None
        with self._lock:
            self._sent[batch] = {id: self._unsent.pop(id) for id in ids}
        self._pause = _FIRST_PAUSE
        tell(f"Sent {count(len(ids), 'request')} as batch {batch}. It can take a day, and it is safe to interrupt.")

    def _collect(self, batch: str) -> None:
        batches, transport = self._client.messages.batches, self._model.transport

        async def results() -> dict[str, Any] | None:
            state = await batches.retrieve(batch, **transport)
            if not hasattr(state, "processing_status"):
                raise ConnectionError("The server's reply is not a batch.")
            if state.archived_at:
                return {}
            if state.processing_status != "ended":
                return None
            return {item.custom_id: item.result async for item in await batches.results(batch, **transport)}

        try:
            found = loop.wait_for(results())
        except Exception as error:
            if faults.status_of(error) != 404:
                raise
            raise WorkbenchError(
                f"Batch {batch} was paid for, and this key cannot find it. Use the key that sent it. "
                f"To give it up and send its requests again, delete {_ledger_entry(self._folder, batch)}."
            ) from None
        if found is None:
            return
        with self._lock:
            for id, call in self._sent.pop(batch).items():
                try:
                    call.value = self._reply(found.get(id))
                except (BatchFault, ConnectionError, ValueError) as error:
                    call.error = error
                self.collected.add(id)
                call.then(call)

    def _reply(self, result: Any) -> Any:
        if result is not None and result.type == "succeeded":
            return self._model.read(result.message.to_dict(warnings=False), in_batch=True)
        if result is not None and result.type == "errored":
            raise BatchFault(f"{result.error.error.type}: {result.error.error.message}")
        raise BatchFault(f"the request {result.type if result else 'was lost'} in its batch. Run it again")


def _outstanding(folder: Folder) -> dict[str, str]:
    """From each request's id to its batch's."""
    entries = (decode(path.read_bytes()) for path in sorted((folder.local / "batches").glob("*.json")))
    return {request: entry["batch"] for entry in entries for request in entry["requests"]}


def _ledger_entry(folder: Folder, batch: str) -> Path:
    return folder.local / "batches" / f"{digest(batch)}.json"


def _enter(folder: Folder, batch: str, requests: Collection[str]) -> None:
    """With no requests left, the batch is forgotten."""
    path = _ledger_entry(folder, batch)
    if requests:
        disk.replace(path, encode({"batch": batch, "requests": list(requests)}))
    else:
        path.unlink(missing_ok=True)


def strike_collected(folder: Folder, collected: Collection[str]) -> None:
    with folder.locked():
        left: dict[str, list[str]] = {}
        for request, batch in _outstanding(folder).items():
            waiting = left.setdefault(batch, [])
            if request not in collected:
                waiting.append(request)
        for batch, requests in left.items():
            _enter(folder, batch, requests)
