"""A chat model on this machine, through `transformers`."""

import asyncio
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from importlib.util import find_spec
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from workbench.cases.answers import Output
from workbench.errors import WorkbenchError
from workbench.models import prompted_tools
from workbench.models.chat import Abilities, Chat, Endpoint
from workbench.models.media import FileLimits

_GATHER_SECONDS = 0.03
_PICTURES = (".jpg", ".png", ".gif", ".webp", ".tif", ".bmp")
Waiting = tuple[Chat, Future[Output]]


class Local:
    """A Hugging Face chat or vision model, by id or folder. It needs the `local` extra, and no key.

    Calls are made in batches. With a temperature of 0, the default, a request always gets the same reply.

    >>> Local("HuggingFaceTB/SmolLM2-360M-Instruct", max_tokens=100)
    """

    def __init__(self, model_id: str, *, max_tokens: int = 512, temperature: float = 0, batch_size: int = 8) -> None:
        if not all(map(find_spec, ("torch", "transformers", "llguidance"))):
            raise WorkbenchError(
                'Local needs the `local` extra. In your copy of the workbench, run: pip install ".[local]" '
                "(with uv: uv run --extra local workbench)."
            )
        self.model_id, self.max_tokens, self.temperature = str(model_id), max_tokens, temperature
        self.batch_size = batch_size
        self.can = Abilities(reuse=True, reads_schemas=False, files=self._fault_in)

    def __repr__(self) -> str:
        return f"Local({self.model_id!r})"

    def describe(self) -> dict[str, Any]:
        return {"model": self.model_id, "options": {"max_tokens": self.max_tokens, "temperature": self.temperature}}

    def _fault_in(self, paths: Sequence[Path]) -> str | None:
        from workbench.models import decoding

        return FileLimits(suffixes=_PICTURES if decoding.load(self.model_id).processor else ())(paths)

    def connect(self) -> Endpoint:
        from workbench.models import decoding

        at_once = 1 if decoding.load(self.model_id).processor else self.batch_size  # Images are not batched.
        queue: SimpleQueue[Waiting | None] = SimpleQueue()

        async def call(chat: Chat) -> Output:
            reply: Future[Output] = Future()
            queue.put((prompted_tools.asking(chat), reply))
            output = await asyncio.wrap_future(reply)
            return prompted_tools.read(output) if "tools" in chat else output

        def close() -> None:
            queue.put(None)
            worker.join(10)  # Torch aborts the process if it ends while a thread is still computing.

        worker = threading.Thread(target=self._serve, args=[queue], daemon=True)
        worker.start()
        return Endpoint(call, is_async=True, close=close, concurrency=at_once)

    def _serve(self, queue: SimpleQueue[Waiting | None]) -> None:
        while first := queue.get():
            batch = [first]
            try:
                while len(batch) < self.batch_size:
                    if (following := queue.get(timeout=_GATHER_SECONDS)) is None:
                        return
                    batch.append(following)
            except Empty:
                pass
            self._answer(batch)

    def _answer(self, batch: list[Waiting]) -> None:
        from workbench.models import decoding

        replies: list[Output | Exception]
        try:
            replies = decoding.generate(
                self.model_id,
                [chat for chat, _ in batch],
                self.max_tokens,
                self.temperature,
                abandoned=lambda: all(future.cancelled() for _, future in batch),
            )
        except Exception as error:
            replies = [error] * len(batch)
        for (_, future), reply in zip(batch, replies, strict=True):
            if future.set_running_or_notify_cancel():
                future.set_exception(reply) if isinstance(reply, Exception) else future.set_result(reply)
