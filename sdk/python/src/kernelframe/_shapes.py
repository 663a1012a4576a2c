"""One way to read messages, be they dicts or the providers' own objects."""

from collections.abc import Mapping, Reversible
from typing import Any

from kernelframe._errors import MessagesError

SPEAKERS = ("user", "system", "developer")
"""The roles whose messages may hold a frame."""


def fields_of(value: object) -> Mapping[str, Any]:
    """The named fields of a message or a part. Anything else has none."""
    if type(value) is dict:
        return value
    if hasattr(value, "__pydantic_extra__"):  # fields newer than the provider's SDK are kept apart
        return vars(value) | (value.__pydantic_extra__ or {})
    if isinstance(value, Mapping):
        return value
    names = getattr(value, "__dataclass_fields__", None) or getattr(value, "__dict__", ())
    return {name: getattr(value, name, None) for name in names if not name.startswith("_")}


def need_messages(messages: object) -> None:
    if type(messages) is not list and (
        isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Reversible)
    ):
        raise MessagesError(f"messages must be a list, not {type(messages).__qualname__}")
