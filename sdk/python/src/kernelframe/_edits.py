"""Makes the server's edits. Whatever a path goes into is copied, and everything else is shared."""

import json
from collections.abc import Iterable, Mapping, MutableSequence, Sequence
from typing import Any

from kernelframe._attributes import fields_of
from kernelframe._langchain_messages import from_the_wire, is_langchains, on_the_wire
from kernelframe.gen import frame_service_pb2 as pb


def edited(value: Any, edit: pb.Edit, path: Sequence[str]) -> Any:
    """An SDK's object on the path becomes a dict, since its class may have no field for a cache marker."""
    if not path:
        given = json.loads(edit.value_json)
        if edit.operation == pb.OPERATION_WRAP:
            return [{**given, "text": value}]
        return value + given if edit.operation == pb.OPERATION_EXTEND else given
    step, *rest = path
    key: Any
    if isinstance(value, list | tuple):
        copy: Any = list(value)
        key, member = int(step), None
        if rest or edit.operation != pb.OPERATION_INSERT:
            member = copy[key]
    else:
        copy = dict(fields_of(value))
        key = step if step in copy else next((name for name in copy if folded(name) == folded(step)), step)
        member = copy.get(key)
    if not rest and edit.operation == pb.OPERATION_INSERT:
        copy.insert(key, json.loads(edit.value_json))
    elif not rest and edit.operation == pb.OPERATION_REMOVE:
        del copy[key]
    else:
        copy[key] = edited(member, edit, rest)
    return copy


def keep(messages: MutableSequence[Any], edits: Iterable[pb.Edit]) -> None:
    """Edits the caller's own list. A message that is added or replaced has the class of those around it."""
    for edit in edits:
        index, path = int(edit.path[0]), edit.path[1:]
        if not path and edit.operation == pb.OPERATION_REMOVE:
            del messages[index]
        elif not path and edit.operation == pb.OPERATION_INSERT:
            neighbour = messages[min(index, len(messages) - 1)] if messages else None
            messages.insert(index, _like(neighbour, json.loads(edit.value_json), None))
        else:
            old = messages[index]
            messages[index] = _like(old, edited(on_the_wire(old) if is_langchains(old) else old, edit, path), old)


def outgoing(
    request: Mapping[str, Any], key: str, messages: Sequence[Any], response: pb.PromptStreamResponse
) -> dict[str, Any]:
    """The request to send, from the messages as keep left them."""
    sent = {**request, key: without(messages, response.leave_out)}
    for edit in response.send:
        sent = edited(sent, edit, edit.path)
    return with_betas(sent, response.betas)


def without(messages: Sequence[Any], indexes: Sequence[int]) -> list[Any]:
    rest = list(messages)
    for index in reversed(indexes):
        del rest[index]
    return rest


def with_betas(request: dict[str, Any], betas: Sequence[str]) -> dict[str, Any]:
    """Only the SDK's beta methods take betas, and a header in extra_headers would replace them."""
    if not betas:
        return request
    headers = dict(request.get("extra_headers") or {})
    name = next((name for name in headers if name.lower() == "anthropic-beta"), None)
    if name is None and request.get("betas"):
        return request | {"betas": list(dict.fromkeys([*request["betas"], *betas]))}
    others = [beta.strip() for beta in headers[name].split(",")] if name and headers[name] else []
    return request | {"extra_headers": headers | {name or "anthropic-beta": ",".join(dict.fromkeys([*others, *betas]))}}


def _like(other: Any, message: Any, original: Any) -> Any:
    if is_langchains(other):
        return from_the_wire(message, original)
    content: Any = next((kind for kind in type(other).__mro__ if kind.__name__ == "Content"), None)  # Gemini's
    is_typed = hasattr(content, "model_validate") and not isinstance(message, str)
    return content.model_validate(message) if is_typed else message


def folded(name: str) -> str:
    return name.replace("_", "").lower()
