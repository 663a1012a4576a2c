import json
import os
import threading
from collections import OrderedDict, deque, namedtuple
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum, IntEnum, IntFlag
from pathlib import PurePosixPath
from types import MappingProxyType, SimpleNamespace
from uuid import UUID

import numpy as np
import pytest
from pydantic import AnyUrl, BaseModel, ConfigDict, Field, SecretStr, computed_field, field_serializer

import kernelframe
from kernelframe._request import snapshot
from kernelframe._state import to_json
from kernelframe.gen.kernel_pb2 import Budget, Kernel, Position, Positions, Resting

Side = Enum("Side", {"BUY": "buy"})
Level = IntEnum("Level", {"HIGH": 3})
Phase = Enum("Phase", "OPEN SHUT")
Rights = IntFlag("Rights", "READ WRITE")
Quote = namedtuple("Quote", "bid ask")


class Ledger(dict):
    def __init__(self, **rows):
        super().__init__(rows)
        self.halted = True


@dataclass(slots=True)
class Lot:
    qty: int
    px: object


class Order(BaseModel):
    model_config = ConfigDict(extra="allow")
    px: Decimal


class StopOrder(Order):
    stop: float


class Book(BaseModel):
    top: Order
    key: SecretStr = SecretStr("hunter2")
    pin: int = Field(default=1234, exclude=True)
    card: str = "4111"
    home: AnyUrl = AnyUrl("urn:desk")

    @field_serializer("card")
    def mask(self, card):
        return "masked"

    @computed_field
    def depth(self) -> int:
        return 1


class Exact(BaseModel):
    big: int = 2**80 + 1
    marks: dict = {date(2026, 1, 2): [Decimal("1.50"), float("nan"), float("inf")], Phase.OPEN: (Phase.SHUT,)}
    at: datetime = datetime(2026, 1, 2, tzinfo=UTC)
    wait: timedelta = timedelta(seconds=100)
    row: object = np.array([0.1], np.float32)
    lots: set[Decimal] = {Decimal("2.0"), Decimal("1.0")}
    rounded: Decimal = Decimal("1.2345")

    @field_serializer("rounded")
    def to_cents(self, value):
        return round(value, 2)


class Priced(BaseModel):
    text: Decimal = Decimal("1.50")
    cents: Decimal = Decimal("1.2345")
    masked: Decimal = Decimal("7")
    port: str = "8080"

    @field_serializer("text")
    def as_text(self, value):
        return str(value)

    @field_serializer("cents", when_used="json")
    def to_cents(self, value):
        return f"{value:.2f}"

    @field_serializer("masked")
    def mask(self, _):
        return "***"


class Box(BaseModel):
    v: object


class SecretBox(Box):
    key: SecretStr = SecretStr("hunter2")


class Folder(BaseModel):
    v: dict[str, str] | dict[PurePosixPath, str]
    key: SecretStr = SecretStr("hunter2")


class Node(BaseModel):
    v: "Node | int"


class PinnedNode(Node):
    pin: int = 1234


class ExcludingBox(Box):
    pin: int = Field(default=1234, exclude=True)


class Holding:
    LIMIT = 9
    mode = "paper"

    def __init__(self, **attributes):
        vars(self).update(attributes)


class Ticker(BaseModel):
    quote: Quote
    venues: set[str]
    last_px: Decimal = Field(alias="lastPx")


class Slotted:
    __slots__ = ("qty",)

    def __init__(self, *qty):
        if qty:
            self.qty = qty[0]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (Decimal("0.10"), "0.10"),
        (Decimal("1E-8"), "0.00000001"),
        (Decimal("1.5E+999999"), "1.5E+999999"),
        (Decimal("123456789012345678901234567890.123456789"), "123456789012345678901234567890.123456789"),
        (2**80 + 1, "1208925819614629174706177"),
        pytest.param(10**5000, "1" + "0" * 5000, id="huge"),
        ([0.1, 1e21, True, None], "[0.1,1e+21,true,null]"),
        ([0.1, 1e21, True, None, Decimal(1)], "[0.1,1e+21,true,null,1]"),
        ([float("nan"), Decimal("NaN"), kernelframe.UNKNOWN], '["UNKNOWN","UNKNOWN","UNKNOWN"]'),
        ([float("inf"), Decimal("-Infinity")], '["Infinity","-Infinity"]'),
        (kernelframe.NONE, '"none"'),
        (Priced(), '{"text":1.50,"cents":1.23,"masked":"***","port":"8080"}'),
        (datetime(2026, 1, 2, 3, 4, 5, 6, UTC), '"2026-01-02T03:04:05.000006+00:00"'),
        ([date(2026, 1, 2), time(15, 55)], '["2026-01-02","15:55:00"]'),
        ([timedelta(seconds=100), timedelta(milliseconds=-1500), timedelta()], '["PT100S","-PT1.5S","PT0S"]'),
        ([Side.BUY, Level.HIGH, PurePosixPath("/a")], '["buy","HIGH","/a"]'),
        ([{Phase.SHUT: Phase.OPEN}, Rights.READ | Rights.WRITE, Rights(0)], '[{"SHUT":"OPEN"},"READ|WRITE",0]'),
        ([np.float32(0.1), np.array([[4.83, np.nan]], np.float32), np.float16(0.1)], '[0.1,[[4.83,"UNKNOWN"]],0.1]'),
        (
            Exact(),
            '{"big":1208925819614629174706177,"marks":{"2026-01-02":[1.50,"UNKNOWN","Infinity"],"OPEN":["SHUT"]},'
            '"at":"2026-01-02T00:00:00+00:00","wait":"PT100S","row":[0.1],"lots":[1.0,2.0],"rounded":1.23}',
        ),
        (UUID(int=1), '"00000000-0000-0000-0000-000000000001"'),
        ({"b", "c", "a"}, '["a","b","c"]'),
        ([deque([1]), (2,), range(3, 4), {"a": 4}.values()], "[[1],[2],[3],[4]]"),
        ({1: 1, None: 2, 0.5: 3}, '{"1":1,"null":2,"0.5":3}'),
        ({date(2026, 1, 2): 1, Side.BUY: 2, Decimal("1.50"): 3}, '{"2026-01-02":1,"buy":2,"1.50":3}'),
        (OrderedDict(a=MappingProxyType({"b": SimpleNamespace(c=1)})), '{"a":{"b":{"c":1}}}'),
        (Quote(1, 2), '{"bid":1,"ask":2}'),
        (Lot(2, Decimal("4.80")), '{"qty":2,"px":4.80}'),
        (Holding(qty=1), '{"qty":1,"mode":"paper"}'),
        (
            Ticker(quote=Quote(1, 2), venues={"c", "a", "b"}, lastPx="1.50"),
            '{"quote":[1,2],"venues":["a","b","c"],"last_px":1.50}',
        ),
        (Slotted(3), '{"qty":3}'),
        (
            Book(top=StopOrder(px=Decimal("1.10"), stop=float("nan"), tif="day")),
            '{"top":{"px":1.10,"tif":"day"},"key":"**********","card":"masked","home":"urn:desk","depth":1}',
        ),
        ([np.int64(3), np.float64(0.1), np.bool_(True), np.array([1.5, np.nan])], '[3,0.1,true,[1.5,"UNKNOWN"]]'),
        ("цена 😀\n", '"цена 😀\\n"'),
    ],
)
def test_native_data_reads_like_its_json(client, value, expected):
    assert client.keyframe({"v": value}).text == client.keyframe(f'{{"v":{expected}}}').text


@pytest.mark.parametrize("number", [1, Decimal(1)])
def test_text_is_sent_as_utf8_but_for_lone_surrogates(number):
    assert to_json({"цена": ["价格😀\ud800", number]}) == '{"цена":["价格😀\\ud800",1]}'


def test_an_object_met_twice_is_no_cycle(client):
    lot = Lot(1, Decimal(2))
    assert "a 2 1\nb 2 1\n" in client.keyframe({"a": lot, "b": lot}).text


def cycle():
    rows = []
    rows.append({"again": rows})
    return {"rows": rows}


def nest(levels, wrap, state=1):
    for _ in range(levels):
        state = wrap(v=state)
    return state


@pytest.mark.parametrize("wrap", [dict, OrderedDict, SimpleNamespace, Box, Node])
def test_nesting_up_to_the_servers_limit(client, wrap):
    text = '{"v":' * 512 + "1" + "}" * 512
    assert client.keyframe(nest(512, wrap)).text == client.keyframe(text).text
    for levels in (513, 5000):
        with pytest.raises((kernelframe.StateError, kernelframe.RefusedError), match="512"):
            client.keyframe(nest(levels, wrap))


def test_deep_data_in_a_model(client):
    page = nest(511, lambda v: [v], Decimal("1.50"))
    text = '{"v":' + "[" * 511 + "1.50" + "]" * 511 + "}"
    assert client.keyframe(Box(v=page)).text == client.keyframe(text).text


@pytest.mark.parametrize("state", [ExcludingBox(v=nest(400, dict)), nest(400, Node, PinnedNode(v=1))], ids=type)
def test_depth_reveals_nothing_that_pydantic_would_leave_out(state):
    with pytest.raises(kernelframe.StateError, match="nested too deeply for it: pass a dict"):
        to_json(state)


def test_a_deep_extra_in_the_typed_kernel(client):
    kernel = Kernel()
    extra = kernel.budget.extra
    for _ in range(510):
        extra = extra.get_or_create_struct("v")
    extra["last"] = 42
    assert "last=42" in client.keyframe(snapshot(kernel)).text


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"orders": [Lot(1, 2), Lot(1, b"x")]}, "state.orders[1].px: cannot serialise a value of type bytes"),
        ({"BRK.B": {"f": json.dumps}}, 'state["BRK.B"].f: cannot serialise a value of type function'),
        ({"a": (n for n in [1])}, "state.a: cannot serialise a value of type generator"),
        ({"a": object()}, "state.a: cannot serialise a value of type object"),
        ({"a": Lot}, "state.a: cannot serialise a value of type type"),
        ({"a": json}, "state.a: cannot serialise a value of type module"),
        ({"a": 1j}, "state.a: cannot serialise a value of type complex"),
        ({"a": Order(px=1, note=threading.Lock())}, "state.a.note: cannot serialise a value of type lock"),
        ({"a": Budget()}, "state.a: cannot serialise a value of type Budget"),
        ({"a": {(1, 2): 3}}, "state.a: cannot serialise a key of type tuple"),
        ({"a": Slotted()}, "state.a: the attribute qty is not set"),
        (cycle(), "state.rows[0].again: contains itself"),
        (nest(5000, dict), "state.v.v.v.v.v.v.v.v: nested too deeply: the limit is 512 levels"),
        ({"book": Ledger(A=1)}, "state.book: Ledger has the attribute halted beside its members"),
    ],
)
def test_an_error_names_the_place(client, state, message):
    with pytest.raises(kernelframe.StateError) as error:
        client.keyframe(state)
    assert str(error.value) == message


@pytest.mark.parametrize("state", [{"a": {1: "x", "1": "y"}}, None, 7])
def test_the_server_refuses_what_json_cannot_keep(client, state):
    with pytest.raises(kernelframe.RefusedError, match="state_json"):
        client.keyframe(state)


def test_the_typed_kernel(client):
    conversation, messages = client.conversation(), []
    kernel = Kernel(positions=Positions(rows=[Position(id="A", qty=2, mark=float("nan"))]), resting=Resting())
    text = conversation.append(kernel, messages).text
    assert "wake=UNKNOWN\n" in text
    assert "resting=none\n" in text
    kernel.positions.rows[0].mark = 4.5
    assert conversation.append(kernel, messages).text.endswith(")\n  positions.A.mark 4.5\n")


def test_numbers_strings_and_empty_things_read_apart(client):
    frame = client.keyframe({"v": [Decimal(8080), "8080", [], {}, kernelframe.NONE]})
    assert frame.text.endswith('\nv=[8080,"8080",[],{},"none"]\n')
    assert frame.format_version == 3


NAME = os.fsdecode(b"caf\xe9\xff")
FILES = {NAME: "\ud83d", NAME[:-1] + "\udcfe": "é"}
FILES_JSON = r'{"caf\udce9\udcff":"\ud83d","caf\udce9\udcfe":"é"}'


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        (FILES, FILES_JSON),
        (json.dumps(FILES, ensure_ascii=False), FILES_JSON),
        ({PurePosixPath(NAME): [PurePosixPath(NAME)]}, r'{"caf\udce9\udcff":["caf\udce9\udcff"]}'),
        (Box(v=FILES), f'{{"v":{FILES_JSON}}}'),
        (SecretBox(v=[Lot(1, FILES)]), f'{{"v":[{{"qty":1,"px":{FILES_JSON}}}],"key":"**********"}}'),
        (Folder.model_construct(v=FILES), f'{{"v":{FILES_JSON},"key":"**********"}}'),
        (Folder(v={PurePosixPath(NAME): "a"}), r'{"v":{"caf\udce9\udcff":"a"},"key":"**********"}'),
    ],
    ids=range(7),
)
def test_half_a_character_arrives_as_its_escape(client, state, expected):
    text = client.keyframe(state).text
    assert text == client.keyframe(expected).text
    assert r"caf\udce9\udcff" in text


def test_a_pane_with_half_a_character(client):
    pane = kernelframe.Pane("\ud83d", f"see {NAME}", restates=[kernelframe.anchor(NAME), '"\ud83d"'])
    _, shown = client.keyframe({NAME: 42, "\ud83d": 43}, panes=[pane]).text.split("\nPANE ")
    title, *lines = shown.splitlines()
    assert r"\ud83d" in title
    assert lines == [r"> see caf\udce9\udcff", r'  "caf\udce9\udcff" 42', r'  "\ud83d" 43']
