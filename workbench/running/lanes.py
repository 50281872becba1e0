"""Which lane a call takes. There is one for each model or function, whoever calls it."""

import threading
from collections.abc import Callable, Hashable, Iterator
from typing import cast

from workbench.cases.trials import Role
from workbench.cases.values import canonical
from workbench.errors import WorkbenchError
from workbench.models.chat import ChatModel, Code, Endpoint, NoKey
from workbench.models.claude import Claude
from workbench.running.attempt import Attempt
from workbench.running.batches import BatchLane
from workbench.running.cluster import is_client, remote
from workbench.running.lane import Lane
from workbench.running.plan import Plan
from workbench.store.folder import Folder

Callee = ChatModel | Code
_CALLED = {"judge": "the judge", "simulator": "the simulated user"}


class Lanes:
    """Targets that run together share a lane if they share a provider's limit, or may share state."""

    def __init__(self, folder: Folder, lock: threading.RLock, halt: Callable[[BaseException], None]) -> None:
        self._folder, self._lock, self._halt = folder, lock, halt
        self._opened: list[Lane | BatchLane] = []
        self._by_callee: dict[int, Lane | BatchLane] = {}
        self._shared: dict[Hashable, Lane] = {}
        self._guests: dict[int, Endpoint] = {}
        """The endpoints that go through a lane which was opened for another."""
        self._trusted: set[int] = set()

    def __iter__(self) -> Iterator[Lane | BatchLane]:
        return iter(self._opened.copy())

    def of(self, callee: Callee, role: Role, plan: Plan) -> Lane | BatchLane:
        if (lane := self._by_callee.get(id(callee))) is None:
            try:
                lane = self._by_callee[id(callee)] = self._open(callee, role, plan)
            except NoKey:
                if not isinstance(callee, Claude) or (remedy := plan.without_a_key(role)) is None:
                    raise
                raise WorkbenchError(remedy) from None
            if lane not in self._opened:
                # The target's comes first, since a batch is sent when the lanes before it have nothing more to add.
                self._opened.insert(0 if role == "target" else len(self._opened), lane)
            if id(callee) in self._trusted:
                lane.trust()
        return lane

    def opened_for(self, callee: Callee) -> Lane | BatchLane | None:
        return self._by_callee.get(id(callee))

    def submit(self, lane: Lane | BatchLane, callee: Callee, attempt: Attempt) -> None:
        attempt.endpoint = self._guests.get(id(callee))
        lane.submit(attempt)

    def trust(self, callee: Callee) -> None:
        self._trusted.add(id(callee))
        if lane := self.opened_for(callee):
            lane.trust()

    def close(self) -> None:
        for lane in self._opened:
            lane.close()
        for endpoint in self._guests.values():
            endpoint.close()

    def _open(self, callee: Callee, role: Role, plan: Plan) -> Lane | BatchLane:
        timeout, is_code = plan.timeout, isinstance(callee, Code)
        if plan.via == "batch" and not isinstance(callee, Code) and callee.can.batches:
            return BatchLane(cast(Claude, callee), self._folder, ready=self._is_first_busy, lock=self._lock)
        # Tools stay here, since their state has to last from one step to the next.
        if is_client(plan.via) and role != "tool":
            # The worker times each call, since a wait in Dask's queue is not the target's.
            endpoint, timeout = remote(plan.via, callee.connect, timeout, replies=role != "check"), None
        else:
            endpoint = callee.connect()
        cap = plan.cap(role, endpoint.is_async)
        kin = _kin(callee, endpoint, cap) if role in ("target", "tool") else id(callee)
        if (role, kin) in self._shared:
            self._guests[id(callee)] = endpoint
            return self._shared[role, kin]
        name = callee.name if isinstance(callee, Code) else callee.describe()["model"]
        lane = self._shared[role, kin] = Lane(
            endpoint,
            name if plan.target and plan.target.callee is callee else _CALLED.get(role, name),
            from_provider=not is_code,
            concurrency=cap,
            timeout=timeout,
            lock=self._lock,
            halt=self._halt,
            folder=self._folder,
        )
        return lane

    def _is_first_busy(self, lane: object) -> bool:
        return next((other for other in self if other.busy), None) is lane


def _kin(callee: Callee, endpoint: Endpoint, cap: int | None) -> Hashable:
    """A model's limit is the same whatever its options. Plain functions take turns, as one's cases do."""
    if isinstance(callee, Code):
        return "plain" if cap == 1 and not endpoint.is_async else id(callee)
    if endpoint.function is not None:
        return id(endpoint.function)
    return canonical(callee.describe() | {"options": None}), endpoint.is_async
