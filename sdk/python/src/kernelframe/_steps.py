"""A call is written once, as a generator that yields whatever it waits for. These run it, blocking or in asyncio."""

import asyncio
from collections.abc import Callable, Coroutine, Generator
from concurrent.futures import Future
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from kernelframe import _fork

T = TypeVar("T")
P = ParamSpec("P")
Steps = Generator[Future[Any], Any, T]


def blocking(call: Callable[P, Steps[T]]) -> Callable[P, T]:
    return wraps(call)(lambda *args, **kwargs: wait(call(*args, **kwargs)))


def awaitable(call: Callable[P, Steps[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    @wraps(call)
    async def method(*args: P.args, **kwargs: P.kwargs) -> T:
        return await wait_async(call(*args, **kwargs))

    return method


def wait(steps: Steps[T]) -> T:
    _fork.notice()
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
    _fork.notice()
    result = None
    try:
        while True:
            result = await asyncio.wrap_future(steps.send(result))
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]
