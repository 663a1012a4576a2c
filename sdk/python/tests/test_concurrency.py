"""Messages that change during a call, and calls that are interrupted."""

import asyncio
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


def test_ctrl_c_as_the_lock_is_taken_leaves_the_conversation_usable(blocking_client):
    conversation = blocking_client.conversation()

    def interrupt(_, event, function):
        if event == "c_return" and function == conversation._turn.acquire:
            raise KeyboardInterrupt

    sys.setprofile(interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            conversation.frame({"turn": 1}, [])
    finally:
        sys.setprofile(None)
    with ThreadPoolExecutor(1) as other:
        assert "turn=2" in other.submit(conversation.frame, {"turn": 2}, [], timeout=5).result().text
