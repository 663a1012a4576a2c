"""The cases that all three clients share, as dicts and as objects."""

import json
import re
from types import SimpleNamespace

import pytest
from openai import BaseModel

import kernelframe
from kernelframe._holding import collect, scan
from kernelframe._models import traits_of
from kernelframe._target import HISTORY_KEYS
from kernelframe._usage import read_usage
from support import ROOT, desk

VECTORS = json.loads((ROOT / "sdk/vectors.json").read_text(encoding="utf-8"))
TEXTS = VECTORS["texts"]
SHAPES = pytest.mark.parametrize("shape", [dict, SimpleNamespace, BaseModel])


def cases(*names):
    found = [case for name in names for case in VECTORS[name]]
    return pytest.mark.parametrize("case", found, ids=lambda case: case.get("name"))


def build(value, shape, texts=TEXTS):
    if isinstance(value, str):
        return re.sub(r"<(\w+)>", lambda name: texts.get(name[1], name[0]), value)
    if isinstance(value, list):
        return [build(member, shape, texts) for member in value]
    if isinstance(value, dict):
        return shape(**{name: build(member, shape, texts) for name, member in value.items()})
    return value


@SHAPES
@cases("holding", "holding_shapes")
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


@cases("model_names")
def test_model_names(case):
    assert sorted(traits_of(case["provider"], case["model"])) == sorted(case["traits"])


@SHAPES
@cases("usage")
def test_usage(case, shape):
    assert read_usage(build(case["usage"], shape)) == (case["prompt"], case["cached"])


def start(client, case):
    """A case's conversation, the texts that it names, and the arguments that its call takes."""
    policy = case.get("policy") and case["policy"].replace("-", "_")
    conversation = client.conversation(options=kernelframe.Options(policy=policy))
    texts = TEXTS | {"LEGEND": client.legend()}
    if case.get("held"):
        texts["FIRST"] = conversation.frame(VECTORS["states"][0], []).text
    settings = {name: case[name] for name in ("provider", "model") if name in case} | case.get("options", {})
    if case.get("pane"):
        settings["panes"] = [kernelframe.Pane("news", "Calm.")]
    return conversation, texts, VECTORS["states"][0 if case.get("same") else 1], settings


def assert_refused(call, error):
    with pytest.raises(kernelframe.MessagesError) as raised:
        call()
    assert getattr(raised.value, "reason", "open_call") == error
    assert ("has a tool call" if error == "open_call" else "allow_stale") in str(raised.value)


@cases("placing")
def test_placing(client, case):
    conversation, texts, state, settings = start(client, case)
    messages = build(case["messages"], dict, texts)
    originals = list(messages)
    if "error" in case:
        assert_refused(lambda: conversation.append(state, messages, **settings), case["error"])
    else:
        texts["FRAME"] = conversation.append(state, messages, **settings).text
    assert messages == build(case.get("after", case["messages"]), dict, texts)
    assert originals == build(case["messages"], dict, texts)
    if "then" in case:
        messages += build(case["then"], dict, texts)
        texts["NEXT"] = conversation.append(VECTORS["states"][0], messages, **settings).text
        assert messages == build(case["finally"], dict, texts)


@cases("prepare")
def test_prepare(client, case):
    conversation, texts, state, settings = start(client, case)
    request = build(case["request"], dict, texts)
    if "error" in case:
        assert_refused(lambda: conversation.prepare(state, request, **settings), case["error"])
        assert request == build(case["request"], dict, texts)
        return
    turn = conversation.prepare(state, request, **settings)
    texts["FRAME"] = turn.frame.text
    key = HISTORY_KEYS[case["provider"]]
    sent = build(case["sent"], dict, texts)
    if case.get("beta"):
        sent["extra_headers"] = {"anthropic-beta": TEXTS["CLEAR_AT_BETA"]}
    if "systemInstruction" in sent.get("config", {}) and "systemInstruction" not in request.get("config", {}):
        sent["config"]["system_instruction"] = sent["config"].pop("systemInstruction")  # as Python's SDK spells it
    assert turn.request == sent
    assert request == build(case["request"] | {key: case["history"]}, dict, texts)
    assert (turn.frame.transient, turn.stale) == (case.get("transient", False), case.get("stale", False))
    if turn.stale:
        with pytest.raises(kernelframe.NotHeldError):
            conversation.check(sent[key])
    else:
        conversation.check(sent[key])


@cases("anchors")
def test_anchor(blocking_client, case):
    assert kernelframe.anchor(*case["names"]) == case["anchor"]
    state = 4242
    for name in reversed(case["names"]):
        state = {name: state}
    pane = kernelframe.Pane("facts", restates=[case["anchor"]])
    assert blocking_client.keyframe(state, panes=[pane]).text.endswith(" 4242\n")
