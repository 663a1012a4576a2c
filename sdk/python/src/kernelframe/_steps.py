"""A call is written once, as a generator that yields whatever it waits for. These two run it."""

import asyncio
from collections.abc import Generator
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")
Steps = Generator[Future[Any], Any, T]


def wait(steps: Steps[T]) -> T:
    future: Future[Any] | None = None
    try:
        while True:
            future = steps.send(future and future.result())
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]
    finally:
        if future:
            future.cancel()  # after Ctrl-C


async def wait_async(steps: Steps[T]) -> T:
    result = None
    try:
        while True:
            result = await asyncio.wrap_future(steps.send(result))
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]
