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
from pydantic_ai.usage import RequestUsage

from kernelframe import NotHeldError, Pane
from kernelframe._adapting import Adapter, Step, View
from kernelframe._holding import CLEAR_AT, newest_frame
from kernelframe._kept import KEY, Kept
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


class _Turn(NamedTuple):
    conversation: str | None
    state: object
    panes: Sequence[Pane]


class KernelframeCapability(Adapter[RunContext[Any]], AbstractCapability[Any]):
    """Each run works on its own copy, which remembers the latest turn.

    A frame is stored in its answer's provider_details, which a stored history keeps and no UI adapter sends.
    """

    _has_clear_at = True
    _turn: _Turn | None = None
    _step: Step | None = None
    _planned = Target()
    _frame: Kept | None = None  # of the latest request, with the form that Pydantic AI sends it in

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
        if not (self._turn and _is_paused(request_context.messages)):
            self._turn = _Turn(ctx.conversation_id, await self._settle(self._state(ctx)), self._panes(ctx))
            self._step = self._frame = None
            self._planned = self._target_of(
                request_context.model, request_context.model_settings, request_context.messages
            )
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
        if self._step is not None:
            self._step.observe(Usage(response.usage.input_tokens, response.usage.cache_read_tokens))
        return response

    def _noted(self, response: ModelResponse) -> ModelResponse:
        """The error for a filtered answer quotes the whole of it, and a UI adapter shows that error."""
        if self._turn is not None and response.finish_reason != "content_filter":
            kept = None if self._step and _is_lent(self._step) else self._frame
            response.provider_details = {**(response.provider_details or {}), KEY: kept}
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
        if target.refuses_unbound_thinking and not is_inline:
            return replace(target, allow_system=False)
        return target

    async def _outgoing(
        self, model: Model, messages: list[ModelMessage], settings: ModelSettings | None
    ) -> tuple[list[ModelMessage], ModelSettings | None]:
        """Puts the stored frames back, and adds this turn's frame and the cache markers."""
        if self._turn is None:
            return messages, _caching(model, settings, before_frame=False)
        is_planned = (_provider_of(model), model.model_name) == (self._planned.provider, self._planned.model)
        target = self._planned if is_planned else self._target_of(model, settings, messages)
        paused = messages[-1:] if _is_paused(messages) else []
        messages = _restored(messages[: len(messages) - len(paused)], target)
        id, state, panes = self._turn
        step = self._step
        if not paused:
            if step is None or not _suits(step, target) or not _holds(messages, step):
                view = View(messages, _translate)
                self._step = step = await asyncio.to_thread(self._take_step, id, state, view, panes, target)
                self._frame = _entry(step)
        elif step is None:  # it paused in an earlier run
            self._frame = (cast(ModelResponse, paused[0]).provider_details or {}).get(KEY)
            if self._frame is None and self._has_transient_frames() and not target.has("binds"):
                frame = await asyncio.to_thread(self._client.keyframe, state, panes=panes, options=self._options)
                place = Place("message", 0, target.provider or "openai-chat", False, False, None)
                self._step = step = Step(frame, place, True, lambda _: None)
                self._frame = _entry(step)
        is_lent = step is not None and _is_lent(step)
        messages = _with_cache_points(messages, target) if is_lent else messages
        messages = [*_with_frame(messages, self._frame), *paused]
        if target.has("alternates"):
            messages = _with_prompts_joined(messages)
        return messages, _caching(model, settings, before_frame=is_lent and _has_markers(target))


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
        return self._capability._noted(await super().request(messages, model_settings, model_request_parameters))

    async def count_tokens(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> RequestUsage:
        messages, model_settings = await self._capability._outgoing(self.wrapped, messages, model_settings)
        return await super().count_tokens(messages, model_settings, model_request_parameters)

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
            # run_stream stores the answer before any hook sees it, and a model rewrites provider_details as it streams.
            get = response.get
            response.get = lambda: self._capability._noted(get())  # type: ignore[method-assign]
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


def _entry(step: Step) -> Kept | None:
    if (entry := step.entry()) is None:
        return None
    return {**entry, "before": 0, "form": "clear_at" if step.is_transient and not _is_lent(step) else entry["form"]}


def _restored(messages: Sequence[ModelMessage], target: Target) -> list[ModelMessage]:
    """An answer with no note of ours has been through a UI, unless the history has its frames among the prompts."""
    last_prompt = max((index for index, each in enumerate(messages) if _has_frame(each)), default=-2)
    whole: list[ModelMessage] = []
    for index, message in enumerate(messages):
        if isinstance(message, ModelResponse):
            if KEY in (details := message.provider_details or {}):
                whole[-1:] = _with_frame(whole[-1:], details[KEY])
            elif target.refuses_unbound_thinking and index > last_prompt + 1:
                message = replace(message, parts=[part for part in message.parts if not isinstance(part, ThinkingPart)])
        whole.append(message)
    return whole


def _has_frame(message: ModelMessage) -> bool:
    return isinstance(message, ModelRequest) and any(map(newest_frame, _translate(message)))


def _holds(messages: list[ModelMessage], step: Step) -> bool:
    if step.frame._is_stale:
        return True
    try:
        step.frame.check(View(_with_frame(messages, _entry(step)), _translate))
    except NotHeldError:
        return False
    return True


def _with_frame(messages: list[ModelMessage], kept: Kept | None) -> list[ModelMessage]:
    if kept is None:
        return messages
    part: UserPromptPart | SystemPromptPart = UserPromptPart(kept["text"])
    if kept["form"] in ("system", "clear_at"):
        part = (
            SystemPromptPart(kept["text"], scope="request")
            if kept["form"] == "clear_at"
            else SystemPromptPart(kept["text"])
        )
    if messages and isinstance(last := messages[-1], ModelRequest):
        return [*messages[:-1], replace(last, parts=[*last.parts, part])]
    return [*messages, ModelRequest([part])]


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
