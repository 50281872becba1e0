"""Has a model write cases: in rounds of small requests, so that rows arrive early and later ones avoid them."""

import threading
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing
from queue import SimpleQueue
from random import Random

from workbench.cases.results import as_text
from workbench.cases.schema import Case
from workbench.errors import WorkbenchError
from workbench.explore.brief import Brief
from workbench.models.chat import ChatModel
from workbench.running import faults
from workbench.running.lane import Call, Lane
from workbench.running.plan import TIMEOUT
from workbench.wording import quote

MIX = {"happy": 0.4, "edge": 0.3, "adversarial": 0.2, "off_topic": 0.1}
FIRST_ROUND, REQUEST_SIZE, BARREN_ROUNDS, MOST_ASKED = 20, 5, 2, 4
Source = Generator[list[Case], None, None]
"""Cases as they come. It gives an empty list, and does not block, while it waits for more."""


def generated(model: ChatModel, brief: Brief, n: int, kept: Sequence[Case]) -> Source:
    """Goes on until `kept`, which the consumer fills, has n cases, or until asking again no longer helps."""
    name, random = model.describe()["model"], Random()
    lock, ended = threading.RLock(), SimpleQueue[Call | BaseException]()
    endpoint = model.connect()
    # A plain function may hold state, so it is asked one thing at a time.
    cap = None if endpoint.is_async else 1
    lane = Lane(
        endpoint, name, from_provider=True, concurrency=cap, timeout=TIMEOUT, lock=lock, done=ended.put, halt=ended.put
    )
    written: list[str] = []
    asked = barren = 0
    problem = ""
    with closing(lane):
        while len(kept) < n and barren < BARREN_ROUNDS and asked < MOST_ASKED * max(n, REQUEST_SIZE):
            before, size = len(kept), min(n - len(kept), max(FIRST_ROUND, len(kept)))
            requests = _requests(size, kept, brief.topic)
            asked += size
            with lock:
                for kind, part in requests:
                    lane.submit(kind, brief.chat(kind, part, written, random))
            for _ in requests:
                while ended.empty():
                    with lock:
                        lane.tick()
                    yield []
                if isinstance(call := ended.get(), BaseException):
                    raise call
                cases = [] if call.error else brief.read(as_text(call.value), call.job)
                if not cases:
                    problem = faults.describe(call.error) if call.error else f"it replied {quote(call.value, 200)}"
                written += [case["input"] for case in cases]
                yield [case | {"source": f"synthetic, by {name}"} for case in cases]
            barren = 0 if len(kept) > before else barren + 1
    if len(kept) < n and problem:
        raise WorkbenchError(f"A request to {name} gave no case: {problem.rstrip('.')}.")


def _requests(size: int, kept: Sequence[Case], topic: str | None) -> list[tuple[str, int]]:
    """Asks for the kinds that are furthest below their share. Nothing is off topic within a topic."""
    mix = {kind: share for kind, share in MIX.items() if not (topic and kind == "off_topic")}
    have, wanted = Counter(case["kind"] for case in kept), Counter[str]()
    for _ in range(size):
        wanted[min(mix, key=lambda kind: (have[kind] + wanted[kind]) / mix[kind])] += 1
    return [
        (kind, min(REQUEST_SIZE, total - at)) for kind, total in wanted.items() for at in range(0, total, REQUEST_SIZE)
    ]
