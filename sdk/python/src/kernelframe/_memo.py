"""Spares the scan of a long run of messages that has not changed since it was last found to hold."""

import operator
from collections.abc import Reversible, Sequence
from typing import Any
from uuid import uuid4

from kernelframe._holding import KEYFRAME_LEAD, Miss, scan, scan_backwards

_WORTH_COPYING = 128
# Stands for the run, as a keyframe that no message can have.
_RUN = f"{KEYFRAME_LEAD}\n{uuid4()}\n"


class Memo:
    """Lasts from one keyframe to the next, and always answers as scan does.

    Messages can be changed in place, so it compares them with a copy, which Python does at C speed.
    """

    def __init__(self) -> None:
        self._run: list[object] = []  # from the keyframe's message on
        self._start = 0
        self._frames = 0
        self._can_copy = True

    def scan(self, issued: Sequence[str], messages: Reversible[object]) -> Miss:
        if type(messages) is not list or len(messages) < _WORTH_COPYING or not self._can_copy:
            return scan(issued, messages)
        rest = self._after_run(messages)
        if rest is None or scan((_RUN, *issued[self._frames :]), [_RUN, *rest]):
            unread = reversed(messages)
            if miss := scan_backwards(issued, unread):
                return miss
            self._run, self._start = [], operator.length_hint(unread)
            rest = messages[self._start :]
        if len(self._run) + len(rest) >= _WORTH_COPYING:
            try:
                self._run += _copy(rest)
                self._frames = len(issued)
            except (TypeError, RecursionError):
                self._run, self._can_copy = [], False
        return ""

    def _after_run(self, messages: list[object]) -> list[object] | None:
        if not self._run:
            return None
        try:
            if messages[self._start : self._start + 1] != self._run[:1]:  # older history was trimmed
                self._start = messages.index(self._run[0])
            end = self._start + len(self._run)
            return messages[end:] if messages[self._start : end] == self._run else None
        except ValueError:
            return None


def _copy(value: Any) -> Any:
    """Shares the strings. Other objects are refused: comparing them is no faster than scanning them."""
    kind = type(value)
    if kind is dict:
        return {name: member if type(member) is str else _copy(member) for name, member in value.items()}
    if kind is list:
        return [_copy(member) for member in value]
    if value is None or kind in (str, int, float, bool):
        return value
    raise TypeError
