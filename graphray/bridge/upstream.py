"""The bridge's connection to the server, which it starts if need be."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx2

from graph_kernels.errors import CodedError
from graphray.client.progress import Progress
from graphray.client.transport import AsyncTransport
from graphray.client.wire import Wire
from graphray.on_demand import OnDemandServer
from graphray.target import Home, Target
from runtime.config import Settings

_RETRY_SECONDS = 30


class Upstream:
    def __init__(self, settings: Settings) -> None:
        self._target = Target(Home.of(settings))
        self.is_local = self._target.is_local
        # No limit on reading, since the server bounds each wait.
        self.http = httpx2.AsyncClient(
            base_url=self._target.url(), timeout=httpx2.Timeout(None, connect=10), trust_env=not self.is_local
        )
        transport = AsyncTransport(self.http)
        # For files, which go in parts.
        self.wire = Wire(self._target, transport, Progress(False), _RETRY_SECONDS, starts=False)
        self._server = OnDemandServer(self._target, transport)
        self._turn = asyncio.Lock()
        self.is_up = False

    @asynccontextmanager
    async def reached(self) -> AsyncIterator[httpx2.AsyncClient]:
        """Waits for the server. If it turns out to have gone, the next use looks for it again."""
        async with self._turn:
            if not self.is_up:
                if self.is_local:
                    await self._server.join_or_start()
                self.http.base_url = self._target.url()
                self.http.headers["Authorization"] = f"Bearer {self._target.key()}"
                self.is_up = True
        try:
            yield self.http
        except httpx2.TransportError as error:
            self.is_up = False
            message = f"The server at {self.http.base_url} did not answer ({error!r}). Try again."
            raise CodedError("UNAVAILABLE", message) from None
