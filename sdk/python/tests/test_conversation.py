import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import grpc
import pytest
from anthropic.types import TextBlock, ThinkingBlock, ToolUseBlock
from anthropic.types.beta import BetaCompactionBlock
from openai.types.chat import ChatCompletionMessage
from openai.types.responses import ResponseCompactionItem

import kernelframe
from kernelframe import Clock, Options, Pane
from support import both_clients, desk, kinds


@both_clients
def test_a_frame_has_the_responses_fields(client):
    conversation, messages = client.conversation(), []
    first = conversation.append(desk(0), messages)
    assert (first.is_delta, first.reason, first.miss, first.seq) == (False, "open", "no_keyframe", 1)
    assert first.lands_at is None

    now = datetime(2026, 1, 2, tzinfo=UTC)
    clock = Clock(now, timedelta(seconds=2), timedelta(milliseconds=5))
    second = conversation.append(desk(1), messages, panes=[Pane("News", first.text, ["turn"])], clock=clock)
    assert (second.is_delta, second.reason, second.miss, second.seq) == (True, "", "", 2)
    assert second.text.endswith("\n  turn 1\n")
    assert second.lands_at == now + timedelta(milliseconds=2005)
    assert second.tokens.kernel_sent < second.tokens.kernel_full < second.tokens.text
    assert second.digest == client.keyframe(desk(1)).digest
    assert "turn" not in repr(second)
    assert conversation.append(desk(2), messages).is_delta


@both_clients
def test_options_are_sent_on_every_stream(client):
    options = Options(encoding="fields", tokenizer="o200k", refresh_after=1, sections=["rows"], keys={"rows": "code"})
    conversation, messages = client.conversation(options=options), []
    for _ in range(2):
        frames = [conversation.append({"rows": [{"code": "A", "n": n}]}, messages) for n in range(3)]
        assert [frame.reason for frame in frames] == ["open", "", "refresh"]
        assert frames[1].text.endswith("  rows.A.n 1\n")
        conversation.close()
    changed = conversation.append({"rows": [{"code": "A"}]}, messages), conversation.append({"rows": []}, messages)
    assert (changed[1].reason, changed[1].detail) == ("structural_change", "rows")


def test_no_refresh_and_the_same_text_again_and_again(client):
    conversation, messages = client.conversation(options=Options(refresh_after=0)), []
    for _ in range(50):
        conversation.append(desk(0), messages)
        messages.append({"role": "assistant", "content": "ok"})
    assert kinds(message["content"] for message in messages) == "K" + "D" * 49


@both_clients
def test_the_legend_comes_before_any_frame(client):
    assert "KERNEL blocks" in client.legend()


def test_the_providers_own_objects(client):
    conversation, messages = client.conversation(), []
    conversation.append(desk(0), messages)
    blocks = [
        ThinkingBlock(type="thinking", thinking="Ask.", signature="c2ln"),
        ToolUseBlock(type="tool_use", id="t1", name="quote", input={}),
    ]
    messages.append({"role": "assistant", "content": blocks})
    with pytest.raises(kernelframe.MessagesError):
        conversation.append(desk(1), messages)
    text = conversation.frame(desk(1), messages).text
    result = {"type": "tool_result", "tool_use_id": "t1", "content": "4.83"}
    messages.append({"role": "user", "content": [result, TextBlock(type="text", text=text)]})
    messages.append(ChatCompletionMessage(role="assistant", content="ok"))
    assert conversation.append(desk(2), messages).is_delta

    messages = json.loads(json.dumps(messages, default=lambda model: model.model_dump()))
    assert conversation.append(desk(3), messages).is_delta

    for message, miss in [
        (ChatCompletionMessage(role="assistant", reasoning_content=text), "foreign_frame"),
        ({"role": "assistant", "content": [BetaCompactionBlock(type="compaction", content="Quiet.")]}, "no_keyframe"),
        (ResponseCompactionItem(type="compaction", id="c", encrypted_content="ZW5j"), "no_keyframe"),
    ]:
        messages.append(message)
        assert conversation.append(desk(4), messages).miss == miss


def test_a_message_changed_in_place_is_noticed(client):
    conversation, messages = client.conversation(options=Options(refresh_after=0)), []
    reply = {"role": "assistant", "content": [{"type": "text", "text": "ok"}]}
    for turn in range(100):
        frame = conversation.append(desk(turn), messages)
        messages.append(reply if turn == 35 else {"role": "assistant", "content": "ok"})
    reply["content"][0]["text"] = frame.text
    assert conversation.append(desk(100), messages).miss == "foreign_frame"


@both_clients
def test_check(client):
    conversation, messages = client.conversation(), []
    with pytest.raises(kernelframe.NotHeldError):
        conversation.check(messages)
    for turn in range(3):
        conversation.append(desk(turn), messages)
    conversation.check(messages)
    for trimmed, miss in [(messages[1:], "no_keyframe"), (messages[:-1], "frame_missing")]:
        with pytest.raises(kernelframe.NotHeldError, match=miss):
            conversation.check(trimmed)
    with pytest.raises(kernelframe.StateError):
        conversation.append({"turn": object()}, messages)
    with pytest.raises(kernelframe.NotHeldError, match="latest call"):
        conversation.check(messages)


@both_clients
def test_a_refusal_is_raised_and_the_conversation_goes_on(client):
    conversation, messages = client.conversation(), []
    conversation.append(desk(0), messages)
    with pytest.raises(kernelframe.RefusedError, match=r"a\.b: duplicate key") as refusal:
        conversation.append('{"a":{"b":1,"b":2}}', messages)
    assert refusal.value.code == grpc.StatusCode.INVALID_ARGUMENT
    with pytest.raises(kernelframe.RefusedError, match="RESOURCE_EXHAUSTED"):
        conversation.append({"a": "x" * 5_000_000}, messages)
    assert len(messages) == 1
    assert [conversation.append(desk(turn), messages).is_delta for turn in (1, 2)] == [False, True]


def test_a_frame_larger_than_grpcs_default_limit(client):
    assert len(client.keyframe({}, panes=[Pane("log", "a\n" * 1_200_000)]).text) > 4 << 20


@both_clients
def test_calls_from_many_threads_each_get_their_own_answer(client):
    shared = client.conversation()

    def run(owner):
        own, messages = client.conversation(owner), [""]
        for turn in range(10):
            own.append(desk(turn, owner), messages)
            assert f"owner={owner}\nturn={turn}\n" in shared.frame(desk(turn, owner), []).text
        return kinds(messages)

    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(run, "abcdefgh")) == {"K" + "D" * 9}


@pytest.mark.parametrize("messages", [None, "text", {"role": "user"}, iter([])])
def test_messages_must_be_a_list(client, messages):
    for call in (client.conversation().frame, client.conversation().append):
        with pytest.raises(kernelframe.MessagesError):
            call(desk(0), messages)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Options(encoding="tiny"), "one of fields, compact"),
        (lambda: Options(refresh_after=-1), "negative"),
        (lambda: Options(cache_read_price=float("nan")), "cache_read_price"),
        (lambda: Options(sections="wake"), "list of strings"),
        (lambda: Pane("t", restates="a.b"), "list of strings"),
        (lambda: Clock(datetime(2026, 1, 2)), "time zone"),
        (lambda: kernelframe.Client("http://127.0.0.1:1"), "not host:port"),
        (lambda: kernelframe.Client("127.0.0.1:1", timeout=0), "timeout"),
        (lambda: kernelframe.Client("127.0.0.1:1", pool_size=0), "pool_size"),
    ],
)
def test_bad_settings(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_a_message_with_slots_is_read(client):
    class Message:
        __slots__ = ("content", "role")

        def __init__(self, role, content):
            self.role, self.content = role, content

    conversation = client.conversation()
    messages = [Message("user", conversation.frame(desk(0), []).text)]
    assert conversation.append(desk(1), messages).is_delta
    messages.append(Message("tool", messages[0].content))
    assert conversation.append(desk(2), messages).miss == "foreign_frame"
