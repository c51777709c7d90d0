"""Starts and stops an embedded Ray that talks to nothing but loopback.

Ray reads much of its environment when it is imported, so this module imports it only once that is set.
"""

import os
import secrets
import shutil
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from graph_kernels.errors import CodedError
from runtime.config import Settings

QUIET = {
    # The node's address becomes 127.0.0.1.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
}
# A cluster's nodes should have these too.
NODE_TUNING = {
    # Ray would lower the priority of every worker and actor. Only heavy workers should yield.
    "RAY_worker_niceness": "0",
    # Warm workers stay, however long they idle.
    "RAY_kill_idle_workers_interval_ms": "0",
    "RAY_kill_worker_timeout_milliseconds": "200",
}
TUNING = {
    **NODE_TUNING,
    # Each replica listens on the user's port itself: four times the requests of Serve's proxy.
    "RAY_SERVE_THROUGHPUT_OPTIMIZED": "1",
    "RAY_SERVE_PORT_QUARANTINE_S": "0",
    "RAY_SERVE_DIRECT_INGRESS_MIN_DRAINING_PERIOD_S": "0",
    # Work for a dashboard that does not run.
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
    # Ray would otherwise rebuild the environment in each worker when started by `uv run`.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_OBJECT_STORE_BYTES = 512 * 2**20
# After a kill, the old server's replicas take a moment to notice and exit.
_ORPHAN_SECONDS = 5


def check_ports(settings: Settings) -> None:
    was_killed = scratch_link(settings).is_symlink()
    give_up_at = time.monotonic() + (_ORPHAN_SECONDS if was_killed else 0)
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    for port in range(settings.port, settings.port + settings.replicas):
        while True:
            try:
                socket.create_server((settings.host, port), family=family).close()
                break
            except (OSError, OverflowError) as error:
                if time.monotonic() >= give_up_at:
                    why = str(getattr(error, "strerror", error)).partition(" (")[0]
                    message = f"Cannot listen on port {port} of {settings.host}: {why}. Pass another --port."
                    raise CodedError("PORT_UNAVAILABLE", message) from None
                time.sleep(0.1)


@contextmanager
def embedded_ray(settings: Settings, tuning: Mapping[str, str] = TUNING) -> Iterator[None]:
    if "ray" in sys.modules:
        raise RuntimeError("Ray was imported before the launcher could make it quiet.")
    os.environ.update({**tuning, **QUIET})
    os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
    os.environ["RAY_SERVE_DIRECT_INGRESS_MIN_HTTP_PORT"] = str(settings.port)
    os.environ["RAY_SERVE_DIRECT_INGRESS_MAX_HTTP_PORT"] = str(settings.port + settings.replicas)
    with _scratch_folder(settings) as scratch:
        # Ray puts the working folder on each worker's import path, where a user's own `runtime.py` would
        # hide ours.
        os.chdir(scratch)
        try:
            from actors.ray_private import start_quiet_ray

            interrupt_on_signals()
            start_quiet_ray(scratch, settings.cores, settings.gpus, _OBJECT_STORE_BYTES)
            # Ray has put its own handler in place.
            interrupt_on_signals()
            yield
        finally:
            for number in _STOP_SIGNALS:
                signal.signal(number, signal.SIG_IGN)
            _end_descendants()


def interrupt_on_signals() -> None:
    for number in _STOP_SIGNALS:
        # Under nohup, a hang-up stays ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)


def _end_descendants() -> None:
    """Everything acknowledged is in the store, so nothing needs a gentler end than this."""
    ended: list[psutil.Process] = []
    # Stopped first, so that none can start another, or be orphaned, while the family is being listed.
    while found := [child for child in psutil.Process().children(recursive=True) if child not in ended]:
        for process in found:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        ended += found
    for process in ended:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    give_up_at = time.monotonic() + 5
    for process in ended:
        with suppress(psutil.NoSuchProcess):
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < give_up_at:
                time.sleep(0.01)


def scratch_link(settings: Settings) -> Path:
    return settings.data_dir / "graphray-ray"


@contextmanager
def _scratch_folder(settings: Settings) -> Iterator[Path]:
    """Ray's sockets and logs. It lies in /tmp, because a socket's path must be short."""
    link, prefix = scratch_link(settings), "graphray-"

    def remove() -> None:
        if link.is_symlink():
            if link.readlink().name.startswith(prefix):
                shutil.rmtree(link.readlink(), ignore_errors=True)
            link.unlink()

    remove()
    scratch = Path(tempfile.mkdtemp(prefix=prefix, dir="/tmp"))
    link.symlink_to(scratch)
    try:
        yield scratch
    except KeyboardInterrupt:
        remove()
        raise
    else:
        # After a failure the logs stay until the next start.
        remove()
