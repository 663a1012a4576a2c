"""What the blocking and the asyncio clients share, which is everything but waiting."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Generic, TypeVar, Unpack, cast

from kernelframe import _fork
from kernelframe._child import KEEPER
from kernelframe._connection import TLS, Connection
from kernelframe._conversation import BaseConversation, FrameArguments, positive
from kernelframe._errors import KernelframeError
from kernelframe._frame import Frame, Savings
from kernelframe._ledger import Ledger
from kernelframe._link import close_all
from kernelframe._pool import Pool
from kernelframe._request import Options
from kernelframe._steps import Steps
from kernelframe._transport import TRANSPORT
from kernelframe.gen import frame_service_pb2 as pb

C = TypeVar("C", bound=BaseConversation)
_CLOSING_PATIENCE = 0.5


class BaseClient(Generic[C]):
    _kind: type[C]

    def __init__(
        self,
        addr: str | None = None,
        *,
        tls: TLS | None = None,
        token: str | None = None,
        plaintext_token: bool = False,
        timeout: float = 10.0,
        pool_size: int = 256,
        pool_idle: float = 600.0,
    ) -> None:
        """addr is host:port, several of those with commas between, or a gRPC target. Times are in seconds.

        With no addr, the process starts a server of its own. Nothing connects, or waits, until the first call.
        """
        _fork.notice()
        self._timeout = positive("timeout", timeout)
        self._pool_idle = positive("pool_idle", pool_idle)
        self._pool = Pool(int(positive("pool_size", pool_size)))
        self._ledger = Ledger()
        self._connection = Connection(addr, tls, token, plaintext_token)
        _fork.watch(self)
        if addr is None:
            KEEPER.child()

    def conversation(self, id: Hashable | None = None, *, options: Options | None = None) -> C:
        """A new conversation or, given an id, the pool's. Options that differ from that one's start it afresh."""
        _fork.notice()
        if id is None:
            return self._kind(self, None, options)
        return cast(C, self._pool.get(id, options, partial(self._kind, self, id)))

    def _after_fork(self) -> None:
        self._pool.renew_lock()
        self._connection.links.clear()
        self._ledger.waiting.clear()  # the parent will send them

    def _keyframe(
        self, state: object, *, options: Options | None = None, **given: Unpack[FrameArguments]
    ) -> Steps[Frame]:
        """One complete frame, for a caller that keeps none in its history. Send it last; do not store it."""
        conversation = BaseConversation(self, None, replace(options or Options(), policy="stateless_redraw"))
        frame = yield from conversation._frame(state, [], **given)
        conversation._evict()
        return frame

    def _read(self, timeout: float | None) -> Steps[None]:
        conversation = BaseConversation(self, None, None)
        yield from conversation._ask(pb.PromptStreamRequest(action=pb.ACTION_READ), [], timeout)
        conversation._evict()

    def _legend(self, *, timeout: float | None = None) -> Steps[str]:
        """The note on the notation that belongs in the system prompt."""
        if not self._ledger.legend:
            yield from self._read(timeout)
        return self._ledger.legend

    def _savings(self, *, timeout: float | None = None) -> Steps[Savings]:
        """What this client's observed turns cost, and what they would have with the state as JSON."""
        while self._ledger.waiting and not self._connection.is_closed:
            yield from self._read(timeout)
        return self._ledger.savings

    def _close(self) -> Steps[None]:
        """Ends every stream. Calls in flight, and later ones, raise ClosedError."""
        with suppress(KernelframeError):
            yield from self._savings(timeout=_CLOSING_PATIENCE)
        yield TRANSPORT.run(close_all(self._connection))
