"""Deadlines, reconnects, replicas, the pool and closing."""

import asyncio
import gc
import re
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import grpc
import pytest
from grpclib.protocol import H2Protocol

import kernelframe
from kernelframe.gen import frame_service_pb2 as pb
from support import PATIENCE, both_clients, desk, eventually


def is_in_flight(conversation):
    return getattr(conversation, "target", conversation)._link.lock.locked()


def test_a_server_that_is_down(connect, serve):
    server = serve()
    conversation, messages = connect(server.addr).conversation(), []
    conversation.append(desk(0), messages)
    server.kill()
    with pytest.raises(kernelframe.UnavailableError, match=server.addr):
        conversation.append(desk(1), messages, timeout=0.2)
    assert len(messages) == 1
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(conversation.append, desk(2), messages)
        eventually(lambda: is_in_flight(conversation))
        server.start()
        assert waiting.result().reason == "open"


def test_a_connection_that_is_lost_as_it_opens_is_replaced(connect, serve, monkeypatch):
    def lose(protocol, transport):
        monkeypatch.undo()
        transport.get_extra_info("socket").shutdown(socket.SHUT_RDWR)
        protocol.connection_made(transport)

    monkeypatch.setattr(H2Protocol, "connection_made", lose)
    assert connect(serve().addr).keyframe(desk(0)).seq == 1
    assert H2Protocol.connection_made is not lose


@both_clients
def test_a_late_answer_never_reaches_the_next_call(connect, serve):
    server = serve()
    conversation, messages = connect(server.addr).conversation(), []
    conversation.append(desk(0), messages)
    with server.frozen(), pytest.raises(kernelframe.UnavailableError, match="deadline"):
        conversation.append(desk(1), messages, timeout=0.1)
    frame = conversation.append(desk(2), messages)
    assert (frame.reason, "turn=2\n" in frame.text) == ("open", True)


def test_a_cancelled_call_leaves_no_answer_behind(loop, serve):
    server = serve()

    async def run():
        async with kernelframe.AsyncClient(server.addr, timeout=PATIENCE) as client:
            conversation, messages = client.conversation(), []
            await conversation.append(desk(0), messages)
            with server.frozen(), pytest.raises(TimeoutError):
                await asyncio.wait_for(conversation.append(desk(1), messages), 0.05)
            return await conversation.append(desk(2), messages)

    frame = asyncio.run_coroutine_threadsafe(run(), loop).result()
    assert (frame.reason, "turn=2\n" in frame.text) == ("open", True)


@both_clients
def test_waiting_for_a_turn_counts_against_the_deadline_and_close_ends_a_call(connect, serve):
    server = serve()
    client = connect(server.addr)
    conversation = client.conversation()
    conversation.frame(desk(0), [])
    with server.frozen(), ThreadPoolExecutor() as threads:
        first = threads.submit(conversation.frame, desk(1), [])
        eventually(lambda: is_in_flight(conversation))
        with pytest.raises(kernelframe.UnavailableError):
            conversation.frame(desk(2), [], timeout=0.05)
        client.close()
        with pytest.raises(kernelframe.ClosedError):
            first.result()


def test_streams_are_spread_over_replicas_and_leave_one_that_dies(connect, serve):
    replicas = serve(), serve()
    client = connect(", ".join(replica.addr for replica in replicas))
    conversations = [client.conversation() for _ in range(4)]
    histories = [[conversation.frame(desk(0), []).text] for conversation in conversations]
    assert [replica.streams() for replica in replicas] == [2, 2]
    replicas[0].kill()
    frames = [each.frame(desk(1), history) for each, history in zip(conversations, histories, strict=True)]
    assert sorted(frame.is_delta for frame in frames) == [False, False, True, True]


def test_streams_are_spread_over_the_addresses_of_one_target(connect, serve):
    replicas = serve(), serve()
    client = connect(f"ipv4:{replicas[0].addr},{replicas[1].addr}")
    eventually(lambda: client.conversation(object()).frame(desk(0), []) and all(r.streams() for r in replicas))


def test_a_full_server_is_tried_until_it_has_room(connect, serve):
    client = connect(serve("--max-streams", "1").addr)
    first, second = client.conversation(), client.conversation()
    first.frame(desk(0), [])
    with pytest.raises(kernelframe.UnavailableError):
        second.frame(desk(0), [], timeout=0.2)
    first.close()
    assert second.frame(desk(0), []).reason == "open"


def test_a_stream_that_the_server_closed_is_replaced(connect, serve):
    server = serve("--idle-timeout", "200ms")
    conversation, messages = connect(server.addr).conversation(), []
    conversation.append(desk(0), messages)
    eventually(lambda: server.streams() == 0)
    assert conversation.append(desk(1), messages).reason == "open"


def test_the_pool_forgets_the_least_recently_used(connect, serve):
    server = serve()
    client = connect(server.addr, pool_size=2)
    histories = {name: [] for name in "abc"}
    kept = client.conversation("b")
    frames = [client.conversation(name).append(desk(0), histories[name]) for name in "abacab"]
    assert [frame.is_delta for frame in frames] == [False, False, True, False, True, False]
    assert kept.frame(desk(0), []).reason == "open"
    eventually(lambda: server.streams() == 2)


def test_the_pool_never_evicts_under_a_call(connect, serve):
    server = serve()
    client = connect(server.addr, pool_size=1)
    busy, messages = client.conversation("busy"), []
    busy.append(desk(0), messages)
    with ThreadPoolExecutor() as threads:
        with server.frozen():
            call = threads.submit(busy.append, desk(1), messages)
            eventually(lambda: is_in_flight(busy))
            client.conversation("other")
        assert call.result().is_delta


def test_the_pool_closes_idle_streams(connect, serve):
    server = serve()
    client = connect(server.addr, pool_idle=0.05)
    own, messages = client.conversation(), []
    own.frame(desk(0), [])
    client.conversation("a").append(desk(0), messages)
    eventually(lambda: server.streams() == 1)
    client.conversation("a").check(messages)
    assert client.conversation("a").append(desk(1), messages).reason == "open"
    assert own.frame(desk(1), []).seq == 2


def test_nothing_is_left_open(connect, serve):
    server = serve()
    threads = set(threading.enumerate())
    client = connect(server.addr)
    kept = client.conversation()
    kept.frame(desk(0), [])
    client.keyframe(desk(0))
    client.conversation().frame(desk(0), [])  # dropped, and never closed
    eventually(lambda: gc.collect() >= 0 and server.streams() == 1)
    client.close()
    with pytest.raises(kernelframe.ClosedError):
        kept.frame(desk(1), [])
    eventually(lambda: server.streams() == 0)
    # The transport's thread, and those that look names up, are shared by the process.
    eventually(
        lambda: all(re.search("kernelframe|asyncio", thread.name) for thread in set(threading.enumerate()) - threads)
    )


@pytest.mark.parametrize(
    "program",
    [
        "client = Client(addr); print(client.conversation('a').frame({}, []).seq)",
        "client = AsyncClient(addr); print(asyncio.run(client.conversation('a').frame({}, [])).seq)",
    ],
)
def test_a_finished_process_exits_quietly_without_close(server, program):
    setup = f"import asyncio; from kernelframe import *; addr = {server.addr!r}; "
    done = subprocess.run([sys.executable, "-c", setup + program], capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, done.stdout, done.stderr) == (0, "1\n", "")


def test_an_asyncio_client_serves_one_event_loop_after_another(server):
    program = (
        f"import asyncio, kernelframe; each = kernelframe.AsyncClient({server.addr!r}).conversation();"
        "print(*(asyncio.run(each.frame({}, [])).reason for _ in range(3)))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, done.stdout) == (0, "open not_held not_held\n")


def test_other_options_start_a_pooled_conversation_afresh(connect, serve):
    server = serve()
    client = connect(server.addr)
    same = [kernelframe.Options(refresh_after=5), kernelframe.Options(refresh_after=5), None]
    assert [client.conversation("a", options=options).frame({}, []).seq for options in same] == [1, 2, 3]
    other = client.conversation("a", options=kernelframe.Options(sections=["risk"]))
    assert "risk=UNKNOWN" in other.frame({}, []).text
    assert client.conversation("a").frame({}, []).seq == 2
    eventually(lambda: server.streams() == 1)


def test_check_fails_after_a_call_that_gave_up_waiting_for_its_turn(connect, serve):
    server = serve()
    conversation, messages = connect(server.addr).conversation(), []
    with ThreadPoolExecutor() as threads, server.frozen():
        threads.submit(conversation.append, desk(1), messages)
        eventually(lambda: is_in_flight(conversation))
        with pytest.raises(kernelframe.UnavailableError):
            conversation.append(desk(2), messages, timeout=0.05)
    assert len(messages) == 1
    with pytest.raises(kernelframe.NotHeldError, match="latest call"):
        conversation.check(messages)


def test_a_hung_replica_is_not_tried_twice_running(connect, serve):
    hung, spare = serve(), serve()
    client = connect(f"{hung.addr},{spare.addr}")
    first, second = client.conversation(), client.conversation()
    first.frame(desk(0), [])
    if spare.streams():
        hung, spare = spare, hung
    second.frame(desk(0), [])  # so that it is the hung one's turn again
    with hung.frozen():
        with pytest.raises(kernelframe.UnavailableError):
            first.frame(desk(1), [], timeout=0.05)
        with ThreadPoolExecutor() as threads, closing(client):
            call = threads.submit(first.frame, desk(2), [], timeout=10 * PATIENCE)
            assert call.result(PATIENCE).reason == "open"


def test_a_stream_outlives_its_connections_age(connect, serve):
    client = connect(serve("--max-connection-age", "50ms").addr)
    conversation, messages = client.conversation(), []
    conversation.append(desk(0), messages)
    for turn in range(1, 6):
        time.sleep(0.05)  # for the connection to age
        client.keyframe({})
        assert conversation.append(desk(turn), messages).is_delta


def test_a_drain_costs_one_keyframe_and_no_error(connect, serve):
    replicas = serve(), serve()
    conversation, messages = connect(",".join(replica.addr for replica in replicas)).conversation(), []
    conversation.append(desk(0), messages)
    draining = next(replica.process for replica in replicas if replica.streams())
    draining.terminate()
    eventually(lambda: conversation.append(desk(1), messages).reason == "open")
    assert conversation.append(desk(2), messages).is_delta
    assert draining.wait() == 0


def test_loopback_never_goes_through_a_proxy(connect, serve, server, monkeypatch):
    monkeypatch.setenv("grpc_proxy", f"http://{serve().metrics}")
    monkeypatch.setenv("no_grpc_proxy", "")
    assert connect(server.addr).keyframe({}).seq == 1


@pytest.mark.parametrize(
    "fault",
    [
        {"text": ""},
        {"seq": 0},
        {"digest": ""},
    ],
)
def test_a_wrong_answer_is_never_returned(connect, client, fault):
    text = client.keyframe(desk(0)).text
    right = {"kind": pb.FRAME_KIND_KEYFRAME, "text": text, "digest": "d", "seq": 1}
    answers = [right, right | fault]

    def answer(requests, _):
        return (pb.PromptStreamResponse(frame=answers.pop()).SerializeToString() for _ in requests)

    with ThreadPoolExecutor() as threads:
        methods = {"PromptStream": grpc.stream_stream_rpc_method_handler(answer)}
        faulty = grpc.server(threads, [grpc.method_handlers_generic_handler("kernelframe.v1.FrameService", methods)])
        port = faulty.add_insecure_port("127.0.0.1:0")
        faulty.start()
        try:
            assert connect(f"127.0.0.1:{port}").keyframe(desk(0)).text == text
        finally:
            faulty.stop(None).wait()
    assert not answers
