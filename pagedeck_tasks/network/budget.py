"""Limits the number of requests and the time that they take, across all threads."""

import time
from threading import Event, Lock


class BudgetExhausted(Exception):
    """The audit must stop."""


class Budget:
    def __init__(self, requests: int, seconds: float) -> None:
        self.requests = requests
        self.seconds = seconds
        self.used = 0
        self.stop_reason: str | None = None
        self.held_by = ""
        """Describes a `Retry-After` that was longer than the time left."""
        self._start = self._resume = time.monotonic()
        self._lock = Lock()
        self._over = Event()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    def remaining(self) -> float:
        """Return the seconds that are left, or raise `BudgetExhausted` if there are none."""
        left = self.seconds - self.elapsed
        if left <= 0 or self._over.is_set():
            raise self._stop("seconds")
        return left

    def take_request(self) -> None:
        """Wait out any pause that the server asked for, and count one request."""
        while (pause := self._resume - time.monotonic()) > 0:
            self.wait(pause)
        self.remaining()
        with self._lock:
            if self.used >= self.requests:
                raise self._stop("requests")
            self.used += 1

    def hold_back(self, seconds: float, cause: str) -> None:
        """Pause every thread: `Retry-After` applies to the whole server, not to one file."""
        with self._lock:
            if seconds >= max(self.seconds - self.elapsed, 1):
                self.held_by = f": {cause}, and asked for a pause of {seconds:,.0f} seconds"
            self._resume = max(self._resume, time.monotonic() + seconds)

    def wait(self, seconds: float) -> None:
        if seconds >= self.remaining() or self._over.wait(seconds):
            raise self._stop("seconds")

    def end(self) -> None:
        self._over.set()

    def _stop(self, reason: str) -> BudgetExhausted:
        self.stop_reason = self.stop_reason or reason
        return BudgetExhausted()
