"""A client with no address, and the server that it starts."""

import os
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest

import kernelframe
from kernelframe._child import KEEPER
from support import PATIENCE, desk, eventually, run_python

START = """
import os, subprocess, sys, kernelframe
kernelframe.Client(timeout=60).legend()
kernelframe.Client(timeout=60).legend()
"""
REPORT = """
print(kernelframe._child.KEEPER.child()._process.pid, flush=True)
sys.stdin.readline()
"""


def is_running(pid):
    """An orphan that has exited stays a zombie if nothing reaps it, as in a container."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def folder_of(child):
    return Path(child.target.result(PATIENCE).removeprefix("unix:")).parent


@pytest.mark.parametrize(("ending", "status"), [("", 0), ("1 / 0", 1), ("os.kill(os.getpid(), 9)", -9)])
def test_nothing_is_left_when_the_parent_ends(sockets, ending, status):
    with run_python(START + REPORT + ending) as parent:
        pid = int(parent.stdout.readline())
        [folder] = sockets.iterdir()
        assert (is_running(pid), folder.stat().st_mode & 0o777) == (True, 0o700)
    assert parent.returncode == status
    eventually(lambda: not is_running(pid) and not folder.exists())


@pytest.mark.parametrize(
    "other", ["os.fork() or (sys.stdin.read(), os._exit(0))", "cat = subprocess.Popen(['cat'], close_fds=False)"]
)
def test_no_other_process_keeps_the_server_alive(sockets, other):
    with run_python(START + other + REPORT) as parent:
        pid = int(parent.stdout.readline())
        parent.kill()
        eventually(lambda: not is_running(pid) and not any(sockets.iterdir()))


def test_killing_the_server_costs_one_keyframe(connect):
    conversation, messages = connect(None).conversation(), []
    conversation.append(desk(0), messages)
    for _ in range(3):
        child = KEEPER.child()
        os.kill(child._process.pid, signal.SIGKILL)
        assert [conversation.append(desk(turn), messages).is_delta for turn in range(3)] == [False, True, True]
        assert not folder_of(child).exists()


def test_a_server_whose_socket_was_removed_is_replaced(connect):
    KEEPER.child().stop_and_wait()
    shutil.rmtree(folder_of(KEEPER.child()))
    assert connect(None).keyframe(desk(0)).seq == 1


def test_large_frames_and_many_threads_share_the_connection(connect, server):
    client, shared = connect(None), connect(server.addr)

    def converse(owner):
        state = {f"row{number}": f"{owner} {number} " * 40 for number in range(1500 if owner < 3 else 5)}
        conversation, messages = client.conversation(), []
        frames = [conversation.append(state | {"turn": turn}, messages) for turn in range(3)]
        assert [frame.is_delta for frame in frames] == [False, True, True]
        assert frames[0].text == shared.keyframe(state | {"turn": 0}).text

    with ThreadPoolExecutor(16) as threads:
        list(threads.map(converse, range(40)))


def test_a_refusal_is_reported_and_the_next_call_works(connect):
    client = connect(None)
    with pytest.raises(kernelframe.RefusedError) as refusal:
        client.keyframe({"text": "x " * (3 << 20)})
    assert refusal.value.code == grpc.StatusCode.RESOURCE_EXHAUSTED
    with pytest.raises(kernelframe.RefusedError, match="INVALID_ARGUMENT"):
        client.keyframe('{"a": ')
    assert client.keyframe(desk(0)).seq == 1


@pytest.mark.parametrize(
    ("script", "says"),
    [(None, "KERNELFRAME_SERVER is"), ("exit 3", "exited with status 3"), ("echo hello; exec cat", "no socket's name")],
)
def test_a_server_that_cannot_start_is_a_plain_error(connect, tmp_path, monkeypatch, script, says):
    KEEPER.child().stop_and_wait()
    if script:
        (tmp_path / "server").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "server").chmod(0o755)
    monkeypatch.setenv("KERNELFRAME_SERVER", str(tmp_path / "server"))
    with pytest.raises(kernelframe.NoServerError, match=says):
        connect(None).legend()


def test_credentials_need_an_address():
    with pytest.raises(ValueError, match="give its address"):
        kernelframe.Client(token="0123456789abcdef")
