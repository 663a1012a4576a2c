"""Native data as JSON text, with every number exact and nothing dropped."""

import asyncio
import dataclasses
import json
import marshal
import math
import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set, ValuesView
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import cached_property, lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from json.encoder import encode_basestring_ascii as quote
from pathlib import PurePath
from types import ModuleType
from typing import Any, Final, NamedTuple
from uuid import UUID

from google.protobuf.message import Message

from kernelframe._errors import StateError
from kernelframe._shapes import slots_of

UNKNOWN: Final = "UNKNOWN"
"""A value that could not be read."""
NONE: Final = "none"
"""A value that is known to be empty."""

_encode_plain = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode
_TEXT_LIKE = (UUID, PurePath, IPv4Address, IPv6Address, IPv4Network, IPv6Network)
# What these hold is not in their attributes.
_OPAQUE = (Iterable, BaseException, Message, ModuleType)
_LOCKS = (type(threading.Lock()), type(threading.RLock()), asyncio.Lock)
_LONGEST_PLAIN_EXPONENT = 40


def to_json(state: Any) -> str:
    """A string is taken to be JSON text already."""
    if isinstance(state, str):
        return state
    try:
        # marshal refuses subclasses at C speed. json would take them, and lose a named tuple's names.
        marshal.dumps(state)
        return _encode_plain(state)
    except (TypeError, ValueError, RecursionError):
        pass
    try:
        return _write(state, set())
    except _UnwritableError as error:
        raise StateError(f"state{''.join(reversed(error.steps))}: {error}") from error.__cause__
    except RecursionError:
        raise StateError("state: nested too deeply") from None


class _UnwritableError(Exception):
    """Gathers its place on the way out, so that success pays nothing for it."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self.steps: list[str] = []


def _write(value: Any, parents: set[int]) -> str:
    if write_scalar := _SCALARS.get(type(value)):
        return write_scalar(value)
    if id(value) in parents:
        raise _UnwritableError("contains itself")
    parents.add(id(value))
    text = _write_object(value.items(), parents) if type(value) is dict else _write_other(value, parents)
    parents.remove(id(value))
    return text


def _write_other(value: Any, parents: set[int]) -> str:
    kind = type(value)
    if kind is list:
        return f"[{','.join(_write_members(value, parents))}]"
    if isinstance(value, Enum):
        return _write(value.value, parents)
    if dataclasses.is_dataclass(kind):
        return _write_object(_attributes(value, _names(value).public), parents)
    if hasattr(kind, "__pydantic_serializer__") and hasattr(kind, "model_dump"):
        return _write(_dump_model(value), parents)
    if kind.__module__.startswith("numpy") and hasattr(value, "dtype") and value.dtype.kind in "biufUO":
        return _write(value.tolist(), parents)
    for scalar, write_scalar in _SCALARS.items():
        if isinstance(value, scalar):
            return write_scalar(value)
    if isinstance(value, _TEXT_LIKE):
        return quote(str(value))
    if isinstance(value, dict | list | set | frozenset | tuple):
        _refuse_own_attributes(value)
    if isinstance(value, Mapping):
        return _write_object(value.items(), parents)
    if isinstance(value, tuple) and hasattr(kind, "_fields"):
        return _write_object(_attributes(value, kind._fields), parents)
    if isinstance(value, Set):  # sorted, or the same state would read differently in each process
        return f"[{','.join(sorted(_write_members(value, parents)))}]"
    if isinstance(value, Sequence | ValuesView) and not isinstance(value, bytes | bytearray | memoryview):
        return f"[{','.join(_write_members(value, parents))}]"
    if not callable(value) and not isinstance(value, _OPAQUE) and (names := _names(value)).public:
        for name in names.private:
            # Sending it could leak a secret, and leaving it out could hide state.
            if not isinstance(getattr(value, name, None), _LOCKS):
                raise _UnwritableError(
                    f"{kind.__qualname__} has the private attribute {name}: "
                    "give it a property, or pass a dict or a dataclass of what the model should see"
                )
        return _write_object(_attributes(value, names.public), parents)
    if kind.__module__.startswith("pydantic") and not isinstance(value, Iterable):
        return quote(str(value))  # a URL, or a secret's mask
    raise _UnwritableError(f"cannot serialise a value of type {kind.__qualname__}")


def _refuse_own_attributes(collection: object) -> None:
    """A subclass of a collection is sent as its members, which leaves no place for anything else."""
    for name in getattr(collection, "__dict__", ()):
        if not name.startswith("_") and not (isinstance(collection, dict) and name in collection):
            raise _UnwritableError(f"{type(collection).__qualname__} has the attribute {name} beside its members")


def _write_members(values: Collection[object], parents: set[int]) -> list[str]:
    members: list[str] = []
    try:
        for value in values:
            members.append(_write(value, parents))
    except _UnwritableError as error:
        error.steps.append(f"[{len(members)}]")
        raise
    return members


def _write_object(fields: Iterable[tuple[object, object]], parents: set[int]) -> str:
    members = []
    for key, value in fields:
        name = quote(key) if type(key) is str else _write_key(key)
        try:
            members.append(f"{name}:{_write(value, parents)}")
        except _UnwritableError as error:
            error.steps.append(f".{key}" if type(key) is str and key.isidentifier() else f"[{name}]")
            raise
    return f"{{{','.join(members)}}}"


def _write_key(key: object) -> str:
    try:
        text = _write(key, set())
    except _UnwritableError:
        text = None
    if text is None or text[0] in "[{":
        raise _UnwritableError(f"cannot serialise a key of type {type(key).__qualname__}")
    return text if text[0] == '"' else f'"{text}"'


def _dump_model(model: Any) -> object:
    try:
        # Without serialize_as_any, pydantic drops the fields that a subclass adds to a declared type.
        return model.model_dump(serialize_as_any=True, warnings=False)
    except (TypeError, ValueError) as error:
        raise _UnwritableError(f"pydantic cannot serialise this {type(model).__qualname__}") from error


class _Names(NamedTuple):
    public: tuple[str, ...]
    private: tuple[str, ...]


def _names(value: object) -> _Names:
    kind: type = type(value)
    return _names_of(kind, tuple(getattr(value, "__dict__", ())))


@lru_cache(maxsize=1024)
def _names_of(kind: type, attributes: tuple[str, ...]) -> _Names:
    """Public are a dataclass's fields, the attributes with no underscore, and the properties that front the rest."""
    public = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    private = []
    attributes += tuple(slots_of(kind))
    if not dataclasses.is_dataclass(kind):
        attributes += tuple(name for base in kind.__mro__ for name in vars(base) if _is_default(name, vars(base)[name]))
    for name in attributes:
        if name in public or isinstance(getattr(kind, name, None), cached_property):  # there only once it is read
            continue
        if not name.startswith("_"):
            public.append(name)
        elif isinstance(getattr(kind, bare := name.rpartition("__")[2].lstrip("_"), None), property):
            public.append(bare)
        elif not name.endswith("__"):
            private.append(name)
    return _Names(tuple(dict.fromkeys(public)), tuple(private))


def _is_default(name: str, member: object) -> bool:
    """Whether a class's member is the value of an attribute that an instance has not set."""
    return not (name.startswith("_") or name.isupper() or callable(member) or hasattr(member, "__get__"))


def _attributes(value: object, names: Iterable[str]) -> Iterable[tuple[str, object]]:
    for name in names:
        try:
            yield name, getattr(value, name)
        except AttributeError as error:
            raise _UnwritableError(f"the attribute {name} is not set") from error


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
