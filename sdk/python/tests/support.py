"""A real server, framectl, and the asyncio client behind a blocking face, so that one test drives both clients."""

import asyncio
import inspect
import json
import os
import signal
import subprocess
import sys
import threading
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import grpc
import pytest

import kernelframe
from kernelframe.gen import frame_service_pb2 as pb

ROOT = Path(__file__).parents[3]
PATIENCE = 60
both_clients = pytest.mark.parametrize("connect", ["blocking", "asyncio"], indirect=True)
"""The two share all but their waiting, so most tests need only one."""


class Server:
    def __init__(self, *flags):
        self.flags = flags
        self.addr = "127.0.0.1:0"
        self.start()

    def start(self):
        command = [ROOT / "bin/frame-server", "--listen", self.addr, "--metrics-listen", "127.0.0.1:0", *self.flags]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        serving = next(entry for entry in map(json.loads, self.process.stdout) if entry["msg"] == "serving")
        self.addr, self.metrics = serving["grpc"], serving["metrics"]
        self.log_reader = threading.Thread(target=self.process.stdout.read)
        self.log_reader.start()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.log_reader.join()
        self.process.stdout.close()

    def restart(self):
        self.kill()
        self.start()

    @contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def streams(self):
        with urllib.request.urlopen(f"http://{self.metrics}/metrics") as page:
            return next(int(line.split()[1]) for line in page if line.startswith(b"kernelframe_streams_active"))


class Mock:
    """One script, cache and log on the strict mock provider. url is the base URL for an SDK."""

    def __init__(self, url):
        self.url = url

    def script(self, *replies, **settings):
        self._fetch("script", json.dumps({"replies": replies, **settings}).encode())

    def log(self):
        return json.loads(self._fetch("log"))

    def assert_sound(self, digests=None):
        """No request was refused or lost reasoning, and each showed the kernel that has its digest."""
        log = self.log()
        assert log
        assert [(entry["refusal"], entry["dropped_reasoning"]) for entry in log] == [(None, 0)] * len(log)
        if digests is not None:
            assert [entry["digest"] for entry in log] == list(digests)
        return log

    def _fetch(self, name, body=None):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{self.url}/mock/{name}", body) as page:
            return page.read()


class Blocking:
    """Runs each method of an asyncio client or conversation on a loop in another thread."""

    def __init__(self, target, loop):
        self.target, self.loop = target, loop

    def __getattr__(self, name):
        async def call(*args, **kwargs):
            result = getattr(self.target, name)(*args, **kwargs)
            result = await result if inspect.isawaitable(result) else result
            return Blocking(result, self.loop) if isinstance(result, kernelframe.AsyncConversation) else result

        return lambda *args, **kwargs: asyncio.run_coroutine_threadsafe(call(*args, **kwargs), self.loop).result()


def run_python(program, *arguments):
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


def desk(turn, owner="desk"):
    return {"owner": owner, "turn": turn, "limits": {"max_qty": 20, "flat_by": "15:55", "mode": "paper"}}


def kinds(texts):
    """K for each keyframe and D for each delta among texts."""
    return "".join("D" if text.startswith("KERNEL DELTA") else "K" for text in texts if text.startswith("KERNEL "))


def since_keyframe(texts):
    frames = [text for text in texts if kinds([text])]
    return frames[kinds(frames).rindex("K") :]


def verify(frames):
    """Composes (text, digest) pairs with framectl, which fails unless each digest is that of the composed kernel."""
    lines = "".join(json.dumps({"text": text, "digest": digest, "format_version": 3}) + "\n" for text, digest in frames)
    done = subprocess.run([ROOT / "bin/framectl", "verify", "-"], input=lines, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr


def assert_requests_compose(client, requests):
    """The texts of the nth request must compose to desk(n)."""
    digests = [client.keyframe(desk(turn)).digest for turn in range(len(requests))]
    for turn, texts in enumerate(requests):
        held = since_keyframe(texts)
        verify(zip(held, digests[turn + 1 - len(held) : turn + 1], strict=True))


def assert_compose_to(server, requests):
    """Each request's texts must compose to its state. No client is involved: a new stream reads them, and must
    find nothing to add. Unlike verify, this needs no digest for the frames on the way, which may have been edited.
    """
    options = pb.Options(resume=True, refresh_after=0)
    with grpc.insecure_channel(server.addr, [("grpc.enable_http_proxy", 0)]) as channel:
        frame_stream = channel.stream_stream(
            "/kernelframe.v1.FrameService/FrameStream",
            pb.FrameStreamRequest.SerializeToString,
            pb.FrameStreamResponse.FromString,
        )
        for number, (texts, state) in enumerate(requests):
            transcript = pb.Transcript(frames=since_keyframe(texts))
            request = pb.FrameStreamRequest(state_json=json.dumps(state), options=options, transcript=transcript)
            [response] = frame_stream(iter([request]), timeout=PATIENCE)
            assert response.text == "KERNEL DELTA (unlisted fields unchanged)\n", f"request {number}"
