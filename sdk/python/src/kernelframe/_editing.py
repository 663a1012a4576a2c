"""Putting a frame into a list of messages, in the list's own shape, and taking transient ones out."""

from collections.abc import Iterable, Iterator, Mapping, MutableSequence, Reversible, Sequence
from importlib import import_module
from itertools import islice
from typing import Any, NamedTuple

from kernelframe._holding import CLEAR_AT, DELTA_LEAD, bare_frame, bare_part, block_of, newest_frame, scan
from kernelframe._models import traits_of
from kernelframe._placing import Place, Places
from kernelframe._shapes import changed, fields_of, is_langchains, parts_key, parts_of, role_of
from kernelframe._tools import has_openai_reasoning, has_signed_thinking

OPENER = "Continue."


class Spent(NamedTuple):
    """A frame that is to be taken out."""

    text: str
    rest: object | None
    """What is left of its message, if anything."""


def put(text: str, messages: MutableSequence[Any], place: Place) -> int:
    """Returns the index of the message that has the text. A message that it joins is replaced by a copy."""
    index = len(messages) - place.before
    last = messages[index - 1] if index else None
    if place.form == "part" and not isinstance(last, str):
        messages[index - 1] = _joined(last, text, place)
        return index - 1
    if place.form == "clear_at":
        messages.insert(index, {"role": "system", "content": text, "clear_at": CLEAR_AT})
    elif place.form == "system":
        role = "developer" if place.provider == "openai-responses" else "system"
        messages.insert(index, _new_message(role, text, last, place))
    else:
        messages.insert(index, _new_message("user", text, last, place))
    return index


def open_turn(messages: MutableSequence[Any], places: Places) -> Place:
    """Adds a user message that stays when a transient frame goes, lest two answers meet. Returns the frame's place."""
    assert places.transient is not None
    put(OPENER, messages, places.kept)
    return places.transient._replace(form="part") if places.kept.alternates else places.transient


def removable_frames(messages: Sequence[object], *, alternates: bool) -> Iterator[tuple[int, Spent]]:
    """The frames that stand as put leaves them, newest first."""
    for index in reversed(range(len(messages))):
        message = messages[index]
        fields = {} if isinstance(message, str) else fields_of(message)
        if (text := bare_frame(message)) is not None:
            if fields.get("clear_at") != CLEAR_AT and not (alternates and fields):  # two answers would meet
                yield index, Spent(text.removesuffix("\n"), None)
        elif alternates and role_of(fields) == "user":
            parts = parts_of(fields)
            if parts and (text := bare_part(parts[-1])) is not None:
                yield index, Spent(text.removesuffix("\n"), changed(message, **{parts_key(fields): list(parts[:-1])}))


def is_bound(messages: Sequence[object], index: int, model: str) -> bool:
    """Whether a message is followed by signed thinking, or by reasoning that may bind it, and so must not change."""
    may_bind = not model or "binds" in traits_of("openai-responses", model)
    later = (fields_of(messages[each]) for each in range(index + 1, len(messages)))
    return any(has_signed_thinking(message) or (may_bind and has_openai_reasoning(message)) for message in later)


def unsent_clear_at_frames(messages: Sequence[object]) -> dict[int, Spent]:
    """Frames with clear_at that no answer follows, as after a failed call. A new frame replaces them."""
    spent = {}
    for index in reversed(range(len(messages))):
        fields = fields_of(messages[index])
        if fields.get("role") != "system":
            break
        if fields.get("clear_at") == CLEAR_AT and (text := bare_frame(fields)):
            spent[index] = Spent(text.removesuffix("\n"), None)
    return spent


def take_out(spent: Mapping[int, Spent], messages: MutableSequence[Any]) -> None:
    for index in sorted(spent, reverse=True):
        if spent[index].rest is None:
            del messages[index]
        else:
            messages[index] = spent[index].rest


def is_repeat(text: str, messages: Reversible[object], before: int, *, transient: bool) -> bool:
    """Whether the message before a frame's place says all that the frame does, as after a failed model call."""
    is_empty = is_empty_delta(text)
    if not is_empty and (transient or text.startswith(DELTA_LEAD)):
        return False
    message = next(islice(reversed(messages), before, None), None)
    newest = newest_frame(message)
    if newest is None:
        return False
    if is_empty:
        return _panes(text) in ("", _panes(newest))
    return newest == text and not scan([block_of(text)], messages)


def is_empty_delta(text: str) -> bool:
    return text.startswith(DELTA_LEAD) and block_of(text) == DELTA_LEAD + "\n"


class Staying:
    """The messages as they will be once spent frames are taken out."""

    def __init__(self, messages: Sequence[object], spent: Mapping[int, Spent]) -> None:
        self._messages = messages
        self._spent = spent

    def __iter__(self) -> Iterator[object]:
        return self._at(range(len(self._messages)))

    def __reversed__(self) -> Iterator[object]:
        return self._at(reversed(range(len(self._messages))))

    def _at(self, indexes: Iterable[int]) -> Iterator[object]:
        for index in indexes:
            if (spent := self._spent.get(index)) is None:
                yield self._messages[index]
            elif spent.rest is not None:
                yield spent.rest


def _panes(text: str) -> str:
    return text.partition("\n\n")[2].removesuffix("\n")


def _new_message(role: str, text: str, last: object, place: Place) -> object:
    if isinstance(last, str) and place.form != "system" and place.provider != "openai-responses":
        return text
    if is_langchains(last):
        kinds = import_module("langchain_core.messages")
        return kinds.HumanMessage(text) if role == "user" else kinds.SystemMessage(text)
    if place.provider == "gemini":
        if hasattr(last, "model_validate") and hasattr(last, "parts"):
            return last.model_validate({"role": role, "parts": [{"text": text}]})
        return {"role": role, "parts": [{"text": text}]}
    return {"role": role, "content": [{"text": text}] if place.provider == "bedrock" else text}


def _joined(message: Any, text: str, place: Place) -> object:
    fields = fields_of(message)
    key = parts_key(fields)

    def part(text: str) -> object:
        if is_langchains(message):  # its Gemini model would send a part with no type as the repr of the dict
            return {"type": "text", "text": text}
        if place.provider not in ("gemini", "bedrock"):
            return {"type": "input_text" if place.provider == "openai-responses" else "text", "text": text}
        if key == "parts" and hasattr(message, "model_validate"):
            return message.model_validate({"parts": [{"text": text}]}).parts[0]
        return {"text": text}

    parts = [part(each) if isinstance(each, str) else each for each in parts_of(fields) if each != ""]
    return changed(message, **{key: [*parts, part(text)]})
