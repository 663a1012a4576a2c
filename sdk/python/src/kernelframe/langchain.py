"""Middleware that gives a LangChain agent a frame before each model call."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any
from uuid import uuid4

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from langchain_core.tracers.context import register_configure_hook
from langgraph.config import get_config

from kernelframe import Client, Frame, Pane
from kernelframe._adapting import Adapter, View, settle

__all__ = ["KernelframeMiddleware", "is_frame"]

_ID_PREFIX = "kernelframe:"
_ROLES = {"human": "user", "system": "system"}


def is_frame(message: BaseMessage) -> bool:
    """Whether the middleware added this message, for a chat window that should not show it."""
    return (message.id or "").startswith(_ID_PREFIX)


class KernelframeMiddleware(Adapter[ModelRequest[Any]], AgentMiddleware[AgentState[Any], Any, Any]):
    """List it last, so that it sees the messages as the other middleware leaves them."""

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        state = self._state(request)
        if inspect.iscoroutine(state):
            state.close()
            raise TypeError("state is a coroutine function, so the agent must be run with ainvoke or astream")
        request, frame = self._with_frame(request, state, self._panes(request))
        with _witnessed(frame, request.messages[-1]):
            response = handler(request)
        return _keeping_frame(frame, request, response)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        state = await settle(self._state(request))
        # A copy, since another task may change the list while the frame is made for it.
        request = request.override(messages=list(request.messages))
        request, frame = await asyncio.to_thread(self._with_frame, request, state, self._panes(request))
        with _witnessed(frame, request.messages[-1]):
            response = await handler(request)
        return _keeping_frame(frame, request, response)

    def _with_frame(
        self, request: ModelRequest[Any], state: object, panes: Sequence[Pane]
    ) -> tuple[ModelRequest[Any], Frame]:
        lineage = _lineage(request.state["messages"])
        thread = _thread()
        if thread is None and self._options and self._options.policy == "stateless_redraw":
            # No frame is stored to carry the lineage, so each call would leave a new conversation in the pool.
            frame = self._client.keyframe(state, panes=panes, options=self._options)
        else:
            view = View(request.messages, _translate)
            frame = self._conversation(thread or lineage)._adapter_frame(state, view, panes)
        added = [] if frame._is_repeat else [HumanMessage(frame.text, id=f"{_ID_PREFIX}{lineage}:{uuid4().hex}")]
        system = _with_legend(request.system_message, self._client) if self._adds_legend else request.system_message
        return request.override(messages=[*request.messages, *added], system_message=system), frame


def _keeping_frame(frame: Frame, request: ModelRequest[Any], response: ModelResponse[Any]) -> ModelResponse[Any]:
    """A kept frame enters the history with the answer, so a failed call leaves nothing behind."""
    if frame.transient or frame._is_repeat:
        return response
    return replace(response, result=[request.messages[-1], *response.result])


def _thread() -> Hashable | None:
    """A subagent inherits its parent's thread id, but has a namespace of its own."""
    settings = get_config().get("configurable", {})
    if (thread_id := settings.get("thread_id")) is None:
        return None
    return thread_id, settings.get("checkpoint_ns", "").rpartition("|")[0]


def _lineage(history: Sequence[BaseMessage]) -> str:
    """An id for a history that has no thread id. Each frame's message id keeps it for the next call to find."""
    return next((str(message.id).split(":")[1] for message in reversed(history) if is_frame(message)), uuid4().hex)


def _with_legend(system: SystemMessage | None, client: Client) -> SystemMessage:
    legend = client.legend()
    if system is None:
        return SystemMessage(legend)
    if isinstance(system.content, str):
        return system.model_copy(update={"content": f"{system.content}\n\n{legend}"})
    return system.model_copy(update={"content": [*system.content, {"type": "text", "text": legend}]})


def _translate(message: BaseMessage) -> list[object]:
    if role := _ROLES.get(message.type):
        return [{"role": role, "content": message.content}]
    content: object = message.content
    if isinstance(content, list):  # LangChain wraps the blocks that it does not know, compaction among them
        content = [
            block.get("value") if isinstance(block, dict) and block.get("type") == "non_standard" else block
            for block in content
        ]
    return [{"content": content, "calls": getattr(message, "tool_calls", None), "more": message.additional_kwargs}]


class _Witness(BaseCallbackHandler):
    """Sees what really reaches the model, whatever middleware lies between."""

    raise_error = True
    run_inline = True

    def __init__(self, frame: Frame, message: BaseMessage) -> None:
        self._frame = frame
        self._message_id = message.id
        self._unchecked: list[BaseMessage] | None = None
        self._has_passed = False

    def on_chat_model_start(self, serialized: dict[str, Any], messages: list[list[BaseMessage]], **_: Any) -> None:
        if any(message.id == self._message_id for message in reversed(messages[0])):
            self._frame.check(View(messages[0], _translate))
            self._has_passed = True
        else:
            self._unchecked = messages[0]

    def check_the_rest(self) -> None:
        """Middleware may make model calls of its own, with no frame. That is a fault only if no call had the frame."""
        if self._unchecked is not None and not self._has_passed:
            self._frame.check(View(self._unchecked, _translate))


_witness: ContextVar[BaseCallbackHandler | None] = ContextVar("kernelframe_witness", default=None)
register_configure_hook(_witness, inheritable=False)


@contextmanager
def _witnessed(frame: Frame, message: BaseMessage) -> Iterator[None]:
    witness = _Witness(frame, message)
    token = _witness.set(witness)
    try:
        yield
    finally:
        _witness.reset(token)
    witness.check_the_rest()
