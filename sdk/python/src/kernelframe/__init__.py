"""Frames from a kernelframe service: a delta only if the messages hold all that it builds on.

conversation = kernelframe.Client().conversation()  # or Client("host:port"), for a shared service
turn = conversation.prepare(state, request, provider="anthropic")  # before each model call
reply = anthropic.messages.create(**turn.request)
"""

from kernelframe._async import AsyncClient, AsyncConversation
from kernelframe._connection import TLS
from kernelframe._conversation import Provider
from kernelframe._errors import (
    ClosedError,
    KernelframeError,
    MessagesError,
    NoSafePlaceError,
    NoServerError,
    NotHeldError,
    RefusedError,
    StateError,
    UnavailableError,
)
from kernelframe._frame import Frame, Savings, Tokens, Turn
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
    "NoSafePlaceError",
    "NoServerError",
    "NotHeldError",
    "Options",
    "Pane",
    "Provider",
    "RefusedError",
    "Savings",
    "StateError",
    "Tokens",
    "Turn",
    "UnavailableError",
    "anchor",
]
