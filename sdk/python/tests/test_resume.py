"""Going on from the transcript, transient frames, and appending twice."""

import asyncio

import pytest

import kernelframe
from kernelframe import Options, Pane
from support import PATIENCE, assert_compose_to, desk, kinds

RESUME = Options(resume=True)


def test_a_new_conversation_for_every_turn_gives_the_frames_of_one(client):
    one, by_one, by_many = client.conversation(), [""], [""]
    for turn in range(40):
        one.append(desk(turn), by_one)
        conversation = client.conversation(options=RESUME)
        frame = conversation.append(desk(turn), by_many)
        conversation.check(by_many)
        conversation.close()
        assert (frame.seq, frame.miss) == (1, "" if turn else "no_keyframe") or frame.reason == "refresh"
    assert by_many == by_one


def test_a_list_changed_during_the_await_is_resumed_as_it_ends_up(server):
    async def run():
        async with kernelframe.AsyncClient(server.addr, timeout=PATIENCE) as client:
            conversation, messages = client.conversation(options=RESUME), [""]
            await conversation.append(desk(0), messages)
            await conversation.append(desk(1, "other"), messages)
            asyncio.get_running_loop().call_soon(messages.pop)
            await conversation.append(desk(2, "other"), messages)
            return messages

    messages = asyncio.run(run())
    assert kinds(messages) == "KD"
    assert_compose_to(server, [(messages, desk(2, "other"))])


def test_append_takes_its_transient_frame_out_again(client):
    conversation, messages = client.conversation(options=Options(policy="checkpointed")), [""]
    keyframe = conversation.append(desk(0), messages)
    first = conversation.append(desk(1), messages)
    messages.append("ok")
    with pytest.raises(kernelframe.RefusedError):
        conversation.append("{", list(messages))
    conversation.close()
    assert (keyframe.transient, first.transient) == (False, True)
    assert messages == ["", keyframe.text, first.text, "ok"]

    keyframe = conversation.append(desk(9), messages)
    assert messages[2:] == ["ok", keyframe.text]
    conversation.append(desk(1), messages)
    for turn in (2, 3):  # each try starts from a copy
        copied = list(messages)
        frame = conversation.append(desk(turn), copied)
        assert copied[2:] == ["ok", keyframe.text, frame.text]
        conversation.check(copied)
    with pytest.raises(kernelframe.NotHeldError):
        conversation.check(copied[:-1])


def test_stateless_append_removes_every_message_that_is_only_a_frame(client):
    options = Options(policy="stateless_redraw")
    mixed = {"role": "user", "content": f"{client.keyframe(desk(0)).text}\nWhat now?"}
    reply = {"role": "assistant", "content": "ok"}
    messages = [mixed]
    for turn in range(3):
        frame = client.conversation(options=options).append(desk(turn), messages, panes=[Pane("News", "Calm.")])
        messages.append(reply)
    assert frame.transient
    assert messages == [mixed, reply, reply, {"role": "user", "content": frame.text}, reply]


@pytest.mark.parametrize("options", [None, RESUME, Options(policy="checkpointed")])
def test_appending_again_adds_no_empty_delta(client, options):
    conversation, messages = client.conversation(options=options), []
    news = [Pane("News", "Calm.")]
    for panes in (news, news, ()):
        conversation.append(desk(0), messages, panes=panes)
        conversation.check(messages)
    assert len(messages) == 1
    conversation.append(desk(0), messages, panes=[Pane("News", "Storm.")])
    assert len(messages) == 2
    assert conversation.append(desk(1), messages).is_delta
