"""The folder of one server: its lock, its admin key and its cache."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from graph_kernels.errors import CodedError
from runtime.config import Settings
from runtime.locations import admin_key_path, lock_path
from runtime.store.blobs import sync
from runtime.tenancy.administration import new_secret


@contextmanager
def claimed(data_dir: Path) -> Iterator[None]:
    """Holds the folder against a second server. The kernel lets go if this process is killed.

    It waits a moment, in case `is_claimed` is only looking.
    """
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(lock_path(data_dir), timeout=0.2)
    try:
        lock.acquire()
    except Timeout:
        message = f"Another graphray server is already using {data_dir}. Stop it, or pass another --data-dir."
        raise CodedError("DATA_DIR_IN_USE", message) from None
    try:
        yield
    finally:
        lock.release()


def admin_key(settings: Settings) -> str:
    if settings.admin_key:
        return settings.admin_key.get_secret_value()
    return kept_secret(admin_key_path(settings.data_dir))


def kept_secret(path: Path) -> str:
    """Made on first use, and readable only by its owner."""
    if not path.exists() or not path.read_text().strip():
        with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(new_secret() + "\n")
        sync(path)
        sync(path.parent)
    return path.read_text().strip()


def drop_doubtful_cache(cache: Path) -> None:
    """Derived data is not synced and has no stable format, so it does not outlive a boot or a release."""
    stamp = cache / "stamp"
    current = f"{version('graphray')} {psutil.boot_time()}"
    if not stamp.exists() or stamp.read_text() != current:
        shutil.rmtree(cache, ignore_errors=True)
        cache.mkdir()
        stamp.write_text(current)
