"""The asyncio client."""

from collections.abc import Awaitable, Generator, Reversible
from typing import Self

from kernelframe._client import BaseClient
from kernelframe._conversation import BaseConversation
from kernelframe._steps import awaitable, wait


class _Done:
    def __await__(self) -> Generator[None, None, None]:
        yield from ()


class AsyncConversation(BaseConversation):
    prepare = awaitable(BaseConversation._prepare)
    append = awaitable(BaseConversation._append)
    frame = awaitable(BaseConversation._frame)
    close = awaitable(BaseConversation._close)

    def check(self, messages: Reversible[object]) -> Awaitable[None]:
        """It blocks until the server has answered, so that it raises whether it is awaited or not."""
        wait(self._check(messages))
        return _Done()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class AsyncClient(BaseClient[AsyncConversation]):
    _kind = AsyncConversation
    keyframe = awaitable(BaseClient[AsyncConversation]._keyframe)
    legend = awaitable(BaseClient[AsyncConversation]._legend)
    savings = awaitable(BaseClient[AsyncConversation]._savings)
    close = awaitable(BaseClient[AsyncConversation]._close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
