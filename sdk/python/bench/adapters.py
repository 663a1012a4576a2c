"""Times a step of each framework with and without its adapter, through a provider's SDK to the strict mock.

The history is a chat that has no frames when the timing starts. The two agents take turns, and medians are reported.
"""

import argparse
import asyncio
import subprocess
import sys
from collections.abc import Awaitable, Callable
from importlib import import_module
from itertools import count
from statistics import median
from time import perf_counter
from typing import Any
from uuid import uuid4

from agents import Runner
from google.adk.events import Event
from google.genai.types import Content, Part
from langchain_core.messages import AIMessage, HumanMessage
from programs import ROOT, server
from pydantic_ai.messages import ModelRequest, ModelResponse, TextPart, UserPromptPart
from turn import TALK

import kernelframe

sys.path.append(str(ROOT / "sdk/python/tests"))
frameworks = import_module("frameworks")  # the agents that the tests drive
WARM_UP = 2

Step = Callable[[], Awaitable[None]]


async def langchain(framework: Any, size: int) -> Step:
    history = [kind(TALK) for _ in range(size // 2) for kind in (HumanMessage, AIMessage)]

    async def step() -> None:
        history[:] = framework.agent.invoke({"messages": [*history, "Go on."]})["messages"]

    return step


async def pydantic_ai(framework: Any, size: int) -> Step:
    pairs = ((ModelRequest([UserPromptPart(TALK)]), ModelResponse([TextPart(TALK)])) for _ in range(size // 2))
    history = [message for pair in pairs for message in pair]

    async def step() -> None:
        history[:] = (await framework.agent.run("Go on.", message_history=history)).all_messages()

    return step


async def openai_agents(framework: Any, size: int) -> Step:
    history: list[Any] = [{"role": role, "content": TALK} for _ in range(size // 2) for role in ("user", "assistant")]

    async def step() -> None:
        asked: list[Any] = [*history, {"role": "user", "content": "Go on."}]
        history[:] = (await Runner.run(framework.agent, asked)).to_input_list()

    return step


async def google_adk(framework: Any, size: int) -> Step:
    sessions = framework.agent.session_service
    session = await sessions.create_session(app_name="desk", user_id="u1", session_id="s1")
    for author, role in (("user", "user"), ("desk", "model")) * (size // 2):
        await sessions.append_event(session, Event(author=author, content=Content(role=role, parts=[Part(text=TALK)])))

    async def step() -> None:
        await framework.say("Go on.")

    return step


CASES = (
    (frameworks.LangChainMessages, "anthropic:claude-sonnet-4-6", langchain),
    (frameworks.PydanticAI, "anthropic:claude-sonnet-4-6", pydantic_ai),
    (frameworks.OpenAIAgents, "openai-responses:gpt-5.6", openai_agents),
    (frameworks.GoogleADK, "gemini:gemini-3-pro", google_adk),
)


async def measure(steps: list[Step], turns: int) -> list[float]:
    times: list[list[float]] = [[], []]
    for turn in range(WARM_UP + turns):
        for arm in (turn % 2, 1 - turn % 2):
            start = perf_counter()
            await steps[arm]()
            times[arm].append(perf_counter() - start)
    return [median(each[WARM_UP:]) for each in times]


async def main(client: kernelframe.Client, url: str, turns: int) -> None:
    wakes = count()
    frames = {"client": client, "state": lambda _: {"wake": next(wakes), "limits": {"max_qty": 20, "mode": "paper"}}}
    print("| Framework | Messages | Step alone, ms | With the adapter, ms | Ratio |\n" + "|---" * 5 + "|")
    for kind, model, start in CASES:
        for size in (20, 2000):
            bare, framed = (kind(f"{url}/{uuid4().hex}", model, each, tools=[]) for each in (None, frames))
            async with bare, framed:
                alone, both = await measure([await start(bare, size), await start(framed, size)], turns)
            print(
                f"| {start.__name__} | {size} | {alone * 1e3:.1f} | {both * 1e3:.1f} | {both / alone:.2f} |", flush=True
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=15, help="timed steps in each case")
    command = [ROOT / "bin/mockprovider"]
    with (
        server() as addr,
        kernelframe.Client(addr) as client,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as mock,
    ):
        asyncio.run(main(client, next(iter(mock.stdout or ())).strip(), parser.parse_args().turns))
