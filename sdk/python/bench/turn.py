"""Times a turn at 20 and at 2,000 messages, on a lasting conversation with the private server. Medians are reported.

For an adapter, it is the time that it adds to its framework's step, on a model that answers at once.
"""

import asyncio
import gc
import json
import logging
from collections.abc import Awaitable, Callable
from itertools import count
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any
from uuid import uuid4

import agents
import pydantic_ai
from google.adk.agents import LlmAgent
from google.adk.events import Event
from google.adk.models import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai.types import Content, Part
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import FakeListChatModel
from langchain_core.messages import AIMessage, HumanMessage
from openai.types.responses import ResponseOutputMessage, ResponseOutputText
from pydantic_ai.messages import ModelRequest, ModelResponse, TextPart, UserPromptPart
from pydantic_ai.models.function import FunctionModel

import kernelframe
from kernelframe import google_adk, openai_agents
from kernelframe.langchain import KernelframeMiddleware
from kernelframe.pydantic_ai import KernelframeCapability

TALK = "The desk is quiet and the limits are respected, so I will hold the positions and look again. " * 2
TRACE = Path(__file__).parents[3] / "examples/traces/day.jsonl"
STATES = [json.loads(line) for line in TRACE.read_text().splitlines()]
Frames = tuple[kernelframe.Client, Callable[[Any], object]] | None
Step = Callable[[], Awaitable[None]]


async def prepare(frames: Frames, turns: int) -> Step:
    question, answer = {"role": "user", "content": TALK}, {"role": "assistant", "content": TALK}
    messages = [dict(message) for _ in range(turns) for message in (question, answer)]
    request = {"model": "claude-sonnet-4-6", "system": TALK * 40, "messages": messages}
    conversation = frames and frames[0].conversation()

    async def step() -> None:
        messages.append(dict(question))
        if frames and conversation:
            conversation.prepare(frames[1](None), request, provider="anthropic")
        messages.append(dict(answer))

    return step


async def langchain(frames: Frames, turns: int) -> Step:
    history: list[Any] = [kind(TALK) for _ in range(turns) for kind in (HumanMessage, AIMessage)]
    middleware = [KernelframeMiddleware(*frames)] if frames else []
    agent: Any = create_agent(FakeListChatModel(responses=[TALK]), middleware=middleware)

    async def step() -> None:
        history[:] = agent.invoke({"messages": [*history, TALK]})["messages"]

    return step


async def pydantic(frames: Frames, turns: int) -> Step:
    history: list[Any] = []
    for _ in range(turns):
        history += ModelRequest([UserPromptPart(TALK)]), ModelResponse([TextPart(TALK)])
    model = FunctionModel(lambda *_: ModelResponse([TextPart(TALK)], usage=pydantic_ai.RequestUsage(output_tokens=1)))
    agent = pydantic_ai.Agent(model, capabilities=[KernelframeCapability(*frames)] if frames else [])

    async def step() -> None:
        history[:] = (await agent.run(TALK, message_history=history)).all_messages()

    return step


async def agents_sdk(frames: Frames, turns: int) -> Step:
    class Quick(agents.Model):
        async def get_response(self, *_: Any, **__: Any) -> agents.ModelResponse:
            text = ResponseOutputText(type="output_text", text=TALK, annotations=[])
            item = ResponseOutputMessage(
                id=uuid4().hex, type="message", role="assistant", status="completed", content=[text]
            )
            return agents.ModelResponse([item], agents.Usage(), None)

        def stream_response(self, *_: Any, **__: Any) -> Any:
            raise NotImplementedError

    history: list[Any] = [{"role": role, "content": TALK} for _ in range(turns) for role in ("user", "assistant")]
    agent = agents.Agent[Any]("desk", model=Quick())
    if frames:
        openai_agents.KernelframeAdapter(*frames).attach(agent)

    async def step() -> None:
        history[:] = (await agents.Runner.run(agent, [*history, {"role": "user", "content": TALK}])).to_input_list()

    return step


async def adk(frames: Frames, turns: int) -> Step:
    class Quick(BaseLlm):
        async def generate_content_async(self, *_: Any, **__: Any) -> Any:
            yield LlmResponse(content=Content(role="model", parts=[Part(text=TALK)]))

    agent = LlmAgent(name="desk", model=Quick(model="quick"))
    runner = InMemoryRunner(google_adk.KernelframeAdapter(*frames).attach(agent) if frames else agent)
    session = await runner.session_service.create_session(app_name=runner.app_name, user_id="u1")
    for author, role in [("user", "user"), ("desk", "model")] * turns:
        event = Event(author=author, content=Content(role=role, parts=[Part(text=TALK)]))
        await runner.session_service.append_event(session, event)

    async def step() -> None:
        message = Content(role="user", parts=[Part(text=TALK)])
        async for _ in runner.run_async(user_id="u1", session_id=session.id, new_message=message):
            pass

    return step


async def measure(client: kernelframe.Client, start: Any, size: int, rounds: int) -> tuple[float, float]:
    """The time of a step alone, and what kernelframe adds. The two take turns, so that both meet the same machine."""
    alone, added, turn = [], [], count()
    for _ in range(rounds):
        frames = client, lambda _: STATES[next(turn) % len(STATES)]
        steps = await start(None, size // 2 - 4), await start(frames, size // 2 - 4)
        gc.collect()
        for number in range(8):
            times = []
            for step in steps:
                before = perf_counter()
                await step()
                times.append(perf_counter() - before)
            if number:  # the first opens the stream
                alone.append(times[0])
                added.append(times[1] - times[0])
    return median(alone), median(added)


async def main() -> None:
    agents.set_tracing_disabled(True)
    logging.getLogger("google_adk").setLevel(logging.ERROR)  # the quick model reports no usage
    gc.disable()  # or one agent pays for the other's garbage
    gc.freeze()
    print("| Through | Messages | Step alone, ms | kernelframe adds, ms |\n|---|--:|--:|--:|")
    with kernelframe.Client() as client:
        for start in (prepare, langchain, pydantic, agents_sdk, adk):
            for size in (20, 2000):
                alone, added = await measure(client, start, size, 10 if size == 20 or start is prepare else 2)
                print(f"| {start.__name__} | {size:,} | {alone * 1e3:.1f} | {added * 1e3:.2f} |", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
