"""The asyncio client. Each method does what the blocking client's does."""

import asyncio
from collections.abc import Hashable, Mapping, MutableSequence, Reversible, Sequence
from contextlib import closing
from typing import Any, Self

from kernelframe import _fork
from kernelframe._async_link import Channels, Link
from kernelframe._base import BaseClient, BaseConversation, Call
from kernelframe._claim import Record
from kernelframe._connection import Connection
from kernelframe._frame import Frame
from kernelframe._holding import scan
from kernelframe._request import Clock, Options, Pane, keyframe_options, new_request
from kernelframe._retry import Attempts
from kernelframe._target import Provider, Target
from kernelframe._turn import Turn, read_request
from kernelframe.gen.frame_service_pb2 import FRAME_KIND_DELTA


class AsyncConversation(BaseConversation):
    """The frames of one conversation with one model. Its calls run one at a time."""

    def __init__(self, client: "AsyncClient", id: Hashable | None, options: Options | None) -> None:
        super().__init__(client, id, options)
        self._channels = client._channels
        self._link = Link(client._channels, self._options, self._idle_time)
        self._turn = asyncio.Lock()
        self._calls = 0

    async def frame(
        self,
        state: object,
        messages: Reversible[object],
        *,
        panes: Sequence[Pane] = (),
        clock: Clock | None = None,
        timeout: float | None = None,
    ) -> Frame:
        """The frame for state, to go last in messages, the list about to be sent. Store it unless it is transient."""
        return await self._in_turn(self._call(state, messages, panes, clock, "caller"), timeout)

    async def append(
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
        return await self._in_turn(self._call(state, messages, panes, clock, "append", target), timeout)

    async def prepare(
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
        return self._turn_for(request, call, await self._in_turn(call, timeout))

    async def close(self) -> None:
        """Ends the stream, once any call in flight is over. A later call opens another."""
        _fork.notice()
        async with self._turn:
            self._link.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _in_turn(self, call: Call, timeout: float | None) -> Frame:
        attempts = self._client._attempts(timeout)
        self._calls += 1
        try:
            await (self._wait_for_turn(attempts) if self._calls > 1 else self._turn.acquire())
            try:
                frame = None
                while frame is None:
                    frame = await self._try(call, attempts)
                return frame
            finally:
                self._turn.release()
        finally:
            self._calls -= 1
            self._touch()

    async def _try(self, call: Call, attempts: Attempts) -> Frame | None:
        """None if another task changed the messages during an await, so that the answer is of no use."""
        plan = self._plan(call)
        places = plan.places
        if plan.obstacle:
            claim = self._comparison(call, plan)
            with closing(Link(self._channels, self._options_that_compare)) as link:
                response = await link.exchange(claim.request, attempts, claim)
            plan = self._plan(call)
            if plan.places != places or (claim.base and scan(claim.base, plan.staying, as_sent=True)):
                return None
            if frame := self._go_without(call, plan, claim, response):
                return frame
        self._link.use(self._options_for(call, plan))
        with self._scanned.trusting():  # a delta's base is scanned again below
            claim = self._claim(call, plan)
        response = await self._link.exchange(call.request, attempts, claim)
        plan = self._plan(call)
        has_base = response.kind != FRAME_KIND_DELTA or not scan(claim.base, plan.staying, known=self._scanned)
        if has_base and plan.places == places:
            return self._finish(call, claim, plan, response)
        self._record = Record(self._record.blocks)  # the stream has moved on from the record
        return None

    async def _wait_for_turn(self, attempts: Attempts) -> None:
        try:
            async with asyncio.timeout(attempts.left()):
                await self._turn.acquire()
        except TimeoutError:
            raise attempts.expired() from None

    def _after_fork(self) -> None:
        self._link.forget()
        self._turn = asyncio.Lock()
        self._calls = 0

    def _evict(self) -> bool:
        if not self._calls:
            self._link.close()
        return not self._calls


class AsyncClient(BaseClient[AsyncConversation]):
    """Carries any number of conversations on one connection to each replica, on one event loop at a time."""

    async def keyframe(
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
            return self._keyframe(
                await link.exchange(new_request(state, panes, clock, options), self._attempts(timeout))
            )

    async def legend(self, *, timeout: float | None = None) -> str:
        """The note on the notation that belongs in the system prompt."""
        if not self._legend:
            await self.keyframe({}, timeout=timeout)
        return self._legend

    async def close(self) -> None:
        """Ends every stream and connection. Calls in flight, and later ones, raise ClosedError."""
        _fork.notice()
        await self._channels.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _prepare(self, connection: Connection) -> None:
        self._channels = Channels(connection)

    def _start(self, id: Hashable | None, options: Options | None) -> AsyncConversation:
        return AsyncConversation(self, id, options)
