"""What every adapter does, through its framework and a provider's SDK, as the strict mock sees it."""

import json
from itertools import pairwise

import pytest

import kernelframe
from frameworks import GoogleADK, LangChain, LangChainMessages, OpenAIAgents, PydanticAI, talk
from support import kinds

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
UNTHINKING = {"thinking": False}  # OpenAI drops the reasoning after a transient frame, as docs/providers.md says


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
    thinking = UNTHINKING if model == RESPONSES else {}
    mock.script(*(reply | thinking for reply in (TWO_CALLS, {"text_tokens": 300}, TWO_CALLS, ANSWER)))
    talk(workers.of(kind, model, options=kernelframe.Options(policy="checkpointed", resume=True)), "one", "two")
    log = workers.assert_sound(4)
    if model == BINDS:
        assert kinds(log[-1]["frames"]) == "KDDD"
    elif model not in (GEMINI, BEDROCK):
        assert kinds(log[-1]["frames"]) == "KD"
    assert [entry["bill"]["read"] > last["bill"]["input"] - 40 for last, entry in pairwise(log)] == [True] * 3


@cases((LangChain, BINDS), (PydanticAI, BINDS), (GoogleADK, BINDS))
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
    mock.script(*(reply | UNTHINKING for reply in (TWO_CALLS, ANSWER) * 2))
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
