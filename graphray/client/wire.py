"""Requests to the server: signed, and repeated while the failure may pass."""

import os
import random
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any
from urllib.parse import quote

import httpx2
import orjson

from graphray.client.errors import GraphrayError
from graphray.client.progress import Progress
from graphray.client.transport import Transport
from graphray.on_demand import OnDemandServer
from graphray.target import Target

Fields = dict[str, Any]

_PASSING_CODES = ("UNAVAILABLE", "RATE_LIMITED")
_GATEWAY_STATUSES = (429, 502, 503, 504)
_FIRST_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 2
_PAGE = 1000


def new_token() -> str:
    return os.urandom(16).hex()


def route(*parts: str) -> str:
    """A name stays one segment, whatever it holds."""
    return "".join(f"/{quote(part, safe='').replace('.', '%2E') or '%20'}" for part in parts)


def to_json(value: object) -> bytes:
    try:
        return orjson.dumps(value, _plain, orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
    except TypeError as error:
        raise GraphrayError("INVALID_ARGUMENT", f"This cannot be sent as JSON: {error}.") from None


def _plain(value: Any) -> Any:
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, bytes):
        raise TypeError
    return list(value)


class Backoff:
    """The pauses between the attempts at one request."""

    def __init__(self, transport: Transport, seconds: float) -> None:
        self._transport = transport
        self._seconds = seconds
        self.reset()

    def reset(self) -> None:
        self._give_up_at: float | None = None
        self._pause = _FIRST_PAUSE_SECONDS

    async def wait_or_raise(self, error: GraphrayError, at_least: float = 0) -> None:
        self._give_up_at = self._give_up_at or time.monotonic() + self._seconds
        pause = max(at_least, self._pause) * random.uniform(1, 1.5)
        if error.code not in _PASSING_CODES or time.monotonic() + pause > self._give_up_at:
            raise error from None
        self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)
        await self._transport.sleep(pause)


class Wire:
    def __init__(
        self, target: Target, transport: Transport, progress: Progress, retry_seconds: float, starts: bool
    ) -> None:
        self.target = target
        self.transport = transport
        self.progress = progress
        self._retry_seconds = retry_seconds
        self._server = OnDemandServer(target, transport) if starts and target.is_local else None
        self._has_answered = False
        # The address and the key. Found again after a broken connection, since a restart may change them.
        self._found: tuple[str, str] | None = None

    def backoff(self) -> Backoff:
        return Backoff(self.transport, self._retry_seconds)

    async def json(self, method: str, path: str, body: object = None, **options: Any) -> Fields:
        """A write gets an idempotency key, unless `headers` are given."""
        options.setdefault("headers", {} if method == "GET" else {"Idempotency-Key": new_token()})
        content = None if body is None else to_json(body)
        return fields_of(await self.send(method, path, content=content, **options))

    async def listing(self, path: str, name: str) -> list[Fields]:
        """Every page."""
        found: list[Fields] = []
        while True:
            page = (await self.json("GET", path, params={"offset": len(found), "limit": _PAGE}))[name]
            found += page
            if len(page) < _PAGE:
                return found

    async def send(
        self,
        method: str,
        path: str,
        *,
        headers: Mapping[str, str],
        content: bytes | Callable[[], Iterator[bytes]] | None = None,
        stream: bool = False,
        once: bool = False,
        **options: Any,
    ) -> httpx2.Response:
        """A response that is a success. Whoever asks for a `stream` releases it."""
        backoff = Backoff(self.transport, 0 if once else self._retry_seconds)
        while True:
            try:
                url, key = self._found = self._found or await self._find()
                body = self.transport.body(content()) if callable(content) else content
                signed = {"Authorization": f"Bearer {key}", **headers}
                request = self.transport.build(method, url + path, headers=signed, content=body, **options)
                response = await self.transport.send(request, stream=stream)
                self._has_answered = True
                if response.is_success:
                    return response
                error, pause = await self._refusal(response), response.headers.get("retry-after", "")
            except httpx2.TransportError as broken:
                self._found, error, pause = None, self.unreachable(broken), ""
                # A server that was never there is not about to come back.
                if not self._has_answered and isinstance(broken, httpx2.ConnectError | httpx2.ConnectTimeout):
                    raise error from None
            await backoff.wait_or_raise(error, int(pause) if pause.isdecimal() else 0)

    def unreachable(self, cause: httpx2.TransportError) -> GraphrayError:
        reason = str(cause).rstrip(".") or type(cause).__name__
        way_out = " Start one with `graphray serve`, or set GRAPHRAY_URL." if self.target.is_local else ""
        return GraphrayError("UNAVAILABLE", f"No server answers at {self.target.url()}: {reason}.{way_out}")

    async def close(self) -> None:
        await self.transport.close()
        if self._server:
            await self._server.leave()

    async def _find(self) -> tuple[str, str]:
        if self._server:
            with self.progress.of("Starting a server") as report:
                await self._server.join_or_start(
                    lambda: report(None, "the first start takes a minute or two")
                )
        url = self.target.url()
        try:
            return url, self.target.key()
        except GraphrayError:
            if self.target.is_local:
                # Most likely there is no key because no server runs here, which this raises.
                await self.transport.send(self.transport.build("GET", f"{url}/health"))
            raise

    async def _refusal(self, response: httpx2.Response) -> GraphrayError:
        try:
            body = b"".join([chunk async for chunk in self.transport.chunks(response)])
        finally:
            await self.transport.release(response)
        with suppress(ValueError, KeyError, TypeError):
            return GraphrayError.of(orjson.loads(body), response.status_code)
        return _unexpected(response)


def fields_of(response: httpx2.Response) -> Fields:
    with suppress(ValueError):
        if isinstance(fields := orjson.loads(response.content), dict):
            return fields
    raise _unexpected(response)


def _unexpected(response: httpx2.Response) -> GraphrayError:
    code = "UNAVAILABLE" if response.status_code in _GATEWAY_STATUSES else "UNEXPECTED_REPLY"
    message = f"{response.url} answered {response.status_code}, and not as graphray does. Check GRAPHRAY_URL."
    return GraphrayError.of({"code": code, "error": message}, response.status_code)
