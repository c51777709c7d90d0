"""All that differs between the blocking client and the asynchronous one."""

import time
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any, Protocol, TypeVar

import httpx2

Value = TypeVar("Value")


class Transport(Protocol):
    build: Callable[..., httpx2.Request]

    def body(self, chunks: Iterator[bytes]) -> Any: ...

    async def send(self, request: httpx2.Request, *, stream: bool = False) -> httpx2.Response: ...

    def chunks(self, response: httpx2.Response) -> AsyncIterator[bytes]: ...

    def events(self, response: httpx2.Response) -> AsyncIterator[httpx2.ServerSentEvent]: ...

    async def release(self, response: httpx2.Response) -> None: ...

    async def sleep(self, seconds: float) -> None: ...

    async def compute(self, function: Callable[..., Value], *arguments: Any) -> Value: ...

    async def close(self) -> None: ...


class BlockingTransport:
    """Its coroutines never suspend, so they need no event loop, and run inside a notebook's too."""

    def __init__(self, http: httpx2.Client) -> None:
        self._http = http
        self.build: Callable[..., httpx2.Request] = http.build_request

    @classmethod
    def opened(cls, **options: Any) -> Transport:
        return cls(httpx2.Client(**options))

    def body(self, chunks: Iterator[bytes]) -> Any:
        return chunks

    async def send(self, request: httpx2.Request, *, stream: bool = False) -> httpx2.Response:
        return self._http.send(request, stream=stream)

    def chunks(self, response: httpx2.Response) -> AsyncIterator[bytes]:
        return _AtHand(response.iter_bytes())

    def events(self, response: httpx2.Response) -> AsyncIterator[httpx2.ServerSentEvent]:
        return _AtHand(iter(httpx2.EventSource(response, max_event_size=None)))

    async def release(self, response: httpx2.Response) -> None:
        response.close()

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251

    async def compute(self, function: Callable[..., Value], *arguments: Any) -> Value:
        return function(*arguments)

    async def close(self) -> None:
        self._http.close()


class _AtHand(AsyncIterator[Value]):
    def __init__(self, items: Iterator[Value]) -> None:
        self._items = items

    async def __anext__(self) -> Value:
        for item in self._items:
            return item
        raise StopAsyncIteration


class AsyncTransport:
    def __init__(self, http: httpx2.AsyncClient) -> None:
        import asyncio

        self._asyncio = asyncio
        self._http = http
        self.build: Callable[..., httpx2.Request] = http.build_request

    @classmethod
    def opened(cls, **options: Any) -> Transport:
        return cls(httpx2.AsyncClient(**options))

    async def body(self, chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
        while chunk := await self.compute(next, chunks, b""):
            yield chunk

    async def send(self, request: httpx2.Request, *, stream: bool = False) -> httpx2.Response:
        return await self._http.send(request, stream=stream)

    def chunks(self, response: httpx2.Response) -> AsyncIterator[bytes]:
        return response.aiter_bytes()

    def events(self, response: httpx2.Response) -> AsyncIterator[httpx2.ServerSentEvent]:
        return aiter(httpx2.EventSource(response, max_event_size=None))

    async def release(self, response: httpx2.Response) -> None:
        await response.aclose()

    async def sleep(self, seconds: float) -> None:
        await self._asyncio.sleep(seconds)

    async def compute(self, function: Callable[..., Value], *arguments: Any) -> Value:
        return await self._asyncio.to_thread(function, *arguments)

    async def close(self) -> None:
        await self._http.aclose()
