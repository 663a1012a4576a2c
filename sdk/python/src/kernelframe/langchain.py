"""Middleware that gives a LangChain agent a frame before each model call."""

import inspect
import json
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import partial
from typing import Annotated, Any, NotRequired
from uuid import uuid4

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.channels import LastValue
from langgraph.config import get_config
from langgraph.types import Command

from kernelframe._adapting import Adapter, Step, lineage_in, mark_chat_message
from kernelframe._conversation import Provider
from kernelframe._errors import NotHeldError
from kernelframe._kept import KEY, LOST, Kept, Read, Row, parts_of
from kernelframe._langchain_messages import from_the_wire, on_the_wire
from kernelframe._steps import Steps, wait, wait_async

__all__ = ["KernelframeMiddleware", "is_frame"]

_ID_PREFIX = "kernelframe:"
_BINDERS = ("bind", "bind_tools")
_MODEL_FIELDS = (
    "cache_control",
    "context_management",
    "extra_body",
    "mcp_servers",
    "prompt_cache_options",
    "reasoning",
    "thinking",
    "truncation",
)

_Response = ModelResponse[Any] | ExtendedModelResponse[Any]


def is_frame(message: BaseMessage) -> bool:
    """Whether this message is a frame: in a request to the model, or among the messages of an older history."""
    return (message.id or "").startswith(_ID_PREFIX)


class _Hidden(dict[str, None]):
    """LangGraph streams every state key, private or not. This keeps the frames where no serialiser looks."""

    def __init__(self, shown: Iterable[str] = (), frames: Mapping[Any, Kept | None] | None = None) -> None:
        super().__init__(dict.fromkeys(shown))
        self.frames = frames or {}


class _Frames(LastValue[Any]):
    """Gives the frames to the checkpointer as plain data, and to everything else hidden."""

    def get(self) -> _Hidden:
        return _Hidden(frames=super().get())

    def update(self, values: Sequence[Any]) -> bool:
        for value in values:
            # A write that is replayed after a crash has only the answer's id, so its frame counts as lost.
            earlier = self.value if self.is_available() else {}
            self.value = value.frames if isinstance(value, _Hidden) else {**earlier, **value}
        return bool(values)


class _State(AgentState[Any]):
    kernelframe: NotRequired[Annotated[dict[str, Any], _Frames, PrivateStateAttr]]
    """Each frame, by the id of the answer that it was sent for."""


class KernelframeMiddleware(Adapter[ModelRequest[Any]], AgentMiddleware[_State, Any, Any]):
    """The frames go in as the model is called, so no other middleware sees them, wherever this one is listed."""

    state_schema = _State

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> _Response:
        if inspect.iscoroutine(state := self._state(request)):
            state.close()
            raise TypeError("state is a coroutine function, so the agent must be run with ainvoke or astream")
        call = _Call(self, request, state)
        return call.finish(handler(wait(call.start())))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> _Response:
        call = _Call(self, request, await self._read_state(request))
        return call.finish(await handler(await wait_async(call.start())))


class _Call:
    def __init__(self, adapter: KernelframeMiddleware, request: ModelRequest[Any], state: object) -> None:
        self._adapter, self._request = adapter, request
        self._moment = adapter._moment(state, request)
        self._stored: Mapping[Any, Kept | None] = getattr(request.state.get(KEY), "frames", {})
        self._config = get_config().get("configurable", {})
        self._thread = str(self._config.get("thread_id", ""))
        self._step: Step | None = None

    def start(self) -> Steps[ModelRequest[Any]]:
        system = self._request.system_message
        if prompt := (yield from self._adapter._with_legend(system and system.content)):
            system = system.model_copy(update={"content": prompt}) if system else SystemMessage(prompt)
        return _Request.of(self._request.override(system_message=system), self)

    def prepare(self, model: Any, bound: Mapping[str, Any], messages: list[BaseMessage]) -> Steps[Any]:
        """Takes the final request. Returns the model, its messages, and the arguments that differ from those bound."""
        fields = {name: value for name in _MODEL_FIELDS if (value := getattr(model, name, None)) is not None}
        settings = {**fields, **(getattr(model, "model_kwargs", None) or {}), **bound}
        names = (getattr(model, name, None) for name in ("base_model_id", "model_name", "model", "model_id"))
        settings.setdefault("model", next(filter(None, names), ""))
        if getattr(model, "use_previous_response_id", False):
            settings["previous_response_id"] = "chosen by LangChain"
        provider, kind = _provider_of(model, settings), str(getattr(model, "_llm_type", "")).lower()
        changes: dict[str, Any] = {}
        if provider == "bedrock" and self._adapter._given["markers"] and settings.pop("cache_control", None):
            changes["cache_control"] = None  # the model would add markers of its own, even after a transient frame
        system = None
        if provider in ("anthropic", "bedrock") and isinstance(messages[0], SystemMessage):
            system, *messages = messages
            settings["system"] = parts_of({"content": system.content})

        lineage = lineage_in(map(self._kept_by, reversed(messages))) or uuid4().hex  # for a history with no thread id
        # A subagent inherits its parent's thread id, but has a namespace of its own.
        id = (self._thread, self._config.get("checkpoint_ns", "").rpartition("|")[0]) if self._thread else lineage
        placing: dict[str, Any] = {"lineage": lineage}
        profile = getattr(model, "profile", None) or {}
        if provider == "anthropic" and not profile.get("mid_conversation_system_messages"):
            placing["allow_system"] = False  # LangChain would refuse one in the middle, or move it to the top
        history = messages, self._read, lambda message: isinstance(message, AIMessage)
        self._step = step = yield from self._adapter._take_step(
            id, self._moment, provider, settings, history, **placing
        )

        changes |= step.settings
        if system and "system" in changes:
            system = from_the_wire({"content": changes.pop("system")}, system)
        late = []  # markers on tool results, which LangChain's messages cannot carry to Chat Completions
        for index, edit in step.markers:
            wire = step.transcript.rows[index].wire
            if index >= 0 and provider == "anthropic":
                block = parts_of(wire)[int(edit.path[3]) if edit.path[3:] else -1]
                if not edit.path[3:]:
                    wire["content"] = [*parts_of(wire)[:-1], block := block | {"cache_control": wire["cache_control"]}]
                if kind == "amazon_bedrock_chat":  # it keeps only some lifetimes, which puts them out of order
                    block["cache_control"].pop("ttl", None)
            elif provider == "openai-chat" and wire["role"] == "tool" and edit.path[-1] == "cache_control":
                late.append((index, edit))
        if late and "litellm" in kind:
            changes["cache_control_injection_points"] = [
                {"location": "message", "index": index, "control": json.loads(edit.value_json)} for index, edit in late
            ]
        elif late and hasattr(model, "_get_request_payload"):
            model = _marking(model, late)
        sent = step.messages(_message)
        return model, [system, *sent] if system else sent, changes

    def finish(self, response: ModelResponse[Any]) -> _Response:
        """The frame is stored with the answer, so a failed call leaves nothing behind."""
        answer = next((message for message in response.result if isinstance(message, AIMessage)), None)
        if answer is None:
            return response
        if self._step is None:
            raise NotHeldError(
                "the answer was made with no frame: list KernelframeMiddleware after the middleware that made it"
            )
        _observe(self._step, answer)
        # With no checkpointer, or inside another graph, only the messages come back for the next run.
        if not self._config.get("__pregel_checkpointer") or "|" in self._config.get("checkpoint_ns", ""):
            sealed = self._adapter._sealer.seal(self._step.kept, self._thread)
            answer.response_metadata = {**answer.response_metadata, KEY: sealed}
            return response
        answer.id = answer.id or str(uuid4())
        ids = {message.id for message in self._request.state["messages"]}
        frames = {id: kept for id, kept in self._stored.items() if id in ids} | {answer.id: self._step.kept}
        return ExtendedModelResponse(response, Command(update={KEY: _Hidden([answer.id], frames)}))

    def _read(self, messages: Sequence[BaseMessage]) -> Read:
        return ((message, on_the_wire(message), self._kept_by(message)) for message in messages)

    def _kept_by(self, answer: BaseMessage) -> Kept | None:
        if answer.type != "ai":
            return None
        if answer.id in self._stored:
            return self._stored[answer.id] or LOST
        return self._adapter._sealer.open(answer.response_metadata.get(KEY), self._thread)


class _Request(ModelRequest[Any]):
    """Later middleware may add cache markers or change the model, and deepagents always lists some after ours.

    LangChain has no later hook. So each such request has a copy of its model, whose bind and bind_tools lead to us.
    """

    _call: _Call
    _model: Any

    @classmethod
    def of(cls, request: ModelRequest[Any], call: _Call) -> "_Request":
        ours, model = object.__new__(cls), request.model
        if "bind" in vars(model):  # a copy of our copy
            model = _twin(model)
            for name in _BINDERS:
                del vars(model)[name]
        twin = _twin(model)
        vars(twin).update({name: partial(_Bound, ours, name) for name in _BINDERS})
        vars(ours).update(vars(request), model=twin, _model=model, _call=call)
        return ours

    def override(self, **overrides: Any) -> ModelRequest[Any]:
        return self.of(super().override(**{"model": self._model, **overrides}), self._call)


class _Bound(Runnable[Any, Any]):
    def __init__(self, request: _Request, binder: str, /, *args: Any, **kwargs: Any) -> None:
        self._request = request
        self._bind: Callable[[Any], Any] = lambda model: getattr(model, binder)(*args, **kwargs)

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        bound, messages, changes = wait(self._prepare(input))
        return bound.invoke(messages, config, **(kwargs | changes))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        bound, messages, changes = await wait_async(self._prepare(input))
        return await bound.ainvoke(messages, config, **(kwargs | changes))

    def _prepare(self, input: Any) -> Steps[Any]:
        """Middleware may use the model for a question of its own, which gets no frame."""
        request, bound = self._request, self._bind(self._request._model)
        if input != ([request.system_message, *request.messages] if request.system_message else request.messages):
            return bound, input, {}
        model, *rest = yield from request._call.prepare(request._model, getattr(bound, "kwargs", {}), list(input))
        return bound if model is request._model else self._bind(model), *rest


def _marking(model: Any, markers: list[tuple[int, Any]]) -> Any:
    def payload(*args: Any, **kwargs: Any) -> Any:
        body = model._get_request_payload(*args, **kwargs)
        for index, edit in markers:
            mark_chat_message(body["messages"], index, edit)
        return body

    vars(twin := _twin(model))["_get_request_payload"] = payload
    return twin


def _twin(model: Any) -> Any:
    if hasattr(type(model), "__copy__"):
        return copy(model)
    twin = object.__new__(type(model))  # copy would trip on the __getattr__ of a configurable model
    vars(twin).update(vars(model))
    return twin


def _provider_of(model: Any, settings: dict[str, Any]) -> Provider:
    kind = str(getattr(model, "_llm_type", ""))
    if "bedrock_converse" in kind or getattr(model, "beta_use_converse_api", False):
        return "bedrock"
    if "anthropic" in kind or (
        "bedrock" in kind and "anthropic" in f"{getattr(model, 'provider', '')} {settings['model']}"
    ):
        return "anthropic"
    if "google-generative-ai" in kind or "vertexai" in kind:
        return "gemini"
    # One class serves both of OpenAI's APIs. If it does not say which, the rules for Responses are safe on both.
    if "openai" in kind and getattr(model, "_use_responses_api", bool)(settings):
        return "openai-responses"
    return "openai-chat"


def _observe(step: Step, answer: AIMessage) -> None:
    about, usage = answer.response_metadata, answer.usage_metadata
    fingerprint = "fp_ollama" if about.get("model_provider") == "ollama" else about.get("system_fingerprint")
    response = {"id": about.get("id"), "model": about.get("model_name"), "system_fingerprint": fingerprint}
    if about.get("token_usage") and "prompt_tokens" in dict(about["token_usage"]):  # its other fields show the gateway
        step.observe(response | {"usage": about["token_usage"]})
    elif usage:
        details: Mapping[str, Any] = usage.get("input_token_details", {})
        written = details.get("cache_creation") or sum(details[name] or 0 for name in details if "ephemeral" in name)
        step.observe_counts(usage["input_tokens"], details.get("cache_read"), written, **response)


def _message(row: Row) -> Any:
    return from_the_wire(row.wire, row.own, id=f"{_ID_PREFIX}{uuid4().hex}")
