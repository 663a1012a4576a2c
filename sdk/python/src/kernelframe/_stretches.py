"""What a conversation's last scan found, so that the next need not search the same messages again.

A caller may edit any message in place. So a stretch of messages is passed over only if every dict, list and model in it
still equals a shallow copy. Python compares those in C, several times faster than the messages can be searched.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import Enum
from itertools import islice
from operator import attrgetter, is_
from typing import Any

from kernelframe._shapes import is_pydantics

_FEWEST_MESSAGES = 16
_extras_of = attrgetter("__pydantic_extra__")


class _UnwatchableError(Exception):
    """A value could change without our seeing it."""


class Stretch:
    """Some messages in a row, and the frames in them, both newest first."""

    def __init__(self, messages: Sequence[object], frames: Sequence[str]) -> None:
        self.messages, self.frames = messages, frames
        self._containers: list[Any] = []
        self._models: list[Any] = []
        seen = set()
        values: list[Any] = list(messages)
        for value in values:
            kind: type = type(value)
            if kind is str or value is None or id(value) in seen:
                continue
            seen.add(id(value))
            if kind is dict or kind is list:
                self._containers.append(value)
                values += value.values() if kind is dict else value
            elif is_pydantics(kind):
                self._models.append(value)
                values += (*vars(value).values(), value.__pydantic_extra__)
            elif kind is tuple:
                values += value
            elif kind not in (int, float, bool, bytes) and not isinstance(value, Enum):
                raise _UnwatchableError
        self._copies = [container.copy() for container in self._containers]
        self._fields = [vars(model).copy() for model in self._models]
        self._extras = list(map(_extras_of, self._models))

    def is_of(self, messages: Sequence[object]) -> bool:
        return len(messages) == len(self.messages) and all(map(is_, messages, self.messages))

    def is_unchanged(self) -> bool:
        try:
            return (
                self._containers == self._copies
                and list(map(vars, self._models)) == self._fields
                and list(map(_extras_of, self._models)) == self._extras
            )
        except (TypeError, ValueError, RecursionError):  # a new value that cannot be compared, such as an array
            return False


class Stretches:
    def __init__(self) -> None:
        self._by_newest: dict[int, Stretch] = {}
        self._oldest = 0  # the id of the oldest message that the last scan could have remembered
        self._is_trusting = False

    @contextmanager
    def trusting(self) -> Iterator[None]:
        """Edits in place go unseen, so this is only for a scan that will be made again before it is relied on."""
        self._is_trusting = True
        try:
            yield
        finally:
            self._is_trusting = False

    def split(self, messages: Iterator[object]) -> Iterator[object]:
        """The messages, with a Stretch in place of each that is unchanged. Those that are not met are forgotten."""
        known, self._by_newest = self._by_newest, {}
        for message in messages:
            if (stretch := known.get(id(message))) is None:
                yield message
                continue
            found = [message, *islice(messages, len(stretch.messages) - 1)]
            if stretch.is_of(found) and (self._is_trusting or stretch.is_unchanged()):
                self._by_newest[id(message)] = stretch
                yield stretch
            else:
                yield from found

    def remember(self, messages: Sequence[object], frames: Sequence[str]) -> None:
        """A history that is loaded anew for each turn has nothing to gain, so its messages are not kept alive."""
        if len(messages) < _FEWEST_MESSAGES:
            return
        was_seen, self._oldest = self._oldest == id(messages[-1]), id(messages[-1])
        if was_seen or self._by_newest:
            with suppress(_UnwatchableError):
                self._by_newest[id(messages[0])] = Stretch(messages, frames)
