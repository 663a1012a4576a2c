"""The ways in which a call can fail."""

import grpc


class KernelframeError(Exception):
    """The base of this package's errors."""


class UnavailableError(KernelframeError):
    """No replica gave a frame before the deadline. A later call may succeed."""


class NoServerError(KernelframeError):
    """The client has no address, and cannot start a server of its own. The message names the cure."""


class RefusedError(KernelframeError):
    """The request or the credentials are at fault, so trying again is no use."""

    def __init__(self, message: str, code: grpc.StatusCode = grpc.StatusCode.UNKNOWN) -> None:
        super().__init__(message)
        self.code = code


class StateError(KernelframeError, ValueError):
    """The state cannot be serialised. The message names the place."""


class UnwritableError(Exception):
    """A StateError in the making, which does not know its place yet."""


class MessagesError(KernelframeError, ValueError):
    """The messages are not a list, or a frame cannot go at their end."""


class NoSafePlaceError(MessagesError):
    """The provider would refuse a frame here. reason is "server_tool", "system_frame" or "tool_result"."""

    def __init__(self, reason: str, message: str = "") -> None:
        super().__init__(reason, message)
        self.reason = reason

    def __str__(self) -> str:
        return str(self.args[1] or self.reason)


class NotHeldError(KernelframeError):
    """The messages do not hold the current kernel."""


class ClosedError(KernelframeError):
    """The client is closed, or has a gRPC target that cannot be reached after a fork."""
