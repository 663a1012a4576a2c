"""The conversations that are kept by id."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from weakref import WeakValueDictionary

from kernelframe._conversation import BaseConversation as Member
from kernelframe._request import Options


class Pool:
    """Keeps the most recently used. It exceeds its size only by calls in flight."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._lock = threading.RLock()
        self._by_id: dict[Hashable, Member] = {}
        self._recent: OrderedDict[Member, Hashable] = OrderedDict()
        # The options that hide something outlive their conversations. Ids with equal options share one object.
        self._hiding: dict[Hashable, Options] = {}
        self._shared = WeakValueDictionary[str, Options]()

    def renew_lock(self) -> None:
        """For a forked child, which lacks any thread that held the lock."""
        self._lock = threading.RLock()

    def get_for_user(self, id: Hashable, options: Options | None, start: Callable[[Options | None], Member]) -> Member:
        """With no options, an id hides what it was last told to hide, however long ago."""
        with self._lock:
            options = options or self._hiding.get(id)
            if options is None:
                return self.get(id, lambda: start(None), lambda kept: not kept._options._hides)
            if options._hides:
                self._hiding[id] = self._shared.setdefault(repr(options), options)
            else:
                self._hiding.pop(id, None)
            return self.get(id, lambda: start(options), lambda kept: kept._options == options)

    def get(self, id: Hashable, start: Callable[[], Member], fits: Callable[[Member], bool]) -> Member:
        with self._lock:
            member = self._by_id.get(id)
            if member is None or not fits(member):
                if member is not None and member._evict():
                    del self._recent[member]
                member = self._by_id[id] = start()
            self.touch(id, member)
            return member

    def touch(self, id: Hashable, member: Member) -> None:
        """Marks a member as just used. One that was evicted but is still in use rejoins, so that its stream counts."""
        with self._lock:
            self._by_id.setdefault(id, member)
            self._recent[member] = id
            self._recent.move_to_end(member)
            evicted: list[Member] = []
            for oldest in self._recent:
                if len(self._recent) - len(evicted) <= self._size or oldest is member:
                    break
                if oldest._evict():
                    evicted.append(oldest)
            for oldest in evicted:
                oldest_id = self._recent.pop(oldest)
                if self._by_id.get(oldest_id) is oldest:
                    del self._by_id[oldest_id]
