"""The blocking client."""

import threading
from collections.abc import Hashable, MutableSequence, Reversible, Sequence
from contextlib import closing
from typing import Any, Self

from kernelframe._base import BaseClient, BaseConversation, Call
from kernelframe._connection import Connection
from kernelframe._frame import Frame
from kernelframe._request import Clock, Options, Pane, new_request, wire_options
from kernelframe._sync_link import Channels, Link


class Conversation(BaseConversation):
    """The frames of one conversation with one model. Its calls run one at a time."""

    def __init__(self, client: "Client", id: Hashable | None, options: Options | None) -> None:
        super().__init__(client, id, options)
        self._link = Link(client._channels, self._options, self._idle_time)
        self._turn = threading.Lock()

    def frame(
        self,
        state: object,
        messages: Reversible[object],
        *,
        panes: Sequence[Pane] = (),
        clock: Clock | None = None,
        timeout: float | None = None,
    ) -> Frame:
        """The frame for state, to go last in messages, the list about to be sent. Store it unless it is transient."""
        return self._in_turn(self._call(state, messages, panes, clock, "caller"), timeout)

    def append(
        self,
        state: object,
        messages: MutableSequence[Any],
        *,
        panes: Sequence[Pane] = (),
        clock: Clock | None = None,
        timeout: float | None = None,
    ) -> Frame:
        """Adds the frame to messages, and takes the last transient one out. After an error they are unchanged."""
        return self._in_turn(self._call(state, messages, panes, clock, "append"), timeout)

    def close(self) -> None:
        """Ends the stream, once any call in flight is over. A later call opens another."""
        if not self._client._connection.is_inherited():
            with self._turn:
                self._link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _adapter_frame(self, state: object, messages: Reversible[object], panes: Sequence[Pane]) -> Frame:
        """As frame, for an adapter, which leaves out a frame that is a repeat."""
        return self._in_turn(self._call(state, messages, panes, None, "adapter"), None)

    def _in_turn(self, call: Call, timeout: float | None) -> Frame:
        attempts = self._client._attempts(timeout)
        if not self._turn.acquire(timeout=attempts.left()):
            raise attempts.expired()
        try:
            claim = self._claim(call)
            return self._finish(call, claim, claim.messages, self._link.exchange(call.request, attempts, claim))
        finally:
            self._turn.release()
            self._touch()

    def _evict(self) -> bool:
        if not self._turn.acquire(blocking=False):
            return False
        try:
            self._link.close()
        finally:
            self._turn.release()
        return True


class Client(BaseClient[Conversation]):
    """Carries any number of conversations on one connection to each replica. Threads may share it."""

    def keyframe(
        self,
        state: object,
        *,
        panes: Sequence[Pane] = (),
        clock: Clock | None = None,
        options: Options | None = None,
        timeout: float | None = None,
    ) -> Frame:
        """One complete frame, for a caller with no process that outlives the turn. Send it last; do not store it."""
        with closing(Link(self._channels, wire_options(options))) as link:
            return self._keyframe(link.exchange(new_request(state, panes, clock), self._attempts(timeout)))

    def legend(self, *, timeout: float | None = None) -> str:
        """The note on the notation that belongs in the system prompt."""
        if not self._legend:
            self.keyframe({}, timeout=timeout)
        return self._legend

    def close(self) -> None:
        """Ends every stream and connection. Calls in flight, and later ones, raise ClosedError."""
        if not self._connection.is_inherited():
            self._channels.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _prepare(self, connection: Connection) -> None:
        self._channels = Channels(connection)

    def _start(self, id: Hashable | None, options: Options | None) -> Conversation:
        return Conversation(self, id, options)
