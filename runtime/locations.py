"""Where a server on this machine is found. Clients import this, so it stays light."""

import fcntl
from pathlib import Path

import platformdirs

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8765


def default_data_dir() -> Path:
    return platformdirs.user_data_path("graphray")


def address_path(data_dir: Path) -> Path:
    """Holds the URL of the folder's latest server."""
    return data_dir / "server.url"


def admin_key_path(data_dir: Path) -> Path:
    return data_dir / "admin.key"


def lock_path(data_dir: Path) -> Path:
    return data_dir / "server.lock"


def is_claimed(data_dir: Path) -> bool:
    """Whether a server runs on this folder, or is starting."""
    try:
        with lock_path(data_dir).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def local_url(host: str, port: int | str) -> str:
    """How this machine reaches a server that listens there."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"
