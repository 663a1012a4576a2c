"""Cache markers, set on a copy of a request so that the next request finds this one in the provider's cache."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from kernelframe._holding import CLEAR_AT
from kernelframe._placing import Place
from kernelframe._shapes import changed, fields_of, parts_of, role_of
from kernelframe._target import HISTORY_KEYS, Target

_MOST_MARKERS = 4
_LOOK_BACK = 20  # blocks before a marker in which Anthropic looks for a cached prefix
_TOOLS, _SYSTEM = -2, -1
_UNMARKABLE = ("thinking", "redacted_thinking", "tool_addition", "tool_removal")


class _Spot(NamedTuple):
    """A block. Spots sort in the order of the prompt."""

    message: int
    """An index, or _TOOLS or _SYSTEM."""
    block: int


def add_markers(request: dict[str, Any], target: Target, transient: Place | None) -> None:
    """transient is the place of a transient frame. Unless it is to be cleared, it is not in the messages yet."""
    if target.provider == "anthropic":
        _mark_blocks(request, transient, is_bedrock=False)
    elif target.provider == "bedrock":
        if target.has("cache_point"):
            _mark_blocks(request, transient, is_bedrock=True)
    elif target.provider != "gemini" and target.provider and transient and target.has("breakpoints"):
        _mark_for_openai(request, HISTORY_KEYS[target.provider], transient)


def _mark_blocks(request: dict[str, Any], transient: Place | None, *, is_bedrock: bool) -> None:
    messages = request["messages"]
    marks = dict(_callers_marks(request, "cachePoint" if is_bedrock else "cache_control"))
    room = _MOST_MARKERS - sum(map(len, marks.values()))
    automatic = request.get("cache_control")
    if automatic and transient:
        del request["cache_control"]  # it would land on the frame, so it becomes the marker on the last kept block
    elif automatic:
        room -= 1

    # What follows a transient frame is of no use to the next request, which lacks the frame.
    end = len(messages) - (transient.before if transient and transient.form != "clear_at" else 0)
    last = _last_markable(messages, end)
    wanted = [] if automatic and not transient else [last]
    if (
        last
        and (previous := _end_of_last_request(messages, end))
        and _blocks_between(messages, previous, last) >= _LOOK_BACK
    ):
        wanted.append(previous)
    system = parts_of({"content": request["system"]})
    wanted.append(
        _Spot(_SYSTEM, max(index for index, part in enumerate(system) if "cachePoint" not in fields_of(part)))
    )

    spots = [spot for spot in dict.fromkeys(wanted) if spot and spot not in marks][: max(room, 0)]
    for spot in sorted(spots, reverse=True):  # a cachePoint is a block, and moves those after it
        # A longer life may not follow a shorter one.
        later = [ttl for other, ttls in marks.items() if other > spot for ttl in ttls]
        lasts_long = "1h" in later or fields_of(automatic).get("ttl") == "1h"
        ttl = {"ttl": "1h"} if lasts_long else {}
        if spot.message == _SYSTEM:
            request["system"] = _marked(system, spot.block, ttl, is_bedrock)
        else:
            message = messages[spot.message]
            content = _marked(parts_of(fields_of(message)), spot.block, ttl, is_bedrock)
            messages[spot.message] = changed(message, content=content)


def _callers_marks(request: Mapping[str, Any], name: str) -> Iterator[tuple[_Spot, list[object]]]:
    """Each marked block, with the time to live of each marker on it or in it."""
    tools = request.get("tools") or fields_of(request.get("toolConfig")).get("tools")
    contents = [tools, request["system"], *(fields_of(message).get("content") for message in request["messages"])]
    for index, blocks in enumerate(contents, _TOOLS):
        if isinstance(blocks, list | tuple):
            for number, block in enumerate(blocks):
                if ttls := _ttls(block, name):
                    yield _Spot(index, number - (name == "cachePoint")), ttls


def _ttls(block: object, name: str) -> list[object]:
    fields = fields_of(block)
    inner = fields.get("content")
    ttls = [ttl for part in inner for ttl in _ttls(part, name)] if type(inner) is list else []
    return [*ttls, fields_of(marker).get("ttl")] if (marker := fields.get(name)) else ttls


def _last_markable(messages: Sequence[object], end: int) -> _Spot | None:
    for index in reversed(range(end)):
        message = fields_of(messages[index])
        parts = () if message.get("clear_at") == CLEAR_AT else parts_of(message)
        for number in reversed(range(len(parts))):
            part = parts[number]
            fields = {"text": part} if isinstance(part, str) else fields_of(part)
            is_thinking = fields.get("type") in _UNMARKABLE or "reasoningContent" in fields
            if not is_thinking and fields.get("text") != "" and "cachePoint" not in fields:
                return _Spot(index, number)
    return None


def _end_of_last_request(messages: Sequence[object], end: int) -> _Spot | None:
    answers = (index for index in reversed(range(end)) if role_of(fields_of(messages[index])) == "assistant")
    return _last_markable(messages, next(answers, 0))


def _blocks_between(messages: Sequence[object], first: _Spot, last: _Spot) -> int:
    whole = sum(len(parts_of(fields_of(message))) for message in messages[first.message : last.message])
    return whole - first.block + last.block


def _marked(parts: Sequence[Any], index: int, ttl: Mapping[str, str], is_bedrock: bool) -> list[Any]:
    if is_bedrock:
        return [*parts[: index + 1], {"cachePoint": {"type": "default", **ttl}}, *parts[index + 1 :]]
    return [
        *parts[:index],
        _block(parts[index], "text") | {"cache_control": {"type": "ephemeral", **ttl}},
        *parts[index + 1 :],
    ]


def _block(part: Any, text_type: str) -> dict[str, Any]:
    """A part as plain data, since the class of one that came in a response has no field for a marker."""
    if isinstance(part, str):
        return {"type": text_type, "text": part}
    if hasattr(part, "model_dump"):
        hidden = getattr(part, "__api_exclude__", None)  # what the SDK adds for its user, and does not send
        return dict(part.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=hidden))
    return dict(fields_of(part))


def _mark_for_openai(request: dict[str, Any], key: str, transient: Place) -> None:
    """The implicit breakpoint would land on the frame. A prefix is found only at a breakpoint of the new request."""
    messages = request[key]
    spots: list[int] = []
    is_end_of_request = True
    for index in reversed(range(len(messages) - transient.before)):
        if _markable_field(messages[index]) is None:
            is_end_of_request = True
        elif is_end_of_request:
            is_end_of_request = False
            spots.append(index)
            if len(spots) == 2:
                break
    if messages and role_of(fields_of(messages[0])) in ("system", "developer"):
        spots.append(0)
    for index in spots:
        fields = fields_of(messages[index])
        if name := _markable_field(messages[index]):
            *rest, last = parts_of({"content": fields[name]})
            block = _block(last, "input_text" if key == "input" else "text")
            block.setdefault("prompt_cache_breakpoint", {"mode": "explicit"})
            messages[index] = {**_block(messages[index], ""), name: [*rest, block]}
    request["prompt_cache_options"] = {**fields_of(request.get("prompt_cache_options")), "mode": "explicit"}


def _markable_field(message: object) -> str | None:
    """The field that has the parts of a message, if they can carry a breakpoint. The model's own cannot."""
    fields = fields_of(message)
    if fields.get("type") in ("function_call_output", "custom_tool_call_output"):
        return "output" if fields.get("output") else None
    return (
        "content" if fields.get("role") in ("user", "tool", "system", "developer") and fields.get("content") else None
    )
