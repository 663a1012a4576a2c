"""Converts a list again and again, and redoes only the end that has changed."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from enum import Enum
from itertools import compress, count, islice
from operator import is_not, ne
from types import ModuleType, NoneType
from typing import Any

from kernelframe._attributes import fields_of

_ATOMS = (str, NoneType, int, float, bytes, Enum, ModuleType)
_INCOMPARABLE = (TypeError, ValueError, RecursionError)  # such as an array


def common_start(old: Sequence[object], new: Sequence[object]) -> int:
    """How many values at the start are equal. Most are the same objects, which is much quicker to see."""
    shortest = min(len(old), len(new))
    same = next(compress(count(), map(is_not, old, new)), shortest)
    with suppress(*_INCOMPARABLE):  # in a tuple, an object equals itself with no call of its __eq__
        differences = map(ne, zip(islice(old, same, None)), zip(islice(new, same, None)))
        return next(compress(count(same), differences), shortest)
    return same


def containers_in(values: Iterable[object]) -> Iterator[Any]:
    """Each container in values, the dicts that hold objects' fields included. None for what could change unseen."""
    waiting: list[Any] = list(values)
    seen: dict[int, object] = {}
    while waiting:
        if isinstance(value := waiting.pop(), _ATOMS) or callable(value) or id(value) in seen:
            continue
        seen[id(value)] = value
        if isinstance(value, list | tuple | deque | Set | Mapping):
            waiting += value.values() if isinstance(value, Mapping) else value
            if not isinstance(value, tuple | frozenset):
                yield value if isinstance(value, list | dict | deque | set) else None
        elif (fields := fields_of(value)) or hasattr(value, "__dict__"):
            waiting += (*fields.values(), getattr(value, "__pydantic_extra__", None))
            gets_new_dict = hasattr(value, "__pydantic_extra__") and value.model_config.get("validate_assignment")
            yield None if gets_new_dict else getattr(value, "__dict__", None)


class Memo:
    """A caller may edit any value in place. So this keeps a shallow copy of every dict and list inside them, which
    Python compares far faster than it could convert them.
    """

    def __init__(self) -> None:
        self.results: list[Any] = []
        """While convert runs, those of the values before its own."""
        self._lock = threading.Lock()
        self._values: list[Any] = []
        self._containers: list[Any] = []
        self._copies: list[Any] = []
        self._ends = [(0, 0, 0)]  # after each run, how many values, results and containers there were

    def converted(
        self,
        values: Sequence[Any],
        convert: Callable[[Sequence[Any]], Iterable[Any]],
        joins: Callable[[Any, Any], bool] = lambda *_: False,
        *,
        is_mutable: bool = True,
    ) -> list[Any]:
        """convert gets one run of values at a time. joins says whether two neighbours are in the same run."""

        def is_end(index: int) -> bool:
            return index in (0, len(values)) or not joins(values[index - 1], values[index])

        with self._lock:
            same, intact = common_start(self._values, values), self._intact()
            while (end := self._ends[-1])[0] > same or end[2] > intact or not is_end(end[0]):
                self._ends.pop()
            start, results, containers = end
            del self._values[start:], self.results[results:], self._containers[containers:], self._copies[containers:]
            for stop in filter(is_end, range(start + 1, len(values) + 1)):
                run, start = values[start:stop], stop
                for container in containers_in(run) if is_mutable else ():
                    self._containers.append(container)
                    self._copies.append(False if container is None else container.copy())
                self.results += list(convert(run))
                self._values += run
                self._ends.append((stop, len(self.results), len(self._containers)))
            return self.results.copy()

    def _intact(self) -> int:
        with suppress(*_INCOMPARABLE):
            if self._containers == self._copies:
                return len(self._copies)
        return common_start(self._containers, self._copies)
