"""A server started for whoever needs one. It stops when the last user has gone, however that ended."""

import fcntl
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import httpx2

from graphray.client.errors import GraphrayError
from graphray.client.transport import Transport
from graphray.target import Target
from runtime.locations import DEFAULT_PORT, is_claimed

# The first start compiles the kernels.
_START_SECONDS = 600
_LOOK_SECONDS = 0.1
_PORTS_TRIED = 100


def _users_lock(data_dir: Path) -> BinaryIO:
    """Every user holds this shared."""
    return os.fdopen(os.open(data_dir / "users.lock", os.O_RDONLY | os.O_CREAT, 0o600), "rb")


def _takes(lock: BinaryIO, mode: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(lock, mode | fcntl.LOCK_NB)
        return True
    return False


def _free_port(host: str, wanted: int) -> int:
    """Near the wanted one, since Ray may take any that the kernel would pick."""
    for port in range(wanted, wanted + _PORTS_TRIED):
        with suppress(OSError), socket.create_server((host, port)):
            return port
    return wanted


class OnDemandServer:
    def __init__(self, target: Target, transport: Transport) -> None:
        self._target = target
        self._transport = transport
        self._data_dir = target.home.data_dir
        self._lock: BinaryIO | None = None
        self._process: subprocess.Popen[bytes] | None = None

    async def join_or_start(self, on_waiting: Callable[[], None] = lambda: None) -> None:
        """Returns once a server answers."""
        self._data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = self._lock or _users_lock(self._data_dir)
        while not _takes(self._lock, fcntl.LOCK_SH):
            await self._transport.sleep(_LOOK_SECONDS)
        give_up_at, has_tried = time.monotonic() + _START_SECONDS, False
        while not await self._answers():
            on_waiting()
            is_starting = self._is_starting()
            if time.monotonic() > give_up_at or (has_tried and not is_starting):
                said = (self._data_dir / "server.out").read_text().strip()[-500:] if has_tried else ""
                raise GraphrayError(
                    "UNAVAILABLE", f"No server answers at {self._target.url()}. {said}".strip()
                )
            if not is_starting:
                self._process, has_tried = self._start(), True
            await self._transport.sleep(_LOOK_SECONDS)

    async def leave(self) -> None:
        """Waits for the end of a server that was started here, unless others still use it."""
        if self._lock:
            self._lock.close()
        self._lock, process, self._process = None, self._process, None
        if process is None:
            return
        while process.poll() is None and not self._has_users():
            await self._transport.sleep(_LOOK_SECONDS / 2)
        if process.returncode is None:
            threading.Thread(target=process.wait, daemon=True).start()

    def _has_users(self) -> bool:
        with _users_lock(self._data_dir) as lock:
            # A server that is stopping holds it alone.
            return not _takes(lock, fcntl.LOCK_EX) and _takes(lock, fcntl.LOCK_SH)

    def _is_starting(self) -> bool:
        return bool(self._process and self._process.poll() is None) or is_claimed(self._data_dir)

    async def _answers(self) -> bool:
        if self._target.is_only_the_folders and not is_claimed(self._data_dir):
            return False
        request = self._transport.build("GET", f"{self._target.url()}/health", timeout=5)
        with suppress(httpx2.TransportError):
            return (await self._transport.send(request)).is_success
        return False

    def _start(self) -> subprocess.Popen[bytes]:
        url, config = self._target.listening_url, self._target.home.config
        port = url.port or 80
        if self._target.is_only_the_folders and port == DEFAULT_PORT:
            # Clients find it through the folder, so any port will do.
            port = _free_port(url.host, port)
        # -P keeps the user's own modules, in the working folder, from hiding ours.
        command = [sys.executable, "-P", "-m", __name__, str(self._data_dir), url.host, str(port)]
        command += ["--config", str(config)] if config else []
        with (self._data_dir / "server.out").open("wb") as output:
            # In a session of its own, since others may need it after this process has been killed.
            return subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
            )


def _stop_when_alone(lock: BinaryIO) -> None:
    fcntl.flock(lock, fcntl.LOCK_EX)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    from graphray.cli import app

    folder, host, port, *options = sys.argv[1:]
    # Never closed, so that a new user waits until this server has gone, and then starts another.
    users = _users_lock(Path(folder))
    threading.Thread(target=_stop_when_alone, args=[users], daemon=True).start()
    app(["serve", "--data-dir", folder, "--host", host, "--port", port, *options])
