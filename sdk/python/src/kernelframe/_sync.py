"""The blocking client."""

import threading
from collections.abc import Callable, Hashable, Mapping, MutableSequence, Reversible, Sequence
from contextlib import closing
from typing import Any, Self, TypeVar

from kernelframe import _fork
from kernelframe._base import BaseClient, BaseConversation, Call
from kernelframe._connection import Connection
from kernelframe._frame import Frame
from kernelframe._request import Clock, Options, Pane, keyframe_options, new_request
from kernelframe._sync_link import Channels, Link
from kernelframe._target import Provider, Target
from kernelframe._turn import Turn, read_request

T = TypeVar("T")


class Conversation(BaseConversation):
    """The frames of one conversation with one model. Its calls run one at a time."""

    def __init__(self, client: "Client", id: Hashable | None, options: Options | None) -> None:
        super().__init__(client, id, options)
        self._channels = client._channels
        self._link = Link(client._channels, self._options, self._idle_time)
        self._turn = threading.RLock()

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
        provider: Provider | None = None,
        model: str = "",
        prefill: bool = False,
        allow_system: bool = False,
        allow_stale: bool = False,
        panes: Sequence[Pane] = (),
        clock: Clock | None = None,
        timeout: float | None = None,
    ) -> Frame:
        """Adds the frame to messages, and takes the last transient one out. After an error they are unchanged.

        provider and model say what the messages cannot: whose rules for a frame's place apply.
        """
        target = Target(provider, model, allow_system, allow_stale, prefill)
        return self._in_turn(self._call(state, messages, panes, clock, "append", target), timeout)

    def prepare(
        self,
        state: object,
        request: Mapping[str, Any],
        *,
        provider: Provider,
        model: str = "",
        prefill: bool = False,
        allow_system: bool = False,
        allow_stale: bool = False,
        panes: Sequence[Pane] = (),
        clock: Clock | None = None,
        timeout: float | None = None,
    ) -> Turn:
        """Copies request, the provider SDK's keyword arguments, and adds the legend, the frame and cache markers.

        A kept frame is also added to request's own list of messages. Nothing else of request changes.
        """
        self._asked = object()
        target, history = read_request(request, Target(provider, model, allow_system, allow_stale, prefill))
        call = self._call(state, history, panes, clock, "prepare", target)
        return self._turn_for(request, call, self._in_turn(call, timeout))

    def close(self) -> None:
        """Ends the stream, once any call in flight is over. A later call opens another."""
        _fork.notice()
        with self._turn:
            self._link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _adapter_frame(
        self, state: object, messages: Reversible[object], panes: Sequence[Pane], target: Target | None = None
    ) -> Frame:
        """As frame, for an adapter, which adds nothing for a repeat or a stale frame.

        Given a target, the rules for placing apply, and the frame's _place says where it goes. The messages may then
        be a view, but it must show roles, tool calls, results and reasoning as some provider writes them.
        """
        return self._in_turn(self._call(state, messages, panes, None, "adapter", target), None)

    def _in_turn(self, call: Call, timeout: float | None) -> Frame:
        attempts = self._client._attempts(timeout)

        def exchange() -> Frame:
            plan = self._plan(call)
            if plan.obstacle:
                claim = self._comparison(call, plan)
                with closing(Link(self._channels, self._options_that_compare)) as link:
                    response = link.exchange(claim.request, attempts, claim)
                if frame := self._go_without(call, plan, claim, response):
                    return frame
            self._link.use(self._options_for(call, plan))
            claim = self._claim(call, plan)
            return self._finish(call, claim, plan, self._link.exchange(call.request, attempts, claim))

        try:
            if frame := self._locked(exchange, attempts.left()):
                return frame
            raise attempts.expired()
        finally:
            self._touch()

    def _locked(self, work: Callable[[], T], patience: float) -> T | None:
        """None if another call kept the lock for too long. Ctrl-C can strike as acquire returns, so try comes first."""
        try:
            return work() if self._turn.acquire(timeout=patience) else None
        finally:
            try:  # noqa: SIM105 - Ctrl-C could strike inside suppress, too
                self._turn.release()
            except RuntimeError:  # this thread never had the lock
                pass

    def _after_fork(self) -> None:
        self._link.forget()
        self._turn = threading.RLock()

    def _evict(self) -> bool:
        def close() -> bool:
            self._link.close()
            return True

        return bool(self._locked(close, 0))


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
        with closing(Link(self._channels, keyframe_options(options))) as link:
            return self._keyframe(link.exchange(new_request(state, panes, clock, options), self._attempts(timeout)))

    def legend(self, *, timeout: float | None = None) -> str:
        """The note on the notation that belongs in the system prompt."""
        if not self._legend:
            self.keyframe({}, timeout=timeout)
        return self._legend

    def close(self) -> None:
        """Ends every stream and connection. Calls in flight, and later ones, raise ClosedError."""
        _fork.notice()
        self._channels.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _prepare(self, connection: Connection) -> None:
        self._channels = Channels(connection)

    def _start(self, id: Hashable | None, options: Options | None) -> Conversation:
        return Conversation(self, id, options)
