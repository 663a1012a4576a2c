"""Middleware that gives a LangChain agent a frame before each model call."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Any, NamedTuple, NotRequired
from uuid import uuid4

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.tracers.context import register_configure_hook
from langgraph.channels import LastValue
from langgraph.config import get_config
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.types import Command

from kernelframe import Frame, Pane
from kernelframe._adapting import Adapter, Step, View
from kernelframe._kept import KEY, LOST, Kept, insert, restored
from kernelframe._marking import add_markers
from kernelframe._sealing import Sealer
from kernelframe._shapes import fields_of, parts_of
from kernelframe._target import Provider, Target
from kernelframe._usage import Usage

__all__ = ["KernelframeMiddleware", "is_frame"]

_ID_PREFIX = "kernelframe:"
_LONGEST_REMEMBERED = 2000  # characters
_THINKING = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
_ROLES = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant"}
_PROVIDERS: dict[str, Provider] = {
    "anthropic": "anthropic",
    "bedrock_converse": "bedrock",
    "google-generative-ai": "gemini",
    "vertexai": "gemini",
    "openai": "openai-chat",  # one class serves both of OpenAI's APIs: see _may_use_responses
}
_MODEL_FIELDS = (
    *("model", "model_name", "model_id", "model_kwargs", "profile"),
    *("reasoning", "truncation", "use_previous_response_id", "use_responses_api", "extra_body"),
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


class _Call(NamedTuple):
    request: ModelRequest[Any]
    step: Step
    to_keep: Kept | None
    newest: BaseMessage
    """The message that has the frame, or the last one if none was added."""


class KernelframeMiddleware(Adapter[ModelRequest[Any]], AgentMiddleware[_State, Any, Any]):
    """List it last. It then sees the messages as the other middleware leaves them, and they never see a frame."""

    state_schema = _State

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> _Response:
        state = self._state(request)
        if inspect.iscoroutine(state):
            state.close()
            raise TypeError("state is a coroutine function, so the agent must be run with ainvoke or astream")
        call = self._prepare(request, state, self._panes(request))
        with _witnessed(call):
            response = handler(call.request)
        return _finish(call, response, self._sealer)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> _Response:
        state = await self._settle(self._state(request))
        # A copy, since another task may change the list while the frame is made for it.
        request = request.override(messages=list(request.messages))
        call = await asyncio.to_thread(self._prepare, request, state, self._panes(request))
        with _witnessed(call):
            response = await handler(call.request)
        return _finish(call, response, self._sealer)

    def _prepare(self, request: ModelRequest[Any], state: object, panes: Sequence[Pane]) -> _Call:
        stored, thread = _stored(request), _thread_id()

        def frame_for(message: BaseMessage) -> Kept | None:
            if message.id in stored:
                return stored[message.id] or LOST
            return self._sealer.open(sealed, thread) if (sealed := message.response_metadata.get(KEY)) else None

        target = self._target_of(request)
        lineage = _lineage(request.state["messages"], frame_for)
        # A stateless frame is not stored to carry the lineage, so each call would leave a conversation in the pool.
        is_stateless = self._options is not None and self._options.policy == "stateless_redraw"
        id = _thread() or (None if is_stateless else lineage)
        history = ((each, frame_for(each) if type(each) is not HumanMessage else None) for each in request.messages)
        messages = restored(history, _write, _without_thinking if target.refuses_unbound_thinking else None)
        step = self._take_step(id, state, View(messages, _translate), panes, target)

        system = request.system_message
        if prompt := self._with_legend(system and system.content):
            system = system.model_copy(update={"content": prompt}) if system else SystemMessage(prompt)
        entry = step.entry(lineage)
        newest = insert(entry, messages, _write) if entry and not step.is_transient else -1
        may_be_transient = step.is_transient or self._has_transient_frames()
        request = _with_markers(
            request.override(messages=messages, system_message=system), target, step, may_be_transient
        )
        if entry and step.is_transient:
            newest = insert(entry, request.messages, _write)
        return _Call(request, step, None if step.is_transient else entry, request.messages[newest])

    def _target_of(self, request: ModelRequest[Any]) -> Target:
        model = request.model
        kind = str(getattr(model, "_llm_type", ""))
        provider = next((provider for word, provider in _PROVIDERS.items() if word in kind), None)
        fields = {name: getattr(model, name, None) for name in _MODEL_FIELDS}  # a wrapper, too, answers getattr
        settings = {**fields, **(fields.get("model_kwargs") or {}), **request.model_settings}
        name = settings.get("model_name") or settings.get("model") or settings.get("model_id") or ""
        answer = next((each.response_metadata for each in reversed(request.messages) if each.type == "ai"), {})
        if provider == "openai-chat" and _may_use_responses(request, settings, answer):
            provider = "openai-responses"
        target = self._target(provider, str(name), settings, answer.get("model_name") or "")
        if settings.get("use_previous_response_id"):
            target = replace(target, keeps_history=True)
        if provider == "anthropic" and not (fields.get("profile") or {}).get("mid_conversation_system_messages"):
            target = replace(target, allow_system=False)  # LangChain would refuse the message, or move it to the top
        return target


def _may_use_responses(request: ModelRequest[Any], settings: Mapping[str, Any], answer: Mapping[str, Any]) -> bool:
    """Unless it is told, ChatOpenAI chooses its API for each request. The rules for Responses are safe on both."""
    if isinstance(told := settings.get("use_responses_api"), bool):
        return told
    has_server_tool = any(
        isinstance(tool, dict) and tool.get("type", "function") != "function" for tool in request.tools
    )
    needs_responses = has_server_tool or any(settings.get(name) is not None for name in ("reasoning", "truncation"))
    return needs_responses or "finish_reason" not in answer  # which only Chat Completions gives


def _finish(call: _Call, response: ModelResponse[Any], sealer: Sealer) -> _Response:
    """A kept frame is stored with the answer, so a failed call leaves nothing behind."""
    answer = next((message for message in response.result if isinstance(message, AIMessage)), None)
    if answer is None:
        return response
    if usage := answer.usage_metadata:
        call.step.observe(Usage(usage["input_tokens"], usage.get("input_token_details", {}).get("cache_read") or 0))
    if call.to_keep is None:
        return response
    if not _state_outlives_the_run():
        answer.response_metadata = {**answer.response_metadata, KEY: sealer.seal(call.to_keep, _thread_id())}
        return response
    answer.id = answer.id or str(uuid4())
    ids = {message.id for message in call.request.state["messages"]}
    frames = {id: kept for id, kept in _stored(call.request).items() if id in ids}
    update = _Hidden([answer.id], frames | {answer.id: call.to_keep})
    return ExtendedModelResponse(response, Command(update={KEY: update}))


def _state_outlives_the_run() -> bool:
    """With no checkpointer, or inside another graph, only the messages come back for the next run."""
    settings = get_config().get("configurable", {})
    return bool(settings.get(CONFIG_KEY_CHECKPOINTER)) and "|" not in settings.get("checkpoint_ns", "")


def _stored(request: ModelRequest[Any]) -> Mapping[Any, Kept | None]:
    state: Mapping[str, Any] = request.state
    return getattr(state.get(KEY), "frames", {})


def _without_thinking(message: AnyMessage) -> AnyMessage:
    if not isinstance(message, AIMessage) or isinstance(message.content, str):
        return message
    blocks = [block for block in message.content if fields_of(_native(block)).get("type") not in _THINKING]
    return message.model_copy(update={"content": blocks})


def _write(kept: Kept, last: AnyMessage | None) -> list[AnyMessage]:
    if kept["form"] == "part" and isinstance(last, HumanMessage):
        blocks = [{"type": "text", "text": last.content}] if isinstance(last.content, str) else last.content
        return [last.model_copy(update={"content": [*blocks, {"type": "text", "text": kept["text"]}]})]
    text = kept["text"]
    frame = (_remembered if len(text) <= _LONGEST_REMEMBERED else _message)(text, kept["form"], kept["conversation"])
    return [frame] if last is None else [last, frame]


def _message(text: str, form: str, conversation: str) -> AnyMessage:
    kind = SystemMessage if form == "system" else HumanMessage
    return kind(text, id=f"{_ID_PREFIX}{conversation}:{hash(text):x}")


# Every request has all the stored frames, and making their messages anew would be most of our time.
_remembered = lru_cache(4096)(_message)


def _thread_id() -> str:
    return str(get_config().get("configurable", {}).get("thread_id", ""))


def _thread() -> Hashable | None:
    """A subagent inherits its parent's thread id, but has a namespace of its own."""
    settings = get_config().get("configurable", {})
    if (thread_id := settings.get("thread_id")) is None:
        return None
    return thread_id, settings.get("checkpoint_ns", "").rpartition("|")[0]


def _lineage(history: Sequence[BaseMessage], frame_for: Callable[[BaseMessage], Kept | None]) -> str:
    """An id for a history that has no thread id. Each frame keeps it for the next call to find."""
    for message in reversed(history):
        if (kept := frame_for(message)) and kept is not LOST:
            return kept["conversation"]
        if is_frame(message):
            return str(message.id).split(":")[1]
    return uuid4().hex


def _with_markers(request: ModelRequest[Any], target: Target, step: Step, may_be_transient: bool) -> ModelRequest[Any]:
    """LangChain passes on the markers in content blocks, so those that prepare would set are copied there."""
    if target.provider not in ("anthropic", "bedrock") and not may_be_transient:
        return request
    system, messages = request.system_message, list(request.messages)
    # Older messages matter only if they have blocks, which may have the caller's markers.
    recent = _last_question(messages)
    indexes = [index for index, each in enumerate(messages) if type(each.content) is not str or not 0 < index < recent]
    plain = [
        {"role": _ROLES.get(each.type, each.type), "content": each.content}
        for each in map(messages.__getitem__, indexes)
    ]
    model = request.model
    given = {
        "cache_control": getattr(model, "model_kwargs", {}).get("cache_control"),
        "prompt_cache_options": getattr(model, "prompt_cache_options", None),
        **request.model_settings,
    }
    outline: dict[str, Any] = {
        **given,
        "system": list(parts_of({"content": system.content})) if system else [],
        "tools": [tool if isinstance(tool, dict) else tool.extras for tool in request.tools],
        "messages": list(plain),
    }
    kept = len(plain) - (step.place.before if step.place else 0)
    add_markers(outline, target, kept, transient=step.is_transient, may_be_transient=may_be_transient)

    for index, before, after in zip(indexes, plain, outline["messages"], strict=True):
        if after is not before:
            messages[index] = messages[index].model_copy(update={"content": after["content"]})
    if system and outline["system"] != [system.content]:
        system = system.model_copy(update={"content": outline["system"]})
    changes = {name: outline.get(name) for name in given if outline.get(name) != given[name]}
    return request.override(messages=messages, system_message=system, model_settings=request.model_settings | changes)


def _last_question(messages: Sequence[BaseMessage]) -> int:
    """The index of the user message or frame that came last before the latest answer."""
    newest_first = reversed(range(len(messages)))
    next((index for index in newest_first if isinstance(messages[index], AIMessage)), None)
    return next((index for index in newest_first if isinstance(messages[index], HumanMessage)), 0)


def _translate(message: BaseMessage) -> list[object]:
    """Leaves out response_metadata, which may have a frame but is not sent."""
    role = _ROLES.get(message.type, message.type)
    content: object = message.content
    if role in ("user", "system"):
        return [{"role": role, "content": content}]
    if isinstance(content, list):
        content = [_native(block) for block in content]
    fields = vars(message)
    names = ("tool_calls", "tool_call_id", "additional_kwargs")
    return [{"role": role, "content": content, **{name: fields[name] for name in names if name in fields}}]


def _native(block: Any) -> object:
    """The provider's own form of those standard blocks that matter to a frame."""
    kind = block.get("type") if isinstance(block, dict) else None
    if kind == "non_standard":  # compaction is among them
        return block.get("value")
    if kind == "server_tool_call":
        return {**block, "type": "server_tool_use"}
    if kind == "server_tool_result":
        return {**block, "tool_use_id": block.get("tool_call_id")}
    return block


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
def _witnessed(call: _Call) -> Iterator[None]:
    if call.step.frame._is_stale:
        yield
        return
    witness = _Witness(call.step.frame, call.newest)
    token = _witness.set(witness)
    try:
        yield
    finally:
        _witness.reset(token)
    witness.check_the_rest()
