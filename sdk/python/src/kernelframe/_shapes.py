"""One way to read messages, be they dicts or the providers' own objects."""

from collections.abc import Iterator, Mapping, Reversible
from typing import Any

from kernelframe._errors import MessagesError

SPEAKERS = ("user", "system", "developer")
"""The roles whose messages may hold a frame."""


def fields_of(value: object) -> Mapping[str, Any]:
    """The named fields of a message or a part. Anything else has none."""
    if type(value) is dict:
        return value
    if hasattr(value, "__pydantic_extra__"):  # fields newer than the provider's SDK are kept apart
        return vars(value) | value.__pydantic_extra__ if value.__pydantic_extra__ else vars(value)
    if isinstance(value, Mapping):
        return value
    names = getattr(value, "__dataclass_fields__", None) or (*getattr(value, "__dict__", ()), *slots_of(type(value)))
    return {name: getattr(value, name, None) for name in names if not name.startswith("_")}


def slots_of(kind: type) -> Iterator[str]:
    for base in kind.__mro__:
        slots = vars(base).get("__slots__", ())
        yield from (slots,) if isinstance(slots, str) else slots


def need_messages(messages: object) -> None:
    if type(messages) is not list and (
        isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Reversible)
    ):
        raise MessagesError(f"messages must be a list, not {type(messages).__qualname__}")
