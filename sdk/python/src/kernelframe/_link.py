"""A stream that replaces itself when it fails, and sends each message only once. It lives on the transport's thread."""

import asyncio
import math
import random
from collections import defaultdict
from collections.abc import Hashable, Sequence

import grpc
from grpclib import GRPCError, Status
from grpclib.exceptions import StreamTerminatedError
from h2.exceptions import H2Error

from kernelframe._connection import Connection, Replica
from kernelframe._errors import ClosedError, RefusedError, UnavailableError
from kernelframe._memo import Memo, common_start
from kernelframe._transport import TRANSPORT, Stream
from kernelframe.gen import frame_service_pb2 as pb

_PART = 2 << 20  # bytes of messages in one request
_FIRST_BACKOFF, _MAX_BACKOFF, _MIN_PATIENCE = 0.01, 0.5, 2.0
# A proxy reports a lost replica as any of these.
_TRANSIENT = (
    Status.UNAVAILABLE,
    Status.INTERNAL,
    Status.UNKNOWN,
    Status.CANCELLED,
    Status.ABORTED,
    Status.DEADLINE_EXCEEDED,
)
_CODES = {code.value[0]: code for code in grpc.StatusCode}
_chance = random.SystemRandom()  # leaves the caller's seeded generator alone


class Link:
    def __init__(self, connection: Connection, options: pb.Options, idle_time: float = math.inf) -> None:
        self.lock = asyncio.Lock()
        self.memos = defaultdict[Hashable, Memo](Memo)
        """They keep the caller's messages alive, images and all, so they go when the link is closed or idle."""
        self._connection, self._options, self._idle_time = connection, options, idle_time
        self._stream: Stream | None = None
        self._replica: Replica | None = None
        self._sent: Sequence[str] = ()
        self._seq = 0
        self._deadline: asyncio.Timeout | None = None
        self._idle_timer: asyncio.TimerHandle | None = None

    async def exchange(
        self, request: pb.PromptStreamRequest, messages: Sequence[str], timeout: float
    ) -> pb.PromptStreamResponse:
        loop, backoff, last = asyncio.get_running_loop(), 0.0, "no answer"
        end = loop.time() + timeout
        try:
            async with asyncio.timeout_at(end) as deadline, self.lock:
                self._deadline = deadline
                self._connection.links.add(self)
                while not self._connection.is_closed and loop.time() < end:
                    try:
                        # A replica that hangs gets half of the time, so that another can have the rest.
                        async with asyncio.timeout(max((end - loop.time()) / 2, _MIN_PATIENCE)):
                            # grpclib cancels the task that it runs in, which would confuse our timeouts.
                            return await loop.create_task(self._try(request, messages))
                    except GRPCError as error:
                        last = f"{error.status.name}: {error.message}"
                        if not _is_worth_retrying(error):
                            raise RefusedError(last, _CODES[error.status.value]) from None
                    except (OSError, StreamTerminatedError, H2Error) as error:
                        last = str(error) or last
                    await asyncio.sleep(backoff * _chance.uniform(0.5, 1))  # not at first: most follow an idle close
                    backoff = min(max(2 * backoff, _FIRST_BACKOFF), _MAX_BACKOFF)
        except TimeoutError:
            pass
        if self._connection.is_closed:
            raise ClosedError("the client is closed")
        raise UnavailableError(f"no frame from {self._connection.addr} before the deadline: {last}")

    async def close(self, *, at_once: bool = False) -> None:
        """Waits for a call in flight, or with at_once ends it."""
        if at_once and self.lock.locked() and self._deadline and not self._deadline.expired():
            self._deadline.reschedule(0)
        async with self.lock:
            self.memos.clear()
            await self._end_stream()

    async def _try(self, request: pb.PromptStreamRequest, messages: Sequence[str]) -> pb.PromptStreamResponse:
        if self._idle_timer:
            self._idle_timer.cancel()
        try:
            stream = self._stream or await self._open()
            start, size, legend = common_start(self._sent, messages), 0, ""
            for index in range(start, len(messages)):
                size += (length := len(text) if (text := messages[index]).isascii() else len(text.encode()))
                if size > _PART and index > start:
                    part = pb.PromptStreamRequest(
                        action=pb.ACTION_READ, unchanged=start, messages=messages[start:index]
                    )
                    legend = (await stream.asend(part)).legend or legend
                    start, size = index, length
            request.unchanged, request.messages[:] = start, messages[start:]
            if not self._seq and request.HasField("turn"):
                request.turn.options.CopyFrom(self._options)
            response: pb.PromptStreamResponse = await stream.asend(request)
            self._accept(request, response)
        except BaseException:
            await self._end_stream()  # with it goes any answer that is still on its way
            raise
        self._sent, response.legend = messages, response.legend or legend
        if self._idle_time < math.inf:
            self._idle_timer = asyncio.get_running_loop().call_later(
                self._idle_time, lambda: TRANSPORT.run(self.close())
            )
        return response

    async def _open(self) -> Stream:
        """Takes the next replica in turn, but not the one where the last stream ended, if there is another."""
        found = await asyncio.gather(*map(TRANSPORT.replicas, self._connection.targets), return_exceptions=True)
        if not (replicas := [replica for each in found if isinstance(each, list) for replica in each]):
            raise OSError(str(found[0]))
        others = [replica for replica in replicas if replica != self._replica] or replicas
        self._replica = others[next(self._connection.turns) % len(others)]
        self._stream = stream = TRANSPORT.open(self._replica, self._connection)
        await stream.asend(None)
        return stream

    def _accept(self, request: pb.PromptStreamRequest, response: pb.PromptStreamResponse) -> None:
        """Keeps a faulty server or proxy from passing off an empty or stale frame."""
        if request.HasField("turn") and not response.HasField("refusal"):
            if response.frame.seq <= self._seq or not (response.frame.digest and response.frame.text):
                raise StreamTerminatedError("the answer was not a frame for this request")
            self._seq = response.frame.seq

    async def _end_stream(self) -> None:
        stream, self._stream, self._sent, self._seq = self._stream, None, (), 0
        if self._idle_timer:
            self._idle_timer.cancel()
        if stream is not None:
            await stream.aclose()


async def close_all(connection: Connection) -> None:
    connection.is_closed = True
    for link in list(connection.links):
        await link.close(at_once=True)


def _is_worth_retrying(error: GRPCError) -> bool:
    for detail in error.details or ():
        if getattr(detail, "domain", "") == "kernelframe":
            return bool(detail.metadata["retry"] == "elsewhere")
    return error.status in _TRANSIENT
