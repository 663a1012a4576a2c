"""The cases that all three clients share, as dicts and as objects."""

import json
import re
from types import SimpleNamespace

import pytest
from openai import BaseModel

import kernelframe
from kernelframe._holding import collect, scan
from support import ROOT, desk

VECTORS = json.loads((ROOT / "sdk/vectors.json").read_text(encoding="utf-8"))
TEXTS = VECTORS["texts"]
SHAPES = pytest.mark.parametrize("shape", [dict, SimpleNamespace, BaseModel])


def cases(name):
    return pytest.mark.parametrize("case", VECTORS[name], ids=lambda case: case.get("name"))


def build(value, shape):
    if isinstance(value, str):
        return re.sub(r"<(\w+)>", lambda name: TEXTS.get(name[1], name[0]), value)
    if isinstance(value, list):
        return [build(member, shape) for member in value]
    if isinstance(value, dict):
        return shape(**{name: build(member, shape) for name, member in value.items()})
    return value


@SHAPES
@cases("holding")
def test_holding(case, shape):
    assert scan([TEXTS[name] for name in case["issued"]], build(case["messages"], shape)) == case["miss"]


@SHAPES
@cases("transcript")
def test_transcript(case, shape):
    assert list(collect(build(case["messages"], shape)).blocks) == build(case["frames"], shape)


@pytest.mark.parametrize(
    ("text", "miss"),
    [
        (text, miss)
        for kind, miss in (("caught", "foreign_frame"), ("ignored", ""))
        for text in VECTORS["lookalike"][kind]
    ],
)
def test_lookalike(text, miss):
    for message in (text, {"role": "user", "content": text}, {"role": "tool", "content": [{"output": text}]}):
        for shape in (dict, SimpleNamespace):
            assert scan([TEXTS["K"]], build(["<K>", message], shape)) == miss


@SHAPES
@cases("append")
def test_append(blocking_client, case, shape):
    before = build(case["messages"], shape)
    messages = build(case["messages"], shape)
    conversation = blocking_client.conversation()
    if case["adds"] == "refused":
        with pytest.raises(kernelframe.MessagesError, match=r"messages\[\d\] has a tool call"):
            conversation.append(desk(0), messages)
        assert messages == before
        assert conversation.frame(desk(0), messages).seq == 1
        return
    text = conversation.append(desk(0), messages).text
    assert messages == [*before, text if case["adds"] == "string" else {"role": "user", "content": text}]
    conversation.check(messages)


@cases("anchors")
def test_anchor(blocking_client, case):
    assert kernelframe.anchor(*case["names"]) == case["anchor"]
    state = 4242
    for name in reversed(case["names"]):
        state = {name: state}
    pane = kernelframe.Pane("facts", restates=[case["anchor"]])
    assert blocking_client.keyframe(state, panes=[pane]).text.endswith(" 4242\n")
