"""The memo must answer as the plain scan does, whatever is done to a long history."""

import copy
import random
from types import SimpleNamespace

import pytest
from anthropic.types import TextBlock
from openai.types.chat import ChatCompletionMessage

from kernelframe import _memo
from kernelframe._holding import scan

KEYFRAME = "KERNEL (complete; replaces all earlier kernel state)\nn=0\n"
DELTAS = [f"KERNEL DELTA (unlisted fields unchanged)\nn={n}\n" for n in range(2)]


def say(role, text):
    return {"role": role, "content": [{"type": "text", "text": text}]}


def disturb(messages, chance):
    at = chance.randrange(len(messages))
    match chance.randrange(8):
        case 0:
            del messages[at]
        case 1:
            del messages[: chance.randrange(12)]
        case 2:
            messages.insert(at, say("user", chance.choice([KEYFRAME, *DELTAS, "hello"])))
        case 3:
            messages.append(say("user", chance.choice([KEYFRAME, *DELTAS])))
        case 4:
            messages[at]["content"][0]["text"] = chance.choice([*DELTAS, "changed"])
        case 5:
            messages[at]["content"].append({"type": "compaction", "content": "Quiet."})
        case 6:
            messages[at]["role"] = "tool"
        case 7:
            messages[at]["content"].append(SimpleNamespace(type="text", text=chance.choice([*DELTAS, "ok"])))


def test_the_memo_agrees_with_the_scan():
    chance = random.Random(7)
    misses = set()
    for _ in range(300):
        memo, issued = _memo.Memo(), [KEYFRAME]
        messages = [*(say("user", "older") for _ in range(8)), say("user", KEYFRAME)]
        messages += (say("assistant", "ok") for _ in range(120))
        while not (miss := memo.scan(issued, messages)):
            assert scan(issued, messages) == ""
            issued.append(chance.choice(DELTAS))
            messages += say("user", issued[-1]), say("assistant", "ok")
            if chance.random() < 0.15:
                disturb(messages, chance)
        assert scan(issued, messages) == miss
        misses.add(miss)
    assert misses == {"no_keyframe", "frame_missing", "foreign_frame"}


def test_an_unchanged_run_is_not_scanned_again(monkeypatch):
    memo, messages = _memo.Memo(), ["older", KEYFRAME, *(say("assistant", "ok") for _ in range(200))]
    assert memo.scan([KEYFRAME], messages) == ""
    monkeypatch.delattr(_memo, "scan_backwards")
    assert memo.scan([KEYFRAME, DELTAS[0]], [*copy.deepcopy(messages[1:]), DELTAS[0]]) == ""


def reply():
    call = {"id": "c", "type": "function", "function": {"name": "quote", "arguments": "{}"}}
    return ChatCompletionMessage(role="assistant", content="ok", tool_calls=[call], note=["fine"])


@pytest.mark.parametrize(
    "edit",
    [
        lambda message, _: setattr(message, "content", DELTAS[1]),
        lambda message, _: setattr(message, "reasoning", DELTAS[1]),
        lambda message, _: setattr(message, "__dict__", {"content": DELTAS[1]}),
        lambda message, _: setattr(message.tool_calls[0].function, "arguments", DELTAS[1]),
        lambda message, _: setattr(message.tool_calls[0], "more", DELTAS[1]),
        lambda message, _: message.tool_calls.append(DELTAS[1]),
        lambda message, _: message.note.append(DELTAS[1]),
        lambda _, blocks: setattr(blocks["content"][0], "text", DELTAS[1]),
        lambda _, blocks: blocks.update(content=(TextBlock(type="text", text=DELTAS[1]),)),
    ],
)
def test_the_providers_objects_are_watched_and_not_scanned_again(monkeypatch, edit):
    blocks = {"role": "assistant", "content": (TextBlock(type="text", text="ok"),)}
    memo, messages = _memo.Memo(), [KEYFRAME, blocks, *(reply() for _ in range(200))]
    assert memo.scan([KEYFRAME], messages) == ""
    with monkeypatch.context() as patch:
        patch.delattr(_memo, "scan_backwards")
        patch.setattr(_memo.Memo, "scan", _memo.Memo._scan)
        assert memo.scan([KEYFRAME], messages) == ""
    edit(messages[50], blocks)
    assert memo.scan([KEYFRAME], messages) == "foreign_frame"
