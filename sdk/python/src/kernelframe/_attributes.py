"""Which attributes of an object may be sent, and which its author hides."""

import dataclasses
import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any, get_args, get_type_hints

from kernelframe._errors import UnwritableError

PASS_A_DICT = "pass a dict of what the model should see"
_OWN_SERIALISERS = ("to_dict", "as_dict", "to_json", "__json__")


@lru_cache(maxsize=1024)
def declared_fields(kind: Any) -> dict[str, Any] | None:
    """The fields of a record class, each with its library's description of it. None for any other class."""
    if hasattr(kind, "__pydantic_fields__"):
        computed = kind.__pydantic_decorators__.computed_fields
        return {**kind.__pydantic_fields__, **{name: each.info for name, each in computed.items()}}
    if dataclasses.is_dataclass(kind):
        return {field.name: field for field in dataclasses.fields(kind)}
    if hasattr(kind, "__attrs_attrs__"):
        return {field.name: field for field in kind.__attrs_attrs__}
    names = getattr(kind, "_fields" if issubclass(kind, tuple) else "__struct_fields__", None)
    return None if names is None else dict.fromkeys(names)


@lru_cache(maxsize=1024)
def slots_of(kind: Any) -> tuple[str, ...]:
    declared = (vars(base).get("__slots__", ()) for base in kind.__mro__)
    return tuple(name for slots in declared for name in ((slots,) if isinstance(slots, str) else slots))


def fields_of(value: Any) -> Mapping[str, Any]:
    """The fields of a message or a response that an SDK would send."""
    if isinstance(value, Mapping):
        return value
    names = (*getattr(value, "__dict__", ()), *slots_of(value.__class__))
    hidden = getattr(value, "__api_exclude__", ())  # what an SDK adds for its user
    fields = {name: getattr(value, name, None) for name in names if name[0] != "_" and name not in hidden}
    fields |= getattr(value, "__pydantic_extra__", None) or {}
    return {name: field for name, field in fields.items() if field is not None}


def is_hidden(name: str, field: object) -> bool:
    return name.startswith("_") or getattr(field, "repr", True) is False


def public_attributes(value: object) -> dict[str, object]:
    """Raises where sending an attribute could leak it, and leaving it out could lose state."""
    kind: type = type(value)
    names, has_own_getstate, has_own_repr = _plan(kind, tuple(getattr(value, "__dict__", ())))
    pickled = value.__getstate__() if has_own_getstate else None
    shown = repr(value) if has_own_repr else None
    attributes = {}
    for name in names:
        if isinstance(pickled, dict) and name not in pickled and name in getattr(value, "__dict__", names):
            continue
        try:
            member = getattr(value, name)
        except AttributeError as error:
            raise UnwritableError(f"the attribute {name} is not set") from error
        if shown is not None and type(member) is str and member not in shown and repr(member) not in shown:
            raise UnwritableError(f"the repr of {kind.__qualname__} leaves out {name}: {PASS_A_DICT}")
        if type(member).__name__ != "UnsetType":  # msgspec's mark for a field to leave out
            attributes[name] = member
    return attributes


@lru_cache(maxsize=1024)
def _plan(kind: type, in_dict: tuple[str, ...]) -> tuple[tuple[str, ...], bool, bool]:
    """The names to read, and whether the class has a __getstate__ and a __repr__ that may hide some."""
    fields = declared_fields(kind)
    stored = (*in_dict, *slots_of(kind))
    names = [name for name in fields or (*stored, *_defaults(kind)) if not is_hidden(name, (fields or {}).get(name))]
    names = [name for name in names if not isinstance(getattr(kind, name, None), cached_property)]
    if doubt := next(_doubts(kind, fields, stored), None):
        raise UnwritableError(f"{kind.__qualname__} {doubt}")
    if not names and (fields or fields is None):
        raise UnwritableError(f"cannot serialise a value of type {kind.__qualname__}")
    formats_a_field = any(callable(getattr(field, "repr", None)) for field in (fields or {}).values())
    has_own_repr = _is_hand_written(kind, "__repr__") or formats_a_field
    return tuple(dict.fromkeys(names)), _is_hand_written(kind, "__getstate__"), has_own_repr


def _doubts(kind: type, fields: dict[str, Any] | None, stored: tuple[str, ...]) -> Iterator[str]:
    for method in _OWN_SERIALISERS:
        if callable(getattr(kind, method, None)):
            yield f"has a serialisation of its own: pass the result of its {method}()"
    for name in stored:
        bare = name.rpartition("__")[2].lstrip("_")
        if bare in (fields or ()) or isinstance(getattr(kind, name, None), cached_property):
            continue
        if name != bare and isinstance(getattr(kind, bare, None), property):
            yield f"hides {name} but has the property {bare}: {PASS_A_DICT}"
        if fields is not None and not name.startswith("_"):
            yield f"has the attribute {name} beside its fields: declare it as a field, or name it _{name}"
    marks = [member for base in kind.__mro__ for member in vars(base).values()]
    with suppress(NameError, TypeError):  # an annotation may name what is imported only for type checkers
        marks += get_type_hints(kind, include_extras=True).values()
    if any(map(_hides_from_pydantic, marks)):
        yield "has pydantic's serialisers or exclusions, which only pydantic applies: make it a pydantic model"


def _hides_from_pydantic(mark: Any) -> bool:
    if not type(mark).__module__.startswith("pydantic"):
        return any(map(_hides_from_pydantic, get_args(mark)))
    is_serialiser = "Serializer" in type(getattr(mark, "decorator_info", mark)).__name__
    return is_serialiser or is_hidden("", mark) or any(getattr(mark, how, None) for how in ("exclude", "exclude_if"))


def _is_hand_written(kind: type, method: str) -> bool:
    """A method that a library generates was not compiled inside the class."""
    code = getattr(inspect.unwrap(getattr(kind, method)), "__code__", None)
    return code is not None and any(code.co_qualname.startswith(f"{base.__qualname__}.") for base in kind.__mro__)


def _defaults(kind: type) -> Iterator[str]:
    """The class attributes that stand in for attributes that an instance has not set."""
    for base in kind.__mro__:
        for name, member in vars(base).items():
            if not (name.isupper() or callable(member) or hasattr(member, "__get__")):
                yield name
