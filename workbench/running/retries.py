"""What follows a call that failed: another try, an error for its case alone, or the end of the run."""

from collections import defaultdict
from collections.abc import Callable
from time import monotonic

from workbench.running import faults
from workbench.running.attempt import Attempt
from workbench.running.throttle import Throttle

RETRIES = 2
ALIKE_CASES = 5
"""When this many cases fail in a row, the fault is not theirs."""


class Retries:
    def __init__(self, who: str, from_provider: bool, throttle: Throttle) -> None:
        self._who, self._from_provider, self._throttle = who, from_provider, throttle
        self.works = False
        """The endpoint has answered, in this run or an earlier one."""
        self.cause = ""
        """Why calls were last held back."""
        self._turned_away: defaultdict[str, set[str | int]] = defaultdict(set)
        self._failing: set[tuple[str | int, int]] = set()
        self._blames_cases = False
        self._failing_since = self._latest_good_start = 0.0

    def succeeded(self, started: float) -> None:
        self.works, self._latest_good_start = True, max(self._latest_good_start, started)
        if self._failing and started >= self._failing_since:  # A call from before the failures shows nothing.
            self._failing.clear()
            self._throttle.up()

    def again(
        self, call: Attempt, error: BaseException, flying: int, more_to_try: Callable[[], bool]
    ) -> tuple[float, Attempt] | None:
        """When to make the call again, and as what. None if the error is its result. Raises if the run must stop."""
        if isinstance(error, KeyboardInterrupt):
            raise error
        now = monotonic()
        meaning, retry = faults.meaning(error, self._from_provider), call.afresh()
        retry.number += 1
        if meaning == "retry":
            retry.first_failed = call.first_failed or now

        if meaning == "wait":
            when = self._throttle.refused(faults.retry_after(error), flying, now)
        elif meaning == "retry" and self._is_outage(call, error, now):
            when = self._throttle.down(faults.retry_after(error), now)
            if when is None and self.works and faults.status_of(error) == 500 and not more_to_try():
                # These may be the only cases that make it fail, and stopping would leave the run unfinished for ever.
                self._blames_cases = True
                self._throttle.up()
                return None
        elif meaning == "retry" and call.retries < RETRIES:
            retry.retries += 1
            return now + max(0.25 * 2**call.retries, min(faults.retry_after(error), 60)), retry
        elif meaning == "stop" or self._nothing_works(call, error):
            raise faults.stopping(error, self._who)
        else:
            return None
        if when is None:
            raise faults.not_clearing(error, self._who)
        self.cause = faults.holding_up(error, self._who)
        return when, retry

    def _is_outage(self, call: Attempt, error: BaseException, now: float) -> bool:
        failed_alone = call.first_failed is not None and self._latest_good_start > call.first_failed
        never_reached = faults.status_of(error) is None and not self.works
        if failed_alone or never_reached or self._blames_cases:
            return False
        if not self._failing:
            self._failing_since = now
        self._failing.add((call.case, call.trial.repeat if call.trial else 0))
        return len(self._failing) >= ALIKE_CASES and any(case != call.case for case, _ in self._failing)

    def _nothing_works(self, call: Attempt, error: BaseException) -> bool:
        """The first cases were all turned away alike, as for an option that the model rejects or a missing server."""
        status = faults.status_of(error)
        unreachable = status is None and faults.meaning(error, self._from_provider) == "retry"
        rejected = status == 400 and self._from_provider and not faults.is_too_long(error)
        if self.works or not (unreachable or rejected or status in (401, 403, 404)):
            return False
        alike = self._turned_away[faults.describe(error)]
        alike.add(call.case)
        return len(alike) >= ALIKE_CASES
