"""All that the blocking and the asyncio clients share, which is everything but waiting."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Reversible, Sequence
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from kernelframe._advice import MISSES_BEFORE_WARNING, Advice, Cause
from kernelframe._claim import Claim, Record
from kernelframe._connection import TLS, Connection
from kernelframe._errors import ClosedError, NotHeldError
from kernelframe._frame import Frame, new_frame
from kernelframe._placing import Without, bare_frames, is_repeat, need_room, place
from kernelframe._pool import Pool
from kernelframe._request import Clock, Options, Pane, new_request, wire_options
from kernelframe._retry import Attempts
from kernelframe.gen import frame_service_pb2 as pb

Placer = Literal["caller", "append", "adapter"]
"""Who adds the frame to the messages. A caller adds every frame; the others leave out a repeat."""


class Call(NamedTuple):
    request: pb.FrameStreamRequest
    messages: Any
    placer: Placer
    ticket: object


class BaseConversation(ABC):
    def __init__(self, client: "BaseClient[Any]", id: Hashable | None, options: Options | None) -> None:
        self._client = client
        self._id = id
        self._options = wire_options(options)
        self._is_stateless = self._options.policy == pb.CACHE_POLICY_STATELESS_REDRAW
        self._resumes = self._options.resume and not self._is_stateless
        self._idle_time = math.inf if id is None else client._pool_idle
        self._record = Record()
        self._last: Frame | None = None
        self._removable: set[str] = set()  # the texts of transient frames that append has put in a list
        self._asked = self._answered = object()  # the same ticket while the latest call has its frame
        self._misses_in_a_row = 0
        self._found_before = 0  # the hash of the transcript at the latest miss
        self._was_evicted = False

    def check(self, messages: Reversible[object]) -> None:
        """Raises NotHeldError unless messages hold the current kernel. Call it on the final request."""
        if self._last is None or self._answered is not self._asked:
            raise NotHeldError("the messages do not hold the current kernel: the latest call gave no frame")
        self._last.check(messages)

    @abstractmethod
    def _evict(self) -> bool: ...

    def _call(
        self, state: object, messages: object, panes: Sequence[Pane], clock: Clock | None, placer: Placer
    ) -> Call:
        """Takes a new ticket, so that check fails until this call has its frame."""
        self._asked = ticket = object()
        return Call(new_request(state, panes, clock), messages, placer, ticket)

    def _claim(self, call: Call) -> Claim:
        return Claim(call.request, self._record, self._staying(call), resumes=self._resumes)

    def _staying(self, call: Call) -> Reversible[object]:
        """The messages that will stand before the frame. The list itself changes only once there is a frame."""
        messages: Reversible[object] = call.messages
        if call.placer == "append":
            need_room(call.messages)
            if spent := self._spent_frames(call.messages):
                return Without(call.messages, spent)
        return messages

    def _spent_frames(self, messages: Sequence[object]) -> dict[int, str]:
        """The transient frames that append is to remove, by index, newest first."""
        if self._is_stateless:
            return dict(bare_frames(messages))
        # Only the newest frame can go: another process may have built a later one on it.
        if self._removable and (newest := next(bare_frames(messages), None)) and newest[1] in self._removable:
            return dict([newest])
        return {}

    def _finish(self, call: Call, claim: Claim, staying: Reversible[object], response: pb.FrameStreamResponse) -> Frame:
        repeats = call.placer != "caller" and is_repeat(response.text, staying)
        frame = new_frame(response, claim.miss, claim.base, is_repeat=repeats)
        self._advise(claim, frame)
        if call.placer == "append":
            self._append(frame, call.messages)
        if not frame.transient:
            self._record = Record(frame._issued, frame.digest)
        elif call.request.HasField("transcript"):
            self._record = Record(claim.base)  # a transient frame's digest is not that of the frames under it
        self._last, self._answered = frame, call.ticket
        return frame

    def _append(self, frame: Frame, messages: list[object]) -> None:
        spent = self._spent_frames(messages)
        if not frame._is_repeat:
            place(frame.text, messages)
        for index in spent:
            del messages[index]
        if frame.transient or self._removable:
            # A retry may start again from a copy of the list that still has the frame just removed.
            text = frame.text.removesuffix("\n")
            self._removable = set(spent.values()) - {text}
            if frame.transient and not frame._is_repeat:
                self._removable.add(text)

    def _touch(self) -> None:
        if self._id is not None:
            self._client._pool.touch(self._id, self)

    def _advise(self, claim: Claim, frame: Frame) -> None:
        was_evicted, self._was_evicted = self._was_evicted, False
        advice = self._client._advice
        if self._is_stateless or not frame.miss:
            self._misses_in_a_row = 0
            if was_evicted and frame.reason == "open" and not self._resumes:
                advice.count(Cause.FULL_POOL)
        elif cause := self._cause_across_conversations(claim):
            advice.count(cause)
        elif self._record.blocks and not (self._resumes and claim.found.blocks):
            # A summary or a failed call is a miss too, so only a run of them is a fault.
            self._misses_in_a_row += 1
            if self._misses_in_a_row == MISSES_BEFORE_WARNING:
                is_misplaced = claim.found.miss == "foreign_frame"
                advice.count(Cause.UNKNOWN_SHAPE if is_misplaced else Cause.NOT_KEPT, MISSES_BEFORE_WARNING)

    def _cause_across_conversations(self, claim: Claim) -> Cause | None:
        """A cause that need not strike one conversation twice running."""
        blocks, miss = claim.found
        found_before, self._found_before = self._found_before, hash(blocks)
        if self._last is None and miss == "foreign_frame":
            return Cause.UNKNOWN_SHAPE
        if self._resumes or not blocks or blocks[-1] in self._record.blocks:
            return None
        if self._last is None:
            is_forgotten = self._id is not None and self._client._pool.has_overflowed
            return Cause.FULL_POOL if is_forgotten else Cause.OTHER_PROCESS
        if blocks[-1] == self._last._issued[-1]:
            return Cause.TRANSIENT_STORED
        # The same old frames at every miss mean that nobody's new ones are kept.
        return None if self._found_before == found_before else Cause.OTHER_PROCESS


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
        self._advice = Advice()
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
