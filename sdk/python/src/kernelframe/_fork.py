"""Tells objects that they now live in a forked child, which has none of its parent's threads."""

import os
import sys
import threading
from pathlib import Path
from typing import Protocol
from weakref import WeakSet


class Survivor(Protocol):
    def _after_fork(self) -> None:
        """Replaces locks, which a lost thread may hold, and whatever belongs to the parent."""


_FORKED_WITH_NO_EXEC = 0x40

_pid = _first_pid = os.getpid()
_had_grpc = "grpc" in sys.modules  # the package imports this module before it imports grpc
_survivors: WeakSet[Survivor] = WeakSet()
_locks: dict[int, threading.Lock] = {}
_left_alone: list[object] = []


def watch(survivor: Survivor) -> None:
    _survivors.add(survivor)


def leave_alone(*inherited: object) -> None:
    """Keeps the parent's objects from the garbage collector, which would close what the parent still uses."""
    _left_alone.extend(inherited)


def may_have_inherited_grpc() -> bool:
    """Whether this process may be the child of one in which some library had used grpcio."""
    if os.getpid() != _first_pid:
        return True
    try:  # we may have been imported after the fork, and only Linux can tell
        flags = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6])
    except OSError:
        return False
    return _had_grpc and bool(flags & _FORKED_WITH_NO_EXEC)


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
