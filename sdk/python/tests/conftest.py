import asyncio
import gc
import subprocess
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path
from uuid import uuid4

import pytest
import trustme

import kernelframe
from support import PATIENCE, ROOT, Blocking, Mock, Server


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks all that the frameworks have imported


@pytest.fixture(scope="session")
def server():
    shared = Server()
    yield shared
    shared.kill()


@pytest.fixture
def serve():
    """Starts a server for this test alone."""
    with ExitStack() as stack:

        def start(*flags):
            own = Server(*flags)
            stack.callback(own.kill)
            return own

        yield start


@pytest.fixture
def sockets(monkeypatch):
    """Where the private servers of this test's processes make their directories. tmp_path is too long for a socket."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("TMPDIR", folder)
        yield Path(folder)


@pytest.fixture(scope="session")
def mock_url():
    with subprocess.Popen(
        [ROOT / "bin/mockprovider"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as mock:
        yield mock.stdout.readline().strip()


@pytest.fixture(scope="session")
def one_root():
    with trustme.CA().cert_pem.tempfile() as path:
        yield path


@pytest.fixture
def mock(mock_url, one_root, monkeypatch):
    """The strict mock provider, with a script, a cache and a log for this test alone."""
    monkeypatch.setenv("SSL_CERT_FILE", one_root)  # it has no TLS, but each SDK client would parse every public root
    return Mock(f"{mock_url}/{uuid4().hex}")


@pytest.fixture(scope="session")
def loop():
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    yield loop
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture
def connect(request, loop):
    """Makes blocking clients, and for a test that is marked with both_clients asyncio ones too."""
    with ExitStack() as stack:

        def make(addr, **settings):
            settings = {"timeout": PATIENCE} | settings
            if getattr(request, "param", "blocking") == "blocking":
                client = kernelframe.Client(addr, **settings)
            else:
                client = Blocking(kernelframe.AsyncClient(addr, **settings), loop)
            stack.callback(client.close)
            return client

        yield make


@pytest.fixture
def client(connect, server):
    return connect(server.addr)


@pytest.fixture(scope="session", autouse=True)
def _own_secret(tmp_path_factory):
    """Keeps the secret that the adapters make out of the developer's home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield
