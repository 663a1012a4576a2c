"""omit, redact and round hold on every stream, or the caller hears of it."""

import json
import random
import traceback

import pydantic
import pytest

from frameworks import GoogleADK, LangChain, OpenAIAgents, PydanticAI, talk
from kernelframe import Options, StateError

STATE = {"token": "hunter2", "noise": "crackle", "price": 1.23456}
CUTS = Options(omit=["noise"], redact=iter(["token", "tokne"]), round={"price": 2})


def test_cuts_reach_every_stream_and_a_misspelt_one_warns_once(client, caplog):
    conversation = client.conversation(options=CUTS)
    frames = [client.keyframe(STATE, options=CUTS), conversation.frame(STATE, [])]
    conversation.close()
    frames.append(conversation.frame(STATE, []))
    request = {"truncation": "auto", "input": []}  # takes a stream with another policy
    frames.append(conversation.prepare(STATE, request, provider="openai-responses").frame)
    for frame in frames:
        assert "hunter2" not in frame.text
        assert "crackle" not in frame.text
        assert "price=1.23\n" in frame.text
        assert frame.unmatched == ("redact: tokne",)
    (warning,) = (record.getMessage() for record in caplog.records if record.name == "kernelframe")
    assert warning.endswith("redact: tokne")


def test_no_eviction_changes_what_an_id_hides(connect, server):
    client = connect(server.addr, pool_size=1)

    def is_hidden_after_eviction():
        client.conversation("bob").frame({}, [])
        return "hunter2" not in client.conversation("alice").frame(STATE, []).text

    before = client.conversation("alice")
    client.conversation("alice", options=CUTS)
    assert is_hidden_after_eviction()
    client.conversation("bob")
    before.frame(STATE, [])  # rejoins the pool, with the options that it had
    assert "hunter2" not in client.conversation("alice").frame(STATE, []).text
    client.conversation("alice", options=Options())
    assert not is_hidden_after_eviction()


def test_ids_with_equal_options_share_them(client):
    for user in range(1000):
        client.conversation(user, options=Options(redact=["token"]))
    assert len(set(map(id, client._pool._hiding.values()))) == 1


SHAPES = [
    lambda name, secret: {name: secret},
    lambda name, secret: {name: {"value": secret, "kind": "bearer"}},
    lambda name, secret: {name: [secret, "other"]},
    lambda name, secret: {"rows": [{"id": "a", name: secret}, {"id": "b"}]},
    lambda name, secret: {"deep": {"er": {name: secret}}},
    lambda name, secret: {"headers": [["accept", "json"], [name, secret]]},
    lambda name, secret: {"env": [{"name": name, "value": secret}]},
    lambda name, secret: {"args": ["run", f"--{name}", secret]},
    lambda name, secret: {"body": json.dumps({name: secret})},
    lambda name, secret: [{name: secret}],
]
SPELLINGS = ["token", "Token", "TOKEN"]


@pytest.mark.parametrize("seed", range(2))
def test_a_secret_is_in_no_frame_whatever_the_shapes_options_and_evictions(connect, server, seed):
    chance, client = random.Random(seed), connect(server.addr, pool_size=2)
    histories = {}
    for turn in range(120):
        id, options = chance.randrange(5), None
        if id not in histories or chance.random() < 0.2:
            policy = chance.choice([None, "checkpointed", "stateless_redraw"])
            options = Options(redact=["**.token"], policy=policy, resume=chance.random() < 0.5)
        state = {"turn": turn, "app": chance.choice(SHAPES)(chance.choice(SPELLINGS), f"hunter{chance.randrange(3)}")}
        frame = client.conversation(id, options=options).append(state, histories.setdefault(id, []))
        assert f"turn={turn}" in frame.text
        assert "hunter" not in frame.text + frame.detail, state


@pytest.mark.parametrize("kind", [LangChain, PydanticAI, OpenAIAgents, GoogleADK])
def test_cuts_reach_the_adapters(workers, mock, kind):
    model = "gemini:gemini-3.8-flash" if kind is GoogleADK else "openai-chat:gpt-5.6"
    talk(workers.of(kind, model, options=CUTS, state=lambda _: STATE), "one")
    sent = json.dumps(mock.log())
    assert "token=<redacted>" in sent
    assert "hunter2" not in sent


@pytest.mark.parametrize(
    "wrong", [{"omit": "noise"}, {"redact": "token"}, {"redact": [1]}, {"round": "price"}, {"round": {"price": -1}}]
)
def test_a_cut_of_the_wrong_form_is_refused(wrong):
    with pytest.raises((TypeError, ValueError), match=next(iter(wrong))):
        Options(**wrong)


@pytest.mark.parametrize("name", ["omit", "redact"])
def test_with_a_cut_an_error_names_only_the_section(client, name):
    state, options = {"a.b": [{"logins": {"hunter2": {"at": b""}}}]}, Options(**{name: ["**.logins"]})
    with pytest.raises(StateError) as caught:
        client.keyframe(state, options=options)
    assert str(caught.value) == (
        'state["a.b"] (or beneath it): cannot serialise a bytes: pass a dict of what the model should see'
    )


@pytest.mark.parametrize("kind", [LangChain, PydanticAI, OpenAIAgents, GoogleADK])
def test_nor_does_an_adapters(workers, kind):
    model = "gemini:gemini-3.8-flash" if kind is GoogleADK else "openai-chat:gpt-5.6"
    state = {"token": {STATE["token"]: b""}}
    with pytest.raises(StateError, match=r"state\.token \(or beneath it\)") as caught:
        talk(workers.of(kind, model, options=CUTS, state=lambda _: state), "one")
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_a_serialisers_message_stays_out_of_the_traceback(client):
    class Login(pydantic.BaseModel):
        token: str

        @pydantic.field_serializer("token")
        def refuse(self, token):
            raise ValueError(token)

    with pytest.raises(StateError, match=r"state\.login") as caught:
        client.keyframe({"login": Login(token=STATE["token"])})
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))
