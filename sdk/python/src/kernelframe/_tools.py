"""Tool calls, their results and the reasoning between them, in every provider's shape."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from kernelframe._shapes import fields_of, parts_of, role_of

Event = Literal["call", "server_call", "result", "server_result"]


def tool_events(message: Mapping[str, Any]) -> list[tuple[Event, str]]:
    """Each call and result with its id, the last first."""
    events: list[tuple[Event, Any]] = [("result", message.get("tool_call_id"))]
    if isinstance(kind := message.get("type"), str):
        if kind.endswith("_call"):
            events.append(("call", message.get("call_id")))
        elif kind == "mcp_approval_response":
            events.append(("result", message.get("approval_request_id")))
        elif kind.endswith("_output"):
            events.append(("result", message.get("call_id") or message.get("id")))
    in_parts: list[tuple[Event, object]] = []
    if type(message.get("content")) is not str:
        for part in reversed(parts_of(message)):
            in_parts += _events_of_part(fields_of(part))
        events += in_parts
    if (calls := message.get("tool_calls")) and isinstance(calls, list | tuple):
        # LangChain lists a call here even if it is a part too.
        listed = {id for event, id in in_parts if event == "call" and isinstance(id, str)}
        for call in reversed(calls):
            if isinstance(id := fields_of(call).get("id"), str) and id not in listed:
                events.append(("call", id))
    return [event for event in events if isinstance(event[1], str)]


def has_result(message: Mapping[str, Any]) -> bool:
    """Of one of the caller's tools. A server tool's result is part of the answer."""
    return role_of(message) != "assistant" and any(event == "result" for event, _ in tool_events(message))


def has_reasoning(message: Mapping[str, Any]) -> bool:
    extra = fields_of(message.get("additional_kwargs"))  # where LangChain keeps what it has no field for
    names = ("reasoning", "reasoning_content", "reasoning_details", "thinking")
    if message.get("type") == "reasoning" or any(message.get(name) or extra.get(name) for name in names):
        return True
    for part in parts_of(message):
        fields = {"text": part} if isinstance(part, str) else fields_of(part)
        if fields.get("type") in ("thinking", "reasoning") or fields.get("reasoningContent") or fields.get("thought"):
            return True
        if isinstance(text := fields.get("text"), str) and "<think>" in text and role_of(message) == "assistant":
            return True
    return False


def has_openai_reasoning(message: Mapping[str, Any]) -> bool:
    """An item of the Responses API, which LangChain keeps as a part of the answer."""
    return any(each.get("type") == "reasoning" for each in (message, *map(fields_of, parts_of(message))))


def has_signed_thinking(message: Mapping[str, Any]) -> bool:
    for part in map(fields_of, parts_of(message)):
        kind = part.get("type")
        if kind == "redacted_thinking" or (kind == "thinking" and part.get("signature")):
            return True
        reasoning = fields_of(part.get("reasoningContent"))
        if reasoning.get("redactedContent") or fields_of(reasoning.get("reasoningText")).get("signature"):
            return True
    return False


def _events_of_part(part: Mapping[str, Any]) -> Iterator[tuple[Event, object]]:
    kind = part.get("type")
    if kind == "tool-result":
        yield "result", part.get("toolCallId")
    elif kind == "tool-call":
        if not part.get("providerExecuted"):
            yield "call", part.get("toolCallId")
    elif isinstance(kind, str):
        yield "result" if kind == "tool_result" else "server_result", part.get("tool_use_id")
        if kind.endswith("tool_use"):
            yield "server_call" if kind in ("server_tool_use", "mcp_tool_use") else "call", part.get("id")
    elif result := part.get("toolResult"):
        yield "result", fields_of(result).get("toolUseId")
    elif call := part.get("toolUse"):
        yield "call", fields_of(call).get("toolUseId")
    elif result := part.get("function_response") or part.get("functionResponse"):
        yield "result", fields_of(result).get("name")  # Gemini's ids are optional
    elif call := part.get("function_call") or part.get("functionCall"):
        yield "call", fields_of(call).get("name")
