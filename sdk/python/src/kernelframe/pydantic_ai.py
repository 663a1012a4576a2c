"""A capability that gives a Pydantic AI agent a frame before each model request."""

import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from copy import copy
from dataclasses import replace
from typing import Any, Self, cast

from pydantic_ai import RunContext
from pydantic_ai import messages as parts
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.messages import CachePoint, ModelMessage, ModelRequest, ModelResponse, SystemPromptPart, UserPromptPart
from pydantic_ai.models import Model, ModelRequestContext, ModelRequestParameters, StreamedResponse
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings
from pydantic_ai.usage import RequestUsage

from kernelframe._adapting import Adapter, Moment, Step
from kernelframe._conversation import Provider
from kernelframe._kept import IN_PLACE, KEY, LOST, Kept, Read, Row, Wire, parts_of
from kernelframe._steps import wait_async

__all__ = ["KernelframeCapability"]

_PROVIDERS: dict[str, Provider] = {
    "AnthropicModel": "anthropic",
    "BedrockConverseModel": "bedrock",
    "GoogleModel": "gemini",
    "OpenAIResponsesModel": "openai-responses",
}
_SYSTEM_TAGS = re.compile(r"<system[^>\n]*>\n?(KERNEL .*)</system[^>\n]*>", re.DOTALL)
_MESSAGE_CACHING = (
    "anthropic_cache",
    "anthropic_cache_messages",
    "bedrock_cache_messages",
    "openrouter_cache_messages",
)
_MARKERS = ("cache_control", "cachePoint", "prompt_cache_breakpoint")
_REASONING = {"type": "reasoning"}
_TRANSIENT = "transient"  # the form in the note of an answer whose frame was not stored

_Request = tuple[list[ModelMessage], ModelSettings | None]


class KernelframeCapability(Adapter[RunContext[Any]], AbstractCapability[Any]):
    """Each run works on its own copy, which remembers the latest turn.

    A frame is stored in its answer's provider_details, which a stored history keeps and no UI adapter sends.
    """

    _turn: tuple[str | None, Moment] | None = None
    _step: Step | None = None
    _note: Kept | None = None
    _sent: _Request | None = None

    @classmethod
    def get_serialization_name(cls) -> None:
        """A spec file cannot hold a client or a function."""

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    def get_instructions(self) -> Callable[[], Awaitable[str]] | None:
        async def legend() -> str:
            return await wait_async(self._client._legend())

        return legend if self._adds_legend else None

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        return copy(self)

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        self._turn = ctx.conversation_id, self._moment(await self._read_state(ctx), ctx)
        return request_context

    def get_wrapper_model(self, model: Model) -> Model:
        if not isinstance(model, FallbackModel):
            return _FramedModel(model, self)
        chain = copy(model)  # each of its models gets a request of its own
        chain.models = [self.get_wrapper_model(each) for each in model.models]
        return chain

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        if self._step and (usage := response.usage).input_tokens:
            about = {"id": response.provider_response_id, "model": response.model_name}
            about["system_fingerprint"] = "fp_ollama" if response.provider_name == "ollama" else None
            self._step.observe_counts(usage.input_tokens, usage.cache_read_tokens, usage.cache_write_tokens, **about)
        return response

    def _noted(self, response: ModelResponse) -> ModelResponse:
        """The error for a filtered answer quotes the whole of it, and a UI adapter shows that error."""
        if self._note and response.finish_reason != "content_filter":
            response.provider_details = {**(response.provider_details or {}), KEY: self._note}
        return response

    async def _outgoing(
        self, model: Model, messages: list[ModelMessage], settings: ModelSettings | None, asked: ModelRequestParameters
    ) -> _Request:
        """A turn that the provider paused is sent back as it stands, with the frame that it had."""
        if self._turn is None:
            return messages, settings
        last = messages[-1]
        paused = [last] if isinstance(last, ModelResponse) and last.state == "suspended" else []
        if paused and self._sent:
            return [*self._sent[0], last], self._sent[1]
        note = (paused[0].provider_details or {}).get(KEY) if paused else None
        stays = bool(paused) and not (note and note["form"] == _TRANSIENT)  # else it needs a frame again, before it
        history = messages[:-1] if paused and not stays else messages, _read, _is_answer
        given: dict[str, Any] = {**(model.settings or {}), **(settings or {})}
        is_inline = bool(model.profile.get("supports_inline_system_prompts"))
        provider = _provider_of(model)
        placing: dict[str, Any] = {"no_clear_at": not is_inline} | ({"allow_stale": True} if stays else {})
        placing |= {"no_markers": True} if given.get("cache") is False else {}
        placing |= {"allow_system": False} if provider == "anthropic" and not is_inline else {}
        shown = _shown(model, provider, given, messages, asked)
        self._step = step = await wait_async(self._take_step(*self._turn, provider, shown, history, **placing))
        is_unstored = step.is_transient and not step.kept["text"]
        self._note = note if stays else step.kept | {"form": _TRANSIENT} if is_unstored else step.kept
        sent = step.written.converted(step.transcript.rows, _message, _are_one_request, is_mutable=False)
        self._sent = sent[: len(sent) - stays], cast(ModelSettings, {**(settings or {}), **_settings(step, given)})
        return [*self._sent[0], *paused], self._sent[1]


class _FramedModel(WrapperModel):
    def __init__(self, wrapped: Model, capability: KernelframeCapability) -> None:
        super().__init__(wrapped)
        self._capability = capability

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        sent = await self._capability._outgoing(self.wrapped, messages, model_settings, model_request_parameters)
        return self._capability._noted(await super().request(*sent, model_request_parameters))

    async def count_tokens(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> RequestUsage:
        sent = await self._capability._outgoing(self.wrapped, messages, model_settings, model_request_parameters)
        return await super().count_tokens(*sent, model_request_parameters)

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncGenerator[StreamedResponse]:
        sent = await self._capability._outgoing(self.wrapped, messages, model_settings, model_request_parameters)
        async with super().request_stream(*sent, model_request_parameters, run_context) as response:
            # run_stream stores the answer before any hook sees it, and a model rewrites provider_details as it streams.
            get = response.get
            response.get = lambda: self._capability._noted(get())  # type: ignore[method-assign]
            yield response


def _provider_of(model: Model) -> Provider:
    """By the model's class, since one API has many hosts. The classes are not imported, as each needs its SDK."""
    while isinstance(model, WrapperModel):
        model = model.wrapped
    return next(
        (_PROVIDERS[kind.__name__] for kind in type(model).__mro__ if kind.__name__ in _PROVIDERS), "openai-chat"
    )


def _shown(
    model: Model, provider: Provider, given: dict[str, Any], messages: list[ModelMessage], asked: ModelRequestParameters
) -> Wire:
    """The request's settings, as the provider will get them."""
    instructions = next(
        (each.instructions for each in reversed(messages) if isinstance(each, ModelRequest) and each.instructions), None
    )
    tools: list[Wire] = [
        {"name": tool.name, "description": tool.description, "parameters": tool.parameters_json_schema}
        for tool in (*asked.function_tools, *asked.output_tools)
    ]
    cache = given.get("cache")
    caches_messages = cache.get("messages", True) if isinstance(cache, dict) else cache
    own = cache if caches_messages else next(filter(None, map(given.get, _MESSAGE_CACHING)), None)
    ttl = own.get("retention") if isinstance(own, dict) else own
    return {
        "model": model.model_name,
        {"openai-responses": "instructions", "gemini": "system_instruction"}.get(provider, "system"): instructions,
        "tools": tools + [{"type": tool.kind} for tool in asked.native_tools],
        "cache_control": {"type": "ephemeral", "ttl": "1h" if ttl == "1h" else "5m"} if own else None,
        "reasoning": {"context": given.get("openai_reasoning_context")},
        "truncation": given.get("openai_truncation"),
        "previous_response_id": given.get("openai_previous_response_id"),
        "conversation": given.get("openai_conversation_id"),
        "thread": {"previous_message_id": id} if (id := given.get("anthropic_previous_message_id")) else None,
        "prompt_cache_options": given.get("openai_prompt_cache_options"),
        "extra_body": given.get("extra_body"),
    }


def _settings(step: Step, given: dict[str, Any]) -> dict[str, Any]:
    """The server's changes, in Pydantic AI's names."""
    changes = {name: value for name, value in step.settings.items() if name == "extra_body"}
    if "reasoning" in step.settings:
        changes["openai_reasoning_context"] = step.settings["reasoning"]["context"]
    if "prompt_cache_options" in step.settings:
        changes["openai_prompt_cache_options"] = step.settings["prompt_cache_options"]
    if is_moved := "cache_control" in step.settings:  # it would land on a transient frame
        changes |= {name: False for name in _MESSAGE_CACHING if given.get(name)}
    if step.markers and (is_moved or "cache" not in given):  # this marks the system prompt, which must last as long
        changes["cache"] = {"messages": False} | ({"retention": "1h"} if step.is_hourly() else {})
    return changes


def _is_answer(message: object) -> bool:
    return isinstance(message, ModelResponse)


def _read(exchange: Sequence[ModelMessage]) -> Read:
    """An answer with no note has lost it in a UI, unless the history is an older one, with frames among its prompts."""
    is_older = any(_is_frame(part) for message in exchange for part in message.parts)
    for message in exchange:
        if isinstance(message, ModelRequest):
            yield from (((message, part), _wire(part), IN_PLACE if is_older else None) for part in message.parts)
            continue
        blocks = list(map(_block, message.parts))
        wire = {"role": "assistant", "content": blocks} | (_REASONING if _REASONING in blocks else {})
        yield message, wire, (message.provider_details or {}).get(KEY, None if is_older else LOST)


def _is_frame(part: Any) -> bool:
    is_text = type(part) in (UserPromptPart, SystemPromptPart) and type(part.content) is str
    return is_text and _unwrapped(part.content).startswith(("KERNEL (complete", "KERNEL DELTA"))


def _wire(part: Any) -> Wire:
    if isinstance(part, SystemPromptPart):
        clear_at = "next_user_message" if part.scope == "request" else None
        return {"role": "system", "content": _unwrapped(part.content), "clear_at": clear_at}
    if isinstance(part, UserPromptPart):
        if isinstance(part.content, str):
            return {"role": "user", "content": _unwrapped(part.content)}
        blocks: list[Wire] = []
        for number, item in enumerate(part.content):
            if isinstance(item, CachePoint) and blocks:
                blocks[-1]["cache_control"] = {"type": "ephemeral", "ttl": item.ttl}
            elif isinstance(text := getattr(item, "content", item), str):
                blocks.append({"type": "text", "text": text})
            else:
                blocks.append({"type": "file", "file": number})
        return {"role": "user", "content": blocks}
    if call_id := getattr(part, "tool_call_id", None):
        text = part.model_response_str() if hasattr(part, "model_response_str") else str(part.content)
        return {"role": "tool", "tool_call_id": call_id, "content": text}
    return {"role": "user", "content": [_block(part)]}


def _block(part: Any) -> Wire:
    """As Anthropic writes it."""
    if isinstance(part, parts.TextPart):
        return {"type": "text", "text": part.content}
    if isinstance(part, parts.ToolCallPart):
        return {"type": "tool_use", "id": part.tool_call_id, "name": part.tool_name, "input": part.args}
    if isinstance(part, parts.CompactionPart):
        return {"type": "compaction", "content": ""}
    if isinstance(part, parts.ThinkingPart):
        thinking = {"type": "thinking", "thinking": part.content, "signature": part.signature}
        return _REASONING if (part.id or "").startswith("rs_") else thinking  # OpenAI's ids start so
    if isinstance(part, parts.NativeToolCallPart) and part.provider_name == "anthropic":
        return {"type": "server_tool_use", "id": part.tool_call_id, "input": part.args}
    if isinstance(part, parts.NativeToolReturnPart):
        return {"type": "server_tool_result", "tool_use_id": part.tool_call_id, "content": part.content}
    return {"type": part.part_kind, "value": part}


def _are_one_request(row: Row, after: Row) -> bool:
    return not (_is_answer(row.own) or _is_answer(after.own))


def _message(rows: Sequence[Row]) -> list[ModelMessage]:
    """rows is one answer, or the parts of one request."""
    if _is_answer(answer := rows[0].own):
        if rows[0].is_edited and not any(block.get("signature") for block in rows[0].wire["content"]):
            answer = replace(answer, parts=[part for part in answer.parts if not _block(part).get("signature")])
        return [answer]
    request = None
    made: list[Any] = []
    for row in rows:
        request, part = row.own or (request, None)
        made += _parts(row.wire, part) if row.is_edited else [part]
    return [replace(request, parts=made) if request else ModelRequest(made)]


def _parts(wire: Wire, own: Any) -> list[Any]:
    """What stands for a request's part that is new, or was edited."""
    items: list[Any] = []
    is_prompt = own is None or isinstance(own, UserPromptPart | SystemPromptPart)
    for number, block in enumerate([*parts_of(wire), wire]):
        if ("text" in block or "file" in block) and (is_prompt or number):
            items.append(block["text"] if "text" in block else own.content[block["file"]])
        if marker := next(filter(None, map(block.get, _MARKERS)), None):
            items.append(CachePoint(marker.get("ttl", "5m")))
    if wire["role"] in ("system", "developer"):
        scope: dict[str, Any] = {"scope": "request"} if wire.get("clear_at") else {}
        return [own or SystemPromptPart(items[0], **scope)]
    if is_prompt:
        content = items[0] if len(items) == 1 and isinstance(items[0], str) else items
        return [replace(own, content=content) if own else UserPromptPart(content)]
    return [own, UserPromptPart(items)] if items else [own]


def _unwrapped(content: str) -> str:
    """For some models, Pydantic AI puts a system prompt between tags just before it is sent."""
    return match[1] if content.startswith("<system") and (match := _SYSTEM_TAGS.fullmatch(content)) else content
