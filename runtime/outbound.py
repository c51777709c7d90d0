"""The guard on every URL that a tenant supplies, which keeps them out of the server's own network.

It sits where a connection is made, so the address that was checked is the one connected to, and a
redirect or a changed DNS answer meets the same check.
"""

import asyncio
import re
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from socket import AF_UNSPEC, SOCK_STREAM, getaddrinfo
from typing import Annotated, Any

import httpcore2
import httpx2
from pydantic import AfterValidator, Field, StringConstraints

from graph_kernels.errors import CodedError, quoted

Resolver = Callable[[str], Awaitable[Sequence[str]]]

# No cap, since each streaming turn holds a connection. The tenants' quotas bound the turns.
LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=100)
UNCOMPRESSED = {"accept-encoding": "identity"}

_RESOLVE_SECONDS = 5
_USUAL_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(rb"[A-Za-z0-9._:-]+")
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Clouds serve their hosts' metadata from these, which Python calls global.
_PLATFORM = (ip_network("168.63.129.16/32"), ip_network("192.0.0.0/24"))
_FRAMING_HEADERS = frozenset({"host", "content-length", "transfer-encoding", "connection", "upgrade"})

# A slow name server must not take the threads that the store's queries run in.
_lookups = ThreadPoolExecutor(16, "resolver")


def _web_url(text: str) -> str:
    try:
        url = httpx2.URL(text)
        is_whole = (
            url.scheme in _USUAL_PORTS
            and _HOST.fullmatch(url.raw_host)
            and (url.port is None or 0 < url.port < 2**16)
        )
    except (httpx2.InvalidURL, UnicodeError):
        is_whole = False
    if not is_whole:
        raise ValueError("expected a URL that begins with http:// or https://")
    if url.userinfo:
        raise ValueError("a URL holds no user name or password")
    return text


def _settable(name: str) -> str:
    if name.lower() in _FRAMING_HEADERS:
        raise ValueError("this header cannot be set")
    return name


WebUrl = Annotated[str, Field(max_length=2000), AfterValidator(_web_url)]
HeaderName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,100}$"), AfterValidator(_settable)]
HeaderValue = Annotated[
    str, StringConstraints(strip_whitespace=True, pattern=r"^\s*[ -~]+\s*$", max_length=8192)
]
Headers = Annotated[dict[HeaderName, HeaderValue], Field(max_length=20)]


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv4Address):
        is_platform = any(address in network for network in _PLATFORM)
        return address.is_global and not (address.is_multicast or is_platform)
    carried = (
        IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address.sixtofour
    )
    return is_public(carried) if carried else address.is_global and address in _GLOBAL_UNICAST


async def resolve(host: str) -> list[str]:
    answers = await asyncio.get_running_loop().run_in_executor(
        _lookups, getaddrinfo, host.encode(), None, AF_UNSPEC, SOCK_STREAM
    )
    return [str(answer[4][0]) for answer in answers]


@cache
def tls_context() -> ssl.SSLContext:
    """Reading the trusted certificates takes tens of milliseconds."""
    return httpx2.create_ssl_context()


class Outbound(httpcore2.AsyncNetworkBackend):
    """`allowed` holds names, `name:port`, patterns such as `*.corp.example`, addresses and networks."""

    def __init__(self, allowed: Sequence[str], resolver: Resolver = resolve) -> None:
        self._patterns = [entry.lower().replace("[", "").replace("]", "") for entry in allowed]
        self._networks = []
        for entry in self._patterns:
            with suppress(ValueError):
                self._networks.append(ip_network(entry, strict=False))
        self._resolver = resolver
        self._network = httpcore2.AnyIOBackend()

    async def check(self, url: str) -> None:
        """Refuses a URL as it is supplied. A name that does not resolve yet is checked when it is used."""
        try:
            parsed = httpx2.URL(_web_url(url))
        except ValueError as error:
            raise CodedError("INVALID_ARGUMENT", f"Cannot use this URL: {error}.") from None
        with suppress(httpcore2.ConnectError):
            await self._addresses(parsed.raw_host.decode(), parsed.port or _USUAL_PORTS[parsed.scheme])

    def transport(self) -> httpx2.AsyncBaseTransport:
        """A client on this transport uses no proxy, which would resolve names out of the guard's sight."""
        tls = tls_context()
        transport = httpx2.AsyncHTTPTransport(verify=tls)
        # httpx has no argument for the backend.
        transport._pool = httpcore2.AsyncConnectionPool(
            tls,
            max_connections=LIMITS.max_connections,
            max_keepalive_connections=LIMITS.max_keepalive_connections,
            keepalive_expiry=LIMITS.keepalive_expiry,
            network_backend=self,
        )
        return transport

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore2.AsyncNetworkStream:
        *earlier, last = await self._addresses(host, port)
        for address in earlier:
            with suppress(httpcore2.ConnectError, httpcore2.ConnectTimeout):
                return await self._network.connect_tcp(address, port, timeout, local_address, socket_options)
        return await self._network.connect_tcp(last, port, timeout, local_address, socket_options)

    async def _addresses(self, host: str, port: int) -> Sequence[str]:
        try:
            async with asyncio.timeout(_RESOLVE_SECONDS):
                addresses = await self._resolver(host)
        except OSError:
            raise httpcore2.ConnectError(f"The name {quoted(host)} does not resolve.") from None
        names = (host.rstrip("."), f"{host.rstrip('.')}:{port}")
        if any(fnmatchcase(name, pattern) for name in names for pattern in self._patterns):
            return addresses
        for address in map(ip_address, addresses):
            if not is_public(address) and not any(address in network for network in self._networks):
                raise CodedError(
                    "URL_NOT_ALLOWED",
                    f"{quoted(host)} has a private address. "
                    "The operator can allow it in GRAPHRAY_ALLOWED_OUTBOUND_HOSTS.",
                )
        return addresses


def at_most(max_bytes: int) -> Callable[[httpx2.Response], Awaitable[None]]:
    """A response hook, for requests that ask for UNCOMPRESSED. The reading process serves others too."""

    async def bound(response: httpx2.Response) -> None:
        # A compressed answer could grow past the bound.
        response.headers.pop("content-encoding", None)
        response.stream = _Bounded(response.stream, max_bytes)

    return bound


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: Any, max_bytes: int) -> None:
        self._stream = stream
        self._max_bytes = max_bytes

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > self._max_bytes:
                raise CodedError(
                    "LIMIT_EXCEEDED", f"The server's answer is over {self._max_bytes // 2**20} MiB."
                )
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
