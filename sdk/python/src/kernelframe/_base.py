"""All that the blocking and the asyncio clients share, which is everything but waiting."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Reversible, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from kernelframe._connection import TLS, Connection
from kernelframe._errors import ClosedError, NotHeldError
from kernelframe._frame import Frame, new_frame
from kernelframe._holding import Miss, scan
from kernelframe._placing import need_room, place
from kernelframe._pool import Pool
from kernelframe._request import Clock, Options, Pane, new_request, wire_options
from kernelframe._retry import Attempts
from kernelframe.gen import frame_service_pb2 as pb

_MISSES_BEFORE_WARNING = 3
_log = logging.getLogger("kernelframe")


class Call(NamedTuple):
    request: pb.FrameStreamRequest
    messages: Any
    appends: bool
    ticket: object


class BaseConversation(ABC):
    def __init__(self, client: "BaseClient[Any]", id: Hashable | None, options: Options | None) -> None:
        self._client = client
        self._id = id
        self._options = wire_options(options)
        self._idle_time = math.inf if id is None else client._pool_idle
        self._last: Frame | None = None
        self._asked = self._answered = object()  # the same ticket while the latest call has its frame
        self._misses = 0

    def check(self, messages: Reversible[object]) -> None:
        """Raises NotHeldError unless messages hold the current kernel. Call it on the final request."""
        if self._last is None or self._answered is not self._asked:
            raise NotHeldError("the messages do not hold the current kernel: the latest call gave no frame")
        self._last.check(messages)

    @abstractmethod
    def _evict(self) -> bool: ...

    def _call(
        self, state: object, messages: object, panes: Sequence[Pane], clock: Clock | None, *, appends: bool
    ) -> Call:
        """Takes a new ticket, so that check fails until this call has its frame."""
        self._asked = ticket = object()
        return Call(new_request(state, panes, clock), messages, appends, ticket)

    def _begin(self, call: Call) -> Miss:
        """Reads the messages, and claims in the request that the model holds the earlier frames only if it does."""
        if call.appends:
            need_room(call.messages)
        miss = scan(self._last._issued if self._last else (), call.messages)
        call.request.holds = self._last.digest if self._last and not miss else ""
        return miss

    def _finish(self, call: Call, miss: Miss, response: pb.FrameStreamResponse) -> Frame:
        frame = new_frame(response, miss, self._last._issued if self._last else ())
        if call.appends:
            place(frame.text, call.messages)
        self._count(miss)
        self._last, self._answered = frame, call.ticket
        return frame

    def _touch(self) -> None:
        if self._id is not None:
            self._client._pool.touch(self._id, self)

    def _count(self, miss: Miss) -> None:
        """Warns, once, of a loop that never gets a delta. The first frame has nothing to miss."""
        if self._misses == _MISSES_BEFORE_WARNING:
            return
        is_fault = miss and self._last and self._options.policy != pb.CACHE_POLICY_STATELESS_REDRAW
        self._misses = self._misses + 1 if is_fault else 0
        if self._misses == _MISSES_BEFORE_WARNING:
            _log.warning(
                "kernelframe: earlier frames keep going missing from the messages (%s), so each frame is a keyframe; "
                "keep every frame, unchanged, at the start of a user or system message",
                miss,
            )


C = TypeVar("C", bound=BaseConversation)


class BaseClient(ABC, Generic[C]):
    def __init__(
        self,
        addr: str,
        *,
        tls: TLS | None = None,
        token: str | None = None,
        plaintext_token: bool = False,
        timeout: float = 10.0,
        pool_size: int = 256,
        pool_idle: float = 600.0,
    ) -> None:
        """addr is host:port, several of those with commas between, or a gRPC target. Times are in seconds.

        Nothing connects until the first call.
        """
        self._timeout = _positive("timeout", timeout)
        self._pool_idle = _positive("pool_idle", pool_idle)
        self._pool: Pool[C] = Pool(int(_positive("pool_size", pool_size)))
        self._legend = ""
        self._connection = Connection(addr, tls, token, plaintext_token)
        self._prepare(self._connection)

    def conversation(self, id: Hashable | None = None, *, options: Options | None = None) -> C:
        """A new conversation or, given an id, the pool's. Options that differ from that one's start it afresh."""
        self._need_own_process()
        if id is None:
            return self._start(None, options)
        wanted = options and wire_options(options)
        return self._pool.get(id, lambda: self._start(id, options), lambda kept: not options or kept._options == wanted)

    @abstractmethod
    def _prepare(self, connection: Connection) -> None: ...

    @abstractmethod
    def _start(self, id: Hashable | None, options: Options | None) -> C: ...

    def _attempts(self, timeout: float | None) -> Attempts:
        self._need_own_process()
        return Attempts(self._connection.addr, self._timeout if timeout is None else _positive("timeout", timeout))

    def _need_own_process(self) -> None:
        if self._connection.is_inherited():
            raise ClosedError(
                "this client was used before a fork, which gRPC does not survive: close it before the fork and make "
                "a new one in the child, or start the child with multiprocessing's spawn method"
            )

    def _keyframe(self, response: pb.FrameStreamResponse) -> Frame:
        self._legend = response.legend
        return new_frame(response)


def _positive(name: str, value: float) -> float:
    if not 0 < value < math.inf:
        raise ValueError(f"{name} must be a positive, finite number")
    return value
