"""How many calls may be in flight. It climbs while that helps, and settles just under a provider's limit."""

FIRST_WINDOW = 8
MAX_WINDOW = 512
FASTEST_GROWTH = 4.0
"""For each success, so the window grows fivefold every round until something pushes back."""
MAX_REFUSED_ROUNDS = 10
MAX_WAIT_SECONDS = 600


class Throttle:
    """Pure bookkeeping: the caller supplies the time."""

    def __init__(self, cap: int | None, threads: bool = False, timeout: float | None = None) -> None:
        self._cap = cap or MAX_WINDOW
        self._adapts = cap is None
        self._threads = threads
        self._too_slow = timeout / 4 if timeout else float("inf")
        # A function on threads starts alone, which shows whether it waits or computes.
        self.window: float = cap or (1 if threads else FIRST_WINDOW)
        self._growth = FASTEST_GROWTH
        self._held_until: float | None = None
        self._before_hold = 0.0
        self._refused_rounds = 0
        self._successes = 0
        self._usual = self._recent = self._cpu = 0.0

    def admits(self, flying: int, now: float) -> bool:
        if self._held_until is not None and now >= self._held_until:
            self._held_until = None
            self.window = max(self.window, self._before_hold * 0.7, 1)
            self._growth = 0.25 / self.window
        return flying + 1 <= self.window

    def succeeded(self, seconds: float, cpu_seconds: float) -> None:
        self._refused_rounds = 0
        if self._held_until is not None or (not self._adapts and self.window >= self._cap):
            return
        self._successes += 1
        self._usual += (seconds - self._usual) * (1 / self._successes if self._successes <= FIRST_WINDOW else 0.002)
        self._recent += (seconds - self._recent) * max(1 / self._successes, 0.1)
        self._cpu += (cpu_seconds - self._cpu) * max(1 / self._successes, 0.3)
        # Calls that take longer as more are sent are queueing somewhere, so more of them would add nothing.
        if not self._adapts or self._recent <= min(2 * self._usual, self._too_slow):
            self.window = min(self.window + self._growth, self._cap)
            self._growth = min(FASTEST_GROWTH, self._growth * (1 + 1 / self.window))
        if self._adapts and self._threads:
            # Threads take turns to compute, so only as many help as fit into the time that one spends waiting.
            self.window = min(max(self.window, FIRST_WINDOW), max(1, self._usual / max(self._cpu, 1e-6)))

    def refused(self, retry_after: float, flying: int, now: float) -> float | None:
        """Hold the window at what the provider is accepting. Returns when to try again, or None to give up."""
        if self._held_until is None:
            self._before_hold = self.window
            self._refused_rounds += 1
        if (self._refused_rounds > MAX_REFUSED_ROUNDS and not flying) or retry_after > MAX_WAIT_SECONDS:
            return None
        again = now + max(retry_after, min(0.1 * 2 ** min(max(self._refused_rounds - 1, 0), 10), 30))
        self._held_until = max(self._held_until or 0, again)
        self.window = min(self.window, flying)
        return again

    def overran(self, flying: int) -> None:
        if self._adapts and flying >= FIRST_WINDOW:
            self.window = max(min(self.window, flying * 0.9), min(self.window, FIRST_WINDOW))
