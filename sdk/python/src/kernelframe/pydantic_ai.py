"""A capability that gives a Pydantic AI agent a frame before each model request."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import asynccontextmanager
from copy import copy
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
        if _resumes(request_context.messages):
            return request_context
        state, panes = await settle(self._state(ctx)), self._panes(ctx)
        conversation = self._conversation(ctx.conversation_id)
        frame = await asyncio.to_thread(
            conversation.frame, state, View(request_context.messages, _translate), panes=panes
        )
        self._step = _Step(state, panes, frame)
        ctx.enqueue(frame.text)  # into this request, and into the history
        return request_context

    def get_wrapper_model(self, model: Model) -> Model:
        return _CheckedModel(model, self)

    async def _holding_kernel(self, messages: list[ModelMessage]) -> list[ModelMessage]:
        """Compaction runs after every hook. If it took a frame away, this request alone gets a keyframe too."""
        if self._step is None or _resumes(messages):
            return messages
        state, panes, frame = self._step
        try:
            frame.check(View(messages, _translate))
        except NotHeldError:
            frame = await asyncio.to_thread(self._client.keyframe, state, panes=panes, options=self._options)
            return [*messages, ModelRequest([UserPromptPart(frame.text)])]
        return messages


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


def _resumes(messages: Sequence[ModelMessage]) -> bool:
    """A turn that the provider paused is sent back as it stands, and has its frame already."""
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
