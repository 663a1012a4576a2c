"""What a value's author hides is never sent, and a doubt is refused."""

import enum
import json
from collections.abc import Iterable
from dataclasses import dataclass, field, make_dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from types import SimpleNamespace
from typing import Annotated, Any, NamedTuple

import attrs
import msgspec
import pydantic
import pytest
from pydantic import BaseModel, Field, PlainSerializer, RootModel, SecretStr, WrapSerializer

import kernelframe
from kernelframe import _pydantic
from kernelframe._state import to_json

SECRET = "hunter2"
Masked = Annotated[str, PlainSerializer(lambda _: "***")]
MaskedInJSON = Annotated[str, PlainSerializer(lambda _: "***", when_used="json")]


def model(annotation, value=SECRET, **members):
    """A model whose one field is key."""
    return type("Model", (BaseModel,), {"__annotations__": {"key": annotation}, **members})(key=value)


def plain(**members):
    value = type("Plain", (), members)()
    value.name, value._key = "ann", SECRET
    return value


class User(BaseModel):
    name: str = "ann"


class StoredUser(User):
    password_hash: str = SECRET


class Quiet(User):
    key: str = Field(SECRET, repr=False)
    _private: str = SECRET

    @pydantic.computed_field(repr=False)
    def derived(self) -> str:
        return SECRET


class Badge(BaseModel):
    key: str = SECRET


class QuietBadge(Badge):
    key: str = Field(SECRET, repr=False)


class OwnDump(StoredUser):
    def model_dump(self, **settings):
        return super().model_dump(exclude={"password_hash"}, **settings)


class OwnJSON(StoredUser):
    def model_dump_json(self):
        return super().model_dump_json(exclude={"password_hash"})


@dataclass
class Login:
    name: str = "ann"
    _token: str = SECRET
    key: str = field(default=SECRET, repr=False)


@pydantic.dataclasses.dataclass
class CheckedLogin:
    key: MaskedInJSON = SECRET
    pin: str = Field(SECRET, exclude=True)
    hint: str = field(default=SECRET, repr=False)


@attrs.define
class AttrsLogin:
    name: str = "ann"
    _token: str = SECRET
    key: str = attrs.field(default=SECRET, repr=False)


class StructLogin(msgspec.Struct):
    name: str = "ann"
    _token: str = SECRET
    absent: Any = msgspec.UNSET


class Pickled:
    def __init__(self):
        self.name, self.key = "ann", SECRET

    def __getstate__(self):
        return {"name": self.name}


class Printed(NamedTuple):
    key: str = SECRET

    def __repr__(self):
        return "Printed(***)"


class Password(str):
    def __repr__(self):
        return "***"


ANN, STARS = {"name": "ann"}, {"key": "***"}
HIDDEN = {
    "plain serialiser": (model(Masked), STARS),
    "wrap serialiser": (model(Annotated[str, WrapSerializer(lambda value, handler: "***")]), STARS),
    "JSON only": (model(MaskedInJSON), STARS),
    "Python only": (
        model(Annotated[str, PlainSerializer(lambda value, info: value if info.mode_is_json() else "***")]),
        STARS,
    ),
    "field serialiser": (
        model(str, mask=pydantic.field_serializer("key", when_used="json")(lambda self, value: "***")),
        STARS,
    ),
    "model serialiser": (model(str, mask=pydantic.model_serializer(when_used="json")(lambda self: ANN)), ANN),
    "in containers": (model(dict[str, list[MaskedInJSON]], {"a": [SECRET]}), {"key": {"a": ["***"]}}),
    "in a set": (model(set[MaskedInJSON], {SECRET}), {"key": ["***"]}),
    "as a key": (model(dict[MaskedInJSON, int], {SECRET: 1}), {"key": {"***": 1}}),
    "exclude_if": (model(Annotated[str, Field(exclude_if=bool)]), {}),
    "a secret revealed in JSON": (
        model(Annotated[SecretStr, PlainSerializer(lambda value: value.get_secret_value(), when_used="json")]),
        {"key": "**********"},
    ),
    "a bare secret": ([SecretStr(SECRET), pydantic.Secret[str](SECRET)], ["**********"] * 2),
    "subclass": (model(list[User | None], [StoredUser()]), {"key": [ANN]}),
    "repr=False": (model(dict[int, list[Quiet]], {1: [Quiet()]}), {"key": {"1": [ANN]}}),
    "a subclass that hides a declared field": (
        model(list[Badge], [Badge(key="a"), QuietBadge()]),
        {"key": [{"key": "a"}, {}]},
    ),
    "a masked model under Any": (model(Any, [model(MaskedInJSON)]), {"key": [STARS]}),
    "a masked member of a union": (model(int | MaskedInJSON), STARS),
    "root model": ([RootModel[list[Quiet]]([Quiet()]), RootModel[MaskedInJSON](SECRET)], [[ANN], "***"]),
    "overridden dumps": ([OwnDump(), OwnJSON()], [ANN, ANN]),
    "pydantic dataclass": (CheckedLogin(), STARS),
    "dataclass": (Login(), ANN),
    "dataclass in a model": ([model(Login, Login()), model(Any, Login())], [{"key": ANN}] * 2),
    "attrs": ([AttrsLogin(), model(Any, AttrsLogin())], [ANN, {"key": ANN}]),
    "msgspec": (StructLogin(), ANN),
    "underscore": ([plain(), SimpleNamespace(name="ann", _key=SECRET)], [ANN, ANN]),
    "getstate": (Pickled(), ANN),
    "a dict's keys are data": ([{"_id": 1}, model(dict, {"_id": 1})], [{"_id": 1}, {"key": {"_id": 1}}]),
}


@pytest.mark.parametrize("name", HIDDEN)
def test_what_is_hidden_is_not_sent(name):
    value, expected = HIDDEN[name]
    assert json.loads(to_json(value)) == expected


def test_a_model_that_hides_nothing_is_dumped_once(monkeypatch):
    class Order(BaseModel):
        side: enum.Enum("Side", "BUY")
        px: Decimal = Decimal("1.10")
        at: datetime = datetime(2026, 3, 2, tzinfo=UTC)
        lasts: timedelta = timedelta(seconds=90)
        marks: tuple[float, ...] = (0.1, float("nan"))
        by: User = StoredUser()
        pin: str = Field(SECRET, exclude=True)

    state = model(dict[str, list[Order]], {"open": [Order(side=1)]})
    with monkeypatch.context() as patch:
        patch.setattr(_pydantic, "_is_plain", lambda _: False)
        merged = to_json(state)
    monkeypatch.delattr(_pydantic, "_merge")
    assert to_json(state) == merged
    assert SECRET not in merged


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (plain(key=property(lambda self: self._key)), "hides _key but has the property key: pass a dict"),
        (plain(to_dict=lambda self: ANN), r"pass the result of its to_dict\(\)"),
        (Printed(), "the repr of Printed leaves out key: pass a dict"),
        (attrs.make_class("Card", {"key": attrs.field(repr=lambda _: "***")})(SECRET), "leaves out key"),
        (Password(SECRET), "masks its text when printed"),
        (make_dataclass("Keys", [("keys", list[Masked])])([SECRET]), "make it a pydantic model"),
        (make_dataclass("Keys", [("key", Annotated[str, Field(exclude=True)])])(SECRET), "make it a pydantic model"),
        (
            make_dataclass("Late", ["n"], namespace={"__post_init__": lambda self: setattr(self, "key", SECRET)})(1),
            "has the attribute key beside its fields: declare it as a field",
        ),
        (
            model(Annotated[Login, PlainSerializer(lambda login: {"moved": [login]})], Login()),
            "moves the hidden field _token",
        ),
        (model(Iterable[str], iter([SECRET])), "holds an iterator: make it a list"),
        (model(dict, {1: SECRET, "1": SECRET}), "two keys of a mapping are the same"),
    ],
)
def test_a_doubt_is_refused_with_the_place_and_the_cure(value, message):
    with pytest.raises(kernelframe.StateError, match=rf"^state\.users\[0\]: .*{message}") as error:
        to_json({"users": [value]})
    assert SECRET not in str(error.value)
