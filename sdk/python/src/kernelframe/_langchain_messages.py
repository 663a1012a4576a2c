"""LangChain's messages in the providers' shapes. This imports nothing of LangChain until it meets one."""

from functools import lru_cache
from importlib import import_module
from typing import Any

_ROLES = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant"}
_REASONING = ("reasoning", "reasoning_content", "reasoning_details", "thinking", "thinking_blocks")


def is_langchains(message: object) -> bool:
    return _is_message_class(type(message))  # type: ignore[arg-type]


@lru_cache(256)
def _is_message_class(kind: type) -> bool:
    return any(
        base.__name__ == "BaseMessage" and base.__module__.startswith("langchain_core.") for base in kind.__mro__
    )


def on_the_wire(message: Any) -> dict[str, Any]:
    """Leaves out response_metadata, which may have a frame but is not sent."""
    fields = vars(message)
    role, content = fields.get("role") or _ROLES.get(fields["type"], fields["type"]), fields["content"]
    wire = {"role": role, "content": content}
    if role == "tool":
        wire["tool_call_id"] = message.tool_call_id
    elif role == "assistant":
        if not isinstance(content, str):
            wire["content"] = list(map(_native, content))
            if any(isinstance(block, dict) and block.get("type") == "reasoning" for block in content):
                wire["type"] = "reasoning"  # OpenAI gets that block as an item of its own
        if calls := fields.get("tool_calls"):
            wire["tool_calls"] = calls
        wire |= {name: value for name, value in message.additional_kwargs.items() if name in _REASONING}
    return wire


def from_the_wire(wire: dict[str, Any], original: Any = None, id: str | None = None) -> Any:
    """A new message, or the original with the changes that were made to its form on the wire."""
    content = wire.get("content", wire.get("parts"))
    if not isinstance(content, str):
        own = original.content if original and not isinstance(original.content, str) else ()
        standard = [(_native(block), block) for block in own if _native(block) is not block]
        # LangChain's Gemini model would send a block with no type as the repr of the dict.
        content = [
            {**block, "type": "text"}
            if isinstance(block, dict) and "text" in block and block.get("type") in (None, "input_text")
            else block
            for block in content or ()
        ]
        content = [next((block for native, block in standard if native == each), each) for each in content]
    if original is None:
        kinds = import_module("langchain_core.messages")
        if not isinstance(content, str) and len(content) == 1 and content[0].keys() == {"type", "text"}:
            content = content[0]["text"]
        return (kinds.HumanMessage if wire["role"] == "user" else kinds.SystemMessage)(content, id=id)
    extra = {
        name: value for name, value in original.additional_kwargs.items() if name not in _REASONING or name in wire
    }
    return original.model_copy(update={"content": content, "additional_kwargs": extra})


def _native(block: Any) -> Any:
    """The provider's own form of those standard blocks that matter to a frame."""
    kind = block.get("type") if isinstance(block, dict) else None
    if kind == "non_standard":  # compaction is among them
        return block.get("value")
    if kind == "server_tool_call":
        return {**block, "type": "server_tool_use"}
    if kind == "server_tool_result":
        return {**block, "tool_use_id": block.get("tool_call_id")}
    return block
