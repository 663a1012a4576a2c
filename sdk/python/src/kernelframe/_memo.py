"""Spares the scan of a long run of messages that has not changed since it was last found to hold."""

import operator
from collections.abc import Reversible, Sequence
from functools import lru_cache
from typing import Any
from uuid import uuid4

from kernelframe._holding import KEYFRAME_LEAD, Miss, scan, scan_backwards

_WORTH_WATCHING = 128
# Stands for the run, as a keyframe that no message can have.
_RUN = f"{KEYFRAME_LEAD}\n{uuid4()}\n"
_fields_of = operator.attrgetter("__dict__")  # twice as fast as vars
_extra_of = operator.attrgetter("__pydantic_extra__")


class Memo:
    """Lasts from one keyframe to the next, and always answers as scan does."""

    def __init__(self) -> None:
        self._run = _Run()  # from the keyframe's message on
        self._start = 0
        self._frames = 0
        self._can_watch = True

    def scan(self, issued: Sequence[str], messages: Reversible[object]) -> Miss:
        if type(messages) is list and len(messages) >= _WORTH_WATCHING and self._can_watch:
            try:
                return self._scan(issued, messages)
            except (_UnwatchableError, RecursionError):
                self._run, self._can_watch = _Run(), False
        return scan(issued, messages)

    def _scan(self, issued: Sequence[str], messages: list[object]) -> Miss:
        rest = self._after_run(messages)
        if rest is None or scan((_RUN, *issued[self._frames :]), [_RUN, *filter(self._run.watch, rest)]):
            self._run = _Run()
            unread = reversed(messages)
            if miss := scan_backwards(issued, filter(self._run.watch, unread)):
                return miss
            self._start = operator.length_hint(unread)
            rest = messages[self._start :]
        self._run.messages += rest
        self._frames = len(issued)
        return ""

    def _after_run(self, messages: list[object]) -> list[object] | None:
        run = self._run.messages
        try:
            if not run or not self._run.is_unchanged():
                return None
            if messages[self._start : self._start + 1] != run[:1]:  # older history was trimmed
                self._start = messages.index(run[0])
            end = self._start + len(run)
            return messages[end:] if messages[self._start : end] == run else None
        except (TypeError, ValueError):  # the run is gone, or something in its place cannot be compared
            return None


class _UnwatchableError(Exception):
    """An object whose equality may overlook a field."""


class _Run:
    """Messages can be changed in place, so each container in them has a shallow copy. Comparing is done at C speed."""

    def __init__(self) -> None:
        self.messages: list[object] = []
        self._containers: list[object] = []
        self._copies: list[object] = []
        self._models: list[object] = []
        self._fields: list[object] = []
        self._extras: list[object] = []

    def is_unchanged(self) -> bool:
        return (
            self._containers == self._copies
            and list(map(_fields_of, self._models)) == self._fields
            and list(map(_extra_of, self._models)) == self._extras
        )

    def watch(self, message: object) -> bool:
        """Reports whether it has a word of a lead line or a compaction marker. No other can matter to a scan."""
        return self._watch((message,))

    def _watch(self, members: Any) -> bool:
        matters = False
        for value in members:
            if value is None:
                continue
            kind: type = type(value)
            if kind is str:
                if "KERNEL " in value or "compaction" in value:
                    matters = True
            elif kind is dict or kind is list:
                self._containers.append(value)
                self._copies.append(value.copy())
                matters |= self._watch(value.values() if kind is dict else value)
            elif _is_plain_model(kind):
                fields, extra = value.__dict__.copy(), value.__pydantic_extra__
                self._models.append(value)
                self._fields.append(fields)
                self._extras.append(None if extra is None else extra.copy())
                matters |= self._watch((*fields.values(), *extra.values()) if extra else fields.values())
            elif kind is tuple:
                matters |= self._watch(value)
            elif kind not in (int, float, bool, bytes):
                raise _UnwatchableError
        return matters


@lru_cache(maxsize=1024)
def _is_plain_model(kind: type) -> bool:
    """The providers' objects are pydantic models, which are equal only if all their fields are."""
    return getattr(kind.__eq__, "__module__", None) == "pydantic.main"
