"""Times a step of each framework with and without its adapter, through a real SDK to a server that answers at once.

Each turn of the history is a question, a frame and an answer. The agent with no adapter has the frames as the user's
words, so both send the same text. The two take turns, and medians are reported.
"""

import argparse
import asyncio
import gc
import json
import sys
from collections.abc import Awaitable, Callable
from importlib import import_module
from statistics import median
from time import perf_counter
from typing import Any
from uuid import uuid4

from agents import Runner
from google.adk.events import Event, EventActions
from google.genai.types import Content, Part
from langchain_core.messages import AIMessage, HumanMessage
from programs import ROOT, server
from pydantic_ai.messages import ModelRequest, ModelResponse, TextPart, UserPromptPart
from quick_provider import TALK, quick_provider

import kernelframe
from kernelframe._kept import KEY, Kept

sys.path.append(str(ROOT / "sdk/python/tests"))
frameworks = import_module("frameworks")  # the agents that the tests drive
STATES = [json.loads(line) for line in (ROOT / "examples/traces/day.jsonl").read_text().splitlines()]
STEPS = 4  # from one history, after a first that opens the stream and is not timed

Step = Callable[[list[str]], Awaitable[None]]
"""Says these texts to the agent, which goes on from its last step."""


def kept(text: str, form: str = "user") -> Kept:
    return Kept(text=text, form=form, before=0, conversation="bench")


async def langchain(framework: Any, frames: list[str], has_adapter: bool) -> Step:
    history: list[Any] = []
    for text in frames:
        if has_adapter:
            history += [HumanMessage(TALK), AIMessage(TALK, response_metadata={KEY: kept(text)})]
        else:
            history += [HumanMessage(TALK), HumanMessage(text), AIMessage(TALK)]

    async def step(texts: list[str]) -> None:
        history[:] = framework.agent.invoke({"messages": [*history, *texts]})["messages"]

    return step


async def pydantic_ai(framework: Any, frames: list[str], has_adapter: bool) -> Step:
    history: list[Any] = []
    for text in frames:
        history += [ModelRequest([UserPromptPart(TALK), UserPromptPart(text)]), ModelResponse([TextPart(TALK)])]
    settings = {} if has_adapter else {"cache": True}  # which the adapter turns on

    async def step(texts: list[str]) -> None:
        history[:] = (await framework.agent.run(texts, message_history=history, model_settings=settings)).all_messages()

    return step


async def openai_agents(framework: Any, frames: list[str], has_adapter: bool) -> Step:
    history: list[Any] = []
    for text in frames:
        question, answer = {"role": "user", "content": TALK}, {"role": "assistant", "content": TALK}
        if has_adapter:
            history += [question, {**answer, "provider_data": {KEY: kept(text)}}]
        else:
            history += [question, {"role": "user", "content": text}, answer]

    async def step(texts: list[str]) -> None:
        asked: list[Any] = [*history, *({"role": "user", "content": text} for text in texts)]
        history[:] = (await Runner.run(framework.agent, asked)).to_input_list()

    return step


async def google_adk(framework: Any, frames: list[str], has_adapter: bool) -> Step:
    sessions = framework.agent.session_service
    session = await sessions.create_session(app_name="desk", user_id="u1")
    for text in frames:
        question = Content(role="user", parts=[Part(text=each) for each in ([TALK] if has_adapter else [TALK, text])])
        delta: Any = {f"{KEY}:frame": {**kept(text, "part"), "id": uuid4().hex}} if has_adapter else {}
        answer = Content(role="model", parts=[Part(text=TALK)])
        await sessions.append_event(session, Event(author="user", content=question))
        await sessions.append_event(
            session, Event(author="desk", content=answer, actions=EventActions(state_delta=delta))
        )

    async def step(texts: list[str]) -> None:
        message = Content(role="user", parts=[Part(text=text) for text in texts])
        async for _ in framework.agent.run_async(user_id="u1", session_id=session.id, new_message=message):
            pass

    return step


CASES = (
    (frameworks.LangChainMessages, "anthropic:claude-sonnet-4-6", langchain),
    (frameworks.PydanticAI, "anthropic:claude-sonnet-4-6", pydantic_ai),
    (frameworks.OpenAIAgents, "openai-responses:gpt-5.6", openai_agents),
    (frameworks.GoogleADK, "gemini:gemini-3-pro", google_adk),
)


async def measure(client: kernelframe.Client, url: str, case: Any, size: int, rounds: int) -> tuple[float, float]:
    """The time of a step alone, and what the adapter adds to it."""
    kind, model, start = case
    wake = turns = size // 3 - STEPS // 2 - 1  # so that the timed steps have about size messages
    with client.conversation() as conversation:
        frames: list[str] = []
        for each in range(turns + 1 + STEPS):
            frames.append(conversation.frame(STATES[each % len(STATES)], frames).text)
    adapter = {
        "client": client,
        "state": lambda _: STATES[wake % len(STATES)],
        "options": kernelframe.Options(resume=True),
    }
    alone, added = [], []
    async with kind(url, model, None, tools=[]) as bare, kind(url, model, adapter, tools=[]) as framed:
        for _ in range(rounds):
            steps = await start(bare, frames[:turns], False), await start(framed, frames[:turns], True)
            for wake in range(turns, len(frames)):
                times = [0.0, 0.0]
                for arm in (wake % 2, 1 - wake % 2):
                    gc.collect()  # or one agent pays for the other's garbage
                    before = perf_counter()
                    await steps[arm]([TALK] if arm else [TALK, frames[wake]])
                    times[arm] = perf_counter() - before
                if wake > turns:
                    alone.append(times[0])
                    added.append(times[1] - times[0])
    return median(alone), median(added)


async def main(rounds: int) -> None:
    gc.freeze()
    print("| Framework | Messages | Step alone, ms | The adapter adds, ms | Ratio |\n" + "|---" * 5 + "|")
    with server() as addr, kernelframe.Client(addr) as client, quick_provider() as url:
        for case in CASES:
            for size in (20, 2000):
                alone, added = await measure(client, url, case, size, rounds * 8 if size < 100 else rounds)
                row = f"{case[2].__name__} | {size} | {alone * 1e3:.1f} | {added * 1e3:.2f} | {added / alone:.2f}"
                print(f"| {row} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2, help=f"of {STEPS} steps on the long history")
    asyncio.run(main(parser.parse_args().rounds))
