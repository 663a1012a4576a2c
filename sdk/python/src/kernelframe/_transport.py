"""PromptStream calls. They all run on one thread of ours, which serves blocking and asyncio callers alike.

grpclib carries them, since grpcio can hang in a forked child. grpcio is only for what it alone can reach.
"""

import asyncio
import os
import selectors
import socket
import sys
import threading
from collections.abc import AsyncGenerator, Coroutine
from concurrent.futures import Future
from queue import SimpleQueue
from time import monotonic
from typing import Any, TypeVar

import grpc
from google.rpc import error_details_pb2  # noqa: F401 - grpclib decodes only the details that are imported
from grpclib import GRPCError, Status, client
from grpclib.config import Configuration
from grpclib.encoding.proto import ProtoStatusDetailsCodec
from grpclib.exceptions import StreamTerminatedError
from grpclib.protocol import H2Protocol
from hyperframe.frame import GoAwayFrame

from kernelframe import _fork
from kernelframe._child import KEEPER
from kernelframe._connection import MAX_RESPONSE, PRIVATE, Connection, Replica, host_and_port, needs_grpcio
from kernelframe._errors import ClosedError
from kernelframe.gen.frame_service_pb2 import PromptStreamRequest, PromptStreamResponse

T = TypeVar("T")
Stream = AsyncGenerator[Any, Any]
"""After it is sent None, it gives a response for each request. Closing or dropping it ends the stream."""

_METHOD = "/kernelframe.v1.FrameService/PromptStream"
_PING_PERIOD = 15.0
_LOOKUP_PERIOD = 5.0


class _Channel(client.Channel):
    """grpclib has no public way to choose the socket, or to let open streams outlive a GOAWAY."""

    def __init__(self, replica: Replica, connection: Connection) -> None:
        self._replica = replica
        host, port = ("localhost", 443) if replica.ip is None else host_and_port(replica.target)
        pings: dict[str, Any] = {
            "_keepalive_time": None if replica.ip is None else _PING_PERIOD,
            "_http2_max_pings_without_data": 0,
            "_http2_min_sent_ping_interval_without_data": _PING_PERIOD / 2,
        }
        name = connection.tls and connection.tls.server_name
        super().__init__(name or host, port, ssl=connection.tls_context(), config=Configuration(**pings))

    @property
    def _connected(self) -> bool:
        """grpclib goes on using a connection that it has begun to close, as after a missed ping."""
        return super()._connected and not (self._protocol and self._protocol.connection.is_closing())

    async def _create_connection(self) -> H2Protocol:
        loop: Any = self._loop
        target, ip = self._replica
        tls = {"ssl": self._ssl, "server_hostname": self._host} if self._ssl else {}
        protocol: Any
        if ip is not None:
            _, protocol = await loop.create_connection(self._protocol_factory, ip, self._port, **tls)
        else:
            child = KEEPER.child() if target == PRIVATE else None
            path = (await asyncio.wrap_future(child.target) if child else target).removeprefix("unix:")
            try:
                if sys.platform == "win32":
                    _, protocol = await loop.create_pipe_connection(self._protocol_factory, path)
                else:
                    _, protocol = await loop.create_unix_connection(
                        self._protocol_factory, path.removeprefix("//"), **tls
                    )
            except FileNotFoundError:
                if child:  # something that cleans the temporary directory took the socket
                    child.stop()
                raise
        if protocol.connection.is_closing():
            raise ConnectionResetError("the connection was lost as it opened")

        def retire(_: GoAwayFrame) -> tuple[list[Any], list[Any]]:
            protocol.handler.close()  # new streams take a new connection, and the server closes this one after its last
            return [], []

        protocol.connection._connection._frame_dispatch_table[GoAwayFrame] = retire
        return protocol  # type: ignore[no-any-return]

    def __del__(self) -> None:
        """A connection serves every client of the process, and ends with it."""


class _Transport:
    def __init__(self) -> None:
        self._grpcio_pid: int | None = None
        self._reset()
        _fork.watch(self)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._channels: dict[object, Any] = {}
        self._lookups: dict[str, tuple[float, list[Replica]]] = {}

    def _after_fork(self) -> None:
        _fork.leave_alone(self._loop, self._channels)
        self._reset()

    def run(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        with self._lock:
            if self._loop is None:
                # Unlike epoll and kqueue, poll has no state in the kernel for a forked child to share.
                if sys.platform == "win32":
                    loop = asyncio.ProactorEventLoop()
                else:
                    loop = asyncio.SelectorEventLoop(selectors.PollSelector())
                threading.Thread(target=loop.run_forever, name="kernelframe", daemon=True).start()
                self._loop = loop
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    async def replicas(self, target: str) -> list[Replica]:
        """One for each address of a DNS name, so that streams spread over them."""
        if target == PRIVATE or target.startswith("unix:") or self._needs_grpcio(target):
            return [Replica(target, None)]
        expires, found = self._lookups.get(target, (0, []))
        if expires < monotonic():
            addresses = await asyncio.get_running_loop().getaddrinfo(*host_and_port(target), type=socket.SOCK_STREAM)
            found = sorted(Replica(target, str(address[4][0])) for address in addresses)
            self._lookups[target] = monotonic() + _LOOKUP_PERIOD, found
        return found

    def _needs_grpcio(self, target: str) -> bool:
        """A child whose parent has used grpcio goes direct, since a proxy is often set for other hosts' sake."""
        return target != PRIVATE and needs_grpcio(target, may_proxy=self._grpcio_pid in (None, os.getpid()))

    def open(self, replica: Replica, connection: Connection) -> Stream:
        key = replica, connection.tls
        if not self._needs_grpcio(replica.target):
            if key not in self._channels:
                self._channels[key] = _Channel(replica, connection)
            return _by_grpclib(self._channels[key], connection)
        if self._grpcio_pid not in (None, os.getpid()):
            raise ClosedError(
                f"only grpcio can reach {replica.target!r}, and it does not survive a fork: "
                "give host:port or unix:PATH, or make no call before the fork"
            )
        self._grpcio_pid = os.getpid()
        if key not in self._channels:
            self._channels[key] = connection.grpcio_channel(replica.target)
        return _by_grpcio(self._channels[key], connection)


async def _by_grpclib(channel: _Channel, connection: Connection) -> Stream:
    method = client.StreamStreamMethod(channel, _METHOD, PromptStreamRequest, PromptStreamResponse)
    async with method.open(metadata=connection.metadata) as call:
        await call.send_request()
        receive = call._stream.recv_data

        async def within_limit(size: int) -> bytes:  # grpclib would buffer a response of any size
            if size > MAX_RESPONSE:
                raise GRPCError(Status.RESOURCE_EXHAUSTED, f"a response of {size:,} bytes is over {MAX_RESPONSE:,}")
            return await receive(size)

        call._stream.recv_data, response = within_limit, None  # type: ignore[method-assign]
        while True:
            await call.send_message((yield response))
            if (response := await call.recv_message()) is None:
                raise StreamTerminatedError("the stream ended")  # grpclib raises the server's status in its place


async def _by_grpcio(channel: Any, connection: Connection) -> Stream:
    requests = SimpleQueue[PromptStreamRequest | None]()
    method = channel.stream_stream(_METHOD, PromptStreamRequest.SerializeToString, PromptStreamResponse.FromString)
    call, response = method(iter(requests.get, None), metadata=connection.metadata), None
    try:
        while True:
            requests.put((yield response))
            if (response := await asyncio.to_thread(next, call, None)) is None:
                raise StreamTerminatedError("the stream ended")
    except grpc.RpcError:
        status = Status(call.code().value[0])
        details = dict(call.trailing_metadata() or ()).get("grpc-status-details-bin", b"")
        raise GRPCError(status, call.details(), ProtoStatusDetailsCodec().decode(status, None, details)) from None
    finally:
        call.cancel()
        requests.put(None)


TRANSPORT = _Transport()
