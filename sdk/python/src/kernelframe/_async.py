"""The asyncio client. Each method does what the blocking client's does."""

from collections.abc import Awaitable, Generator, Mapping, MutableSequence, Reversible
from typing import Any, Self, Unpack

from kernelframe._client import BaseClient
from kernelframe._conversation import AppendArguments, BaseConversation, FrameArguments, PrepareArguments, Provider
from kernelframe._frame import Frame, Savings, Turn
from kernelframe._request import Options
from kernelframe._steps import wait_async


class _Done:
    def __await__(self) -> Generator[None, None, None]:
        yield from ()


class AsyncConversation(BaseConversation):
    async def prepare(
        self, state: object, request: Mapping[str, Any], *, provider: Provider, **given: Unpack[PrepareArguments]
    ) -> Turn:
        return await wait_async(self._prepare(state, request, provider, given))

    async def append(
        self,
        state: object,
        messages: MutableSequence[Any],
        *,
        provider: Provider | None = None,
        **given: Unpack[AppendArguments],
    ) -> Frame:
        return await wait_async(self._append(state, messages, provider, given))

    async def frame(self, state: object, messages: Reversible[object], **given: Unpack[FrameArguments]) -> Frame:
        return await wait_async(self._frame(state, messages, given))

    def check(self, messages: Reversible[object]) -> Awaitable[None]:
        """It blocks until the server has answered, so that it raises whether it is awaited or not."""
        self._check(messages)
        return _Done()

    async def close(self) -> None:
        await wait_async(self._close())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class AsyncClient(BaseClient[AsyncConversation]):
    _kind = AsyncConversation

    async def keyframe(
        self, state: object, *, options: Options | None = None, **given: Unpack[FrameArguments]
    ) -> Frame:
        return await wait_async(self._keyframe(state, options, given))

    async def legend(self, *, timeout: float | None = None) -> str:
        return await wait_async(self._legend(timeout))

    async def savings(self, *, timeout: float | None = None) -> Savings:
        return await wait_async(self._savings(timeout))

    async def close(self) -> None:
        await wait_async(self._close())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
