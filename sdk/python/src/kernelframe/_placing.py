"""Where a frame may go, so that the provider accepts it and the model keeps its reasoning.

It reads the messages from the newest back, and only as far as it must. sdk/vectors.json fixes the answers.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Reversible, Sized
from itertools import islice, takewhile
from typing import Any, Literal, NamedTuple

from kernelframe._errors import MessagesError, Obstacle
from kernelframe._holding import newest_frame
from kernelframe._models import traits_of
from kernelframe._shapes import SPEAKERS, fields_of, is_langchains, need_messages, parts_key, role_of
from kernelframe._target import Provider, Target
from kernelframe._tools import has_reasoning, has_result, has_signed_thinking, tool_events

_MESSAGES_THAT_TELL = 8
_TRAITS_OF_ANY_MODEL = frozenset({"drops_reasoning"})  # of one with no name, lest it lose its reasoning
_ANTHROPIC_PARTS = ("thinking", "redacted_thinking", "tool_result", "tool_use")


class Place(NamedTuple):
    form: Literal["message", "part", "system", "clear_at", "none"]
    """A user message of its own, a part of the user message before it, a system message, or one that Anthropic clears
    at the next user message. "none" is no safe place."""
    before: int
    """How many messages at the end of the list stay after the frame."""
    provider: Provider
    alternates: bool
    """Two messages in a row may not have the same role."""
    opens_turn: bool
    """No user message or tool result comes before the frame, so a transient one needs an opener that stays."""
    obstacle: Obstacle | None
    """What keeps user text out, if anything does."""


class Places(NamedTuple):
    kept: Place
    transient: Place | None
    """None if the next request has to have all that this one has."""


def find_places(messages: Reversible[object], target: Target, *, may_clear: bool = True) -> Places:
    """Raises MessagesError if a tool call has no result."""
    need_messages(messages)
    provider = target.provider or _provider_of(messages)
    model = target.model or last_model(messages)
    traits = traits_of(provider, model) if model or provider in ("anthropic", "gemini") else _TRAITS_OF_ANY_MODEL
    before = prefill = int(has_prefill(messages, target))
    if provider == "anthropic":
        before += sum(1 for _ in takewhile(_is_system, _newest_first(messages, prefill)))
    previous = next(_newest_first(messages, before), {})
    alternates = provider in ("bedrock", "gemini") or "alternates" in traits
    obstacle = _obstacle(messages, before, target, traits)

    is_users = role_of(previous) == "user"
    opens_turn = not is_users and not has_result(previous)
    place = Place("part" if alternates and is_users else "message", before, provider, alternates, opens_turn, obstacle)
    if obstacle:
        follows_assistant = is_assistants(next(_newest_first(messages, prefill), {}))
        takes_system = target.allow_system and "system_turns" in traits and provider not in ("bedrock", "gemini")
        form: Any = "system" if takes_system and not follows_assistant else "none"
        place = place._replace(form=form, before=prefill, opens_turn=False)
    if "binds" not in traits:
        return Places(place, place)
    if may_clear and target.allow_system and provider == "anthropic" and "clear_at" in traits:
        return Places(place, place if place.form == "none" else place._replace(form="clear_at", before=prefill))
    return Places(place, None)


def has_prefill(messages: Reversible[object], target: Target) -> bool:
    """Only the caller can tell the start of an answer from a whole one."""
    last = fields_of(next(reversed(messages), None))
    return bool(target.prefill or last.get("prefix") or last.get("partial")) and role_of(last) == "assistant"


def last_model(messages: Reversible[object]) -> str:
    """The model that wrote the latest answer, if the messages are LangChain's, which name it."""
    for message in islice(reversed(messages), _MESSAGES_THAT_TELL):
        if not is_langchains(message):
            break
        if name := fields_of(message).get("response_metadata", {}).get("model_name"):
            return str(name)
    return ""


def is_assistants(message: Mapping[str, Any]) -> bool:
    """An item of OpenAI's Responses has no role, and is the model's unless it is a result."""
    role = role_of(message)
    return role == "assistant" or (role is None and bool(message) and not has_result(message))


def _is_system(message: Mapping[str, Any]) -> bool:
    return role_of(message) in ("system", "developer")


def _newest_first(messages: Reversible[object], skip: int = 0) -> Iterator[Mapping[str, Any]]:
    for message in islice(reversed(messages), skip, None):
        yield {"role": "user", "content": message} if isinstance(message, str) else fields_of(message)


def _provider_of(messages: Reversible[object]) -> Provider:
    for message in map(fields_of, islice(reversed(messages), _MESSAGES_THAT_TELL)):
        content = message.get("content")
        if message.get("clear_at"):
            return "anthropic"
        if type(content) is str:
            continue
        if isinstance(content, list | tuple):
            parts = [fields_of(part) for part in content if not isinstance(part, str)]
            if parts and parts[0] and parts[0].get("type") is None:
                return "bedrock"
            kinds = [str(part.get("type")) for part in parts]
            if any(kind in _ANTHROPIC_PARTS or kind.endswith("tool_use") for kind in kinds):
                return "anthropic"
        elif parts_key(message) == "parts":
            return "gemini"
    return "openai-chat"


def _obstacle(messages: Reversible[object], before: int, target: Target, traits: frozenset[str]) -> Obstacle | None:
    if _has_pending_server_call(messages, before):
        return "server_tool"
    if before and any(_is_system(each) and newest_frame(each) for each in islice(_newest_first(messages), before)):
        return "system_frame"
    if "tool_results_alone" in traits and has_result(next(_newest_first(messages, before), {})):
        return "tool_result"
    if "drops_reasoning" in traits if target.drops_reasoning is None else target.drops_reasoning:
        last = next((each for each in _newest_first(messages, before) if not _is_system(each)), {})
        if has_result(last):
            newest = _newest_first(messages, before)
            loop = list(takewhile(lambda each: role_of(each) != "user" or has_result(each), newest))
            is_claudes = traits is _TRAITS_OF_ANY_MODEL and any(map(has_signed_thinking, loop))
            if (target.keeps_history or any(map(has_reasoning, loop))) and not is_claudes:
                return "reasoning"
    return None


def _has_pending_server_call(messages: Reversible[object], before: int) -> bool:
    """Reads the tool loop that ends the messages. Raises if a call that the caller has to answer is open."""
    results: defaultdict[str, int] = defaultdict(int)
    is_pending = is_past_speaker = False
    for age, message in enumerate(_newest_first(messages, before), before):
        is_answer = False
        for event, call_id in tool_events(message):
            if event in ("result", "server_result"):
                results[call_id] += 1
                is_answer |= event == "result"
            elif results[call_id]:
                results[call_id] -= 1
            elif event == "server_call":
                is_pending = True
            elif not is_past_speaker:
                index = (len(messages) if isinstance(messages, Sized) else 0) - 1 - age
                raise MessagesError(f"messages[{index}] has a tool call with no result yet: append the result first")
        if not is_answer and (role := role_of(message)) in SPEAKERS:
            if role == "user":
                break
            is_past_speaker = True
    return is_pending
