"""prepare through each provider's own SDK to the strict mock, which refuses what the provider would."""

import copy
import json
import random
from contextlib import ExitStack, closing

import pytest
from google.genai import types
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

import kernelframe
from kernelframe import NoSafePlaceError, Options, Pane
from kernelframe._chats import CHATS
from sdks import sdk_for
from support import desk, kinds

SYSTEM = "You run a desk. Keep within the limits. " * 450  # long enough for every cache
MODELS = [
    ("anthropic", "claude-sonnet-4-6"),
    ("anthropic", "claude-opus-5-5"),
    ("openai-chat", "gpt-5.6"),
    ("openai-responses", "gpt-5.6"),
    ("gemini", "gemini-3-pro"),
    ("bedrock", "us.anthropic.claude-sonnet-4-6"),
    ("bedrock", "us.anthropic.claude-opus-5-5"),
]
POLICIES = pytest.mark.parametrize("policy", ["conversation_cached", "checkpointed", "stateless_redraw"])
TEXT, CALLS = {"text": "Holding."}, {"tool_calls": [{}, {}], "thinking": True}


class Agent:
    """Checks at each step that only the history changed, and remembers which kernel the model must have seen."""

    def __init__(self, client, mock, chat, provider, options, settings):
        self.client, self.mock, self.chat, self.options = client, mock, chat, options
        self.settings = {"provider": provider, **settings}
        self.conversation = client.conversation(options=options)
        self.digests = []

    def prepare(self, state, extra=None, **settings):
        request = self.chat.request() | (extra or {})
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
        turn.observe(self.chat.send(turn.request))
        self.digests.append(self.client.keyframe(state).digest)
        if self.chat.calls:
            self.chat.answer_calls()
        return turn

    def assert_sound(self):
        return self.mock.assert_sound(self.digests)


@pytest.fixture
def start(blocking_client, mock):
    with ExitStack() as stack:

        def start(provider, model, options=None, client=blocking_client, **settings):
            chat = CHATS[provider](stack.enter_context(closing(sdk_for(provider, mock.url))), model, SYSTEM)
            chat.say("Trade.")
            return Agent(client, mock, chat, provider, options, settings)

        yield start


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.name == "kernelframe"]


@POLICIES
@pytest.mark.parametrize("is_new_each_turn", [False, True], ids=["one conversation", "a new one each turn"])
@pytest.mark.parametrize(
    ("provider", "model", "allow_system"), [(*each, False) for each in MODELS] + [(*MODELS[1], True)]
)
def test_a_session_is_accepted_and_cached(start, caplog, provider, model, allow_system, policy, is_new_each_turn):
    agent = start(provider, model, Options(policy=policy, resume=is_new_each_turn), allow_system=allow_system)
    chat, frames = agent.chat, []

    def step(reply=TEXT):
        if is_new_each_turn:
            agent.conversation.close()
            agent.conversation = agent.client.conversation(options=agent.options)
        frames.append(agent.step(desk(len(frames)), reply).frame)

    step()
    step()  # a wake with no words from the user
    chat.say("Get two quotes.")
    step(CALLS)
    agent.prepare(desk(99))  # the model call fails
    step(CALLS)
    step()
    chat.say("And now?")
    asked = list(chat.history)
    step()
    chat.history[:] = asked  # regenerate
    step()
    chat.history.clear()
    chat.say("Summary: nothing was traded.")
    step(CALLS)
    step()

    log = agent.mock.log()
    assert [(entry["refusal"], entry["digest"]) for entry in log] == [(None, digest) for digest in agent.digests]
    assert not any(entry["dropped_reasoning"] for entry in log)
    reads = [entry["bill"]["read"] for entry in log]
    assert 4096 < reads[1] < reads[3] < reads[4] <= reads[5]
    assert reads[8] > 4096
    if policy != "stateless_redraw":
        keyframes = {index for index, frame in enumerate(frames) if not frame.is_delta}
        assert {0, 7} <= keyframes <= ({0, 7} if is_new_each_turn else {0, 6, 7})
    assert not warnings(caplog)


@pytest.mark.parametrize(("provider", "model"), MODELS)
def test_preparing_again_gives_the_same_request(client, start, provider, model):
    agent = start(provider, model, client=client)
    for turn in range(2):
        assert agent.prepare(desk(turn)).request == agent.step(desk(turn), CALLS).request
    agent.assert_sound()


@pytest.mark.parametrize(("provider", "model"), [MODELS[0], MODELS[5]])
def test_a_long_round_of_tools_still_finds_the_cache(start, provider, model):
    agent = start(provider, model)
    agent.step(desk(0), {"tool_calls": [{}] * 15})
    agent.step(desk(1))
    first, second = agent.assert_sound()
    assert second["bill"]["read"] == first["bill"]["input"]


@pytest.mark.parametrize("ttl", ["5m", "1h"])
def test_automatic_caching_is_kept_off_a_transient_frame(start, ttl):
    agent = start(*MODELS[0], Options(policy="stateless_redraw"))
    for turn in range(3):
        text = agent.step(desk(turn), extra={"cache_control": {"type": "ephemeral", "ttl": ttl}}).frame.tokens.text
    *_, before, last = (entry["bill"] for entry in agent.assert_sound())
    assert (last["read"], last["uncached"]) == (before["read"] + before["written"], text)


@pytest.mark.parametrize("server_tool", ["pending", "paused"])
@pytest.mark.parametrize("model", ["claude-sonnet-4-6", "claude-opus-5-5"])
def test_a_pending_server_tool_takes_no_frame(client, start, model, server_tool):
    agent = start("anthropic", model, client=client)
    agent.step(desk(0), {"server_tool": server_tool})
    before = list(agent.chat.history)
    for state, panes in ((desk(1), ()), (desk(0), [Pane("News", "Calm.")])):
        with pytest.raises(NoSafePlaceError, match="server tool call is pending"):
            agent.prepare(state, panes=panes)
    assert agent.chat.history == before
    assert not agent.step(desk(0)).stale
    assert agent.step(desk(1)).frame.is_delta
    agent.assert_sound()


@pytest.mark.parametrize("policy", ["conversation_cached", "checkpointed"])
def test_a_system_message_carries_the_frame_past_a_pending_server_tool(start, policy):
    agent = start("anthropic", "claude-opus-5-5", Options(policy=policy), allow_system=True)
    agent.step(desk(0), {"server_tool": "pending"})
    agent.step(desk(1))
    agent.step(desk(2), {"server_tool": "paused"})
    agent.step(desk(2))
    agent.step(desk(3))
    agent.assert_sound()


@pytest.mark.parametrize(
    ("provider", "model", "reason"),
    [
        ("openai-chat", "Qwen/Qwen3-32B", "reasoning"),
        ("openai-chat", "gemma-4-31b", "reasoning"),
        ("openai-responses", "gpt-5.2", "reasoning"),
        ("openai-chat", "mistral-large-2411", "tool_result"),
        ("bedrock", "meta.llama3-3-70b-instruct-v1:0", "tool_result"),
    ],
)
def test_stale_state_goes_only_by_leave_and_is_never_taken_as_held(start, caplog, provider, model, reason):
    agent = start(provider, model)
    calls = {"tool_calls": [{}]}
    agent.step(desk(0), calls)
    agent.step(desk(0), calls)
    with pytest.raises(NoSafePlaceError) as raised:
        agent.prepare(desk(1))
    assert raised.value.reason == reason
    for reply in (calls, TEXT):
        assert agent.step(desk(1), reply, allow_stale=True).stale
        agent.digests[-1] = agent.digests[0]
    assert agent.step(desk(1)).frame.is_delta
    agent.assert_sound()
    assert ["stale state" in warning for warning in warnings(caplog) if "cache" not in warning] == [True]


@pytest.mark.parametrize(("provider", "model"), [("openai-chat", "glm-4.7"), ("openai-responses", "gpt-5.2")])
def test_a_system_message_keeps_a_loops_reasoning(start, provider, model):
    agent = start(provider, model, allow_system=True)
    assert [agent.step(desk(turn), CALLS).frame.is_delta for turn in range(3)] == [False, True, True]
    agent.assert_sound()


@POLICIES
@pytest.mark.parametrize(("provider", "model"), [*MODELS, ("openai-chat", "gemma-3-27b")])
def test_append_needs_no_more_than_the_model(start, mock, provider, model, policy):
    agent = start(provider, model, Options(policy=policy))
    chat, digests = agent.chat, []
    for turn, reply in enumerate([TEXT] * 5 if "gemma" in model else [TEXT, TEXT, CALLS, TEXT, TEXT]):
        request = chat.request()
        digests.append(agent.conversation.append(desk(turn), chat.history, model=model).digest)
        mock.script(reply)
        chat.send(request)
        if chat.calls:
            chat.answer_calls()
    assert [(entry["refusal"], entry["digest"]) for entry in mock.log()] == [(None, digest) for digest in digests]


@pytest.mark.parametrize(("provider", "model"), [("openai-chat", "Qwen/Qwen3-32B"), ("openai-responses", "gpt-5.2")])
def test_append_with_no_model_erases_no_reasoning_in_a_tool_loop(start, provider, model):
    agent = start(provider, model)
    agent.step(desk(0), CALLS)
    with pytest.raises(NoSafePlaceError, match="name the model"):
        agent.conversation.append(desk(1), agent.chat.history)
    assert agent.conversation.append(desk(1), agent.chat.history, model="gpt-5.6").is_delta


@pytest.mark.parametrize("policy", ["checkpointed", "stateless_redraw"])
@pytest.mark.parametrize("model", ["", "gpt-5.6"])
def test_append_with_no_provider_leaves_a_frame_that_reasoning_follows(start, mock, model, policy):
    agent = start("openai-responses", "gpt-5.6", Options(policy=policy))
    digests = []
    for turn in range(4):
        digests.append(agent.conversation.append(desk(turn), agent.chat.history, model=model).digest)
        mock.script(TEXT)
        agent.chat.send(agent.chat.request())
    mock.assert_sound(digests)


def test_langchains_answers_name_their_model(blocking_client):
    def loop(model):
        call, thought = {"id": "c1", "name": "quote", "args": {}}, {"type": "reasoning", "id": "rs_1"}
        answer = AIMessage([thought], tool_calls=[call], response_metadata={"model_name": model})
        return [HumanMessage("Trade."), answer, ToolMessage("5", tool_call_id="c1")]

    blocking_client.conversation().append(desk(0), loop("gpt-5.6"))
    with pytest.raises(NoSafePlaceError):
        blocking_client.conversation().append(desk(0), loop("gpt-5.2"))


def test_a_part_that_langchain_would_garble_is_not_held(blocking_client):
    stored = HumanMessage([{"text": "Trade."}, {"text": blocking_client.keyframe(desk(0)).text}])
    conversation = blocking_client.conversation(options=Options(resume=True))
    assert not conversation.append(desk(1), [stored, AIMessage("Holding.")], provider="gemini").is_delta


def test_an_approval_is_a_tool_result(blocking_client):
    asked = {"type": "mcp_approval_request", "id": "a1", "name": "buy", "arguments": "{}", "server_label": "desk"}
    approved = {"type": "mcp_approval_response", "approval_request_id": "a1", "approve": True}
    items = [{"role": "user", "content": "Buy."}, {"type": "reasoning", "id": "rs_1", "summary": []}, asked, approved]
    conversation = blocking_client.conversation()
    with pytest.raises(NoSafePlaceError, match="erase the reasoning"):
        conversation.prepare(desk(0), {"model": "gpt-5.2", "input": items}, provider="openai-responses")
    turn = conversation.prepare(desk(0), {"model": "gpt-5.6", "input": items}, provider="openai-responses")
    assert items[-2:] == [approved, {"role": "user", "content": turn.frame.text}]


@pytest.mark.parametrize("extra", [{"truncation": "auto"}, {"conversation": "conv_1"}])
def test_history_that_the_provider_may_drop_or_keeps_gets_keyframes(start, mock, extra):
    mock.script(context_tokens=5400 if "truncation" in extra else 100_000)
    agent = start("openai-responses", "gpt-4o")
    for turn in range(5):
        assert not agent.step(desk(turn), {"text_tokens": 300}, extra).frame.is_delta
        if "conversation" in extra:
            agent.chat.history.clear()
    assert bool(agent.assert_sound()[-1]["truncated"]) == ("truncation" in extra)


def test_a_provider_seen_to_drop_messages_gets_keyframes(start, mock, caplog):
    mock.script(context_tokens=1000)  # too small for its prompts to be followed
    agent = start("openai-chat", "llama3.2:3b")
    agent.chat.system = "Trade."
    states = [{f"k{n}": turn * 1000 + n if n < 60 else 0 for n in range(100)} for turn in range(14)]
    frames = kinds(agent.step(state).frame.text for state in states)
    assert frames.startswith("KDD")
    assert frames.endswith("KK")
    assert mock.log()[-1]["digest"] == agent.digests[-1]
    assert ["far shorter prompt" in warning for warning in warnings(caplog)] == [True]


@pytest.mark.parametrize("options", [None, Options(resume=True), Options(policy="checkpointed")])
@pytest.mark.parametrize("context", [2048, 4096])
def test_ollama_never_loses_the_keyframe(start, mock, options, context):
    mock.script(context_tokens=context)
    agent, chance = start("openai-chat", "llama3.2:3b", options), random.Random(context)
    agent.chat.system = "Trade."
    frames = [agent.step(desk(turn), {"text_tokens": chance.randrange(50, 350)}).frame for turn in range(40)]
    assert agent.assert_sound()[-1]["truncated"]
    assert sum(frame.is_delta for frame in frames) >= 20


@pytest.mark.parametrize(("provider", "model"), [MODELS[0], *MODELS[2:6]])
def test_a_cache_that_is_never_read_is_reported_once(start, caplog, provider, model):
    agent = start(provider, model)
    for turn in range(6):
        agent.chat.system = f"It is {turn} o'clock. {SYSTEM}"
        if provider == "openai-chat" and turn:
            del agent.chat.history[0]
        agent.step(desk(turn, "secret"), TEXT | {"thinking": False})
        assert ["prompt cache" in warning for warning in warnings(caplog)] == [True] * (turn >= 3)
    assert "secret" not in caplog.text


@pytest.mark.parametrize("system", [None, "Trade.", ["Trade."], types.Part(text="Trade."), types.UserContent("Trade.")])
@pytest.mark.parametrize("first", ["Hi.", types.Part(text="Hi."), types.UserContent("Hi."), {"text": "Hi."}])
def test_geminis_own_objects(blocking_client, mock, system, first):
    config = types.GenerateContentConfig(system_instruction=system)
    request = {"model": "gemini-3-pro", "contents": [first], "config": config}
    conversation, frames = blocking_client.conversation(), []
    with sdk_for("gemini", mock.url) as gemini:
        for number in range(2):
            turn = conversation.prepare(desk(number), request, provider="gemini")
            request["contents"].append(gemini.models.generate_content(**turn.request).candidates[0].content)
            frames.append(turn.frame)
    prompt = json.dumps(mock.assert_sound(frame.digest for frame in frames)[-1]["body"]["systemInstruction"])
    assert prompt.count(json.dumps(blocking_client.legend())[1:40]) == 1
    assert ("Trade." in prompt) == (system is not None)
    assert frames[1].is_delta
    assert config.system_instruction == system


def test_append_reads_and_writes_langchains_own_messages(client):
    conversation, messages = client.conversation(), [HumanMessage("Trade.")]
    conversation.append(desk(0), messages)
    messages.append(AIMessage("", tool_calls=[{"id": "c1", "name": "quote", "args": {}}]))
    with pytest.raises(kernelframe.MessagesError, match=r"messages\[2\] has a tool call"):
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


def test_observe_names_what_it_takes(blocking_client):
    turn = blocking_client.conversation().prepare(desk(0), {"messages": []}, provider="anthropic")
    with pytest.raises(ValueError, match="pass the response's usage"):
        turn.observe({"id": "msg_1", "usage": {}})
