"""The adapters under other policies and on other models than in test_grid.py, as the strict mock sees them."""

import asyncio
from itertools import pairwise

import pytest
from google.adk.agents import LiveRequestQueue
from pydantic_ai.capabilities import ModelFallback
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

import kernelframe
from frameworks import GoogleADK, LangChain, LangChainMessages, OpenAIAgents, PydanticAI, talk
from support import Mock, desk, kinds

BINDS, CLAUDE = "anthropic:claude-opus-5-5", "anthropic:claude-sonnet-4-6"
RESPONSES, CHAT = "openai-responses:gpt-5.6", "openai-chat:gpt-5.6"
GEMINI, BEDROCK = "gemini:gemini-3-pro", "bedrock:us.anthropic.claude-sonnet-4-6"
EVERY = [
    *((kind, model) for kind in (LangChain, PydanticAI) for model in (BINDS, CLAUDE, RESPONSES, CHAT, GEMINI, BEDROCK)),
    (LangChainMessages, BINDS),
    *((OpenAIAgents, model) for model in (RESPONSES, CHAT)),
    *((GoogleADK, model) for model in (GEMINI, BINDS, CLAUDE)),
]
TWO_CALLS, ANSWER = {"tool_calls": [{}, {}]}, {"text": "Noted."}


def cases(*pairs):
    return pytest.mark.parametrize(("kind", "model"), pairs, ids=lambda value: getattr(value, "__name__", value))


@cases(
    (LangChain, BINDS), (LangChainMessages, BINDS), (PydanticAI, BINDS), (OpenAIAgents, RESPONSES), (GoogleADK, BINDS)
)
def test_without_resume_a_new_process_sends_a_keyframe_and_loses_no_frame(workers, kind, model):
    talk(workers.of(kind, model), "one", "two", stream=True)
    assert kinds(workers.assert_sound(4)[-1]["frames"]) == "KDKD"


@cases(*EVERY)
def test_checkpointed_frames_vanish_only_where_they_may_and_the_cache_holds(workers, mock, kind, model):
    mock.script(TWO_CALLS, {"text_tokens": 300}, TWO_CALLS, ANSWER)
    talk(workers.of(kind, model, options=kernelframe.Options(policy="checkpointed", resume=True)), "one", "two")
    log = workers.assert_sound(4)
    if model in (BINDS, RESPONSES):
        assert kinds(log[-1]["frames"]) == "KDDD"
    elif model not in (GEMINI, BEDROCK):
        assert kinds(log[-1]["frames"]) == "KD"
    assert [entry["bill"]["read"] > last["bill"]["input"] - 40 for last, entry in pairwise(log)] == [True] * 3


@cases(
    *((kind, BINDS) for kind in (LangChain, PydanticAI, GoogleADK)),
    *((kind, RESPONSES) for kind in (LangChain, PydanticAI, OpenAIAgents)),
)
def test_stateless_keyframes_stay_where_thinking_binds(workers, kind, model):
    talk(workers.of(kind, model, options=kernelframe.Options(policy="stateless_redraw")), "one", "two")
    assert kinds(workers.assert_sound(4)[-1]["frames"]) == "KKKK"


@pytest.mark.parametrize(
    ("kind", "model", "frames"),
    [
        (PydanticAI, BINDS, "KD"),
        (PydanticAI, "anthropic:claude-sonnet-5-5", "KDDD"),
        (LangChain, BINDS, "KDDD"),
        (GoogleADK, BINDS, "KDDD"),
    ],
)
def test_allow_system_gives_frames_that_anthropic_clears_if_the_framework_has_them(workers, kind, model, frames):
    options = kernelframe.Options(policy="checkpointed", resume=True)
    talk(workers.of(kind, model, options=options, allow_system=True), "one", "two")
    assert kinds(workers.assert_sound(4)[-1]["frames"]) == frames


OLD_GPT = "openai-responses:gpt-5.2"
THINKS = {"tool_calls": [{}], "thinking": True}
PENDING, SEARCHES = {"server_tool": "pending"}, {"uses": "server tools"}
NO_PLACE = pytest.mark.parametrize(
    ("kind", "model", "reply"),
    [
        (PydanticAI, BINDS, PENDING),
        (LangChain, BINDS, PENDING),
        (LangChain, OLD_GPT, THINKS),
        (PydanticAI, OLD_GPT, THINKS),
        (OpenAIAgents, OLD_GPT, THINKS),
        (PydanticAI, "openai-chat:Qwen/Qwen3-32B", THINKS),
        (OpenAIAgents, "openai-chat:mistral-large-2411", TWO_CALLS),
    ],
)


@NO_PLACE
def test_with_no_safe_place_a_changed_state_is_an_error(workers, mock, kind, model, reply):
    mock.script(reply)
    with pytest.raises(kernelframe.NoSafePlaceError):
        talk(workers.of(kind, model, SEARCHES if reply is PENDING else None), "one")
    workers.assert_sound(1)


@NO_PLACE
@pytest.mark.parametrize("cure", [{"allow_stale": True}, {"state": lambda _: {"turn": 0}}], ids=["stale", "unchanged"])
def test_with_no_safe_place_the_loop_can_go_on_with_no_frame(workers, mock, kind, model, reply, cure):
    mock.script(reply, ANSWER, ANSWER)
    talk(workers.of(kind, model, SEARCHES if reply is PENDING else None, **cure), "one", "two")
    assert [len(entry["frames"]) for entry in mock.assert_sound()] == [1, 1, 2]


@cases((LangChain, OLD_GPT), (PydanticAI, OLD_GPT), (OpenAIAgents, OLD_GPT))
def test_allow_system_puts_a_frame_inside_a_reasoning_loop(workers, mock, kind, model):
    mock.script(THINKS, ANSWER, ANSWER)
    talk(workers.of(kind, model, allow_system=True, options=kernelframe.Options(resume=True)), "one", "two")
    assert kinds(workers.assert_sound(3)[-1]["frames"]) == "KDD"


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (LangChain, {"truncation": "auto"}),
        (LangChain, {"use_previous_response_id": True}),
        (PydanticAI, {"openai_truncation": "auto"}),
        (PydanticAI, {"openai_previous_response_id": "auto"}),
        (OpenAIAgents, {"truncation": "auto"}),
    ],
)
def test_unseen_history_gets_keyframes(workers, mock, kind, settings):
    mock.script(TWO_CALLS, ANSWER, TWO_CALLS, ANSWER)
    talk(workers.of(kind, RESPONSES, settings, options=kernelframe.Options(resume=True)), "one", "two")
    assert all(kinds(entry["frames"]).endswith("K") for entry in workers.assert_sound(4))


@cases(*((kind, "openai-chat:gemma-3-27b") for kind in (LangChain, PydanticAI, OpenAIAgents)))
def test_where_roles_alternate_the_frame_joins_the_users_message(workers, mock, kind, model):
    mock.script(ANSWER, ANSWER)
    talk(workers.of(kind, model, options=kernelframe.Options(resume=True)), "one", "two")
    assert kinds(workers.assert_sound(2)[-1]["frames"]) == "KD"


@cases((LangChain, CHAT), (PydanticAI, CHAT), (OpenAIAgents, RESPONSES), (GoogleADK, GEMINI))
@pytest.mark.parametrize("stream", [False, True])
def test_usage_reaches_the_client(workers, mock, monkeypatch, kind, model, stream):
    seen = []
    monkeypatch.setattr(kernelframe.Conversation, "_observer", lambda *_, **__: seen.append)
    talk(workers.of(kind, model), "one", stream=stream)
    assert seen == [(entry["bill"]["input"], entry["bill"]["read"]) for entry in mock.assert_sound()]


@cases((PydanticAI, BINDS), (PydanticAI, CLAUDE))
@pytest.mark.parametrize(("policy", "stream"), [(None, True), ("checkpointed", False), ("stateless_redraw", True)])
def test_a_paused_turn_goes_on_with_the_frame_that_it_had(workers, mock, blocking_client, kind, model, policy, stream):
    mock.script(ANSWER, {"server_tool": "paused"}, ANSWER, ANSWER)
    options = kernelframe.Options(policy=policy, resume=True)
    talk(workers.of(kind, model, SEARCHES, options=options), "one", "two", "three", stream=stream)
    log = mock.assert_sound(blocking_client.keyframe(desk(turn)).digest for turn in (0, 1, 1, 3))
    assert log[2]["frames"] == log[1]["frames"]
    assert log[2]["body"]["messages"][-1]["content"][-1]["type"] == "server_tool_use"


class Fallback(PydanticAI):
    """Tries a model whose server fails every request, and then its own."""

    def first(self):
        down = Mock(f"{self.url}/down")
        down.script(*[{"status": 500}] * 4)
        return OpenAIChatModel("gpt-4o", provider=OpenAIProvider(openai_client=self.sdk("openai-chat", down.url)))

    def model(self):
        return FallbackModel(self.first(), super().model())


class FallbackCapability(Fallback):
    def model(self):
        return self.first()

    def capabilities(self):
        return [ModelFallback(PydanticAI.model(self))]


@cases(*((kind, model) for kind in (Fallback, FallbackCapability) for model in (BINDS, RESPONSES)))
@pytest.mark.parametrize("policy", ["checkpointed", "stateless_redraw"])
def test_a_fallback_that_binds_loses_no_frame_and_is_cached(workers, mock, kind, model, policy):
    mock.script(TWO_CALLS, ANSWER, TWO_CALLS, ANSWER)
    talk(workers.of(kind, model, options=kernelframe.Options(policy=policy, resume=True)), "one", "two")
    assert all(entry["bill"]["read"] > 4096 for entry in workers.assert_sound(4)[1:])


@cases((Fallback, OLD_GPT), (FallbackCapability, OLD_GPT))
def test_a_fallback_keeps_the_reasoning_of_its_tool_loop(workers, mock, kind, model):
    mock.script(THINKS)
    with pytest.raises(kernelframe.NoSafePlaceError, match="reasoning"):
        talk(workers.of(kind, model), "one")
    workers.assert_sound(1)


@pytest.mark.parametrize(
    ("settings", "provider", "frames"),
    [({}, "openai-chat", "KD"), ({"output_version": "responses/v1"}, "openai-responses", "KDDD")],
)
def test_chatopenai_may_choose_its_own_api(workers, settings, provider, frames):
    options = kernelframe.Options(policy="checkpointed", resume=True)
    talk(workers.of(LangChain, CHAT, {"use_responses_api": None, **settings}, options=options), "one", "two")
    last = workers.assert_sound(4)[-1]
    assert (last["provider"], kinds(last["frames"])) == (provider, frames)


def test_adks_whole_session_state_is_sent_without_our_frame(workers, mock):
    talk(workers.of(GoogleADK, GEMINI, state=lambda context: context.state.to_dict() | desk(0)), "one")
    first, second = mock.assert_sound()
    assert second["kernel"] == first["kernel"]


def test_a_live_run_of_adk_is_refused_since_it_would_have_no_state(workers, mock):
    async def run():
        async with workers.of(GoogleADK, GEMINI)() as framework:
            async for _ in framework.agent.run_live(**framework.SESSION, live_request_queue=LiveRequestQueue()):
                pass

    with pytest.raises(ValueError, match="would not see the state"):
        asyncio.run(run())
    assert mock.log() == []


@cases(*((kind, "openai-chat:llama3.2:3b") for kind in (LangChain, PydanticAI, OpenAIAgents)))
def test_ollama_never_loses_the_keyframe(workers, mock, kind, model):
    mock.script(*[{"text_tokens": 1500}] * 10, context_tokens=12_000)

    async def run():
        async with workers.of(kind, model)() as agent:
            for _ in range(10):
                await agent.say("Go on.")

    asyncio.run(run())
    assert workers.assert_sound(10)[-1]["truncated"]
