"""The warning about repeated misses: their likely cause, and its cure."""

import logging
import threading
from collections import Counter
from enum import Enum

MISSES_BEFORE_WARNING = 3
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

    def count(self, cause: Cause, misses: int = 1) -> None:
        """Warns once for each cause."""
        with self._lock:
            before = self._misses[cause]
            self._misses[cause] += misses
        if before < MISSES_BEFORE_WARNING <= before + misses:
            _log.warning("kernelframe: keyframes keep being sent in place of deltas. Likely cause: %s", cause.value)
