"""When a failed stream is worth another, and for how long."""

import random
from time import monotonic
from typing import Any

import grpc
from google.rpc import error_details_pb2, status_pb2

from kernelframe._errors import RefusedError, UnavailableError

_FIRST_BACKOFF = 0.01
_MAX_BACKOFF = 0.5
_MIN_PATIENCE = 2.0
# A proxy reports a lost replica as any of these.
_TRANSIENT = {
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.INTERNAL,
    grpc.StatusCode.UNKNOWN,
    grpc.StatusCode.CANCELLED,
    grpc.StatusCode.ABORTED,
    grpc.StatusCode.DEADLINE_EXCEEDED,
}
_jitter = random.SystemRandom()  # leaves the caller's seeded generator alone


class NoAnswerError(Exception):
    """A stream ended, or was given up on, with no status from the server."""


class Attempts:
    """The tries that one call makes inside its deadline."""

    __slots__ = ("_addr", "_backoff", "_deadline", "_last")

    def __init__(self, addr: str, timeout: float) -> None:
        self._addr = addr
        self._deadline = monotonic() + timeout
        self._backoff = 0.0
        self._last = "no answer"

    def left(self) -> float:
        if (left := self._deadline - monotonic()) <= 0:
            raise self.expired()
        return left

    def patience(self) -> float:
        """A replica that hangs gets half of the time, so that another can have the rest."""
        left = self.left()
        return min(left, max(left / 2, _MIN_PATIENCE))

    def expired(self) -> UnavailableError:
        return UnavailableError(f"no frame from {self._addr} before the deadline: {self._last}")

    def failed(self, error: grpc.RpcError | NoAnswerError) -> float:
        """The pause before the next try. Raises if there is to be none."""
        if isinstance(error, grpc.RpcError):
            self._last = f"{error.code().name}: {error.details()}"
            if not _worth_retrying(error):
                raise RefusedError(self._last, error.code()) from None
        # The first retry is at once: most follow a drain or an idle close.
        pause = self._backoff * _jitter.uniform(0.5, 1)
        self._backoff = min(max(2 * self._backoff, _FIRST_BACKOFF), _MAX_BACKOFF)
        return max(0, min(pause, self._deadline - monotonic()))


def _worth_retrying(error: grpc.RpcError) -> bool:
    trailers: Any = error.trailing_metadata()
    for key, value in trailers or ():
        if key == "grpc-status-details-bin":
            for detail in status_pb2.Status.FromString(value).details:
                info = error_details_pb2.ErrorInfo()
                if detail.Unpack(info) and info.domain == "kernelframe":
                    return bool(info.metadata["retry"] == "elsewhere")
    return error.code() in _TRANSIENT
