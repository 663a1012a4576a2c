"""Where a frame may go, so that the provider accepts it and the model keeps its reasoning.

It reads the messages from the newest back, and only as far as it must. sdk/vectors.json fixes the answers.
"""

from collections.abc import Iterator, Mapping, Reversible, Sized
from itertools import islice
from typing import Any, Literal, NamedTuple

from kernelframe._errors import MessagesError
from kernelframe._holding import bare_frame
from kernelframe._shapes import SPEAKERS, fields_of, need_messages, parts_key, parts_of, role_of
from kernelframe._target import Provider, Target
from kernelframe._tools import has_reasoning, tool_events

Form = Literal["message", "part", "system", "clear_at", "none"]
_MESSAGES_THAT_TELL = 4
_BEDROCK_PARTS = ("text", "toolUse", "toolResult", "reasoningContent", "image", "document", "cachePoint")


class Place(NamedTuple):
    form: Form
    """A user message of its own, a part of the user message before it, a system message, or a system message that
    Anthropic clears if the frame is transient. "none" is no safe place."""
    before: int
    """How many messages at the end of the list stay after the frame."""
    provider: Provider | None
    may_vanish: bool
    """Whether the next request may lack a frame that stood here."""
    why: str = ""
    """What keeps user text out, if anything does."""


class _Tail(NamedTuple):
    has_results: bool
    """The messages end in tool results."""
    server_tool_is_pending: bool


def find_place(messages: Reversible[object], target: Target) -> Place:
    """Raises MessagesError if a tool call has no result."""
    need_messages(messages)
    provider = target.provider or _provider_of(messages)
    before = _count_trailing(messages, provider, target)
    tail = _read_tail(messages, before)
    last_role = role_of(next(_newest_first(messages, before), {}))
    alternates = must_alternate(provider, target)
    may_vanish = not target.has("binds") and not target.keeps_history

    why = _obstacle(messages, before, tail, provider, target)
    takes_system = target.allow_system and _takes_system(provider, target, last_role)
    if takes_system and not may_vanish and provider == "anthropic" and target.has("clear_at"):
        return Place("clear_at", before, provider, True, why)
    if why:
        return Place("system" if takes_system else "none", before, provider, may_vanish, why)
    if alternates and last_role == "user":
        return Place("part", before, provider, may_vanish)
    # If a message of its own went away, two of the model's would meet.
    return Place("message", before, provider, may_vanish and not alternates)


def must_alternate(provider: Provider | None, target: Target) -> bool:
    return provider in ("bedrock", "gemini") or target.has("alternates")


def _newest_first(messages: Reversible[object], skip: int = 0) -> Iterator[Mapping[str, Any]]:
    for message in islice(reversed(messages), skip, None):
        yield {"role": "user", "content": message} if isinstance(message, str) else fields_of(message)


def _provider_of(messages: Reversible[object]) -> Provider | None:
    """Only the providers whose rules differ from the common ones need to be told apart."""
    for message in islice(_newest_first(messages), _MESSAGES_THAT_TELL):
        if parts_key(message) == "parts":
            return "gemini"
        if message.get("clear_at"):
            return "anthropic"
        for part in parts_of(message) if "role" in message else ():
            fields = {} if isinstance(part, str) else fields_of(part)
            if fields.get("type") in ("tool_use", "tool_result", "server_tool_use", "thinking"):
                return "anthropic"
            if "type" not in fields and any(name in fields for name in _BEDROCK_PARTS):
                return "bedrock"
    return None


def _count_trailing(messages: Reversible[object], provider: Provider | None, target: Target) -> int:
    """The messages that must stay last: a prefill, and Anthropic's system messages, which no user's may follow."""
    count = 0
    for message in _newest_first(messages):
        role = role_of(message)
        is_prefill = not count and role == "assistant" and (message.get("prefix") or message.get("partial"))
        if not is_prefill and not (provider == "anthropic" and role == "system"):
            return count
        count += 1
    return count


def _read_tail(messages: Reversible[object], skip: int) -> _Tail:
    answered = set()
    has_results = is_pending = False
    for age, message in enumerate(_newest_first(messages, skip)):
        has_result = False
        for event, call_id in tool_events(message):
            if event in ("result", "server_result"):
                answered.add(call_id)
                has_result |= event == "result"
            elif call_id not in answered:
                if event == "call":
                    index = (len(messages) if isinstance(messages, Sized) else 0) - 1 - skip - age
                    raise MessagesError(
                        f"messages[{index}] has a tool call with no result yet: append the result first"
                    )
                is_pending = True
        has_results |= has_result and not age
        role = role_of(message)
        if role in SPEAKERS and not has_result and not (role == "system" and bare_frame(message)):
            break
    return _Tail(has_results, is_pending)


def _obstacle(messages: Reversible[object], skip: int, tail: _Tail, provider: Provider | None, target: Target) -> str:
    if tail.server_tool_is_pending:
        return "a server tool call is pending, and Anthropic takes no user text until it has its result"
    if not tail.has_results:
        return ""
    if target.has("no_user_after_tool") or (provider == "bedrock" and target.has("no_text_beside_result")):
        return f"{target.model} refuses user text after a tool result"
    context = target.reasoning_context
    drops_reasoning = context == "current_turn" or (target.has("drops_reasoning") and context != "all_turns")
    if drops_reasoning and _loop_has_reasoning(messages, skip, target):
        return f"a user message would erase the reasoning that {target.model} has done in this tool loop"
    return ""


def _loop_has_reasoning(messages: Reversible[object], skip: int, target: Target) -> bool:
    for message in _newest_first(messages, skip):
        if role_of(message) == "user" and not any(tool_events(message)):
            return False
        if has_reasoning(message):
            return True
    return target.keeps_history  # the loop began in messages that only the provider has


def _takes_system(provider: Provider | None, target: Target, last_role: object) -> bool:
    if provider in ("bedrock", "gemini") or not target.has("system"):
        return False
    return provider != "anthropic" or last_role == "user"
