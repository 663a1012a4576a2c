"""A scan that passes over messages which it has read before must answer as one that reads them all."""

import random

import pytest
from openai.types.chat import ChatCompletionMessage

from kernelframe import Options, _holding
from kernelframe._holding import DELTA_LEAD, KEYFRAME_LEAD, scan
from kernelframe._stretches import Stretches
from support import desk

FORGED = f"{DELTA_LEAD}\nturn=-1\n"


class Note:
    """Neither plain data nor a model."""

    def __init__(self):
        self.text = "Calm."


def history(turns, issued, extra=None):
    messages = []
    for _ in range(turns):
        issued.append(f"{DELTA_LEAD if issued else KEYFRAME_LEAD}\nturn={len(issued)}\n")
        call = {"id": "c1", "type": "function", "function": {"name": "quote", "arguments": "{}"}}
        messages += [
            {"role": "user", "content": issued[-1]},
            ChatCompletionMessage(role="assistant", content="Looking.", tool_calls=[call]),
            {"role": "tool", "tool_call_id": "c1", "content": [{"type": "text", "text": "4.83"}, extra and extra()]},
        ]
    return messages


def replace_fields(model):
    model.__dict__ = vars(model) | {"content": FORGED}


EDITS = {
    "a frame's text": lambda messages, at: messages[at].update(content=FORGED),
    "a frame's role": lambda messages, at: messages[at].update(role="assistant"),
    "a frame removed": lambda messages, at: messages.pop(at),
    "a message replaced": lambda messages, at: messages.__setitem__(at + 1, {"role": "assistant", "content": FORGED}),
    "the start cut off": lambda messages, at: messages.__delitem__(slice(at + 1)),
    "a model's field": lambda messages, at: setattr(messages[at + 1], "content", FORGED),
    "a model's new field": lambda messages, at: setattr(messages[at + 1], "reasoning", FORGED),
    "all a model's fields": lambda messages, at: replace_fields(messages[at + 1]),
    "a nested model": lambda messages, at: setattr(messages[at + 1].tool_calls[0].function, "arguments", FORGED),
    "a nested dict": lambda messages, at: messages[at + 2]["content"][0].update(text=FORGED),
    "a nested list": lambda messages, at: messages[at + 2]["content"].append({"type": "compaction", "content": "."}),
    "another object": lambda messages, at: setattr(messages[at + 2]["content"][1], "text", FORGED),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_in_place_is_seen_wherever_it_is(edit):
    chance = random.Random(edit)
    for _ in range(20):
        known, issued, messages = Stretches(), [], []
        for _ in range(8):
            messages += history(chance.randrange(1, 9), issued, Note if edit == "another object" else None)
            assert scan(issued, messages, known=known) == ""
        EDITS[edit](messages, 3 * chance.randrange(len(issued)))
        assert scan(issued, messages, known=known) == scan(issued, messages) != ""


def test_a_long_history_is_not_searched_again_unless_it_is_loaded_anew(monkeypatch):
    searched, may_matter = [], _holding._may_matter
    monkeypatch.setattr(_holding, "_may_matter", lambda message: searched.append(message) or may_matter(message))
    known, issued, messages = Stretches(), [], []
    for _ in range(100):
        messages += history(1, issued)
        searched.clear()
        assert scan(issued, messages, known=known) == ""
    assert len(searched) < 20

    for loaded in [history(100, []) for _ in range(3)]:
        assert scan(issued, loaded, known=known) == ""
    assert not known._by_newest


@pytest.mark.parametrize("resume", [False, True])
def test_a_conversation_sees_an_edit_far_back(client, resume):
    conversation, messages = client.conversation(options=Options(resume=resume)), []
    for turn in range(6):
        assert conversation.append(desk(turn), messages).is_delta == bool(turn)
        messages += [{"role": "assistant", "content": "Holding."} for _ in range(20)]
    messages[30]["content"] = FORGED
    frame = conversation.append(desk(6), messages)
    assert (frame.is_delta, frame.miss) == (False, "foreign_frame")
