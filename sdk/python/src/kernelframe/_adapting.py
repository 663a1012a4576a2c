"""What the framework adapters share."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, TypeVar

from kernelframe._request import snapshot
from kernelframe._sync import Client

M = TypeVar("M")


class View(Generic[M]):
    """A framework's messages in the providers' shapes. It translates only as far back as a scan reads."""

    def __init__(self, messages: Sequence[M], translate: Callable[[M], Sequence[object]]) -> None:
        self._messages = messages
        self._translate = translate

    def __iter__(self) -> Iterator[object]:
        return (item for message in self._messages for item in self._translate(message))

    def __reversed__(self) -> Iterator[object]:
        return (item for message in reversed(self._messages) for item in reversed(self._translate(message)))


def need_blocking(client: object) -> None:
    """One agent may be run on many threads and event loops, and only the blocking client serves them all."""
    if not isinstance(client, Client):
        raise TypeError(f"the adapter takes a kernelframe.Client, for async agents too, not {type(client).__name__}")


async def settle(state: object) -> object:
    """Serialises on the event loop, where no other task can change the state halfway."""
    return snapshot(await state if inspect.isawaitable(state) else state)
