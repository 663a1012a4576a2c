"""Cache markers, set on a copy of a request so that the next request finds this one in the provider's cache."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple, cast

from kernelframe._holding import CLEAR_AT
from kernelframe._placing import is_assistants
from kernelframe._shapes import changed, field_of_each, fields_of, is_pydantics, parts_of, role_of
from kernelframe._target import Target

_MOST_MARKERS = 4
_LOOK_BACK = 20  # blocks before a marker in which Anthropic looks for a cached prefix
_TOOLS, _SYSTEM = -2, -1
_UNMARKABLE = ("thinking", "redacted_thinking", "tool_addition", "tool_removal")
_BEDROCK_UNMARKABLE = ("reasoningContent", "document", "video", "cachePoint")


class _Spot(NamedTuple):
    """A block. Spots sort in the order of the prompt."""

    message: int
    """An index, or _TOOLS or _SYSTEM."""
    block: int


def add_markers(request: dict[str, Any], target: Target, kept: int, *, transient: bool, may_be_transient: bool) -> None:
    """The next request will start with the first kept messages. A transient frame is not among them."""
    if target.provider == "anthropic":
        _mark_blocks(request, kept, transient=transient, is_bedrock=False)
    elif target.provider == "bedrock":
        if target.has("cache_points"):
            _mark_blocks(request, kept, transient=transient, is_bedrock=True)
    elif target.provider and target.has("breakpoints") and may_be_transient and not target.keeps_history:
        # The Agents SDK has the Responses API's items, which it converts for Chat Completions.
        _mark_for_openai(request, "messages" if "messages" in request else "input", kept)


def _mark_blocks(request: dict[str, Any], kept: int, *, transient: bool, is_bedrock: bool) -> None:
    messages, system = request["messages"], request["system"]
    marks = dict(_callers_marks(request, "cachePoint" if is_bedrock else "cache_control"))
    room = _MOST_MARKERS - sum(map(len, marks.values()))
    automatic = fields_of(request.get("cache_control"))
    if automatic and transient:
        del request["cache_control"]  # it would land on the frame, so it becomes the marker on the last kept block
    elif automatic:
        room -= 1

    last = _last_markable(messages, kept)
    wanted = [] if automatic and not transient else [last]
    previous = _last_markable(messages, _end_of_last_request(messages, kept))
    if last and previous and _blocks_between(messages, previous, last) >= _LOOK_BACK:
        wanted.append(previous)
    if end_of_system := _last_markable([{"content": system}], 1):
        wanted.append(_Spot(_SYSTEM, end_of_system.block))

    spots = [spot for spot in wanted if spot and spot not in marks][: max(room, 0)]
    for spot in sorted(spots, reverse=True):  # a cachePoint is a block, and moves those after it
        marker = {"type": "default" if is_bedrock else "ephemeral"}
        if spot == last:
            marker |= automatic
        # A longer life may not follow a shorter one.
        if automatic.get("ttl") == "1h" or any("1h" in ttls for other, ttls in marks.items() if other > spot):
            marker["ttl"] = "1h"
        if spot.message == _SYSTEM:
            request["system"] = _marked(system, spot.block, marker, is_bedrock)
        else:
            message = messages[spot.message]
            content = _marked(parts_of(fields_of(message)), spot.block, marker, is_bedrock)
            messages[spot.message] = changed(message, content=content)


def _callers_marks(request: Mapping[str, Any], name: str) -> Iterator[tuple[_Spot, list[object]]]:
    """Each marked block, with the time to live of each marker on it or in it."""
    tools = request.get("tools") or fields_of(request.get("toolConfig")).get("tools")
    contents = [tools, request["system"], *field_of_each(request["messages"], "content")]
    model: Any = None  # the class of the last block that was an SDK's own
    for index, blocks in enumerate(contents, _TOOLS):  # this reads every block, so it calls as little as it can
        if type(blocks) is not list and (type(blocks) is str or not isinstance(blocks, list | tuple)):
            continue
        number = -2 if name == "cachePoint" else -1  # a cachePoint marks the block before it
        for block in blocks:
            number += 1
            if type(block) is dict:
                fields: Mapping[str, Any] = block
            elif type(block) is model and not block.__pydantic_extra__:
                fields = block.__dict__
            else:
                fields, kind = fields_of(block), cast(type, type(block))
                model = kind if is_pydantics(kind) else None
            if (name in fields or "content" in fields) and (ttls := _ttls(fields, name)):
                yield _Spot(index, number), ttls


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
            is_unmarkable = fields.get("type") in _UNMARKABLE or any(name in fields for name in _BEDROCK_UNMARKABLE)
            if not is_unmarkable and fields.get("text") != "":
                return _Spot(index, number)
    return None


def _end_of_last_request(messages: Sequence[object], end: int) -> int:
    """How many messages come before the model's latest answer, which may be several messages."""
    for is_answer in (False, True):
        while end and is_assistants(fields_of(messages[end - 1])) == is_answer:
            end -= 1
    return end


def _blocks_between(messages: Sequence[object], first: _Spot, last: _Spot) -> int:
    blocks = [part for message in messages[first.message : last.message] for part in parts_of(fields_of(message))]
    blocks += parts_of(fields_of(messages[last.message]))[: last.block]
    return sum("cachePoint" not in fields_of(block) for block in blocks[first.block :])


def _marked(parts: Sequence[Any], index: int, marker: Mapping[str, str], is_bedrock: bool) -> list[Any]:
    part = parts[index]
    marked = [part, {"cachePoint": marker}] if is_bedrock else [_block(part, "text") | {"cache_control": marker}]
    return [*parts[:index], *marked, *parts[index + 1 :]]


def _block(part: Any, text_type: str) -> dict[str, Any]:
    """A part as plain data, since the class of one that came in a response has no field for a marker."""
    if isinstance(part, str):
        return {"type": text_type, "text": part}
    if hasattr(part, "model_dump"):
        hidden = getattr(part, "__api_exclude__", None)  # what the SDK adds for its user, and does not send
        return dict(part.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=hidden))
    return dict(fields_of(part))


def _mark_for_openai(request: dict[str, Any], key: str, kept: int) -> None:
    """The implicit breakpoint would land on the frame. A prefix is found only at a breakpoint of the new request."""
    messages = request[key]
    spots: list[int] = []
    for end in (kept, _end_of_last_request(messages, kept)):
        spots += islice((index for index in reversed(range(end)) if _markable_field(messages[index])), 1)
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
    if fields.get("type") == "function_call_output":
        return "output" if fields.get("output") else None
    return (
        "content" if fields.get("role") in ("user", "tool", "system", "developer") and fields.get("content") else None
    )
