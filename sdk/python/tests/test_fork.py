"""Forked workers get frames, whatever their parent did before the fork."""

import json
import re
import socket
import subprocess
import sys
import urllib.request

import pytest

from support import PATIENCE, eventually, run_python

FORK = """
import asyncio, inspect, os, signal, sys, traceback
import kernelframe

kind, before, *addr = sys.argv[1:]
loop = asyncio.new_event_loop()
def done(result):
    return loop.run_until_complete(result) if inspect.isawaitable(result) else result

def turns(conversation, messages):
    frames = [done(conversation.append({"pid": os.getpid(), "n": n}, messages)) for n in range(3)]
    conversation.check(messages)
    return "".join("KD"[frame.is_delta] for frame in frames)

def new_client():
    return getattr(kernelframe, kind)(*addr, timeout=30)

client, messages = new_client(), []
if before != "made":
    assert turns(client.conversation("a"), messages) == "KDD"
if before == "closed":
    done(client.close())
for _ in range(4):
    if not os.fork():
        signal.alarm(50)
        parents_loop, loop = loop, asyncio.new_event_loop()
        own = new_client() if before == "closed" else client
        os.write(1, f"{turns(own.conversation('a'), messages)}\\n".encode())
        done(own.close())
        os._exit(0) if addr else sys.exit()
assert [os.wait()[1] for _ in range(4)] == [0] * 4
if before == "used":
    assert turns(client.conversation("a"), messages) == "DDD"
    done(client.close())
"""

APP = """
import json, os
import kernelframe

client = kernelframe.Client(timeout=60)
LEGEND = client.legend()

def app(environ, start_response):
    conversation, messages = client.conversation(), []
    frames = [conversation.append({"n": n}, messages) for n in range(2)]
    start_response("200 OK", [])
    return [json.dumps([os.getpid(), [frame.is_delta for frame in frames]]).encode()]
"""


@pytest.mark.parametrize(
    ("kind", "before", "has_address"),
    [
        ("Client", "used", False),
        ("AsyncClient", "used", True),
        ("AsyncClient", "made", False),
        ("Client", "closed", True),
    ],
)
def test_four_forked_workers_get_frames_and_the_parent_goes_on(server, sockets, kind, before, has_address):
    with run_python(FORK, kind, before, *[server.addr] * has_address) as parent:
        assert (parent.stdout.read(), parent.wait()) == ("KDD\n" * 4, 0)
    eventually(lambda: not any(sockets.iterdir()))


def test_gunicorn_with_preload(sockets, tmp_path):
    (tmp_path / "site_app.py").write_text(APP)
    opener, workers = urllib.request.build_opener(urllib.request.ProxyHandler({})), set()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        # Each worker serves one request, so four requests meet four workers.
        flags = [
            "--preload",
            "--workers=4",
            "--max-requests=1",
            "--no-control-socket",
            f"--bind=fd://{listener.fileno()}",
        ]
        command = [sys.executable, "-m", "gunicorn", *flags, "site_app:app"]
        with subprocess.Popen(command, cwd=tmp_path, pass_fds=[listener.fileno()]) as master:
            try:
                for _ in range(4):
                    with opener.open(f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=PATIENCE) as page:
                        worker, is_delta = json.load(page)
                    assert is_delta == [False, True]
                    workers.add(worker)
            finally:
                master.terminate()
    assert len(workers) == 4
    eventually(lambda: not any(sockets.iterdir()))


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_child_keeps_out_of_grpcio_that_another_library_may_have_used(server, when):
    program = """
import os, signal, sys, grpc
addr, when = sys.argv[1:]
if when == "before":
    import kernelframe
channel = grpc.insecure_channel(addr, [("grpc.enable_http_proxy", 0)])
channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=60)
if not os.fork():
    signal.alarm(50)
    grpc.insecure_channel = None
    import kernelframe
    print(kernelframe.Client(addr, timeout=30).keyframe({"n": 1}).text.split()[-1], flush=True)
    os._exit(0)
os.wait()
"""
    with run_python(program, server.addr, when) as parent:
        assert parent.stdout.read() == "n=1\n"


def test_a_child_of_a_parent_that_used_a_proxy_goes_direct(server):
    program = """
import os, sys, kernelframe
host, port = sys.argv[1].split(":")
kernelframe._connection._is_local = lambda _: False  # so that loopback stands for another machine
os.environ.update(https_proxy="http://" + sys.argv[1], no_proxy=host, no_grpc_proxy=host)
client = kernelframe.Client(sys.argv[1], timeout=30)
client.legend()
if not os.fork():
    print(client.keyframe({"n": 1}).text.split()[-1], flush=True)
    os._exit(0)
os.wait()
"""
    with run_python(program, server.addr) as parent:
        assert parent.stdout.read() == "n=1\n"


def test_a_target_that_only_grpcio_knows_works_but_fails_at_once_in_the_child(server):
    program = """
import os, sys, kernelframe
target = "dns:" + sys.argv[1]
print(kernelframe.Client(target, timeout=60).keyframe({"n": 1}).text.split()[-1], flush=True)
try:
    kernelframe.Client(target, timeout=60).keyframe("{")
except kernelframe.RefusedError as error:
    print(error.code.name, flush=True)
if not os.fork():
    try:
        kernelframe.Client(target).legend()
    except kernelframe.ClosedError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""
    with run_python(program, server.addr) as parent:
        assert re.match("n=1\nINVALID_ARGUMENT\n.*give host:port or unix:PATH", parent.stdout.read())
