"""The ways in which a call can fail."""

from typing import Literal

import grpc

Obstacle = Literal["server_tool", "system_frame", "tool_result", "reasoning"]
OBSTACLES: dict[Obstacle, str] = {
    "server_tool": "a server tool call is pending, and Anthropic takes no user text until it has its result",
    "system_frame": "the messages end in a system message with a frame, which no user message may follow",
    "tool_result": "this model refuses user text after a tool result",
    "reasoning": "a user message would erase the reasoning that this model has done in its tool loop",
}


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
    """A frame here would be refused by the provider, or would cost the model its reasoning."""

    def __init__(self, reason: Obstacle, has_model: bool = True) -> None:
        super().__init__(reason, has_model)
        self.reason = reason
        self._needs_model = reason == "reasoning" and not has_model

    def __str__(self) -> str:
        return (
            f"there is no safe place for a frame: {OBSTACLES[self.reason]}. Until the model has answered, pass the "
            "state that the messages already hold, and no panes. Or set allow_system, if the state is trusted and the "
            "model takes a system message here; or allow_stale, to go on with no frame"
        ) + (". Or name the model, since only some lose their reasoning" if self._needs_model else "")


class NotHeldError(KernelframeError):
    """The messages do not hold the current kernel."""


class ClosedError(KernelframeError):
    """The client is closed, or has a gRPC target that cannot be reached after a fork."""
