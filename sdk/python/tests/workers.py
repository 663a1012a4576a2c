"""A fixture of agents that share nothing but a stored history, as those of separate processes do."""

from contextlib import ExitStack

import pytest

import kernelframe
from support import PATIENCE, desk


class Workers:
    def __init__(self, stack, server, mock, client, folder):
        self._stack, self._server, self._mock, self._client = stack, server, mock, client
        self._folder = folder
        self.clients = []

    def of(self, kind, model, settings=None, /, **frames):
        """What makes an agent with a client of its own. The state of the nth request is desk(n)."""

        def make():
            client = self._stack.enter_context(kernelframe.Client(self._server.addr, timeout=PATIENCE))
            self.clients.append(client)
            arguments = {"client": client, "state": lambda _: desk(len(self._mock.log())), **frames}
            return kind(self._mock.url, model, arguments, self._folder, **(settings or {}))

        return make

    def assert_sound(self, requests):
        return self._mock.assert_sound(self._client.keyframe(desk(turn)).digest for turn in range(requests))


@pytest.fixture
def workers(server, mock, client, tmp_path):
    with ExitStack() as stack:
        yield Workers(stack, server, mock, client, tmp_path)
