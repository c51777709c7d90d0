"""Finds the server and its key, and starts it if need be."""

import asyncio
import fcntl
import os
import subprocess
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import httpx2

from graph_kernels.errors import CodedError
from graphray.bridge import on_demand
from runtime.config import Settings
from runtime.data_folder import address_path, admin_key_path, is_claimed

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
# The first start compiles the kernels.
_START_SECONDS = 600
_LOOK_SECONDS = 0.1


class Upstream:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._given_url = os.environ.get("GRAPHRAY_URL", "").strip().rstrip("/")
        self._given_key = os.environ.get("GRAPHRAY_API_KEY", "").strip()
        url = httpx2.URL(self._given_url or settings.url())
        if url.scheme not in ("http", "https") or not url.host:
            raise CodedError("INVALID_SETTING", "GRAPHRAY_URL must begin with http:// or https://.")
        self.is_local = not self._given_url or (url.host in _LOOPBACK and not self._given_key)
        # No limit on reading, since the server bounds each wait.
        self.http = httpx2.AsyncClient(
            base_url=url, timeout=httpx2.Timeout(None, connect=10), trust_env=not self.is_local
        )
        self._turn = asyncio.Lock()
        self._lock_file: int | None = None
        self._server: subprocess.Popen[bytes] | None = None
        self.is_up = False

    @asynccontextmanager
    async def reached(self) -> AsyncIterator[httpx2.AsyncClient]:
        """Waits for the server. If it turns out to have gone, the next use looks for it again."""
        async with self._turn:
            if not self.is_up:
                if self.is_local:
                    await self._join_or_start()
                self.http.headers["Authorization"] = f"Bearer {self._key()}"
                self.is_up = True
        try:
            yield self.http
        except httpx2.TransportError as error:
            self.is_up = False
            message = f"The server at {self.http.base_url} did not answer ({error!r}). Try again."
            raise CodedError("UNAVAILABLE", message) from None

    async def _join_or_start(self) -> None:
        data_dir = self._settings.data_dir
        if self._lock_file is None:
            data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock_file = os.open(on_demand.bridges_lock(data_dir), os.O_RDONLY | os.O_CREAT, 0o600)
            await asyncio.to_thread(fcntl.flock, self._lock_file, fcntl.LOCK_SH)
        give_up_at, has_tried = time.monotonic() + _START_SECONDS, False
        while not await self._answers():
            is_starting = (self._server and self._server.poll() is None) or is_claimed(data_dir)
            if time.monotonic() > give_up_at or (has_tried and not is_starting):
                said = (data_dir / "server.out").read_text().strip()[-500:] if has_tried else ""
                raise CodedError("UNAVAILABLE", f"No server answers at {self.http.base_url}. {said}".strip())
            if not is_starting:
                self._server, has_tried = self._start(), True
            await asyncio.sleep(_LOOK_SECONDS)

    async def _answers(self) -> bool:
        if not self._given_url:
            self.http.base_url = self._settings.url()
            with suppress(FileNotFoundError):
                self.http.base_url = address_path(self._settings.data_dir).read_text() or self._settings.url()
        with suppress(httpx2.TransportError):
            return (await self.http.get("/health", timeout=5)).is_success
        return False

    def _start(self) -> subprocess.Popen[bytes]:
        data_dir, url = self._settings.data_dir, httpx2.URL(self._given_url or self._settings.url())
        # -P keeps the user's own modules, in the working folder, from hiding ours.
        command = [
            sys.executable,
            "-P",
            "-m",
            on_demand.__name__,
            str(data_dir),
            url.host,
            str(url.port or 80),
        ]
        command += ["--config", str(self._settings.config)] if self._settings.config else []
        with (data_dir / "server.out").open("wb") as output:
            # In a session of its own, since other bridges may need it after a client has killed this one.
            return subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
            )

    def _key(self) -> str:
        if self._given_key:
            return self._given_key
        if self._settings.admin_key:
            return self._settings.admin_key.get_secret_value()
        # The data folder's key is never sent to another machine.
        if self.is_local and (path := admin_key_path(self._settings.data_dir)).exists():
            return path.read_text().strip()
        raise CodedError("UNAUTHENTICATED", f"Set GRAPHRAY_API_KEY to a key for {self.http.base_url}.")
