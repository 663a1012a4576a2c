"""Messages and requests as JSON, be they plain data or an SDK's own objects."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from enum import Enum
from typing import Any

from kernelframe._attributes import fields_of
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


class Texts(tuple[str, ...]):
    """Messages that are JSON already."""


def text_of(value: object, place: str, *, drops_credentials: bool = False) -> str:
    with suppress(TypeError, RecursionError):
        if isinstance(plain := _plain(value, drops_credentials), str | dict) or value is None:
            return escape_surrogates(_encode(plain))
    raise MessagesError(f"{place}, a {type(value).__qualname__}, has no JSON form")


def _plain(value: Any, drops_credentials: bool) -> object:
    if isinstance(value, str):
        return value[:_FILE_START] if len(value) > _LONGEST_FILE and _FILE.fullmatch(value) else value
    if value is None or isinstance(value, int | float):
        return None if isinstance(value, float) and not math.isfinite(value) else value
    if isinstance(value, Enum):
        return _plain(value.value, drops_credentials)
    if isinstance(value, bytes | bytearray | memoryview):
        return ""
    if isinstance(value, list | tuple):
        return [_plain(member, drops_credentials) for member in value]
    is_data = isinstance(value, Mapping) or is_dataclass(value) or hasattr(value, "model_fields_set")
    if callable(value) or isinstance(value, Iterator) or (drops_credentials and not is_data):
        return None  # such as an SDK's client, or its mark for an argument that was not given
    if not (fields := on_the_wire(value) if is_langchains(value) else fields_of(value)) and not is_data:
        return None
    names = [name for name in fields if not _CREDENTIAL.search(str(name))] if drops_credentials else fields
    return {str(name): _plain(fields[name], drops_credentials) for name in names}
