"""Each adapter on the providers' real SDKs and the strict mock. Each turn has a new agent and a new client."""

from itertools import pairwise

import pytest
from google.adk.agents import LiveRequestQueue
from pydantic_ai.capabilities import ModelFallback
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

import kernelframe
from frameworks import GoogleADK, LangChain, LangChainMessages, OpenAIAgents, PydanticAI, run, talk
from support import Mock, desk, kinds

BINDS, CLAUDE = "anthropic:claude-opus-5-5", "anthropic:claude-sonnet-4-6"
RESPONSES, CHAT = "openai-responses:gpt-5.6", "openai-chat:gpt-5.6"
GEMINI, BEDROCK = "gemini:gemini-3.8-flash", "bedrock:us.anthropic.claude-sonnet-4-6"
EVERY = [
    *((kind, model) for kind in (LangChain, PydanticAI) for model in (BINDS, CLAUDE, RESPONSES, CHAT, GEMINI, BEDROCK)),
    (LangChainMessages, BINDS),
    *((OpenAIAgents, model) for model in (RESPONSES, CHAT)),
    *((GoogleADK, model) for model in (GEMINI, BINDS, CLAUDE)),
]
TWO_CALLS, ANSWER = {"tool_calls": [{}, {}]}, {"text": "Noted."}
STATELESS = kernelframe.Options(policy="stateless_redraw")


def assert_cached(log):
    """Each request reads the one before from the cache, but for its frame and a provider's rounding."""
    unread = [last["bill"]["input"] - entry["bill"]["read"] for last, entry in pairwise(log)]
    assert max(unread) < 200, unread


def cases(*pairs):
    return pytest.mark.parametrize(("kind", "model"), pairs, ids=lambda value: getattr(value, "__name__", value))


@cases(*EVERY)
def test_with_no_option_frames_come_back_the_cache_holds_and_usage_is_counted(workers, mock, kind, model):
    mock.script(TWO_CALLS, {"text_tokens": 300}, TWO_CALLS, ANSWER)
    talk(workers.of(kind, model), "one")
    talk(workers.of(kind, model), "two", stream=True)
    log = workers.assert_sound(4)
    assert [kinds(entry["frames"])[-1] for entry in log] == list("KDDD")
    assert not any(entry["warnings"] for entry in log)
    assert_cached(log)
    assert [client.savings().turns for client in workers.clients] == [2, 2]


@cases(*((kind, model) for kind, model in EVERY if model in (CLAUDE, CHAT, BEDROCK)))
def test_a_transient_frame_vanishes_and_the_cache_holds(workers, mock, kind, model):
    mock.script(TWO_CALLS, {"text_tokens": 300}, TWO_CALLS, ANSWER)
    talk(workers.of(kind, model, options=STATELESS), "one", "two")
    log = workers.assert_sound(4)
    assert [kinds(entry["frames"]) for entry in log] == ["K"] * 4
    assert_cached(log)


@cases(*((kind, CLAUDE) for kind in (LangChain, PydanticAI, GoogleADK)))
def test_markers_can_be_turned_off(workers, mock, kind, model):
    talk(workers.of(kind, model, markers=False), "one")
    assert "cache_control" not in str(workers.assert_sound(2))


@cases(*((kind, "anthropic:my-deployment") for kind in (LangChain, PydanticAI, GoogleADK)))
def test_model_names_what_an_alias_stands_for(workers, mock, kind, model):
    mock.script(aliases={"my-deployment": "claude-sonnet-4-6"})
    talk(workers.of(kind, model, model="claude-sonnet-4-6", options=STATELESS), "one")
    assert kinds(workers.assert_sound(2)[-1]["frames"]) == "K"


@cases(*((kind, CLAUDE) for kind in (LangChain, PydanticAI, GoogleADK)), (OpenAIAgents, RESPONSES))
def test_an_approval_and_a_regenerated_answer(workers, mock, kind, model):
    mock.script({"tool_calls": [{}]}, ANSWER, {"text": "A poor answer."}, ANSWER)
    make = workers.of(kind, model, {"uses": "approvals"})
    talk(make, "one")
    run(make, lambda agent: agent.approve(True))
    talk(make, "two")
    run(make, lambda agent: agent.regenerate())
    log = workers.assert_sound(4)
    assert [kinds(entry["frames"])[-1] for entry in log] == list("KDDD")
    assert "A poor answer" not in str(log[-1]["body"])


def test_adks_summariser_is_shown_no_frame_and_a_keyframe_follows(workers, mock):
    mock.script(*[ANSWER] * 3)
    (summariser := Mock(f"{mock.url}/summariser")).script({"text": "Nothing happened."})
    talk(workers.of(GoogleADK, CLAUDE, {"uses": "summaries"}), "one", "two", "three")
    assert kinds(workers.assert_sound(3)[-1]["frames"]) == "K"
    assert "KERNEL" not in str(summariser.assert_sound())


@pytest.mark.parametrize(
    ("kind", "model", "frames"),
    [
        (PydanticAI, BINDS, "KD"),
        (LangChain, BINDS, "KDDD"),
    ],
)
def test_allow_system_gives_frames_that_anthropic_clears_if_the_framework_has_them(workers, kind, model, frames):
    options = kernelframe.Options(policy="checkpointed", resume=True)
    talk(workers.of(kind, model, options=options, allow_system=True), "one", "two")
    assert kinds(workers.assert_sound(4)[-1]["frames"]) == frames


OLD_GPT = "openai-responses:gpt-5.2"
THINKS = {"tool_calls": [{}], "thinking": True}
PENDING, SEARCHES = {"server_tool": "pending"}, {"uses": "server tools"}


@cases((PydanticAI, BINDS), (LangChain, BINDS))
def test_a_pending_server_tool_leaves_no_safe_place_for_a_changed_state(workers, mock, kind, model):
    mock.script(PENDING)
    with pytest.raises(kernelframe.NoSafePlaceError, match="server tool"):
        talk(workers.of(kind, model, SEARCHES), "one")
    workers.assert_sound(1)


@cases(*((kind, "openai-responses:gpt-5.5") for kind in (LangChain, PydanticAI, OpenAIAgents)))
def test_the_switch_that_keeps_reasoning_reaches_the_provider(workers, mock, kind, model):
    mock.script(THINKS, ANSWER)
    talk(workers.of(kind, model), "one")
    assert workers.assert_sound(2)[-1]["body"]["reasoning"]["context"] == "all_turns"


def test_where_reasoning_cannot_be_kept_the_loop_goes_on_with_a_warning(workers, mock, caplog):
    mock.script(THINKS, ANSWER)
    talk(workers.of(LangChain, OLD_GPT), "one")
    assert [(entry["refusal"], kinds(entry["frames"])) for entry in mock.log()] == [(None, "K"), (None, "KD")]
    assert "erases this model's reasoning" in caplog.text


@cases((LangChain, OLD_GPT), (PydanticAI, OLD_GPT), (OpenAIAgents, OLD_GPT))
def test_allow_system_puts_a_frame_inside_a_reasoning_loop(workers, mock, kind, model):
    mock.script(THINKS, ANSWER, ANSWER)
    talk(workers.of(kind, model, allow_system=True, options=kernelframe.Options(resume=True)), "one", "two")
    assert kinds(workers.assert_sound(3)[-1]["frames"]) == "KDD"


@pytest.mark.parametrize(
    ("kind", "settings", "newest"),
    [
        (LangChain, {"truncation": "auto"}, "KKKK"),
        (PydanticAI, {"openai_truncation": "auto"}, "KKKK"),
        (OpenAIAgents, {"truncation": "auto"}, "KKKK"),
        (LangChain, {"use_previous_response_id": True}, "KDDD"),
        (PydanticAI, {"openai_previous_response_id": "auto"}, "KDDD"),
    ],
)
def test_history_that_the_provider_may_drop_or_keeps(workers, mock, kind, settings, newest):
    mock.script(TWO_CALLS, ANSWER, TWO_CALLS, ANSWER)
    talk(workers.of(kind, RESPONSES, settings), "one", "two")
    assert "".join(kinds(entry["frames"])[-1] for entry in workers.assert_sound(4)) == newest


@cases(*((kind, "openai-chat:gemma-3-27b") for kind in (LangChain, PydanticAI, OpenAIAgents)))
def test_where_roles_alternate_the_frame_joins_the_users_message(workers, mock, kind, model):
    mock.script(ANSWER, ANSWER)
    talk(workers.of(kind, model, options=kernelframe.Options(policy="conversation_cached")), "one", "two")
    assert kinds(workers.assert_sound(2)[-1]["frames"]) == "KD"


@cases((PydanticAI, BINDS), (PydanticAI, CLAUDE))
@pytest.mark.parametrize(("policy", "stream"), [(None, True), ("checkpointed", False), ("stateless_redraw", True)])
def test_a_paused_turn_goes_on_with_the_frame_that_it_had(workers, mock, client, kind, model, policy, stream):
    mock.script(ANSWER, {"server_tool": "paused"}, ANSWER, ANSWER)
    options = kernelframe.Options(policy=policy, resume=True)
    talk(workers.of(kind, model, SEARCHES, options=options), "one", "two", "three", stream=stream)
    log = mock.assert_sound(client.keyframe(desk(turn)).digest for turn in (0, 1, 1, 3))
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


@cases((Fallback, BINDS), (FallbackCapability, RESPONSES))
def test_a_fallback_that_binds_loses_no_frame_and_is_cached(workers, mock, kind, model):
    mock.script(TWO_CALLS, ANSWER, TWO_CALLS, ANSWER)
    talk(workers.of(kind, model, options=STATELESS), "one", "two")
    assert all(entry["bill"]["read"] > 4096 for entry in workers.assert_sound(4)[1:])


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
    async def go_live(framework):
        async for _ in framework.agent.run_live(**framework.SESSION, live_request_queue=LiveRequestQueue()):
            pass

    with pytest.raises(ValueError, match="would not see the state"):
        run(workers.of(GoogleADK, GEMINI), go_live)
    assert mock.log() == []
