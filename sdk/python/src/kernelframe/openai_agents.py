"""Gives an agent of the OpenAI Agents SDK a frame before each model call."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import wraps
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4
from weakref import WeakKeyDictionary, WeakSet

from agents import (
    Agent,
    AgentHooks,
    ItemHelpers,
    Model,
    ModelProvider,
    ModelResponse,
    ModelSettings,
    MultiProvider,
    OpenAIChatCompletionsModel,
    RunContextWrapper,
    UserError,
)
from agents.items import TResponseStreamEvent
from openai.resources.responses import AsyncResponses

from kernelframe._adapting import Adapter, Step
from kernelframe._kept import KEY, LOST, Kept, insert, restored
from kernelframe._marking import add_markers
from kernelframe._sealing import is_sealed
from kernelframe._shapes import fields_of
from kernelframe._target import Target
from kernelframe._usage import Usage

__all__ = ["KernelframeAdapter"]

A = TypeVar("A", bound=Agent[Any])


class KernelframeAdapter(Adapter[RunContextWrapper[Any]]):
    """Each frame is stored in the provider_data of its answer, and so in a session, a RunState or to_input_list()."""

    def attach(
        self,
        agent: A,
        *,
        model_provider: ModelProvider | None = None,
        thread: Callable[[RunContextWrapper[Any]], str] = lambda _: "",
    ) -> A:
        """Wraps the agent's model, instructions and hooks, in place. model_provider resolves a model given by name.

        thread names the run's chat, which the SDK does not show a model. Stored frames open only under that name.
        """
        if isinstance(agent.model, _FramedModel):
            raise UserError(f"kernelframe is attached to the agent {agent.name!r} already")
        original = copy(agent)
        model = _FramedModel(self, agent.model, model_provider or MultiProvider(), thread)

        async def instructions(context: RunContextWrapper[Any], current: Agent[Any]) -> str:
            asked = copy(current)
            asked.instructions = original.instructions
            prompt = await asked.get_system_prompt(context)
            has_legend = not self._adds_legend or self._client._legend
            text = self._with_legend(prompt) if has_legend else await asyncio.to_thread(self._with_legend, prompt)
            model.unframed.add(context)
            return _Instructions(text or "", context)

        if not isinstance(agent.model, Model):  # the SDK gives its default settings only to a model given by name
            agent.model_settings = replace(agent.model_settings)
        agent.model, agent.instructions, agent.hooks = model, instructions, _Guard(model, agent.hooks)
        return agent


class _Instructions(str):
    """The SDK does not show a model the run's context, so the instructions carry it there."""

    context: RunContextWrapper[Any] | None

    def __new__(cls, text: str, context: RunContextWrapper[Any] | None = None) -> "_Instructions":
        instructions = super().__new__(cls, text)
        instructions.context = context
        return instructions

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


class _Guard(AgentHooks[Any]):
    """The agent's own hooks, and a check that the answer came from the wrapped model."""

    def __init__(self, model: "_FramedModel", hooks: AgentHooks[Any] | None) -> None:
        self._model = model
        self._hooks = hooks or AgentHooks[Any]()
        for name in dir(AgentHooks[Any]()):
            if name.startswith("on_") and name != "on_llm_end":
                setattr(self, name, getattr(self._hooks, name))

    async def on_llm_end(self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse) -> None:
        if context in self._model.unframed:
            raise UserError(
                f"the agent {agent.name!r} answered with no frame, since its model was replaced after attach, as by "
                "RunConfig.model: give the agent its model before attach"
            )
        await self._hooks.on_llm_end(context, agent, response)


class _Call(NamedTuple):
    instructions: str | None
    items: list[Any]
    settings: ModelSettings
    step: Step
    to_keep: str | None


class _FramedModel(Model):
    def __init__(
        self,
        adapter: KernelframeAdapter,
        model: Model | str | None,
        provider: ModelProvider,
        thread: Callable[[RunContextWrapper[Any]], str],
    ) -> None:
        self._thread = thread
        self.unframed = WeakSet[RunContextWrapper[Any]]()
        """The runs that have instructions for a call, and no frame for it yet."""
        self._adapter = adapter
        self._resolve: Callable[[], Model] = lambda: model if isinstance(model, Model) else provider.get_model(model)
        self._lineages = WeakKeyDictionary[RunContextWrapper[Any], str]()

    async def get_response(
        self, system_instructions: str | None, input: Any, model_settings: ModelSettings, *args: Any, **kwargs: Any
    ) -> ModelResponse:
        model = self._resolve()
        call = await self._prepare(model, system_instructions, input, model_settings, kwargs)
        response = await model.get_response(call.instructions, call.items, call.settings, *args, **kwargs)
        _finish(call, response.output, response.usage)
        return response

    async def stream_response(
        self, system_instructions: str | None, input: Any, model_settings: ModelSettings, *args: Any, **kwargs: Any
    ) -> AsyncIterator[TResponseStreamEvent]:
        model = self._resolve()
        call = await self._prepare(model, system_instructions, input, model_settings, kwargs)
        events = model.stream_response(call.instructions, call.items, call.settings, *args, **kwargs)
        try:
            async for event in events:
                if event.type == "response.completed":
                    _finish(call, event.response.output, event.response.usage)
                yield event
        finally:
            if close := getattr(events, "aclose", None):
                await close()

    def get_retry_advice(self, request: Any) -> Any:
        return self._resolve().get_retry_advice(request)

    def get_live_input_mode(self) -> Any:
        return self._resolve().get_live_input_mode()

    async def close(self) -> None:
        await self._resolve().close()

    async def _cleanup_on_run_end(self, owner: object) -> None:
        await self._resolve()._cleanup_on_run_end(owner)

    def _supports_default_prompt_cache_key(self) -> bool:
        """The SDK asks this before it sets the key that routes a session's requests to one cache."""
        supports = getattr(self._resolve(), "_supports_default_prompt_cache_key", None)
        return bool(supports and supports())

    async def _prepare(
        self, model: Model, instructions: str | None, input: Any, settings: ModelSettings, server: dict[str, Any]
    ) -> _Call:
        context = getattr(instructions, "context", None)
        if context is None:
            raise UserError(
                "the agent's instructions were replaced after attach, as by a call_model_input_filter, and kernelframe "
                "finds the run's context through them: give the agent a function as its instructions instead"
            )
        adapter = self._adapter
        state, panes = await adapter._settle(adapter._state(context)), adapter._panes(context)
        given = ItemHelpers.input_to_new_input_list(input) if isinstance(input, str) else input
        thread = self._thread(context)
        history = list(_with_frames(given, lambda stored: adapter._sealer.open(stored, thread)))
        found = next((kept["conversation"] for _, kept in reversed(history) if kept and kept is not LOST), None)
        lineage = self._lineages.setdefault(context, found or uuid4().hex)
        items = restored(history, _write)
        target = self._target(model, settings, server)
        step = await asyncio.to_thread(adapter._take_step, lineage, state, items, panes, target)

        entry = step.entry(lineage)
        if entry and not step.is_transient:
            insert(entry, items, _write)
        if step.is_transient or adapter._has_transient_frames():
            request: dict[str, Any] = {"input": items, "prompt_cache_options": settings.prompt_cache_options}
            add_markers(request, target, len(items), transient=step.is_transient, may_be_transient=True)
            settings = replace(settings, prompt_cache_options=request["prompt_cache_options"])
        if entry and step.is_transient:
            insert(entry, items, _write)
        self.unframed.discard(context)
        to_keep = adapter._sealer.seal(entry, thread) if entry and not step.is_transient else None
        return _Call(str(instructions) or None, items, settings, step, to_keep)

    def _target(self, model: Model, settings: ModelSettings, server: dict[str, Any]) -> Target:
        request = {
            "reasoning": settings.reasoning,
            "truncation": settings.truncation,
            "previous_response_id": server.get("previous_response_id"),
            "conversation": server.get("conversation_id"),
            "extra_body": settings.extra_body,
            **(settings.extra_args or {}),
        }
        is_chat = isinstance(model, OpenAIChatCompletionsModel)
        name = str(getattr(model, "model", ""))
        return self._adapter._target("openai-chat" if is_chat else "openai-responses", name, request)


def _finish(call: _Call, output: Sequence[Any], usage: Any) -> None:
    if usage:
        call.step.observe(Usage(usage.input_tokens, fields_of(usage.input_tokens_details).get("cached_tokens") or 0))
    # The SDK drops a reasoning item that has provider_data, so the frame goes on the first item of another kind.
    answer = next((item for item in output if item.type != "reasoning"), None)
    if call.to_keep and answer is not None:
        answer.provider_data = {**(getattr(answer, "provider_data", None) or {}), KEY: call.to_keep}


def _unpacked(stored: str) -> Kept:
    """The form that histories from before sealing have."""
    form, before, conversation, text = stored.split(" ", 3)
    return {"text": text, "form": form, "before": int(before), "conversation": conversation}


def _with_frames(items: Sequence[Any], open: Callable[[Any], Any]) -> Iterator[tuple[Any, Kept | None]]:
    """Each item as it is sent, and the frame that goes before it."""
    reasoning = 0
    for item in items:
        data = item.get("provider_data") if isinstance(item, dict) else None
        if data and (stored := data.get(KEY)):
            kept = _unpacked(stored) if isinstance(stored, str) and not is_sealed(stored) else open(stored)
            bare = item.copy()
            del bare["provider_data"]
            if len(data) > 1:
                bare["provider_data"] = {name: value for name, value in data.items() if name != KEY}
            yield bare, kept | {"before": kept["before"] + reasoning} if reasoning and kept is not LOST else kept
        else:
            yield item, None
        reasoning = reasoning + 1 if isinstance(item, dict) and item.get("type") == "reasoning" else 0


def _write(kept: Kept, last: Any) -> list[Any]:
    if kept["form"] == "part" and last and last.get("role") == "user":
        content = last["content"]
        parts = [{"type": "input_text", "text": content}] if isinstance(content, str) else content
        return [{**last, "content": [*parts, {"type": "input_text", "text": kept["text"]}]}]
    frame = {"role": "developer" if kept["form"] == "system" else "user", "content": kept["text"]}
    return [frame] if last is None else [last, frame]


def _without_stored_frames(compact: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(compact)
    async def call(self: AsyncResponses, **request: Any) -> Any:
        if isinstance(items := request.get("input"), list):
            request["input"] = [item for item, _ in _with_frames(items, lambda _: LOST)]
        return await compact(self, **request)

    return call


# OpenAIResponsesCompactionSession sends stored items with their provider_data, which OpenAI's API does not have. It
# offers no hook, and an agent cannot reach its session, so the frames are taken off in the call that it makes.
AsyncResponses.compact = _without_stored_frames(AsyncResponses.compact)  # type: ignore[method-assign]
