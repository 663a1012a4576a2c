"""Tells objects that they now live in a forked child, which has none of its parent's threads."""

import os
import sys
import threading
from typing import Protocol
from weakref import WeakSet


class Survivor(Protocol):
    def _after_fork(self) -> None:
        """Replaces locks, which a lost thread may hold, and whatever belongs to the parent."""


_pid = os.getpid()
_survivors: WeakSet[Survivor] = WeakSet()
_locks: dict[int, threading.Lock] = {}
_left_alone: list[object] = []


def watch(survivor: Survivor) -> None:
    _survivors.add(survivor)


def leave_alone(*inherited: object) -> None:
    """Keeps the parent's objects from the garbage collector, which would close what the parent still uses."""
    _left_alone.extend(inherited)


def notice() -> None:
    """Each call starts here too, since a server written in C, such as uWSGI, can fork without Python's hooks."""
    global _pid
    if (pid := os.getpid()) != _pid:
        with _locks.setdefault(pid, threading.Lock()):
            if pid != _pid:
                for survivor in list(_survivors):
                    survivor._after_fork()
                _pid = pid


if sys.platform != "win32":
    os.register_at_fork(after_in_child=notice)
