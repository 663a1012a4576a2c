"""Stand-ins for lone surrogates in keys, which pydantic's JSON dump refuses or turns into U+FFFD."""

import re
from collections import deque
from collections.abc import Callable
from copy import copy
from pathlib import PurePath
from typing import Any
from uuid import uuid4

from kernelframe._attributes import declared_fields

_MARK = uuid4().hex  # random, so that no real key has it
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_STAND_IN = re.compile(_MARK + "([0-9a-f]{4})")


def with_stand_ins(model: Any) -> Any:
    """A copy of model. Its values are the same, since pydantic keeps a surrogate in those."""
    return _copy(model, lambda key: _SURROGATE.sub(lambda half: f"{_MARK}{ord(half[0]):x}", key), str)


def without_stand_ins(dump: object) -> object:
    """Restores values too, since a serialiser may have made one of a key."""

    def restore(text: str) -> str:
        return _STAND_IN.sub(lambda stand_in: chr(int(stand_in[1], 16)), text)

    return _copy(dump, restore, restore)


def _copy(value: Any, change_key: Callable[[str], str], change_text: Callable[[str], str]) -> Any:
    kind: Any = type(value)
    if kind is str:
        return change_text(value)
    if kind in (list, tuple, deque):
        return kind(_copy(member, change_key, change_text) for member in value)
    if isinstance(value, dict):
        copied = copy(value)
        copied.clear()
        for key, member in value.items():
            name = type(key)(change_key(str(key))) if type(key) is str or isinstance(key, PurePath) else key
            copied[name] = _copy(member, change_key, change_text)
        return copied
    if (fields := declared_fields(kind)) is None or isinstance(value, tuple):
        return value
    record = copy(value)
    for name in (*fields, "__pydantic_extra__"):
        is_computed = hasattr(fields.get(name), "wrapped_property")
        if not is_computed and hasattr(value, name):
            object.__setattr__(record, name, _copy(getattr(value, name), change_key, change_text))
    return record
