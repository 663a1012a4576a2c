"""A capability that gives a Pydantic AI agent a frame before each model request."""

import asyncio
import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from copy import copy
from dataclasses import replace
from itertools import groupby, islice
from typing import Any, NamedTuple, Self, cast

from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.messages import (
    CachePoint,
    CompactionPart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    NativeToolCallPart,
    NativeToolReturnPart,
    SystemPromptPart,
    TextPart,
    ThinkingPart,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestContext, ModelRequestParameters, StreamedResponse
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings

from kernelframe import NotHeldError, Pane
from kernelframe._adapting import Adapter, Step, View
from kernelframe._holding import CLEAR_AT
from kernelframe._placing import Place
from kernelframe._target import Provider, Target
from kernelframe._usage import Usage

__all__ = ["KernelframeCapability"]

_PROVIDERS: dict[str, Provider] = {
    "AnthropicModel": "anthropic",
    "BedrockConverseModel": "bedrock",
    "GoogleModel": "gemini",
    "OpenAIChatModel": "openai-chat",
    "OpenAIResponsesModel": "openai-responses",
}
_SYSTEM_TAGS = re.compile(r"<system[^>\n]*>\n?(KERNEL .*)</system[^>\n]*>", re.DOTALL)
_MESSAGE_CACHING = (
    "anthropic_cache",
    "anthropic_cache_messages",
    "bedrock_cache_messages",
    "openrouter_cache_messages",
)


class _Wake(NamedTuple):
    context: RunContext[Any]
    state: object
    panes: Sequence[Pane]
    target: Target
    step: Step


class KernelframeCapability(Adapter[RunContext[Any]], AbstractCapability[Any]):
    """Each run works on its own copy, which remembers the latest wake."""

    _has_clear_at = True
    _wake: _Wake | None = None

    @classmethod
    def get_serialization_name(cls) -> None:
        """A spec file cannot hold a client or a function."""

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    def get_instructions(self) -> Callable[[], Awaitable[str]] | None:
        async def legend() -> str:
            return self._client._legend or await asyncio.to_thread(self._client.legend)

        return legend if self._adds_legend else None

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        return copy(self)

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        target = self._target_of(request_context.model, request_context.model_settings, request_context.messages)
        is_paused = _is_paused(request_context.messages)
        if is_paused and (self._wake is not None or not self._has_transient_frames() or target.has("binds")):
            return request_context
        state, panes = await self._settle(self._state(ctx)), self._panes(ctx)
        if is_paused:  # in an earlier run, whose frame may have been transient
            frame = await asyncio.to_thread(self._client.keyframe, state, panes=panes, options=self._options)
            step = Step(
                frame, Place("message", 0, target.provider or "openai-chat", False, False, None), True, lambda _: None
            )
            self._wake = _Wake(ctx, state, panes, target, step)
            return request_context
        step = await self._new_step(ctx, state, request_context.messages, panes, target)
        if step.place and not _is_lent(step):
            if isinstance(part := _part(step), UserPromptPart):
                ctx.enqueue(step.frame.text)  # into this request, and into the history
            else:  # enqueue warns against a system prompt, but the caller has allowed it
                request = _store(part, ctx)
                return replace(request_context, messages=[*request_context.messages, request])
        return request_context

    def get_wrapper_model(self, model: Model) -> Model:
        if not isinstance(model, FallbackModel):
            return _CheckedModel(model, self)
        chain = copy(model)  # each of its models has its own cache markers
        chain.models = [self.get_wrapper_model(each) for each in model.models]
        return chain

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        if self._wake is not None:
            self._wake.step.observe(Usage(response.usage.input_tokens, response.usage.cache_read_tokens))
        return response

    def _target_of(self, given: Model, asked: ModelSettings | None, messages: Sequence[ModelMessage]) -> Target:
        """Of a chain of fallbacks, the first model that lets no frame vanish, or else the first."""
        models = _candidates(given)
        model = next((each for each in models if Target(_provider_of(each), each.model_name).has("binds")), models[0])
        answer = next((message for message in reversed(messages) if isinstance(message, ModelResponse)), None)
        settings: dict[str, Any] = {**(given.settings or {}), **(model.settings or {}), **(asked or {})}
        unseen = settings.get("openai_previous_response_id") or settings.get("anthropic_previous_message_id")
        target = self._target(
            _provider_of(model),
            model.model_name,
            {
                "reasoning": {"context": settings.get("openai_reasoning_context")},
                "truncation": settings.get("openai_truncation"),
                "previous_response_id": unseen,
                "conversation": settings.get("openai_conversation_id"),
                "extra_body": settings.get("extra_body"),
            },
            (answer and answer.model_name) or "",
        )
        # For such a model, the first system message changes the system prompt, to which earlier thinking is bound.
        is_inline = len(models) == 1 and model.profile.get("supports_inline_system_prompts")
        if target.has("binds") and target.provider != "openai-responses" and not is_inline:
            return replace(target, allow_system=False)
        return target

    async def _new_step(
        self, ctx: RunContext[Any], state: object, messages: list[ModelMessage], panes: Sequence[Pane], target: Target
    ) -> Step:
        view = View(messages, _translate)
        step = await asyncio.to_thread(self._take_step, ctx.conversation_id, state, view, panes, target)
        self._wake = _Wake(ctx, state, panes, target, step)
        return step

    async def _outgoing(
        self, model: Model, messages: list[ModelMessage], settings: ModelSettings | None
    ) -> tuple[list[ModelMessage], ModelSettings | None]:
        """Adds cache markers, a transient frame, and a new frame if the messages or the model have changed."""
        if self._wake is None:
            return messages, _caching(model, settings, before_frame=False)
        ctx, state, panes, planned, step = self._wake
        is_fallback = (_provider_of(model), model.model_name) != (planned.provider, planned.model)
        target = self._target_of(model, settings, messages) if is_fallback else planned
        if not _is_paused(messages) and ((is_fallback and not _suits(step, target)) or not _holds(messages, step)):
            step = await self._new_step(ctx, state, messages, panes, replace(target, allow_system=False))
            if step.place and not _is_lent(step):
                messages = [*messages, _store(_part(step), ctx)]
        if _is_lent(step):
            messages = _with_frame(_with_cache_points(messages, target), step)
        if target.has("alternates"):
            messages = _with_prompts_joined(messages)
        return messages, _caching(model, settings, before_frame=_is_lent(step) and _has_markers(target))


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
        messages, model_settings = await self._capability._outgoing(self.wrapped, messages, model_settings)
        return await super().request(messages, model_settings, model_request_parameters)

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncGenerator[StreamedResponse]:
        messages, model_settings = await self._capability._outgoing(self.wrapped, messages, model_settings)
        async with super().request_stream(messages, model_settings, model_request_parameters, run_context) as response:
            yield response


def _candidates(model: Model) -> list[Model]:
    """The models that may answer, in order."""
    inner = model
    while isinstance(inner, WrapperModel):
        inner = inner.wrapped
    return [each for one in inner.models for each in _candidates(one)] if isinstance(inner, FallbackModel) else [model]


def _suits(step: Step, target: Target) -> bool:
    """Whether a frame that was made for another model will do."""
    is_unseen = target.may_truncate or target.keeps_history
    return not (target.has("binds") and _is_lent(step)) and not (is_unseen and step.frame.is_delta)


def _provider_of(model: Model) -> Provider | None:
    """By the model's class, since one API has many hosts. The classes are not imported, as each needs its SDK."""
    while isinstance(model, WrapperModel):
        model = model.wrapped
    return next((_PROVIDERS[kind.__name__] for kind in type(model).__mro__ if kind.__name__ in _PROVIDERS), None)


def _is_lent(step: Step) -> bool:
    """Whether the frame is for this request alone. One that Anthropic clears is stored like any other."""
    return step.is_transient and step.place is not None and step.place.form != "clear_at"


def _part(step: Step) -> UserPromptPart | SystemPromptPart:
    if step.is_transient and not _is_lent(step):
        return SystemPromptPart(step.frame.text, scope="request")
    return (
        SystemPromptPart(step.frame.text)
        if step.place and step.place.form == "system"
        else UserPromptPart(step.frame.text)
    )


def _store(part: UserPromptPart | SystemPromptPart, ctx: RunContext[Any]) -> ModelRequest:
    request = ModelRequest([part], run_id=ctx.run_id, conversation_id=ctx.conversation_id)
    ctx.messages.append(request)
    return request


def _holds(messages: list[ModelMessage], step: Step) -> bool:
    if step.frame._is_stale:
        return True
    try:
        step.frame.check(View(_with_frame(messages, step) if _is_lent(step) else messages, _translate))
    except NotHeldError:
        return False
    return True


def _with_frame(messages: list[ModelMessage], step: Step) -> list[ModelMessage]:
    """The frame goes last, but before a paused answer, which must end the request."""
    end = len(messages) - _is_paused(messages)
    return [*messages[:end], ModelRequest([_part(step)]), *messages[end:]]


def _with_prompts_joined(messages: list[ModelMessage]) -> list[ModelMessage]:
    """On Chat Completions, Pydantic AI sends each prompt as a message of its own."""
    joined: list[ModelMessage] = []
    for is_request, run in groupby(messages, lambda message: isinstance(message, ModelRequest)):
        if not is_request:
            joined += run
            continue
        requests = cast(list[ModelRequest], list(run))
        parts: list[Any] = []
        for part in (part for request in requests for part in request.parts):
            if isinstance(part, UserPromptPart) and parts and isinstance(parts[-1], UserPromptPart):
                parts[-1] = replace(parts[-1], content=[*_items(parts[-1]), *_items(part)])
            else:
                parts.append(part)
        instructions = next((each.instructions for each in reversed(requests) if each.instructions), None)
        joined.append(replace(requests[-1], parts=parts, instructions=instructions))
    return joined


def _items(prompt: UserPromptPart) -> list[Any]:
    return [prompt.content] if isinstance(prompt.content, str) else list(prompt.content)


def _has_markers(target: Target) -> bool:
    return not target.keeps_history and (target.has("cache_points") or target.has("breakpoints"))


def _with_cache_points(messages: list[ModelMessage], target: Target) -> list[ModelMessage]:
    """Marks the end of what is kept, and the end of the request before, which is where the cache has a prefix."""
    marked = list(messages)
    ends = (
        index
        for index in reversed(range(len(messages)))
        if isinstance(messages[index], ModelRequest)
        and (index + 1 == len(messages) or isinstance(messages[index + 1], ModelResponse))
    )
    for index in islice(ends, 2 if _has_markers(target) else 0):
        request = cast(ModelRequest, messages[index])
        *rest, last = request.parts
        if isinstance(last, UserPromptPart):
            content = _items(last)
            if not isinstance(content[-1], CachePoint):
                marked[index] = replace(request, parts=[*rest, replace(last, content=[*content, CachePoint()])])
        else:
            marked[index] = replace(request, parts=[*request.parts, UserPromptPart([CachePoint()])])
    return marked


def _caching(model: Model, settings: ModelSettings | None, *, before_frame: bool) -> ModelSettings | None:
    """Turns on Pydantic AI's own markers, unless the caller has chosen. None may land on a transient frame."""
    given: dict[str, Any] = {**(model.settings or {}), **(settings or {})}
    target = Target(_provider_of(model), model.model_name)
    changes: dict[str, Any] = {}
    if before_frame:
        changes = {name: False for name in _MESSAGE_CACHING if given.get(name)}
        if (cache := given.get("cache", True)) is not False:
            config = cache if isinstance(cache, dict) else {} if cache is True else {"retention": cache}
            changes["cache"] = {**config, "messages": False}
        if target.has("breakpoints"):
            changes["openai_prompt_cache_options"] = {
                **given.get("openai_prompt_cache_options", {}),
                "mode": "explicit",
            }
    elif "cache" not in given and target.has("cache_points"):
        changes["cache"] = True
    return cast(ModelSettings, {**(settings or {}), **changes}) if changes else settings


def _is_paused(messages: Sequence[ModelMessage]) -> bool:
    """A turn that the provider paused is sent back as it stands, with the frame that it had."""
    return bool(messages) and isinstance(last := messages[-1], ModelResponse) and last.state == "suspended"


def _translate(message: ModelMessage) -> list[object]:
    if isinstance(message, ModelResponse):
        return [{"role": "assistant", "content": [_block(part) for part in message.parts]}]
    items: list[object] = []
    for part in message.parts:
        if isinstance(part, UserPromptPart):
            items.append({"role": "user", "content": _unwrapped(part.content)})
        elif isinstance(part, SystemPromptPart):
            clear_at = CLEAR_AT if part.scope == "request" else None
            items.append({"role": "system", "content": _unwrapped(part.content), "clear_at": clear_at})
        elif isinstance(part, CompactionPart):
            items.append(_block(part))
        elif call_id := getattr(part, "tool_call_id", None):
            items.append({"role": "user", "content": [{"type": "tool_result", "tool_use_id": call_id, "part": part}]})
        else:
            items.append(part)
    return items


def _block(part: object) -> object:
    """As Anthropic writes it, with the part inside, to be searched for text like a frame."""
    if isinstance(part, TextPart):
        return {"type": "text", "text": part.content}
    if isinstance(part, CompactionPart):
        return {"type": "compaction", "content": ""}
    if isinstance(part, ThinkingPart):
        return {"type": "thinking", "thinking": part.content}
    if isinstance(part, NativeToolCallPart) and part.provider_name == "anthropic":
        return {"type": "server_tool_use", "id": part.tool_call_id, "part": part}
    if isinstance(part, NativeToolReturnPart):
        return {"type": "server_tool_result", "tool_use_id": part.tool_call_id, "part": part}
    return part


def _unwrapped(content: Any) -> Any:
    """For some models, Pydantic AI puts a system prompt between tags just before it is sent."""
    match = _SYSTEM_TAGS.fullmatch(content) if isinstance(content, str) else None
    return match[1] if match else content
