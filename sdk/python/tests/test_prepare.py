"""prepare through each provider's own SDK to the strict mock, which refuses what the provider would."""

import copy
import json
from contextlib import ExitStack, closing

import pytest
from google.genai import types
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

import kernelframe
from kernelframe import NoSafePlaceError, Options
from sdks import Chat, sdk_for
from support import both_clients, desk

SYSTEM = "You run a desk. Keep within the limits. " * 450  # long enough for every cache
MODELS = [
    ("anthropic", "claude-sonnet-4-6"),
    ("anthropic", "claude-opus-5-5"),
    ("openai-chat", "gpt-5.6"),
    ("openai-responses", "gpt-5.6"),
    ("gemini", "gemini-3.8-flash"),
    ("bedrock", "us.anthropic.claude-sonnet-4-6"),
    ("bedrock", "us.anthropic.claude-opus-5-5"),
]
TEXT, CALLS = {"text": "Holding."}, {"tool_calls": [{}, {}], "thinking": True}


class Agent:
    """Checks at each step that only the history changed, and remembers which kernel the model must have seen."""

    def __init__(self, client, mock, chat, provider, options, settings):
        self.client, self.mock, self.chat, self.options = client, mock, chat, options
        self.settings = {"provider": provider, **settings}
        self.conversation = client.conversation(options=options)
        self.digests = []

    def prepare(self, state, extra=None, **settings):
        request = self.chat.request | (extra or {})
        rest = {name: value for name, value in request.items() if value is not self.chat.history}
        messages = list(self.chat.history)
        before = copy.deepcopy((rest, messages))
        turn = self.conversation.prepare(state, request, **self.settings | settings)
        assert (rest, messages) == before
        assert not any(word in repr(self.chat.history) for word in ("'ephemeral'", "cachePoint", "'explicit'"))
        return turn

    def step(self, state, reply=TEXT, extra=None, **settings):
        turn = self.prepare(state, extra, **settings)
        self.mock.script(reply)
        self.chat.send(turn)
        self.digests.append(self.client.keyframe(state).digest)
        return turn

    def assert_sound(self):
        return self.mock.assert_sound(self.digests)


@pytest.fixture
def start(client, mock):
    with ExitStack() as stack:

        def start(provider, model, options=None, **settings):
            chat = Chat(provider, stack.enter_context(closing(sdk_for(provider, mock.url))), model, SYSTEM)
            chat.say("Trade.")
            return Agent(client, mock, chat, provider, options, settings)

        yield start


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.name == "kernelframe"]


@pytest.mark.parametrize("policy", [None, "stateless_redraw"])
@pytest.mark.parametrize(("provider", "model"), MODELS)
def test_each_sdks_own_objects_are_accepted_cached_and_priced(start, client, caplog, provider, model, policy):
    agent = start(provider, model, Options(policy=policy))
    agent.step(desk(0))
    agent.step(desk(1))  # with no words from the user
    agent.chat.say("Get two quotes.")
    agent.step(desk(2), TEXT if provider == "openai-chat" else CALLS)
    agent.prepare(desk(99))  # the model call fails
    agent.step(desk(3))
    assert all(entry["bill"]["read"] > 4096 for entry in agent.assert_sound()[1:])
    assert client.savings().turns == 4
    assert not warnings(caplog)


def test_no_safe_place_and_going_on_with_stale_state(start, caplog):
    agent = start("anthropic", "claude-opus-5-5")
    agent.step(desk(0), {"server_tool": "pending"})
    before = list(agent.chat.history)
    with pytest.raises(NoSafePlaceError, match="server tool") as raised:
        agent.prepare(desk(1))
    assert (raised.value.reason, agent.chat.history) == ("server_tool", before)
    assert [agent.prepare(desk(1), allow_stale=True).stale for _ in range(2)] == [True, True]
    with pytest.raises(kernelframe.NotHeldError):
        agent.conversation.check(agent.chat.history)
    assert ["stale state" in warning for warning in warnings(caplog)] == [True]


def test_markers_can_be_turned_off(start):
    agent = start(*MODELS[0])
    assert ["cache_control" in str(agent.prepare(desk(0), markers=on).request) for on in (True, False)] == [True, False]


@pytest.mark.parametrize("resume", [None, False])
def test_another_conversation_resumes_unless_told_not_to(start, client, resume):
    agent = start(*MODELS[1])
    agent.step(desk(0))
    agent.conversation = client.conversation(options=Options(resume=resume))
    assert agent.step(desk(1)).frame.is_delta == (resume is None)


def test_langchains_answers_name_their_model(client, caplog):
    for model in ("gpt-5.6", "gpt-5.2"):
        call, thought = {"id": "c1", "name": "quote", "args": {}}, {"type": "reasoning", "id": "rs_1"}
        answer = AIMessage([thought], tool_calls=[call], response_metadata={"model_name": model})
        messages = [HumanMessage("Trade."), answer, ToolMessage("5", tool_call_id="c1")]
        client.conversation().append(desk(0), messages, provider="openai-responses")
        assert ("reasoning" in caplog.text) == (model == "gpt-5.2")


@pytest.mark.parametrize("system", [None, "Trade.", ["Trade."], types.Part(text="Trade."), types.UserContent("Trade.")])
@pytest.mark.parametrize("first", ["Hi.", types.Part(text="Hi."), types.UserContent("Hi."), {"text": "Hi."}])
def test_geminis_own_objects(client, mock, system, first):
    config = types.GenerateContentConfig(system_instruction=system)
    request = {"model": "gemini-3.8-flash", "contents": [first], "config": config}
    conversation, frames = client.conversation(), []
    with sdk_for("gemini", mock.url) as gemini:
        for number in range(2):
            turn = conversation.prepare(desk(number), request, provider="gemini")
            request["contents"].append(gemini.models.generate_content(**turn.request).candidates[0].content)
            frames.append(turn.frame)
    prompt = json.dumps(mock.assert_sound(frame.digest for frame in frames)[-1]["body"]["systemInstruction"])
    assert prompt.count(json.dumps(client.legend())[1:40]) == 1
    assert ("Trade." in prompt) == (system is not None)
    assert frames[1].is_delta
    assert config.system_instruction == system


def test_append_reads_and_writes_langchains_own_messages(client):
    conversation, messages = client.conversation(), [HumanMessage("Trade.")]
    conversation.append(desk(0), messages)
    messages.append(AIMessage("", tool_calls=[{"id": "c1", "name": "quote", "args": {}}]))
    with pytest.raises(kernelframe.MessagesError, match=r"messages\[2\]: tool call"):
        conversation.append(desk(1), messages)
    messages.append(ToolMessage("5", tool_call_id="c1"))
    frame = conversation.append(desk(1), messages)
    assert frame.is_delta
    assert messages[-1] == HumanMessage(frame.text)


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ({"betas": ["a"]}, {"betas": ["a", "BETA"]}),
        (
            {"extra_headers": {"Anthropic-Beta": "a", "x": "y"}},
            {"extra_headers": {"Anthropic-Beta": "a,BETA", "x": "y"}},
        ),
    ],
)
def test_the_callers_betas_stay(start, given, sent):
    agent = start("anthropic", "claude-opus-5-5", Options(policy="stateless_redraw"), allow_system=True)
    request = agent.prepare(desk(0), given).request
    sent = json.loads(json.dumps(sent).replace("BETA", "mid-conversation-system-clear-at-2026-08-21"))
    assert {name: request[name] for name in request.keys() & {"betas", "extra_headers"}} == sent


@pytest.mark.parametrize(
    ("request_", "provider", "says"),
    [
        ({"input": "Hi."}, "openai-responses", r"request\['input'\] must be a list"),
        ({"messages": []}, "gemini", r"request\['contents'\] must be a list"),
        ([], "anthropic", "must be a dict"),
        ({"messages": []}, "openai", "provider must be one of anthropic, openai-chat"),
    ],
)
def test_a_wrong_request_is_named(client, request_, provider, says):
    with pytest.raises(ValueError, match=says):
        client.conversation().prepare(desk(0), request_, provider=provider)


@both_clients
def test_observe_takes_a_response_or_its_usage_once(client):
    assert str(client.savings()).startswith("No turn has been observed yet")
    conversation, usage = client.conversation(), {"input_tokens": 500, "output_tokens": 5}
    for response in (usage, {"usage": usage, "content": []}, {"usage": None}, None):
        turn = conversation.prepare(desk(0), {"model": "claude-sonnet-4-6", "messages": []}, provider="anthropic")
        turn.observe(response)
        turn.observe(response)
    assert (client.savings().turns, client.savings().billed) == (2, 1000)
    with pytest.raises(ValueError, match="pass the provider's response"):
        turn.observe({"id": "msg_1"})


def test_savings_read_as_a_sentence():
    assert str(kernelframe.Savings(182_340, 309_100, 120)) == (
        "Over 120 turns the input cost 41% less than with the state as JSON "
        "(182,340 against 309,100 price-weighted tokens)."
    )
    assert "10% more than" in str(kernelframe.Savings(110, 100, 2))
