"""A capability that gives a Pydantic AI agent a frame before each model request."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import asynccontextmanager
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple, Self

from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.messages import (
    CompactionPart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestContext, ModelRequestParameters, StreamedResponse
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings

from kernelframe import Frame, NotHeldError, Pane
from kernelframe._adapting import Adapter, View, settle

__all__ = ["KernelframeCapability"]


class _Step(NamedTuple):
    state: object
    panes: Sequence[Pane]
    frame: Frame


class KernelframeCapability(Adapter[RunContext[Any]], AbstractCapability[Any]):
    """Each run works on its own copy, which remembers the latest step."""

    _step: _Step | None = None

    @classmethod
    def get_serialization_name(cls) -> None:
        """A spec file cannot hold a client or a function."""

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    def get_instructions(self) -> Callable[[], str] | None:
        return (lambda: self._client.legend()) if self._adds_legend else None

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        return copy(self)

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        is_paused = _is_paused(request_context.messages)
        if is_paused and (self._step is not None or not self._has_transient_frames()):
            return request_context
        state, panes = await settle(self._state(ctx)), self._panes(ctx)
        if is_paused:  # in an earlier run, whose frame may have been transient
            self._step = _Step(state, panes, replace(await self._keyframe(state, panes), transient=True))
            return request_context
        conversation = self._conversation(ctx.conversation_id)
        view = View(request_context.messages, _translate)
        frame = await asyncio.to_thread(conversation._adapter_frame, state, view, panes)
        self._step = _Step(state, panes, frame)
        if not frame.transient and not frame._is_repeat:
            ctx.enqueue(frame.text)  # into this request, and into the history
        return request_context

    def get_wrapper_model(self, model: Model) -> Model:
        return _CheckedModel(model, self)

    async def _holding_kernel(self, messages: list[ModelMessage]) -> list[ModelMessage]:
        """Adds what this request alone gets: a transient frame, or a keyframe if compaction took a frame away."""
        if self._step is None:
            return messages
        state, panes, frame = self._step
        outgoing = _with_frame(messages, frame) if frame.transient and not frame._is_repeat else messages
        if _is_paused(messages):
            return outgoing
        try:
            frame.check(View(outgoing, _translate))
        except NotHeldError:
            return _with_frame(messages, await self._keyframe(state, panes))
        return outgoing

    async def _keyframe(self, state: object, panes: Sequence[Pane]) -> Frame:
        return await asyncio.to_thread(self._client.keyframe, state, panes=panes, options=self._options)

    def _has_transient_frames(self) -> bool:
        return self._options is not None and self._options.policy in ("checkpointed", "stateless_redraw")


class _CheckedModel(WrapperModel):
    def __init__(self, wrapped: Model, capability: KernelframeCapability) -> None:
        super().__init__(wrapped)
        self._capability = capability

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        messages = await self._capability._holding_kernel(messages)
        return await super().request(messages, model_settings, model_request_parameters)

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncGenerator[StreamedResponse]:
        messages = await self._capability._holding_kernel(messages)
        async with super().request_stream(messages, model_settings, model_request_parameters, run_context) as response:
            yield response


def _with_frame(messages: list[ModelMessage], frame: Frame) -> list[ModelMessage]:
    """The frame goes last, but before a paused answer, which must end the request."""
    end = len(messages) - _is_paused(messages)
    return [*messages[:end], ModelRequest([UserPromptPart(frame.text)]), *messages[end:]]


def _is_paused(messages: Sequence[ModelMessage]) -> bool:
    """A turn that the provider paused is sent back as it stands, with the frame that it had."""
    return bool(messages) and isinstance(last := messages[-1], ModelResponse) and last.state == "suspended"


def _translate(message: ModelMessage) -> list[object]:
    items: list[object] = []
    for part in message.parts:
        if isinstance(part, UserPromptPart | SystemPromptPart):
            items.append({"role": "user", "content": part.content})
        elif isinstance(part, CompactionPart):
            items.append({"type": "compaction", "content": ""})
        else:
            items.append(part)
    return items
