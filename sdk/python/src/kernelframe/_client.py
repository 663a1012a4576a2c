"""What the blocking and the asyncio clients share, which is everything but waiting."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from typing import Generic, TypeVar

from kernelframe import _fork
from kernelframe._child import KEEPER
from kernelframe._connection import TLS, Connection
from kernelframe._conversation import BaseConversation, FrameArguments, positive
from kernelframe._errors import KernelframeError
from kernelframe._frame import Frame, Savings
from kernelframe._ledger import Ledger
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
        self._pool: Pool[C] = Pool(int(positive("pool_size", pool_size)))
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
        return self._pool.get_for_user(id, options, lambda chosen: self._kind(self, id, chosen))

    def _touch(self, id: Hashable, conversation: C) -> None:
        self._pool.touch(id, conversation)

    def _after_fork(self) -> None:
        self._pool.renew_lock()
        self._connection.links.clear()
        self._ledger.waiting.clear()  # the parent will send them

    def _keyframe(self, state: object, options: Options | None, given: FrameArguments) -> Steps[Frame]:
        conversation = BaseConversation(self, None, replace(options or Options(), policy="stateless_redraw"))
        frame = yield from conversation._frame(state, [], given)
        conversation._evict()
        return frame

    def _read(self, timeout: float | None) -> Steps[None]:
        conversation = BaseConversation(self, None, None)
        yield from conversation._ask(pb.PromptStreamRequest(action=pb.ACTION_READ), [], timeout)
        conversation._evict()

    def _legend(self, timeout: float | None = None) -> Steps[str]:
        if not self._ledger.legend:
            yield from self._read(timeout)
        return self._ledger.legend

    def _savings(self, timeout: float | None) -> Steps[Savings]:
        _fork.notice()
        while self._ledger.waiting and not self._connection.is_closed:
            yield from self._read(timeout)
        return self._ledger.savings

    def _close(self) -> Steps[None]:
        async def close() -> None:
            last = BaseConversation(self, None, None)
            with suppress(KernelframeError):
                while self._ledger.waiting:
                    await last._exchange(pb.PromptStreamRequest(action=pb.ACTION_READ), [], _CLOSING_PATIENCE)
            self._connection.is_closed = True
            for link in list(self._connection.links):
                await link.close(at_once=True)

        _fork.notice()
        yield TRANSPORT.run(close())
