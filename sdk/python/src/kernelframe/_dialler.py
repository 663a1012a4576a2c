"""Connections that do without grpcio, shared by the whole process, and the one thread that serves them."""

import asyncio
import os
import secrets
import selectors
import socket
import ssl
import sys
import threading
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from functools import partial
from typing import NamedTuple
from urllib.parse import urlsplit

import grpc

from kernelframe import _fork
from kernelframe._child import KEEPER
from kernelframe._connection import PRIVATE, Connection, Pems
from kernelframe._errors import ClosedError
from kernelframe._http2 import Exchange, StatusError, Wire
from kernelframe.gen import frame_service_pb2 as pb

_METHOD = f"/{pb.DESCRIPTOR.services_by_name['FrameService'].full_name}/FrameStream"
_CONNECT_PATIENCE = 20.0


class Route(NamedTuple):
    target: str
    pems: Pems | None


class Call:
    """A stream, for use from any thread. It ends when it is dropped."""

    def __init__(self, target: str, connection: Connection) -> None:
        pems = connection.pems
        if target.startswith(("ipv4:", "ipv6:")):
            target = secrets.choice(target.partition(":")[2].split(","))
        authority = "localhost" if target == PRIVATE or target.startswith("unix:") else target.removeprefix("dns:///")
        headers = (
            (":method", "POST"),
            (":scheme", "https" if pems else "http"),
            (":path", _METHOD),
            (":authority", (pems and pems.server_name) or authority),
            ("content-type", "application/grpc"),
            ("te", "trailers"),
        )
        self._exchange = Exchange(headers + connection.metadata)
        self._loop = _DIALLER.attach(self._exchange, Route(target, pems))

    def ask(self, request: pb.FrameStreamRequest) -> Future[bytes]:
        answer = Future[bytes]()
        answer.set_running_or_notify_cancel()  # only the dialler's thread may settle it
        self._loop.call_soon_threadsafe(self._exchange.ask, request.SerializeToString(), answer)
        return answer

    def cancel(self) -> None:
        self._loop.call_soon_threadsafe(self._exchange.cancel)

    def __del__(self) -> None:
        if hasattr(self, "_loop") and self._exchange.error is None:
            self.cancel()


class Dialler:
    def __init__(self) -> None:
        self._reset()
        _fork.watch(self)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._wires: dict[Route, Wire] = {}
        self._dialling: dict[Route, asyncio.Task[Wire]] = {}

    def attach(self, exchange: Exchange, route: Route) -> asyncio.AbstractEventLoop:
        """Opens the stream soon. Returns the loop on which it must be used."""
        with self._lock:
            if self._loop is None:
                # Unlike epoll and kqueue, poll has no state in the kernel for a forked child to share.
                if sys.platform == "win32":
                    loop = asyncio.ProactorEventLoop()
                else:
                    loop = asyncio.SelectorEventLoop(selectors.PollSelector())
                threading.Thread(target=loop.run_forever, name="kernelframe-dialler", daemon=True).start()
                self._loop = loop
        self._loop.call_soon_threadsafe(self._attach, exchange, route)
        return self._loop

    def _after_fork(self) -> None:
        _fork.leave_alone(self._loop, self._wires, self._dialling)
        self._reset()

    def _attach(self, exchange: Exchange, route: Route) -> None:
        if exchange.error is not None:
            return
        if (wire := self._wires.get(route)) and not wire.is_retired:
            wire.open(exchange)
            return
        if route not in self._dialling:
            self._dialling[route] = asyncio.create_task(_dial(route))
        self._dialling[route].add_done_callback(partial(self._dialled, exchange, route))

    def _dialled(self, exchange: Exchange, route: Route, dialling: asyncio.Task[Wire]) -> None:
        if self._dialling.get(route) is dialling:
            del self._dialling[route]
        if isinstance(error := dialling.exception(), OSError):
            exchange.end(StatusError(grpc.StatusCode.UNAVAILABLE, str(error) or "timed out"))
        elif isinstance(error, Exception):
            exchange.end(error)
        elif (wire := dialling.result()).is_retired:
            exchange.end(StatusError(grpc.StatusCode.UNAVAILABLE, "the connection was closed"))
        else:
            self._wires[route] = wire
            self._attach(exchange, route)


async def _dial(route: Route) -> Wire:
    async with asyncio.timeout(_CONNECT_PATIENCE):
        if route.target != PRIVATE:
            return await _connect(route.target, route.pems)
        child = KEEPER.child()
        try:
            return await _connect(await asyncio.wrap_future(child.target), None)
        except FileNotFoundError:  # something that cleans the temporary directory took the socket
            child.stop()
            raise


async def _connect(target: str, pems: Pems | None) -> Wire:
    loop = asyncio.get_running_loop()
    wire = Wire(is_remote=not target.startswith("unix:"))
    context, name = (_tls_context(pems), pems.server_name) if pems else (None, None)
    if sys.platform == "win32":
        assert isinstance(loop, asyncio.ProactorEventLoop)
        await loop.create_pipe_connection(lambda: wire, target.removeprefix("unix:"))
    elif target.startswith("unix:"):
        path = target.removeprefix("unix:").removeprefix("//")
        name = (name or "localhost") if context else None
        await loop.create_unix_connection(lambda: wire, path, ssl=context, server_hostname=name)
    else:
        host, port = _host_and_port(target)
        name = (name or host) if context else None
        # In a random order, or every worker would take a DNS name's first address.
        addresses = [str(address[4][0]) for address in await loop.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
        *others, last = secrets.SystemRandom().sample(addresses, len(addresses))
        for address in others:
            with suppress(OSError):
                await loop.create_connection(lambda: wire, address, port, ssl=context, server_hostname=name)
                return wire
        await loop.create_connection(lambda: wire, last, port, ssl=context, server_hostname=name)
    return wire


def _host_and_port(target: str) -> tuple[str, int]:
    try:
        address = urlsplit(f"//{target.removeprefix('dns:///')}")
        if address.hostname and not address.path:
            return address.hostname, address.port or 443
    except ValueError:
        pass
    raise ClosedError(
        f"gRPC was used before a fork, which it does not survive, and only gRPC can reach {target!r}: "
        "give host:port or unix:PATH, or make no call before the fork"
    )


def _tls_context(pems: Pems) -> ssl.SSLContext:
    context = ssl.create_default_context(cadata=pems.ca.decode("ascii", "ignore") if pems.ca else None)
    context.set_alpn_protocols(["h2"])
    if pems.cert and pems.key:
        with ExitStack() as stack:
            context.load_cert_chain(_as_file(pems.cert, stack), _as_file(pems.key, stack), password="")
    return context


def _as_file(pem: bytes, stack: ExitStack) -> str:
    """ssl reads a key only from a file. A pipe keeps it off the disk."""
    reader, writer = os.pipe()
    stack.callback(os.close, reader)
    try:
        os.set_blocking(writer, False)
        os.write(writer, pem)
    finally:
        os.close(writer)
    return f"/dev/fd/{reader}"


_DIALLER = Dialler()
