"""Frames from a kernelframe service: a delta only if the messages hold all that it builds on.

conversation = kernelframe.Client("127.0.0.1:50051").conversation()
conversation.append(state, messages)  # before each model call
"""

from kernelframe._async import AsyncClient, AsyncConversation
from kernelframe._connection import TLS
from kernelframe._errors import (
    ClosedError,
    KernelframeError,
    MessagesError,
    NotHeldError,
    RefusedError,
    StateError,
    UnavailableError,
)
from kernelframe._frame import Frame, Tokens
from kernelframe._request import Clock, Options, Pane, anchor
from kernelframe._state import NONE, UNKNOWN
from kernelframe._sync import Client, Conversation

__all__ = [
    "NONE",
    "TLS",
    "UNKNOWN",
    "AsyncClient",
    "AsyncConversation",
    "Client",
    "Clock",
    "ClosedError",
    "Conversation",
    "Frame",
    "KernelframeError",
    "MessagesError",
    "NotHeldError",
    "Options",
    "Pane",
    "RefusedError",
    "StateError",
    "Tokens",
    "UnavailableError",
    "anchor",
]
