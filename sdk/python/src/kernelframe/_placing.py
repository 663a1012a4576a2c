"""Where a frame may go: at the end, and never between a tool call and its result. Which frames go away."""

from collections.abc import Collection, Iterator, Mapping, MutableSequence, Reversible, Sequence
from typing import Any

from kernelframe._errors import MessagesError
from kernelframe._holding import DELTA_LEAD, bare_frame, block_of
from kernelframe._shapes import SPEAKERS, fields_of

_LISTS = (list, tuple)


def need_room(messages: MutableSequence[Any]) -> None:
    """Raises unless a frame can follow the last message."""
    if not isinstance(messages, MutableSequence):
        raise MessagesError(f"append needs a list that it can add to, not {type(messages).__qualname__}")
    answered = set()
    for index in reversed(range(len(messages))):
        if isinstance(messages[index], str):
            return
        message = fields_of(messages[index])
        has_result = False
        for is_call, call_id in _tool_events(message):
            if not isinstance(call_id, str):
                continue
            if not is_call:
                has_result = True
                answered.add(call_id)
            elif call_id not in answered:
                raise MessagesError(f"messages[{index}] has a tool call with no result yet: append the result first")
        if message.get("role") in SPEAKERS and not has_result:
            return


def place(text: str, messages: MutableSequence[Any]) -> None:
    """A message of its own is valid for every provider, and edits none that was sent already."""
    messages.append(text if messages and isinstance(messages[-1], str) else {"role": "user", "content": text})


def bare_frames(messages: Sequence[object]) -> Iterator[tuple[int, str]]:
    """The index and text of each message that is nothing but a frame, newest first."""
    for index in reversed(range(len(messages))):
        if (text := bare_frame(messages[index])) is not None:
            yield index, text.removesuffix("\n")


def is_repeat(text: str, messages: Reversible[object]) -> bool:
    """Whether text is an empty delta that adds nothing to the newest message, as after a failed model call."""
    if not text.startswith(DELTA_LEAD) or block_of(text) != DELTA_LEAD + "\n":
        return False
    newest = bare_frame(next(reversed(messages), None))
    return newest is not None and _panes(text) in ("", _panes(newest))


class Without:
    """The messages as they will be once those at some indexes are removed."""

    def __init__(self, messages: Sequence[object], indexes: Collection[int]) -> None:
        self._messages = messages
        self._indexes = indexes

    def __iter__(self) -> Iterator[object]:
        return (message for index, message in enumerate(self._messages) if index not in self._indexes)

    def __reversed__(self) -> Iterator[object]:
        return (self._messages[i] for i in reversed(range(len(self._messages))) if i not in self._indexes)


def _panes(text: str) -> str:
    return text.partition("\n\n")[2].removesuffix("\n")


def _tool_events(message: Mapping[str, Any]) -> Iterator[tuple[bool, object]]:
    """Each call (True) and result (False) with its id, the last first."""
    if "tool_call_id" in message:
        yield False, message["tool_call_id"]
    if isinstance(kind := message.get("type"), str):
        if kind.endswith("_call"):
            yield True, message.get("call_id")
        elif kind.endswith("_output"):
            yield False, message.get("call_id") or message.get("id")
    if isinstance(parts := message.get("content"), _LISTS):
        for part in map(fields_of, reversed(parts)):
            kind = str(part.get("type"))
            yield False, part.get("tool_use_id")
            if kind.endswith("tool_use"):
                yield True, part.get("id")
            elif kind == "tool-result" or (kind == "tool-call" and not part.get("providerExecuted")):
                yield kind == "tool-call", part.get("toolCallId")
    if isinstance(calls := message.get("tool_calls"), _LISTS):
        for call in reversed(calls):
            yield True, fields_of(call).get("id")
