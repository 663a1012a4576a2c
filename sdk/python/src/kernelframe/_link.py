"""What the blocking and the asyncio links share."""

import math
from typing import Generic, Protocol, TypeVar

import grpc

from kernelframe import _fork
from kernelframe._claim import Claim
from kernelframe._errors import RefusedError
from kernelframe._holding import DELTA_LEAD, KEYFRAME_LEAD
from kernelframe._retry import Attempts, NoAnswerError
from kernelframe.gen import frame_service_pb2 as pb

_FIRST_FORMAT_WITH_CUTS = 2


class Cancellable(Protocol):
    def cancel(self) -> None: ...


S = TypeVar("S", bound=Cancellable)
S_co = TypeVar("S_co", covariant=True)


class Source(Protocol[S_co]):
    def new_stream(self, shunned: str) -> tuple[str, S_co]: ...


class BaseLink(Generic[S]):
    """A stream that replaces itself when it fails. It serves one call at a time."""

    def __init__(self, options: pb.Options, idle_time: float = math.inf) -> None:
        self._options = options
        self._idle_time = idle_time
        self._stream: S | None = None
        self._target = ""  # of the latest stream
        self._seq = 0

    def close(self) -> None:
        stream, self._stream = self._stream, None
        if stream is not None:
            stream.cancel()

    def forget(self) -> None:
        """Lets go of a stream that belongs to the parent of this process."""
        _fork.leave_alone(self._stream)
        self._stream = None

    def use(self, options: pb.Options) -> None:
        """Other options take a new stream."""
        if options is not self._options:
            self.close()
            self._options = options

    def _open(self, source: Source[S], request: pb.FrameStreamRequest, claim: Claim | None) -> S:
        request.options.CopyFrom(self._options)
        if claim is not None:
            claim.move_to_new_stream()
        self._target, self._stream = source.new_stream(self._target)
        self._seq = 0
        return self._stream

    def _pause_after(self, error: grpc.RpcError | NoAnswerError, attempts: Attempts, claim: Claim | None) -> float:
        """Raises if there is to be no other try. A server with a low size limit may take the state alone."""
        try:
            return attempts.failed(error)
        except RefusedError as refusal:
            if refusal.code == grpc.StatusCode.RESOURCE_EXHAUSTED and claim is not None and claim.give_up_transcript():
                return 0
            raise

    def _accept(self, request: pb.FrameStreamRequest, response: pb.FrameStreamResponse) -> None:
        """Keeps a faulty server or proxy from passing off an empty, stale or baseless frame, or an uncut one."""
        self._seq += 1
        is_delta = response.kind == pb.FRAME_KIND_DELTA
        has_base = request.transcript.frames or (request.holds and self._seq > 1)
        if (
            response.seq != self._seq
            or not response.digest
            or not response.text.startswith(DELTA_LEAD if is_delta else KEYFRAME_LEAD)
            or (is_delta and not has_base)
        ):
            raise NoAnswerError
        if (self._options.omit or self._options.redact) and response.format_version < _FIRST_FORMAT_WITH_CUTS:
            raise RefusedError(
                "the server is too old to know omit and redact, and would show what they hide: upgrade it",
                grpc.StatusCode.UNIMPLEMENTED,
            )
