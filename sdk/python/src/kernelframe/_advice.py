"""Warnings: what is going wrong, its likely cause, and its cure. None has any state in it."""

import logging
import threading
from collections import Counter
from collections.abc import Iterable
from enum import Enum

from kernelframe._usage import Usage

MISSES_BEFORE_WARNING = 3
_LONG_ENOUGH_TO_CACHE = 4096  # tokens: no provider's minimum is higher
_log = logging.getLogger("kernelframe")


class Cause(Enum):
    OTHER_PROCESS = (
        "the messages hold frames that another process or conversation wrote; set Options(resume=True) to go on "
        "from them"
    )
    FULL_POOL = "the pool is full, and forgets conversations that are in use; raise pool_size, or set resume=True"
    UNKNOWN_SHAPE = (
        "a frame, or text like one, is in an unknown message shape or a place where frames do not count; put each "
        'frame at the start of a string or of a message such as {"role": "user", "content": frame.text}'
    )
    TRANSIENT_STORED = "transient frames are stored in the history; send each last, in one request only"
    NOT_KEPT = "earlier frames are not kept in the messages; keep every frame that is not transient, unchanged"


class Advice:
    """Counts across a client, since a conversation that lasts one request can miss only once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._misses: Counter[Cause] = Counter()
        self._cold_turns = 0
        self._said: set[str] = set()

    def renew_lock(self) -> None:
        """For a forked child, which lacks any thread that held the lock."""
        self._lock = threading.Lock()

    def count(self, cause: Cause, misses: int = 1) -> None:
        """Warns once for each cause."""
        with self._lock:
            before = self._misses[cause]
            self._misses[cause] += misses
        if before < MISSES_BEFORE_WARNING <= before + misses:
            _log.warning("kernelframe: keyframes keep being sent in place of deltas. Likely cause: %s", cause.value)

    def count_cache_read(self, usage: Usage) -> None:
        """For a request that continues an earlier one, and so should find it in the provider's cache."""
        is_cold = not usage.cached and usage.prompt >= _LONG_ENOUGH_TO_CACHE
        with self._lock:
            self._cold_turns = cold_turns = self._cold_turns + 1 if is_cold else 0
        if cold_turns == MISSES_BEFORE_WARNING:
            self.say_once(
                "several requests in a row read nothing from the provider's prompt cache. Likely causes: the system "
                "prompt, the tools or an earlier message changes at every turn; turns are further apart than the "
                "cache lasts; the request sent is not turn.request, or a gateway strips its cache markers; the model "
                "has no cache"
            )

    def report_unmatched(self, patterns: Iterable[str]) -> None:
        for pattern in patterns:
            self.say_once(f"a pattern has matched nothing so far; if it is misspelt, it hides nothing: {pattern}")

    def say_once(self, warning: str) -> None:
        with self._lock:
            is_new = warning not in self._said
            self._said.add(warning)
        if is_new:
            _log.warning("kernelframe: %s", warning)
