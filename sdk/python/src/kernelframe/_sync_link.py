"""Blocking streams that replace themselves when they fail."""

import math
import threading
from queue import SimpleQueue

import grpc

from kernelframe import _fork
from kernelframe._claim import Claim
from kernelframe._connection import Connection, Replicas
from kernelframe._dialler import Call
from kernelframe._errors import ClosedError
from kernelframe._link import BaseLink
from kernelframe._retry import Attempts, NoAnswerError
from kernelframe._watchdog import Watchdog
from kernelframe.gen import frame_service_pb2 as pb
from kernelframe.gen.frame_service_pb2_grpc import FrameServiceStub


class Stream:
    def __init__(self, channel: grpc.Channel, connection: Connection) -> None:
        self.expires = math.inf
        self._is_cancelled = False
        self._requests = requests = SimpleQueue[pb.FrameStreamRequest | None]()
        self._call = FrameServiceStub(channel).FrameStream(iter(requests.get, None), metadata=connection.metadata)
        # gRPC reads the queue on a thread, which must end however the stream does, garbage collection included.
        if not self._call.add_callback(lambda: requests.put(None)):
            requests.put(None)

    def ask(self, request: pb.FrameStreamRequest) -> pb.FrameStreamResponse:
        self._requests.put(request)
        try:
            return next(self._call)
        except StopIteration:
            raise NoAnswerError from None
        except grpc.RpcError:
            if self._is_cancelled:
                raise NoAnswerError from None
            raise

    def cancel(self) -> None:
        self._is_cancelled = True
        self._call.cancel()


class DialledStream:
    def __init__(self, call: Call) -> None:
        self.expires = math.inf
        self._call = call

    def ask(self, request: pb.FrameStreamRequest) -> pb.FrameStreamResponse:
        return pb.FrameStreamResponse.FromString(self._call.ask(request).result())

    def cancel(self) -> None:
        self._call.cancel()


class Channels:
    def __init__(self, connection: Connection) -> None:
        self.watchdog = Watchdog()
        self.closed = threading.Event()
        self._connection = connection
        self._replicas = Replicas[grpc.Channel](connection, grpc)
        self._lock = threading.Lock()
        _fork.watch(self)

    def new_stream(self, shunned: str) -> tuple[str, Stream | DialledStream]:
        with self._lock:
            if self.closed.is_set():
                raise ClosedError("the client is closed")
            target, channel = self._replicas.take(shunned)
            stream = Stream(channel, self._connection) if channel else DialledStream(Call(target, self._connection))
            self.watchdog.add(stream)
            return target, stream

    def close(self) -> None:
        with self._lock:
            self.closed.set()
            self.watchdog.cancel_all()
            while self._replicas.open:
                self._replicas.open.popitem()[1].close()

    def _after_fork(self) -> None:
        _fork.leave_alone(self._replicas)
        was_closed, self.closed = self.closed.is_set(), threading.Event()
        if was_closed:
            self.closed.set()
        self.watchdog, self._replicas, self._lock = Watchdog(), Replicas(self._connection, grpc), threading.Lock()


class Link(BaseLink[Stream | DialledStream]):
    def __init__(self, channels: Channels, options: pb.Options, idle_time: float = math.inf) -> None:
        super().__init__(options, idle_time)
        self._channels = channels

    def exchange(
        self, request: pb.FrameStreamRequest, attempts: Attempts, claim: Claim | None = None
    ) -> pb.FrameStreamResponse:
        while True:
            try:
                return self._try(request, attempts.patience(), claim)
            except (grpc.RpcError, NoAnswerError) as error:
                pause = self._pause_after(error, attempts, claim)
            self._channels.closed.wait(pause)

    def _try(self, request: pb.FrameStreamRequest, patience: float, claim: Claim | None) -> pb.FrameStreamResponse:
        try:
            stream = self._stream
            if stream is None or self._channels.closed.is_set():
                stream = self._open(self._channels, request, claim)
            self._channels.watchdog.expire(stream, patience)
            response = stream.ask(request)
            self._accept(request, response)
            self._channels.watchdog.expire(stream, self._idle_time)
        except BaseException:
            self.close()  # with the stream goes any answer that is still on its way
            raise
        return response
