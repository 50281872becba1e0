"""One try at a call."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from workbench.cases.trials import Trial
from workbench.models.chat import Endpoint
from workbench.models.media import paths_in
from workbench.running.crowding import Sent


@dataclass(slots=True, eq=False)
class Attempt:
    """A retry is a new one, so a late answer to an abandoned one is recognised and dropped."""

    request: Any
    then: Callable[[Attempt], None]
    """Is given the last attempt, with its value or its error."""
    trial: Trial | None = None
    opens: bool = False
    """It is its trial's first call, so nothing has been paid for that trial yet."""
    endpoint: Endpoint | None = None
    """If it is not the lane's own."""
    number: int = 1
    retries: int = 0
    first_failed: float | None = None
    sent: Sent | None = None
    started: float | None = None
    weight: int = 0
    """Its `file_bytes`, once it is sent."""
    returned: bool = False
    seconds: float = 0
    value: Any = None
    error: BaseException | None = None
    cancel: Callable[[], object] | None = None

    def afresh(self) -> Attempt:
        return Attempt(
            self.request, self.then, self.trial, self.opens, self.endpoint, self.number, self.retries, self.first_failed
        )

    @property
    def case(self) -> str | int:
        return self.trial.id if self.trial else id(self.request)

    @property
    def file_bytes(self) -> int:
        """Of the files that are read to make this call to a model."""
        if not isinstance(self.request, dict):
            return 0
        return sum(path.stat().st_size for path in paths_in(self.request["messages"]) if path.exists())

    @property
    def shares_a_cache(self) -> bool:
        return isinstance(self.request, dict) and "shared" in self.request
