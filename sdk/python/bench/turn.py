"""Times a turn of the client against a bare gRPC stub's round trip, on a real server on loopback.

The two take turns, frame by frame, so that both meet the same machine. Medians are reported.
"""

import argparse
import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from queue import SimpleQueue
from statistics import median
from time import perf_counter
from typing import Any

import grpc
from openai.types.chat import ChatCompletionMessage
from programs import ROOT, server
from quick_provider import TALK

import kernelframe
from kernelframe.gen.frame_service_pb2 import FrameStreamRequest, Options
from kernelframe.gen.frame_service_pb2_grpc import FrameServiceStub

WARM_UP = 40

Bare = Callable[[object], Awaitable[object]]
Turn = Callable[[object, list[Any]], Awaitable[kernelframe.Frame]]


async def blocking_arms(stack: AsyncExitStack, addr: str, options: kernelframe.Options) -> tuple[Bare, Turn]:
    requests = SimpleQueue[FrameStreamRequest | None]()
    stack.callback(requests.put, None)
    call = FrameServiceStub(stack.enter_context(grpc.insecure_channel(addr))).FrameStream(iter(requests.get, None))
    requests.put(FrameStreamRequest(state_json="{}", options=Options(refresh_after=options.refresh_after)))
    next(call)
    conversation = stack.enter_context(kernelframe.Client(addr)).conversation(options=options)

    async def bare(state: object) -> object:
        requests.put(FrameStreamRequest(state_json=json.dumps(state)))
        return next(call)

    async def turn(state: object, messages: list[Any]) -> kernelframe.Frame:
        return conversation.append(state, messages)

    return bare, turn


async def asyncio_arms(stack: AsyncExitStack, addr: str, options: kernelframe.Options) -> tuple[Bare, Turn]:
    stub: Any = FrameServiceStub(await stack.enter_async_context(grpc.aio.insecure_channel(addr)))
    call = stub.FrameStream()
    await call.write(FrameStreamRequest(state_json="{}", options=Options(refresh_after=options.refresh_after)))
    await call.read()
    client = await stack.enter_async_context(kernelframe.AsyncClient(addr))

    async def bare(state: object) -> object:
        await call.write(FrameStreamRequest(state_json=json.dumps(state)))
        return await call.read()

    return bare, client.conversation(options=options).append


def tool_round(number: int) -> list[dict[str, Any]]:
    """What a turn of a tool loop adds after its frame."""
    function = {"name": "quote", "arguments": '{"symbol":"SPXW-5240C"}'}
    call = {"id": f"call_{number}", "type": "function", "function": function}
    return [
        {"role": "assistant", "content": TALK, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": TALK},
    ]


def sdk_rounds(number: int) -> list[Any]:
    """Thirty rounds with no frame between them, and the model's messages as its SDK returns them."""
    rounds = (tool_round(30 * number + step) for step in range(30))
    return [each for call, result in rounds for each in (ChatCompletionMessage.model_validate(call), result)]


async def measure(
    bare: Bare, turn: Turn, states: list[object], history: int, talk: Callable[[int], list[Any]], turns: int
) -> tuple[float, float]:
    messages = [message for number in range(history) for message in tool_round(number)]
    bare_times, turn_times = [], []
    for number in range(WARM_UP + turns):
        del messages[:-history]
        state = states[number % len(states)]
        for arm in ("bare", "turn") if number % 2 else ("turn", "bare"):
            start = perf_counter()
            if arm == "bare":
                await bare(state)
                bare_times.append(perf_counter() - start)
            else:
                frame = await turn(state, messages)
                turn_times.append(perf_counter() - start)
        if number and frame.miss:
            raise SystemExit(f"the history lost a frame ({frame.miss}), so this is not an ordinary turn")
        messages += talk(number)
    return median(bare_times[WARM_UP:]), median(turn_times[WARM_UP:])


async def main(turns: int) -> None:
    print(
        "| Client | State | Messages | Each turn adds | Keyframe after | Bare stub, µs | Turn, µs | Added, ms | Ratio |"
    )
    print("|---" * 9 + "|")
    with server() as addr:
        for name, arms in (("blocking", blocking_arms), ("asyncio", asyncio_arms)):
            # A turn adds three messages, so 20 hold six frames. The last two cases keep a keyframe up to 2,000 back.
            for trace, history, talk, refresh_after in (
                ("day", 20, tool_round, 5),
                ("day", 2000, tool_round, 30),
                ("fund", 20, tool_round, 5),
                ("fund", 2000, tool_round, 30),
                ("day", 2000, tool_round, 665),
                ("day", 2000, sdk_rounds, 30),
            ):
                lines = (ROOT / f"examples/traces/{trace}.jsonl").read_text().splitlines()
                async with AsyncExitStack() as stack:
                    pair = await arms(stack, addr, kernelframe.Options(refresh_after=refresh_after))
                    bare, turn = await measure(*pair, list(map(json.loads, lines)), history, talk, turns)
                print(
                    f"| {name} | {trace} | {history} | {len(talk(0))} messages | {refresh_after} deltas "
                    f"| {bare * 1e6:.0f} | {turn * 1e6:.0f} | {(turn - bare) * 1e3:.2f} | {turn / bare:.2f} |"
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=666, help="timed turns in each case")
    asyncio.run(main(parser.parse_args().turns))
