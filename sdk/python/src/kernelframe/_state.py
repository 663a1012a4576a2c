"""Native data as JSON text, with every number exact and nothing that its author hides."""

import json
import marshal
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set, ValuesView
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from json.encoder import encode_basestring as quote
from pathlib import PurePath
from types import ModuleType
from typing import Any, Final
from uuid import UUID

from google.protobuf.message import Message

from kernelframe._attributes import PASS_A_DICT, declared_fields, public_attributes
from kernelframe._errors import StateError, UnwritableError
from kernelframe._pydantic import dump_model, without_stand_ins

UNKNOWN: Final = "UNKNOWN"
"""A value that could not be read."""
NONE: Final = "none"
"""The typed kernel's word for "known to be empty". In JSON state it is only a string: use [] or {} there."""

_encode_plain = json.JSONEncoder(
    separators=(",", ":"), ensure_ascii=False, allow_nan=False, check_circular=False
).encode
_TEXT_LIKE = (UUID, PurePath, IPv4Address, IPv6Address, IPv4Network, IPv6Network)
# These keep their contents outside their attributes, so reading the attributes would lose state.
_OPAQUE = (Iterable, BaseException, Message, ModuleType)
_BYTES = (bytes, bytearray, memoryview)
_LONGEST_PLAIN_EXPONENT = 40
_MAX_DEPTH = 512  # the server's limit, in objects and lists inside one another, the state included
_STEPS_SHOWN = 8  # of the way to a value that is too deep


def to_json(state: Any, hides: bool = False) -> str:
    """A string is taken to be JSON text already. If omit or redact hides anything, an error names only the section."""
    return escape_surrogates(state if isinstance(state, str) else _serialise(state, hides))


def escape_surrogates(text: str) -> str:
    """UTF-8 cannot carry half an emoji, or a file name's undecodable byte, so each goes as its JSON escape."""
    return text if text.isascii() else str.encode(text, errors="backslashreplace").decode()


def _serialise(state: Any, hides: bool) -> str:
    with suppress(TypeError, ValueError, RecursionError):
        # json is fast, but right only for the exact built-in types. marshal is a quick test that there are no others.
        marshal.dumps(state)
        return _encode_plain(state)
    parents: dict[int, object] = {}
    steps: list[str] = []
    try:
        return without_stand_ins(_write(state, parents, steps))
    except RecursionError:
        message = "state: nested too deeply for Python's recursion limit"
    except UnwritableError as error:
        message = f"state{''.join(map(_write_step, steps))}: {error}"
        if hides:  # the error's own words may name an attribute
            place, kind = "".join(map(_write_step, steps[:1])), type(parents.popitem()[1]).__qualname__
            message = f"state{place} (or beneath it): cannot serialise a {kind}: {PASS_A_DICT}"
    # It has no cause, since one such as pydantic's error may quote a value in a logged traceback.
    raise StateError(escape_surrogates(without_stand_ins(message)))


def _write(value: Any, parents: dict[int, object], steps: list[str]) -> str:
    """After an error, parents and steps lead to its place. One call for each level stays within Python's limit."""
    if id(value) in parents:
        raise UnwritableError("contains itself")
    parents[id(value)] = value
    if isinstance(members := _start(value), str):
        parents.popitem()
        return members
    if len(parents) > _MAX_DEPTH:
        del steps[_STEPS_SHOWN:]
        raise UnwritableError(f"nested too deeply: the limit is {_MAX_DEPTH} levels")
    texts, is_object = [], isinstance(members, Mapping)
    for key, member in members.items() if isinstance(members, Mapping) else enumerate(members):
        name = "" if not is_object else quote(key) if type(key) is str else _write_key(key)
        if write_scalar := _SCALARS.get(type(member)):
            text = write_scalar(member)
        else:
            steps.append(name or str(key))
            text = _write(member, parents, steps)
            steps.pop()
        texts.append(f"{name}:{text}" if is_object else text)
    parents.popitem()
    if isinstance(members, Set):  # or the same state would read differently in each process
        texts.sort()
    return f"{{{','.join(texts)}}}" if is_object else f"[{','.join(texts)}]"


def _write_step(step: str) -> str:
    """step is an index, or a key in quotes."""
    return f".{name}" if (name := step.strip('"')).isidentifier() else f"[{step}]"


def _start(value: Any) -> str | Collection[Any]:
    """The text of a value with no members, or else its members."""
    kind: Any = type(value)
    if write_scalar := _SCALARS.get(kind):
        return write_scalar(value)
    if kind is dict or kind is list:
        return value  # type: ignore[no-any-return]
    if isinstance(value, Enum):  # a number here is only a counter, which tells a model nothing
        return _start(value.name or value.value if isinstance(value.value, int) else value.value)
    if declared_fields(kind) is not None:
        if hasattr(kind, "__pydantic_serializer__"):
            return _start(dump_model(value))
        return public_attributes(value)
    if kind.__module__.startswith("numpy") and hasattr(value, "dtype") and value.dtype.kind in "biufUO":
        if value.dtype.kind == "f" and value.dtype.itemsize < 8:  # widened directly, 0.1 is 0.10000000149011612
            value = value.astype(str).astype(float)
        return _start(value.tolist())
    if isinstance(value, str) and (str.__repr__(value) not in repr(value) or str(value) != str.__str__(value)):
        raise UnwritableError(f"{kind.__qualname__} masks its text when printed: pass a plain str, or leave it out")
    for scalar, write_scalar in _SCALARS.items():
        if isinstance(value, scalar):
            return write_scalar(value)
    if isinstance(value, _TEXT_LIKE):
        return quote(str(value))
    if isinstance(value, dict | list | set | frozenset | tuple):
        _refuse_own_attributes(value)
    if isinstance(value, Mapping | Set | Sequence | ValuesView) and not isinstance(value, _BYTES):
        return value
    if not isinstance(value, Iterable) and any(base.__module__.startswith("pydantic") for base in kind.__mro__):
        return quote(str(value))  # a URL, or a secret's mask
    if not callable(value) and not isinstance(value, _OPAQUE):
        return public_attributes(value)
    raise UnwritableError(f"cannot serialise a value of type {kind.__qualname__}")


def _refuse_own_attributes(collection: object) -> None:
    """A subclass of a collection is sent as its members, which leaves no place for anything else."""
    for name in getattr(collection, "__dict__", ()):
        if not name.startswith("_") and not (isinstance(collection, dict) and name in collection):
            raise UnwritableError(f"{type(collection).__qualname__} has the attribute {name} beside its members")


def _write_key(key: object) -> str:
    with suppress(UnwritableError):
        if isinstance(text := _start(key), str):
            return text if text[0] == '"' else f'"{text}"'
    raise UnwritableError(f"cannot serialise a key of type {type(key).__qualname__}")


def _write_float(value: float) -> str:
    if math.isfinite(value):
        return float.__repr__(value)
    return _write_decimal(Decimal(value))


def _write_int(value: int) -> str:
    try:
        return int.__repr__(value)
    except ValueError:  # over Python's limit on digits, which Decimal does not have
        return str(Decimal(value))


def _write_decimal(value: Decimal) -> str:
    if not value.is_finite():
        return quote(UNKNOWN if value.is_nan() else str(value))
    return format(value, "f" if abs(value.adjusted()) <= _LONGEST_PLAIN_EXPONENT else "E")


def _write_moment(value: date | time) -> str:
    return quote(value.isoformat() if value == value else UNKNOWN)  # pandas' NaT is a datetime


def _write_duration(value: timedelta) -> str:
    seconds, rest = divmod(abs(value), timedelta(seconds=1))
    fraction = f".{rest.microseconds:06}".rstrip(".0")
    return f'"{"-" if value.days < 0 else ""}PT{seconds}{fraction}S"'


_SCALARS: Final[dict[type, Callable[[Any], str]]] = {
    str: quote,
    bool: lambda value: "true" if value else "false",
    int: _write_int,
    float: _write_float,
    type(None): lambda _: "null",
    Decimal: _write_decimal,
    date: _write_moment,
    time: _write_moment,
    timedelta: _write_duration,
}
