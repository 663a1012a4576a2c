"""asyncio streams that replace themselves when they fail."""

import asyncio
import math
from contextlib import suppress
from weakref import WeakSet

import grpc

from kernelframe import _fork
from kernelframe._claim import Claim
from kernelframe._connection import Connection, Replicas
from kernelframe._dialler import Call
from kernelframe._errors import ClosedError
from kernelframe._link import BaseLink
from kernelframe._retry import Attempts, NoAnswerError
from kernelframe.gen import frame_service_pb2 as pb
from kernelframe.gen.frame_service_pb2_grpc import FrameServiceStub

# gRPC has no way to wait for a cancelled call, and logs an error if its last event finds the loop closed.
_SETTLING_TIME = 0.01
# A write to an ended stream fails with no reason. The read that follows gives the server's.
_ALREADY_ENDED = suppress(asyncio.InvalidStateError, grpc.RpcError)


class GrpcCall:
    def __init__(self, channel: grpc.aio.Channel, connection: Connection) -> None:
        self._loop = asyncio.get_running_loop()
        self._call: grpc.aio.StreamStreamCall[pb.FrameStreamRequest, pb.FrameStreamResponse]
        self._call = FrameServiceStub(channel).FrameStream(metadata=connection.metadata)  # type: ignore[call-arg,assignment]

    async def ask(self, request: pb.FrameStreamRequest) -> pb.FrameStreamResponse:
        if self._call.done() and self._call.cancelled():
            raise NoAnswerError
        with _ALREADY_ENDED:
            await self._call.write(request)
        if not isinstance(response := await self._call.read(), pb.FrameStreamResponse):
            raise NoAnswerError
        return response

    def cancel(self) -> None:
        if not self._loop.is_closed():
            self._call.cancel()

    def __del__(self) -> None:
        """gRPC's own task keeps the call alive after its conversation is dropped."""
        if not self._call.done() and not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._call.cancel)


class DialledCall:
    def __init__(self, call: Call) -> None:
        self._call = call

    async def ask(self, request: pb.FrameStreamRequest) -> pb.FrameStreamResponse:
        return pb.FrameStreamResponse.FromString(await asyncio.wrap_future(self._call.ask(request)))

    def cancel(self) -> None:
        self._call.cancel()


class Stream:
    def __init__(self, call: GrpcCall | DialledCall) -> None:
        self.loop = asyncio.get_running_loop()
        self._call: GrpcCall | DialledCall | None = call
        self._deadline: asyncio.Timeout | None = None
        self._idle_timer: asyncio.TimerHandle | None = None

    async def ask(self, request: pb.FrameStreamRequest, patience: float) -> pb.FrameStreamResponse:
        if self._idle_timer is not None:
            self._idle_timer.cancel()
        if self._call is None:
            raise NoAnswerError
        try:
            async with asyncio.timeout(patience) as self._deadline:
                return await self._call.ask(request)
        except TimeoutError:
            raise NoAnswerError from None
        finally:
            self._deadline = None

    def rest(self, idle_time: float) -> None:
        if idle_time < math.inf:
            self._idle_timer = self.loop.call_later(idle_time, self.cancel)

    def cancel(self) -> None:
        if self._idle_timer is not None:
            self._idle_timer.cancel()
        if self._deadline is None:
            call, self._call = self._call, None
            if call is not None:
                call.cancel()
        elif not self._deadline.expired():
            # Cancelling the call under its caller would look like the cancelling of that task.
            self._deadline.reschedule(self.loop.time())


class Channels:
    """A channel belongs to one event loop, so a loop that follows a closed one starts afresh."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._replicas = Replicas[grpc.aio.Channel](connection, grpc.aio)
        self._is_closed = False
        self._loop: asyncio.AbstractEventLoop | None = None
        self._streams: WeakSet[Stream] = WeakSet()
        _fork.watch(self)

    def new_stream(self, shunned: str) -> tuple[str, Stream]:
        if self._is_closed:
            raise ClosedError("the client is closed")
        self._join_loop()
        target, channel = self._replicas.take(shunned)
        stream = Stream(GrpcCall(channel, self._connection) if channel else DialledCall(Call(target, self._connection)))
        self._streams.add(stream)
        return target, stream

    async def close(self) -> None:
        self._join_loop()
        self._is_closed = True
        for stream in list(self._streams):
            stream.cancel()
        await asyncio.sleep(0)  # calls in flight meet their new deadline before the channels go
        while self._replicas.open:
            await self._replicas.open.popitem()[1].close(None)
        await asyncio.sleep(_SETTLING_TIME)

    def _after_fork(self) -> None:
        _fork.leave_alone(self._replicas)
        self._loop, self._replicas = None, Replicas(self._connection, grpc.aio)

    def _join_loop(self) -> None:
        loop = asyncio.get_running_loop()
        if loop is not self._loop:
            if self._loop is not None and not self._loop.is_closed():
                raise RuntimeError("this AsyncClient is in use on another event loop: make one for each loop")
            self._loop, self._replicas.open, self._streams = loop, {}, WeakSet()


class Link(BaseLink[Stream]):
    def __init__(self, channels: Channels, options: pb.Options, idle_time: float = math.inf) -> None:
        super().__init__(options, idle_time)
        self._channels = channels

    async def exchange(
        self, request: pb.FrameStreamRequest, attempts: Attempts, claim: Claim | None = None
    ) -> pb.FrameStreamResponse:
        while True:
            try:
                return await self._try(request, attempts.patience(), claim)
            except (grpc.RpcError, NoAnswerError) as error:
                pause = self._pause_after(error, attempts, claim)
            await asyncio.sleep(pause)

    async def _try(
        self, request: pb.FrameStreamRequest, patience: float, claim: Claim | None
    ) -> pb.FrameStreamResponse:
        stream = self._stream
        if stream is None or stream.loop is not asyncio.get_running_loop():
            stream = self._open(self._channels, request, claim)
        try:
            response = await stream.ask(request, patience)
            self._accept(request, response)
        except BaseException:
            self.close()  # with the stream goes any answer that is still on its way
            raise
        stream.rest(self._idle_time)
        return response
