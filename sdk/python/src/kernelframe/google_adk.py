"""Gives an agent of Google's Agent Development Kit a frame before each model call."""

import json
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar
from uuid import uuid4
from weakref import finalize

from google.adk.agents import LlmAgent
from google.adk.agents.callback_context import CallbackContext
from google.adk.agents.context_cache_config import ContextCacheConfig
from google.adk.events import Event
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai.types import Content, Part

from kernelframe._adapting import Adapter, Step
from kernelframe._conversation import Provider
from kernelframe._kept import KEY, Read, Row, Wire, parts_of
from kernelframe._steps import wait_async

__all__ = ["KernelframeAdapter"]

A = TypeVar("A", bound=LlmAgent)
_PROVIDERS: dict[str, Provider] = {"Gemini": "gemini", "AnthropicLlm": "anthropic"}
_STATE_KEY = f"{KEY}:frame"  # a key with a colon needs no place in a state schema


class KernelframeAdapter(Adapter[CallbackContext]):
    """Each frame is written to session state, so the event of its answer has it in its state_delta."""

    def attach(self, agent: A) -> A:
        """Adds callbacks to the agent itself. The one before each model call runs last."""
        steps: dict[int, Step] = {}  # by the id of the actions that the two callbacks of a call share

        async def before(callback_context: CallbackContext, llm_request: LlmRequest) -> None:
            actions = callback_context.actions
            steps[id(actions)] = await self._add_frame(agent, callback_context, llm_request)
            finalize(actions, steps.pop, id(actions), None)  # a call that fails never gets to the other callback

        def after(callback_context: CallbackContext, llm_response: LlmResponse) -> None:
            usage = llm_response.usage_metadata
            if usage and not llm_response.partial and (step := steps.pop(id(callback_context.actions), None)):
                read, written = usage.cached_content_token_count, llm_response.cache_creation_token_count
                about = {"model": llm_response.model_version, "id": llm_response.interaction_id}
                step.observe_counts(usage.prompt_token_count or 0, read, written, **about)

        agent.before_agent_callback = [_refuse_live_runs, *agent.canonical_before_agent_callbacks]
        agent.before_model_callback = [*agent.canonical_before_model_callbacks, before]
        agent.after_model_callback = [after, *agent.canonical_after_model_callbacks]
        return agent

    async def _add_frame(self, agent: LlmAgent, context: CallbackContext, request: LlmRequest) -> Step:
        state = await self._read_state(context)
        if isinstance(state, Mapping) and _STATE_KEY in state:  # the whole session state, with our last frame in it
            state = {name: value for name, value in state.items() if name != _STATE_KEY}
        moment, system = self._moment(state, context), request.config.system_instruction
        if system is None or isinstance(system, str):
            request.config.system_instruction = system = await wait_async(self._with_legend(system))
        elif self._adds_legend:
            raise TypeError("the system instruction is not text: put client.legend() in it, and pass legend=False")

        kind = next((kind for kind in type(agent.canonical_model).__mro__ if kind.__name__ in _PROVIDERS), object)
        provider = _PROVIDERS.get(kind.__name__, "openai-chat")
        settings = {
            "model": request.model,
            "system_instruction" if provider == "gemini" else "system": system,
            "tools": request.config.tools,
            "previous_response_id": request.previous_interaction_id,
        }
        session = context.session
        thread = json.dumps([session.app_name, session.user_id, session.id])

        def read(pairs: Sequence[tuple[Content, Any]]) -> Read:
            for content, stored in pairs:
                kept = stored and self._sealer.open(stored.get("sealed", stored), thread)
                yield content, _wire(content, provider), kept

        id = thread, context.agent_name, context.branch
        history = _with_frames(request.contents, context), read, lambda pair: pair[0].role == "model"
        step = await wait_async(self._take_step(id, moment, provider, settings, history, allow_system=False))
        request.contents, is_apart = step.messages(_content), step.transcript.rows[-1].own is None
        if step.is_transient and step.markers and not is_apart:
            # ADK marks only the end of a message, so the frame has to leave the user's while it does.
            *words, frame = request.contents[-1].parts or []
            request.contents[-1:], is_apart = (
                [Content(role="user", parts=words), _Apart(role="user", parts=[frame])],
                True,
            )
            if provider == "anthropic":
                _rejoin_frames(kind)
        context.state[_STATE_KEY] = {"sealed": self._sealer.seal(step.kept, thread), "id": uuid4().hex}

        if step.markers and request.cache_config is None:  # ADK then marks the system prompt and the last message
            request.cache_config = ContextCacheConfig.model_construct(ttl_seconds=3600 if step.is_hourly() else 300)
        if step.is_transient and is_apart:
            if not hasattr(request, "_transient_user_contents"):
                raise RuntimeError(
                    "this version of ADK would cache a frame that is sent only once: "
                    'upgrade kernelframe, or set Options(policy="conversation_cached")'
                )
            request._transient_user_contents.append(request.contents[-1])  # ADK sets its marker before these
        return step


class _Apart(Content):
    """A frame that belongs at the end of the message before it."""


@cache
def _rejoin_frames(kind: Any) -> None:
    """The last user message should have the user's words. ADK has no hook after it has set its cache markers."""
    build = kind._build_anthropic_kwargs

    def rejoined(model: Any, request: LlmRequest, *args: Any, **kwargs: Any) -> Any:
        sent = build(model, request, *args, **kwargs)
        if request.contents and isinstance(request.contents[-1], _Apart):
            *earlier, words, frame = sent["messages"]
            sent["messages"] = [*earlier, {**words, "content": [*words["content"], *frame["content"]]}]
        return sent

    kind._build_anthropic_kwargs = rejoined


def _refuse_live_runs(callback_context: CallbackContext) -> None:
    if callback_context.get_invocation_context().live_request_queue is not None:
        raise ValueError(
            "a live run has no request that a frame could be added to, so the model would not see the state: "
            "use run_async, or an agent that kernelframe is not attached to"
        )


def _with_frames(contents: Sequence[Content], context: CallbackContext) -> list[tuple[Content, Any]]:
    """A request's contents have no ids. So answers that say the same are paired with their events from the newest."""
    frames: defaultdict[Hashable, list[Any]] = defaultdict(list)
    seen = None
    author, branch = context.agent_name, context.branch
    for event in _standing(context.session.events):
        if event.author == author and event.branch == branch and event.content and event.content.role == "model":
            kept = event.actions.state_delta.get(_STATE_KEY)
            # One streamed answer may be several events, which all have its state_delta.
            is_new = kept is not None and kept["id"] != seen
            if gist := _gist(event.content):
                frames[gist].append(kept if is_new else None)
                seen = kept["id"] if kept else None
    paired: list[tuple[Content, Any]] = []
    for content in reversed(contents):
        same = frames.get(_gist(content)) if content.role == "model" else None
        paired.append((content, same.pop() if same else None))
    return paired[::-1]


def _standing(events: Sequence[Event]) -> list[Event]:
    """The events that no rewind has undone."""
    standing: list[Event] = []
    starts: dict[str, int] = {}
    for event in events:
        if undone := event.actions.rewind_before_invocation_id:
            del standing[starts.get(undone, len(standing)) :]
        else:
            starts.setdefault(event.invocation_id, len(standing))
            standing.append(event)
    return standing


def _gist(content: Content) -> tuple[str, ...]:
    """What ADK leaves unchanged when it copies an answer into a request."""
    words = [
        part.function_call.name if part.function_call else part.text or ("data" if part.inline_data else "")
        for part in content.parts or ()
        if not part.thought
    ]
    return tuple(filter(None, words))


def _wire(content: Content, provider: Provider) -> Wire:
    """Each part has its number, by which it is found again."""
    parts = []
    for number, part in enumerate(content.parts or ()):
        fields = {name: value for name, value in vars(part).items() if value is not None}
        if part.thought and part.thought_signature and provider != "gemini":
            fields["signature"] = "signed"
        parts.append(fields | {"number": number})
    is_result = any("function_response" in part for part in parts)
    return {"role": "tool" if is_result else content.role, "parts": parts}


def _content(row: Row) -> Content:
    parts = [
        row.own.parts[part["number"]] if "number" in part else Part(text=part["text"]) for part in parts_of(row.wire)
    ]
    return Content(role=row.own.role if row.own else "user", parts=parts)
