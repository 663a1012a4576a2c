"""What travels to the server: only what is new, and no file, credential or answer."""

import base64
import json
import random

import pytest
from anthropic import NOT_GIVEN
from anthropic.types import TextBlock
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

import kernelframe
from kernelframe._link import Link
from kernelframe._messages import text_of
from support import desk

CLAUDE = {"model": "claude-opus-5-5"}


@pytest.fixture
def sent(monkeypatch):
    """The requests that the server has answered."""
    requests, accept = [], Link._accept
    monkeypatch.setattr(
        Link, "_accept", lambda link, request, response: accept(link, request, response) or requests.append(request)
    )
    return requests


def exchange(number):
    return [
        {"role": "user", "content": f"Question {number}"},
        {"role": "assistant", "content": [TextBlock(type="text", text="Yes.")]},
    ]


def test_only_new_messages_travel_even_from_a_history_that_is_loaded_again(client, sent):
    conversation, messages = client.conversation(), [message for number in range(50) for message in exchange(number)]
    conversation.prepare(desk(0), CLAUDE | {"messages": messages}, provider="anthropic")
    messages = json.loads(
        json.dumps([*messages, *exchange(50)], default=lambda block: {"text": block.text, "type": "text"})
    )
    conversation.prepare(desk(1), CLAUDE | {"messages": messages}, provider="anthropic")
    conversation.close()
    conversation.prepare(desk(2), CLAUDE | {"messages": messages}, provider="anthropic")
    assert [(request.unchanged, len(request.messages)) for request in sent] == [(0, 100), (100, 3), (0, 104)]


def test_every_edit_in_place_is_noticed(client):
    chance, conversation, messages = random.Random(1), client.conversation(), []
    for turn in range(60):
        messages += exchange(turn)
        question, answer = messages[(at := 2 * chance.randrange(len(messages) // 2)) : at + 2]
        match chance.randrange(6):
            case 0:
                question["content"] = str(turn)
            case 1:
                answer["content"][0].text = str(turn)
            case 2:
                answer["content"].append(TextBlock(type="text", text="More."))
            case 3:
                answer["content"][0].cache_control = {"ttl": str(turn)}
            case 4:
                del messages[at : at + 2]
        assert conversation._texts(messages) == [text_of(message, "") for message in messages]


def test_a_history_of_20_mb_with_images(client, sent):
    data = base64.b64encode(random.Random(1).randbytes(750_000)).decode()
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
    turn = [{"role": "user", "content": [image, {"type": "text", "text": "word " * 50_000}]}, exchange(0)[1]]
    conversation, request = client.conversation(), CLAUDE | {"messages": turn * 20}
    turns = [conversation.prepare(desk(number), request, provider="anthropic") for number in range(2)]
    assert [each.frame.is_delta for each in turns] == [False, True]
    assert turns[1].request["messages"][0]["content"][0] is image
    assert sent[0].unchanged > 0  # the text went in parts
    assert data[:100] not in str(sent[0].messages)


def test_no_credential_and_none_of_an_answer_travels(client, sent):
    request = CLAUDE | {
        "messages": [],
        "api_key": "hunter2",
        "extra_headers": {"x": "hunter2"},
        "mcp_servers": [{"name": "desk", "authorization_token": "hunter2"}],
        "thinking": NOT_GIVEN,
        "timeout": print,
    }
    turn = client.conversation().prepare(desk(0), request, provider="anthropic")
    turn.observe({"content": "hunter2", "usage": {"input_tokens": 900}})
    assert client.savings().turns == 1
    assert "hunter2" not in str(sent)
    assert turn.request["api_key"] == "hunter2"


def test_a_message_with_no_json_form_is_named(client):
    cycle = {"role": "user"}
    cycle["content"] = [cycle]
    for message in (object(), cycle, 7):
        with pytest.raises(kernelframe.MessagesError, match=r"messages\[1\]"):
            client.conversation().frame(desk(0), ["Hi.", message])


def test_each_request_names_the_current_span(client, sent, monkeypatch):
    monkeypatch.delenv("OTEL_SDK_DISABLED", raising=False)
    with TracerProvider().get_tracer("test").start_as_current_span("turn"):
        TraceContextTextMapPropagator().inject(headers := {})
        client.keyframe(desk(0))
    client.keyframe(desk(0))
    assert [request.turn.traceparent for request in sent] == [headers["traceparent"], ""]


def test_a_warning_is_logged_once_when_enough_have_come(client, caplog):
    messages = []
    for turn in range(8):
        client.conversation().append(desk(turn, "hunter2"), messages)
        assert caplog.text.count("resume") == (turn >= 3)
    assert "hunter2" not in caplog.text


def test_a_refused_call_loses_no_observation(client):
    turn = client.conversation().prepare(desk(0), CLAUDE | {"messages": []}, provider="anthropic")
    turn.observe({"input_tokens": 900})
    with pytest.raises(kernelframe.RefusedError):
        client.keyframe("{")
    assert client.savings().turns == 1


def test_a_response_past_the_limit_is_refused(client, monkeypatch):
    monkeypatch.setattr("kernelframe._transport.MAX_RESPONSE", 10_000)
    with pytest.raises(kernelframe.RefusedError, match=r"RESOURCE_EXHAUSTED: a response of .* is over 10,000"):
        client.keyframe({"log": "word " * 3000})
    assert client.keyframe(desk(0)).seq == 1
