"""Messages that change during a call, and calls that are interrupted."""

import asyncio
import itertools
import os
import sys
from concurrent.futures import ThreadPoolExecutor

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


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
def test_ctrl_c_at_any_point_of_a_call_leaves_the_conversation_usable(client):
    """Python raises KeyboardInterrupt as a function starts, or as one in C returns."""
    conversation, package = client.conversation(), os.path.dirname(kernelframe.__file__)

    def interrupt(frame, event, _):
        if event in ("call", "c_return") and frame.f_code.co_filename.startswith(package) and next(points) == strike:
            raise KeyboardInterrupt

    with ThreadPoolExecutor(1) as other:
        for strike in itertools.count():  # noqa: B007 - interrupt reads it
            points = itertools.count()
            try:
                sys.setprofile(interrupt)
                conversation.frame({"turn": 1}, [])
                break
            except KeyboardInterrupt:
                pass
            finally:
                sys.setprofile(None)
            assert "turn=2" in other.submit(conversation.frame, {"turn": 2}, []).result(PATIENCE).text
    assert strike > 20
