"""Nothing that a framework sends to a UI holds readable state, and stored frames still come back."""

import asyncio
import json

import agents
import pytest
from fastapi.encoders import jsonable_encoder
from google.adk.agents import RunConfig
from google.genai.types import Content, Part
from pydantic_ai import Agent
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.ui.ag_ui import AGUIAdapter
from pydantic_ai.ui.vercel_ai import VercelAIAdapter

from frameworks import THREAD, GoogleADK, LangChain, LangChainMessages, OpenAIAgents, PydanticAI, run, talk
from kernelframe import openai_agents
from kernelframe.pydantic_ai import KernelframeCapability
from support import desk, kinds

BINDS, RESPONSES = "anthropic:claude-opus-5-5", "openai-responses:gpt-5.6"
THINKING = [{"tool_calls": [{}], "thinking": True}, {"text": "Noted.", "thinking": True}]


def assert_unreadable(sent):
    assert "Noted." in repr(sent)
    assert "max_qty" not in repr(sent)
    assert "KERNEL" not in json.dumps(jsonable_encoder(sent))


@pytest.mark.parametrize("kind", [LangChain, LangChainMessages])
def test_langchains_streams(workers, mock, kind):
    mock.script(*THINKING)
    modes = ["values", "updates", "messages", "tasks", "checkpoints", "debug"]

    async def stream(framework):
        return list(framework.agent.stream({"messages": ["one"]}, THREAD, stream_mode=modes))

    events = run(workers.of(kind, BINDS), stream)
    assert_unreadable(events)
    if kind is LangChain:
        updates = [event["model"] for mode, event in events if mode == "updates" and "model" in event]
        assert [len(update["kernelframe"]) for update in updates] == [1, 1]
    workers.assert_sound(2)


@pytest.mark.parametrize("ui", [VercelAIAdapter, AGUIAdapter])
def test_pydantic_ais_ui_messages_and_a_history_that_comes_back_from_them(workers, mock, ui):
    mock.script(*THINKING * 2)
    make = workers.of(PydanticAI, BINDS)
    talk(make, "one", stream=True)
    framework = make()
    shown = ui.dump_messages(framework.history())
    assert_unreadable(shown)
    framework.save(ModelMessagesTypeAdapter.dump_json(ui.load_messages(shown)).decode())
    asyncio.run(framework.stack.aclose())
    talk(make, "two")
    assert kinds(workers.assert_sound(4)[-1]["frames"]) == "KD"


def test_pydantic_ais_error_for_a_filtered_answer(client):
    model = FunctionModel(lambda *_: ModelResponse([], finish_reason="content_filter"))
    agent = Agent(model, capabilities=[KernelframeCapability(client, lambda _: desk(0))])
    with pytest.raises(Exception, match=r"(?i)content.filter") as caught:
        asyncio.run(agent.run("go"))
    assert "max_qty" not in str(caught.value)


def test_the_agents_sdks_events_and_items(workers, mock):
    mock.script(*THINKING)

    async def stream(framework):
        result = agents.Runner.run_streamed(framework.agent, "one")
        events = [each async for each in result.stream_events() if each.type != "agent_updated_stream_event"]
        return result.to_input_list(), [each.item.raw_item for each in events if each.type == "run_item_stream_event"]

    assert_unreadable(run(workers.of(OpenAIAgents, RESPONSES), stream))


def test_adks_events(workers, mock):
    mock.script(*THINKING)

    async def stream(framework):
        message = Content(role="user", parts=[Part(text="one")])
        events = framework.agent.run_async(**framework.SESSION, new_message=message, run_config=RunConfig())
        return [event.model_dump_json() async for event in events]

    assert_unreadable(run(workers.of(GoogleADK, BINDS), stream))


@pytest.mark.parametrize("kind", [LangChainMessages, GoogleADK])
def test_with_another_secret_a_thread_goes_on_without_the_thinking_that_was_bound(workers, mock, caplog, kind):
    mock.script(*THINKING * 3)
    for secret in ("a" * 16, "b" * 16, "a" * 16):
        talk(workers.of(kind, BINDS, secret=secret), "go")
    assert [kinds(entry["frames"]) for entry in workers.assert_sound(6)] == ["K", "KD", "K", "KD", "KDD", "KDDD"]
    assert "the same secret" in caplog.text


def test_langchains_sealed_frames_open_only_for_their_own_thread(workers, mock):
    async def share(framework):
        history = framework.run({"messages": ["one"]})["messages"]
        framework.run({"messages": [*history, "two"]}, config={"configurable": {"thread_id": "another"}})

    run(workers.of(LangChainMessages, BINDS), share)
    assert kinds(workers.assert_sound(4)[-1]["frames"]) == "KD"


def test_the_agents_sdks_sealed_frames_open_only_for_their_own_thread(mock, client):
    mock.script(*[{"text": "Noted."}] * 3)

    async def share(framework):
        frames = openai_agents.KernelframeAdapter(client, lambda run: desk(len(mock.log()), run.context))
        agent = frames.attach(framework.agent, thread=lambda run: run.context)
        history = (await agents.Runner.run(agent, "one", context="alice")).to_input_list()
        for user in ("alice", "bob"):
            await agents.Runner.run(agent, [*history, {"role": "user", "content": "two"}], context=user)

    run(lambda: OpenAIAgents(mock.url, RESPONSES, None), share)
    assert ["alice" in json.dumps(entry["body"]) for entry in mock.log()] == [True, True, False]
    assert kinds(mock.log()[1]["frames"]) == "KD"
