"""What every adapter does, through its framework and a provider's SDK, as the strict mock sees it."""

import json
from itertools import pairwise

import pytest
from google.adk.tools import FunctionTool
from google.genai.types import FunctionResponse, Part
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.language_models.fake_chat_models import FakeListChatModel
from pydantic_ai.capabilities import NativeTool, ProcessHistory
from pydantic_ai.messages import ModelRequest, UserPromptPart
from pydantic_ai.native_tools import WebSearchTool

import kernelframe
from frameworks import GoogleADK, LangChain, LangChainMessages, OpenAIAgents, PydanticAI, quote, talk
from support import desk, kinds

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


@cases(*EVERY)
def test_a_new_process_for_each_turn_keeps_its_deltas_and_its_cache(workers, mock, kind, model):
    mock.script(TWO_CALLS, ANSWER, ANSWER, TWO_CALLS, ANSWER)
    make = workers.of(kind, model, options=kernelframe.Options(resume=True))
    talk(make, "one", "two")
    talk(make, "three", stream=model != BEDROCK)
    log = workers.assert_sound(5)
    assert kinds(log[-1]["frames"]) == "KDDDD"
    assert [entry["bill"]["read"] >= last["bill"]["input"] for last, entry in pairwise(log)] == [True] * 4
    assert json.dumps(log[-1]["body"]).count(json.dumps(workers.legend.strip())[1:40]) == 1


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
PENDING = {"server_tool": "pending"}
NO_PLACE = pytest.mark.parametrize(
    ("kind", "model", "reply"),
    [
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
        talk(workers.of(kind, model), "one")
    workers.assert_sound(1)


@NO_PLACE
@pytest.mark.parametrize("cure", [{"allow_stale": True}, {"state": lambda _: {"turn": 0}}], ids=["stale", "unchanged"])
def test_with_no_safe_place_the_loop_can_go_on_with_no_frame(workers, mock, kind, model, reply, cure):
    mock.script(reply, ANSWER, ANSWER)
    talk(workers.of(kind, model, **cure), "one", "two")
    assert [len(entry["frames"]) for entry in mock.assert_sound()] == [1, 1, 2]


@cases((LangChain, OLD_GPT), (PydanticAI, OLD_GPT), (OpenAIAgents, OLD_GPT))
def test_allow_system_puts_a_frame_inside_a_reasoning_loop(workers, mock, kind, model):
    mock.script(THINKS, ANSWER, ANSWER)
    talk(workers.of(kind, model, allow_system=True, options=kernelframe.Options(resume=True)), "one", "two")
    assert kinds(workers.assert_sound(3)[-1]["frames"]) == "KDD"


@cases((LangChain, BINDS), (PydanticAI, BINDS))
def test_a_finished_server_tool_is_no_obstacle(workers, mock, kind, model):
    mock.script({"server_tool": "done", "tool_calls": [{}]}, ANSWER)
    talk(workers.of(kind, model), "one")
    workers.assert_sound(2)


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


RESUME = kernelframe.Options(resume=True)
SUMMARY = "Nothing happened."


def summarise(messages):
    """Pydantic AI's way: a function that replaces all before the prompt "three"."""
    for index, message in enumerate(messages):
        if index > 1 and any(getattr(part, "content", None) == "three" for part in message.parts):
            return [ModelRequest([UserPromptPart(SUMMARY)]), *messages[index:]]
    return messages


@cases(*((kind, model) for kind in (LangChain, LangChainMessages, PydanticAI) for model in (BINDS, RESPONSES)))
def test_a_summary_gives_a_keyframe_and_then_deltas(workers, mock, kind, model):
    mock.script(TWO_CALLS, *[ANSWER] * 4)
    writer = FakeListChatModel(responses=[SUMMARY])
    middleware = SummarizationMiddleware(writer, trigger=("messages", 8), keep=("messages", 1))
    others = [ProcessHistory(summarise) if kind is PydanticAI else middleware]
    talk(workers.of(kind, model, {"others": others}, options=RESUME), "one", "two", "three", "four")
    log = workers.assert_sound(5)
    assert [kinds(entry["frames"]) for entry in log] == ["K", "KD", "KDD", "K", "KD"]
    assert SUMMARY in json.dumps(log[-1]["body"])


@cases(*((kind, model) for kind in (LangChain, PydanticAI) for model in (BINDS, RESPONSES)), (OpenAIAgents, RESPONSES))
def test_a_providers_summary_gives_a_keyframe_and_then_deltas(workers, mock, kind, model):
    mock.script(ANSWER, ANSWER | {"compaction": SUMMARY}, ANSWER, ANSWER)
    beta = {"betas": ["compact-2026-01-12"]} if (kind, model) == (LangChain, BINDS) else {}
    talk(workers.of(kind, model, beta, options=RESUME), "one", "two", "three", "four")
    assert [kinds(entry["frames"]) for entry in workers.assert_sound(4)] == ["K", "KD", "K", "KD"]


@cases((GoogleADK, GEMINI), (GoogleADK, BINDS))
def test_adks_summary_is_written_without_frames_and_gives_a_keyframe(workers, mock, blocking_client, kind, model):
    # ADK sends the summariser's own thinking back, which a model that binds refuses, with or without frames.
    mock.script(ANSWER, ANSWER, ANSWER, {"text": SUMMARY, "thinking": False}, ANSWER, ANSWER)
    talk(workers.of(kind, model, {"summarise_every": 3}, options=RESUME), "one", "two", "three", "four", "five")
    log = mock.assert_sound("" if turn == 3 else blocking_client.keyframe(desk(turn)).digest for turn in range(6))
    assert [kinds(entry["frames"]) for entry in log] == ["K", "KD", "KDD", "", "K", "KD"]
    assert "KERNEL" not in json.dumps(log[3]["body"])
    assert SUMMARY in json.dumps(log[-1]["body"])


@cases((GoogleADK, GEMINI), (GoogleADK, BINDS))
@pytest.mark.parametrize("confirmed", [True, False])
def test_an_approval_in_another_process_keeps_adks_deltas(workers, mock, kind, model, confirmed):
    mock.script({"tool_calls": [{}]}, ANSWER, ANSWER)
    make = workers.of(kind, model, {"tools": [FunctionTool(quote, require_confirmation=True)]}, options=RESUME)
    [_, ask] = [call for event in talk(make, "one") for call in event.get_function_calls()]
    talk(make, Part(function_response=FunctionResponse(id=ask.id, name=ask.name, response={"confirmed": confirmed})))
    talk(make, "two")
    log = workers.assert_sound(3)
    assert kinds(log[-1]["frames"]) == "KDD"
    assert (quote() in json.dumps(log[1]["body"])) == confirmed


SEARCHES = {"others": [NativeTool(WebSearchTool())]}  # Pydantic AI ignores the call of a server tool that it lacks


@cases((PydanticAI, BINDS), (PydanticAI, CLAUDE))
@pytest.mark.parametrize("policy", [None, "checkpointed", "stateless_redraw"])
@pytest.mark.parametrize("stream", [False, True])
def test_a_paused_turn_goes_on_with_the_frame_that_it_had(workers, mock, blocking_client, kind, model, policy, stream):
    mock.script(ANSWER, {"server_tool": "paused"}, ANSWER, ANSWER)
    options = kernelframe.Options(policy=policy, resume=True) if policy else RESUME
    talk(workers.of(kind, model, SEARCHES, options=options), "one", "two", "three", stream=stream)
    log = mock.assert_sound(blocking_client.keyframe(desk(turn)).digest for turn in (0, 1, 1, 3))
    assert log[2]["frames"] == log[1]["frames"]
    assert log[2]["body"]["messages"][-1]["content"][-1]["type"] == "server_tool_use"


@pytest.mark.parametrize("stream", [False, True])
def test_pydantic_ai_has_no_safe_place_while_a_server_tool_is_pending(workers, mock, stream):
    mock.script(PENDING)
    with pytest.raises(kernelframe.NoSafePlaceError, match="server tool"):
        talk(workers.of(PydanticAI, BINDS, SEARCHES), "one", stream=stream)
    workers.assert_sound(1)


@pytest.mark.parametrize("cure", [{"allow_stale": True}, {"state": lambda _: {"turn": 0}}], ids=["stale", "unchanged"])
def test_pydantic_ai_can_go_on_with_no_frame_while_a_server_tool_is_pending(workers, mock, cure):
    mock.script(PENDING, ANSWER, ANSWER)
    talk(workers.of(PydanticAI, BINDS, SEARCHES, **cure), "one", "two")
    log = mock.assert_sound()
    assert [len(entry["frames"]) for entry in log] == [1, 1, 2]
    assert "server_tool_use" in json.dumps(log[1]["body"])
