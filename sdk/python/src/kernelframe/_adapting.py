"""What the framework adapters share."""

import inspect
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Generic, TypeVar

from kernelframe._request import Options, Pane, snapshot
from kernelframe._sync import Client, Conversation

M = TypeVar("M")
Context = TypeVar("Context")


class View(Generic[M]):
    """A framework's messages in the providers' shapes. It translates only as far back as a scan reads."""

    def __init__(self, messages: Sequence[M], translate: Callable[[M], Sequence[object]]) -> None:
        self._messages = messages
        self._translate = translate

    def __iter__(self) -> Iterator[object]:
        return (item for message in self._messages for item in self._translate(message))

    def __reversed__(self) -> Iterator[object]:
        return (item for message in reversed(self._messages) for item in reversed(self._translate(message)))


class Adapter(Generic[Context]):
    def __init__(
        self,
        client: Client,
        state: Callable[[Context], object],
        *,
        panes: Callable[[Context], Sequence[Pane]] = lambda _: (),
        options: Options | None = None,
        legend: bool = True,
    ) -> None:
        """state and panes are called before each model call. In an async run state may be a coroutine function."""
        # One agent may be run on many threads and event loops, and only the blocking client serves them all.
        if not isinstance(client, Client):
            raise TypeError(
                f"the adapter takes a kernelframe.Client, for async agents too, not {type(client).__name__}"
            )
        self._client = client
        self._state = state
        self._panes = panes
        self._options = options
        self._adds_legend = legend
        self._scope = object()

    def _conversation(self, id: Hashable) -> Conversation:
        """Agents that share a client and an id still get a conversation each."""
        return self._client.conversation((self._scope, id), options=self._options)


async def settle(state: object) -> object:
    """Serialises on the event loop, where no other task can change the state halfway."""
    return snapshot(await state if inspect.isawaitable(state) else state)
