"""Makes an endpoint's calls on a Dask cluster. Pacing and storage stay here, as in any run."""

import contextvars
import inspect
import io
import pickle
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from workbench.cases.answers import Output
from workbench.errors import WorkbenchError
from workbench.models import loop
from workbench.models.chat import Endpoint
from workbench.running import faults
from workbench.wording import tell

_open: dict[str, Endpoint] = {}
"""On a worker: the endpoints of the runs that are going on."""
_files: dict[str, TemporaryDirectory[str]] = {}
_opening = threading.Lock()


def is_client(via: Any) -> bool:
    return hasattr(via, "submit") and hasattr(via, "nthreads")


def remote(client: Any, connect: Callable[[], Endpoint], timeout: float | None, replies: bool = True) -> Endpoint:
    """`connect` is sent once, and called once on each worker. `replies` are made into text before they travel."""
    import cloudpickle
    from distributed import KilledWorker

    token, flying, alone = uuid4().hex, set(), threading.Lock()
    try:
        # A task and not scattered data, so that it is made again when the worker that holds it dies.
        recipe = client.submit(bytes, cloudpickle.dumps(connect), key=f"workbench-recipe-{token}")
        opened = client.submit(_waits, token, recipe, pure=False)
        if not client.nthreads():
            tell("The cluster has no worker yet. Waiting for one.")
        waits = opened.result()
    except WorkbenchError:
        raise
    except Exception as error:
        raise WorkbenchError(
            f"The run cannot start on the cluster. {faults.describe(error)}. The target, checks and judge must be "
            "picklable, and each worker needs the workbench and your modules installed."
        ) from None

    def attempt(request: Any) -> Any:
        # As bytes, since Dask would look inside a request for tasks of its own.
        flying.add(
            future := client.submit(_call, token, recipe, _with_files(token, request), timeout, replies, pure=False)
        )
        try:
            return future.result()
        except KilledWorker:
            raise
        except Exception as error:
            return faults.Remote.of(WorkbenchError(f"The cluster was lost. {faults.describe(error)}"), stops=True)
        finally:
            flying.discard(future)

    def call(request: Any) -> Any:
        try:
            reply = attempt(request)
        except KilledWorker:
            with alone:  # Dask blames every call that was on the worker. Alone, only the culprit dies again.
                reply = attempt(request)
        if isinstance(reply, faults.Remote):
            raise reply
        return reply

    def close() -> None:
        with suppress(Exception):  # The cluster may be what ended the run.
            client.cancel(list(flying))
            client.run(_close, token, callback_timeout=5, on_error="ignore")

    return Endpoint(call, False, close, None if waits else max(sum(client.nthreads().values()), 1))


def _with_files(token: str, request: Any) -> bytes:
    """A worker may share no disk with us, so each of a case's files travels with the request."""

    class Pickler(pickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            return (_arrived, (token, value.name, value.read_bytes())) if isinstance(value, Path) else NotImplemented

    Pickler(packed := io.BytesIO()).dump(request)
    return packed.getvalue()


def _arrived(token: str, name: str, data: bytes) -> Path:
    with _opening:
        if token not in _files:
            _files[token] = TemporaryDirectory(prefix="workbench-")
        if not (path := Path(_files[token].name) / name).exists():
            path.write_bytes(data)
    return path


def _endpoint(token: str, recipe: bytes) -> Endpoint:
    with _opening:
        if token not in _open:
            _open[token] = pickle.loads(recipe)()
        return _open[token]


def _waits(token: str, recipe: bytes) -> bool:
    endpoint = _endpoint(token, recipe)
    return endpoint.is_async and endpoint.concurrency is None


def _close(token: str) -> None:
    if endpoint := _open.pop(token, None):
        endpoint.close()
    if folder := _files.pop(token, None):
        folder.cleanup()


def _call(token: str, recipe: bytes, request: bytes, timeout: float | None, replies: bool) -> Any:
    from distributed import secede

    endpoint, ended = _endpoint(token, recipe), Future[Any]()
    if endpoint.is_async:
        secede()  # A call that only waits need not hold one of the worker's few threads.

    def work() -> None:
        try:
            value = endpoint.call(pickle.loads(request))
            value = loop.wait_for(value) if inspect.isawaitable(value) else value
            ended.set_result(Output(value) if replies and not isinstance(value, str | None) else value)
        except BaseException as error:
            ended.set_result(faults.Remote.of(error))

    # On its own thread, so that a call which hangs gives the worker's back.
    threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True).start()
    with suppress(TimeoutError):
        return ended.result(timeout)
    return faults.Remote.of(faults.Overran(timeout))
