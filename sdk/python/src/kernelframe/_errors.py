"""The ways in which a call can fail."""

import grpc


class KernelframeError(Exception):
    """The base of this package's errors."""


class UnavailableError(KernelframeError):
    """No replica gave a frame before the deadline. A later call may succeed."""


class RefusedError(KernelframeError):
    """The request or the credentials are at fault, so trying again is no use."""

    def __init__(self, message: str, code: grpc.StatusCode = grpc.StatusCode.UNKNOWN) -> None:
        super().__init__(message)
        self.code = code


class StateError(KernelframeError, ValueError):
    """The state cannot be serialised. The message names the place."""


class UnwritableError(Exception):
    """A StateError in the making: each container that it passes on the way out adds a step to its path."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self.steps: list[str] = []


class MessagesError(KernelframeError, ValueError):
    """The messages are not a list, or a frame cannot go at their end."""


class NoSafePlaceError(MessagesError):
    """A frame here would be refused by the provider, or would cost the model its reasoning."""


class NotHeldError(KernelframeError):
    """The messages do not hold the current kernel."""


class ClosedError(KernelframeError):
    """The client is closed, or was used before a fork."""
