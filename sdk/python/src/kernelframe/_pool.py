"""The conversations that are kept by id."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from itertools import islice
from weakref import WeakValueDictionary

from kernelframe._conversation import BaseConversation as Member
from kernelframe._request import Options


class Pool:
    """Keeps the most recently used. It exceeds its size only by calls in flight."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._lock = threading.RLock()
        self._by_id: dict[Hashable, Member] = {}
        self._recent = OrderedDict[Member, None]()
        # The options that hide something outlive their conversations. Ids with equal options share one object.
        self._hiding: dict[Hashable, Options] = {}
        self._shared = WeakValueDictionary[str, Options]()

    def renew_lock(self) -> None:
        """For a forked child, which lacks any thread that held the lock."""
        self._lock = threading.RLock()

    def get(self, id: Hashable, options: Options | None, start: Callable[[Options | None], Member]) -> Member:
        """With no options, an id hides what it was last told to hide, however long ago."""
        with self._lock:
            member = self._by_id.get(id)
            if member is None or options not in (None, member._options):
                if member is not None and member._evict():
                    del self._recent[member]
                if options and options._hides:
                    self._hiding[id] = self._shared.setdefault(repr(options), options)
                elif options:
                    self._hiding.pop(id, None)
                member = self._by_id[id] = start(self._hiding.get(id, options))
            self.touch(member)
            return member

    def touch(self, member: Member) -> None:
        """Marks a member as just used. If it was evicted, its stream counts again, but its id does not lead to it."""
        with self._lock:
            self._recent[member] = None
            self._recent.move_to_end(member)
            evicted = (oldest for oldest in self._recent if oldest is not member and oldest._evict())
            for oldest in list(islice(evicted, max(len(self._recent) - self._size, 0))):
                del self._recent[oldest]
                if self._by_id.get(oldest._id) is oldest:
                    del self._by_id[oldest._id]
