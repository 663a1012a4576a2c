"""What a request tells the operator of a shared service."""

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

import kernelframe
from kernelframe import Options
from kernelframe.gen import frame_service_pb2 as pb
from support import desk


@pytest.fixture
def sent(monkeypatch):
    """The requests that the server has answered."""
    requests, accept = [], kernelframe._link.BaseLink._accept

    def record(link, request, response):
        requests.append(request)
        accept(link, request, response)

    monkeypatch.setattr(kernelframe._link.BaseLink, "_accept", record)
    return requests


def test_the_miss(client, sent):
    conversation, messages = client.conversation(), []
    for turn in range(3):
        conversation.append(desk(turn), messages)
    conversation.append(desk(3), messages[:-1])
    client.conversation().frame(desk(4), messages)
    client.conversation(options=Options(resume=True)).frame(desk(4), messages)
    misses = [pb.Miss.Name(request.miss).removeprefix("MISS_") for request in sent]
    assert misses == ["NO_KEYFRAME", "UNSPECIFIED", "UNSPECIFIED", "FRAME_MISSING", "FOREIGN_FRAME", "UNSPECIFIED"]


def test_a_keyframe_that_was_asked_for_says_so(client, sent):
    client.keyframe(desk(0), options=Options(policy="checkpointed", tokenizer="o200k"))
    assert sent[0].options == pb.Options(policy=pb.CACHE_POLICY_STATELESS_REDRAW, tokenizer=pb.TOKENIZER_O200K)
    assert sent[0].miss == pb.MISS_UNSPECIFIED


def test_each_request_names_the_current_span(client, sent, monkeypatch):
    monkeypatch.delenv("OTEL_SDK_DISABLED", raising=False)
    tracer, conversation, wanted = TracerProvider().get_tracer("test"), client.conversation(), []
    for turn in range(2):
        with tracer.start_as_current_span("wake"):
            TraceContextTextMapPropagator().inject(headers := {})
            wanted.append(headers["traceparent"])
            conversation.frame(desk(turn), [])
    conversation.frame(desk(2), [])
    assert [request.traceparent for request in sent] == [*wanted, ""]
