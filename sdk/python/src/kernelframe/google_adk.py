"""Gives an agent of Google's Agent Development Kit a frame before each model call."""

import asyncio
import inspect
import json
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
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

from kernelframe._adapting import Adapter, Step, View
from kernelframe._kept import KEY, Kept, insert, restored
from kernelframe._target import Provider
from kernelframe._usage import Usage

__all__ = ["KernelframeAdapter"]

A = TypeVar("A", bound=LlmAgent)
_STATE_KEY = f"{KEY}:frame"  # a key with a colon needs no place in a state schema


class KernelframeAdapter(Adapter[CallbackContext]):
    """Each frame is written to session state, so the event of its answer has it in its state_delta."""

    def attach(self, agent: A) -> A:
        """Adds callbacks to the agent itself. The one before each model call runs last."""
        steps: dict[int, Step] = {}  # by the id of the actions that the two callbacks of a call share

        async def before(callback_context: CallbackContext, llm_request: LlmRequest) -> None:
            actions = callback_context.actions
            steps[id(actions)] = await self._add_frame(callback_context, llm_request)
            finalize(actions, steps.pop, id(actions), None)  # a call that fails never gets to the other callback

        def after(callback_context: CallbackContext, llm_response: LlmResponse) -> None:
            usage = llm_response.usage_metadata
            if usage and not llm_response.partial and (step := steps.pop(id(callback_context.actions), None)):
                step.observe(Usage(usage.prompt_token_count or 0, usage.cached_content_token_count or 0))

        agent.before_agent_callback = [_refuse_live_runs, *agent.canonical_before_agent_callbacks]
        agent.before_model_callback = [*agent.canonical_before_model_callbacks, before]
        agent.after_model_callback = [after, *agent.canonical_after_model_callbacks]
        return agent

    async def _add_frame(self, context: CallbackContext, request: LlmRequest) -> Step:
        state = self._state(context)
        state = await state if inspect.isawaitable(state) else state
        if isinstance(state, Mapping) and _STATE_KEY in state:  # the whole session state, with our last frame in it
            state = {name: value for name, value in state.items() if name != _STATE_KEY}
        state, panes = await self._settle(state), self._panes(context)
        session, model = context.session, request.model or ""
        provider: Provider | None = "anthropic" if "claude" in model else "gemini" if "gemini" in model else None
        target = self._target(provider, model, {"previous_response_id": request.previous_interaction_id})
        target = replace(target, allow_system=False)  # ADK's messages have no system role
        id = (session.app_name, session.user_id, session.id, context.agent_name, context.branch)

        thread = json.dumps(id[:3])
        history = (
            (content, stored and self._sealer.open(stored.get("sealed", stored), thread))
            for content, stored in _with_frames(request.contents, context)
        )
        contents = restored(history, _write, _without_thinking if target.refuses_unbound_thinking else None)
        step = await asyncio.to_thread(self._take_step, id, state, View(contents, _translate), panes, target)
        if entry := step.entry():
            index = insert(entry, contents, _write)
            if not step.is_transient:
                context.state[_STATE_KEY] = {"sealed": self._sealer.seal(entry, thread), "id": uuid4().hex}
            elif entry["form"] != "part":
                request._transient_user_contents.append(contents[index])  # ADK sets its cache marker before these
        request.contents = contents

        system = request.config.system_instruction
        if system is None or isinstance(system, str):
            request.config.system_instruction = self._with_legend(system)
        elif self._adds_legend:
            raise TypeError("the system instruction is not text: put client.legend() in it, and pass legend=False")
        if provider == "anthropic" and request.cache_config is None:
            # ADK marks a request to Claude only if it has this.
            request.cache_config = ContextCacheConfig.model_construct(ttl_seconds=300)
        return step


def _refuse_live_runs(callback_context: CallbackContext) -> None:
    if callback_context.get_invocation_context().live_request_queue is not None:
        raise ValueError(
            "a live run has no request that a frame could be added to, so the model would not see the state: "
            "use run_async, or an agent that kernelframe is not attached to"
        )


def _with_frames(contents: Sequence[Content], context: CallbackContext) -> Iterator[tuple[Content, Any]]:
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
    yield from reversed(paired)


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


def _write(kept: Kept, last: Content | None) -> list[Content]:
    part = Part(text=kept["text"])
    if kept["form"] == "part" and last is not None and last.role == "user":
        return [last.model_copy(update={"parts": [*(last.parts or ()), part]})]
    frame = Content(role="user", parts=[part])
    return [frame] if last is None else [last, frame]


def _without_thinking(content: Content) -> Content:
    return content.model_copy(update={"parts": [part for part in content.parts or () if not part.thought]})


def _translate(content: Content) -> list[object]:
    """Plain data with no empty fields is much quicker to search. Files have no text to search."""
    parts: list[Any] = [
        {name: value for name, value in vars(part).items() if value is not None and name != "inline_data"}
        for part in content.parts or ()
    ]
    return [{"role": content.role, "parts": parts}]
