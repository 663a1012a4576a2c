"""Messages that change during a call, and a fork."""

import asyncio
import subprocess
import sys

import pytest

import kernelframe
from support import PATIENCE, desk


@pytest.mark.parametrize("method", ["append", "frame"])
def test_a_list_summarised_during_the_await_gets_a_keyframe(server, method):
    async def run():
        async with kernelframe.AsyncClient(server.addr, timeout=PATIENCE) as client:
            conversation, messages = client.conversation(), [""]
            await conversation.append(desk(0), messages)
            asyncio.get_running_loop().call_soon(messages.__setitem__, slice(None), ["Summary."])
            frame = await getattr(conversation, method)(desk(1), messages)
            assert (frame.is_delta, frame.miss) == (False, "no_keyframe")
            assert messages == ["Summary.", frame.text][: 2 if method == "append" else 1]
            assert (await conversation.append(desk(2), ["Summary.", frame.text])).is_delta

    asyncio.run(run())


def test_a_tool_call_added_during_the_await_is_not_parted_from_its_result(server):
    async def run():
        async with kernelframe.AsyncClient(server.addr, timeout=PATIENCE) as client:
            messages, call = [], {"role": "assistant", "tool_calls": [{"id": "c"}]}
            asyncio.get_running_loop().call_soon(messages.append, call)
            with pytest.raises(kernelframe.MessagesError):
                await client.conversation().append(desk(0), messages)
            assert messages == [call]

    asyncio.run(run())


FORK = """
import asyncio, inspect, os, signal, sys, time
import kernelframe

loop = asyncio.new_event_loop()
def done(result):
    return loop.run_until_complete(result) if inspect.isawaitable(result) else result

client = getattr(kernelframe, sys.argv[2])(sys.argv[1])
conversation, messages = client.conversation(), []
done(conversation.append({"n": 0}, messages))
if not os.fork():
    signal.alarm(30)
    loop = asyncio.new_event_loop()
    for call in (lambda: conversation.append({}, messages), lambda: client.keyframe({}), client.conversation):
        try:
            done(call())
        except kernelframe.ClosedError as error:
            print(error, flush=True)
    done(conversation.close())
    done(client.close())
    os._exit(0)
assert os.wait()[1] == 0
for _ in range(20):  # gRPC starts its threads again in each child, and they must not crash it
    if not os.fork():
        time.sleep(0.01)
        os._exit(0)
    assert os.wait()[1] == 0
assert done(conversation.append({"n": 1}, messages)).is_delta
done(client.close())
"""

CLOSE_THEN_FORK = """
import asyncio, inspect, os, signal, sys
import kernelframe

async def done(result):
    return await result if inspect.isawaitable(result) else result

async def use_and_close():
    client = getattr(kernelframe, sys.argv[2])(sys.argv[1])
    await done(client.conversation("pooled").frame({}, []))
    await done(client.close())
    return client

kept = asyncio.run(use_and_close())
if not os.fork():
    signal.alarm(30)
    asyncio.run(use_and_close())
    os._exit(0)
assert os.wait()[1] == 0
"""


@pytest.mark.parametrize("kind", ["Client", "AsyncClient"])
def test_a_client_used_before_a_fork_fails_at_once_in_the_child_and_goes_on_in_the_parent(server, kind):
    done = subprocess.run([sys.executable, "-c", FORK, server.addr, kind], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("close it before the fork") == 3


@pytest.mark.parametrize("kind", ["Client", "AsyncClient"])
def test_a_child_can_make_a_client_once_the_parents_is_closed(server, kind):
    done = subprocess.run([sys.executable, "-c", CLOSE_THEN_FORK, server.addr, kind], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
