"""The server that a bridge starts. It stops when the last bridge has gone, however that ended."""

import fcntl
import os
import signal
import sys
import threading
from pathlib import Path

from graphray.cli import app


def bridges_lock(data_dir: Path) -> Path:
    """Every bridge holds this shared."""
    return data_dir / "bridges.lock"


def _stop_when_alone(data_dir: Path) -> None:
    # Never closed, so that a new bridge waits until this server has gone, and then starts another.
    fcntl.flock(os.open(bridges_lock(data_dir), os.O_RDONLY), fcntl.LOCK_EX)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    folder, host, port, *options = sys.argv[1:]
    threading.Thread(target=_stop_when_alone, args=[Path(folder)], daemon=True).start()
    app(["serve", "--data-dir", folder, "--host", host, "--port", port, *options])
