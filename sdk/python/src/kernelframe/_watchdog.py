"""One thread that ends the streams whose time is up. gRPC has no deadline for a single message."""

import math
import threading
from time import monotonic
from typing import Protocol
from weakref import WeakSet

_RESOLUTION = 0.02


class Watched(Protocol):
    expires: float

    def cancel(self) -> None: ...


class Watchdog:
    """Each stream carries its own deadline. The thread is woken only for one earlier than it is waiting for."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._streams: WeakSet[Watched] = WeakSet()
        self._due = math.inf
        self._is_running = False

    def add(self, stream: Watched) -> None:
        with self._changed:
            self._streams.add(stream)

    def expire(self, stream: Watched, after: float) -> None:
        stream.expires = when = monotonic() + after
        if when < self._due:
            with self._changed:
                self._due = min(when, self._due)
                self._changed.notify()
                if not self._is_running:
                    threading.Thread(target=self._run, name="kernelframe-watchdog", daemon=True).start()
                    self._is_running = True

    def cancel_all(self) -> None:
        with self._changed:
            self._sweep(math.inf)
            self._changed.notify()

    def _run(self) -> None:
        with self._changed:
            while self._due < math.inf:
                if (wait := self._due - monotonic()) > 0:
                    self._changed.wait(min(max(wait, _RESOLUTION), threading.TIMEOUT_MAX))
                else:
                    self._sweep(monotonic())
            self._is_running = False

    def _sweep(self, now: float) -> None:
        # Reset first: a deadline set during the sweep is then either seen below, or makes expire wake the thread.
        self._due = math.inf
        due = math.inf
        for stream in list(self._streams):
            if (expires := stream.expires) <= now:
                stream.cancel()
                self._streams.discard(stream)
            else:
                due = min(due, expires)
        self._due = due
