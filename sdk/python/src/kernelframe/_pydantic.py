"""A pydantic model as plain data, with nothing that the model hides.

Its JSON dump decides what is shown, since some serialisers run only for JSON. That dump turns a Decimal into text, so
its Python dump supplies the exact values. Neither dump honours repr=False, so the model itself is read beside them.
Most models have no serialiser and hide nothing, and for those the Python dump is enough.
"""

import json
import re
from collections import deque
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from copy import deepcopy
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from pathlib import PurePath
from typing import Any
from uuid import UUID, uuid4

from kernelframe._attributes import PASS_A_DICT, declared_fields, is_hidden
from kernelframe._errors import UnwritableError
from kernelframe._memo import containers_in

_ABSENT: Any = object()
_NON_FINITE = (None, "NaN", "Infinity", "-Infinity")  # how pydantic may write a float that JSON cannot hold
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]{1,9})?")
_MARK = uuid4().hex  # random, so that no real key has it
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_SCALARS = frozenset({type(None), str, bool, int, float, Decimal, date, datetime, time, timedelta, UUID})


def dump_model(model: Any) -> object:
    with suppress(TypeError, ValueError, RecursionError):  # the long way below explains the failure
        if _is_plain(model):
            return model.model_dump(by_alias=False, warnings=False)
    try:
        with suppress(UnicodeEncodeError):
            return _dump_twice(model)
        return _dump_twice(_with_stand_ins(model))
    except (TypeError, ValueError, RecursionError) as error:
        if (fields := _read_fields(model)) is not _ABSENT:
            return fields
        is_deep = isinstance(error, RecursionError) or "depth exceeded" in str(error)
        problem = f"this {type(model).__qualname__}{', which is nested too deeply for it' if is_deep else ''}"
        raise UnwritableError(f"pydantic cannot serialise {problem}: {PASS_A_DICT}") from error


def _with_stand_ins(model: Any) -> Any:
    """A copy with no lone surrogate in its keys, which pydantic's JSON dump refuses or turns into U+FFFD."""
    keys = (key for each in containers_in([model]) if isinstance(each, dict) for key in each)
    stand_ins = {
        id(key): type(key)(_SURROGATE.sub(lambda half: f"{_MARK}{ord(half[0]):x}", str(key)))
        for key in keys
        if isinstance(key, str | PurePath) and _SURROGATE.search(str(key))
    }
    return deepcopy(model, stand_ins)


def without_stand_ins(text: str) -> str:
    """Turns each into the JSON escape of its surrogate."""
    return text.replace(_MARK, "\\u")


def _dump_twice(model: Any) -> object:
    hidden = set(_hidden_names(model, set()))
    dump = getattr(type(model), "model_dump", model.__pydantic_serializer__.to_python)
    dump_json = getattr(type(model), "model_dump_json", None)
    exact = dump(model, by_alias=False, warnings=False)
    if dump_json and dump_json.__module__ != "pydantic.main":  # an override may hide more
        shown = json.loads(dump_json(model))
    else:
        shown = dump(model, mode="json", by_alias=False, warnings=False, fallback=_name_type)
    return _merge(model, exact, shown, hidden)


def _read_fields(model: Any) -> object:
    """Does without pydantic, which stops at 255 levels. Gives _ABSENT if pydantic might have left anything out."""
    result: list[Any] = [model]
    places: list[tuple[Any, Any]] = [(result, 0)]
    copies: dict[int, object] = {}  # so that a cycle stays one, for the writer to report
    kinds = set()
    while places:
        holder, key = places.pop()
        value = members = holder[key]
        kind: Any = type(value)
        if kind in _SCALARS or isinstance(value, Enum | PurePath):
            continue
        if id(value) not in copies:
            if _hides_nothing(kind) and not value.__pydantic_extra__:
                kinds.add(kind)
                members = {name: getattr(value, name) for name in value.__pydantic_fields__ if name in vars(value)}
                members = value.root if value.__pydantic_root_model__ else members
            if type(members) not in (dict, list, tuple):
                return _ABSENT
            copy = copies[id(value)] = dict(members) if type(members) is dict else list(members)
            places += ((copy, place) for place in (copy if isinstance(copy, dict) else range(len(copy))))
        holder[key] = copies[id(value)]
    parents = {parent for kind in kinds for parent in kind.__mro__[1:]}
    return _ABSENT if any(_may_omit(schema, parents) for schema in _schemas(*kinds)) else result[0]


def _schemas(*kinds: Any) -> list[dict[Any, Any]]:
    parts = containers_in(dict(kind.__pydantic_core_schema__) for kind in kinds)
    return [part for part in parts if isinstance(part, dict)]


def _may_omit(schema: dict[Any, Any], parents: set[type]) -> bool:
    """pydantic omits excluded fields, and those that a TypedDict or a declared parent class does not have."""
    is_narrow = schema.get("type") == "typed-dict" or (schema.get("type") == "model" and schema.get("cls") in parents)
    return bool(is_narrow or schema.get("serialization_exclude") or schema.get("serialization_exclude_if"))


def _is_plain(value: Any) -> bool:
    """Whether value holds only built-in data and models that hide nothing. It goes by values, not by annotations."""
    kind: Any = type(value)
    if kind is list or kind is tuple:
        members = value
    elif kind is dict and all(type(key) is str for key in value):
        members = value.values()
    elif _hides_nothing(kind) and not value.__pydantic_extra__:
        members = vars(value).values()
    else:
        return isinstance(value, Enum)
    return all(type(member) in _SCALARS or _is_plain(member) for member in members)


@lru_cache(maxsize=1024)
def _hides_nothing(kind: Any) -> bool:
    dumps = (getattr(kind, name, None) for name in ("model_dump", "model_dump_json"))
    return (
        all(dump and dump.__module__ == "pydantic.main" for dump in dumps)
        and not any(is_hidden(name, field) for name, field in kind.__pydantic_fields__.items())
        and not any(map(_has_serialiser, _schemas(kind)))
    )


def _has_serialiser(schema: dict[Any, Any]) -> bool:
    return bool(schema.get("computed_fields")) or any(
        key == "serialization" or "ser_json_" in str(key) for key in schema
    )


def _merge(source: Any, exact: Any, shown: Any, hidden: set[str]) -> object:
    """Takes the same place in the model and in its two dumps. Either of the first two may be _ABSENT."""
    if type(exact) is type(shown) in (str, int, float, bool) and source is exact and exact == shown:
        return shown  # the common case, which no serialiser changed
    if getattr(type(source), "__pydantic_root_model__", False):
        source = source.root
    if _is_secret(exact):  # even if a serialiser reveals it in JSON
        return exact
    if _is_secret(source) and shown == source.get_secret_value():
        return source
    if isinstance(shown, dict) and (isinstance(exact, dict) or _as_json(exact) != shown):
        return _merge_object(source, exact if isinstance(exact, dict) else {}, shown, hidden)
    if isinstance(shown, list) and isinstance(exact, Set):
        is_same = sorted(map(repr, _as_json(exact))) == sorted(map(repr, shown))
        return exact if is_same else sorted(shown, key=repr)
    if isinstance(shown, list):
        places = zip(_lined_up(source, shown), _lined_up(exact, shown), shown, strict=True)
        return [_merge(*place, hidden) for place in places]
    if isinstance(source, Decimal) and type(shown) is str and _NUMBER.fullmatch(shown) and exact in (source, shown):
        return Decimal(shown)  # a serialiser's text for a Decimal is still a number
    if exact is _ABSENT or isinstance(exact, dict | list):
        return shown
    if isinstance(exact, float) and not Decimal(exact).is_finite() and (shown in _NON_FINITE or shown != shown):
        return exact
    # Where the dumps differ, the one that changed the value is the one that masks it.
    return exact if _as_json(exact) == shown or (type(source) is type(shown) and source == shown) else shown


def _merge_object(source: Any, exact: dict[Any, Any], shown: dict[str, Any], hidden: set[str]) -> dict[Any, object]:
    keys = {key if type(key) is str else next(iter(_as_json({key: None}))): key for key in exact}
    "".join(map(str, exact)).encode()  # raises for a lone surrogate, which the JSON dump may have replaced
    if len(keys) < len(exact):
        raise UnwritableError("two keys of a mapping are the same in JSON: give them one type")
    fields = declared_fields(source.__class__) or {}
    members = source if isinstance(source, Mapping) else getattr(source, "__pydantic_extra__", None) or {}
    merged = {}
    for name, member in shown.items():
        key = keys.get(name, name)
        if name in fields and (is_hidden(name, fields[name]) or (exact and name not in exact)):
            continue
        origin = getattr(source, name, _ABSENT) if name in fields else members.get(key, _ABSENT)
        if origin is _ABSENT and name in hidden:
            raise UnwritableError(f"a serialiser moves the hidden field {name}: give that field exclude=True")
        merged[key] = _merge(origin, exact.get(key, _ABSENT), member, hidden)
    return merged


def _hidden_names(value: Any, seen: set[int]) -> Iterator[str]:
    """The names of the hidden fields that pydantic would dump, at any depth."""
    if value is None or isinstance(value, str | int | float) or id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, Iterator):  # dumping it would use it up
        raise UnwritableError("a field holds an iterator: make it a list, or give it exclude=True")
    if isinstance(value, Mapping | Set | list | tuple | deque):
        members = list(value.values() if isinstance(value, Mapping) else value)
    else:
        fields = declared_fields(value.__class__) or {}
        dumped = [name for name, field in fields.items() if not getattr(field, "exclude", None)]
        yield from (name for name in dumped if is_hidden(name, fields[name]))
        members = [getattr(value, name, None) for name in dumped if not hasattr(fields[name], "wrapped_property")]
        members += (getattr(value, "__pydantic_extra__", None) or {}).values()
    for member in members:
        yield from _hidden_names(member, seen)


def _lined_up(values: Any, shown: list[object]) -> Any:
    is_parallel = isinstance(values, list | tuple | deque) and len(values) == len(shown)
    return values if is_parallel else [_ABSENT] * len(shown)


def _is_secret(value: object) -> bool:
    return hasattr(type(value), "get_secret_value")


def _as_json(value: object) -> Any:
    from pydantic_core import to_jsonable_python  # installed wherever there is a model

    return to_jsonable_python(value, fallback=_name_type)


def _name_type(value: object) -> str:
    """Stands in the JSON dump for what pydantic cannot write, such as a NumPy array."""
    return f"<{type(value).__qualname__}>"
