"""One way to read messages, be they dicts or the providers' own objects."""

from collections.abc import Iterator, Mapping, Reversible, Sequence
from copy import copy
from functools import lru_cache
from itertools import repeat
from typing import Any

from kernelframe._errors import MessagesError

SPEAKERS = ("user", "system", "developer")
"""The roles whose messages may hold a frame."""

_LANGCHAIN_ROLES = {"human": "user", "system": "system", "ai": "assistant", "AIMessageChunk": "assistant"}


def role_of(message: Mapping[str, Any]) -> object:
    """The role, in the words of OpenAI and Anthropic."""
    role = message.get("role")
    if not role:
        if message.get("parts") is not None:  # Gemini's default
            return "user"
        kind = message.get("type")
        return _LANGCHAIN_ROLES.get(kind) if isinstance(kind, str) else None
    return "assistant" if role in ("model", "ai") else "user" if role == "human" else role


def is_langchains(message: object) -> bool:
    return type(message) is not dict and any(
        base.__module__.startswith("langchain_core.") for base in type(message).__mro__
    )


def parts_key(message: Mapping[str, Any]) -> str:
    return "parts" if message.get("content") is None and message.get("parts") is not None else "content"


def parts_of(message: Mapping[str, Any]) -> Sequence[Any]:
    """A message's parts. Text that is not in a list is its one part."""
    content = message.get(parts_key(message))
    return content if isinstance(content, list | tuple) else (content,) if isinstance(content, str) else ()


def text_of(part: object) -> str | None:
    """The text of a part that is plain text. Gemini's and Bedrock's have no type."""
    if isinstance(part, str):
        return part
    fields = fields_of(part)
    text = fields.get("text")
    is_text = fields.get("type") in (None, "text", "input_text") and not fields.get("thought")
    return text if is_text and isinstance(text, str) else None


def changed(value: Any, **fields: object) -> Any:
    """A copy of a message, a part or a config, of the same type, with some fields replaced."""
    if isinstance(value, Mapping):
        return {**value, **fields}
    if hasattr(value, "model_copy"):
        return value.model_copy(update=fields)
    twin = copy(value)
    for name, field in fields.items():
        object.__setattr__(twin, name, field)  # the class may be frozen
    return twin


def fields_of(value: Any) -> Mapping[str, Any]:
    """The named fields of a message or a part. Anything else has none."""
    if type(value) is dict:
        return value
    kind: type = type(value)
    if value is None or kind is str:
        return {}
    if is_pydantics(kind):  # fields newer than the provider's SDK are kept apart
        fields: dict[str, Any] = value.__dict__
        return fields | extra if (extra := value.__pydantic_extra__) else fields
    if isinstance(value, Mapping):
        return value
    names = getattr(value, "__dataclass_fields__", None) or (*getattr(value, "__dict__", ()), *slots_of(type(value)))
    return {name: getattr(value, name, None) for name in names if not name.startswith("_")}


def field_of_each(messages: Sequence[Any], name: str) -> list[Any]:
    """For a pass over a whole history, which is quick if the messages are dicts."""
    try:
        return list(map(dict.get, messages, repeat(name)))
    except TypeError:
        return [fields_of(message).get(name) for message in messages]


@lru_cache(1024)
def is_pydantics(kind: type) -> bool:
    return hasattr(kind, "__pydantic_extra__")


def slots_of(kind: type) -> Iterator[str]:
    for base in kind.__mro__:
        slots = vars(base).get("__slots__", ())
        yield from (slots,) if isinstance(slots, str) else slots


def need_messages(messages: object) -> None:
    if type(messages) is not list and (
        isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Reversible)
    ):
        raise MessagesError(f"messages must be a list, not {type(messages).__qualname__}")
