"""Messages and requests as JSON, be they plain data or an SDK's own objects."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import is_dataclass
from enum import Enum
from itertools import compress, count, islice
from operator import is_not, ne
from typing import Any

from kernelframe._attributes import slots_of
from kernelframe._errors import MessagesError
from kernelframe._langchain_messages import is_langchains, on_the_wire
from kernelframe._state import escape_surrogates

_LONGEST_FILE, _FILE_START = 4096, 64  # characters
_FILE = re.compile(r"(data:[^,]*;base64,)?[A-Za-z0-9+/_-]+=*")
_CREDENTIAL = re.compile(
    r"header|api_?key|access_?key|secret|credential|authorization|password|_token$|^token$|http_?options|extra_query",
    re.I,
)
_encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, check_circular=False).encode


def common_start(old: Sequence[object], new: Sequence[object]) -> int:
    """How many values at the start are equal. Most are the same objects, which is much quicker to see."""
    shortest = min(len(old), len(new))
    same = next(compress(count(), map(is_not, old, new)), shortest)
    with suppress(TypeError, ValueError, RecursionError):  # a value that cannot be compared, such as an array
        return next(compress(count(same), map(ne, islice(old, same, None), islice(new, same, None))), shortest)
    return same


def fields_of(value: Any) -> Mapping[str, Any]:
    """The fields that an SDK would send."""
    if isinstance(value, Mapping):
        return value
    names = (*getattr(value, "__dict__", ()), *slots_of(type(value)))
    hidden = getattr(value, "__api_exclude__", ())  # what an SDK adds for its user
    fields = {name: getattr(value, name, None) for name in names if name[0] != "_" and name not in hidden}
    fields |= getattr(value, "__pydantic_extra__", None) or {}
    return {name: field for name, field in fields.items() if field is not None}


class Serialiser:
    """Writes a list as JSON texts again and again, and redoes only the part that has changed.

    A caller may edit any message in place. So it keeps a shallow copy of every dict and list inside them, which Python
    compares far faster than it could write them.
    """

    def __init__(self, *, drops_credentials: bool = False) -> None:
        self._drops_credentials = drops_credentials
        self._values: list[object] = []
        self._texts: list[str] = []
        self._containers: list[Any] = []
        self._copies: list[Any] = []
        self._ends = [0]  # for each value, where its containers end

    def _unchanged(self, values: Sequence[object]) -> int:
        """How many values at the start are as they were last written."""
        same = common_start(self._values, values)
        with suppress(TypeError, ValueError, RecursionError):
            if self._containers == self._copies:
                return same
        edited = common_start(self._containers, self._copies)
        return min(same, sum(end <= edited for end in self._ends) - 1)

    def texts(self, values: Sequence[object]) -> list[str]:
        same = self._unchanged(values)
        end = self._ends[same]
        del self._values[same:], self._texts[same:], self._ends[same + 1 :], self._containers[end:], self._copies[end:]
        for value in values[same:]:
            try:
                if not isinstance(plain := self._plain(value), str | dict) and value is not None:
                    raise TypeError
                self._texts.append(escape_surrogates(_encode(plain)))
            except (TypeError, RecursionError):
                place = "the request" if self._drops_credentials else f"messages[{len(self._values)}]"
                raise MessagesError(f"{place}, a {type(value).__qualname__}, has no JSON form") from None
            self._ends.append(len(self._containers))
            self._values.append(value)
        return self._texts.copy()

    def _plain(self, value: Any) -> object:
        if isinstance(value, str):
            return value[:_FILE_START] if len(value) > _LONGEST_FILE and _FILE.fullmatch(value) else value
        if value is None or isinstance(value, int | float):
            return None if isinstance(value, float) and not math.isfinite(value) else value
        if isinstance(value, Enum):
            return self._plain(value.value)
        if isinstance(value, bytes | bytearray | memoryview):
            return ""
        is_data = isinstance(value, Mapping | list | tuple) or is_dataclass(value) or hasattr(value, "model_fields_set")
        if callable(value) or isinstance(value, Iterator) or (self._drops_credentials and not is_data):
            return None  # such as an SDK's client, or its mark for an argument that was not given
        self._watch(value)
        if isinstance(value, list | tuple):
            return [self._plain(member) for member in value]
        if is_langchains(value):
            self._watch(value.additional_kwargs)
            value = on_the_wire(value)
        if not (fields := fields_of(value)) and not is_data:
            return None
        names = [name for name in fields if not _CREDENTIAL.search(str(name))] if self._drops_credentials else fields
        return {str(name): self._plain(fields[name]) for name in names}

    def _watch(self, value: Any) -> None:
        if isinstance(value, dict | list):
            watched = [value]
        elif hasattr(value, "__pydantic_extra__") and not value.model_config.get("validate_assignment"):
            watched = [vars(value), *([] if value.__pydantic_extra__ is None else [value.__pydantic_extra__])]
        elif isinstance(value, tuple) or not fields_of(value):
            return
        elif hasattr(value, "__dict__") and not isinstance(value, Mapping) and not hasattr(value, "__pydantic_extra__"):
            watched = [vars(value)]
        else:  # it could change unseen, so it never equals its copy
            self._containers.append(None)
            self._copies.append(False)
            return
        self._containers += watched
        self._copies += [container.copy() for container in watched]
