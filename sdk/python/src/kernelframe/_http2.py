"""FrameStream calls on one HTTP/2 connection, in Python alone. All of this runs on the dialler's thread.

grpcio's C core has threads and locks that a fork leaves in any state, so a child can hang in it. This has none.
"""

import asyncio
import base64
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any, cast
from urllib.parse import unquote

import grpc
from h2 import events
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.exceptions import H2Error
from h2.settings import SettingCodes

from kernelframe._retry import NoAnswerError

_PREFIX = 5  # before each gRPC message: a byte that says if it is compressed, and four for its length
_FRAME_HEAD = 9  # before each HTTP/2 frame: three bytes for its length, one for its type, and five more
_GOAWAY = 7
_WINDOW = 1 << 24
_MAX_STREAM_ID = 1 << 30
_CODES = {str(code.value[0]).encode(): code for code in grpc.StatusCode}


class StatusError(grpc.RpcError):
    def __init__(self, code: grpc.StatusCode, details: str, trailers: Any = ()) -> None:
        self._code, self._details, self._trailers = code, details, trailers

    def code(self) -> grpc.StatusCode:
        return self._code

    def details(self) -> str:
        return self._details

    def trailing_metadata(self) -> Any:
        return self._trailers


class Exchange:
    """One stream, on which each request gets one answer."""

    def __init__(self, headers: Sequence[tuple[str, str]]) -> None:
        self.headers = headers
        self.wire: Wire | None = None
        self.id = 0
        self.unsent = bytearray()
        self.error: Exception | None = None
        self._received = bytearray()
        self._answer: Future[bytes] | None = None

    def ask(self, message: bytes, answer: Future[bytes]) -> None:
        if self.error is not None:
            answer.set_exception(self.error)
            return
        self._answer = answer
        self.unsent += len(message).to_bytes(_PREFIX) + message
        if self.wire is not None:
            self.wire.send(self)

    def receive(self, data: bytes) -> None:
        self._received += data
        end = _PREFIX + int.from_bytes(self._received[1:_PREFIX])
        if len(self._received) < end:
            return
        if self._answer is None or len(self._received) > end:  # an answer that nothing asked for
            self.end(NoAnswerError())
        else:
            answer, self._answer = self._answer, None
            answer.set_result(bytes(self._received[_PREFIX:]))
        self._received.clear()

    def cancel(self) -> None:
        if self._answer is not None and self.wire is not None and self.wire.is_remote:
            self.wire.is_retired = True  # it may be silent because the network has lost it
        self.end(NoAnswerError())

    def end(self, error: Exception) -> None:
        self.error = self.error or error
        answer, self._answer = self._answer, None
        wire, self.wire = self.wire, None
        if answer is not None:
            answer.set_exception(self.error)
        if wire is not None:
            wire.drop(self)


class Wire(asyncio.Protocol):
    def __init__(self, *, is_remote: bool) -> None:
        self.is_remote = is_remote
        self.is_retired = False
        """It takes no new stream, and closes with its last."""
        self._h2 = H2Connection()
        self._exchanges: dict[int, Exchange] = {}
        self._received = bytearray()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._h2.initiate_connection()
        self._h2.update_settings({SettingCodes.INITIAL_WINDOW_SIZE: _WINDOW})
        self._h2.increment_flow_control_window(_WINDOW)
        self._flush()

    def connection_lost(self, exc: Exception | None) -> None:
        self._abandon("the connection was closed")

    def data_received(self, data: bytes) -> None:
        received = self._received
        received += data
        try:
            while len(received) >= (end := _FRAME_HEAD + int.from_bytes(received[:3])):
                frame = bytes(received[:end])
                del received[:end]
                if frame[3] == _GOAWAY:  # h2 would end the streams that the server means to go on serving
                    self._retire(last_id=int.from_bytes(frame[_FRAME_HEAD : _FRAME_HEAD + 4]))
                    continue
                for event in self._h2.receive_data(frame):
                    self._handle(event)
            if len(received) >= _FRAME_HEAD and end > _FRAME_HEAD + self._h2.max_inbound_frame_size:
                self._abandon("the peer does not speak HTTP/2")
        except H2Error as error:
            self._abandon(f"the connection failed: {type(error).__name__}")
        self._flush()

    def open(self, exchange: Exchange) -> None:
        exchange.wire, exchange.id = self, self._h2.get_next_available_stream_id()
        self._exchanges[exchange.id] = exchange
        self._h2.send_headers(exchange.id, exchange.headers)
        if len(self._exchanges) >= self._h2.remote_settings.max_concurrent_streams or exchange.id > _MAX_STREAM_ID:
            self.is_retired = True
        self.send(exchange)

    def send(self, exchange: Exchange) -> None:
        """Sends as much as flow control allows. The rest goes when the server opens its window."""
        while exchange.unsent and self._is_open(exchange):
            window = self._h2.local_flow_control_window(exchange.id)
            if (size := min(window, self._h2.max_outbound_frame_size)) <= 0:
                break
            self._h2.send_data(exchange.id, bytes(exchange.unsent[:size]))
            del exchange.unsent[:size]
        self._flush()

    def drop(self, exchange: Exchange) -> None:
        del self._exchanges[exchange.id]
        if self.is_retired and not self._exchanges and not self._transport.is_closing():
            self._transport.abort()
        elif self._is_open(exchange):
            self._h2.reset_stream(exchange.id, ErrorCodes.CANCEL)
            self._flush()

    def _is_open(self, exchange: Exchange) -> bool:
        stream = self._h2.streams.get(exchange.id)
        return stream is not None and not stream.closed and not self._transport.is_closing()

    def _handle(self, event: events.Event) -> None:
        exchange = self._exchanges.get(getattr(event, "stream_id", 0))
        match event:
            case events.DataReceived():
                self._h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
                if exchange:
                    exchange.receive(event.data)
            case events.ResponseReceived() | events.TrailersReceived() if exchange:
                headers = dict(event.headers)
                if b"grpc-status" in headers or headers.get(b":status", b"200") != b"200":
                    exchange.end(_status(headers))
            case events.StreamEnded() | events.StreamReset() if exchange:
                exchange.end(NoAnswerError())
            case events.WindowUpdated() | events.RemoteSettingsChanged():
                for each in self._exchanges.values():
                    if each.unsent:
                        self.send(each)

    def _retire(self, last_id: int) -> None:
        self.is_retired = True
        for exchange in [each for each in self._exchanges.values() if each.id > last_id]:
            exchange.end(NoAnswerError())
        if not self._exchanges:
            self._abandon("the server closed the connection")

    def _flush(self) -> None:
        if (data := self._h2.data_to_send()) and not self._transport.is_closing():
            self._transport.write(data)

    def _abandon(self, why: str) -> None:
        self.is_retired = True
        if not self._transport.is_closing():
            self._transport.abort()
        for exchange in list(self._exchanges.values()):
            exchange.end(StatusError(grpc.StatusCode.UNAVAILABLE, why))


def _status(headers: dict[bytes, bytes]) -> Exception:
    code = _CODES.get(headers.get(b"grpc-status", b""), grpc.StatusCode.UNKNOWN)
    if code == grpc.StatusCode.OK:
        return NoAnswerError()
    message = headers.get(b"grpc-message", b"HTTP status " + headers.get(b":status", b"200"))
    details = base64.b64decode(headers.get(b"grpc-status-details-bin", b"") + b"==")
    return StatusError(code, unquote(message), [("grpc-status-details-bin", details)])
