"""Gives an agent of the OpenAI Agents SDK a frame before each model call."""

from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial, wraps
from typing import Any, TypeVar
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
    RunContextWrapper,
    UserError,
)
from agents.items import TResponseStreamEvent
from agents.models.chatcmpl_converter import Converter
from openai.resources.responses import AsyncResponses

from kernelframe._adapting import Adapter, Step, lineage_in, mark_chat_message
from kernelframe._attributes import fields_of
from kernelframe._conversation import Provider
from kernelframe._kept import KEY, Kept, Read, Row, parts_of
from kernelframe._steps import wait_async

__all__ = ["KernelframeAdapter"]

A = TypeVar("A", bound=Agent[Any])
_MOST_RESPONSE_IDS = 4096
_SETTINGS = ("reasoning", "truncation", "prompt_cache_options", "extra_body")
_CHAT_MODELS = ("OpenAIChatCompletionsModel", "LitellmModel")  # by name, since the second needs LiteLLM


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
        given, prompter, provider = agent.model, agent.instructions, model_provider or MultiProvider()
        model = _FramedModel(self, lambda: given if isinstance(given, Model) else provider.get_model(given), thread)

        async def instructions(context: RunContextWrapper[Any], current: Agent[Any]) -> str:
            asked = copy(current)
            asked.instructions = prompter
            prompt = await asked.get_system_prompt(context)
            text = _Instructions(await wait_async(self._with_legend(prompt)) or "")
            text.context = context
            model.unframed.add(context)
            return text

        if not isinstance(agent.model, Model):  # the SDK gives its default settings only to a model given by name
            agent.model_settings = replace(agent.model_settings)
        agent.model, agent.instructions, agent.hooks = model, instructions, _Guard(model, agent.hooks)
        return agent


class _Instructions(str):
    """The SDK does not show a model the run's context, so the instructions carry it there."""

    context: RunContextWrapper[Any]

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


class _FramedModel(Model):
    def __init__(self, adapter: KernelframeAdapter, resolve: Callable[[], Model], thread: Callable[[Any], str]) -> None:
        self._adapter, self._resolve, self._thread = adapter, resolve, thread
        self.unframed = WeakSet[RunContextWrapper[Any]]()
        """The runs that have instructions for a call, and no frame for it yet."""
        self._lineages = WeakKeyDictionary[RunContextWrapper[Any], str]()
        self._answered = OrderedDict[object, str]()  # by response id, for a run that is given only that

    async def get_response(
        self, system_instructions: str | None, input: Any, model_settings: ModelSettings, *args: Any, **kwargs: Any
    ) -> ModelResponse:
        model = self._resolve()
        sent, finish = await self._prepare(model, system_instructions, input, model_settings, args, kwargs)
        response = await model.get_response(*sent, *args, **kwargs)
        finish(response.output, response.usage, id=response.response_id)
        return response

    async def stream_response(
        self, system_instructions: str | None, input: Any, model_settings: ModelSettings, *args: Any, **kwargs: Any
    ) -> AsyncIterator[TResponseStreamEvent]:
        model = self._resolve()
        sent, finish = await self._prepare(model, system_instructions, input, model_settings, args, kwargs)
        events = model.stream_response(*sent, *args, **kwargs)
        try:
            async for event in events:
                if event.type == "response.completed":
                    done = event.response
                    finish(done.output, done.usage, id=done.id, model=done.model)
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
        self, model: Model, instructions: str | None, input: Any, settings: ModelSettings, args: Any, kwargs: Any
    ) -> tuple[Any, Callable[..., None]]:
        """Returns the instructions, items and settings to send, and what to call with the answer."""
        context = getattr(instructions, "context", None)
        if context is None:
            raise UserError(
                "the agent's instructions were replaced after attach, as by a call_model_input_filter, and kernelframe "
                "finds the run's context through them: give the agent a function as its instructions instead"
            )
        adapter, thread = self._adapter, self._thread(context)
        moment = adapter._moment(await adapter._read_state(context), context)
        given = ItemHelpers.input_to_new_input_list(input) if isinstance(input, str) else input
        open = partial(adapter._sealer.open, thread=thread)
        found = lineage_in(open(_stored_with(item)) for item in reversed(given))
        found = found or self._answered.pop(kwargs.get("previous_response_id"), "")
        lineage = self._lineages.setdefault(context, found or uuid4().hex)
        is_chat, text = any(kind.__name__ in _CHAT_MODELS for kind in type(model).__mro__), str(instructions) or None
        system = {"role": "system", "content": text}
        history = [system, *given] if is_chat and text else given, partial(_read, open), _is_answer
        shown = {
            "model": getattr(model, "model", None),
            "instructions": text,
            "tools": [
                {name: getattr(tool, name, None) for name in ("name", "description", "params_json_schema")}
                for tool in (args[0] if args else kwargs["tools"])
            ],
            "previous_response_id": kwargs.get("previous_response_id"),
            "conversation": kwargs.get("conversation_id"),
            **{name: getattr(settings, name) for name in _SETTINGS},
            **(settings.extra_args or {}),
        }
        provider: Provider = "openai-chat" if is_chat else "openai-responses"
        step = await wait_async(
            adapter._take_step((thread, lineage), moment, provider, shown, history, lineage=lineage)
        )

        items = _Items(step.messages(partial(_item, is_chat)))
        items.markers = [
            (list(filter(None, items[index + 1 :])) if index else None, edit) for index, edit in step.markers
        ]
        if is_chat and text and items[0] == system:
            del items[0]
        elif is_chat:
            text = None  # instructions cannot carry a marker, so they stay among the items
        items[:] = filter(None, items)
        changes = {name: value for name, value in step.settings.items() if hasattr(settings, name)}
        extra = {name: value for name, value in step.settings.items() if name not in changes}
        if changes or extra:
            settings = replace(settings, extra_args={**(settings.extra_args or {}), **extra} or None, **changes)
        self.unframed.discard(context)
        return (text, items, settings), partial(self._finish, step, adapter._sealer.seal(step.kept, thread))

    def _finish(self, step: Step, sealed: str, output: Sequence[Any], usage: Any, **response: object) -> None:
        if response["id"]:
            self._answered[response["id"]] = step.kept["conversation"]
        if len(self._answered) > _MOST_RESPONSE_IDS:
            self._answered.popitem(last=False)
        if usage and usage.input_tokens:
            read, written = map(fields_of(usage.input_tokens_details).get, ("cached_tokens", "cache_write_tokens"))
            step.observe_counts(usage.input_tokens, read, written, **response)
        # The SDK drops a reasoning item that has provider_data, so the frame goes on the first item of another kind.
        if answer := next((item for item in output if item.type != "reasoning"), None):
            answer.provider_data = {**(getattr(answer, "provider_data", None) or {}), KEY: sealed}


def _is_answer(item: Any) -> bool:
    fields = fields_of(item)
    return fields.get("role", "assistant") == "assistant" and not str(fields.get("type")).endswith("_output")


def _stored_with(item: Any) -> Any:
    return (fields_of(item).get("provider_data") or {}).get(KEY)


def _without_frame(item: Any) -> Any:
    if not _stored_with(item):
        return item
    fields = dict(fields_of(item))
    data = {name: value for name, value in fields.pop("provider_data").items() if name != KEY}
    return fields | ({"provider_data": data} if data else {})


def _read(open: Callable[[Any], Kept | None], items: Sequence[Any]) -> Read:
    rows: list[Any] = []
    for item in items:
        wire = fields_of(sent := _without_frame(item))
        if wire.get("type") == "function_call_output":
            wire = {"role": "tool", "tool_call_id": wire["call_id"], "content": wire["output"]}
        elif "thinking_blocks" in (data := wire.get("provider_data") or {}):
            wire = {"type": "reasoning", "thinking_blocks": data["thinking_blocks"]}
        start = len(rows)
        rows.append([sent, wire, None])
        if stored := _stored_with(item):
            while start and rows[start - 1][1].get("type") == "reasoning":  # the answer began there
                start -= 1
            rows[start][2] = open(stored)
    return rows


def _item(is_chat: bool, row: Row) -> Any:
    """What stands for an item that is new, or was edited. None for thinking that is left out."""
    wire, own = row.wire, row.own
    if wire.get("type") == "reasoning":
        return None
    if not isinstance(content := wire["content"], str):
        content = [part | {"type": "input_text"} if part.get("type") == "text" else part for part in parts_of(wire)]
    if wire["role"] == "tool":
        return {**own, "output": content}
    role = "developer" if own is None and wire["role"] == "system" and not is_chat else wire["role"]
    return {**fields_of(own), "role": role, "content": content}


class _Items(list[Any]):
    markers: list[tuple[list[Any] | None, Any]]
    """Each with the items that follow its own, or None on the first."""


def _with_markers(convert: Callable[..., Any]) -> Callable[..., Any]:
    def call(items: Any, *args: Any, **kwargs: Any) -> Any:
        messages = convert(items, *args, **kwargs)
        for later, edit in getattr(items, "markers", ()):  # an answer's items make one message, so count from the end
            mark_chat_message(messages, 0 if later is None else -len(convert(later, *args, **kwargs)) - 1, edit)
        return messages

    return call


def _without_stored_frames(compact: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(compact)
    async def call(self: AsyncResponses, **request: Any) -> Any:
        if isinstance(items := request.get("input"), list):
            request["input"] = list(map(_without_frame, items))
        return await compact(self, **request)

    return call


# OpenAIResponsesCompactionSession sends stored items with their provider_data, which OpenAI's API does not have. It
# offers no hook, and an agent cannot reach its session, so the frames are taken off in the call that it makes.
AsyncResponses.compact = _without_stored_frames(AsyncResponses.compact)  # type: ignore[method-assign]
# On its way to Chat Completions the SDK drops the cache markers that a gateway needs, and has no hook for them either.
Converter.items_to_messages = staticmethod(_with_markers(Converter.items_to_messages))  # type: ignore[method-assign]
